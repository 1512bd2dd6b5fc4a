"""dnn_backend=auto against every backend that runs each picture model."""

import json
from collections.abc import Iterable
from dataclasses import replace

from bench import clips, networks
from bench.harness import VINFER, Bench, Job, Result, output_of
from bench.table import Table, times

POSITION = 40
SURVEY_WORK = 6e10  # multiply-adds in one run, which sets the number of frames
DUEL_LENGTH = 6  # in surveys: shorter runs cannot resolve 5%, and slow backends would take minutes


def _race(
    bench: Bench, chains: dict[str, str], names: Iterable[str], frames: int
) -> dict[str, Result]:
    clip = clips.resized(bench, "320x180", frames)
    return bench.race({name: Job(clip, chains[name]) for name in names})


def measure(bench: Bench) -> Table:
    backends = [name for name in bench.backends() if name != "torch"]
    table = Table(
        "The choice of backend",
        "Frames a second at 320×180 with `reuse=0`; blank where a backend cannot run the model. "
        f"The fastest then meets auto on a clip {DUEL_LENGTH} times as long.",
        ["model", *backends, "auto chose", "auto against the fastest"],
    )
    for model, options in networks.pictures(bench):
        facts = json.loads(output_of([VINFER, "inspect", model.path, "--json"]))
        frames = round(SURVEY_WORK / (320 * 180 * (facts["cost_per_pixel"] or 1e5)))
        frames = min(max(frames, 4), 132)
        able = [name for name in backends if name in facts["backends"]]
        chains = {
            name: f"dnn_processing={model.options(name)}:{options}:reuse=0"
            for name in ["auto", *able]
        }
        survey = _race(replace(bench, baseline=None), chains, able, frames)
        fastest = max(able, key=lambda name: survey[name].fps)
        duel = _race(bench, chains, ["auto", fastest], frames * DUEL_LENGTH)
        table.add(
            f"`{model.path.name}`",
            *(f"{survey[name].fps:.1f}" if name in survey else None for name in backends),
            duel["auto"].stats["backend"],
            times(duel["auto"].fps / duel[fastest].fps),
            against=[duel["auto"].against],
        )
    return table
