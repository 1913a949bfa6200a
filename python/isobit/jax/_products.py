"""matmul, plain and in groups. Its gradients are products in the same order, in one part."""

import math
from typing import NamedTuple

import numpy as np

from isobit import _checks
from isobit._arrays import Array
from isobit.jax import _ffi
from isobit.jax._arguments import array, array_or_none, asked
from isobit.jax._basics import aligned, converted, expanded, in_a_loop, summed_to, with_rank
from isobit.jax._primitive import Argument, Operator, each


class _Product(NamedTuple):
    """The operator's arguments. A factor that is flipped stands for its transpose."""

    a: Array
    b: Array
    bias: Array | None = None
    group_ends: Array | None = None
    flips: tuple[bool, bool] = (False, False)
    order: str = "fma"
    parts: int = 1
    dtype: str | None = None


def _run(*arguments: Argument) -> list[Array]:
    p = _Product(*arguments)
    a, b = (_ffi.Transposed(x) if flip else x for x, flip in zip(p[:2], p.flips, strict=True))
    return _ffi.call("matmul", p.dtype, a, b, p.bias, p.group_ends, p.order, p.parts)


def _batched(op: Operator, is_batched: list[bool], *arguments: Argument) -> Array:
    if _Product(*arguments).group_ends is not None:
        return in_a_loop(op, is_batched, *arguments)
    p = _Product(*aligned(is_batched, arguments))
    if p.bias is not None and not any(is_batched[:2]):  # a bias alone cannot make a batch
        p = p._replace(a=expanded(p.a, (len(p.bias), *with_rank(p.a, p.bias.ndim - 1).shape)))
    return op(*p)


def _summed_product(p: _Product, shape: tuple[int, ...]) -> Array:
    """The product, summed down to `shape`. The axes to be summed over become part of k."""
    batch = np.broadcast_shapes(p.a.shape[:-2], p.b.shape[:-2])
    held = (1,) * (len(batch) + 2 - len(shape)) + shape[:-2]
    summed = [axis for axis, size in enumerate(batch) if held[axis] != size]
    if not summed:
        return _MATMUL(*p).reshape(shape)
    kept = [axis for axis in range(len(batch)) if axis not in summed]

    def folded(x: Array, k_is_last: bool) -> Array:
        last_two = (len(batch) + k_is_last, len(batch) + (not k_is_last))
        x = expanded(x, (*batch, *x.shape[-2:])).transpose(*kept, *summed, *last_two)
        return x.reshape(*x.shape[: len(kept)], math.prod(x.shape[len(kept) : -1]), x.shape[-1])

    a, b = folded(p.a, not p.flips[0]), folded(p.b, p.flips[1])
    return _MATMUL(*p._replace(a=a, b=b, flips=(True, False))).reshape(shape)


def _gradient(place: int, dc: Array, *arguments: Argument) -> Array:
    p = _Product(*arguments)
    if place == 2:
        return summed_to(dc, p.bias)
    x, dc = arguments[place], converted(dc, p.a.dtype)
    if place == 0:
        g = _Product(dc, p.b, None, p.group_ends, (False, not p.flips[1]), p.order)
    else:
        g = _Product(p.a, dc, None, p.group_ends, (not p.flips[0], False), p.order)
    # The library cuts only the rows of its first factor, or k.
    has_cut_columns = p.group_ends is not None and p.b.ndim == 2 and place == 0
    if p.flips[place] or has_cut_columns:
        g = g._replace(a=g.b, b=g.a, flips=(not g.flips[1], not g.flips[0]))
    if p.group_ends is None:
        return _summed_product(g, x.shape)
    return _MATMUL(*g).mT if has_cut_columns and not p.flips[0] else _MATMUL(*g)


_MATMUL: Operator = Operator("matmul", _run, _batched, each(_gradient))


def matmul(
    a: Array,
    b: Array,
    *,
    bias: Array | None = None,
    order: str = "fma",
    parts: int = 1,
    group_ends: Array | None = None,
    dtype: object = None,
) -> Array:
    """`isobit.matmul`, for JAX."""
    a, b, bias = array("a", a), array("b", b), array_or_none("bias", bias)
    ends, parts = (
        array_or_none("group_ends", group_ends),
        _checks.integer("parts", parts, 1, 2**31 - 1),
    )
    result = _ffi.check("matmul", asked(dtype), a, b, bias, ends, order, parts)
    if bias is not None:
        bias = bias[..., None] if b.ndim == 1 else bias
        bias = bias[..., None, :] if a.ndim == 1 and bias.ndim else bias
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    p = _Product(a, b, bias, ends, order=order, parts=parts, dtype=result.dtype)
    return _MATMUL(*p).reshape(result.shape)
