"""Finding and loading backends, and each runtime's own options."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from backends import WITH_FAULTY, largest_error, require, run_chain
from models import GraphDef, Net, noise
from support import BUILD, run, vinfer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FRAMES = noise(3, 12, 10)
NET = Net()
EXPECTED = [NET.apply(frame) for frame in FRAMES]
TRACING = os.environ | {"LD_DEBUG": "files"}
SESS_CONFIG = "0x10022805320e09cdccccccccccec3f20012a01303801"  # FFmpeg's example


def loaded_on_demand(result):
    return " ".join(re.findall(r"file=(\S+) \[\d+\];\s+dynamically loaded", result.stderr))


@pytest.fixture
def anything(tmp_path):
    (tmp_path / "anything").write_text("not a network")
    return f"dnn_processing=model={tmp_path}/anything:dnn_backend=faulty"


@pytest.mark.parametrize("name", ["dnn_processing", "sr", "derain", "dnn_detect", "dnn_classify"])
def test_an_added_backends_option_is_in_every_filters_help(name):
    text = vinfer("-h", f"filter={name}", env=WITH_FAULTY).stdout.decode()
    assert re.search(r"dnn_faulty AVOptions:\n +gain +<float> .*factor for every sample", text)


def test_an_added_backend_gets_its_option(anything):
    result = run_chain(f"{anything}:gain=2:batch_size=2", FRAMES // 2, env=WITH_FAULTY)
    assert largest_error(result, FRAMES // 2 * 2) == 0


@pytest.mark.parametrize("options", ["async=0", "nireq=3:batch_size=2"])
def test_a_backend_that_fails_in_mid_stream_leaves_the_output(tmp_path, anything, options):
    output = tmp_path / "out.nut"
    output.write_text("kept")
    source = ["-f", "lavfi", "-i", "testsrc2=s=32x32:d=2", "-y"]
    chain = f"{anything}:fail_after=6:{options}"
    result = vinfer(*source, "-vf", chain, output, env=WITH_FAULTY, status=1)
    assert "faulty failed on" in result.stderr and "fell off the bus" in result.stderr
    assert output.read_text() == "kept"


@pytest.mark.parametrize("path", ["", ".", ":", "../test-modules"])
def test_modules_never_come_from_the_working_directory(path):
    environment = os.environ | {"VINFER_MODULE_PATH": path}
    result = vinfer("-h", "filter=sr", cwd=BUILD / "test-modules", env=environment)
    assert b"dnn_native" in result.stdout and b"dnn_faulty" not in result.stdout


def test_the_native_engine_loads_no_module(tmp_path):
    result = run_chain(f"dnn_processing=model={NET.save(tmp_path)}", FRAMES, env=TRACING)
    assert "needed by" in result.stderr and "vinfer-" not in loaded_on_demand(result)


def test_listing_options_loads_no_runtime():
    loaded = loaded_on_demand(vinfer("-h", "filter=sr", env=TRACING))
    assert "vinfer-openvino.so" in loaded
    assert not re.search("libopenvino|libonnx|libtensorflow|shim", loaded)


def test_a_missing_or_broken_module_says_how_to_get_it(tmp_path):
    for library in (BUILD / "lib").glob("libvinfer.so*"):
        shutil.copy(library, tmp_path, follow_symlinks=False)
    (tmp_path / "vinfer").mkdir()
    (tmp_path / "vinfer" / "vinfer-torch.so").write_text("damaged")
    # The loader is asked directly, so that the copy wins over the command's own search path.
    loader = re.search(
        r"^\s*(/\S*ld-\S+)", run("ldd", BUILD / "bin" / "vinfer").stdout.decode(), re.M
    )
    linked = re.findall(
        r"=> (\S+)/lib(?!vinfer)\S+ ", run("ldd", BUILD / "bin" / "vinfer").stdout.decode()
    )
    path = ":".join(
        [str(tmp_path), *sorted(set(linked), key=lambda p: p.startswith(("/lib", "/usr/lib")))]
    )
    command = [loader[1], "--inhibit-rpath", "", "--library-path", path, BUILD / "bin" / "vinfer"]
    listed = {
        b["name"]: b for b in json.loads(run(*command, "backends", "--json").stdout)["backends"]
    }
    assert [name for name in listed if listed[name]["available"]] == ["native"]
    assert "`make build` installs conda-forge's onnxruntime-cpp" in listed["onnx"]["reason"]
    assert "vinfer-torch.so cannot be used" in listed["torch"]["reason"]


@pytest.mark.parametrize("order", [("tensorflow", "openvino"), ("openvino", "tensorflow")])
def test_the_protobuf_clash_is_refused(tmp_path, order):
    require(*order)
    model = NET.save(tmp_path, "pb")
    chain = ",".join(f"dnn_processing=model={model}:dnn_backend={name}" for name in order)
    assert "protobuf types clash" in run_chain(chain, FRAMES, status=1).stderr


def test_all_runtimes_share_a_process_whatever_the_files_are_called(tmp_path):
    require("tensorflow", "openvino", "onnx", "torch")
    net, chain, expected = Net(scale=1), [], FRAMES
    steps = [("openvino", "onnx"), ("tensorflow", "pb"), ("torch", "pt"), ("onnx", "onnx")]
    for index, (name, form) in enumerate([*steps, ("openvino", "onnx"), ("openvino", "ir")]):
        model = net.save(tmp_path, form, name=str(index)).rename(tmp_path / f"{index}.pb")
        chain.append(f"dnn_processing=model={model}:dnn_backend={name}:precision=exact")
        expected = [net.apply(frame) for frame in expected]
    assert largest_error(run_chain(",".join(chain), FRAMES), expected) <= 2


@pytest.mark.parametrize(
    ("name", "form", "options"),
    [
        ("tensorflow", "pb", f"input=x:output=y:backend_configs=sess_config={SESS_CONFIG}"),
        ("torch", "pt", "optimize=1:input=any:output=name"),
        ("onnx", "onnx", "threads_per_operation=1:input=x:output=y"),
        ("openvino", "ir", "properties=NUM_STREAMS=1|INFERENCE_PRECISION_HINT=f32:device=CPU"),
    ],
)  # fmt: skip
def test_a_runtimes_own_options(tmp_path, name, form, options):
    require(name)
    chain = f"dnn_processing=model={NET.save(tmp_path, form)}:dnn_backend={name}:{options}"
    assert largest_error(run_chain(chain, FRAMES), EXPECTED) <= 1


@pytest.mark.parametrize(
    ("name", "form", "options", "message"),
    [
        ("tensorflow", "pb", "sess_config=0xffff", "not a serialised ConfigProto"),
        ("openvino", "ir", "properties=NUM_DREAMS=2", "no property 'NUM_DREAMS'.*NUM_STREAMS"),
        ("openvino", "ir", "properties=NUM_STREAMS=many", "streams.*many"),
        ("openvino", "ir", "device=GPU:device_id=99", "'GPU' with device_id=99.*CPU"),
    ],
)
def test_wrong_values_of_a_runtimes_options(tmp_path, name, form, options, message):
    require(name)
    chain = f"dnn_processing=model={NET.save(tmp_path, form)}:dnn_backend={name}:{options}"
    assert re.search(message, run_chain(chain, FRAMES, status=1).stderr)


def test_openvino_fills_and_reads_its_cache(tmp_path):
    require("openvino")
    options = f"dnn_backend=openvino:precision=exact:cache_dir={tmp_path}/cache"
    for _ in range(2):
        result = run_chain(f"dnn_processing=model={NET.save(tmp_path, 'ir')}:{options}", FRAMES)
        assert largest_error(result, EXPECTED) <= 1
    assert list((tmp_path / "cache").glob("*.blob"))


def test_tensorflow_runs_the_init_operation(tmp_path):
    require("tensorflow")
    graph, f32 = GraphDef(), np.dtype("float32")
    x = graph.placeholder("x", [1, None, None, 1])
    gain = graph.node("VariableV2", dtype=f32, shape=())
    assign = graph.node("Assign", [gain, graph.constant(np.float32(2))], T=f32)
    graph.node("NoOp", [f"^{assign}"], "init")
    graph.node("Mul", [x, gain], "y", T=f32)
    result = run_chain(f"dnn_processing=model={graph.save(tmp_path / 'm.pb')}", FRAMES // 2)
    assert largest_error(result, FRAMES // 2 * 2) == 0
