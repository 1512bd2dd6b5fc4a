"""One open filter of the library. It carries one stream at a time."""

import ctypes
import logging
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

import numpy as np

from vinfer import _runtimes
from vinfer._arrays import Picture, Result, image_of
from vinfer._library import OK, Error, LogCallback, c, call, free
from vinfer._worker import Worker

T = TypeVar("T")

# An image is lent by giving it a release callback. free(NULL) does nothing, and needs no GIL.
_DO_NOTHING = ctypes.cast(free, ctypes.c_void_p)


@LogCallback  # type: ignore[untyped-decorator]
def _log(_: int, level: int, message: bytes) -> None:
    levels = logging.WARNING, logging.INFO, logging.DEBUG
    logging.getLogger("vinfer").log(levels[level], "%s", message.decode(errors="replace"))


def _text_of(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return "|".join(f"{key}={_text_of(item)}" for key, item in value.items())
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return "|".join(map(_text_of, value))
    return str(value)


def _c_string(value: object) -> bytes:
    text = _text_of(value)
    if "\0" in text:
        raise Error(f"{text!r} has a NUL character in it, which no name or option can have")
    return os.fsencode(text)


@dataclass(frozen=True)
class Recipe:
    name: str
    arguments: str
    options: Mapping[str, object]


class Session:
    """Its methods but `close` are jobs for its worker."""

    def __init__(self, recipe: Recipe) -> None:
        _runtimes.load()
        handle = self._handle = ctypes.c_void_p()
        self.worker = Worker(at_end=lambda: c.vinfer_filter_free(handle))
        weakref.finalize(self, self.worker.stop)
        self.factor = self.worker.run(lambda: self._open(recipe))

    def _open(self, recipe: Recipe) -> int:
        handle = self._handle
        call(c.vinfer_filter_create_for_images, handle, _c_string(recipe.name))
        c.vinfer_filter_set_log(handle, _log, None)
        if recipe.arguments:
            call(c.vinfer_filter_parse, handle, _c_string(recipe.arguments))
        for key, value in recipe.options.items():
            name = _c_string(key.removesuffix("_"))  # as in async_
            if isinstance(value, bytes) and name == b"model":
                call(c.vinfer_filter_set_model, handle, value, len(value), None, 0)
            elif isinstance(value, bytes):
                call(c.vinfer_filter_set_binary, handle, name, value, len(value))
            elif value is not None:
                call(c.vinfer_filter_set, handle, name, _c_string(value))
        call(c.vinfer_filter_open, handle)
        return int(c.vinfer_filter_timing(handle).contents.factor)

    def send(self, picture: Picture, number: int, rate: Fraction | None) -> bool:
        """Copies the picture, as its source may fill the same array again. False: no room."""
        image = image_of(picture)
        image.pts, image.duration = number, 1
        if rate:
            image.time_num, image.time_den = rate.denominator, rate.numerator
        return call(c.vinfer_filter_send_image, self._handle, image) == OK

    def end(self) -> None:
        call(c.vinfer_filter_send_image, self._handle, None)

    def receive(self, read: Callable[[Result], T]) -> T | None:
        result = Result()
        got = call(c.vinfer_filter_receive_image, self._handle, result.image) == OK
        return read(result) if got else None

    def reset(self) -> None:
        call(c.vinfer_filter_reset, self._handle)

    def run_one(self, picture: Picture, read: Callable[[Result], T], goes_on: bool) -> T:
        """Reads the picture where it lies. Unless the stream `goes_on`, it is the whole stream."""
        image, result = image_of(picture), Result()
        image.release = _DO_NOTHING
        image.pts = -(2**63)  # none
        try:
            call(c.vinfer_filter_send_image, self._handle, image)
            if goes_on:
                call(c.vinfer_filter_flush, self._handle)
            else:
                self.end()
            call(c.vinfer_filter_receive_image, self._handle, result.image)
        except Error:
            self.reset()
            raise
        if not goes_on:
            self.reset()  # which leaves the result to this call alone
        return read(result)
