"""Train one built-in model on one thread and write it as ONNX."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from batches import Pool
from export import write_onnx
from network import Network, centre
from soap import Soap


@dataclass(frozen=True)
class Recipe:
    channels: int
    first_kernel: int
    middle_layers: int
    steps: int


RECIPES = {"standard": Recipe(16, 5, 4, 120_000), "fast": Recipe(8, 3, 3, 40_000)}

_BATCH = 8
_PATCH = 48
_PEAK_RATE = 2e-3
_WEIGHT_DECAY = 3e-3
_WARM_UP_STEPS = 200
_DECAY_SHARE = 0.8
_PADDED_EVERY = 8  # these steps teach the frame's edges; the others skip the cost of padding
_ERROR_FLOOR = 4.0  # in squared codes; keeps nearly flat patches from dominating the loss
_REPORT_STEPS = 1000


def learning_rate(step: int, steps: int) -> float:
    """Warm up, hold, then fall in a line to zero."""
    return _PEAK_RATE * min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)


def patch_loss(output: Tensor, target: Tensor) -> Tensor:
    """Each patch's squared error in dB, as PSNR counts it, so that text cannot drown out skin."""
    squared = (output - centre(target, output.shape[-1])).square().mean((1, 2, 3))
    return 10 * (squared * 255**2 + _ERROR_FLOOR).log10().mean()


def train(name: str, pool: Pool, steps: int, seed: int, output: Path, checkpoint: Path) -> None:
    """Run to `steps`, from `checkpoint` if it exists, saving both files at every report."""
    if checkpoint.exists():
        network, optimiser, rng = torch.load(checkpoint, weights_only=False)
    else:
        torch.manual_seed(seed)
        recipe = RECIPES[name]
        network = Network(recipe.channels, recipe.first_kernel, recipe.middle_layers)
        optimiser = Soap(network.parameters(), _WEIGHT_DECAY)
        rng = np.random.default_rng(seed)

    start, losses = time.monotonic(), []
    for step in range(optimiser.steps, steps):
        inputs, targets = pool.batch(rng, _BATCH, _PATCH)
        loss = patch_loss(network(inputs, padded=step % _PADDED_EVERY == 0), targets)
        torch.autograd.backward(loss)
        optimiser.step(learning_rate(step, steps))
        losses.append(loss.item())
        if (step + 1) % _REPORT_STEPS == 0 or step + 1 == steps:
            seconds = time.monotonic() - start
            print(f"step {step + 1}: loss {np.mean(losses):.4f}, {seconds:.0f} s", flush=True)
            losses.clear()
            write_onnx(network.layers(), name, output)
            torch.save((network, optimiser, rng), checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("pool", type=Path, help="the file that make_pool.py wrote")
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    parser.add_argument("--steps", type=int, help="default: as for the shipped model")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    steps = args.steps or RECIPES[args.model].steps
    checkpoint = args.output.with_suffix(".checkpoint")
    train(args.model, Pool(args.pool), steps, args.seed, args.output, checkpoint)


if __name__ == "__main__":
    main()
