"""Sums in parts, which have the bits of the whole's sum and cumsum however it was cut."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterable

import numpy as np

from isobit import _arrays, _checks, _core
from isobit._arrays import Array, Operand


@dataclasses.dataclass(frozen=True)
class PartialSum:
    """A few totals that stand for places `start` to `stop` of a whole. `partial_sum` makes one.

    `a + b` merges two, if one starts where the other stops. A pickle holds no framework or device,
    so one that was sent elsewhere gives NumPy arrays.
    """

    data: bytes = dataclasses.field(repr=False)
    """As the C functions take it."""
    start: int
    stop: int
    shape: tuple[int, ...]
    """Of the sum."""
    dtype: str
    """Of the sum."""
    _model: Operand | None = dataclasses.field(default=None, repr=False, compare=False)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return PartialSum, (self.data, self.start, self.stop, self.shape, self.dtype)

    def __add__(self, other: "PartialSum") -> "PartialSum":
        if not isinstance(other, PartialSum):
            return NotImplemented
        if (self.shape, self.dtype) != (other.shape, other.dtype):
            raise ValueError(
                f"one partial sum is {self.dtype} {self.shape}, "
                f"and the other {other.dtype} {other.shape}"
            )
        return PartialSum(
            _core.partial_merge(self.data, other.data),
            min(self.start, other.start),
            max(self.stop, other.stop),
            self.shape,
            self.dtype,
            self._model or other._model,
        )


def _other_extents(x: Operand, axis: int) -> tuple[int, ...]:
    if not x.shape:
        raise ValueError("the shard has shape (); it must have the axis that was cut")
    axis = _checks.integer("axis", axis, -len(x.shape), len(x.shape) - 1) % len(x.shape)
    return x.shape[:axis] + x.shape[axis + 1 :]


def partial_sum(shard: Array, offset: int, axis: int = 0, *, dtype: object = None) -> PartialSum:
    """The partial sum of a float `shard` that starts at `offset` along the whole's `axis`.

    `dtype` is that of the finished sum, as for `sum`. On a GPU, the call waits for its result.
    """
    x = _arrays.operand("shard", shard)
    shape = _other_extents(x, axis)
    start = _checks.integer("offset", offset, 0, 2**40)
    stop = start + x.shape[axis]
    name = x.dtype if dtype is None else _checks.dtype_name(dtype)
    if "float" not in name:
        raise TypeError(f"the sum is {name}; it must be a real float. Integers add in any order")
    wide = "float64" in (x.dtype, name)
    data = x.call(_core.partial_sum, x, axis, start, stop, math.prod(shape), wide)
    assert isinstance(data, bytes)
    return PartialSum(data, start, stop, shape, name, x.new((0,)))


def merge_sums(
    partials: Iterable[PartialSum], *, length: int | None = None, out: Array | None = None
) -> Array:
    """The whole's sum, bit for bit, from partial sums in any order.

    A gap or an overlap raises ValueError. Pass the whole's `length`, and so does a missing end.
    """
    given = [partials] if isinstance(partials, PartialSum) else list(partials)
    if not given or not all(isinstance(each, PartialSum) for each in given):
        raise TypeError("merge_sums takes one or more results of partial_sum")
    whole = functools.reduce(operator.add, sorted(given, key=lambda p: (p.start, p.stop)))
    if out is None:
        y = (whole._model or _arrays.operand("out", np.empty(0))).new(whole.shape, whole.dtype)
    else:
        y = _checked_out(out, whole.shape, whole.dtype)
    length = whole.stop if length is None else _checks.integer("length", length, 0, 2**40)
    return y.write(_core.partial_finish, whole.data, length)


def _checked_out(out: Array, shape: tuple[int, ...], dtype: object) -> Operand:
    y = _arrays.output(out, dtype)
    if y.shape != shape:
        raise ValueError(f"out has shape {y.shape}, but the result has shape {shape}")
    return y


def resumed_cumsum(
    shard: Array, axis: int, exclusive: bool, after: PartialSum, dtype: object, out: Array
) -> Array:
    if not isinstance(after, PartialSum):
        raise TypeError(f"after is a {type(after).__name__}; pass a result of partial_sum")
    x = _arrays.operand("x", shard)
    if _other_extents(x, axis) != after.shape:
        raise ValueError(
            f"x has shape {x.shape}; without axis {axis}, it must be the sum's, {after.shape}"
        )
    if out is None:
        y = x.new(None, None if dtype is None else _checks.dtype_name(dtype))
    else:
        y = _checked_out(out, x.shape, dtype)
    return y.write(_core.cumsum_resume, x, axis, _checks.flag("exclusive", exclusive), after.data)
