"""The networks: chains of convolutions, with a clipped PReLU, that correct a plain enlargement."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from winograd import LIMIT, convolve

# Local contrast is a small part of the 0-1 range. This brings activations near 1 in training.
_GAIN = 8.0
PLANES = 6
"""A 4:2:0 frame is this many planes of half its size: luma's four phases, U and V."""


@dataclass(frozen=True)
class Shape:
    channels: int
    first_kernel: int
    middle_layers: int
    scale: int
    frames: int = 0
    """How many 4:2:0 frames it sees; 0 for one frame's luma alone."""

    @property
    def inputs(self) -> int:
        return PLANES * self.frames or 1

    @property
    def outputs(self) -> int:
        return (PLANES if self.frames else 1) * self.scale**2

    @property
    def middle(self) -> slice:
        """The input channels of the frame that is made."""
        start = self.frames // 2 * PLANES
        return slice(start, start + PLANES)


@dataclass(frozen=True)
class Layer:
    """One convolution in inference form. The last has no activation, so no slope."""

    weight: Tensor
    bias: Tensor
    slope: Tensor | None

    @property
    def margin(self) -> int:
        return self.weight.shape[-1] // 2


class Network(nn.Module):
    """Holds the trained parameters, from which `layers` derives the inference form."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        channels, kernel, hidden = shape.channels, shape.first_kernel, shape.middle_layers + 1
        widths = [*[channels] * hidden, shape.outputs]
        weights = [torch.randn(channels, shape.inputs, kernel, kernel) / kernel / shape.inputs**0.5]
        weights += [torch.randn(o, i, 3, 3) / (9 * i) ** 0.5 for i, o in pairwise(widths)]
        for weight in weights[1:-1]:  # start near the identity, as a residual block would
            weight *= 0.4
            weight[:, :, 1, 1] += 0.8 * torch.eye(channels)
        weights[-1] *= 0.1
        self.weights = nn.ParameterList(weights)
        self.biases = nn.Parameter(torch.zeros(hidden, channels))
        self.slopes = nn.Parameter(torch.full((hidden, channels), 0.4))
        self.enlarger = _enlarger() if shape.frames and shape.scale == 2 else None

    def layers(self) -> list[Layer]:
        """The inference form, in which a flat frame of any colour stays flat.

        The first kernels sum to zero over each component, so every flat frame gives the same
        activations, and the last bias cancels what the last convolution makes of them.
        """
        first, *middle, last = self.weights
        first = _GAIN * self._add_neighbours(self._without_level(first), -1)
        last = last / _GAIN
        layers = []
        flat = torch.zeros(1, self.shape.inputs)
        for weight, bias, slope in zip([first, *middle], self.biases, self.slopes, strict=True):
            layers.append(Layer(weight, bias, slope))
            flat = functional.prelu(functional.linear(flat, weight.sum((2, 3)), bias), slope)
            flat = flat.clamp(-LIMIT, LIMIT)
        return [*layers, Layer(last, -functional.linear(flat, last.sum((2, 3)))[0], None)]

    def forward(self, x: Tensor) -> Tensor:
        """From [count, height, width, inputs] to the sub-pixel planes, channels last too."""
        features = x - 0.5  # changes nothing but the rounding errors
        for layer in self.layers():
            features = convolve(features, layer.weight, layer.bias, layer.slope)
        plain = x[..., self.shape.middle]
        if self.enlarger is not None:
            plain = convolve(plain, self.enlarger, torch.zeros(len(self.enlarger)), None)
        return features + plain

    @torch.no_grad()
    def start_from(self, layers: list[Layer]) -> None:
        """Do what a trained network does, which may be narrower, shallower or of another scale.

        New channels are not listened to at first, and new layers pass their input on.
        """
        *hidden, last = layers
        width, depth = len(hidden[0].weight), len(self.biases)
        identity = torch.eye(width)[..., None, None] * functional.pad(torch.ones(1, 1), [1] * 4)
        places = {round(i * (depth - 1) / (len(hidden) - 1)): h for i, h in enumerate(hidden)}
        for place in range(depth):
            layer = places.get(place, Layer(identity, torch.zeros(width), torch.ones(width)))
            assert layer.slope is not None
            weight = layer.weight if place else self._add_neighbours(layer.weight, 1) / _GAIN
            self.weights[place][:width] = 0
            self.weights[place][:width, : weight.shape[1]] = weight
            self.biases[place, :width], self.slopes[place, :width] = layer.bias, layer.slope
        self.weights[-1].zero_()
        self.weights[-1][:, :width] = _GAIN * self._rescaled(last.weight)

    def _without_level(self, first: Tensor) -> Tensor:
        if not self.shape.frames:
            return first - first.mean((2, 3), keepdim=True)
        frames = list(torch.split(first, PLANES, 1))
        parts = torch.split(frames[len(frames) // 2], [4, 1, 1], 1)
        frames[len(frames) // 2] = torch.cat(
            [p - p.mean((1, 2, 3), keepdim=True) for p in parts], 1
        )
        return torch.cat(frames, 1)

    def _add_neighbours(self, first: Tensor, sign: int) -> Tensor:
        """The parameters weigh each neighbour's difference from the middle frame; the inference
        form weighs the frames themselves. A `sign` of -1 leads there, and 1 leads back."""
        frames = list(torch.split(first, PLANES, 1))
        middle = frames.pop(len(frames) // 2)
        frames.insert(len(frames) // 2, middle + sign * sum(frames))
        return torch.cat(frames, 1)

    def _rescaled(self, last: Tensor) -> Tensor:
        """Another network's last kernels, as a rough start for this one's sub-pixels."""
        if len(last) == self.shape.outputs:
            return last
        if self.shape.frames:  # each new pixel takes the correction of the old one that it lies in
            return last[[c % 4 if c < 16 else c // 4 for c in range(self.shape.outputs)]]
        scale = self.shape.scale
        along = torch.tensor([_lagrange([0.25, 0.75], (i + 0.5) / scale) for i in range(scale)])
        return torch.einsum("no,oiyx->niyx", torch.kron(along, along), last)


def _lagrange(points: list[float], at: float) -> list[float]:
    """The weights that evaluate the polynomial through samples at `points`."""
    return [float(np.prod([(at - q) / (p - q) for q in points if q != p])) for p in points]


def _enlarger() -> Tensor:
    """The convolution that doubles a frame's six planes by interpolation: [24, 6, 3, 3]."""
    # Indexed by the output's phase and sub-pixel, then the input's phase and tap.
    pixels = [-2.0, 0, 2, -1, 1, 3]
    luma = torch.tensor(
        [[_lagrange(pixels, sub + phase / 2 - 0.25) for sub in (0, 1)] for phase in (0, 1)]
    ).view(2, 2, 2, 3)
    weight = torch.zeros(4 * PLANES, PLANES, 3, 3)
    weight[:16, :4] = torch.einsum("aipy,bjqx->abijpqyx", luma, luma).reshape(16, 4, 3, 3)
    # Chroma lies between rows, but on the left column.
    down, across = (
        torch.tensor([_lagrange([-1, 0, 1], first + sub / 2) for sub in (0, 1)])
        for first in (-0.25, -0.125)
    )
    weight[16:20, 4] = weight[20:, 5] = torch.einsum("iy,jx->ijyx", down, across).reshape(4, 3, 3)
    return weight
