"""One -summary from those of the steps."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vinfer_dask.job import JobError


def merge(segments: Sequence[bytes], join: bytes, seconds: float) -> dict[str, Any]:
    """A filter's backend, device and precision are those of the segment that ended first."""
    parts = [part for part in map(json.loads, segments) if part["frames_in"]]
    frames = sum(part["frames_in"] for part in parts)
    filters = []
    for runs in zip(*(part["filters"] for part in parts), strict=False):
        reused = sum(run["reused"] * p["frames_in"] for run, p in zip(runs, parts, strict=True))
        requests = sum(run["requests"] for run in runs)
        filters.append(runs[0] | {"requests": requests, "reused": reused / frames})
    frames_out = json.loads(join)["frames_out"]
    return {
        "frames_in": frames,
        "frames_out": frames_out,
        "frames_dropped": 0,
        "seconds": seconds,
        "filters": filters,
    }


def write(name: str, summary: dict[str, Any]) -> None:
    text = json.dumps(summary)
    if name == "-":
        print(text)
        return
    try:
        Path(name).write_text(f"{text}\n")
    except OSError as error:
        raise JobError(f"cannot write {name}: {error.strerror}") from error
