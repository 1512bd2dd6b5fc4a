"""bundle.py PREFIX: builds the libraries that the wheel carries, as static archives under PREFIX.

Distributions build FFmpeg under the GPL and link it to a dozen other libraries, so the wheel cannot
take theirs. This builds libavutil and libswscale alone, under the LGPL, with the three small
libraries that libvinfer needs besides. Where there is apt, their sources are the distribution's,
with its security fixes; otherwise they are their makers' releases. It needs no root, and does
nothing if PREFIX was made by this same file.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Library:
    package: str  # Debian's name for its source
    url: str
    sha256: str
    licence: str  # the file that holds it
    options: str


FFMPEG = Library(
    "ffmpeg",
    "https://ffmpeg.org/releases/ffmpeg-8.0.1.tar.gz",
    "ed1cfade43aab7711c88937a0afc15b7b22efdc528c6ff074b4027c55a3c175c",
    "COPYING.LGPLv2.1",
    # No pixel of a frame passes through it, but in rare formats such as palettes.
    "--disable-all --disable-autodetect --disable-asm --disable-debug --disable-doc --enable-small "
    "--enable-avutil --enable-swscale --enable-pthreads --enable-pic",
)
WITH_CMAKE = (
    Library(
        "expat",
        "https://github.com/libexpat/libexpat/releases/download/R_2_8_5/expat-2.8.5.tar.xz",
        "1e727b8933ec51a77a9a9d9afcf8e688bce45d907c13e36ab7393fe36e703182",
        "COPYING",
        # libvinfer refuses a document that has a DTD.
        "-DEXPAT_DTD=0 -DEXPAT_BUILD_TOOLS=0 -DEXPAT_BUILD_EXAMPLES=0 -DEXPAT_BUILD_TESTS=0 "
        "-DEXPAT_BUILD_DOCS=0",
    ),
    Library(
        "libyaml",
        "https://github.com/yaml/libyaml/archive/0.2.5.tar.gz",
        "fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e",
        "License",
        "-DBUILD_TESTING=0",
    ),
    Library(
        "utf8proc",
        "https://github.com/JuliaStrings/utf8proc/archive/v2.11.3.tar.gz",
        "abfed50b6d4da51345713661370290f4f4747263ee73dc90356299dfc7990c78",
        "LICENSE.md",
        "",
    ),
)
JOBS = f"-j{len(os.sched_getaffinity(0))}"


class BundleError(Exception):
    pass


def run(*command: str | Path, cwd: Path) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise BundleError(f"{command[0]} is not installed; install it, and try again") from None
    if done.returncode:
        raise BundleError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


class Apt:
    """The machine's own package sources, asked for source code, with lists that are kept apart."""

    def __init__(self, folder: Path) -> None:
        for name in "parts", "lists/partial", "cache":
            (folder / name).mkdir(parents=True)
        etc = Path("/etc/apt")
        for path in *etc.glob("sources.list"), *etc.glob("sources.list.d/*"):
            if path.suffix in (".list", ".sources") and os.access(path, os.R_OK):
                text = re.sub(rb"(?m)^deb(?=\s)", b"deb-src", path.read_bytes())
                text = re.sub(rb"(?m)^Types:.*", b"Types: deb-src", text)
                (folder / "parts" / path.name).write_bytes(text)
        self.options = [
            "-oDir::Etc::SourceList=/dev/null",
            f"-oDir::Etc::SourceParts={folder}/parts",
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::Cache={folder}/cache",
            "-oAcquire::Retries=3",
        ]
        # One source that is stale, or has no source code, must not stop the others.
        subprocess.run(["apt-get", *self.options, "update"], capture_output=True)

    def fetch(self, package: str, folder: Path) -> str:
        """Takes the newest version that can be had: a mirror's list can be ahead of its files."""
        listing = run("apt-cache", *self.options, "madison", package, cwd=folder)
        versions = re.findall(rf"(?m)^ *{package} \| *(\S+) \|.* Sources$", listing)
        failure = BundleError(f"apt knows no source of {package}")
        for version in dict.fromkeys(versions):
            wanted = f"{package}={version}"
            try:
                run("apt-get", *self.options, "source", "--only-source", wanted, cwd=folder)
                return f"`apt-get source {wanted}`"
            except BundleError as error:
                failure = error
        raise failure


def download(library: Library, folder: Path) -> str:
    try:
        with urllib.request.urlopen(library.url, timeout=60) as response:
            data = response.read()
    except OSError as error:
        raise BundleError(f"{library.url} cannot be downloaded: {error}") from None
    if hashlib.sha256(data).hexdigest() != library.sha256:
        raise BundleError(f"{library.url} does not have the checksum of that release")
    (folder / "archive").write_bytes(data)
    run("cmake", "-E", "tar", "xf", "archive", cwd=folder)
    return library.url


def unpack(library: Library, apt: Apt | None, scratch: Path, prefix: Path) -> Path:
    """Gives the folder of the source, and keeps its licence and its origin for the wheel."""
    folder = scratch / library.package
    folder.mkdir()
    origin = apt.fetch(library.package, folder) if apt else download(library, folder)
    (source,) = (path for path in folder.iterdir() if path.is_dir())
    if (source / library.package).is_dir():  # expat's repository has it one level down
        source /= library.package
    notice = f"This package has {library.package} linked in, built from {origin}.\n\n"
    licence = (source / library.licence).read_text(errors="replace")
    (prefix / "licenses" / f"{library.package}.txt").write_text(notice + licence)
    return source


def build_all(prefix: Path, scratch: Path) -> None:
    apt = Apt(scratch / "apt") if shutil.which("apt-get") and shutil.which("dpkg-source") else None
    staged = scratch / "staged"  # FFmpeg's makefiles cannot install to a path with spaces
    (staged / "licenses").mkdir(parents=True)

    common = [
        f"-DCMAKE_INSTALL_PREFIX={staged}",
        "-DCMAKE_INSTALL_LIBDIR=lib",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_POSITION_INDEPENDENT_CODE=1",
        "-DCMAKE_POLICY_VERSION_MINIMUM=3.5",
        "-DBUILD_SHARED_LIBS=0",
    ]
    for library in WITH_CMAKE:
        source = unpack(library, apt, scratch, staged)
        run("cmake", "-B", "built", *common, *library.options.split(), cwd=source)
        run("cmake", "--build", "built", JOBS, "--target", "install", cwd=source)

    source = unpack(FFMPEG, apt, scratch, staged)
    compiler = f"--cc={os.environ.get('CC', 'cc')}"
    options = f"--prefix={staged}", compiler, *FFMPEG.options.split()
    terms = re.findall("(?m)^License: .*", run("sh", "configure", *options, cwd=source))
    with (staged / "licenses" / "ffmpeg.txt").open("a") as licence:
        print("\nIt was configured with", FFMPEG.options, *terms, sep="\n", file=licence)
    run("make", JOBS, "install-libs", "install-headers", cwd=source)

    shutil.copytree(staged, prefix, dirs_exist_ok=True)


def main(prefix: Path) -> None:
    recipe, made_from = Path(__file__).read_bytes(), prefix / "made-from"
    if made_from.exists() and made_from.read_bytes() == recipe:
        return
    with tempfile.TemporaryDirectory() as scratch:
        build_all(prefix, Path(scratch))
    made_from.write_bytes(recipe)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except BundleError as error:
        sys.exit(f"The wheel's libraries cannot be built: {error}")
