"""A layer of the networks as a PyTorch function, computed by winograd.c."""

import ctypes
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import compiled

LIMIT = 3.0
"""Activations are clipped to this magnitude. A known range lets the engine keep them in int16."""

_LANES = 8
_MAX_CHANNELS = 64
_ALONG_ONE_AXIS = torch.tensor(
    [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
)
_KERNEL_TO_POINTS = torch.kron(_ALONG_ONE_AXIS, _ALONG_ONE_AXIS) / 24**2
_SIZES = ("count", "height", "width", "inputs", "outputs", "margin")
_ARRAYS = (
    "x",
    "weights",
    "bias",
    "slope",
    "y",
    "by_y",
    "by_x",
    "by_weights",
    "by_bias",
    "by_slope",
)


class _Layer(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in _SIZES),
        ("limit", ctypes.c_float),
        *((name, ctypes.c_void_p) for name in _ARRAYS),
    )

    def run(self, function: str, **arrays: Tensor | None) -> None:
        for name, array in arrays.items():
            setattr(self, name, None if array is None else array.data_ptr())
        getattr(compiled.load("train/winograd.c"), function)(ctypes.byref(self))


def convolve(x: Tensor, weight: Tensor, bias: Tensor, slope: Tensor | None) -> Tensor:
    """A 3x3 or 5x5 convolution that repeats the edges; then, given a slope, a clipped PReLU.

    `x` and the result are [count, height, width, channels].
    """
    margin, outputs = 0, len(weight)
    if weight.shape[-1] == 5:
        margin, (x, weight) = 1, _as_3x3(x, weight)
    more_in, more_out = -weight.shape[1] % _LANES, -outputs % _LANES
    if x.shape[-1] % _LANES:
        x = functional.pad(x, (0, more_in))
    if more_in or more_out:
        weight = functional.pad(weight, (0, 0, 0, 0, 0, more_in, 0, more_out))
        bias = functional.pad(bias, (0, more_out))
    points = _KERNEL_TO_POINTS @ weight.permute(2, 3, 1, 0).reshape(9, -1)
    y: Tensor = _Convolve.apply(x.contiguous(), points, bias, slope, margin)  # type: ignore[no-untyped-call]
    return y[..., :outputs] if more_out else y


def _as_3x3(x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Each corner of a 5x5 kernel, on a copy of the input that is moved towards that corner."""
    padded = functional.pad(x.permute(0, 3, 1, 2), [2] * 4, mode="replicate").permute(0, 2, 3, 1)
    share = torch.tensor([1, 1, 0.5, 1, 1])  # the corners overlap in the middle row and column
    weight = weight * share * share[:, None]
    corners = [(i, j) for i in (slice(-2), slice(2, None)) for j in (slice(-2), slice(2, None))]
    return (
        torch.cat([padded[:, i, j] for i, j in corners], -1),
        torch.cat([weight[..., i, j] for i, j in corners], 1),
    )


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, points: Tensor, bias: Tensor, slope: Tensor | None, margin: int
    ) -> Tensor:
        count, height, width = len(x), x.shape[1] - 2 * margin, x.shape[2] - 2 * margin
        inputs, outputs = x.shape[3], len(bias)
        if height % 4 or width % 4 or count * height * width % 256:
            raise ValueError(f"{count} pictures of {width}x{height} do not fill groups of tiles")
        if max(inputs, outputs) > _MAX_CHANNELS:
            raise ValueError(f"a layer has more than {_MAX_CHANNELS} channels")
        y = torch.empty(count, height, width, outputs)
        ctx.layer = _Layer(count, height, width, inputs, outputs, margin, LIMIT)
        ctx.layer.run("forward", x=x, weights=points, bias=bias, slope=slope, y=y)
        ctx.save_for_backward(x, points, slope, y)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, points, slope, y = ctx.saved_tensors
        by_x = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        by_points, (by_bias, by_slope) = torch.zeros_like(points), torch.zeros(2, y.shape[3])
        ctx.layer.run(
            "backward",
            weights=points.view(-1, x.shape[3], y.shape[3]).mT.contiguous(),
            by_y=gradients[0].contiguous(),
            by_x=by_x,
            by_weights=by_points,
            by_bias=by_bias,
            by_slope=by_slope,
        )
        if slope is None:
            return by_x, by_points, by_bias, None, None
        return by_x, by_points, by_bias, by_slope / slope.where(slope != 0, 1), None
