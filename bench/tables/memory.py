"""Peak memory by length of stream, with a fast and a slow consumer."""

from itertools import product

from bench import clips
from bench.harness import Bench, Job
from bench.table import Table

POSITION = 80
CHAINS = {
    "`sr`": "sr",
    "`sr`, and a branch that passes it by": "split[a][b];[a]sr[made];[made][b]overlay",
}


def measure(bench: Bench) -> Table:
    table = Table(
        "Memory over a long stream",
        "Peak MB on 32×32 frames, written to a pipe; one run each.",
        ["filters", "the pipe's reader", "2,000 frames", "20,000 frames", "growth"],
    )
    raw = ("-f", "rawvideo", "-")
    for (name, chain), reader in product(CHAINS.items(), ("fast", "slow")):
        jobs = {
            str(frames): Job(
                clips.tiny(bench, 32, frames), chain, output=raw, slow_reader=reader == "slow"
            )
            for frames in (2000, 20000)
        }
        results = bench.race(jobs, runs=1)
        short, long = (result.megabytes for result in results.values())
        growth = f"{long / short - 1:+.1%}"
        cells = name, reader, f"{short:.1f}", f"{long:.1f}", growth
        table.add(*cells, against=[results["20000"].against])
    return table
