"""Runs whole processes in turn, and measures their time and peak memory."""

import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.table import times

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("VINFER_BUILD", ROOT / "build")).resolve()
VINFER = BUILD / "bin" / "vinfer"
DATA = Path(os.environ.get("VINFER_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
HOME = Path(os.environ.get("VINFER_HOME", Path.home() / ".local/share/vinfer"))
PEER = HOME / "peer/bin/ffmpeg"
RIVALS = HOME / "rivals/bin/python"
PEER_NAME = "FFmpeg, OpenVINO"

Words = Sequence[str | int | Path]


class RunError(Exception):
    pass


def _check(words: Words, status: int, messages: bytes) -> None:
    if status:
        command = shlex.join(map(str, words))
        raise RunError(f"exit {status} from {command}\n{messages.decode(errors='replace')}")


def output_of(words: Words, data: bytes = b"") -> bytes:
    result = subprocess.run(list(map(str, words)), input=data, capture_output=True)
    _check(words, result.returncode, result.stderr)
    return result.stdout


def ffmpeg(*words: str | int | Path) -> bytes:
    return output_of(["ffmpeg", "-v", "error", "-y", *words])


def escape(path: Path) -> str:
    """As an option's value in a filter chain, which is unquoted twice."""
    return re.sub(r"([\\'\[\],;])", r"\\\1", re.sub(r"([\\':])", r"\\\1", str(path)))


@dataclass(frozen=True)
class Job:
    """A filter chain on a clip."""

    clip: Path
    chain: str
    peer: bool = False
    before: Words = ()  # options of the input
    output: Words = ("-f", "null", "-")
    cpus: int | None = None  # the process is held to this many
    slow_reader: bool = False  # of standard output
    variables: Words = ()  # NAME=VALUE, for the environment

    def words(self, *options: str | Path, program: Path = VINFER) -> Words:
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[: self.cpus]))
        return [
            *(("env", *self.variables) if self.variables else ()),
            *(("taskset", "-c", allowed) if self.cpus else ()),
            *(PEER if self.peer else program, "-nostdin", "-y", "-v", "error", *options),
            *(*self.before, "-i", self.clip, "-vf", self.chain, "-an", *self.output),
        ]


@dataclass(frozen=True)
class Result:
    seconds: float
    megabytes: float
    frames: int
    stats: Mapping[str, Any]  # of the chain's first filter, from -summary; empty for the peer
    baseline: "Result | None" = None  # the same job by another commit, if that can run it

    @property
    def against(self) -> str | None:
        """Speed against the baseline: more than 1 is faster."""
        return times(self.fps / self.baseline.fps) if self.baseline else None

    @property
    def fps(self) -> float:
        return self.frames / self.seconds

    def cells(self, baseline: "Result | None") -> tuple[str, str | None, str]:
        """Frames a second, speed against the baseline, and peak memory."""
        speed = times(self.fps / baseline.fps) if baseline else None
        return f"{self.fps:.{2 if self.fps < 10 else 1}f}", speed, f"{self.megabytes:.0f}"


def _median(runs: Sequence[Result]) -> Result:
    seconds = statistics.median(run.seconds for run in runs)
    return replace(runs[0], seconds=seconds, megabytes=max(run.megabytes for run in runs))


@dataclass(frozen=True)
class Bench:
    folder: Path  # for generated files; removed at the end
    runs: int
    quick: bool
    baseline: Path | None = None  # the vinfer of another commit
    has_peer: bool = PEER.exists()
    has_rivals: bool = (HOME / "rivals/made-from").exists()

    def programs(self, turn: int = 0) -> list[Path]:
        """Today's vinfer and the baseline. They take turns to go first."""
        return [VINFER, self.baseline][:: -1 if turn % 2 else 1] if self.baseline else [VINFER]

    def backends(self) -> list[str]:
        """Those that are installed."""
        listed = json.loads(output_of([VINFER, "backends", "--json"]))["backends"]
        return [backend["name"] for backend in listed if backend["available"]]

    def time(self, words: Words, slow_reader: bool = False) -> tuple[float, float]:
        """Seconds and peak megabytes of any command."""
        report, log = self.folder / "stopwatch.txt", self.folder / "stderr.txt"
        stopwatch = [sys.executable, "-I", "-S", ROOT / "bench" / "stopwatch.py", report]
        command = list(map(str, [*stopwatch, *words]))
        with (
            log.open("wb") as messages,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages) as process,
        ):
            while process.stdout and process.stdout.read(16384):
                if slow_reader:
                    time.sleep(0.001)
        _check(words, process.returncode, log.read_bytes())
        seconds, kibibytes = map(float, report.read_text().split())
        return seconds, kibibytes * 1024 / 1e6

    def run(self, job: Job, program: Path = VINFER) -> Result:
        report = self.folder / "report.txt"
        words = job.words("-progress" if job.peer else "-summary", report, program=program)
        seconds, megabytes = self.time(words, job.slow_reader)
        if job.peer:
            frames = re.findall(r"^frame=(\d+)", report.read_text(), re.MULTILINE)[-1]
            return Result(seconds, megabytes, int(frames), {})
        summary = json.loads(report.read_text())
        return Result(seconds, megabytes, summary["frames_out"], summary["filters"][0])

    def at_its_best(self, job: Job, sample: Path) -> tuple[Job, str]:
        """The peer's job with the settings that run fastest on a shorter clip, and those in words.
        Its last filter runs a model. OpenVINO takes every CPU by itself, so the only threads to
        choose are the decoder's."""
        if not self.has_peer:
            return job, "defaults"
        choices = [("async=0", 0), ("nireq=1", 0), ("nireq=2", 0), ("nireq=4", 0), ("nireq=2", 1)]
        jobs = {
            f"`{option}`, `-threads {threads}`": replace(
                job, chain=f"{job.chain}:{option}", before=(*job.before, "-threads", threads)
            )
            for option, threads in choices
        }
        best = min(jobs, key=lambda name: self.run(replace(jobs[name], clip=sample)).seconds)
        return jobs[best], best

    def race(self, jobs: Mapping[str, Job], runs: int | None = None) -> dict[str, Result]:
        """Runs the jobs in turn, each beside the baseline, so that a machine whose speed drifts
        treats them alike. Gives each one's median time and highest memory. The peer's jobs are left
        out if it is absent."""
        jobs = {name: job for name, job in jobs.items() if not job.peer or self.has_peer}
        own: dict[str, list[Result]] = {name: [] for name in jobs}
        old: dict[str, list[Result]] = {name: [] for name in jobs}
        for turn in range(runs or self.runs):
            for name, job in jobs.items():
                for program in self.programs(turn):
                    if program == VINFER:
                        own[name].append(self.run(job))
                    elif not job.peer:
                        with suppress(RunError):  # the job may need a later feature
                            old[name].append(self.run(job, program))
        return {
            name: replace(_median(own[name]), baseline=_median(old[name]) if old[name] else None)
            for name in jobs
        }
