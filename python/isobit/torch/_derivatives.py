"""The derivatives of the library's elementwise functions and reductions, on tensors."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from isobit._derivatives import LINEAR, PARTIALS, Partial
from isobit.torch._steps import _Steps


class Derivative(NamedTuple):
    """A partial gives d times the result's derivative by one input, element by element.

    It serves forward and reverse mode. For an elementwise function, it takes (d, *inputs), and d
    has the result's shape. For a reduction, it takes (d, x, axes), and d has the shape of x. Build
    it from torch.ops.isobit, so that it has the same bits on every device.
    """

    partials: tuple[Callable[..., Tensor], ...]
    linear: bool = False
    """The partials read only the shapes and dtypes of the inputs."""


def _on_tensors(name: str, partial: Partial) -> Partial:
    def bound(d: Tensor, *arguments: object) -> Tensor:
        if name == "mean" and d.is_complex():
            return torch.view_as_complex(bound(torch.view_as_real(d.resolve_conj()), *arguments))
        return partial(_Steps(d, *arguments), d, *arguments)

    return bound


def derivative_of(name: str, count: int) -> Derivative:
    def refuse(*_: object) -> Tensor:
        raise NotImplementedError(f"isobit.torch.{name} has no derivative")

    if name not in PARTIALS:
        return Derivative((refuse,) * count, linear=True)
    return Derivative(tuple(_on_tensors(name, each) for each in PARTIALS[name]), name in LINEAR)
