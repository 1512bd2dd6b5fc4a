"""Windows of frames as the filter makes them, by the library's own motion compensation."""

import ctypes

import numpy as np

import compiled
from planes import Clip, Codes


class _Plane(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("stride", ctypes.c_ssize_t),
        *((name, ctypes.c_int) for name in ("width", "height", "size", "step", "shift")),
        ("max", ctypes.c_float),
    )


class _Picture(ctypes.Structure):
    _fields_ = (("planes", _Plane * 4), ("count", ctypes.c_int))


def aligned_window(clip: Clip, frames: list[int]) -> Clip:
    """Those frames of `clip`, each moved onto the middle one of them."""
    window = Clip(clip.luma[frames], clip.chroma[frames])
    middle = frames[len(frames) // 2]
    align = compiled.load("src/picture/motion.c", "src/picture/motion_loops.c").motion_align
    align.restype = ctypes.c_bool
    for place, frame in enumerate(frames):
        pictures = _picture(window, place), _picture(clip, frame), _picture(clip, middle)
        if frame != middle and not align(*map(ctypes.byref, pictures), 0):
            raise MemoryError
    return window


def _picture(clip: Clip, frame: int) -> _Picture:
    planes: list[Codes] = [clip.luma[frame], *clip.chroma[frame]]
    described = (
        _Plane(p.ctypes.data, p.strides[0], p.shape[1], p.shape[0], 1, p.strides[1], 0, 255)
        for p in map(np.asarray, planes)
    )
    return _Picture((_Plane * 4)(*described), len(planes))
