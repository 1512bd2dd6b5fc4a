"""A vinfer command line, and the three steps that carry it out."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


class JobError(Exception):
    """The message is empty if vinfer has told the user already."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Job:
    program: str
    words: tuple[str, ...]  # what would follow the program

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Job":
        """Takes a command line with or without the program's name or path."""
        if "-progress" in words:
            raise JobError("-progress would be written by every worker at once; leave it out", 2)
        if words and Path(words[0]).name == "vinfer":
            return cls(words[0], tuple(words[1:]))
        return cls("vinfer", tuple(words))

    @property
    def summary(self) -> str | None:
        """The file that -summary names."""
        places = self._summary_places()
        return self.words[places[-1]] if places else None

    def plan(self) -> list[int]:
        """The segments that are missing."""
        return [int(line) for line in self._run_here("plan", self.words).split()]

    def segment_command(self, number: int, threads: int | None) -> list[str]:
        words = self._summary_to_stdout()
        if threads:  # first, so that the user's own -threads wins
            place = 0 if words[0].startswith("-") else 1
            words[place:place] = ["-threads", str(threads)]
        return [self.program, "segment", "--die-with-parent", str(number), "--", *words]

    def join(self) -> bytes:
        """Gives the step's summary, if the job has one."""
        return self._run_here("join", self._summary_to_stdout())

    def _summary_places(self) -> list[int]:
        return [at + 1 for at, word in enumerate(self.words[:-1]) if word == "-summary"]

    def _summary_to_stdout(self) -> list[str]:
        places = self._summary_places()
        return ["-" if at in places else word for at, word in enumerate(self.words)]

    def _run_here(self, verb: str, words: Sequence[str]) -> bytes:
        command = [self.program, verb, "--die-with-parent", "--", *words]
        try:
            result = subprocess.run(command, stdout=subprocess.PIPE)
        except OSError as error:
            fix = "put vinfer on the PATH, or start the command line with its path"
            raise JobError(f"cannot run {self.program}: {error.strerror}; {fix}") from error
        if result.returncode < 0:
            raise JobError(f"vinfer {verb} was ended by signal {-result.returncode}")
        if result.returncode:
            raise JobError("", result.returncode)
        return result.stdout
