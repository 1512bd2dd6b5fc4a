"""The photographs and videos trained on. As a command, fetches them into a folder.

docs/builtin-models.md credits each source.
"""

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    paths: tuple[str, ...]
    """Named one by one: the same repositories hold share-alike pictures, and a test clip."""


REPOSITORIES = (
    Repository(
        "gianni-rosato/gb82-image-set", "502f9f94cb73d1ad5c89ce06fe6b100d0a27df8f", ("png",)
    ),
    Repository(
        "BuddiesOfBudgie/budgie-backgrounds",
        "82067426f1dde366e9c9038fdbe457c2527525dd",
        ("backgrounds",),
    ),
    Repository(
        "WordPress/twentytwentyfour", "a38224418bd1c0428567b6d988c737e8116eb46c", ("assets/images",)
    ),
    Repository(
        "WordPress/twentytwentyfive", "4e572d009c1e04aa08af6cbf856c63fcc6394cc1", ("assets/images",)
    ),
    Repository("google/dreambooth", "4f887af7970a06fc0cd3adaa1d0b368547d6a1d0", ("dataset",)),
    Repository(
        "imazen/codec-corpus", "55decfe826d350815e3af3b5ac69b882fb2943d3", ("kodak", "clic2025")
    ),
    Repository(
        "intel-iot-devkit/sample-videos",
        "57978890822836f2b4743852f04f62fc511757e4",
        ("bottle-detection.mp4", "car-detection.mp4"),
    ),
)

_LOSSLESS = {".png", ".tif", ".tiff"}
_LOSSY = {".jpg", ".jpeg", ".webp"}
_VIDEOS = {".mp4", ".mkv", ".mov", ".y4m"}
_LONGEST_SIDE = 1280
_SHORTEST_SIDE = 300
_HELD_OUT_EVERY = 16


def fetch(repository: Repository, host: str, root: Path) -> None:
    """Check out the listed paths at the listed commit, and download nothing else."""
    folder = root / repository.name.partition("/")[2]
    folder.mkdir(parents=True, exist_ok=True)
    address = f"{host}/{repository.name}"
    for command in (
        ["init", "--quiet"],
        ["fetch", "--depth=1", "--filter=blob:none", address, repository.commit],
        ["checkout", repository.commit, "--", *repository.paths],
    ):
        subprocess.run(["git", "-C", str(folder), *command], check=True)


def photographs(root: Path, held_out: bool) -> list[Image.Image]:
    """The pictures anywhere under `root`: those to train on, or those to validate on."""
    paths = _files(root, _LOSSLESS | _LOSSY)
    chosen = [p for i, p in enumerate(paths) if (i % _HELD_OUT_EVERY == 0) == held_out]
    return [picture for picture in map(_read, chosen) if min(picture.size) >= _SHORTEST_SIDE]


def videos(root: Path) -> list[Path]:
    """The videos anywhere under `root`."""
    return _files(root, _VIDEOS)


def _files(root: Path, suffixes: set[str]) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.suffix.lower() in suffixes)


def _read(path: Path) -> Image.Image:
    """As RGB, reduced until its own compression and the blur of its lens are gone."""
    picture = Image.open(path)
    longest = max(picture.size) // (2 if path.suffix.lower() in _LOSSY else 1)
    side = min(longest, _LONGEST_SIDE)
    picture.thumbnail((side, side), Image.Resampling.LANCZOS)
    return ImageOps.exif_transpose(picture).convert("RGB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--host", default="https://github.com", help="or a mirror of it")
    args = parser.parse_args()
    for repository in REPOSITORIES:
        fetch(repository, args.host, args.folder)


if __name__ == "__main__":
    main()
