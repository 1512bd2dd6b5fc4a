"""C files, compiled on first use and loaded."""

import ctypes
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parent.parent


@cache
def load(*sources: str) -> ctypes.CDLL:
    """The `sources` are relative to the project's root, and may include FFmpeg's headers."""
    flags = ["-O3", "-shared", "-fPIC", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    if ffmpeg := shutil.which("ffmpeg"):
        flags.append(f"-I{Path(ffmpeg).parent.parent}/include")
    if torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        flags += ["-mavx2", "-mfma"]
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/library.so"
        compiler = os.environ.get("CC", "cc")
        subprocess.run([compiler, *flags, *sources, "-o", library, "-lm"], check=True, cwd=ROOT)
        return ctypes.CDLL(library)
