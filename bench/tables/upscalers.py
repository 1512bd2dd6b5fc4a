"""What each built-in upscaler costs, at each factor."""

from bench import clips
from bench.harness import Bench, Job
from bench.table import Table, times

POSITION = 22

_MODELS, _FACTORS = ("fast", "standard", "best"), (2, 3)


def measure(bench: Bench) -> Table:
    clip = clips.moving(bench, 360)
    results = bench.race(
        {
            f"{model} {factor}": Job(clip, f"sr=model={model}:scale_factor={factor}:reuse=0")
            for model in _MODELS
            for factor in _FACTORS
        }
    )
    table = Table(
        "The built-in upscalers",
        "From 640×360, with `reuse=0`.",
        ["", "frames/s at ×2", "time against `standard`", "frames/s at ×3", "time against ×2"],
    )
    for model in _MODELS:
        double, triple = (results[f"{model} {factor}"] for factor in _FACTORS)
        table.add(
            f"`{model}`",
            double.cells(None)[0],
            times(double.seconds / results["standard 2"].seconds),
            triple.cells(None)[0],
            times(triple.seconds / double.seconds),
            against=[double.against, triple.against],
        )
    return table
