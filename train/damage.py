"""How a sharp picture becomes the network's input: halving, then perhaps H.264."""

import subprocess

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Frames = NDArray[np.uint8]
"""Luma pictures, [count, height, width]."""


def halve_with_pillow(frames: Frames) -> Frames:
    """Halve with Pillow's bicubic filter."""
    size = (frames.shape[2] // 2, frames.shape[1] // 2)
    return np.stack(
        [np.asarray(Image.fromarray(f).resize(size, Image.Resampling.BICUBIC)) for f in frames]
    )


def halve_with_swscale(frames: Frames, kernel: str) -> Frames:
    """Halve with one of libswscale's kernels."""
    count, height, width = frames.shape
    scale = f"scale=iw/2:ih/2:flags={kernel}+accurate_rnd"
    raw = _ffmpeg(frames.tobytes(), [*_raw_input(frames), "-vf", scale, "-f", "rawvideo"])
    return np.frombuffer(raw, np.uint8).reshape(count, height // 2, width // 2)


def compress(frames: Frames, quantiser: int) -> Frames:
    """Pass a clip through x264 and back."""
    encoder = ["-c:v", "libx264", "-preset", "fast", "-qp", str(quantiser), "-threads", "1"]
    stream = _ffmpeg(frames.tobytes(), [*_raw_input(frames), *encoder, "-f", "h264"])
    decoder = ["-f", "h264", "-i", "-", "-vf", "extractplanes=y", "-fps_mode", "passthrough"]
    raw = _ffmpeg(stream, [*decoder, "-f", "rawvideo"])
    return np.frombuffer(raw, np.uint8).reshape(frames.shape)


def _raw_input(frames: Frames) -> list[str]:
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    return ["-f", "rawvideo", "-pix_fmt", "gray", "-s", size, "-i", "-"]


def _ffmpeg(data: bytes, arguments: list[str]) -> bytes:
    command = ["ffmpeg", "-v", "error", *arguments, "-"]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
