"""Write a network as ONNX, in the plain form that the native engine runs."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from network import LIMIT, Layer

_OPSET = 13
_IR_VERSION = 7


def write_onnx(layers: list[Layer], name: str, path: Path) -> None:
    """Save `layers` as a graph from x [N, 1, H, W] to y [N, 1, 2H, 2W]."""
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

    value = "x"
    for i, layer in enumerate(layers):
        constants[f"weight{i}"] = layer.weight.detach().numpy()
        constants[f"bias{i}"] = layer.bias.detach().numpy()
        constants[f"pads{i}"] = np.array([0, 0, layer.margin, layer.margin] * 2, np.int64)
        value = add("Pad", [value, f"pads{i}"], f"pad{i}", mode="edge")
        kernel = list(layer.weight.shape[2:])
        value = add("Conv", [value, f"weight{i}", f"bias{i}"], f"conv{i}", kernel_shape=kernel)
        if layer.slope is not None:
            constants[f"slope{i}"] = layer.slope.detach().numpy().reshape(-1, 1, 1)
            value = add("PRelu", [value, f"slope{i}"], f"prelu{i}")
            value = add("Clip", [value, "low", "high"], f"clip{i}")
    add("DepthToSpace", [add("Add", [value, "x"], "planes")], "y", blocksize=2, mode="CRD")

    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", 1, "H", "W"])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["N", 1, "2H", "2W"])],
        [numpy_helper.from_array(array, key) for key, array in constants.items()],
    )
    model = helper.make_model(
        graph,
        producer_name="vinfer",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
