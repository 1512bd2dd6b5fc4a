"""Runs a network through the command, on the bare engine, and on ONNX Runtime."""

import functools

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


def run_engine(path, picture):
    """As run_network, but a result for each set of kernels, and with no padding of the frame."""
    _, height, width = picture.shape
    result = run(BUILD / "unit" / "run_engine", path, width, height, input=picture.tobytes())
    return np.frombuffer(result.stdout, np.float32).reshape(len(result.stderr.split()), 3, -1)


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
