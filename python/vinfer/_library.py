"""libvinfer, as vinfer.h and binding.h declare it. ctypes releases the GIL for every call."""

import ctypes
import os
import re
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any

OK, AGAIN, EOF = 0, -1, -2

_ADVICE_FOR_A_CHECKOUT = re.compile("with micromamba or conda on the PATH.*")
_ADVICE = "the runtimes for Python are `pip install onnxruntime` and `pip install openvino`"


class Error(Exception):
    """A failure of vinfer's. Its message names the cause and the fix."""

    __module__ = "vinfer"


class Image(ctypes.Structure):
    _fields_ = (
        ("width", c_int),
        ("height", c_int),
        ("format", c_char_p),
        ("planes", c_void_p * 4),
        ("strides", c_ssize_t * 4),
        ("colour", c_int * 5),
        ("pts", c_int64),
        ("duration", c_int64),
        ("time_num", c_int),
        ("time_den", c_int),
        ("user", c_void_p),
        ("release", c_void_p),
        ("owner", c_void_p),
        ("aspect_num", c_int),
        ("aspect_den", c_int),
        ("detections", c_void_p),
        ("detections_size", c_size_t),
        ("detectors", c_int),
    )


class Component(ctypes.Structure):
    _fields_ = (("plane", c_int), ("offset", c_int), ("step", c_int))


class Layout(ctypes.Structure):
    _fields_ = (
        ("family", c_int),
        ("has_alpha", c_int),
        ("depth", c_int),
        ("chroma_shift", c_int * 2),
        ("components", Component * 4),
    )


class Timing(ctypes.Structure):
    """The start of VinferTiming, which only the library makes."""

    _fields_ = tuple((name, c_int) for name in ("before", "after", "warm_up", "factor"))


Message = ctypes.c_char * 2048
LogCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)

_FILTER, _IMAGE, _ERROR = c_void_p, POINTER(Image), c_char_p
_FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result, then the parameters
    "version": (c_char_p,),
    "filter_create_for_images": (c_int, POINTER(_FILTER), c_char_p, _ERROR),
    "filter_free": (None, POINTER(_FILTER)),
    "filter_set_log": (None, _FILTER, LogCallback, c_void_p),
    "filter_parse": (c_int, _FILTER, c_char_p, _ERROR),
    "filter_set": (c_int, _FILTER, c_char_p, c_char_p, _ERROR),
    "filter_set_binary": (c_int, _FILTER, c_char_p, c_char_p, c_size_t, _ERROR),
    "filter_set_model": (c_int, _FILTER, c_char_p, c_size_t, c_char_p, c_size_t, _ERROR),
    "filter_open": (c_int, _FILTER, _ERROR),
    "filter_timing": (POINTER(Timing), _FILTER),
    "filter_send_image": (c_int, _FILTER, _IMAGE, _ERROR),
    "filter_receive_image": (c_int, _FILTER, _IMAGE, _ERROR),
    "filter_flush": (c_int, _FILTER, _ERROR),
    "filter_reset": (c_int, _FILTER, _ERROR),
    "image_release": (None, _IMAGE),
    "image_is_writable": (c_int, _IMAGE),
    "image_json": (c_int, POINTER(c_char_p), _IMAGE, _ERROR),
    "format_layout": (c_int, POINTER(Layout), c_char_p, _ERROR),
}


def _load() -> ctypes.CDLL:
    path = os.environ.get("VINFER_LIBRARY") or Path(__file__).with_name("lib") / "libvinfer.so"
    try:
        library = ctypes.CDLL(os.fspath(path))
        for name, (result, *parameters) in _FUNCTIONS.items():
            function = getattr(library, f"vinfer_{name}")
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"libvinfer cannot be loaded ({error}); install the package with pip, or set "
            "VINFER_LIBRARY to the libvinfer.so of the same checkout"
        ) from None
    return library


c = _load()
version: str = c.vinfer_version().decode()

free = ctypes.CDLL(None).free
free.restype, free.argtypes = None, [c_void_p]


def call(function: Any, *arguments: object) -> int:
    """Makes a call whose last parameter is its error. Gives OK, AGAIN or EOF, or raises."""
    message = Message()
    status: int = function(*arguments, message)
    if status < EOF:
        raise Error(_ADVICE_FOR_A_CHECKOUT.sub(_ADVICE, message.value.decode(errors="replace")))
    return status
