"""Clips as planes of 4:2:0 video, and how they are made smaller."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]
Floats = NDArray[np.float32]

# BT.601, from RGB in 0-255 to limited-range codes.
_TO_YUV = np.array(
    [[0.2568, 0.5041, 0.0979], [-0.1482, -0.2910, 0.4392], [0.4392, -0.3678, -0.0714]], np.float32
)
_YUV_OFFSETS = np.array([16, 128, 128], np.float32)


class Clip(NamedTuple):
    luma: Codes
    """[frames, side, side]"""
    chroma: Codes
    """[frames, 2, side / 2, side / 2], sited on the left as in MPEG."""

    def to_bytes(self) -> bytes:
        """As raw yuv420p."""
        return np.concatenate([part.reshape(len(part), -1) for part in self], axis=1).tobytes()

    @staticmethod
    def from_bytes(raw: bytes, side: int) -> "Clip":
        frames = np.frombuffer(raw, np.uint8).reshape(-1, side * side * 3 // 2)
        luma, chroma = np.split(frames, [side * side], axis=1)
        return Clip(luma.reshape(-1, side, side), chroma.reshape(-1, 2, side // 2, side // 2))

    def reduced(self, factor: int, kernel: str) -> "Clip":
        side = self.luma.shape[-1] // factor
        chroma = resize(self.chroma, side // 2, kernel, shift=(1 - factor) / 4)
        return Clip(to_codes(resize(self.luma, side, kernel)), to_codes(chroma))


def join(clips: list[Clip]) -> Clip:
    """One after another."""
    return Clip(*(np.concatenate(part) for part in zip(*clips, strict=True)))


def to_codes(values: Floats) -> Codes:
    return (values + 0.5).clip(0, 255).astype(np.uint8)


def to_yuv(rgb: Codes) -> Floats:
    """[height, width, 3] as [3, height, width]."""
    return np.asarray(np.moveaxis(rgb @ _TO_YUV.T + _YUV_OFFSETS, -1, 0), np.float32, order="C")


def resize(squares: Codes | Floats, side: int, kernel: str, shift: float = 0) -> Floats:
    """Resample the last two axes. `shift` moves the columns' centres, in the input's pixels."""
    rows, columns = (_weights(squares.shape[-1], side, kernel, s) for s in (0, shift))
    return rows @ (squares.astype(np.float32, copy=False) @ columns.T)


@cache
def _weights(before: int, after: int, kernel: str, shift: float) -> Floats:
    step = before / after
    centres = (np.arange(after) + 0.5) * step - 0.5 + shift
    x = np.abs(np.arange(before) - centres[:, None]) / max(step, 1)
    if kernel == "lanczos":
        weights = np.sinc(x) * np.sinc(x / 3) * (x < 3)
    else:
        a = {"bicubic": -0.5, "swscale": -0.6}[kernel]
        near, far = (a + 2) * x**3 - (a + 3) * x**2 + 1, a * (x**3 - 5 * x**2 + 8 * x - 4)
        weights = np.where(x < 1, near, far * (x < 2))
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)
