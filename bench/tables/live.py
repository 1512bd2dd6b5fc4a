"""-live with a model that manages a tenth of the source's frames."""

import json
import os
import subprocess
import time

from bench.harness import BUILD, VINFER, Bench, RunError, ffmpeg
from bench.table import Table

POSITION = 82

WIDTH, HEIGHT, RATE, MODEL_RATE = 640, 360, 50, 5


def _follow(bench: Bench, seconds: float) -> tuple[dict[str, int], float, float]:
    """The summary, how long after the source the job ended, and its peak megabytes."""
    clip, model, summary = (bench.folder / name for name in ("live.nut", "slow", "live.json"))
    scene = (
        "-f",
        "lavfi",
        "-i",
        f"testsrc2=s={WIDTH}x{HEIGHT}:r={RATE}",
        "-f",
        "lavfi",
        "-i",
        "sine",
    )
    ffmpeg(*scene, "-t", str(seconds), "-c:v", "mpeg4", "-c:a", "mp2", clip)
    model.write_text("The backend reads no model.")
    chain = (
        f"dnn_processing=model=slow:dnn_backend=slow:nireq=1:milliseconds={1000 // MODEL_RATE}"
        f":frame_width={WIDTH}"
    )
    send = ["ffmpeg", "-v", "error", "-re", "-i", str(clip), "-c", "copy", "-f", "nut", "-"]
    take = [str(VINFER), "-y", "-v", "error", "-live", "-i", "-", "-vf", chain]
    environment = os.environ | {"VINFER_MODULE_PATH": str(BUILD / "slow-module")}
    with (
        subprocess.Popen(send, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as source,
        subprocess.Popen(
            [*take, "-summary", str(summary), "live.mkv"],
            stdin=source.stdout,
            cwd=bench.folder,
            env=environment,
        ) as job,
    ):
        peak = 0.0
        while source.poll() is None and job.poll() is None:
            peak = max(peak, _peak_megabytes(job.pid))
            time.sleep(0.01)
        ended = time.monotonic()
        if job.wait():
            source.kill()
            raise RunError(f"exit {job.returncode} from vinfer -live")
        return json.loads(summary.read_text()), time.monotonic() - ended, peak


def _peak_megabytes(process: int) -> float:
    with open(f"/proc/{process}/status") as status:
        peaks = [line.split()[1] for line in status if line.startswith("VmHWM")]
    return int(peaks[0]) * 1024 / 1e6 if peaks else 0


def measure(bench: Bench) -> Table:
    table = Table(
        "A live source",
        f"`ffmpeg -re` pipes {WIDTH}×{HEIGHT} at {RATE} frames a second, with sound, to "
        f"`vinfer -live`. The model is a stand-in that waits {1000 // MODEL_RATE} ms for each "
        "frame; one run each.",
        ["the source lasts", "frames in", "out", "dropped", "ends after the source", "peak MB"],
    )
    for seconds in (1, 2) if bench.quick else (6, 60):
        summary, lag, megabytes = _follow(bench, seconds)
        counts = (summary[f"frames_{name}"] for name in ("in", "out", "dropped"))
        table.add(f"{seconds} s", *counts, f"{lag:.2f} s", f"{megabytes:.1f}")
    return table
