"""What every backend must do alike."""

import csv
import json
import warnings

import numpy as np
import pytest
from backends import BACKENDS, largest_error, listing, require, run_chain
from installed import is_installed
from models import FORMAT_OF, IR, RUNTIME_OF, GraphDef, Net, noise, save_onnx
from support import DATA, HAS_DATA, ffmpeg, needs_data, vinfer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(params=BACKENDS)
def backend(request):
    require(request.param)
    return request.param


def processing(model, backend, options=""):
    return f"dnn_processing=model={model}:dnn_backend={backend}:precision=exact{options}"


def test_every_installed_runtime_loads():
    available = {name for name, entry in listing().items() if entry["available"]}
    assert available >= set(filter(is_installed, BACKENDS))


@pytest.mark.parametrize(
    ("channels", "options", "requests"),
    [(1, ":async=0", 7), (3, ":async=1:nireq=3:batch_size=4", 2)],
)
def test_frames_come_out_right_and_in_order(tmp_path, backend, channels, options, requests):
    net, frames = Net(channels), noise(7, 21, 13, channels)
    chain = processing(net.save(tmp_path, FORMAT_OF[backend]), backend, options)
    result = run_chain(chain, frames, "-v", "warning", "-summary", tmp_path / "summary.json")
    assert largest_error(result, [net.apply(frame) for frame in frames]) <= 1
    assert result.stderr == "", "a runtime's own log must not reach the terminal"
    (ran,) = json.loads((tmp_path / "summary.json").read_text())["filters"]
    assert (ran["backend"], ran["device"], ran["precision"]) == (backend, "cpu", "f32")
    assert ran["requests"] == requests


def test_a_size_that_tracing_fixed_is_found_by_trial(tmp_path):
    require("torch")
    import torch

    class Fixed(torch.nn.Module):
        def forward(self, x):
            return 1 - x.reshape(1, 1, 32, 32)

    torch.jit.trace(Fixed(), torch.zeros(1, 1, 32, 32)).save(str(tmp_path / "net.pt"))
    frames = noise(5, 50, 20)
    result = run_chain(processing(tmp_path / "net.pt", "torch", ":batch_size=4"), frames)
    assert largest_error(result, 255 - frames) == 0


@pytest.mark.parametrize("declared", [1, 3])
@pytest.mark.parametrize("backend", BACKENDS[:-1], indirect=True)
def test_a_fixed_batch_and_size_take_any_other(tmp_path, backend, declared):
    net, frames = Net(), noise(5, 50, 40)
    model = net.save(tmp_path, FORMAT_OF[backend], size=(32, 32), batch=declared)
    result = run_chain(processing(model, backend, ":batch_size=4"), frames)
    samples = np.frombuffer(result.stdout, np.uint8).reshape(5, 80, 100).astype(int)
    difference = samples - [net.apply(frame) for frame in frames]
    assert np.abs(difference[:, 4:-4, 4:-4]).max() <= 1


def test_an_unknown_device_lists_the_real_ones(tmp_path, backend):
    model = Net().save(tmp_path, FORMAT_OF[backend])
    result = run_chain(processing(model, backend, ":device=abacus"), noise(1, 8, 8), status=1)
    devices = ", ".join(listing()[backend]["devices"])
    assert f"no device 'abacus'; its devices are: {devices}" in result.stderr


@pytest.mark.parametrize("name", ["native", "openvino", "onnx"])
def test_half_precision_tensors(tmp_path, name):
    require(name)
    net, frames = Net(3), noise(2, 12, 10, 3)
    result = run_chain(processing(net.save(tmp_path, dtype="float16"), name), frames)
    assert largest_error(result, [net.apply(frame) for frame in frames]) <= 1


@pytest.mark.parametrize("name", ["auto", "openvino", "tensorflow"])
def test_byte_tensors(tmp_path, name):
    require(name, "tensorflow")
    graph, u8 = GraphDef(), np.dtype("uint8")
    x = graph.placeholder("x", [1, None, None, 3], u8)
    graph.node("AddV2", [x, graph.constant(np.uint8(10))], "y", T=u8)
    frames = noise(2, 9, 7, 3) // 2
    result = run_chain(processing(graph.save(tmp_path / "add.pb"), name, ":batch_size=2"), frames)
    assert largest_error(result, frames + 10) == 0


def test_a_batch_that_a_reshape_would_mix_is_run_in_parts(tmp_path):
    """It swaps the halves of a picture, and of a batch of two it would swap the pictures."""
    require("openvino")
    ir = IR()
    x = ir.parameter("x", [1, 1, 16, 16])
    x = ir.layer("Reshape", [x, ir.constant([2, -1])], [2, 128], special_zero="false")
    x = ir.layer("Gather", [x, ir.constant([1, 0]), ir.constant(0)], [2, 128])
    x = ir.layer("Reshape", [x, ir.constant([-1, 1, 16, 16])], [1, 1, 16, 16], special_zero="false")
    frames = noise(5, 16, 16)
    model = ir.save(tmp_path / "swap.xml", x)
    result = run_chain(processing(model, "openvino", ":batch_size=2"), frames)
    assert largest_error(result, np.roll(frames, 8, axis=1)) == 0


