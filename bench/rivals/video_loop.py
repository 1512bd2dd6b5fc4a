"""video_loop.py KIND VIDEO MODEL: a window, a state or an interpolator over a video, from YUV to
YUV, as one would write it with PyAV and ONNX Runtime."""

import sys
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import av
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]


def decode(video: str) -> Iterator[Array]:
    """Frames as [1, 3, H, W], from 0 to 255."""
    with av.open(video) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24").transpose(2, 0, 1)[None].astype(np.float32)


def window(model: onnxruntime.InferenceSession, frames: Iterator[Array]) -> Iterator[Array]:
    """The middle frame of those stacked on the channels, in 0-1."""
    port = model.get_inputs()[0]
    size, first = port.shape[1] // 3, next(frames) / 255
    held = deque([first] * (size // 2 + 1), size)
    ends: list[None] = [None] * (size // 2)
    for source in frames, ends:
        for frame in source:
            held.append(held[-1] if frame is None else frame / 255)
            if len(held) == size:
                yield model.run(None, {port.name: np.concatenate(held, 1)})[0] * 255


def state(model: onnxruntime.InferenceSession, frames: Iterator[Array]) -> Iterator[Array]:
    """Two frames in 0-255, and a state of their size."""
    pair, memory = model.get_inputs()
    last, kept = None, None
    for frame in frames:
        if kept is None:
            last, kept = frame, np.zeros((1, memory.shape[1], *frame.shape[2:]), np.float32)
        feed = {pair.name: np.concatenate([last, frame], 1), memory.name: kept}
        result, kept = model.run(None, feed)
        last = frame
        yield result


def interpolate(model: onnxruntime.InferenceSession, frames: Iterator[Array]) -> Iterator[Array]:
    """Midpoints, from separate inputs in 0-1 and in multiples of 32."""
    names = [port.name for port in model.get_inputs()]
    for pair in pairwise(frames):
        height, width = pair[0].shape[2:]
        padding = (0, 0), (0, 0), (0, -height % 32), (0, -width % 32)
        inputs = [*(np.pad(frame / 255, padding) for frame in pair), np.array([0.5], np.float32)]
        made = model.run(None, dict(zip(names, inputs, strict=True)))[0]
        yield made[..., :height, :width] * 255


def main(kind: str, video: str, model: str) -> None:
    loop = {"window": window, "state": state, "interpolate": interpolate}[kind]
    for result in loop(onnxruntime.InferenceSession(model), decode(video)):
        picture = np.clip(result[0] + 0.5, 0, 255).astype(np.uint8).transpose(1, 2, 0)
        av.VideoFrame.from_ndarray(picture, format="rgb24").reformat(format="yuv420p")


if __name__ == "__main__":
    main(*sys.argv[1:])
