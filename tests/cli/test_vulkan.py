"""The Vulkan executor, on one software device. tests/vulkan/matrix.py has the slower rest."""

import json
import os

import numpy as np
import pytest
from lavapipe import Device, compare, filtered, moving, needs_lavapipe, on_device
from long_jobs import LOSSLESS, clip, content, finished
from models import Net, save_onnx
from support import VINFER, vinfer
from windows import crossfade, picture, recurrent, stacked

COLOUR = ["-f", "lavfi", "-i", "testsrc2=s=32x24:d=0.08"]


def processing(model, options=""):
    return f"dnn_processing=model={model}{options}"


@pytest.fixture(scope="module")
def doubler(tmp_path_factory):
    return Net(3).save(tmp_path_factory.mktemp("doubler"))


@pytest.fixture(scope="module")
def luma_doubler(tmp_path_factory):
    return Net(1).save(tmp_path_factory.mktemp("luma"))


def test_without_a_driver_it_says_what_to_install(doubler):
    nothing = os.environ | {"VK_DRIVER_FILES": os.devnull}
    command = [*COLOUR, "-f", "null", "-vf"]
    said = vinfer(*command, processing(doubler, ":dnn_backend=vulkan"), "-", env=nothing, status=1)
    assert "vulkan cannot run" in said.stderr and "install" in said.stderr
    assert "dnn_backend=native can run it" in said.stderr
    vinfer(*command, processing(doubler), "-", env=nothing)


@needs_lavapipe
class TestDevices:
    @pytest.mark.parametrize("backend", ["vulkan", "auto"])
    def test_a_software_device_is_no_gpu(self, doubler, backend):
        if backend == "auto" and any(map(os.path.exists, ["/dev/dri", "/dev/nvidiactl"])):
            pytest.skip("a runtime may find this machine's GPU")
        chain = processing(doubler, f":dnn_backend={backend}:device=GPU")
        said = on_device(VINFER, *COLOUR, "-vf", chain, "-f", "null", "-", status=1).stderr
        assert "no device 'GPU'; its devices are: llvmpipe" in said and "a software device" in said

    @pytest.mark.parametrize(
        ("options", "backend", "device"),
        [
            (":device=GPU", "vulkan", "Abacus 9000"),
            (":dnn_backend=vulkan:device=abacus", "vulkan", "Abacus 9000"),
            ("", "native", "cpu"),
        ],
    )
    def test_a_gpu_is_taken_only_when_asked_for(self, doubler, options, backend, device):
        chain = processing(doubler, options + ":precision=exact")
        ran = filtered(COLOUR, chain, "rgb24", on_device, fault=("gpu", 4096)).ran
        assert (ran["backend"], ran["device"]) == (backend, device)

    def test_it_is_listed_and_not_tried_unasked(self, doubler):
        listed = json.loads(on_device(VINFER, "backends", "--json").stdout)["backends"]
        (entry,) = [backend for backend in listed if backend["name"] == "vulkan"]
        assert entry["available"] and entry["devices"][0].startswith("llvmpipe")
        assert b"vulkan" not in on_device(VINFER, "inspect", doubler).stdout


@needs_lavapipe
class TestPictures:
    def test_on_the_matrix_units(self, doubler):
        ran = compare(moving(), processing(doubler), device=Device(8)).ran
        assert (ran["precision"], ran["isa"]) == ("f16", "matrix")
        assert ran["device"].startswith("llvmpipe")

    @pytest.mark.parametrize(
        ("pix_fmt", "options"),
        [
            ("yuv420p", ""),
            ("nv12", ":amount=0.6"),
            ("yuva422p10le", ":tile=32"),
            ("p010le", ""),
            ("bgra", ":scale=200|255|300:mean=10|20|30"),
            ("gray", ""),
            ("gbrpf32le", ""),
        ],
    )
    def test_frames_are_converted_as_on_the_cpu(self, doubler, luma_doubler, pix_fmt, options):
        for model in doubler, luma_doubler:
            chain = processing(model, options)
            compare(moving("69x45"), chain, pix_fmt, ":precision=exact", least=75)

    def test_a_window_goes_up_once_as_its_own_planes(self, tmp_path):
        model = stacked(tmp_path, [0.1, 0.2, 0.4, 0.2, 0.1], extra=[1])
        chain = processing(model, ":scene=0")
        few, more = (compare(moving("320x240", n), chain, options=":nireq=1") for n in (8, 16))
        up_and_down = 2 * 320 * 240 * 3 // 2
        assert 8 * up_and_down <= more.counts["copied"] - few.counts["copied"] < 8.5 * up_and_down

    def test_state_stays_on_the_device(self, tmp_path):
        chain = processing(recurrent(tmp_path, halves=True), ":scene=0")
        few, more = (compare(moving("320x240", n), chain, "gray") for n in (2, 6))
        assert more.counts["copied"] - few.counts["copied"] < 4.5 * 2 * 320 * 240

    @pytest.mark.parametrize("packing", [6, 11])
    def test_interpolation(self, tmp_path, packing):
        compare(moving(frames=3), f"dnn_interpolate=model={crossfade(tmp_path, packing)}:factor=4")

    def test_a_batch_shares_a_submission_and_commands_are_recorded_once(self, doubler):
        options = ":nireq=1:batch_size=4"
        few, more = (
            compare(moving(frames=n), processing(doubler), options=options) for n in (16, 48)
        )
        assert more.counts["submissions"] - few.counts["submissions"] == 32 // 4
        assert more.counts["pipelines"] == few.counts["pipelines"]
        # How many frames wait on the device depends on the threads, and each has its own copy.
        assert more.counts["recordings"] - few.counts["recordings"] < 16

    def test_a_gpu_with_copy_engines_and_little_memory_gets_tiles(self, doubler):
        options = ":nireq=3:batch_size=2"
        result = compare(
            moving("200x150", 4), processing(doubler), options=options, fault=("gpu", 4)
        )
        assert result.counts["copy_pools"] > 0
        assert result.ran["requests"] > 4

    def test_pipelines_are_kept_on_disk_and_damage_is_harmless(self, doubler, tmp_path):
        compare(moving(), processing(doubler), cache=tmp_path)
        (kept,) = (tmp_path / "vinfer" / "vulkan").iterdir()
        sound = kept.read_bytes()
        kept.write_bytes(sound[::-1])
        compare(moving(), processing(doubler), cache=tmp_path)
        assert kept.read_bytes()[:32] == sound[:32]


