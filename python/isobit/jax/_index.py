"""index_add, and the selection that is its transpose. Each is the other's gradient."""

import jax.numpy as jnp

from isobit import _checks
from isobit._arrays import Array
from isobit.jax import _ffi
from isobit.jax._arguments import array, axis_of
from isobit.jax._basics import as_bits, from_bits, in_a_loop, stacked
from isobit.jax._primitive import Argument, Operator, Result, each

# Both operators start their arguments with x, index and axis.


def _batched(op: Operator, is_batched: list[bool], *arguments: Argument) -> Result:
    """The library takes one index for a whole call."""
    if is_batched[1]:
        return in_a_loop(op, is_batched, *arguments)
    x, index, axis, *values = stacked(is_batched, arguments, (0, *range(3, len(arguments))))
    return op(x, index, axis + 1, *values)


def _run_add(x: Array, index: Array, axis: int, values: Array) -> list[Array]:
    status = _ffi.result((), "int64")  # with it, the call does not wait
    return _ffi.call("index_add", None, x, index, values, axis, status, in_place=True)[:1]


def _is_outside(index: Array, length: int) -> Array:
    return (index < 0) | (index > min(length - 1, jnp.iinfo(index.dtype).max))


def _run_select(x: Array, index: Array, axis: int) -> list[Array]:
    """As nothing is added if an index is out of range, nothing is selected."""
    if not x.shape[axis]:
        return [jnp.zeros((*x.shape[:axis], len(index), *x.shape[axis + 1 :]), x.dtype)]
    bits = jnp.take(as_bits(x), index, axis, mode="clip")
    return [from_bits(jnp.where(_is_outside(index, x.shape[axis]).any(), 0, bits), x.dtype)]


_ADD: Operator = Operator(
    "index_add",
    _run_add,
    _batched,
    each(lambda place, dy, x, index, axis, values: _SELECT(dy, index, axis) if place else dy),
    kept=(1,),
)
_SELECT: Operator = Operator(
    "index_select",
    _run_select,
    _batched,
    each(lambda _, dy, x, index, axis: _ADD(jnp.zeros(x.shape, x.dtype), index, axis, dy)),
    kept=(1,),
)


def index_add(
    x: Array, index: Array, values: Array, axis: int = 0, *, return_status: bool = False
) -> Result:
    """`isobit.index_add`, for JAX. It gives a new array, and never waits.

    So it cannot raise an error for an index that is negative or too large. Nothing is added then.
    `return_status` also gives 0, or 1 + j for the first index[j] that is out of range.
    """
    x, index = array("x", x), array("index", index)
    axis = axis_of(x, axis)
    y = _ADD(x, index, axis, array("values", values))
    if not _checks.flag("return_status", return_status):
        return y
    is_outside = _is_outside(index, x.shape[axis])
    return y, jnp.concatenate([~is_outside.any(keepdims=True), is_outside]).argmax()
