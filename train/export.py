"""Networks as ONNX, in the plain form that the native engine runs."""

from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from network import PLANES, Layer, Network
from winograd import LIMIT

_OPSET = 13
_IR_VERSION = 7


def read_onnx(path: Path) -> list[Layer]:
    """The layers of a file that write_onnx made."""
    graph = onnx.load(path).graph
    arrays = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
    layers: list[Layer] = []
    while f"weight{(i := len(layers))}" in arrays:
        slope = arrays[f"slope{i}"].flatten() if f"slope{i}" in arrays else None
        layers.append(Layer(arrays[f"weight{i}"], arrays[f"bias{i}"], slope))
    return layers


def write_onnx(network: Network, name: str, path: Path) -> None:
    """Save a graph from x [N, inputs, H, W] to y, which has one channel or a frame's planes."""
    shape = network.shape
    constants: dict[str, NDArray[np.generic]] = {
        "low": np.array(-LIMIT, np.float32),
        "high": np.array(LIMIT, np.float32),
    }
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, inputs: list[str], output: str, **attributes: object) -> str:
        node = helper.make_node(operator, inputs, [output], name=output)
        node.attribute.extend(helper.make_attribute(k, v) for k, v in attributes.items())
        nodes.append(node)
        return output

    def add_layer(value: str, layer: Layer, i: str) -> str:
        constants[f"weight{i}"] = layer.weight.detach().numpy()
        constants[f"bias{i}"] = layer.bias.detach().numpy()
        constants[f"pads{i}"] = np.array([0, 0, layer.margin, layer.margin] * 2, np.int64)
        value = add("Pad", [value, f"pads{i}"], f"pad{i}", mode="edge")
        kernel = list(layer.weight.shape[2:])
        value = add("Conv", [value, f"weight{i}", f"bias{i}"], f"conv{i}", kernel_shape=kernel)
        if layer.slope is None:
            return value
        constants[f"slope{i}"] = layer.slope.detach().numpy().reshape(-1, 1, 1)
        value = add("PRelu", [value, f"slope{i}"], f"prelu{i}")
        return add("Clip", [value, "low", "high"], f"clip{i}")

    value = plain = "x"
    for i, layer in enumerate(network.layers()):
        value = add_layer(value, layer, str(i))
    if shape.frames:
        bounds = {"start": shape.middle.start, "stop": shape.middle.stop, "axis": 1}
        constants |= {key: np.array([bound], np.int64) for key, bound in bounds.items()}
        plain = add("Slice", ["x", *bounds], "middle")
    if network.enlarger is not None:
        enlarger = Layer(network.enlarger, torch.zeros(shape.outputs), None)
        plain = add_layer(plain, enlarger, "_plain")
    value = add("Add", [value, plain], "planes" if shape.scale > 1 else "y")
    if shape.scale > 1:
        add("DepthToSpace", [value], "y", blocksize=shape.scale, mode="CRD")

    times = str(shape.scale) if shape.scale > 1 else ""
    sizes: dict[str, list[str | int]] = {
        "x": ["N", shape.inputs, "H", "W"],
        "y": ["N", PLANES if shape.frames else 1, f"{times}H", f"{times}W"],
    }
    x, y = (helper.make_tensor_value_info(k, onnx.TensorProto.FLOAT, v) for k, v in sizes.items())
    graph = helper.make_graph(
        nodes,
        name,
        [x],
        [y],
        [numpy_helper.from_array(array, key) for key, array in constants.items()],
    )
    model = helper.make_model(
        graph,
        producer_name="vinfer",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    properties = {"guess_range": "0"}
    if shape.frames:
        properties |= {"planes": "yuv420", "frames": str(shape.frames), "align": "motion"}
    helper.set_model_props(model, {f"vinfer.{k}": v for k, v in properties.items()})
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
