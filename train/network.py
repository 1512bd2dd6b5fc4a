"""The network: convolutions, with a clipped PReLU, that predict four sub-pixel corrections."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from prelu import prelu

# Local contrast is a small part of the 0-1 range. This brings activations near 1 in training.
_GAIN = 8.0
LIMIT = 3.0
"""Activations are clipped to this magnitude. A known range lets the engine keep them in int16."""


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

    def __init__(self, channels: int, first_kernel: int, middle_layers: int) -> None:
        super().__init__()
        widths = [*[channels] * (middle_layers + 1), 4]
        weights = [torch.randn(channels, 1, first_kernel, first_kernel) / first_kernel]
        weights += [torch.randn(o, i, 3, 3) / (9 * i) ** 0.5 for i, o in pairwise(widths)]
        for weight in weights[1:-1]:  # start near the identity, as a residual block would
            weight *= 0.4
            weight[:, :, 1, 1] += 0.8 * torch.eye(channels)
        weights[-1] *= 0.1
        self.weights = nn.ParameterList(weights)
        self.biases = nn.Parameter(torch.zeros(middle_layers + 1, channels))
        self.slopes = nn.Parameter(torch.full((middle_layers + 1, channels), 0.4))

    def layers(self) -> list[Layer]:
        """The inference form, in which a flat frame of any level stays flat.

        The first kernels sum to zero, so every flat frame gives the same activations, and the
        last bias cancels what the last convolution makes of them.
        """
        first, *middle, last = self.weights
        first = _GAIN * (first - first.mean((2, 3), keepdim=True))
        last = last / _GAIN
        layers = []
        flat = torch.zeros(1, 1)
        for weight, bias, slope in zip([first, *middle], self.biases, self.slopes, strict=True):
            layers.append(Layer(weight, bias, slope))
            flat = functional.prelu(functional.linear(flat, weight.sum((2, 3)), bias), slope)
            flat = flat.clamp(-LIMIT, LIMIT)
        return [*layers, Layer(last, -functional.linear(flat, last.sum((2, 3)))[0], None)]

    def forward(self, x: Tensor, padded: bool) -> Tensor:
        """The four sub-pixel planes. Unless `padded`, each layer trims its margin."""
        features = x
        for layer in self.layers():
            if padded:
                features = functional.pad(features, [layer.margin] * 4, mode="replicate")
            weight = layer.weight.to(memory_format=torch.channels_last)
            features = functional.conv2d(features, weight, layer.bias)
            if layer.slope is not None:
                features = functional.hardtanh(prelu(features, layer.slope), -LIMIT, LIMIT)
        return features + centre(x, features.shape[-1])


def centre(planes: Tensor, side: int) -> Tensor:
    """The middle square of square planes."""
    margin = (planes.shape[-1] - side) // 2
    return planes[..., margin : margin + side, margin : margin + side]
