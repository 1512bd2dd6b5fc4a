"""Python's peak memory by length of stream."""

from pathlib import Path

from bench.bindings import RawJob
from bench.harness import Bench
from bench.table import Table

POSITION = 98


def measure(bench: Bench) -> Table:
    table = Table(
        "Python's memory over a long stream",
        "Peak MB of `sr` on 64×32 RGB noise; one run each.",
        ["", "2,000 frames", "20,000 frames", "growth"],
    )
    jobs = [
        RawJob(Path("/dev/urandom"), "rgb24", 64, 32, frames // (200 if bench.quick else 1), "")
        for frames in (2000, 20000)
    ]
    for name, way in ("`map`", "map"), ("a call each", "calls"):
        short, long = (bench.time(job.python(way))[1] for job in jobs)
        table.add(name, f"{short:.1f}", f"{long:.1f}", f"{long / short - 1:+.1%}")
    return table
