"""A folder of small pictures, against a shell loop over them."""

import shutil
import statistics
from pathlib import Path

from bench.harness import VINFER, Bench, Words, ffmpeg
from bench.table import Table

POSITION = 96
SIZE = "160x120"
LOOP = 'mkdir "$2" && for f in "$1"/*; do "$0" upscale "$f" "$2/${f##*/}" || exit; done'


def pictures(bench: Bench, count: int) -> Path:
    folder = bench.folder / f"pictures-{count}"
    if not folder.exists():
        folder.mkdir()
        source = ("-f", "lavfi", "-i", f"testsrc2=s={SIZE},noise=alls=6:allf=t")
        ffmpeg(*source, "-frames:v", count, "-q:v", 3, folder / "%04d.jpg")
    return folder


def measure(bench: Bench) -> Table:
    few, many = (3, 6) if bench.quick else (200, 2000)
    output = bench.folder / "enlarged"
    commands: dict[tuple[str, int], Words] = {
        ("a shell loop", few): ("sh", "-c", LOOP, VINFER, pictures(bench, few), output),
        **{("a folder", n): (VINFER, "upscale", pictures(bench, n), output) for n in (few, many)},
    }
    runs: dict[tuple[str, int], list[tuple[float, float]]] = {row: [] for row in commands}
    for _ in range(bench.runs):
        for row, words in commands.items():
            runs[row].append(bench.time(words))
            shutil.rmtree(output)

    table = Table(
        "Folders",
        f"`vinfer upscale` on JPEG pictures of {SIZE.replace('x', '×')}.",
        ["", "pictures", "seconds", "time for each, against the loop", "peak MB"],
    )
    seconds = {row: statistics.median(run[0] for run in runs[row]) for row in runs}
    for (name, count), taken in seconds.items():
        share = taken / count / (seconds["a shell loop", few] / few)
        megabytes = max(run[1] for run in runs[name, count])
        table.add(name, count, f"{taken:.2f}", f"{share:.0%}", f"{megabytes:.0f}")
    return table
