"""Random training batches from the pool that make_pool.py writes."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class Pool:
    """Tiles held in memory."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.halved, self.sharp = arrays["halved"], arrays["sharp"]

    def batch(self, rng: np.random.Generator, count: int, side: int) -> tuple[Tensor, Tensor]:
        """Inputs [count, 1, side, side] and their sub-pixel planes [count, 4, side, side].

        Each patch is flipped, transposed and inverted at random.
        """
        inputs, targets = [], []
        for tile in rng.integers(len(self.halved), size=count):
            y, x = rng.integers(self.halved.shape[1] - side + 1, size=2)
            pair = [
                self.halved[tile, y : y + side, x : x + side],
                self.sharp[tile, 2 * y : 2 * (y + side), 2 * x : 2 * (x + side)],
            ]
            mirror, flip, transpose, invert = rng.random(4) < (0.5, 0.5, 0.5, 0.2)
            pair = [p[:: -1 if flip else 1, :: -1 if mirror else 1] for p in pair]
            pair = [p.T if transpose else p for p in pair]
            pair = [255 - p if invert else p for p in pair]
            inputs.append(pair[0])
            targets.append(pair[1])
        small, large = (
            torch.from_numpy(np.ascontiguousarray(np.stack(p))).unsqueeze(1) / 255
            for p in (inputs, targets)
        )
        return small, functional.pixel_unshuffle(large, 2)
