"""Attention, and its fused gradients."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import jax.numpy as jnp
import numpy as np

from isobit import _checks
from isobit._arrays import Array
from isobit._attention import window_size
from isobit.jax import _ffi
from isobit.jax._arguments import array, array_or_none, asked
from isobit.jax._basics import SUM, batch_size, converted, expanded, in_a_loop, with_rank
from isobit.jax._primitive import Argument, Operator, Result, is_array


class _Attending(NamedTuple):
    """Both operators' first arguments, in the order of the extension's rows."""

    q: Array
    k: Array
    v: Array
    mask: Array
    causal: bool
    window: int
    scale: float | None
    starts: Array
    lengths: Array
    pages: Array
    order: str | None


_COUNT = len(_Attending._fields)
_CACHE, _MASK = (1, 2), 3


def _run(*arguments: Argument) -> list[Array]:
    q, dtype = arguments[0], arguments[-1]
    lse = _ffi.result(q.shape[:3], "float64" if q.dtype == np.float64 else "float32")
    return _ffi.call("attention", dtype, *arguments[:-1], lse)


def _run_backward(*arguments: Argument) -> list[Array]:
    """Gives dq, dk, dv and, if the last argument asks, the gradient of the scores."""
    a, (lse, y, dy, dlse, with_scores) = _Attending(*arguments[:_COUNT]), arguments[_COUNT:]
    dk, dv = (_ffi.result(x.shape, x.dtype) for x in (a.k, a.v))
    scores = _ffi.result((*lse.shape, a.k.shape[2]), lse.dtype) if with_scores else None
    return _ffi.call("attention_backward", None, *a, lse, y, dy, dlse, dk, dv, scores)


def _batched(op: Operator, is_batched: list[bool], *arguments: Argument) -> Result:
    """The examples join the batch, unless each has a paged cache of its own."""
    is_paged = _Attending(*arguments[:_COUNT]).pages is not None
    if is_paged and any(is_batched[place] for place in _CACHE):
        return in_a_loop(op, is_batched, *arguments)
    size, batch = batch_size(is_batched, arguments), arguments[0].shape[is_batched[0]]

    def joined(place: int, x: Argument) -> Argument:
        if not is_array(x) or (is_paged and place in _CACHE):
            return x
        x = x if is_batched[place] else x[None]
        if place == _MASK and x.shape[:2] == (1, 1):
            return x.reshape(x.shape[1:])
        return expanded(x, (size, batch, *x.shape[2:])).reshape(size * batch, *x.shape[2:])

    results = op(*[joined(place, x) for place, x in enumerate(arguments)])
    return tuple(y.reshape(size, batch, *y.shape[1:]) for y in results)


def _mask_gradient(scores: Array, mask: Array) -> Array:
    """A mask that all queries share is summed over those first."""
    if mask.shape[2] == 1:
        scores = SUM(scores, (2,), True, scores.dtype.name)
    return SUM(scores, tuple(d for d in range(4) if mask.shape[d] == 1), True, mask.dtype.name)


def _gradients(places: Sequence[int], d: Result, results: Result, *rest: Argument) -> list[Array]:
    a, (y, lse), (dy, dlse) = _Attending(*rest[:_COUNT]), results, d
    if a.pages is not None:
        raise NotImplementedError("attention with a paged cache has no derivatives")
    dy = jnp.zeros(y.shape, a.q.dtype) if dy is None else converted(dy, a.q.dtype)
    found = _BACKWARD(*a, lse, y, dy, dlse, _MASK in places)
    return [_mask_gradient(found[p], a.mask) if p == _MASK else found[p] for p in places]


def _refuse_more(*_: object) -> NoReturn:
    raise NotImplementedError("isobit.jax.attention has no forward mode, and no second derivative")


_ATTENTION = Operator("attention", _run, _batched, _gradients, keeps_result=True)
_BACKWARD = Operator("attention's gradient", _run_backward, _batched, _refuse_more)


def attention(
    q: Array,
    k: Array,
    v: Array,
    *,
    mask: Array | None = None,
    causal: bool = False,
    window: int | None = None,
    scale: float | None = None,
    starts: Array | None = None,
    lengths: Array | None = None,
    pages: Array | None = None,
    order: str | None = None,
    return_lse: bool = False,
    dtype: object = None,
) -> Result:
    """`isobit.attention`, for JAX. The arrays are (batch, heads, length, size).

    It has gradients for q, k, v and a float mask, but none with a paged cache.
    """
    if order is not None:
        _checks.order(order)
    results = _ATTENTION(
        *(array("q", q), array("k", k), array("v", v)),
        None if mask is None else with_rank(array("mask", mask), 4),
        *(_checks.flag("causal", causal), window_size(window)),
        None if scale is None else _checks.real("scale", scale),
        *(array_or_none("starts", starts), array_or_none("lengths", lengths)),
        *(array_or_none("pages", pages), order, asked(dtype)),
    )
    return results if _checks.flag("return_lse", return_lse) else results[0]
