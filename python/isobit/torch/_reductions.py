"""The reductions whose parameters are not those of `sum`."""

import torch
from torch import Tensor

from isobit import _checks
from isobit._checks import Axes
from isobit.torch._derivatives import derivative_of
from isobit.torch._functions import _tensor
from isobit.torch._library import register
from isobit.torch._operators import _reduction, ops

for _name in ("argmax", "argmin"):
    register(_reduction(_name, derivative_of(_name, 1)))
register(_reduction("var", derivative_of("var", 1), "ddof"))
register(_reduction("std", derivative_of("std", 1), "ddof"))


def _reduced(x: Tensor, dim: Axes, keepdim: bool) -> tuple[Tensor, list[int], bool]:
    if isinstance(dim, (tuple, list)) and not dim:
        raise ValueError("dim is empty, which is all axes to PyTorch and none to NumPy")
    return x, _checks.axes("dim", dim, _tensor("x", x).ndim), _checks.flag("keepdim", keepdim)


def _spread_dtype(x: Tensor) -> torch.dtype:
    return x.dtype if x.is_floating_point() else torch.float64


def argmax(x: Tensor, dim: Axes = None, keepdim: bool = False) -> Tensor:
    """`isobit.argmax`, within transforms and traces too."""
    return ops.argmax(*_reduced(x, dim, keepdim), torch.int64)


def argmin(x: Tensor, dim: Axes = None, keepdim: bool = False) -> Tensor:
    """`isobit.argmin`, within transforms and traces too."""
    return ops.argmin(*_reduced(x, dim, keepdim), torch.int64)


def var(x: Tensor, dim: Axes = None, *, correction: float = 1, keepdim: bool = False) -> Tensor:
    """`isobit.var`, with derivatives. `correction` is ddof, and defaults to 1 as in PyTorch."""
    return ops.var(
        *_reduced(x, dim, keepdim), _spread_dtype(x), _checks.real("correction", correction)
    )


def std(x: Tensor, dim: Axes = None, *, correction: float = 1, keepdim: bool = False) -> Tensor:
    """`isobit.std`, with derivatives. `correction` is ddof, and defaults to 1 as in PyTorch."""
    return ops.std(
        *_reduced(x, dim, keepdim), _spread_dtype(x), _checks.real("correction", correction)
    )
