"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of Shampoo's preconditioner."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM_DECAY = 0.95
_VARIANCE_DECAY = 0.99
_COVARIANCE_DECAY = 0.995
_REFRESH_STEPS = 100
_EARLY_REFRESH_STEPS = 20  # while the gradients still change fast


class _Basis:
    """The eigenvectors of the gradient's covariance along one side of a matrix."""

    def __init__(self, size: int) -> None:
        self.covariance = torch.zeros(size, size)
        self.vectors = torch.eye(size)

    def observe(self, gradient: Tensor) -> None:
        decay = _COVARIANCE_DECAY
        self.covariance.addmm_(gradient, gradient.T, beta=decay, alpha=1 - decay)

    def refresh(self) -> Tensor:
        """Recompute the vectors; returns the matrix that carries variances to the new basis."""
        old = self.vectors
        self.vectors = torch.linalg.eigh(self.covariance.double()).eigenvectors.float()
        return (self.vectors.T @ old).square()


class _Matrix:
    """The state of one parameter, seen as a matrix with a row for each output."""

    def __init__(self, parameter: Tensor) -> None:
        self.parameter = parameter
        self.momentum = torch.zeros(parameter.flatten(1).shape)
        self.variance = torch.zeros_like(self.momentum)
        self.rows, self.columns = (_Basis(size) for size in self.momentum.shape)

    def direction(self, refresh: bool) -> Tensor:
        assert self.parameter.grad is not None
        gradient = self.parameter.grad.flatten(1)
        self.rows.observe(gradient)
        self.columns.observe(gradient.T)
        if refresh:
            self.variance = self.rows.refresh() @ self.variance @ self.columns.refresh().T
        left, right = self.rows.vectors, self.columns.vectors
        self.momentum.lerp_(gradient, 1 - _MOMENTUM_DECAY)
        self.variance.lerp_((left.T @ gradient @ right).square(), 1 - _VARIANCE_DECAY)
        scaled = (left.T @ self.momentum @ right) / (self.variance.sqrt() + 1e-8)
        return (left @ scaled @ right.T).view(self.parameter.shape)


class Soap:
    """The optimiser. Every parameter needs at least two dimensions."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        self.matrices = [_Matrix(parameter) for parameter in parameters]
        self.weight_decay = weight_decay
        self.steps = 0

    def step(self, rate: float) -> None:
        """Apply the parameters' gradients, and clear them."""
        refresh = self.steps % (_REFRESH_STEPS if self.steps > 400 else _EARLY_REFRESH_STEPS) == 0
        self.steps += 1
        debias = (1 - _VARIANCE_DECAY**self.steps) ** 0.5 / (1 - _MOMENTUM_DECAY**self.steps)
        with torch.no_grad():
            for matrix in self.matrices:
                matrix.parameter.mul_(1 - rate * self.weight_decay)
                matrix.parameter.sub_(matrix.direction(refresh), alpha=rate * debias)
                matrix.parameter.grad = None
