"""Lends the library the runtimes that are installed as Python packages."""

import ctypes
import functools
import importlib.util
import logging
from pathlib import Path

# Each package's own copy of the library that a backend needs.
_LIBRARIES = {"onnxruntime": "capi/libonnxruntime.so*", "openvino": "libs/libopenvino_c.so*"}


@functools.cache
def load() -> None:
    """A backend takes the copy that the process already has. No package is imported."""
    for package, pattern in _LIBRARIES.items():
        spec = importlib.util.find_spec(package)
        folders = spec and spec.submodule_search_locations or []
        for path in [path for folder in folders for path in sorted(Path(folder).glob(pattern))][:1]:
            try:
                ctypes.CDLL(str(path))
            except OSError as error:
                logging.getLogger("vinfer").warning("%s cannot be used: %s", package, error)
