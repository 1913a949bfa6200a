"""What the mode does with each of PyTorch's operators. It refuses any that has no row here.

A name is that of one overload, such as "max.dim" or "max.default", or of them all, such as "add".
Outside aten it has its namespace: "c10d::barrier". A row also serves the operator's in-place and
out= forms, unless those have rows of their own.
"""

import enum
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

Argument: TypeAlias = Any
Result: TypeAlias = Any
Kernel: TypeAlias = Callable[..., Result]
_Function = TypeVar("_Function", bound=Kernel)


class NotReproducibleError(NotImplementedError):
    """An operator would not give the same bits on every device."""

    __module__ = "isobit.torch"


class Unsupported(Exception):
    """A kernel raises this, with the reason, to refuse its arguments."""


class Route(enum.Enum):
    EXACT = enum.auto()
    COMPOSED = enum.auto()
    DECOMPOSED = enum.auto()


# A kernel returns this where PyTorch's own is exact for its arguments, as it is for integers.
NATIVE: Result = object()

ROWS: dict[str, Kernel | Route] = {}
WHOLE: dict[str, Kernel] = {}


def _add(rows: dict[str, Any], names: str, row: Kernel | Route) -> None:
    for name in names.split():
        qualified = name if "::" in name else f"aten::{name}"
        if qualified in rows:
            raise ValueError(f"{qualified} has a row already")
        rows[qualified] = row


def exact(names: str) -> None:
    """PyTorch's kernels give the same bits on every device. The mode adds no time to them."""
    _add(ROWS, names, Route.EXACT)


def composed(names: str) -> None:
    """PyTorch has one C++ kernel for all devices, which only calls other operators."""
    _add(ROWS, names, Route.COMPOSED)


def decomposed(names: str) -> None:
    """PyTorch's decomposition, in Python, only calls other operators."""
    _add(ROWS, names, Route.DECOMPOSED)


def kernel(names: str) -> Callable[[_Function], _Function]:
    """The function runs below autograd and tensor subclasses, so PyTorch has its derivatives.

    It has the schema's parameters and defaults, and may get a Python number for a tensor. If it
    also has `out`, the in-place form offers its first argument as that.
    """

    def add(function: _Function) -> _Function:
        _add(ROWS, names, function)
        return function

    return add


def whole(names: str) -> Callable[[_Function], _Function]:
    """The function runs above autograd, and must be made of operators that have derivatives.

    This is for an operator that PyTorch takes apart in another way on each device. Its name
    is that of one overload.
    """

    def add(function: _Function) -> _Function:
        _add(WHOLE, names, function)
        return function

    return add
