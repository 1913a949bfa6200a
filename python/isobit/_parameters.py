"""Turns a distribution's parameters into the numbers and arrays that C takes."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from isobit import _arrays, _checks
from isobit._arrays import Array
from isobit._checks import Shape

Parameter: TypeAlias = Any
"""A number, a list of numbers, or an array."""

_HOST_MEMORY = (1, 3, 11)  # DLPack's kinds: plain, and pinned by CUDA or ROCm

_NUMBERS = frozenset((float, int))


def _listed(name: str, values: Parameter, beside: Array) -> Array:
    """A list as an array, of the kind and on the device of another."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} is {values!r}; it must hold only real numbers")
    return _arrays.operand("the result", beside).holding(array).array


def _shares_gpu(value: Array, beside: Array) -> bool:
    kinds = {type(each).__module__.partition(".")[0] for each in (value, beside)}
    if len(kinds) > 1 or not hasattr(value, "__dlpack_device__"):
        return False
    device = value.__dlpack_device__()
    return device[0] not in _HOST_MEMORY and device == beside.__dlpack_device__()


def read(
    shape: Shape | None,
    out: Array | None,
    model: Array | None,
    given: dict[str, Parameter],
    integers: tuple[str, ...],
    takes_arrays: bool,
) -> tuple[Shape | None, Iterable[Parameter]]:
    """The draw's shape, and its parameters. `integers` names those that must be so.

    An array of one element is a number, unless reading it would wait for the draw's GPU.
    """
    if _NUMBERS.issuperset(map(type, given.values())):
        return shape, given.values()
    values, shapes = [], []
    beside = model if out is None else out
    for name, value in given.items():
        if value is None:
            raise TypeError(f"{name} is None; give a number or an array as {name}=")
        if isinstance(value, list | tuple | range):
            value = _listed(name, value, beside)
        extents = tuple(getattr(value, "shape", ()))
        shapes += [extents] if extents else []
        if math.prod(extents) == 1 and type(value) not in _NUMBERS:
            if takes_arrays and _shares_gpu(value, beside):
                value = value.reshape(())
            elif name in integers:
                value = _checks.integer(name, value, -(2**63), 2**64 - 1)
            else:
                value = _checks.real(name, value)
        values.append(value)
    if shape is None and out is None and shapes:
        shape = np.broadcast_shapes(*shapes)
    return shape, values


def cuts(sigmas: Parameter) -> dict[str, Parameter]:
    pair = tuple(sigmas) if _checks.is_sequence(sigmas) else ()
    if len(pair) != 2:
        raise TypeError(f"sigmas is {sigmas!r}; it must be a pair, such as (-2, 2)")
    return {"sigmas[0]": pair[0], "sigmas[1]": pair[1]}


def bounds(
    low: Parameter, high: Parameter, may_be_empty: bool
) -> tuple[bool, dict[str, Parameter]]:
    """The bounds of integers, and whether they include the upper one, as 2**64 needs."""
    if high is None:
        raise TypeError("give both low and high, as in integers(shape, low=0, high=10)")
    if type(high) is not int:
        return False, {"low": low, "high": high}
    _checks.integer("high", high, -(2**63), 2**64)
    if type(low) is int and low >= high and not may_be_empty:
        raise ValueError(f"the range is empty: low is {low} and high is {high}")
    return high == 2**64, {"low": low, "high": min(high, 2**64 - 1)}


def permuted(n: Shape | None) -> Shape | None:
    """NumPy would shuffle a list or an array, so neither may pass for a shape."""
    if _checks.is_sequence(n) and not isinstance(n, tuple):
        raise TypeError(
            f"n is a {type(n).__name__}; it must be a length, or a shape as a tuple. "
            "To shuffle an array x, write x[permutation(len(x))]"
        )
    return n


def weights(
    shape: Shape | None, out: Array | None, model: Array | None, p: Parameter
) -> tuple[Shape | None, Array]:
    """A choice's shape, which by default has one value for each row of weights, and those."""
    if isinstance(p, list | tuple | range):
        p = _listed("p", p, model if out is None else out)
    if not hasattr(p, "shape"):
        raise TypeError(f"p is {p!r}; it must be a list or an array of weights")
    return (tuple(p.shape[:-1]) if shape is None and out is None else shape), p
