import os
from collections.abc import Generator, Iterable
from fractions import Fraction
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Self

from vinfer._objects import Attribute, Object

__all__ = ["Attribute", "Classifier", "Detector", "Error", "Filter", "Object", "__version__"]
__version__: str

_Sample = TypeVar("_Sample", np.uint8, np.uint16, np.float32)
_Model = str | os.PathLike[str] | bytes
_Rate = float | Fraction | str | None

class Error(Exception): ...

class _Closable:
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_: object) -> None: ...

class Filter(_Closable):
    def __init__(self, name: str, arguments: str = "", /, **options: object) -> None: ...
    @overload
    def __call__(self, picture: NDArray[_Sample]) -> NDArray[_Sample]: ...
    @overload
    def __call__(self, picture: ArrayLike) -> NDArray[Any]: ...
    @overload
    def map(
        self, frames: Iterable[NDArray[_Sample]], rate: _Rate = None
    ) -> Generator[NDArray[_Sample]]: ...
    @overload
    def map(self, frames: Iterable[ArrayLike], rate: _Rate = None) -> Generator[NDArray[Any]]: ...

class _Analyser(_Closable):
    def __call__(self, picture: ArrayLike) -> list[Object]: ...
    def map(self, frames: Iterable[ArrayLike], rate: _Rate = None) -> Generator[list[Object]]: ...

class Detector(_Analyser):
    def __init__(self, model: _Model, **options: object) -> None: ...
    def reset(self) -> None: ...

class Classifier(_Analyser):
    def __init__(self, model: _Model, **options: object) -> None: ...
