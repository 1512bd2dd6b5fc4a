"""dnn_backend=auto against every backend that runs each picture model."""

import json
from dataclasses import replace

from bench import clips, networks
from bench.harness import VINFER, Bench, Job, output_of
from bench.table import Table

POSITION = 40
SURVEY_WORK = 6e10  # multiply-adds in one run, which sets the number of frames


def measure(bench: Bench) -> Table:
    backends = [name for name in bench.backends() if name != "torch"]
    table = Table(
        "The choice of backend",
        "Frames a second at 320×180 with `reuse=0`; blank where a backend cannot run the model.",
        ["model", *backends, "auto chose"],
    )
    for model, options in networks.pictures(bench):
        facts = json.loads(output_of([VINFER, "inspect", model.path, "--json"]))
        frames = round(SURVEY_WORK / (320 * 180 * (facts["cost_per_pixel"] or 1e5)))
        frames = min(max(frames, 4), 132)
        able = [name for name in backends if name in facts["backends"]]
        clip = clips.resized(bench, "320x180", frames)
        jobs = {
            name: Job(clip, f"dnn_processing={model.options(name)}:{options}:reuse=0")
            for name in ["auto", *able]
        }
        chosen = bench.run(jobs.pop("auto")).stats["backend"]
        survey = bench.race({chosen: jobs.pop(chosen)}) | replace(bench, baseline=None).race(jobs)
        table.add(
            f"`{model.path.name}`",
            *(f"{survey[name].fps:.1f}" if name in survey else None for name in backends),
            chosen,
            against=[survey[chosen].against],
        )
    return table
