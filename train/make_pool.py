"""Build the pool of training tiles: pairs of a sharp tile and its damaged half."""

import argparse
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

import damage
import photos
import synthetic
from damage import Frames

TILE = 160
_PAN = 4  # the furthest a clip moves from one frame to the next, in sharp pixels
_CLIP_FRAMES = 3
_VIEW = TILE + 2 * _PAN
_GROUP = 250  # tiles that share one kind of damage

# Shares of the pool.
_CONTENT = {"photo": 88, "leaves": 4, "line art": 4, "text": 3, "gradient": 1}
# One cycle of groups: the halving kernel, and x264's quantiser or None for a clean tile. More
# compressed ones would gain on video what they lose on clean pictures.
_DAMAGE = (
    *[("pillow", None)] * 17, *[("bicubic", None)] * 7,
    ("bicubic", 23), ("bicubic", 26), ("lanczos", 28), ("bicubic", 31),
)  # fmt: skip

Sources = dict[str, list[Image.Image]]


def gather_sources(rng: Random, root: Path) -> Sources:
    """Load or generate the pictures of each kind of content."""
    pictures = photos.load(root)
    fonts = sorted((root / "usr/share/fonts/truetype/dejavu").glob("DejaVuS*.ttf"))
    return {
        "photo": pictures,
        "leaves": [synthetic.dead_leaves(rng, pictures) for _ in range(60)],
        "line art": [synthetic.line_art(rng) for _ in range(40)],
        "text": [synthetic.screen_text(rng, fonts) for _ in range(40)],
        "gradient": [synthetic.gradient(rng) for _ in range(10)],
    }


def random_view(rng: Random, sources: Sources) -> Frames:
    """A square of one source."""
    kind = rng.choices(list(_CONTENT), list(_CONTENT.values()))[0]
    if kind == "photo":
        weights = [min(picture.size) for picture in sources[kind]]
        return np.asarray(_photo_view(rng, rng.choices(sources[kind], weights)[0]))
    return np.asarray(_crop(rng, rng.choice(sources[kind]), _VIEW))


def make_group(
    rng: Random, sources: Sources, kernel: str, quantiser: int | None
) -> tuple[Frames, Frames]:
    """Halved and sharp tiles. Compressed ones come from short pans, to include P and B frames."""
    length = 1 if quantiser is None else _CLIP_FRAMES
    sharp = np.stack(
        [frame for _ in range(_GROUP) for frame in _pan(rng, random_view(rng, sources), length)]
    )
    if kernel == "pillow":
        halved = damage.halve_with_pillow(sharp)
    else:
        halved = damage.halve_with_swscale(sharp, kernel)
    if quantiser is not None:
        halved = damage.compress(halved, quantiser)
    kept = [clip * length + rng.randrange(length) for clip in range(_GROUP)]
    return halved[kept], sharp[kept]


def _photo_view(rng: Random, picture: Image.Image) -> Image.Image:
    """The busier of two squares, at a random scale, sharpness and tone."""
    most = min(min(picture.size) / _VIEW, 4)
    views = [_crop(rng, picture, int(_VIEW * most ** rng.random())) for _ in range(2)]
    view = max(views, key=lambda v: float(np.abs(np.diff(np.asarray(v, np.int16))).mean()))
    if rng.random() < 0.55:  # a reduced photograph is sharper than most footage
        zoom = rng.uniform(1.05, 1.7)
        view = _crop(rng, view, int(_VIEW / zoom))
    gamma = rng.uniform(0.6, 1.3)
    return view.point([round(255 * (level / 255) ** gamma) for level in range(256)])


def _crop(rng: Random, picture: Image.Image, side: int) -> Image.Image:
    left, top = rng.randint(0, picture.width - side), rng.randint(0, picture.height - side)
    square = picture.crop((left, top, left + side, top + side))
    return square.resize((_VIEW, _VIEW), Image.Resampling.BICUBIC)


def _pan(rng: Random, view: Frames, length: int) -> list[Frames]:
    dx, dy = rng.randint(0, _PAN), rng.randint(0, _PAN)
    return [view[i * dy : i * dy + TILE, i * dx : i * dx + TILE] for i in range(length)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that fetch_sources.sh filled")
    parser.add_argument("pool", type=Path, help="the .npz file to write")
    parser.add_argument("--cycles", type=int, default=2, help="each adds 7,000 tiles")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng = Random(args.seed)
    sources = gather_sources(rng, args.root)
    groups = [make_group(rng, sources, *kind) for kind in _DAMAGE * args.cycles]
    halved, sharp = (np.concatenate(part) for part in zip(*groups, strict=True))
    np.savez(args.pool, halved=halved, sharp=sharp)


if __name__ == "__main__":
    main()
