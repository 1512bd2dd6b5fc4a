"""Times vinfer on a GPU against PyTorch in f16: whole processes, decoding included, on the same
networks and weights. It needs a Vulkan driver and Python 3.10. PyTorch's rows need PyTorch."""

import argparse
import ctypes.util
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIND_DEVICE = """import torch
for kind in "cuda", "xpu":
    if hasattr(torch, kind) and getattr(torch, kind).is_available():
        print(kind, torch.__version__, "on", getattr(torch, kind).get_device_name())
        break
else:
    print("cpu", torch.__version__, "on the CPU")"""
LEAST_AGREEMENT = 35  # dB; the two upsample chroma differently, so they are not identical

Command = Callable[[str, int, int, str], list[str]]  # network, batch, frames, output


class RunError(Exception):
    pass


def run(words: list[str], folder: Path) -> str:
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise RunError(f"{shlex.join(words)}\n{done.stderr.decode(errors='replace')[-2000:]}")
    if b"notice" in done.stderr:  # such as of a slower path on this device
        sys.stderr.buffer.write(done.stderr)
    return done.stdout.decode(errors="replace")


def unpack_vinfer(folder: Path) -> list[str]:
    """The words that start it. Only vinfer gets its libraries: they would upset PyTorch."""
    with tarfile.open(HERE / "vinfer.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    paths = ["lib", *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    if not ctypes.util.find_library("vulkan"):
        paths.append("loader")
    return ["env", f"LD_LIBRARY_PATH={':'.join(filter(None, paths))}", "bin/vinfer"]


@dataclass
class Race:
    """Every command runs in `folder`, so that no path needs escaping in a filter's options."""

    arguments: argparse.Namespace
    folder: Path
    vinfer: list[str]
    torch_device: str = ""

    def source(self, frames: int) -> list[str]:
        loop = ["-stream_loop", "-1", "-i", "clip.mp4", "-frames:v", str(frames)]
        return [*self.vinfer, "-y", "-v", "warning", *loop]

    def ours(self, network: str, batch: int, frames: int, output: str) -> list[str]:
        chain = f"dnn_processing=model={network}.onnx:scale=255:batch_size={batch}"
        chain += f":{self.arguments.options}"
        sink = ["-f", "null" if output == "-" else "rawvideo", output]
        return [*self.source(frames), "-vf", chain, "-summary", "summary.json", *sink]

    def rival(self, network: str, batch: int, frames: int, output: str) -> list[str]:
        script = [sys.executable, str(HERE / "rival.py"), network, self.torch_device]
        decoder = [*self.source(frames), "-f", "rawvideo", "-"]
        return [*script, *self.arguments.size.split("x"), str(batch), output, *decoder]

    def seconds(self, words: list[str]) -> float:
        start = time.monotonic()
        run(words, self.folder)
        return time.monotonic() - start

    def prepare(self) -> None:
        for network in self.arguments.networks:
            (self.folder / f"{network}.onnx").symlink_to(HERE / f"{network}.onnx")
        tags = "setparams=colorspace=bt709:range=tv"
        scale = [
            "-vf",
            f"scale={self.arguments.size},{tags}",
            "-frames:v",
            str(self.arguments.frames),
        ]
        codec = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"]
        run([*self.vinfer, "-i", str(HERE / "clip.mp4"), *scale, *codec, "clip.mp4"], self.folder)

    def describe(self) -> str:
        """Also fails, saying why, if vinfer has no such device."""
        run(self.ours(self.arguments.networks[0], 1, 1, "-"), self.folder)
        used = json.loads((self.folder / "summary.json").read_text())["filters"][0]
        try:
            found = run([sys.executable, "-c", FIND_DEVICE], self.folder)
            device, torch = found.strip().split(" ", 1)
        except RunError:
            device, torch = "", "is not installed"
        self.torch_device = device if device != "cpu" or self.arguments.software else ""
        version = run([*self.vinfer, "-version"], self.folder).splitlines()[0]
        return (
            f"{version}: {used['backend']} on {used['device']}, in {used['precision']}.\n"
            f"PyTorch {torch}{', in f16' if self.torch_device else ', so it has no rows'}.\n"
            f"{self.arguments.frames} frames of {self.arguments.size} H.264, with "
            f"{len(os.sched_getaffinity(0))} CPUs; the median of {self.arguments.runs} runs."
        )

    def agreement(self, network: str) -> float:
        """Of the first frame's luma, in dB. It shows that both do the same work."""
        lumas = []
        for command in self.ours, self.rival:
            run(command(network, 1, 1, "frame.yuv"), self.folder)
            frame = (self.folder / "frame.yuv").read_bytes()
            lumas.append(frame[: len(frame) * 2 // 3])
        error = statistics.fmean((a - b) ** 2 for a, b in zip(*lumas, strict=True))
        return 10 * math.log10(255**2 / max(error, 1e-3))

    def table(self, network: str) -> str:
        programs: dict[str, Command] = {"vinfer": self.ours}
        lines = [f"\n### {network}\n"]
        if self.torch_device:
            programs["PyTorch"] = self.rival
            agreement = self.agreement(network)
            if agreement < LEAST_AGREEMENT:
                raise RunError(f"on {network}, the two pictures agree to only {agreement:.1f} dB")
            lines.append(f"The two pictures agree to {agreement:.1f} dB.\n")

        frames, batches = self.arguments.frames, self.arguments.batches
        rows = [(name, batch) for name in programs for batch in batches]
        start = {row: self.seconds(programs[row[0]](network, row[1], row[1], "-")) for row in rows}
        times: dict[tuple[str, int], list[float]] = {row: [] for row in rows}
        for _ in range(self.arguments.runs):
            for name, batch in rows:
                times[name, batch].append(self.seconds(programs[name](network, batch, frames, "-")))
        fps = {row: frames / statistics.median(times[row]) for row in rows}
        best_rival = max((fps[row] for row in rows if row[0] == "PyTorch"), default=0)
        lines.append(
            f"| program | batch | frames/s | against batch {batches[0]} | against PyTorch's best "
            "| one batch alone, s |\n|---|---:|---:|---:|---:|---:|"
        )
        for name, batch in rows:
            speed = fps[name, batch]
            against = f"{speed / best_rival:.2f}×" if best_rival else ""
            lines.append(
                f"| {name} | {batch} | {speed:.1f} | {speed / fps[name, batches[0]]:.2f}× "
                f"| {against} | {start[name, batch]:.1f} |"
            )
        return "\n".join(lines)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def size(text: str) -> str:
    width, height = map(positive, text.split("x"))
    if width % 2 or height % 2:
        raise argparse.ArgumentTypeError("the width and the height must be even")
    return f"{width}x{height}"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    known = sorted(path.stem for path in HERE.glob("*.onnx"))
    add("--networks", nargs="+", choices=known, default=["compact", "reference"])
    add("--batches", nargs="+", type=positive, default=[1, 4, 16], metavar="N")
    add("--frames", type=positive, default=3200, help="in each run (default 3200)")
    add("--runs", type=positive, default=3, help="of each command (default 3)")
    add("--size", type=size, default="960x540", help="of the input (default 960x540)")
    add("--options", help="for the filter (default dnn_backend=vulkan:device=gpu)")
    add("--vinfer", type=Path, metavar="FILE", help="run this build, not the folder's")
    add("--software", action="store_true", help="take any device: only to check the benchmark")
    arguments = parser.parse_args()
    device = "" if arguments.software else ":device=gpu"
    arguments.options = arguments.options or f"dnn_backend=vulkan{device}"
    return arguments


def main() -> int:
    arguments = parse()
    # Beside this file where it can be, since /tmp may be barred from running programs.
    with tempfile.TemporaryDirectory(dir=HERE if os.access(HERE, os.W_OK) else None) as name:
        folder = Path(name)
        vinfer = [str(arguments.vinfer.resolve())] if arguments.vinfer else unpack_vinfer(folder)
        race = Race(arguments, folder, vinfer)
        try:
            race.prepare()
            print(race.describe(), flush=True)
            for network in arguments.networks:
                print(race.table(network), flush=True)
        except (RunError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
