"""dnn_backend=auto against every backend that runs each picture model."""

import json

from bench import clips, networks
from bench.harness import VINFER, Bench, Job, output_of
from bench.table import Table, times

POSITION = 40
WORK = 6e10  # multiply-adds in one run, which sets the number of frames


def measure(bench: Bench) -> Table:
    backends = bench.backends()
    columns = ["auto", *(name for name in backends if name != "torch")]
    table = Table(
        "The choice of backend",
        "Frames a second at 320×180 with `reuse=0`; blank where a backend cannot run the model.",
        ["model", *columns, "auto chose", "auto against the fastest"],
    )
    for model, options in networks.pictures(bench):
        facts = json.loads(output_of([VINFER, "inspect", model.path, "--json"]))
        frames = round(WORK / (320 * 180 * (facts["cost_per_pixel"] or 1e5)))
        clip = clips.resized(bench, "320x180", min(max(frames, 4), 132))
        results = bench.race(
            {
                name: Job(clip, f"dnn_processing={model.options(name)}:{options}:reuse=0")
                for name in columns
                if name == "auto" or name in facts["backends"]
            }
        )
        fastest = max(result.fps for name, result in results.items() if name != "auto")
        table.add(
            f"`{model.path.name}`",
            *(f"{results[name].fps:.1f}" if name in results else None for name in columns),
            results["auto"].stats["backend"],
            times(results["auto"].fps / fastest),
        )
    return table
