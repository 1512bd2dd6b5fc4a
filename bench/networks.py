"""The models: from the test data where it is present, else of like shape with random weights."""

import csv
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.harness import DATA, Bench, escape
from tests.models import save_onnx


@dataclass(frozen=True)
class Model:
    path: Path
    input: str = "x"
    output: str = "y"

    def options(self, backend: str = "auto") -> str:
        return f"dnn_backend={backend}:model={escape(self.path)}"

    def peer_options(self) -> str:
        """FFmpeg must be told what vinfer reads from the file."""
        return f"{self.options('openvino')}:input={self.input}:output={self.output}:layout=nchw"


class _Stack:
    """Convolutions, one after another, from `x`."""

    def __init__(self, channels: int, size: tuple[int, int] | None = None) -> None:
        self.shape = [1, channels, *(reversed(size) if size else ("height", "width"))]
        self.channels, self.last = channels, "x"
        self.nodes: list[tuple[Any, ...]] = []
        self.constants: dict[str, Any] = {}
        self.random = np.random.default_rng(0)

    def add(self, operator: str, *constants: Any, **attributes: Any) -> None:
        names = [f"c{len(self.constants) + i}" for i in range(len(constants))]
        self.constants.update(zip(names, constants, strict=True))
        result = f"t{len(self.nodes)}"
        self.nodes.append((operator, [self.last, *names], [result], attributes))
        self.last = result

    def convolve(self, channels: int, kernel: int = 3, stride: int = 1, bias: float = 0) -> None:
        spread = 0.7 / kernel / self.channels**0.5
        weights = self.random.normal(0, spread, (channels, self.channels, kernel, kernel))
        self.add(
            "Conv",
            weights.astype(np.float32),
            np.full(channels, bias, np.float32),
            kernel_shape=[kernel] * 2,
            pads=[kernel // 2] * 4,
            strides=[stride] * 2,
        )
        self.channels = channels

    def save(self, path: Path, shape: list[int] | list[None]) -> Model:
        self.nodes[-1][2][0] = "y"
        inputs, outputs = {"x": ("float32", self.shape)}, {"y": ("float32", shape)}
        return Model(save_onnx(path, self.nodes, inputs, outputs, self.constants))


REFERENCE_COST = 25 * 64 + 9 * 64 * 32 + 9 * 32 * 4  # multiply-adds for each input pixel


def reference(bench: Bench) -> Model:
    """ESPCN x2 on luma, fixed at 960x540."""
    real = DATA / "models" / "process" / "espcn1080p.xml"
    if real.exists():
        return Model(real, "x", "espcn/prediction")
    stack = _Stack(1, (960, 540))
    for channels, kernel in (64, 5), (32, 3):
        stack.convolve(channels, kernel)
        stack.add("Tanh")
    stack.convolve(4, bias=0.5)
    stack.add("DepthToSpace", blocksize=2)
    return stack.save(bench.folder / "espcn-like.onnx", [1, 1, 1080, 1920])


def _compact(bench: Bench, name: str, width: int, depth: int, scale: int) -> Model:
    real = DATA / "models" / "process" / f"{name}.onnx"
    if real.exists():
        graph = onnx.load(real).graph
        return Model(real, graph.input[0].name, graph.output[0].name)
    stack = _Stack(3)
    for _ in range(depth + 1):
        stack.convolve(width)
        stack.add("PRelu", np.full((width, 1, 1), 0.2, np.float32))
    stack.convolve(3 * scale**2, bias=0.5)
    stack.add("DepthToSpace", blocksize=scale, mode="CRD")
    return stack.save(bench.folder / f"{name}-like.onnx", [None] * 4)


def compact(bench: Bench) -> Model:
    return _compact(bench, "compact-x2", 24, 8, 2)


def realesr(bench: Bench) -> Model:
    return _compact(bench, "realesr-anime-x4-fp16", 64, 16, 4)


def fixed(bench: Bench, model: Model, width: int, height: int, scale: int) -> Model:
    """A copy with no dynamic axes, which FFmpeg cannot load."""
    copy = onnx.load(model.path)
    del copy.graph.value_info[:]
    for tensor, factor in (copy.graph.input[0], 1), (copy.graph.output[0], scale):
        shape = (1, 3, height * factor, width * factor)
        for dimension, size in zip(tensor.type.tensor_type.shape.dim, shape, strict=True):
            dimension.dim_value = size
    path = bench.folder / f"fixed-{model.path.name}"
    onnx.save(copy, path)
    return Model(path, model.input, model.output)


def pictures(bench: Bench) -> list[tuple[Model, str]]:
    """Every picture model, with the options that it needs."""
    cases = DATA / "golden" / "cases.tsv"
    if not cases.exists():
        return [(make(bench), "output=y") for make in (reference, compact, realesr)]
    rows = csv.DictReader(cases.read_text().splitlines(), delimiter="\t")
    return [(Model(DATA / "models" / "process" / row["model"]), row["options"]) for row in rows]


def _features(side: int, widths: list[int], results: int) -> _Stack:
    stack = _Stack(3, (side, side))
    for width in widths:
        stack.convolve(width, stride=2)
        stack.add("Relu")
    stack.convolve(results, kernel=1)
    stack.add("GlobalAveragePool")
    return stack


def face_detector(bench: Bench) -> Model:
    real = DATA / "models" / "detect" / "face-detection-retail-0004.xml"
    if real.exists():
        return Model(real, "data", "detection_out")
    # Nine boxes on a grid, which the network moves a little.
    corners = itertools.product((0.05, 0.38, 0.7), repeat=2)
    rows = [[0, 1, 0.9, x, y, x + 0.2, y + 0.2] for x, y in corners]
    stack = _features(300, [32, 96, 192, 256], 9 * 7)
    stack.add("Sigmoid")
    stack.add("Reshape", np.array([1, 1, 9, 7]))
    stack.add("Mul", np.array([0, 0] + [0.01] * 5, np.float32))
    stack.add("Add", np.array(rows, np.float32))
    return stack.save(bench.folder / "detector-like.onnx", [1, 1, 9, 7])


def face_classifier(bench: Bench) -> Model:
    real = DATA / "models" / "classify" / "emotions-recognition-retail-0003.xml"
    if real.exists():
        return Model(real, "data", "prob_emotion")
    stack = _features(64, [64, 192, 256], 5)
    stack.add("Softmax", axis=1)
    return stack.save(bench.folder / "classifier-like.onnx", [1, 5, 1, 1])
