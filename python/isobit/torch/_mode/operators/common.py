"""What the kernels share."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from isobit import _core
from isobit.torch._mode import state
from isobit.torch._mode.table import NATIVE, Argument, Kernel, Result

Operand: TypeAlias = Any  # a tensor or a Python number
Dims: TypeAlias = Sequence[int] | int | None

# The extension's functions. Each takes `out` and a dtype, or None for either, before its arguments.
iso: Any = _core.kernels

HALVES = frozenset([torch.float16, torch.bfloat16])
FLOATS = HALVES | {torch.float32, torch.float64}


def is_integral(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex)


def working(dtype: torch.dtype) -> torch.dtype:
    """The dtype of the steps between a kernel's inputs and its one rounding."""
    return torch.float32 if dtype in HALVES else dtype


def widened(x: Tensor) -> Tensor:
    return x.to(working(x.dtype))


def as_float(x: Tensor) -> Tensor:
    return x.to(torch.get_default_dtype()) if is_integral(x.dtype) else x


def result_type(*operands: Operand) -> torch.dtype:
    """As in PyTorch, tensors with dimensions decide before those without, if of the same kind."""
    dtypes = {x.dtype if x.ndim else None for x in operands if isinstance(x, Tensor)}
    if dtypes and dtypes <= FLOATS and not any(isinstance(x, complex) for x in operands):
        return functools.reduce(torch.promote_types, dtypes)
    first, *others = sorted(operands, key=lambda x: -min(getattr(x, "ndim", -1), 1))
    for x in others:
        shape = (1,) * min(first.ndim, 1)
        first = torch.empty(shape, dtype=torch.result_type(first, x), device="meta")
    return first.dtype


def binary(function: Kernel, a: Operand, b: Operand, out: Tensor | None = None) -> Result:
    """An elementwise function that is exact for integers as PyTorch has it."""
    if getattr(a, "dtype", None) in FLOATS:
        return function(out, None, a, b)
    dtype = torch.result_type(a, b)
    return NATIVE if is_integral(dtype) else function(out, dtype, a, b)


def axes(x: Tensor, dims: Dims) -> tuple[int, ...] | int | None:
    """To PyTorch no axes means all, and a tensor without dimensions has an axis 0."""
    listed, count = (dims,) if isinstance(dims, int) else dims, x.ndim
    if not listed:
        return None
    for dim in listed:
        if not -(count or 1) <= dim < (count or 1):
            raise IndexError(f"dim is {dim}, but the tensor has {count} dimensions")
    return None if not count else tuple(listed) if len(listed) > 1 else listed[0]


def along(function: Kernel, dtype: torch.dtype, x: Tensor, *rest: Argument) -> Tensor:
    """For a function of rows whose result has x's shape. It is contiguous, as PyTorch's is."""
    out = torch.empty(x.shape, dtype=dtype, device=x.device)
    if x.ndim:
        return function(out, None, x, *rest)
    function(out[None], None, *[y[None] if isinstance(y, Tensor) else y for y in (x, *rest)])
    return out


def order(dtype: torch.dtype) -> str:
    return (state.settings().order or "tensor-core") if dtype in HALVES else "fma"


def require(condition: Tensor, message: str) -> None:
    """On a GPU it does not wait, and fails as PyTorch's own checks there do."""
    torch._assert_async(condition.all(), message)


def untracked(function: Kernel, *arguments: Argument) -> Tensor | None:
    """The quick way for a whole operator, where PyTorch tracks nothing. Otherwise it gives None."""
    if torch.is_grad_enabled():
        return None
    try:
        return function(None, None, *arguments)
    except (TypeError, ValueError):
        return None
