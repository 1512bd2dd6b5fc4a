"""Generated pictures: dead leaves, line art, screen text and gradients."""

import math
import string
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIZE = 512
_SUPERSAMPLED = 3 * SIZE

Point = tuple[float, float]


def gradient(rng: Random, size: int = SIZE) -> Image.Image:
    """Smooth shading, from nearly flat to steep."""
    knots = rng.randint(2, 6)
    level, spread = rng.uniform(20, 235), rng.uniform(1, 60)
    values = np.array([rng.gauss(level, spread) for _ in range(knots * knots)], np.float32)
    coarse = Image.fromarray(values.reshape(knots, knots))
    return coarse.resize((size, size), Image.Resampling.BICUBIC).convert("L")


def dead_leaves(rng: Random, photos: list[Image.Image]) -> Image.Image:
    """Overlapping shapes with power-law sizes, which share the statistics of photographs."""
    canvas = gradient(rng, _SUPERSAMPLED)
    draw = ImageDraw.Draw(canvas)
    smallest, contrast = rng.uniform(8, 40), rng.uniform(25, 70)
    for _ in range(int(6e5 / smallest**2)):
        radius = min(smallest / math.sqrt(1 - rng.random()), 300)
        level = min(max(int(rng.gauss(128, contrast)), 0), 255)
        draw.polygon(_outline(rng, radius), fill=level)
    leaves = _through_lens(rng, canvas)
    texture = rng.choice(photos).resize(leaves.size, Image.Resampling.BICUBIC, reducing_gap=2)
    return Image.blend(leaves, texture, rng.uniform(0.05, 0.5))


def line_art(rng: Random) -> Image.Image:
    """Flat fills with ink outlines and loose strokes, as in animation and diagrams."""
    canvas = gradient(rng, _SUPERSAMPLED)
    draw = ImageDraw.Draw(canvas)
    for _ in range(rng.randint(60, 200)):
        outline = _outline(rng, rng.uniform(30, 260))
        if rng.random() < 0.6:
            draw.polygon(outline, fill=rng.randint(30, 255))
        else:
            outline = outline[: len(outline) // 2 + 1]
        if rng.random() < 0.8:
            ink = rng.randint(0, 70) if rng.random() < 0.8 else rng.randint(0, 255)
            draw.line(outline, fill=ink, width=rng.randint(3, 14), joint="curve")
        if rng.random() < 0.08:
            _hatch(rng, draw)
    return _through_lens(rng, canvas)


def screen_text(rng: Random, fonts: list[Path]) -> Image.Image:
    """Rows of random words on panels with pixel-aligned borders."""
    canvas = Image.new("L", (SIZE, SIZE))
    draw = ImageDraw.Draw(canvas)
    top = 0
    while top < SIZE:
        points = int(12 * 4 ** rng.random())
        font = ImageFont.truetype(rng.choice(fonts), points)
        paper, ink = rng.randint(170, 255), rng.randint(0, 90)
        if rng.random() < 0.4:
            paper, ink = 255 - paper, 255 - ink
        height, left = int(points * rng.uniform(1.4, 2.4)), rng.randint(0, 200)
        draw.rectangle((0, top, SIZE, top + height), fill=paper)
        if rng.random() < 0.4:
            box = (left, top + 1, left + rng.randint(20, 300), top + height - 1)
            draw.rectangle(box, outline=rng.randint(0, 255), width=rng.randint(1, 3))
        draw.text((left / 4, top + points // 5), _words(rng), fill=ink, font=font)
        top += height
    return canvas


def _hatch(rng: Random, draw: ImageDraw.ImageDraw) -> None:
    """Parallel lines, like railings or brickwork, which alias when halved."""
    start = complex(rng.uniform(0, _SUPERSAMPLED), rng.uniform(0, _SUPERSAMPLED))
    along = complex(np.exp(1j * rng.uniform(0, math.tau)))
    pitch, length, ink = rng.uniform(12, 36), rng.uniform(100, 400), rng.randint(0, 255)
    width = int(pitch * rng.uniform(0.25, 0.6))
    for i in range(rng.randint(4, 14)):
        head = start + 1j * along * pitch * i
        tail = head + along * length
        draw.line((head.real, head.imag, tail.real, tail.imag), fill=ink, width=width)


def _words(rng: Random) -> str:
    alphabet = "etaoinshr" * 6 + string.ascii_lowercase * 3 + string.printable[:76] + " " * 35
    return "".join(rng.choices(alphabet, k=60))


def _outline(rng: Random, radius: float) -> list[Point]:
    """A closed polygon or wobbly ellipse somewhere on the supersampled canvas."""
    corners = rng.choice((3, 4, 4, 48, 48, 48))
    centre = complex(rng.uniform(0, _SUPERSAMPLED), rng.uniform(0, _SUPERSAMPLED))
    angles = (np.arange(corners + 1) + 0.5) * (math.tau / corners)
    wobble = 1 + rng.uniform(0, 0.25) * np.sin(rng.randint(2, 5) * angles + rng.uniform(0, 6))
    aspect = rng.uniform(0.1, 1.2)
    turn = np.exp(1j * rng.uniform(0, math.tau))
    points = centre + radius * turn * wobble * (np.cos(angles) + 1j * aspect * np.sin(angles))
    return list(zip(points.real.tolist(), points.imag.tolist(), strict=True))


def _through_lens(rng: Random, canvas: Image.Image) -> Image.Image:
    """Reduce a supersampled canvas, with focus that varies from sharp to soft."""
    sharp = canvas.resize((SIZE, SIZE), Image.Resampling.BICUBIC)
    soft = sharp.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.4)))
    return Image.composite(sharp, soft, gradient(rng))
