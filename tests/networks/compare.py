"""Runs a network through the command, on the bare engine, and on ONNX Runtime."""

import functools
import io
import json
import math

import numpy as np
from support import BUILD, run, vinfer

GBR = [1, 2, 0]


@functools.cache
def runnable_isas():
    """The instruction sets that this CPU has, by the kernel's list of its features."""
    with open("/proc/cpuinfo") as info:
        flags = set(info.read().split())
    needs = {
        "c": set(),
        "avx2": {"avx2", "fma"},
        "avx512": {"avx512bw", "avx512dq"},
        "neon": {"asimd"},
    }
    return [isa for isa, features in needs.items() if features <= flags]


def random_picture(seed, width, height):
    """[3, height, width] RGB, on the levels of 8-bit video."""
    return np.random.default_rng(seed).integers(0, 256, (3, height, width)).astype(np.float32) / 255


def run_network(path, picture, options, status=0, eight_bit=False):
    """Gives the result as a row of samples for each of R, G and B, or the message of a failure."""
    _, height, width = picture.shape
    planes = np.rint(picture[GBR] * 255).astype(np.uint8) if eight_bit else picture[GBR]
    raw = ["-f", "rawvideo", "-pix_fmt", "gbrp" if eight_bit else "gbrpf32le"]
    result = vinfer(
        *["-v", "error", *raw, "-s", f"{width}x{height}", "-i", "-"],
        *["-vf", f"dnn_processing=model={path.name}:{options}", *raw, "-"],
        input=planes.tobytes(),
        cwd=path.parent,
        status=status,
    )
    if status:
        return result.stderr
    samples = np.frombuffer(result.stdout, planes.dtype).reshape(3, -1)[np.argsort(GBR)]
    return samples / 255 if eight_bit else samples


def run_tensors(path, *inputs):
    """The bare engine's outputs, as a list of them for each instruction set."""
    shapes = [",".join(map(str, tensor.shape)) for tensor in inputs]
    data = b"".join(tensor.tobytes() for tensor in inputs)
    result = run(BUILD / "unit" / "run_engine", path, *shapes, input=data)
    stream = io.BytesIO(result.stdout)

    def read(shape):
        return np.frombuffer(stream.read(4 * math.prod(shape)), np.float32).reshape(shape)

    return [
        [read(json.loads(word)) for word in line.split()[1:]] for line in result.stderr.splitlines()
    ]


def run_engine(path, picture):
    """As run_network, but a result for each instruction set, and with no padding of the frame."""
    return [outputs[0].reshape(3, -1) for outputs in run_tensors(path, picture[None])]


def run_onnx_runtime(path, picture):
    """As run_network; None if the network does not take a picture of this size."""
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    try:
        result = session.run(None, {session.get_inputs()[0].name: picture[None]})[0]
    except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
        return None
    return result.reshape(3, -1) if result.size else None


def assert_same(actual, expected):
    assert expected.std() > 1e-3 or expected.size < 30, "the picture shows too little"
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
