"""A thread that makes the library's calls for one filter.

Python acts on a signal only between its own instructions, and a call of the library can take
minutes. So the program's thread never makes one: it waits for this thread, and that wait is
something that Ctrl-C can end.
"""

import atexit
import contextlib
import os
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")

# Gets what a job gave, and what it raised. Unlike a Future, it has no lock that a
# KeyboardInterrupt could leave held.
Outcome = queue.SimpleQueue[tuple[Any, Exception | None]]


class Worker:
    def __init__(self, at_end: Callable[[], object]) -> None:
        self._jobs = queue.SimpleQueue[tuple[Callable[[], Any], Outcome] | None]()
        self._was_interrupted = False
        self._thread = threading.Thread(None, self._work, "vinfer", [at_end], daemon=True)
        _running.add(self)
        self._thread.start()

    def _work(self, at_end: Callable[[], object]) -> None:
        while self._do_next():
            pass
        at_end()
        _running.discard(self)

    def _do_next(self) -> bool:
        """A call of its own, so that no finished job is held while the next is awaited."""
        if (item := self._jobs.get()) is None:
            return False
        job, outcome = item
        try:
            outcome.put((job(), None))
        except Exception as error:
            outcome.put((None, error))
        return True

    def post(self, job: Callable[[], object]) -> Outcome:
        outcome = Outcome()
        self._jobs.put((job, outcome))
        return outcome

    def run(self, job: Callable[[], T]) -> T:
        """If the wait is interrupted, the job still runs to its end, before any later one."""
        self._was_interrupted = True  # unless the wait ends
        outcome = self.post(job)
        while self._was_interrupted:
            # A signal that comes just before a wait, or to another thread, does not end it.
            with contextlib.suppress(queue.Empty):
                value, error = outcome.get(timeout=0.1)
                self._was_interrupted = False
        try:
            if error:
                raise error
            return cast(T, value)
        finally:
            del error  # its traceback would make a cycle of it

    def stop(self) -> None:
        self._jobs.put(None)

    def finish(self) -> None:
        """Stops, and waits for that, unless the user has asked not to wait."""
        self.stop()
        if not self._was_interrupted:
            self._thread.join()


_running: set[Worker] = set()
os.register_at_fork(after_in_child=_running.clear)


@atexit.register
def _finish_all() -> None:
    """A runtime must not be at work while the process destroys its globals."""
    for worker in _running.copy():
        worker.finish()
