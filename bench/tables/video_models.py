"""A window, a state and an interpolator, against a Python loop over ONNX Runtime and PyAV."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from bench import clips
from bench.harness import DATA, RIVALS, ROOT, Bench, Job, Words, escape
from bench.table import Table, times

POSITION = 85
_LOOP = ROOT / "bench" / "rivals" / "video_loop.py"
_MODELS = DATA / "models" / "video"


@dataclass(frozen=True)
class Row:
    kind: str  # as bench/rivals/video_loop.py names it
    filter: str
    model: Path
    size: str
    frames: int


ROWS = [
    Row("window", "dnn_processing", _MODELS / "2x-AniRemaster_TSPAN_fp16.onnx", "320x180", 12),
    Row("state", "dnn_processing", _MODELS / "mobile_rrn_32_x4_nchw.onnx", "320x180", 48),
    Row("interpolate", "dnn_interpolate", _MODELS / "rife_v4.0_3inputs.onnx", "640x360", 24),
]


def measure(bench: Bench) -> Table:
    table = Table(
        "Models that see time",
        "Frames that come out, from H.264 to YUV in memory. Growth is of peak memory, from "
        "24 frames of 96×64 to 240.",
        ["model", "size", "backend", "frames/s", "against Python", "peak MB", "Python's", "growth"],
    )
    if not _MODELS.is_dir():
        table.note = "These rows need the models of VINFER_TEST_DATA."
        return table
    for row in ROWS:
        chain = f"{row.filter}=model={escape(row.model)}"
        clip = clips.resized(bench, row.size, row.frames)
        loop: Words = [RIVALS, _LOOP, row.kind, clip, row.model]
        own, rival = [], []
        for _ in range(bench.runs):
            own.append(bench.run(Job(clip, chain)))
            if bench.has_rivals:
                rival.append(bench.time(loop))
        seconds = statistics.median(run.seconds for run in own)
        short, long = (
            bench.run(Job(clips.resized(bench, "96x64", frames), chain)).megabytes
            for frames in (24, 240)
        )
        table.add(
            f"{row.kind}: `{row.model.stem}`",
            row.size.replace("x", "×"),
            own[0].stats["backend"],
            f"{own[0].frames / seconds:.1f}",
            times(statistics.median(run[0] for run in rival) / seconds) if rival else None,
            f"{max(run.megabytes for run in own):.0f}",
            f"{max(run[1] for run in rival):.0f}" if rival else None,
            f"{long / short - 1:+.1%}",
        )
    return table
