"""What the routines share on their way to C."""

import functools
from collections.abc import Callable
from numbers import Complex, Number, Real
from typing import TypeAlias

import numpy as np

from isobit import _arrays, _checks, _core, _devices
from isobit._arrays import Array, Operand
from isobit.blas import _library

Scalar: TypeAlias = complex | Array
"""A number, or an array of one element. One on a GPU is read there, without waiting."""

_FLAGS = {"lower": 1, "unit": 2, "right": 4, "transpose": 8, "conjugate": 16, "conjugate_b": 32}


@functools.cache
def routine(name: str) -> Callable[..., object]:
    return functools.partial(_library.call, getattr(_core, f"blas_{name}"))


def flags(**options: bool) -> int:
    for name, value in options.items():
        if value not in (False, True):  # BLAS's letters would all count as true
            raise TypeError(f"{name} is {value!r}; it must be True or False")
    return sum(_FLAGS[name] for name, value in options.items() if value)


def width(name: str, value: int) -> int:
    return _checks.integer(name, value, 0, 2**31 - 2)


def inputs(**arrays: Array) -> list[Operand]:
    return [_arrays.operand(name, array) for name, array in arrays.items()]


def _number(name: str, value: object) -> complex:
    if type(value) is not float and isinstance(value, Complex) and not isinstance(value, Real):
        real = _checks.real(f"{name}.real", value.real)
        return complex(real, _checks.real(f"{name}.imag", value.imag))
    return complex(_checks.real(name, value))


def scalar(name: str, value: Scalar, beside: Operand) -> object:
    if isinstance(value, Number):
        return _number(name, value)
    if not hasattr(value, "shape"):
        raise TypeError(f"{name} is {value!r}; it must be a number, or an array of one element")
    element = _arrays.operand(name, value)
    if any(extent != 1 for extent in element.shape):
        raise ValueError(f"{name} has shape {element.shape}; it must be one value")
    if element.device == _devices.CPU:
        return _number(name, element.array.item())
    if element.device != beside.device:
        raise ValueError(
            f"{name} is on {_devices.name_of(element.device)}, "
            f"but the arrays are on {_devices.name_of(beside.device)}"
        )
    return element


def batch(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """What they broadcast to. If they do not, C says so, with the whole shapes."""
    try:
        return np.broadcast_shapes(*shapes) if any(shapes) else ()
    except ValueError:
        return shapes[0]


def output(
    out: Array | None,
    like: Operand,
    shape: tuple[int, ...],
    beta: object = 0,
    *,
    dtype: str | None = None,
    zeros: bool = False,
) -> Operand:
    if out is not None:
        return _arrays.output(out)
    if beta != 0:
        raise ValueError("beta scales out, so it must be 0 when out is not given")
    result = like.new(shape, dtype)
    return result.assign(0) if zeros else result


def write(name: str, result: Operand, operands: list[Operand], *rest: object) -> Array:
    return result.write(routine(name), *operands, *rest)


def product(
    name: str,
    operands: list[Operand],
    shape: tuple[int, ...],
    alpha: Scalar,
    beta: Scalar,
    out: Array | None,
    *rest: object,
    zeros: bool = False,
) -> Array:
    """out = alpha * (some product of the operands) + beta * out, which if new has `shape`."""
    first = operands[0]
    scalars = scalar("alpha", alpha, first), scalar("beta", beta, first)
    return write(
        name, output(out, first, shape, scalars[1], zeros=zeros), operands, *scalars, *rest
    )
