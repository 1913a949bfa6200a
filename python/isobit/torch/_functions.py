"""The functions that users call. Each checks its arguments, and calls an operator of the table."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from isobit import _checks, _core
from isobit._checks import Axes
from isobit.torch._operators import ops


def _tensor(name: str, x: Tensor) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"{name} is a {type(x).__name__}; pass a PyTorch tensor")
    if x.is_nested:
        raise ValueError(f"{name} is a nested tensor; pass each part of {name}.unbind()")
    return x


def _dtype(dtype: object) -> torch.dtype:
    return dtype if isinstance(dtype, torch.dtype) else getattr(torch, _checks.dtype_name(dtype))


def astype(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`isobit.astype`, with derivatives."""
    return ops.astype(_tensor("x", x), _dtype(dtype))


def cumsum(
    x: Tensor,
    dim: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`isobit.cumsum`, with derivatives. Integers and bools default to int64, as in PyTorch."""
    x = _tensor("x", x)
    if dtype is None:
        dtype = x.dtype if x.is_floating_point() or x.is_complex() else torch.int64
    dim = _checks.integer("dim", dim, -(2**31), 2**31 - 1)
    flags = _checks.flag("exclusive", exclusive), _checks.flag("reverse", reverse)
    return ops.cumsum(x, dim, *flags, _dtype(dtype))


def powc(x: Tensor, exponent: float | Tensor) -> Tensor:
    """`isobit.powc`, with derivatives. The exponent may be a tensor of one element."""
    if not isinstance(exponent, Tensor):
        return ops.powc(_tensor("x", x), _checks.real("exponent", exponent))
    if exponent.numel() != 1:
        raise TypeError(f"exponent has shape {tuple(exponent.shape)}; it must be one real number")
    return ops.powc_tensor(_tensor("x", x), exponent.reshape(()))


def _promoted_float(name: str, inputs: tuple[Tensor | float, ...]) -> torch.dtype:
    """As in PyTorch, tensors with dimensions decide first, then those without, and then numbers."""
    floats = [x for x in inputs if isinstance(x, Tensor) and x.is_floating_point()]
    if floats:
        deciding = [x for x in floats if x.ndim] or floats
        return functools.reduce(torch.promote_types, [x.dtype for x in deciding])
    if all(isinstance(x, (Tensor, int)) for x in inputs):
        raise TypeError(f"{name} gives real floats, but no input is one; convert one with astype")
    return torch.float32


def _input(x: Tensor | float, device: torch.device) -> Tensor:
    if isinstance(x, Tensor):
        return _tensor("an input", x)
    if isinstance(x, int) and -(2**63) <= x < 2**63:
        return torch.full((), x, dtype=torch.int64, device=device)
    return torch.full((), _checks.real("an input", x), dtype=torch.float64, device=device)


def _elementwise(name: str, count: int) -> Callable[..., Tensor]:
    op = getattr(ops, name)

    def function(*inputs: Tensor | float) -> Tensor:
        if len(inputs) != count:
            raise TypeError(f"{name} takes {count} inputs, but got {len(inputs)}")
        devices = [x.device for x in inputs if isinstance(x, Tensor)]
        if not devices:
            raise TypeError(f"{name} needs a PyTorch tensor among its inputs")
        return op(*[_input(x, devices[0]) for x in inputs], _promoted_float(name, inputs))

    return function


def _reduction(name: str) -> Callable[..., Tensor]:
    op = getattr(ops, name)
    # PyTorch sums unsigned integers in int64, where NumPy has uint64.
    defaults = {
        getattr(torch, each): getattr(torch, "int64" if wide == "uint64" != each else wide)
        for each in _checks.DTYPES
        for wide in [_core.reduction_dtype(name, each)]
    }

    def function(
        x: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
    ) -> Tensor:
        if isinstance(dim, (tuple, list)) and not dim:
            raise ValueError("dim is empty, which is all axes to PyTorch and none to NumPy")
        axes = _checks.axes("dim", dim, _tensor("x", x).ndim)
        dtype = defaults.get(x.dtype, x.dtype) if dtype is None else _dtype(dtype)
        return op(x, axes, _checks.flag("keepdim", keepdim), dtype)

    return function


def _gelu(x: Tensor, /, *, approximate: str = "none") -> Tensor:
    return _elementwise(_checks.gelu_form(approximate), 1)(x)


LISTED = {name: _elementwise(name, count) for name, count in _core.elementwise.items()}
LISTED["gelu"] = _gelu
LISTED |= {name: _reduction(name) for name in _core.reductions}
for _name, _function in LISTED.items():
    _function.__name__ = _function.__qualname__ = _name
    _function.__doc__ = f"`isobit.{_name}`, with derivatives."
    _function.__module__ = "isobit.torch"
