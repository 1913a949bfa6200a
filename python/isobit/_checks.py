"""Checks on the arguments that C's types cannot carry as they are."""

import contextlib
import functools
import operator
from collections.abc import Iterable
from typing import SupportsIndex, TypeAlias

import numpy as np

Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]


def integer(name: str, value: SupportsIndex, low: int, high: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    if not low <= number <= high:
        raise ValueError(f"{name} is {number}; it must be from {low} to {high}")
    return number


def extents(shape: Shape, name: str = "an extent") -> tuple[int, ...]:
    if type(shape) is int:
        return (integer(name, shape, 0, 2**63 - 1),)
    each = shape if isinstance(shape, Iterable) and getattr(shape, "ndim", None) != 0 else [shape]
    return tuple([integer(name, extent, 0, 2**63 - 1) for extent in each])  # type: ignore[arg-type]


def reals(**values: float) -> list[float]:
    return [real(name, value) for name, value in values.items()]


def real(name: str, value: float) -> float:
    if type(value) is float:
        return value
    if isinstance(value, str | bytes | complex | np.complexfloating):
        raise TypeError(f"{name} is {value!r}; it must be a real number")
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"{name} is {value!r}; it must be one real number") from None
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


@functools.lru_cache(typed=True)
def dtype_name(dtype: object) -> str:
    """NumPy's name for a dtype of NumPy or PyTorch, or for its name in any letter case."""
    if isinstance(dtype, type | np.dtype):
        return str(np.dtype(dtype).name)
    name = str(dtype).removeprefix("torch.")
    # A single letter's case matters: "F" is complex64.
    name = name.lower() if len(name) > 1 else name
    return name if name == "bfloat16" else np.dtype(name).name


def product_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    """That of a @ b, by NumPy's rules."""
    if a and b and a[-1] == b[-min(len(b), 2)]:
        own = a[-2:-1] + b[1:][-1:]
        if a[:-2] == b[:-2]:
            return a[:-2] + own
        with contextlib.suppress(ValueError):
            return np.broadcast_shapes(a[:-2], b[:-2]) + own
    raise no_product(a, b)


def no_product(a: tuple[int, ...], b: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"the shapes are a {a}, b {b}; they must be (..., m, k) and (..., k, n), "
        "with leading axes that broadcast"
    )
