"""Python, VapourSynth and GStreamer, against the command on the same frames."""

import statistics

from bench import clips
from bench.bindings import GSTREAMER, VAPOURSYNTH, RawJob
from bench.harness import Bench, Words, ffmpeg
from bench.table import Table

POSITION = 97
WIDTH, HEIGHT = 1024, 576


def measure(bench: Bench) -> Table:
    frames = 2 if bench.quick else 400
    clip = clips.resized(bench, f"{WIDTH}x{HEIGHT}", frames)
    table = Table(
        "Bindings",
        f"`sr` with `fast`, where a binding's own cost shows most, on {frames} raw frames of "
        f"{WIDTH}×{HEIGHT}. Starting the host is included.",
        ["", "frames", "frames/s", "against the command", "peak MB"],
    )
    for pixel_format, title in ("yuv420p", "4:2:0"), ("rgb24", "RGB"):
        job = RawJob(bench.folder / "clip.raw", pixel_format, WIDTH, HEIGHT, frames, "model=fast")
        ffmpeg("-i", clip, "-pix_fmt", pixel_format, "-f", "rawvideo", job.path)
        rows: dict[str, Words] = {"the command": job.command()}
        if pixel_format == "rgb24":
            rows |= {"Python, `map`": job.python("map"), "Python, a call each": job.python("calls")}
        else:
            rows |= {"`vspipe`": job.vspipe()} if VAPOURSYNTH.exists() else {}
            rows |= {"`gst-launch-1.0`": job.gst_launch()} if GSTREAMER.exists() else {}
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in rows}
        for _ in range(bench.runs):
            for name, words in rows.items():
                runs[name].append(bench.time(words))
        job.path.unlink()

        seconds = {name: statistics.median(run[0] for run in runs[name]) for name in rows}
        for name, taken in seconds.items():
            share, megabytes = seconds["the command"] / taken, max(run[1] for run in runs[name])
            table.add(name, title, f"{frames / taken:.1f}", f"{share:.0%}", f"{megabytes:.0f}")
    return table
