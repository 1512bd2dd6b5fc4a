"""What happens to footage: a sensor's noise, a tape's smeared colour, and real encoders."""

import subprocess
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from planes import Clip, Floats, join, resize, to_codes


@dataclass(frozen=True)
class Codec:
    share: int
    arguments: str
    """The quantiser follows them."""
    container: str
    quantisers: tuple[int, int]
    noisy_share: float
    before: str = "null"
    after: str = "null"
    strongest_noise: float = 13
    """A standard deviation, in codes."""


_MPEG2 = "-c:v mpeg2video -g 12 -bf 2"
EVERY_KIND = (
    Codec(20, "-c:v libx264 -preset medium -crf", "h264", (24, 37), 0.1),
    Codec(5, "-c:v libx264 -preset veryfast -crf", "h264", (20, 36), 0.3),
    Codec(16, "-c:v libx264 -preset faster -crf", "h264", (16, 26), 0.95),
    Codec(20, f"{_MPEG2} -q:v", "mpeg2video", (3, 11), 0.75),
    Codec(4, "-c:v mpeg4 -g 30 -q:v", "m4v", (4, 16), 0.4),
    Codec(13, "-c:v mjpeg -strict unofficial -color_range tv -q:v", "nut", (4, 20), 0.2),
    # An interlaced DVD, as the deinterlacer hands it on.
    Codec(
        6,
        f"{_MPEG2} -flags +ildct+ilme -q:v",
        "mpeg2video",
        (3, 10),
        0.7,
        before="tpad=stop=4:stop_mode=clone,interlace=lowpass=off",
        after="bwdif=send_field:tff",
    ),
    # A copy that was resized after it was compressed, so that its blocks lie anywhere.
    Codec(
        3,
        "-c:v libx264 -preset veryfast -crf",
        "h264",
        (22, 32),
        0.4,
        before="scale=2*trunc(iw*0.44):2*trunc(ih*0.44)",
    ),
    Codec(13, "", "", (0, 0), 0.45),
)
COMMON_KINDS = (
    Codec(1, "-c:v libx264 -preset medium -crf", "h264", (21, 31), 0.05),
    Codec(1, f"{_MPEG2} -q:v", "mpeg2video", (3, 8), 0.85, strongest_noise=8),
)
"""Web copies and DVDs: most of what people enlarge."""
_SMEARED_SHARE = 0.05


def codecs(rng: Random, kinds: tuple[Codec, ...], count: int) -> list[Codec]:
    """`count` of them, each as near to its share as can be."""
    deck = [codec for codec in kinds for _ in range(codec.share)]
    chosen = [deck[int((i + 0.5) * len(deck) / count)] for i in range(count)]
    rng.shuffle(chosen)
    return chosen


def damage(rng: Random, clips: list[Clip], codec: Codec) -> Clip:
    """The clips one after another, each with noise of its own, through one run of an encoder."""
    clips = [_smear(rng, c) if rng.random() < _SMEARED_SHARE else c for c in clips]
    reel = join(
        [_add_noise(rng, c, codec) if rng.random() < codec.noisy_share else c for c in clips]
    )
    return _compress(reel, codec, rng.randint(*codec.quantisers)) if codec.arguments else reel


def _smear(rng: Random, clip: Clip) -> Clip:
    """Colour that bleeds sideways."""
    x = np.arange(clip.chroma.shape[-1])
    blur = np.exp(-0.5 * ((x - x[:, None]) / rng.uniform(0.6, 1.6)) ** 2).astype(np.float32)
    return Clip(clip.luma, to_codes(clip.chroma @ (blur / blur.sum(0))))


def _add_noise(rng: Random, clip: Clip, codec: Codec) -> Clip:
    strength = 1 + (codec.strongest_noise - 1) * rng.random() ** 1.2
    grain = rng.uniform(1.1, 2) if rng.random() < 0.25 else 1
    luma = strength / grain * _noise(rng, clip.luma.shape, grain)
    if rng.random() < 0.25:  # stronger in the shadows, or in the light
        luma *= 1 + rng.uniform(-0.7, 0.7) * (clip.luma.astype(np.float32) / 128 - 1)
    colour = 1 if rng.random() < 0.55 else rng.uniform(0, 1.2)
    chroma = strength * colour / grain * _noise(rng, clip.chroma.shape, grain**1.5)
    return Clip(to_codes(clip.luma + luma), to_codes(clip.chroma + chroma))


def _noise(rng: Random, shape: tuple[int, ...], grain: float) -> Floats:
    """Gaussian, in specks about `grain` pixels wide."""
    side = int(shape[-1] / grain)
    count = int(np.prod(shape[:-2])) * side * side
    start = rng.randrange(len(_normal_numbers()) - count)
    specks = _normal_numbers()[start : start + count].reshape(*shape[:-2], side, side)
    return specks if side == shape[-1] else resize(specks, shape[-1], "bicubic")


@cache
def _normal_numbers() -> Floats:
    return np.random.default_rng(0).standard_normal(1 << 24, np.float32)


def _compress(reel: Clip, codec: Codec, quantiser: int) -> Clip:
    side = reel.luma.shape[-1]
    raw = f"-f rawvideo -pix_fmt yuv420p -s {side}x{side} -i -"
    encoder = f"-vf {codec.before} {codec.arguments} {quantiser} -threads 1 -f {codec.container}"
    stream = _ffmpeg(reel.to_bytes(), f"{raw} {encoder}")
    # The codes must come back as they went in, whatever range the format claims.
    restore = f"{codec.after},scale={side}:{side}:in_range=tv:out_range=tv,format=yuv420p"
    decoder = f"-threads 1 -f {codec.container.replace('mpeg2', 'mpeg')} -i - -vf {restore}"
    output = f"-fps_mode passthrough -frames:v {len(reel.luma)} -f rawvideo"
    result = Clip.from_bytes(_ffmpeg(stream, f"{decoder} {output}"), side)
    if len(result.luma) != len(reel.luma):
        raise RuntimeError(f"{codec.arguments} gave {len(result.luma)} of {len(reel.luma)} frames")
    return result


def _ffmpeg(data: bytes, arguments: str) -> bytes:
    command = ["ffmpeg", "-v", "error", "-filter_threads", "1", *arguments.split(), "-"]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