@needs_lavapipe
class TestSelfCheck:
    @pytest.mark.parametrize(
        ("fault", "shaders", "notices"),
        [(("refuse", 1), "tiled", 1), (("miscompile", 2), "plain", 2)],
    )
    def test_a_wrong_path_gives_way(self, doubler, fault, shaders, notices):
        device = Device(8, matrix_units=fault[0] == "refuse")
        result = compare(moving(), processing(doubler), device=device, fault=fault)
        assert result.ran["isa"] == shaders
        assert result.stderr.count("codes from the CPU's; using") == notices

    def test_a_device_that_is_wrong_on_every_path_is_refused(self, doubler):
        chain = processing(doubler, ":dnn_backend=vulkan:precision=exact")
        command = [VINFER, *COLOUR, "-vf", chain, "-f", "null", "-"]
        said = on_device(*command, fault=("miscompile", 3), status=1).stderr
        assert "gives a wrong picture even with the plain shaders" in said

    @pytest.mark.parametrize("shader", [1, 2], ids=["reading", "writing"])
    def test_wrong_conversions_move_to_the_cpu(self, doubler, shader):
        result = compare(moving(), processing(doubler), fault=("frames", shader))
        assert "converting frames on the CPU instead" in result.stderr

    def test_a_frame_that_overflows_f16_is_made_in_f32(self, tmp_path):
        """Only what is brighter than the test picture gets through the first layer."""
        first, second = np.full((8, 1, 1, 1), 4e6, "f4"), np.full((1, 8, 3, 3), 1e-8, "f4")
        constants = {"first": first, "bias": np.full(8, -3.95e6, "f4") * 0.99, "second": second}
        nodes = [
            ("Conv", ["x", "first", "bias"], ["a"]),
            ("Relu", ["a"], ["b"]),
            ("Conv", ["b", "second"], ["c"], {"pads": [1] * 4}),
            ("Sub", ["x", "c"], ["y"]),
        ]
        model = save_onnx(
            tmp_path / "m.onnx", nodes, {"x": picture(1)}, {"y": picture(1)}, constants
        )
        ramp = ["-f", "lavfi", "-i", "color=s=64x16:d=0.08,format=gray,geq=lum='min(8*X,255)'"]
        result = compare(ramp, processing(model, ":scale=255"), "gray")
        assert "past the range of f16" in result.stderr and result.ran["precision"] == "f32"


@needs_lavapipe
class TestFailures:
    @pytest.mark.parametrize(
        ("fault", "words"), [("memory", "of memory"), ("lost", "GPU was lost")]
    )
    def test_a_failure_leaves_nothing(self, doubler, tmp_path, fault, words):
        chain = processing(doubler, ":dnn_backend=vulkan:precision=exact:async=0")
        output = ["-vf", chain, *LOSSLESS, tmp_path / "out.mkv"]
        counts = on_device(VINFER, *moving(frames=1), *output).counts
        (tmp_path / "out.mkv").unlink()
        # Each further frame makes at least three more calls of either kind.
        calls = counts["uses" if fault == "lost" else "allocations"]
        command = [VINFER, *moving(frames=6), *output]
        for call in 1, calls // 2, calls + 14:
            assert words in on_device(*command, fault=(fault, call), status=1).stderr
            assert not list(tmp_path.iterdir())

    def test_a_resumable_job_keeps_its_segments(self, doubler, tmp_path):
        source = clip(tmp_path / "in.mkv", *LOSSLESS, seconds=1)
        options = ["dnn_backend=vulkan", "precision=exact", "async=0"]
        job = ["-i", source, "-vf", processing(doubler, ":" + ":".join(options)), *LOSSLESS]
        job += ["-resume", "-segment_seconds", "0.2"]
        on_device(VINFER, *job, tmp_path / "whole.mkv")
        output = tmp_path / "out.mkv"
        on_device(VINFER, "plan", *job, output)
        on_device(VINFER, "segment", 0, *job, output)
        kept = finished(output)
        assert (
            "GPU was lost" in on_device(VINFER, *job, output, fault=("lost", 25), status=1).stderr
        )
        assert kept and finished(output).items() >= kept.items() and not output.exists()
        on_device(VINFER, *job, output)
        assert content(output) == content(tmp_path / "whole.mkv")
