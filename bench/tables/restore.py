"""The restore filter beside FFmpeg's fftdnoiz: PSNR on damaged clips, flicker and speed."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import clips
from bench.harness import DATA, VINFER, Bench, Job, ffmpeg, output_of
from bench.table import Table

POSITION = 25

_HALVE = "scale=iw/2:ih/2:flags=bicubic+accurate_rnd+bitexact"
_LANCZOS = "scale=2*iw:2*ih:flags=lanczos"
_SIZE = (640, 360)


def _noise(strength: int, seed: int) -> str:
    return f"noise=alls={strength}:allf=t:all_seed={seed}"


def _fftdnoiz(sigma: int) -> str:
    return f"fftdnoiz=sigma={sigma}:prev=1:next=1"


# The filters and the encoder that do the damage, and the best of FFmpeg's filters against it.
_DAMAGE = {
    "noise, x264 CRF 20": (_noise(16, 1), "libx264 -crf 20", _fftdnoiz(22)),
    "noise, MPEG-2": (_noise(8, 2), "mpeg2video -q:v 7 -g 12 -bf 2", _fftdnoiz(6)),
    "x264 CRF 33": ("null", "libx264 -crf 33", "spp=4:5"),
    "JPEG": ("null", "mjpeg -q:v 14 -strict unofficial -pix_fmt yuv420p", _fftdnoiz(9)),
    "none": ("null", "ffv1", None),
    "halved, x264 CRF 26": (_HALVE, "libx264 -crf 26", None),
    "halved, noise, MPEG-2": (
        f"{_HALVE},{_noise(10, 3)}",
        "mpeg2video -q:v 5 -g 12 -bf 2",
        f"{_fftdnoiz(9)},{_LANCZOS}",
    ),
}


def _clean_clips(bench: Bench) -> list[Path]:
    """At half their size, which takes out most of their own compression."""
    real = [DATA / "media" / f"{name}.mp4" for name in ("dog", "cups")]
    found = [["-ss", "2", "-i", str(path)] for path in real if path.exists()]
    sources = found or [["-i", str(clips.resized(bench, "1280x720", 24))]]
    paths = [bench.folder / f"clean-{i}.mkv" for i in range(1 if bench.quick else len(sources))]
    for source, path in zip(sources, paths, strict=False):
        frames = 2 if bench.quick else 24
        ffmpeg(*source, "-an", "-frames:v", frames, "-vf", _HALVE, "-c:v", "ffv1", path)
    return paths


def _frames(clip: Path, chain: str, program: str | Path) -> list[NDArray[np.float32]]:
    """Luma and chroma, a row for each frame."""
    words = ("-v", "error", "-i", clip, "-vf", chain, "-pix_fmt", "yuv420p", "-f", "rawvideo", "-")
    pixels = _SIZE[0] * _SIZE[1]
    frames = np.frombuffer(output_of([program, *words]), np.uint8).reshape(-1, pixels * 3 // 2)
    return np.split(frames.astype(np.float32), [pixels], axis=1)


def _score(pairs: list[tuple[Path, Path]], chain: str | None, program: str | Path) -> str | None:
    if not chain:
        return None
    squares = [
        [
            np.square(made - wanted).mean()
            for made, wanted in zip(
                _frames(damaged, chain, program), _frames(clean, "null", "ffmpeg"), strict=True
            )
        ]
        for damaged, clean in pairs
    ]
    if not np.all(squares):
        return "∞"
    return " / ".join(
        f"{psnr:.2f}" for psnr in np.mean(10 * np.log10(255**2 / np.array(squares)), 0)
    )


def _flicker(bench: Bench, clean: Path) -> list[str]:
    """The mean difference between neighbouring frames of a still scene with noise."""
    still = bench.folder / "still.mkv"
    chain = f"trim=end_frame=1,loop=-1:1,setpts=N/25/TB,{_noise(16, 4)}"
    ffmpeg("-i", clean, "-vf", chain, "-frames:v", 3 if bench.quick else 24, "-c:v", "ffv1", still)
    runs = (("null", "ffmpeg"), (_fftdnoiz(22), "ffmpeg"), ("restore", VINFER))
    return [f"{np.abs(np.diff(_frames(still, *run)[0], axis=0)).mean():.2f}" for run in runs]


def _speeds(bench: Bench) -> list[str]:
    """On the same two CPUs. vinfer runs FFmpeg's filter too, with its threads."""
    dvd, frames = clips.resized(bench, "720x480", 60), 2 if bench.quick else 60
    chains = (_fftdnoiz(9), "restore", "restore=scale_factor=2")
    turns = [
        [bench.time(Job(dvd, c, cpus=2).words())[0] for c in chains] for _ in range(bench.runs)
    ]
    return [f"{frames / seconds:.1f}" for seconds in np.median(turns, 0)]


def measure(bench: Bench) -> Table:
    table = Table(
        "Restoration",
        "Luma / chroma PSNR in dB over 24 frames of live action at 640×360, the mean of the clips. "
        "Halved clips are enlarged again, by Lanczos where nothing else does it. FFmpeg's filter "
        "is `fftdnoiz=prev=1:next=1` (`spp` at CRF 33), with a strength tuned for each row.",
        ["damage", "untouched", "FFmpeg", "`restore`", "`sr`", "`sr=model=best`"],
    )
    cleans = _clean_clips(bench)
    for name, (chain, encoder, rival) in _DAMAGE.items():
        pairs = [(clean.with_name(f"damaged-{clean.name}"), clean) for clean in cleans]
        for damaged, clean in pairs:
            ffmpeg("-i", clean, "-vf", chain, "-c:v", *encoder.split(), "-threads", 1, damaged)
        halved = chain.startswith(_HALVE)
        own = ("restore=scale_factor=2", "sr", "sr=model=best") if halved else ("restore", "", "")
        table.add(
            name,
            *(_score(pairs, c, "ffmpeg") for c in (_LANCZOS if halved else "null", rival)),
            *(_score(pairs, c, VINFER) for c in own),
        )
    table.add("flicker of a noisy still scene, in codes", *_flicker(bench, cleans[0]), None, None)
    rival_speed, speed, doubling_speed = _speeds(bench)
    table.add("frames/s at 720×480", None, rival_speed, speed, None, None)
    table.add("the same, to 1440×960", None, None, doubling_speed, None, None)
    return table
