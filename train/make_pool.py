"""Build the pools of clean and damaged material that train.py reads.

A pool is a folder of arrays: `stills`, `clean` clips, and those clips damaged at full size
(`damaged1`), at a half (`damaged2`) and at a third (`damaged3`). `common2` has only the
commonest kinds of damage, at a half.
"""

import argparse
from pathlib import Path
from random import Random

import numpy as np
import torch

import damage
import sources
from footage import Footage
from planes import Clip, join

_REEL = 14  # clips that share one run of an encoder
_STILLS_A_REEL = 140


def make_pool(footage: Footage, reels: int, folder: Path) -> None:
    rng = footage.rng
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "stills", np.stack([footage.still() for _ in range(reels * _STILLS_A_REEL)]))
    clean = [[footage.clip() for _ in range(_REEL)] for _ in range(reels)]
    _save(folder / "clean", [join(reel) for reel in clean])
    for factor in (2, 1, 3):
        _save(folder / f"damaged{factor}", _damaged(rng, clean, factor, damage.EVERY_KIND))
    _save(folder / "common2", _damaged(Random(0), clean, 2, damage.COMMON_KINDS))


def _damaged(
    rng: Random, reels: list[list[Clip]], factor: int, kinds: tuple[damage.Codec, ...]
) -> list[Clip]:
    damaged = []
    for reel, codec in zip(reels, damage.codecs(rng, kinds, len(reels)), strict=True):
        kernel = rng.choice(("swscale", "swscale", "bicubic", "lanczos"))
        clips = [clip.reduced(factor, kernel) for clip in reel] if factor > 1 else reel
        damaged.append(damage.damage(rng, clips, codec))
    return damaged


def _save(stem: Path, reels: list[Clip]) -> None:
    luma, chroma = join(reels)
    np.save(f"{stem}-luma", luma)
    np.save(f"{stem}-chroma", chroma)
    print("wrote", stem, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="a folder of photographs and videos")
    parser.add_argument("pools", type=Path, help="the folder to write")
    parser.add_argument("--fonts", type=Path, default=Path("/usr/share/fonts/truetype/dejavu"))
    parser.add_argument("--reels", type=int, default=120, help=f"each has {_REEL} clips")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(1)
    fonts = sorted(args.fonts.glob("DejaVuS*.ttf"))
    if not fonts:
        parser.error(f"{args.fonts} lacks the DejaVu fonts; install them, or give --fonts")
    for name, held_out, reels in (("validation", True, 12), ("training", False, args.reels)):
        photos = sources.photographs(args.sources, held_out)
        if not photos:
            parser.error(f"{args.sources} holds too few photographs; sources.py fetches some")
        print(f"{name}: {len(photos)} photographs", flush=True)
        videos = [] if held_out else sources.videos(args.sources)
        make_pool(Footage(Random(args.seed), photos, videos, fonts), reels, args.pools / name)


if __name__ == "__main__":
    main()