def test_an_open_layout_is_found_by_trial_or_asked_for(tmp_path):
    require("onnx")
    open_shape = ("float32", [None] * 4)
    frames = noise(1, 9, 7, 3)

    def model(weights):
        nodes = [("Mul", ["x", "w"], ["y"])]
        constants = {"w": np.float32(weights)}
        return save_onnx(
            tmp_path / "m.onnx", nodes, {"x": open_shape}, {"y": open_shape}, constants
        )

    assert (
        largest_error(run_chain(processing(model([1, 0, 1]), "onnx"), frames), frames * [1, 0, 1])
        == 0
    )
    result = run_chain(processing(model(1), "onnx"), frames, status=1)
    assert "add layout=nchw or layout=nhwc" in result.stderr
    assert (
        largest_error(run_chain(processing(model(1), "onnx", ":layout=nhwc"), frames), frames) == 0
    )


def test_a_pytorch_export_with_dynamic_axes_needs_only_its_name(tmp_path):
    torch = pytest.importorskip("torch")
    net, model = Net(3), tmp_path / "export.onnx"
    axes = {0: "batch", 2: "height", 3: "width"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            net.torch_module(),
            (torch.zeros(1, 3, 8, 8),),
            model,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": axes, "output": axes},
            dynamo=False,
        )
    frames = noise(2, 22, 14, 3)
    result = run_chain(f"dnn_processing=model={model}", frames)
    assert largest_error(result, [net.apply(frame) for frame in frames]) <= 2
    source = ["-f", "lavfi", "-i", "testsrc2=s=48x32:d=0.12,format=yuv420p"]
    result = vinfer(*source, "-vf", f"dnn_processing=model={model}", "-f", "yuv4mpegpipe", "-")
    assert b" W96 H64 " in result.stdout[:80] and result.stdout.count(b"FRAME\n") == 3


def golden_cases():
    if not HAS_DATA:
        return []
    with open(DATA / "golden" / "cases.tsv") as table:
        return [pytest.param(row, id=row["model"]) for row in csv.DictReader(table, delimiter="\t")]


@needs_data
@pytest.mark.parametrize("own", [True, False], ids=["own", "auto"])
@pytest.mark.parametrize("case", golden_cases())
def test_golden(case, own):
    model = DATA / "models" / "process" / case["model"]
    name = RUNTIME_OF[model.suffix[1:].replace("xml", "ir")] if own else "auto"
    require(name)
    raw = ["-f", "rawvideo", "-pix_fmt", "gray" if "gray" in case["input"] else "rgb24", "-"]
    expected = ffmpeg("-i", DATA / "golden" / case["expected"], *raw).stdout
    chain = processing(model, name, ":" + case["options"])
    result = vinfer("-i", DATA / "golden" / case["input"], "-vf", chain, *raw)
    assert largest_error(result, np.frombuffer(expected, np.uint8)) <= int(case["max_error"])


@needs_data
@pytest.mark.parametrize("name", ["face-detection-retail-0004", "person-detection-retail-0013"])
def test_a_batch_of_detections_equals_single_frames(name):
    require("openvino")

    def boxes(batch_size):
        model = DATA / "models" / "detect" / f"{name}.xml"
        options = f"precision=exact:confidence=0.03:batch_size={batch_size}"
        chain = f"fps=1,dnn_detect=model={model}:{options}"
        source = ["-v", "verbose", "-ss", 6, "-t", 4, "-i", DATA / "media" / "people.mp4"]
        result = vinfer(*source, "-vf", chain, "-detections", "-", "-f", "null", "-")
        assert "run in parts" not in result.stderr
        lines = result.stdout.splitlines()
        return [[o["box"] for o in json.loads(line)["objects"]] for line in lines]

    single = boxes(1)
    assert len({str(frame) for frame in single}) > 2
    assert boxes(3) == single


def test_auto_moves_on_from_a_model_that_openvino_reads_but_cannot_compile(tmp_path):
    require("openvino", "onnx")
    picture = ("float32", [1, 1, None, None])
    nodes = [  # the rank of `flat` depends on values, which OpenVINO's CPU plugin does not allow
        ("ReduceMax", ["x"], ["peak"], {"keepdims": 0}),
        ("Less", ["peak", "two"], ["small"]),
        ("And", ["small", "both"], ["mask"]),
        ("Compress", ["sizes", "mask"], ["shape"], {"axis": 0}),
        ("Reshape", ["x", "shape"], ["flat"]),
        ("Sin", ["flat"], ["wave"]),
        ("Shape", ["x"], ["whole"]),
        ("Reshape", ["wave", "whole"], ["y"]),
    ]
    constants = {"two": np.float32(2), "both": [True, True], "sizes": [1, -1]}
    model = save_onnx(tmp_path / "m.onnx", nodes, {"x": picture}, {"y": picture}, constants)
    frames = noise(1, 9, 7)
    result = run_chain(processing(model, "auto"), frames, "-v", "verbose")
    assert "not using openvino: openvino failed on" in result.stderr
    assert largest_error(result, np.rint(np.sin(frames / 255) * 255)) <= 1
