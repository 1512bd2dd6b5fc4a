"""Clean material: still views of photographs, and short clips in which they move."""

import math
import subprocess
from pathlib import Path
from random import Random

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional

import synthetic
from planes import Clip, Codes, resize, to_codes, to_yuv

SIDE = 192
FRAMES = 9

_FINE = SIDE * 3 // 2  # clips are drawn at this size, so that moving does not blur them
_CANVAS = 1.35  # the side of a moving layer, in frames' sides
_CONTENT = {"photo": 90, "leaves": 3, "line art": 4, "text": 2, "gradient": 1}
_VIDEO_SHARE = 0.05


class Footage:
    """An endless, seeded supply."""

    def __init__(
        self, rng: Random, photos: list[Image.Image], videos: list[Path], fonts: list[Path]
    ) -> None:
        self.rng = rng
        count = max(len(photos) // 10, 2)
        greys = [photo.convert("L") for photo in rng.choices(photos, k=count)]
        self.pictures = {
            "photo": photos,
            "leaves": [synthetic.dead_leaves(rng, greys) for _ in range(count)],
            "line art": [synthetic.line_art(rng) for _ in range(count)],
            "text": [synthetic.screen_text(rng, fonts) for _ in range(count)],
            "gradient": [synthetic.gradient(rng) for _ in range(count)],
        }
        self.videos = [_read_video(path) for path in videos]

    def still(self) -> Codes:
        """The luma of a view, [SIDE, SIDE]."""
        luma = np.asarray(self._view(SIDE, SIDE).convert("L"), np.float32)
        return to_codes(luma * (219 / 255) + 16 if self.rng.random() < 0.7 else luma)

    def clip(self) -> Clip:
        """Real video, or a moving view with perhaps an object or a title passing over it."""
        rng = self.rng
        if self.videos and rng.random() < _VIDEO_SHARE:
            return self._filmed()
        side = int(_FINE * _CANVAS)
        frames = self._move(to_yuv(np.asarray(self._view(side, SIDE * _CANVAS))), still=0.2)
        if rng.random() < 0.55:
            title = rng.random() < 0.12
            cover = self._lettering(side) if title else self._silhouette(side)
            view = self._view(side, SIDE * _CANVAS, "gradient" if title else None)
            layer = np.concatenate([to_yuv(np.asarray(view)), cover[None]], dtype=np.float32)
            moved = self._move(layer, still=0.6 if title else 0.05)
            frames.lerp_(moved[:, :3], moved[:, 3:] / 255)
        planes = frames.numpy()
        luma = resize(planes[:, 0], SIDE, "lanczos")
        return Clip(to_codes(luma), to_codes(resize(planes[:, 1:], SIDE // 2, "bicubic")))

    def _view(self, side: int, least: float, kind: str | None = None) -> Image.Image:
        """A square in RGB, at a random scale and tone, that covers about `least` pixels or more."""
        rng = self.rng
        kind = kind or rng.choices(list(_CONTENT), list(_CONTENT.values()))[0]
        candidates = [self._square(rng.choice(self.pictures[kind]), least) for _ in range(2)]
        picture, box = max(candidates, key=lambda candidate: _detail(*candidate))
        view = picture.resize((side, side), Image.Resampling.LANCZOS, box)
        if view.mode == "L":
            dark, light = (tuple(rng.randint(low, low + 110) for _ in "rgb") for low in (0, 145))
            view = ImageOps.colorize(view, dark, light)
        gamma = rng.uniform(0.7, 1.3)
        white = 255 * (rng.uniform(0.25, 0.8) if rng.random() < 0.08 else 1)
        return view.point([round(white * (level / 255) ** gamma) for level in range(256)] * 3)

    def _square(
        self, picture: Image.Image, least: float
    ) -> tuple[Image.Image, tuple[int, int, int, int]]:
        # A reduced photograph is sharper than most footage, so some views enlarge it.
        rng, most = self.rng, min(picture.size)
        side = int(least * rng.uniform(0.6, 1) if rng.random() < 0.2 else least)
        side = int(side * (most / side) ** rng.random() ** 1.5) if side >= int(least) else side
        left, top = rng.randint(0, picture.width - side), rng.randint(0, picture.height - side)
        return picture, (left, top, left + side, top + side)

    def _silhouette(self, side: int) -> Codes:
        """A few blobs with a slightly soft edge."""
        knots = self.rng.randint(3, 7)
        heights = np.array([self.rng.gauss(0, 1) for _ in range(knots**2)], np.float32)
        relief = resize(heights.reshape(knots, knots), side, "bicubic") - 0.3
        return to_codes(relief * (255 * side / knots / self.rng.uniform(1.5, 6)))

    def _lettering(self, side: int) -> Codes:
        rng = self.rng
        page = rng.choice(self.pictures["text"]).resize((side, side), Image.Resampling.BICUBIC)
        ink = np.asarray(page, np.float32)
        return to_codes(2 * np.abs(ink - np.median(ink, axis=1, keepdims=True)))

    def _move(self, layer: np.ndarray, still: float) -> Tensor:
        """[FRAMES, channels, _FINE, _FINE]: the layer panned, turned, zoomed, bent and shaken."""
        rng = self.rng
        # In pixels of the clip a frame.
        speed = 0 if rng.random() < still else math.exp(rng.uniform(math.log(0.15), math.log(10)))
        bend = speed * rng.choice((0.05, 0.15, 0.5))
        knots = rng.choice((2, 2, 4, 7))

        def field() -> Tensor:
            pan = torch.tensor([rng.gauss(0, speed * 0.8), rng.gauss(0, speed * 0.5)])
            local = torch.tensor([rng.gauss(0, bend) for _ in range(2 * knots**2)])
            coarse = local.view(2, knots, knots) + pan.view(2, 1, 1)
            return torch.from_numpy(resize(coarse.numpy(), _FINE, "bicubic")).permute(1, 2, 0)

        axis = (torch.arange(_FINE) + 0.5) * (2 / _FINE) - 1
        rest = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)
        time = torch.arange(FRAMES) - FRAMES // 2
        shake = torch.tensor([rng.gauss(0, 0.2) for _ in range(FRAMES)])
        amounts = torch.stack([torch.ones(FRAMES), time * 2 / SIDE, shake * 2 / SIDE], 1)
        grid = amounts @ torch.stack([rest, field(), field()]).flatten(1) / _CANVAS
        grid = grid.view(1, FRAMES * _FINE, _FINE, 2)
        source = torch.from_numpy(layer)[None]
        moved = functional.grid_sample(source, grid, "bilinear", "reflection", align_corners=False)
        return moved.view(-1, FRAMES, _FINE, _FINE).transpose(0, 1)

    def _filmed(self) -> Clip:
        """The livelier of a few stretches of real video."""
        rng, video = self.rng, self.rng.choice(self.videos)
        starts = [rng.randint(0, len(video.luma) - FRAMES) for _ in range(4)]
        start = max(starts, key=lambda s: video.luma[s : s + FRAMES].std(0).mean())
        return Clip(*(part[start : start + FRAMES] for part in video))


def _detail(picture: Image.Image, box: tuple[int, int, int, int]) -> float:
    sketch = picture.resize((48, 48), Image.Resampling.NEAREST, box).convert("L")
    return float(np.abs(np.diff(np.asarray(sketch, np.int16))).mean())


def _read_video(path: Path) -> Clip:
    """Its middle square, reduced, which takes out most of its own compression."""
    square = f"crop='min(iw,ih)':'min(iw,ih)',scale={SIDE}:{SIDE},format=yuv420p"
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-vf", square, "-frames:v", "3000"]
    raw = subprocess.run([*command, "-f", "rawvideo", "-"], stdout=subprocess.PIPE, check=True)
    return Clip.from_bytes(raw.stdout, SIDE)
