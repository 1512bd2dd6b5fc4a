"""The reference model and the built-in ones, against FFmpeg on the reference model."""

import os
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench import clips, networks
from bench.harness import BUILD, PEER_NAME, Bench, Job, Result, output_of
from bench.table import Table

POSITION = 10
DEFAULT, EXACT, AVX2 = "vinfer", "vinfer, `precision=exact`", "vinfer, `isa=avx2`"
PEER_AVX2 = f"{PEER_NAME}, held to AVX2"


def luma(bench: Bench, job: Job) -> NDArray[np.float64]:
    raw = ("-fps_mode", "passthrough", "-f", "rawvideo", "-")
    clip = clips.moving(bench, frames=4)
    short = replace(job, clip=clip, chain=f"{job.chain},extractplanes=y", output=raw)
    return np.frombuffer(output_of(short.words()), np.uint8).astype(np.float64)


def fidelity(picture: NDArray[np.float64], exact: NDArray[np.float64]) -> str:
    error = np.abs(picture - exact)
    if not error.any():
        return "equal"
    return f"{10 * np.log10(255**2 / np.square(error).mean()):.1f} dB, ±{error.max():.0f}"


def share_of_peak(result: Result, peaks: dict[str, str]) -> str | None:
    if result.stats["precision"] not in peaks:
        return None
    peak = float(peaks[result.stats["precision"]]) * 1e9 * len(os.sched_getaffinity(0))
    return f"{result.fps * 960 * 540 * networks.REFERENCE_COST / peak:.0%}"


def best_isa(bench: Bench, chain: str) -> str:
    return str(bench.run(Job(clips.moving(bench, frames=1), chain)).stats.get("isa"))


def measure(bench: Bench) -> Table:
    clip, model = clips.moving(bench), networks.reference(bench)
    own = f"dnn_processing={model.options()}:reuse=0"
    peer, settings = bench.at_its_best(
        Job(clip, f"dnn_processing={model.peer_options()}", peer=True),
        clips.moving(bench, frames=12),
    )
    jobs = {
        PEER_NAME: peer,
        DEFAULT: Job(clip, own),
        EXACT: Job(clip, f"{own}:precision=exact"),
    }
    if best_isa(bench, own) == "avx512":  # elsewhere these would time the same code twice
        jobs[PEER_AVX2] = replace(peer, variables=["ONEDNN_MAX_CPU_ISA=AVX2"])
        jobs[AVX2] = Job(clip, f"{own}:isa=avx2")
    if "openvino" in bench.backends():
        chain = f"dnn_processing={model.options('openvino')}"
        jobs["vinfer, `dnn_backend=openvino`"] = Job(clip, chain)
    built_in = {
        f"vinfer, built-in `{name}`": Job(clip, f"sr=model={name}:reuse=0")
        for name in ("standard", "fast")
    }
    lanczos = {"FFmpeg, Lanczos": Job(clip, "scale=2*iw:2*ih:flags=lanczos", peer=True)}
    results = bench.race(jobs | built_in | lanczos)

    lines = output_of([BUILD / "bin" / "checkasm", "--peak"]).decode().splitlines()
    peaks = {line.split()[0]: line.split()[1] for line in lines}
    table = Table(
        "960×540 to 1920×1080",
        f"`{model.path.name}` on {results[DEFAULT].frames} frames, with `reuse=0`. FFmpeg has "
        f"the fastest of five settings: {settings}. Fidelity is "
        "luma PSNR and the worst error against `precision=exact`. The share of peak counts a "
        "direct convolution's multiply-adds, which Winograd does not all perform, against one "
        "core's measured G a second times the CPUs: "
        f"{', '.join(f'{name} {peak}' for name, peak in peaks.items())}.",
        ["", "frames/s", "against FFmpeg", "peak MB", "arithmetic", "fidelity", "share of peak"],
    )
    exact = luma(bench, jobs[EXACT])
    for name, result in results.items():
        table.add(
            name,
            *result.cells(results.get(PEER_AVX2 if name in (AVX2, PEER_AVX2) else PEER_NAME)),
            ", ".join(filter(None, (result.stats.get("precision"), result.stats.get("isa")))),
            fidelity(luma(bench, jobs[name]), exact) if name in jobs and name != EXACT else None,
            share_of_peak(result, peaks) if name in (DEFAULT, EXACT) else None,
            against=[result.against],
        )
    return table
