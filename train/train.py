"""Train built-in models on one thread and write them as ONNX."""

import argparse
import ctypes
import sys
import time
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from batches import Batches, LumaBatches, WindowBatches
from export import read_onnx, write_onnx
from network import Network
from recipes import BLENDS, RECIPES, Recipe
from soap import Soap

_BATCH = 8
_WEIGHT_DECAY = 3e-3
_WARM_UP_STEPS = 200
_DECAY_SHARE = 0.8
_EDGES_EVERY = 8  # these steps teach the frame's edges; the others leave them out of the loss
_CHROMA_SHARE = 0.3
_REPORT_STEPS = 1000
_VALIDATION_BATCHES = 24


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    """Warm up, hold, then fall in a line to zero."""
    return recipe.peak_rate * min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)


def patch_loss(recipe: Recipe, output: Tensor, target: Tensor, edges: bool) -> Tensor:
    """Each patch's squared error in dB, as PSNR counts it, so that text cannot drown out skin."""
    shape = recipe.shape
    side, border = output.shape[1], 0 if edges else 1 if shape.frames else 2
    counted = torch.zeros(side, side)
    counted[border : side - border, border : side - border] = 255**2 / (side - 2 * border) ** 2
    squared = counted.flatten() @ (output - target).square().flatten(1, 2)

    def decibels(planes: Tensor) -> Tensor:
        return 10 * (planes.mean(1) + recipe.error_floor).log10().mean()

    if not shape.frames:
        return decibels(squared)
    luma, chroma = squared.tensor_split([4 * shape.scale**2], 1)
    return decibels(luma).lerp(decibels(chroma), _CHROMA_SHARE)


def load_batches(recipe: Recipe, pool: Path) -> Batches:
    shape = recipe.shape
    if shape.frames:
        return WindowBatches(pool, shape.scale, shape.frames, recipe.damages)
    return LumaBatches(pool, shape.scale, recipe.damaged_share, recipe.damages)


@torch.no_grad()
def validation_loss(recipe: Recipe, network: Network, batches: Batches) -> float:
    """On the same patches every time, from photographs that are never trained on."""
    rng = Random(0)
    pairs = (batches.batch(rng, _BATCH) for _ in range(_VALIDATION_BATCHES))
    return float(np.mean([patch_loss(recipe, network(x), y, False) for x, y in pairs]))


def new_network(recipe: Recipe, folder: Path) -> Network:
    network = Network(recipe.shape)
    if recipe.start:
        home = folder if recipe.start in RECIPES else Path(__file__).parent / "models"
        network.start_from(read_onnx(home / f"{recipe.start}.onnx"))
    return network


def train(name: str, pools: Path, folder: Path, steps: int, seed: int) -> None:
    """Run to `steps`, from the checkpoint if there is one, saving at every report."""
    recipe, checkpoint = RECIPES[name], folder / f"{name}.checkpoint"
    if checkpoint.exists():
        network, optimiser, rng = torch.load(checkpoint, weights_only=False)
    else:
        torch.manual_seed(seed)
        network, rng = new_network(recipe, folder), Random(seed)
        optimiser = Soap(network.parameters(), _WEIGHT_DECAY)
    if optimiser.steps >= steps:
        return
    training, validation = (load_batches(recipe, pools / p) for p in ("training", "validation"))

    start, losses = time.monotonic(), []
    for step in range(optimiser.steps, steps):
        inputs, targets = training.batch(rng, _BATCH)
        loss = patch_loss(recipe, network(inputs), targets, step % _EDGES_EVERY == 0)
        torch.autograd.backward(loss)
        optimiser.step(learning_rate(recipe, step, steps))
        losses.append(loss.item())
        if (step + 1) % _REPORT_STEPS == 0 or step + 1 == steps:
            print(
                f"{name}, step {step + 1}: loss {np.mean(losses):.3f},",
                f"validation {validation_loss(recipe, network, validation):.3f},",
                f"{time.monotonic() - start:.0f} s",
                flush=True,
            )
            losses.clear()
            write_onnx(network, name, folder / f"{name}.onnx")
            torch.save((network, optimiser, rng), checkpoint)


def blend(name: str, folder: Path) -> None:
    network, other = (
        torch.load(folder / f"{stage}.checkpoint", weights_only=False)[0] for stage in BLENDS[name]
    )
    for own, others in zip(network.parameters(), other.parameters(), strict=True):
        own.data.lerp_(others.data, 0.5)
    write_onnx(network, name, folder / f"{name}.onnx")


def keep_freed_memory() -> None:
    """Otherwise glibc hands each step's tensors back to the kernel, to be zeroed again."""
    trim_threshold, mmap_threshold = -1, -3
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def main() -> None:
    names = [*RECIPES, *BLENDS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path, help="the folder that make_pool.py wrote")
    parser.add_argument("folder", type=Path, help="where the .onnx files and checkpoints go")
    parser.add_argument("models", nargs="*", choices=names, help="default: all of them")
    parser.add_argument("--steps", type=int, help="default: as for the shipped model")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    keep_freed_memory()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.models or names:
        if name in BLENDS:
            blend(name, args.folder)
        else:
            train(name, args.pools, args.folder, args.steps or RECIPES[name].steps, args.seed)


if __name__ == "__main__":
    main()
