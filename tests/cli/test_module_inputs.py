"""Each runtime's module, called directly: several inputs, and whose fault a failure is."""

import subprocess

import numpy as np
import pytest
from backends import require
from models import GraphDef, save_onnx
from pictures import distance, filter_pictures
from support import BUILD
from windows import shot, window_sums

INVALID, MEMORY = "-5", "-7"
FORMAT_BITS = {"openvino": 2, "onnx": 2, "tensorflow": 4, "torch": 8}
ANY = [None] * 4


def save_blend(path, backend):
    """(a + b) * time + count, of two pictures, a float and an integer."""
    if backend == "torch":
        import torch

        class Blend(torch.nn.Module):
            def forward(self, a, b, time: float, count: int):
                return (a + b) * time + count

        torch.jit.script(Blend()).save(str(path))
        return path
    if backend == "tensorflow":
        graph, f32 = GraphDef(), np.dtype("float32")
        pictures = [graph.placeholder(name, ANY) for name in "ab"]
        x = graph.node("AddV2", pictures, T=f32)
        x = graph.node("Mul", [x, graph.placeholder("time", [])], T=f32)
        count = graph.placeholder("count", [], "int64")
        count = graph.node("Cast", [count], SrcT=np.dtype("int64"), DstT=f32)
        graph.node("AddV2", [x, count], "y", T=f32)
        return graph.save(path)
    nodes = [
        ("Add", ["a", "b"], ["sum"]),
        ("Mul", ["sum", "time"], ["scaled"]),
        ("Cast", ["count"], ["real"], {"to": 1}),
        ("Add", ["scaled", "real"], ["y"]),
    ]
    picture = ("float32", ANY)
    inputs = {"a": picture, "b": picture, "time": ("float32", []), "count": ("int64", [])}
    return save_onnx(path, nodes, inputs, {"y": picture})


def run_module(backend, model, *inputs):
    module = BUILD / "lib" / "vinfer" / f"vinfer-{backend}.so"
    command = [BUILD / "unit" / "run_module", module, str(FORMAT_BITS[backend]), model, "y"]
    return subprocess.run([*command, *inputs], capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize("backend", FORMAT_BITS)
def test_pictures_and_scalars_go_in_and_a_wrong_shape_is_invalid(tmp_path, backend):
    require(backend)
    model = save_blend(tmp_path / "model", backend)
    first, numbers = "a=1,2,3,4,5", ["time=0.5", "count=7"]
    assert run_module(backend, model, first, "b=2,2,3,4,5", *numbers) == ["2", "3", "4", "5", "8.5"]
    assert run_module(backend, model, first, "b=2,2,3,4,6", *numbers)[0] == INVALID


@pytest.mark.parametrize("backend", ["openvino", "onnx"])
def test_exhausted_memory_is_not_a_refused_shape(tmp_path, backend):
    require(backend)
    nodes = [("Expand", ["x", "shape"], ["y"])]
    shape = {"shape": np.array([1, 1, 1 << 24, 1 << 24])}
    ends = [{name: ("float32", ANY)} for name in "xy"]
    model = save_onnx(tmp_path / "model", nodes, *ends, shape)
    assert run_module(backend, model, "x=1,1,1,1,1")[0] == MEMORY


@pytest.mark.parametrize("backend", FORMAT_BITS)
def test_a_window_and_constants_through_the_filter(tmp_path, backend):
    require(backend)
    model, frames = save_blend(tmp_path / "model", backend), shot(3, 1)
    options = f"dnn_backend={backend}:layout=nchw:precision=exact:feed='time=0.5|count=0'"
    result = filter_pictures(tmp_path, f"dnn_processing=model={model}:{options}", frames)
    assert distance(result.data, window_sums(frames, [0.5, 0.5], 0)) <= 0.51
