"""What copying unchanged areas gains on a screen recording, and costs on moving video."""

from bench import clips, networks
from bench.harness import Bench, Job
from bench.table import Table, times

POSITION = 60


def measure(bench: Bench) -> Table:
    model = networks.reference(bench)
    table = Table(
        "Reuse",
        "Frames a second. The output is the same, bit for bit.",
        ["clip", "model", "`reuse=0`", "`reuse=1`", "gain", "area reused"],
    )
    chains = {
        f"`{model.path.name}`": f"dnn_processing={model.options()}",
        "built-in `standard`": "sr=model=standard",
    }
    cases = {"screen recording": clips.screencast(bench), "moving": clips.moving(bench)}
    for kind, clip in cases.items():
        for name, chain in chains.items():
            jobs = {value: Job(clip, f"{chain}:reuse={value}") for value in "01"}
            off, on = bench.race(jobs).values()
            gain, area = times(on.fps / off.fps), f"{on.stats['reused']:.0%}"
            table.add(
                kind,
                name,
                f"{off.fps:.1f}",
                f"{on.fps:.1f}",
                gain,
                area,
                against=[off.against, on.against],
            )
    return table
