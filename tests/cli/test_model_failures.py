"""Each way in which a model can be wrong has an error that names the cause and the fix."""

import io
import os
import pickle
import re
import zipfile

import numpy as np
import pytest
from backends import largest_error, require, run_chain
from models import GraphDef, Net, field, noise, save_onnx

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FRAMES = noise(1, 8, 8)
PICTURE = ("float32", [1, 1, None, None])
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"5" * 64 + b"\nsize 85136\n"
HTML = "\n<!DOCTYPE html>\n<html><head><title>net.onnx</title></head></html>"


def refusal(model, options="", **more):
    return run_chain(f"dnn_processing=model={model}{options}", FRAMES, status=1, **more).stderr


def zipped(*names):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name in names:
            writer.writestr(name, "x")
    return archive.getvalue()


CONTENTS = {
    "empty": (b"", "is empty"),
    "html": (HTML.encode(), "is an HTML page"),
    "html-utf16": (HTML.encode("utf-16"), "is an HTML page"),
    "lfs": (LFS, "is a Git LFS pointer.*git lfs pull"),
    "lfs-windows": (b"\xef\xbb\xbf" + LFS.replace(b"\n", b"\r\n"), "is a Git LFS pointer"),
    "old-checkpoint": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "is a PyTorch checkpoint"),
    "safetensors": (b'\x10\0\0\0\0\0\0\0{"weight":{}}', "is a safetensors file"),
    "ffmpeg": (b"FFMPEGDNNNATIVE\1\0\0\0", "is in FFmpeg's retired native .model format"),
    "saved-model": (field(1, 1) + field(2, b"graph"), "is part of a TensorFlow SavedModel"),
    "zip": (zipped("models/net.onnx"), "is a zip archive; unpack it"),
    "text": (b"404: Not Found", "is not a model in a format that vinfer reads"),
}


@pytest.mark.parametrize("backend", ["auto", "openvino"])
@pytest.mark.parametrize("kind", CONTENTS)
def test_a_file_that_is_not_a_model(tmp_path, kind, backend):
    content, message = CONTENTS[kind]
    (tmp_path / "net.onnx").write_bytes(content)
    assert re.search(
        f"net.onnx {message}", refusal(tmp_path / "net.onnx", f":dnn_backend={backend}")
    )


