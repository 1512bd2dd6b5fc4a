"""A thread that makes the library's calls for one filter.

Python acts on a signal only between its own instructions, and a call of the library can take
minutes. So the program's thread never makes one: it waits for this thread, and that wait is
something that Ctrl-C can end.
"""

import atexit
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Worker:
    def __init__(self, at_end: Callable[[], object]) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._was_interrupted = False
        self._thread = threading.Thread(target=self._work, args=[at_end], daemon=True)
        self._thread.name = "vinfer"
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
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)
        return True

    def post(self, job: Callable[[], T]) -> "Future[T]":
        outcome: Future[T] = Future()
        self._jobs.put((job, outcome))
        return outcome

    def run(self, job: Callable[[], T]) -> T:
        """If the wait is interrupted, the job still runs to its end, before any later one."""
        outcome = self.post(job)
        try:
            return outcome.result()
        finally:
            self._was_interrupted = not outcome.done()
            del outcome  # an exception's traceback would make a cycle of it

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
