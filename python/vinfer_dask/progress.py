"""What the user sees, on standard error."""

import sys
import time
from datetime import timedelta


def say(text: str) -> None:
    print(f"vinfer-dask: {text}", file=sys.stderr, flush=True)


class Progress:
    """A bar on a terminal, and otherwise a line for each segment."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._start = time.monotonic()
        self._heard: set[str] = set()
        self._is_terminal = sys.stderr.isatty()

    def __enter__(self) -> "Progress":
        self._show()
        return self

    def __exit__(self, *_: object) -> None:
        self._wipe()

    def advance(self, messages: str) -> None:
        """Counts a segment, and passes on those of its messages that no other segment had."""
        self._wipe()
        for line in messages.splitlines():
            if line not in self._heard:
                self._heard.add(line)
                print(line, file=sys.stderr)
        self._done += 1
        self._show()

    def _wipe(self) -> None:
        if self._is_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def _show(self) -> None:
        text = f"{self._done} of {self._total} segments"
        if 0 < self._done < self._total:
            left = (time.monotonic() - self._start) * (self._total / self._done - 1)
            text += f", {timedelta(seconds=round(left))} left"
        if self._is_terminal:
            bar = "#" * (20 * self._done // self._total)
            print(f"[{bar:20}] {text}", end="", file=sys.stderr, flush=True)
        else:
            say(text)
