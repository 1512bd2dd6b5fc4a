"""Checks that each folder includes only from the folders that docs/architecture.md allows, and that
no two types share a name."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TYPE_DEFINITION = r"^(?:typedef )?(?:struct|enum|union) ([A-Z]\w+) \{"

# What each folder of src/ may include besides itself. The longest match applies.
MAY_USE = {
    "base": [],
    "stream": ["base", "picture"],
    "picture": ["base"],
    "detect": ["base"],
    "names": ["base"],
    "model": ["base"],
    "model/graph": ["base"],
    "execute": ["base", "model"],
    "execute/vulkan": ["base", "model", "picture", "execute"],
    "execute/cpu/kernels": ["base", "model/graph"],
    "execute/cpu/plan": ["base", "model/graph", "execute/cpu/kernels"],
    "execute/cpu/run": ["base", "model/graph", "execute/cpu/kernels", "execute/cpu/plan"],
    "execute/cpu/rewrite": ["base", "model/graph"],
    "execute/cpu/precision": [
        "base",
        "model/graph",
        "execute/cpu/kernels",
        "execute/cpu/plan",
        "execute/cpu/run",
    ],
    "signature": ["base", "stream", "picture", "names", "model", "execute"],
    "filters": ["base", "signature", "stream", "picture", "detect", "names", "execute"],
}

# The folders of cli/, lowest first. Each may include only from itself and those before it.
COMMAND_LAYERS = [
    "base",
    "files",
    "draw",
    "pictures",
    "detections",
    "media",
    "graph",
    "pipeline",
    "segments",
    "arguments",
    "trial",
    "verbs",
    "main.c",
]
# All that the verbs see of how a job runs.
PIPELINE_FOR_VERBS = ["pipeline/job.h", "pipeline/progress.h", "pipeline/reports.h"]


def includes(folder: str) -> Iterator[tuple[Path, str]]:
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".c", ".h", ".cpp"):
            for name in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
                yield path, name


def library_faults() -> Iterator[tuple[Path, str]]:
    for path, name in includes("src"):
        owners = [folder for folder in MAY_USE if path.is_relative_to(ROOT / "src" / folder)]
        allowed = [owner := max(owners, key=len), *MAY_USE[owner]] if owners else []
        inside = (ROOT / "src" / name).is_file() or ".." in name
        if inside and not any(Path(name).is_relative_to(folder) for folder in allowed):
            yield path, name


def command_faults() -> Iterator[tuple[Path, str]]:
    for path, name in includes("cli"):
        if not (ROOT / "cli" / name).is_file():
            continue
        owner, used = path.relative_to(ROOT / "cli").parts[0], Path(name).parts[0]
        known = owner in COMMAND_LAYERS and used in COMMAND_LAYERS
        is_above = not known or COMMAND_LAYERS.index(used) > COMMAND_LAYERS.index(owner)
        is_hidden = owner == "verbs" and used == "pipeline" and name not in PIPELINE_FOR_VERBS
        if is_above or is_hidden:
            yield path, name


def user_faults() -> Iterator[tuple[Path, str]]:
    """The rest see only the public headers: src/ is not on their include path."""
    for folder in "cli", "modules", "plugins", "examples":
        for path, name in includes(folder):
            if ".." in name or (folder == "cli" and name == "vinfer/module.h"):
                yield path, name


def shared_names() -> dict[str, list[Path]]:
    """Each module is a program of its own, with the same names for the same parts."""
    places: dict[str, list[Path]] = {}
    for folder in "cli", "common", "include", "src":
        for path in sorted((ROOT / folder).rglob("*.[ch]")):
            for name in re.findall(TYPE_DEFINITION, path.read_text(), re.MULTILINE):
                places.setdefault(name, []).append(path.relative_to(ROOT))
    return {name: paths for name, paths in places.items() if len(set(paths)) > 1}


if __name__ == "__main__":
    faults = [*library_faults(), *command_faults(), *user_faults()]
    for path, name in faults:
        print(f"{path.relative_to(ROOT)}: may not include {name}; see docs/architecture.md")
    shared = shared_names()
    for name, paths in shared.items():
        print(f"{name} is defined in {' and '.join(map(str, paths))}; rename all but one")
    sys.exit(bool(faults or shared))
