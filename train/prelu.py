"""PReLU with a vectorised gradient. PyTorch's own is scalar on CPUs: a third of a step."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    """As torch.nn.functional.prelu, for [N, C, H, W]; fastest with channels last."""
    result: Tensor = _PRelu.apply(x, slope)  # type: ignore[no-untyped-call]
    return result


class _PRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return _from_rows(functional.prelu(_rows(x), slope.repeat(x.shape[3])), x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        x, slope = ctx.saved_tensors
        rows, gradient, width = _rows(x), _rows(gradients[0]), x.shape[3]
        positive = torch.ops.aten.threshold_backward(gradient, rows, 0)
        negative = gradient - positive
        by_input = positive.addcmul_(negative, slope.repeat(width))
        by_slope = negative.mul_(rows).sum(0).view(width, -1).sum(0)
        return _from_rows(by_input, x), by_slope


def _rows(x: Tensor) -> Tensor:
    """[N * H, W * C]: long rows keep the vector units full when channels are few."""
    return x.permute(0, 2, 3, 1).reshape(-1, x.shape[3] * x.shape[1])


def _from_rows(rows: Tensor, like: Tensor) -> Tensor:
    count, channels, height, width = like.shape
    return rows.view(count, height, width, channels).permute(0, 3, 1, 2)
