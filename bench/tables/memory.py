"""Peak memory by length of stream, with a fast and a slow consumer."""

from bench import clips
from bench.harness import Bench, Job
from bench.table import Table

POSITION = 80


def measure(bench: Bench) -> Table:
    table = Table(
        "Memory over a long stream",
        "Peak MB of `sr` on 32×32 frames, written to a pipe; one run each.",
        ["the pipe's reader", "2,000 frames", "20,000 frames", "growth"],
    )
    raw = ("-f", "rawvideo", "-")
    for reader in "fast", "slow":
        jobs = {
            str(frames): Job(
                clips.tiny(bench, 32, frames), "sr", output=raw, slow_reader=reader == "slow"
            )
            for frames in (2000, 20000)
        }
        results = bench.race(jobs, runs=1)
        short, long = (result.megabytes for result in results.values())
        growth = f"{long / short - 1:+.1%}"
        table.add(reader, f"{short:.1f}", f"{long:.1f}", growth, against=[results["20000"].against])
    return table
