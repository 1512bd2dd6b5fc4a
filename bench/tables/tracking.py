"""Detection with tracking into JSON, against a Python loop over OpenCV and ONNX Runtime."""

import statistics

from bench import clips
from bench.harness import DATA, RIVALS, ROOT, VINFER, Bench, Words
from bench.table import Table, times

POSITION = 91


def measure(bench: Bench) -> Table:
    table = Table(
        "Detection against Python",
        "A 768×432 clip into JSON Lines: 301 frames, or 20 for the int8 model. The loop without a "
        "tracker is the baseline.",
        ["model", "", "frames/s", "against the loop", "peak MB"],
    )
    # The quantised model takes many times as long for a frame.
    folder = DATA / "models" / "detect"
    models = {folder / "yolox_nano.onnx": 301, folder / "yolov8n_int8.onnx": 20}
    if not (bench.has_rivals and all(model.exists() for model in models)):
        table.note = "This needs the test data, and `tools/setup rivals`."
        return table
    lines = bench.folder / "lines.jsonl"
    for model, frames in models.items():
        clip = clips.people(bench, frames)
        loop = [RIVALS, ROOT / "bench" / "rivals" / "detect_loop.py", clip, model, lines]
        commands: dict[str, Words] = {
            "Python, no tracker": loop,
            "Python, ByteTrack": [*loop, "--track"],
            "vinfer, tracking": [
                VINFER,
                "detect",
                clip,
                "--model",
                model,
                "--track",
                "--json",
                lines,
            ],
        }
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
        for _ in range(bench.runs):
            for name, words in commands.items():
                seconds, megabytes = bench.time(words)
                runs[name].append((len(lines.read_bytes().splitlines()) / seconds, megabytes))
        speeds = {name: statistics.median(run[0] for run in runs[name]) for name in runs}
        for name, fps in speeds.items():
            peak = max(run[1] for run in runs[name])
            ratio = times(fps / speeds["Python, no tracker"])
            table.add(f"`{model.name}`", name, f"{fps:.1f}", ratio, f"{peak:.0f}")
    return table
