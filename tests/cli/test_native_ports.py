"""The native engine on models with several inputs and outputs, against ONNX Runtime."""

import numpy as np
import pytest
from models import save_onnx
from networks import WRITERS
from networks.compare import assert_same, run_tensors

HEIGHT, WIDTH = 10, 70


def stacked_frames(n):
    frames = n("Reshape", "a", [1, 3, 3, HEIGHT, WIDTH])
    parts = [n.conv(n("Gather", frames, index, axis=1)) for index in (2, 0)]
    return {"a": (1, 9, HEIGHT, WIDTH)}, [n("Add", *parts)]


def frames_on_an_axis(n):
    picture = n.conv(n("Reshape", "a", [1, 6, HEIGHT, WIDTH]), 6, 6)
    return {"a": (1, 2, 3, HEIGHT, WIDTH)}, [n("Reshape", picture, [1, 2, 3, HEIGHT, WIDTH])]


def separate_frames_and_a_time(n):
    mixed = n("Add", "a", n("Mul", n("Sub", "b", "a"), "time"))
    return dict.fromkeys("ab", (1, 3, HEIGHT, WIDTH)) | {"time": (1,)}, [n.conv(mixed)]


def a_strength_for_each_of_a_batch(n):
    plane = n("Expand", "strength", [1, 1, HEIGHT, WIDTH])
    inputs = {"a": (2, 3, HEIGHT, WIDTH), "strength": (2, 1, 1, 1)}
    return inputs, [n.conv(n("Concat", "a", plane, axis=1), 4)]


def a_state_and_outputs_of_two_sizes(n):
    trunk = n("Relu", n.conv(n("Concat", "a", "state", axis=1), 11, 8))
    picture = n("DepthToSpace", n.conv(trunk, 8, 12), blocksize=2)
    inputs = {"a": (1, 3, HEIGHT, WIDTH), "state": (1, 8, HEIGHT, WIDTH)}
    return inputs, [picture, n.conv(trunk, 8, 8), trunk]


def an_output_with_no_batch(n):
    picture = n("Transpose", n.conv("a"), perm=[0, 2, 3, 1])
    return {"a": (1, 3, HEIGHT, WIDTH)}, [n("Squeeze", picture, [0])]


def quantised(n):
    """With steps that are powers of two, and of so few bits that every sum is exact."""
    x = "a"
    for step, zero in (1 / 64, np.uint8(7)), (1 / 32, np.int8(-20)):
        x = n("DequantizeLinear", n("QuantizeLinear", x, step, zero), step, zero)
        weights = n.random.integers(-127, 128, (3, 3, 3, 3)).astype(np.int8)
        steps = np.float32([1 / 256, 1 / 512, 1 / 256])
        weights = n("DequantizeLinear", weights, steps, np.zeros(3, np.int8), axis=0)
        x = n("Relu", n("Conv", x, weights, pads=[1] * 4))
    return {"a": (1, 3, HEIGHT, WIDTH)}, [x]


@pytest.mark.parametrize(
    "network",
    [
        stacked_frames,
        frames_on_an_axis,
        separate_frames_and_a_time,
        a_strength_for_each_of_a_batch,
        a_state_and_outputs_of_two_sizes,
        an_output_with_no_batch,
        quantised,
    ],
)
def test_ports(network, tmp_path):
    import onnxruntime

    writer = WRITERS["onnx"](0)
    shapes, outputs = network(writer)
    inputs = {name: (np.float32, [None] * len(shape)) for name, shape in shapes.items()}
    results = dict.fromkeys(outputs, (np.float32, None))
    path = save_onnx(
        tmp_path / "net.onnx", writer.nodes, inputs, results, writer.constants, None, 20
    )
    tensors = {name: writer.uniform(0, 1, *shape) for name, shape in shapes.items()}

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(path, options).run(None, tensors)
    for actual in run_tensors(path, *tensors.values()):
        assert [tensor.shape for tensor in actual] == [tensor.shape for tensor in expected]
        for tensor, right in zip(actual, expected, strict=True):
            assert_same(tensor, right)
