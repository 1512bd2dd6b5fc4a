"""stream.py FILE WIDTH HEIGHT FRAMES OPTIONS WAY: `sr` on raw RGB, by "map" or by "calls"."""

import sys
from collections.abc import Iterator

import numpy as np
import vinfer
from numpy.typing import NDArray


def frames_of(path: str, width: int, height: int, count: int) -> Iterator[NDArray[np.uint8]]:
    with open(path, "rb") as file:
        for _ in range(count):
            yield np.frombuffer(file.read(width * height * 3), np.uint8).reshape(height, width, 3)


if __name__ == "__main__":
    frames = frames_of(sys.argv[1], *map(int, sys.argv[2:5]))
    double = vinfer.Filter("sr", sys.argv[5])
    for _ in double.map(frames) if sys.argv[6] == "map" else map(double, frames):
        pass
