"""Speed by number of threads and by frame size."""

from bench import clips, networks
from bench.harness import Bench, Job
from bench.table import Table, times

POSITION = 50


def measure(bench: Bench) -> Table:
    model = networks.reference(bench)
    chain = f"dnn_processing={model.options()}:reuse=0"
    small = clips.moving(bench, frames=128)
    # The same number of pixels in each of the reference model's runs.
    cases = {
        "960×540, one thread on one CPU": (Job(small, f"{chain}:threads=1", cpus=1), 960 * 540),
        "960×540, two threads on two": (Job(small, f"{chain}:threads=2", cpus=2), 960 * 540),
        "3840×2160, two threads on two": (
            Job(clips.resized(bench, "3840x2160", 8), f"{chain}:threads=2", cpus=2),
            3840 * 2160,
        ),
        "1920×1080, built-in `fast`, two threads on two": (
            Job(clips.resized(bench, "1920x1080", 132), "sr=model=fast:reuse=0:threads=2", cpus=2),
            1920 * 1080,
        ),
    }
    results = bench.race({name: job for name, (job, _) in cases.items()})
    table = Table(
        "Threads and frame size",
        f"`{model.path.name}` unless noted, with `reuse=0`; sizes and pixels are the input's.",
        ["", "frames/s", "ns a pixel", "pixel rate against one thread", "peak MB"],
    )
    rates = {name: results[name].fps * pixels for name, (_, pixels) in cases.items()}
    one_thread = next(iter(rates.values()))
    for name, rate in rates.items():
        fps, _, megabytes = results[name].cells(None)
        table.add(
            name,
            fps,
            f"{1e9 / rate:.1f}",
            times(rate / one_thread),
            megabytes,
            against=[results[name].against],
        )
    return table
