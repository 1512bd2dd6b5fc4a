"""Writes a folder with all that the GPU benchmark needs, but for a driver and Python."""

import argparse
import re
import shutil
import tempfile
import warnings
from pathlib import Path

import torch

from bench import clips
from bench.gpu.rival import NETWORKS
from bench.harness import VINFER, Bench, output_of

HERE = Path(__file__).resolve().parent
# The driver is built against the other machine's C library, so that must be the one in use.
C_LIBRARY = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so")


def write_networks(folder: Path) -> None:
    """With random weights, which take as long as trained ones."""
    torch.manual_seed(0)
    for name, make in NETWORKS.items():
        network = make().eval()
        for layer in network.body:
            if isinstance(layer, torch.nn.Conv2d):  # so that each layer shows in the picture
                gain = 0.3 if layer is network.body[-1] else 1.2
                torch.nn.init.normal_(layer.weight, std=gain / layer.weight[0].numel() ** 0.5)
        torch.save(network.half().state_dict(), folder / f"{name}.pth")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            torch.onnx.export(
                network.float(),
                (torch.zeros(1, network.channels, 8, 8),),
                folder / f"{name}.onnx",
                input_names=["x"],
                dynamic_axes={"x": {0: "batch", 2: "height", 3: "width"}},
                opset_version=17,
                dynamo=False,
            )


def write_benchmark(folder: Path, quick: bool) -> None:
    """All but vinfer itself."""
    folder.mkdir(parents=True, exist_ok=True)
    write_networks(folder)
    for name in "run.py", "rival.py":
        shutil.copy(HERE / name, folder)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(clips.moving(Bench(Path(scratch), 1, quick)), folder / "clip.mp4")


def write_vinfer(folder: Path) -> None:
    """The command with every library that it links, and a Vulkan loader for a machine with none."""
    linked = re.findall(r"=> (/.*) \(0x", output_of(["ldd", VINFER]).decode())
    libraries = [path for path in map(Path, linked) if not C_LIBRARY.match(path.name)]
    beside = {path.with_name("libvulkan.so.1") for path in libraries}
    parts = {
        "bin": [VINFER],
        "lib": [path for path in libraries if path not in beside],
        "loader": sorted(path for path in beside if path.exists())[:1],
    }
    with tempfile.TemporaryDirectory() as scratch:
        for part, paths in parts.items():
            Path(scratch, part).mkdir()
            for path in paths:
                output_of(["strip", "--strip-unneeded", path, "-o", Path(scratch, part, path.name)])
        output_of(["tar", "-I", "xz -T0", "-cf", folder / "vinfer.tar.xz", "-C", scratch, *parts])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="a tiny clip, and no vinfer")
    arguments = parser.parse_args()
    target = arguments.folder
    write_benchmark(target, arguments.quick)
    if not arguments.quick:
        write_vinfer(target)
    megabytes = sum(path.stat().st_size for path in target.iterdir()) / 1e6
    print(f"Copy {target} ({megabytes:.0f} MB) to a machine with a GPU, and run: python3 run.py")
