"""Score x2 luma models, beside Lanczos, with ONNX Runtime in f32.

A score is the mean PSNR of the 8-bit outputs, two border pixels left out.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

Luma = NDArray[np.uint8]
Pair = tuple[Luma, Luma]  # half size, full size
Upscaler = Callable[[Luma], Luma]

_FRAME_STRIDE = 22


def lanczos(picture: Luma) -> Luma:
    """The baseline."""
    size = (2 * picture.shape[1], 2 * picture.shape[0])
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))


def load_model(path: Path) -> Upscaler:
    """An ONNX model as a function on 8-bit pictures."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(path, options)

    def upscale(picture: Luma) -> Luma:
        (y,) = runtime.run(None, {"x": picture[None, None].astype(np.float32) / 255})
        return np.asarray((y[0, 0] * 255).round().clip(0, 255), np.uint8)

    return upscale


def mean_psnr(upscale: Upscaler, pairs: list[Pair]) -> float:
    """The score, in dB."""
    errors = [(upscale(half).astype(np.float64) - full)[2:-2, 2:-2] for half, full in pairs]
    return float(np.mean([10 * np.log10(255**2 / np.square(e).mean()) for e in errors]))


def flat_error(upscale: Upscaler) -> int:
    """The largest change, in codes, to a flat frame of any level."""
    return max(
        int(np.abs(upscale(np.full((16, 16), level, np.uint8)).astype(int) - level).max())
        for level in range(256)
    )


def picture_pairs(folder: Path) -> list[Pair]:
    """Every NAME-lr.png in `folder` with its NAME-hr.png."""
    return [
        (_read(half), _read(half.with_name(half.name.removesuffix("lr.png") + "hr.png")))
        for half in sorted(folder.glob("*-lr.png"))
    ]


def video_pairs(half: Path, full: Path) -> list[Pair]:
    """The luma planes, as coded, of frames 0, 22, 44... of two videos."""
    return list(zip(_frames(half), _frames(full), strict=True))


def _frames(video: Path) -> list[Luma]:
    select = f"select='not(mod(n,{_FRAME_STRIDE}))',extractplanes=y"
    with tempfile.TemporaryDirectory() as folder:
        output = ["-vf", select, "-fps_mode", "passthrough", f"{folder}/%06d.pgm"]
        subprocess.run(["ffmpeg", "-v", "error", "-i", str(video), *output], check=True)
        return [_read(path) for path in sorted(Path(folder).iterdir())]


def _read(path: Path) -> Luma:
    return np.asarray(Image.open(path).convert("L"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--pictures", type=Path, action="append", default=[], metavar="FOLDER")
    parser.add_argument(
        "--video", type=Path, nargs=2, action="append", default=[], metavar=("HALF", "FULL")
    )
    args = parser.parse_args()

    sets = {folder.name: picture_pairs(folder) for folder in args.pictures}
    sets |= {half.name: video_pairs(half, full) for half, full in args.video}
    for name, pairs in sets.items():
        if not pairs:
            parser.error(f"{name} holds no pairs of NAME-lr.png and NAME-hr.png")
    upscalers = {"lanczos": lanczos} | {path.stem: load_model(path) for path in args.models}
    for label, upscale in upscalers.items():
        scores = [f"{name} {mean_psnr(upscale, pairs):.2f} dB" for name, pairs in sets.items()]
        print(f"{label:10}", *scores, f"flat error {flat_error(upscale)}", sep="   ")


if __name__ == "__main__":
    main()
