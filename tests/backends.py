"""Which backends are installed, and running arrays of frames through a filter."""

import functools
import json
import os

import numpy as np
import pytest
from installed import is_installed
from support import BUILD, vinfer

BACKENDS = ("native", "openvino", "onnx", "tensorflow", "torch")

# Adds the backend of tests/modules/faulty.c.
WITH_FAULTY = os.environ | {"VINFER_MODULE_PATH": str(BUILD / "test-modules")}


@functools.cache
def listing():
    return {b["name"]: b for b in json.loads(vinfer("backends", "--json").stdout)["backends"]}


def require(*names):
    """Skips the test where a runtime is missing, as it is on Debian's packages alone."""
    for name in names:
        if not is_installed(name):
            pytest.skip(f"{name} is not installed")


def run_chain(chain, frames, *more, **options):
    """`frames` are as `models.noise` makes them; the raw result is on standard output."""
    height, width = frames.shape[1:3]
    raw = ["-f", "rawvideo", "-pix_fmt", "gray" if frames.ndim == 3 else "rgb24"]
    source = [*raw, "-s", f"{width}x{height}", "-i", "-"]
    return vinfer(*source, "-vf", chain, *more, *raw, "-", input=frames.tobytes(), **options)


def largest_error(result, expected):
    expected = np.asarray(expected)
    assert len(result.stdout) == expected.size
    samples = np.frombuffer(result.stdout, np.uint8).reshape(expected.shape)
    return np.abs(samples.astype(int) - expected).max()