def test_a_name_that_is_not_a_models_file(tmp_path):
    assert "absent.onnx: No such file" in refusal(tmp_path / "absent.onnx")
    assert "is a folder" in refusal(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert "pipe or device" in refusal(tmp_path / "pipe")
    (tmp_path / "saved_model.pb").touch()
    assert "SavedModel folder; freeze it" in refusal(tmp_path)


def test_a_file_past_the_size_limit(tmp_path):
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(1 << 31)
    assert "past the limit of 2 GiB" in refusal(tmp_path / "huge.onnx")


@pytest.mark.parametrize("form", ["ir", "onnx", "pb", "pt"])
def test_a_truncated_model(tmp_path, form):
    if form == "pt":
        pytest.importorskip("torch")
    model = Net().save(tmp_path, form)
    model.write_bytes(model.read_bytes()[: model.stat().st_size // 2])
    assert re.search(f"{model.name}.*(truncated|cut short)", refusal(model))


def test_an_ir_and_its_weights(tmp_path):
    model = Net().save(tmp_path, "ir")
    weights = model.with_suffix(".bin")
    assert f"name {model} instead" in refusal(weights)
    weights.write_bytes(weights.read_bytes()[:-4])
    assert re.search(r"\.bin.*(short|truncated)", refusal(model, ":dnn_backend=openvino"))
    weights.write_bytes(LFS)
    assert "net.bin is a Git LFS pointer" in refusal(model)
    weights.unlink()
    assert "net.bin is missing" in refusal(model)


def test_a_checkpoint_that_is_not_torchscript(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save(Net().torch_module().state_dict(), tmp_path / "net.pt")
    assert re.search("is a PyTorch checkpoint.*torch.jit.trace", refusal(tmp_path / "net.pt"))


@pytest.mark.parametrize(
    ("backend", "form"),
    [("native", "onnx"), ("openvino", "ir"), ("onnx", "onnx"), ("tensorflow", "pb")],
)
@pytest.mark.parametrize(("role", "right"), [("input", "x"), ("output", "y")])
def test_a_wrong_tensor_name_lists_the_right_ones(tmp_path, backend, form, role, right):
    require(backend)
    message = refusal(Net().save(tmp_path, form), f":dnn_backend={backend}:{role}=nonesuch")
    assert re.search(rf"{role}.*nonesuch.*\b{right}\b", message)


def test_a_layout_that_contradicts_the_model(tmp_path):
    assert "as nchw; leave out the layout" in refusal(Net(3).save(tmp_path), ":layout=nhwc")


def test_a_named_backend_is_not_swapped_but_tells_which_would_do(tmp_path):
    require("openvino", "torch")
    model = save_onnx(tmp_path / "m.onnx", [("Sin", ["x"], ["y"])], {"x": PICTURE}, {"y": PICTURE})
    assert re.search("Sin.*dnn_backend=openvino can", refusal(model, ":dnn_backend=native"), re.S)
    assert "does not read ONNX" in refusal(model, ":dnn_backend=torch")
    result = run_chain(f"dnn_processing=model={model}:precision=exact", FRAMES)
    assert largest_error(result, np.rint(np.sin(FRAMES / 255) * 255)) <= 1


def test_an_operator_that_no_backend_has(tmp_path):
    require("openvino", "onnx")
    model = save_onnx(
        tmp_path / "m.onnx", [("Dream", ["x"], ["y"])], {"x": PICTURE}, {"y": PICTURE}
    )
    for backend in "native", "openvino", "onnx":
        assert re.search(f"{backend}: .*Dream", refusal(model))


@pytest.mark.parametrize("backend", ["auto", "onnx"])
@pytest.mark.parametrize("end", ["x", "y"])
def test_an_unsupported_element_type_is_named(tmp_path, backend, end):
    require("onnx")
    ends = {"x": PICTURE, "y": PICTURE, end: ("uint16", PICTURE[1])}
    cast = ("Cast", ["x"], ["y"], {"to": 4 if end == "y" else 1})
    model = save_onnx(tmp_path / "m.onnx", [cast], {"x": ends["x"]}, {"y": ends["y"]})
    assert re.search(f"'{end}'.* u16.*no backend", refusal(model, f":dnn_backend={backend}"))


def test_a_second_input(tmp_path):
    require("openvino")
    inputs = {"x": PICTURE, "mask": PICTURE}
    model = save_onnx(tmp_path / "m.onnx", [("Mul", ["x", "mask"], ["y"])], inputs, {"y": PICTURE})
    assert "mask" in refusal(model)
    assert "frames=2" in refusal(model, ":input=x")


@pytest.mark.parametrize("backend", ["native", "openvino", "onnx"])
def test_external_data_is_read_only_from_the_models_folder(tmp_path, backend):
    require(backend)
    import onnx

    net, folder = Net(), tmp_path / "model"
    folder.mkdir()
    model, options = net.save(folder), f":dnn_backend={backend}:precision=exact"
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="w", size_threshold=0)
    (tmp_path / "w").write_bytes(bytes((folder / "w").stat().st_size))  # a decoy
    result = run_chain(f"dnn_processing=model={model}{options}", FRAMES, cwd=tmp_path)
    assert largest_error(result, [net.apply(FRAMES[0])]) <= 1

    (folder / "link").symlink_to(tmp_path / "w")
    for location in "../w", str(tmp_path / "w"), "link":
        graph = onnx.load(model, load_external_data=False)
        graph.graph.initializer[0].external_data[0].value = location
        model.write_bytes(graph.SerializeToString())
        assert "outside the model's folder" in refusal(model, options)


def test_a_graph_cannot_read_files(tmp_path):
    require("tensorflow")
    (tmp_path / "private").write_bytes(np.float32(1).tobytes())
    graph, f32 = GraphDef(), np.dtype("float32")
    x = graph.placeholder("x", [1, None, None, 1])
    gain = graph.node(
        "ImmutableConst", dtype=f32, shape=(), memory_region_name=f"{tmp_path}/private"
    )
    graph.node("Mul", [x, gain], "y", T=f32)
    assert "ImmutableConst can reach files" in refusal(graph.save(tmp_path / "m.pb"))


def test_torchscript_cannot_read_files(tmp_path):
    require("torch")
    import torch

    class Reader(torch.nn.Module):
        def forward(self, x):
            return x * torch.from_file("private", size=1)

    (tmp_path / "private").write_bytes(np.float32(1).tobytes())
    torch.jit.script(Reader()).save(str(tmp_path / "m.pt"))
    assert "calls from_file" in refusal(tmp_path / "m.pt", cwd=tmp_path)
