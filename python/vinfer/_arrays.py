"""Arrays seen as the library's images, and the other way round."""

import ctypes
import functools
import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vinfer._library import Error, Image, Layout, c, call, free
from vinfer._objects import Object

Picture = NDArray[Any]

# For 1 to 4 channels, in order of preference: older FFmpegs have colour floats only in planes.
_FORMATS = {
    np.dtype(np.uint8): ("gray", "ya8", "rgb24", "rgba"),
    np.dtype(np.uint16): ("gray16", "ya16", "rgb48", "rgba64"),
    np.dtype(np.float32): ("grayf32", "yaf32", "rgbf32 gbrpf32", "rgbaf32 gbrapf32"),
}
_GRAY = 0  # of VinferFamily
_LONGEST_SIDE = 2**31 - 1  # that an image can state; the library's own limit is lower


@functools.cache
def _layout_of(name: bytes) -> Layout:
    layout = Layout()
    call(c.vinfer_format_layout, layout, name)
    return layout


@functools.cache
def _format_of(dtype: np.dtype[Any], channels: int) -> bytes:
    for name in _FORMATS[dtype][channels - 1].encode().split():
        if c.vinfer_format_layout(Layout(), name, None) >= 0:
            return name
    raise Error(f"pictures of {dtype} cannot have {channels} channels here; use uint16")


def picture_from(value: ArrayLike) -> Picture:
    """H x W x channels, of a type that the library takes. An array is not copied."""
    try:
        picture = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"the picture cannot be made an array: {error}") from error
    if picture.ndim == 2:
        picture = picture[..., None]
    if picture.ndim != 3 or picture.shape[2] > 4 or not picture.size:
        given = f"of shape {np.shape(value)}" if picture.ndim else f"a {type(value).__name__}"
        raise Error(
            f"the picture is {given}; give an array of H×W for gray, H×W×3 for RGB or H×W×4 for "
            "RGBA, and give several pictures to map()"
        )
    if picture.dtype not in _FORMATS:
        raise Error(
            f"the picture is of {picture.dtype}; convert it with astype() to uint8, uint16, or "
            "float32 with white at 1"
        )
    if max(picture.shape) > _LONGEST_SIDE:
        raise Error(f"a picture of shape {picture.shape} is too large")
    return picture


def _with_whole_rows(plane: Picture) -> Picture:
    """Rows may lie anywhere, as in a crop or a flip, but must not overlap or have gaps."""
    fits = plane[0].flags.c_contiguous and abs(plane.strides[0]) >= plane[0].nbytes
    return plane if fits else plane.copy()


def image_of(picture: Picture) -> Image:
    """The image keeps the memory that it points to alive."""
    height, width, channels = picture.shape
    name = _format_of(picture.dtype, channels)
    places = [component.plane for component in _layout_of(name).components[:channels]]
    planes = (
        {place: _with_whole_rows(picture[..., channel]) for channel, place in enumerate(places)}
        if any(places)
        else {0: _with_whole_rows(picture)}
    )
    image = Image(width, height, name)
    for place, plane in planes.items():
        image.planes[place] = plane.ctypes.data
        image.strides[place] = plane.strides[0]
    image.arrays = planes
    return image


class Result:
    """An image that was received. It is released when the last array on it has gone."""

    def __init__(self) -> None:
        self.image = Image()

    def __del__(self, release: Any = c.vinfer_image_release) -> None:
        release(self.image)


class _Samples:
    """Shows numpy the samples of some components that lie side by side."""

    def __init__(self, result: Result, layout: Layout, first: int, count: int) -> None:
        image, component = result.image, layout.components[first]
        dtype = np.dtype(np.float32 if layout.depth == 32 else f"u{(layout.depth + 7) // 8}")
        self.result = result
        self.__array_interface__ = {
            "version": 3,
            "typestr": dtype.str,
            "shape": (image.height, image.width, count),
            "strides": (image.strides[component.plane], component.step, dtype.itemsize),
            "data": (image.planes[component.plane] + component.offset, False),
        }


def array_of(result: Result) -> Picture:
    """Contiguous, and the caller's own to draw on: the library's memory where that is so too."""
    layout = _layout_of(result.image.format)
    channels = (1 if layout.family == _GRAY else 3) + layout.has_alpha
    size = (layout.depth + 7) // 8
    if all(
        (at.plane, at.offset) == (0, i * size) for i, at in enumerate(layout.components[:channels])
    ):
        array = np.asarray(_Samples(result, layout, 0, channels))
        if not (array.flags.c_contiguous and c.vinfer_image_is_writable(result.image)):
            array = array.copy()
    else:
        parts = [np.asarray(_Samples(result, layout, i, 1)) for i in range(channels)]
        array = np.concatenate(parts, axis=2)
    return array[..., 0] if channels == 1 else array


def objects_of(result: Result) -> list[Object]:
    text = ctypes.c_char_p()
    call(c.vinfer_image_json, text, result.image)
    try:
        objects: list[Object] = json.loads(text.value or b"[]")
        return objects
    finally:
        free(text)
