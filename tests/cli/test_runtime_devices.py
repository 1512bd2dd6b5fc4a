"""The runtimes' devices, as far as a machine with no GPU can show: what is listed, what is asked of
each runtime, and how often a device other than the CPU compiles."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from backends import WITH_FAULTY, largest_error, listing, require, run_chain
from installed import has_every_runtime
from models import Net, noise
from support import BUILD, run, vinfer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FRAMES = noise(7, 12, 10)
NET = Net()
EXPECTED = [NET.apply(frame) for frame in FRAMES]


@pytest.fixture
def environment(tmp_path):
    return os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}


@pytest.fixture
def nvidia(environment):
    require("onnx")
    # LD_PRELOAD cannot hold a path with a space in it.
    folder = {"LD_LIBRARY_PATH": str(BUILD / "test-modules")}
    return environment | folder | {"LD_PRELOAD": "libonnxruntime.so.pretend"}


@pytest.mark.parametrize(
    ("backend", "form", "device"),
    [
        ("openvino", "ir", "GPU"),
        ("openvino", "ir", "NPU"),
        ("onnx", "onnx", "cuda"),
        ("onnx", "onnx", "tensorrt"),
        ("torch", "pt", "cuda"),
        ("tensorflow", "pb", "GPU"),
    ],
)
def test_a_missing_device_says_what_to_install(tmp_path, backend, form, device):
    require(backend)
    report = listing()[backend]
    details = {found["name"]: found for found in report["device_details"]}
    assert report["devices"] == [name for name in details if details[name]["available"]]
    if any(name.startswith(device) for name in report["devices"]):
        pytest.skip(f"this machine has {device}")
    chain = f"dnn_processing=model={NET.save(tmp_path, form)}:dnn_backend={backend}:device={device}"
    assert details[device]["reason"] in run_chain(chain, FRAMES, status=1).stderr


def test_a_module_that_lists_no_devices_has_those_of_its_probe():
    backends = json.loads(vinfer("backends", "--json", env=WITH_FAULTY).stdout)["backends"]
    assert [device["name"] for device in backends[-1]["device_details"]] == ["cpu"]


def test_openvinos_opencl_loader_reads_the_systems_drivers(tmp_path):
    if not has_every_runtime():
        pytest.skip("the system's own loader needs no help")
    vendors = shutil.which("ffmpeg").replace("/bin/ffmpeg", "/etc/OpenCL/vendors")
    assert os.readlink(f"{vendors}/ocl-icd-system") == "/etc/OpenCL/vendors"
    # The same layout, with a driver in it. A stock loader would not look behind the link.
    for folder in "system", "vendors":
        (tmp_path / folder).mkdir()
    (tmp_path / "system" / "intel.icd").write_text("libpretend-opencl.so\n")
    (tmp_path / "vendors" / "ocl-icd-system").symlink_to(tmp_path / "system")
    tracing = os.environ | {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "OCL_ICD_DEBUG": "7"}
    assert "Loading ICD 'libpretend-opencl.so'" in vinfer("backends", env=tracing).stderr


@pytest.mark.parametrize("options", ["", ":batch_size=3:async=0:tile=48"])
def test_openvino_compiles_for_a_device_once_and_keeps_that(tmp_path, environment, options):
    """HETERO is the one device beside the CPU that every machine has."""
    require("openvino")
    frames = noise(7, 80, 70)
    chain = f"dnn_processing=model={NET.save(tmp_path)}:dnn_backend=openvino:precision=exact"
    chain += f":device=HETERO\\\\:CPU{options}"
    blobs = []
    for _ in range(2):
        result = run_chain(chain, frames, env=environment)
        assert largest_error(result, [NET.apply(frame) for frame in frames]) <= 1
        found = (tmp_path / "cache" / "vinfer" / "openvino").glob("*.blob")
        blobs.append({blob.name: blob.stat().st_mtime_ns for blob in found})
    assert len(blobs[0]) == 1 and blobs[1] == blobs[0]


def test_the_cpu_keeps_no_cache(tmp_path, environment):
    require("openvino")
    chain = f"dnn_processing=model={NET.save(tmp_path)}:dnn_backend=openvino"
    run_chain(chain, FRAMES, env=environment)
    assert not (tmp_path / "cache").exists()


def test_each_of_nvidias_gpus_is_listed(nvidia):
    text = vinfer("backends", env=nvidia).stdout.decode()
    assert "devices: cpu, cuda:0, cuda:1, tensorrt\n" in text and "cuda:1: Pretend 1\n" in text


def providers(model, options, environment, frames=FRAMES):
    """The options of each provider that was set up, and the precision that was reported."""
    summary = model.with_suffix(".json")
    chain = f"dnn_processing=model={model}:dnn_backend=onnx:batch_size=3:{options}"
    result = run_chain(chain, frames, "-summary", summary, env=environment)
    lines = [line for line in result.stderr.splitlines() if line.startswith("provider=")]
    asked = [dict(pair.split("=", 1) for pair in line.split("\t")) for line in lines]
    return asked, json.loads(summary.read_text())["filters"][0]["precision"], result


@pytest.mark.parametrize(
    ("options", "sessions", "precision"),
    [
        ("device=gpu:device_id=1", [("cuda", "0")], "f32"),
        ("device=gpu:device_id=1:precision=exact", [("cuda", "0")], "f32"),
        ("device=tensorrt:device_id=1", [("cuda", "0"), ("tensorrt", None), ("cuda", "0")], "f16"),
        ("device=tensorrt:device_id=1:precision=exact", [("cuda", "0")], "f32"),
    ],
)
def test_exact_never_gets_tf32_or_an_engine(tmp_path, nvidia, options, sessions, precision):
    asked, reported, result = providers(NET.save(tmp_path), options, nvidia)
    assert [(one["provider"], one.get("use_tf32")) for one in asked] == sessions
    assert {one["device_id"] for one in asked} == {"1"} and reported == precision
    assert largest_error(result, EXPECTED) <= 1 and "notice" not in result.stderr


def test_a_gpu_that_is_not_there(tmp_path, nvidia):
    chain = f"dnn_processing=model={NET.save(tmp_path)}:dnn_backend=onnx:device=gpu:device_id=2"
    assert "are: cpu, cuda:0, cuda:1" in run_chain(chain, FRAMES, env=nvidia, status=1).stderr


def save_gain(path, gain):
    """A model in f16, all of whose names are the same whatever its weights."""
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT16, ["n", 1, "h", "w"])
        for name in "xy"
    )
    weights = [onnx.numpy_helper.from_array(np.array(gain, np.float16), "gain")]
    node = onnx.helper.make_node("Mul", ["x", "gain"], ["y"])
    graph = onnx.helper.make_graph([node], "gain", [x], [y], weights)
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return path


def test_exact_says_when_it_cannot_be_had(tmp_path, nvidia):
    *_, result = providers(save_gain(tmp_path / "m.onnx", 1), "device=gpu:precision=exact", nvidia)
    assert result.stderr.count("precision=exact cannot be had") == 1


def test_engines_are_cached_by_weights_and_size(tmp_path, nvidia):
    def folder(gain, frames):
        asked, *_ = providers(
            save_gain(tmp_path / "m.onnx", gain), "device=tensorrt", nvidia, frames
        )
        assert asked[1]["trt_engine_cache_enable"] == "1"
        return asked[1]["trt_engine_cache_path"]

    first = folder(1, FRAMES)
    assert first.startswith(str(tmp_path / "cache")) and os.path.isdir(first)
    assert first == folder(1, FRAMES[:2])
    assert len({first, folder(0.5, FRAMES), folder(1, noise(1, 10, 12))}) == 3


def test_a_runtime_is_found_by_its_versioned_name(tmp_path):
    program = [BUILD / "unit" / "open_runtime", "libpretend.so"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    assert b"is not installed" in run(*program, env=environment, status=1).stdout
    for version in "9", "10", "11-gdb.py":
        library = tmp_path / f"libpretend.so.{version}"
        shutil.copy(BUILD / "test-modules" / "vinfer-faulty.so", library)
    assert run(*program, env=environment).stdout.decode() == f"{tmp_path}/libpretend.so.10\n"
