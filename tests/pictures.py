"""Raw frames through the picture filters, and one-purpose models to send them through."""

import json
from typing import NamedTuple

import numpy as np
from models import save_onnx
from support import ffmpeg, vinfer


class Result(NamedTuple):
    data: np.ndarray  # every byte of the output
    summary: dict  # of the first filter
    stderr: str


def raw_input(pix_fmt, width, height):
    return ["-f", "rawvideo", "-pix_fmt", pix_fmt, "-s", f"{width}x{height}", "-i", "-"]


def filter_raw(folder, chain, frames, pix_fmt, width, height, status=0):
    summary = folder / "summary.json"
    arguments = [*raw_input(pix_fmt, width, height), "-vf", chain, "-summary", summary]
    result = vinfer(*arguments, "-f", "rawvideo", "-", input=frames.tobytes(), status=status)
    report = json.loads(summary.read_text())["filters"][0] if status == 0 else {}
    return Result(np.frombuffer(result.stdout, np.uint8), report, result.stderr)


def filter_pictures(folder, chain, frames, status=0):
    """`frames` are shaped as by models.noise."""
    pix_fmt = "gray" if frames.ndim == 3 else "rgb24"
    return filter_raw(folder, chain, frames, pix_fmt, frames.shape[2], frames.shape[1], status)


def reference_raw(chain, frames, pix_fmt, width, height):
    """The same through FFmpeg's own filters."""
    arguments = [*raw_input(pix_fmt, width, height), "-vf", chain, "-f", "rawvideo", "-"]
    return np.frombuffer(ffmpeg(*arguments, input=frames.tobytes()).stdout, np.uint8)


def source(graph):
    """The raw frames of a lavfi graph."""
    return np.frombuffer(ffmpeg("-f", "lavfi", "-i", graph, "-f", "rawvideo", "-").stdout, np.uint8)


def distance(got, expected):
    assert got.size == expected.size
    return np.abs(got.ravel().astype(float) - expected.ravel()).max()


def distance_inside(got, expected, shape):
    """Leaves out the first rows and columns, where libswscale has taps of its own."""
    return distance(got.reshape(shape)[..., 6:, 6:], expected.reshape(shape)[..., 6:, 6:])


def model(folder, nodes, channels=1, constants=None, size=(None, None), dtype="float32"):
    """An NCHW ONNX model from `x` to `y`."""
    inputs = {"x": (dtype, [None, channels, size[1], size[0]])}
    constants = {
        name: value.astype(dtype) if value.dtype.kind == "f" else value
        for name, value in (constants or {}).items()
    }
    return save_onnx(folder / "model.onnx", nodes, inputs, {"y": (dtype, [None] * 4)}, constants)


def pointwise(folder, matrix, scale=1):
    """Mixes the channels by a matrix, and repeats each pixel `scale` times each way."""
    matrix = np.atleast_2d(np.asarray(matrix, float))
    nodes = [("Conv", ["x", "w"], ["deep" if scale > 1 else "y"])]
    if scale > 1:
        nodes.append(("DepthToSpace", ["deep"], ["y"], {"blocksize": scale, "mode": "CRD"}))
    weights = matrix.repeat(scale**2, axis=0)[:, :, None, None]
    return model(folder, nodes, matrix.shape[1], {"w": weights})


def evaluate(path, frames):
    """What ONNX Runtime makes of whole frames, in unrounded 8-bit codes."""
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    x = frames.reshape(*frames.shape[:3], -1).transpose(0, 3, 1, 2).astype(np.float32) / 255
    y = np.clip(session.run(None, {"x": x})[0].transpose(0, 2, 3, 1) * 255, 0, 255)
    return y[..., 0] if y.shape[3] == 1 else y
