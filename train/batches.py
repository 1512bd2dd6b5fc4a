"""Random batches from a pool that make_pool.py wrote, channels last and from 0 to 1."""

from pathlib import Path
from random import Random
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from footage import FRAMES
from motion import aligned_window
from planes import Clip, Codes, Floats, resize, to_codes

_WINDOWS_A_CLIP = 4
_NOISY_DRAWS = 3
_SOFTENED_SHARE = 0.2


class Batches(Protocol):
    def batch(self, rng: Random, count: int) -> tuple[Tensor, Tensor]:
        """Inputs, and the sub-pixel planes that they should give."""


class LumaBatches:
    """For the upscalers: clean stills, and a share of frames from damaged clips."""

    SIDE = 48

    def __init__(
        self, pool: Path, scale: int, damaged_share: float, damages: tuple[str, ...]
    ) -> None:
        self.scale, self.damaged_share = scale, damaged_share
        rng = Random(0)
        stills = np.stack([_soften(rng, still) for still in np.load(pool / "stills.npy")])
        side = stills.shape[-1] // scale
        small = [to_codes(resize(still, side, "bicubic")) for still in stills]
        self.clean = np.stack(small), stills, range(len(stills))

        damaged = np.concatenate([np.load(pool / f"{name}{scale}-luma.npy") for name in damages])
        clean = np.load(pool / "clean-luma.npy")
        # Noise is where sharpening does harm, so the clips that it roughened are drawn more often.
        smooth = _roughness(resize(clean[::FRAMES], side, "bicubic"))
        rougher = _roughness(damaged[::FRAMES]) > np.tile(smooth, len(damages))
        draws = np.where(rougher, _NOISY_DRAWS, 1).repeat(FRAMES)
        self.damaged = damaged, clean, np.arange(len(damaged)).repeat(draws).tolist()

    def batch(self, rng: Random, count: int) -> tuple[Tensor, Tensor]:
        small, large = zip(*(self._patch(rng) for _ in range(count)), strict=True)
        targets = functional.pixel_unshuffle(torch.from_numpy(np.stack(large))[:, None], self.scale)
        return _for_network(torch.from_numpy(np.stack(small))[:, None]), _for_network(targets)

    def _patch(self, rng: Random) -> list[Codes]:
        """Flipped and transposed at random."""
        small, large, indices = self.damaged if rng.random() < self.damaged_share else self.clean
        index = rng.choice(indices)
        y, x = (rng.randint(0, small.shape[-1] - self.SIDE) for _ in "yx")
        pair = [
            _cut(small[index], y, x, self.SIDE, 1),
            _cut(large[index % len(large)], y, x, self.SIDE, self.scale),
        ]
        return _turn(rng, pair, sideways=True)


class WindowBatches:
    """For the restorers: motion-compensated windows of damaged frames, in luma and chroma."""

    SIDE = 32  # of the planes, which is half that of the picture

    def __init__(self, pool: Path, scale: int, frames: int, damages: tuple[str, ...]) -> None:
        self.scale, self.clean = scale, _load(pool, "clean")
        self.windows: list[tuple[int, Clip]] = []
        rng = Random(0)
        for name in damages:
            damaged = _load(pool, f"{name}{scale}")
            chosen = [
                _choose_frames(rng, start, frames, len(damaged.luma))
                for start in range(0, len(damaged.luma), FRAMES)
                for _ in range(_WINDOWS_A_CLIP)
            ]
            self.windows += [(c[frames // 2], aligned_window(damaged, c)) for c in chosen]

    def batch(self, rng: Random, count: int) -> tuple[Tensor, Tensor]:
        patches = zip(*(self._patch(rng) for _ in range(count)), strict=True)
        luma, chroma, clean_luma, clean_chroma = (np.stack(part) for part in patches)
        targets = functional.pixel_unshuffle(pack(Clip(clean_luma, clean_chroma)), self.scale)
        return _for_network(pack(Clip(luma, chroma))), _for_network(targets)

    def _patch(self, rng: Random) -> list[Codes]:
        middle, window = rng.choice(self.windows)
        y, x = (rng.randint(0, window.chroma.shape[-1] - self.SIDE) for _ in "yx")
        time, colours = rng.choice((1, -1)), rng.choice((1, -1))
        parts = [
            _cut(window.luma[::time], y, x, self.SIDE, 2),
            _cut(window.chroma[::time, ::colours], y, x, self.SIDE, 1),
            _cut(self.clean.luma[middle, None], y, x, self.SIDE, 2 * self.scale),
            _cut(self.clean.chroma[middle, None, ::colours], y, x, self.SIDE, self.scale),
        ]
        # To enlarge, the network must know that chroma is sited on the left.
        return _turn(rng, parts, sideways=self.scale == 1)


def pack(windows: Clip) -> Tensor:
    """[count, frames, ...] as [count, 6 * frames, height / 2, width / 2]."""
    phases = functional.pixel_unshuffle(torch.from_numpy(windows.luma)[:, :, None], 2)
    return torch.cat([phases, torch.from_numpy(windows.chroma)], 2).flatten(1, 2)


def _choose_frames(rng: Random, start: int, count: int, total: int) -> list[int]:
    """A window in the clip that begins at `start`. The filter repeats the nearest frame past a cut
    that it sees, and all round a still picture; a cut that it misses brings in another scene."""
    reach, first, last = count // 2, start, start + FRAMES - 1
    kind = rng.choices(("inside", "cut", "missed cut", "still"), (82, 9, 3, 6))[0]
    middle = rng.randint(first + reach, last - reach)
    if kind == "still":
        first = last = middle
    elif kind != "inside":
        middle = rng.choice((first + rng.randrange(reach), last - rng.randrange(reach)))
    if kind == "missed cut":
        first, last = 0, total - 1
    return [min(max(frame, first), last) for frame in range(middle - reach, middle + reach + 1)]


def _soften(rng: Random, still: Codes) -> Codes:
    """Perhaps enlarged, since a reduced photograph is sharper than most footage."""
    if rng.random() >= _SOFTENED_SHARE:
        return still
    side = int(len(still) / rng.uniform(1.05, 1.7))
    return to_codes(resize(still[:side, :side], len(still), "lanczos"))


def _roughness(pictures: Codes | Floats) -> Floats:
    steps = np.abs(np.diff(pictures.astype(np.float32)))
    return np.asarray(np.sqrt(steps).mean((1, 2)))


def _load(pool: Path, name: str) -> Clip:
    return Clip(*(np.load(pool / f"{name}-{part}.npy") for part in Clip._fields))


def _cut(planes: Codes, y: int, x: int, side: int, scale: int) -> Codes:
    return planes[..., scale * y : scale * (y + side), scale * x : scale * (x + side)]


def _turn(rng: Random, parts: list[Codes], sideways: bool) -> list[Codes]:
    down, across = rng.choice((1, -1)), rng.choice((1, -1)) if sideways else 1
    parts = [part[..., ::down, ::across] for part in parts]
    return [part.mT for part in parts] if sideways and rng.random() < 0.5 else parts


def _for_network(codes: Tensor) -> Tensor:
    return codes.permute(0, 2, 3, 1).contiguous().float().mul_(1 / 255)
