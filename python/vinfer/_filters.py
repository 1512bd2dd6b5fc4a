"""The package's classes."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, Generic, TypeVar

from numpy.typing import ArrayLike

from vinfer._arrays import Picture, Result, array_of, objects_of, picture_from
from vinfer._library import Error
from vinfer._objects import Object
from vinfer._session import Recipe, Session

T = TypeVar("T")
Self = TypeVar("Self", bound="_Runner[Any]")
Model = str | os.PathLike[str] | bytes
Rate = int | float | Fraction | str


def _fraction_of(rate: Rate) -> Fraction:
    with contextlib.suppress(ValueError, TypeError, ArithmeticError):
        fraction = Fraction(rate).limit_denominator(100_000)
        if 0 < fraction.numerator < 2**31:
            return fraction
    raise Error(f"rate={rate!r} is not a frame rate; give one such as 25 or '24000/1001'")


class _Runner(Generic[T]):
    """Each stream takes a session that is idle, or opens another. So threads can share a filter,
    and one map() can feed a second."""

    def __init__(self, recipe: Recipe, read: Callable[[Result], T]) -> None:
        self._recipe, self._read = recipe, read
        self._idle = {os.getpid(): [Session(recipe)]}  # a forked child has none of their threads

    @contextlib.contextmanager
    def _session(self) -> Iterator[Session]:
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            session = idle.pop()
        except IndexError:
            session = Session(self._recipe)
        try:
            yield session
        finally:
            idle.append(session)

    def _run_one(self, picture: ArrayLike, goes_on: bool) -> T:
        array = picture_from(picture)
        with self._session() as session:
            if session.factor != 1:
                raise Error(f"{self._recipe.name} works between frames; give them to map()")
            return session.worker.run(partial(session.run_one, array, self._read, goes_on))

    def _results(self, session: Session) -> Iterator[T]:
        while (result := session.worker.run(partial(session.receive, self._read))) is not None:
            yield result

    def _stream(self, frames: Iterator[ArrayLike], rate: Fraction | None) -> Iterator[T]:
        with self._session() as session:
            # Of the variables of `enable`, t is the time.
            settings = f"{self._recipe.arguments}:enable={self._recipe.options.get('enable')}"
            if not rate and (not session.factor or re.search(r"enable=[^:]*\bt\b", settings)):
                raise Error(
                    "the options need the frames' times; give their rate: map(..., rate=25)"
                )
            session.worker.post(session.reset)
            failure = None
            try:
                try:
                    for number, frame in enumerate(frames):
                        send = partial(session.send, picture_from(frame), number, rate)
                        while not session.worker.run(send):
                            yield from self._results(session)
                        yield from self._results(session)
                except Exception as error:  # the frames before a failure still come out
                    failure = error
                session.worker.run(session.end)
                yield from self._results(session)
                if failure:
                    raise failure
            finally:
                failure = None  # its traceback refers to this frame
                session.worker.post(session.reset)

    def map(self, frames: Iterable[ArrayLike], rate: Rate | None = None) -> Iterator[T]:
        """The results for a stream of frames, in order. It reads only a few frames ahead, and
        works on those at once. `rate`, in frames a second, is for options that name times."""
        return self._stream(iter(frames), None if rate is None else _fraction_of(rate))

    def close(self) -> None:
        """Frees the model and its threads now. A later call loads it again."""
        for session in self._idle.pop(os.getpid(), []):
            session.worker.finish()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        """Another process loads the model for itself."""
        return vars(self) | {"_idle": {}}


class Filter(_Runner[Picture]):
    """A filter that makes pictures, such as "sr", "restore" or "dnn_processing".

    Its options are keywords, or one string in FFmpeg's syntax. Pictures are H×W, H×W×3 (RGB) or
    H×W×4 (RGBA), of uint8, uint16, or float32 with white at 1.
    """

    def __init__(self, name: str, arguments: str = "", /, **options: object) -> None:
        super().__init__(Recipe(name, arguments, options), array_of)

    def __call__(self, picture: ArrayLike) -> Picture:
        """The result for one picture by itself. For the frames of a video, map() is faster."""
        return self._run_one(picture, goes_on=False)


class _Analyser(_Runner[list[Object]]):
    def __call__(self, picture: ArrayLike) -> list[Object]:
        """The picture's objects. Tracks go on from one call to the next."""
        return self._run_one(picture, goes_on=True)


class Detector(_Analyser):
    """Finds objects. The options are those of dnn_detect."""

    def __init__(self, model: Model, **options: object) -> None:
        super().__init__(Recipe("dnn_detect", "", {"model": model, **options}), objects_of)

    def reset(self) -> None:
        """Ends all tracks, as before another video."""
        with self._session() as session:
            session.worker.run(session.reset)


class Classifier(_Analyser):
    """Gives a whole picture as one object, with its class as an attribute. The options are those of
    dnn_classify."""

    def __init__(self, model: Model, **options: object) -> None:
        super().__init__(Recipe("dnn_classify", "", {"model": model, **options}), objects_of)
