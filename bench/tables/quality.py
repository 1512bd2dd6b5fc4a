"""PSNR of the built-in models, beside Lanczos and the reference model."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from bench import clips, networks
from bench.harness import DATA, VINFER, Bench, RunError, output_of
from bench.table import Table
from train import score

POSITION = 20


def upscaler(chain: str, program: Path = VINFER) -> score.Upscaler:
    def upscale(picture: score.Luma) -> score.Luma:
        height, width = picture.shape
        raw = ("-f", "rawvideo", "-pix_fmt", "gray")
        words = [str(program), *raw, "-s", f"{width}x{height}", "-i", "-", "-vf", chain, *raw, "-"]
        result = np.frombuffer(output_of(words, picture.tobytes()), np.uint8)
        return result.reshape(2 * height, 2 * width)

    return upscale


def halved(picture: score.Luma) -> score.Pair:
    size = (picture.shape[1] // 2, picture.shape[0] // 2)
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC)), picture


def measure(bench: Bench) -> Table:
    chains = {}
    if DATA.is_dir():
        stills_name, stills = "Set5", score.picture_pairs(DATA / "quality")
        video = score.video_pairs(clips.moving(bench, 360), clips.moving(bench, 720))
        model = networks.reference(bench)
        chains[f"`{model.path.name}`"] = f"dnn_processing={model.options()}"
    else:
        half, full = clips.resized(bench, "640x360", 45, 23), clips.resized(bench, "1280x720", 45)
        video = score.video_pairs(half, full)
        stills_name, stills = "generated stills", [halved(picture) for _, picture in video]
    for name in "best", "standard", "fast":
        chains[f"built-in `{name}`"] = f"sr=model={name}"

    table = Table(
        "Picture quality at ×2",
        "Mean luma PSNR in dB at the default precision, two border pixels left out.",
        ["", stills_name, "compressed video"],
    )

    def scores(upscale: score.Upscaler) -> list[float]:
        return [score.mean_psnr(upscale, pairs) for pairs in (stills, video)]

    table.add("Lanczos", *(f"{psnr:.2f}" for psnr in scores(score.lanczos)))
    for name, chain in chains.items():
        today, gains = scores(upscaler(chain)), []
        if bench.baseline:
            with suppress(RunError):  # the model may be a later one
                old = scores(upscaler(chain, bench.baseline))
                gains = [f"{a - b:+.2f} dB" for a, b in zip(today, old, strict=True)]
        table.add(name, *(f"{psnr:.2f}" for psnr in today), against=gains)
    return table
