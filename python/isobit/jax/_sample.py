"""Draws tokens, and finds the greatest values."""

import math

import jax
import jax.numpy as jnp

from isobit import _checks
from isobit._arrays import Array
from isobit._sample import _word
from isobit.jax import _ffi
from isobit.jax._arguments import array, asked, is_key, parameter, words
from isobit.jax._basics import along_axis, as_bits, from_bits, stacked, with_rank
from isobit.jax._primitive import Argument, Operator, Result, each, is_array


def _index_dtype(dtype: object) -> str:
    return asked(dtype) or str(jax.dtypes.canonicalize_dtype("int64"))


def _run_sample(logits: Array, dtype: str, with_logprobs: bool, *rest: Argument) -> list[Array]:
    """No parameter is left without axes. The CPU would take that for a number, and refuse an
    invalid one, where a GPU gives -1."""
    shape = _ffi.check("sample", dtype, logits, None, *rest).shape
    _ffi.check(
        "sample", dtype, _ffi.emptied(logits, logits.shape[-1:]), None, *map(_ffi.emptied, rest)
    )
    logits, rest = with_rank(logits, 2), tuple(with_rank(x, 1) if is_array(x) else x for x in rest)
    logprobs = _ffi.result(logits.shape[:-1], "float32") if with_logprobs else None
    return [y.reshape(shape) for y in _ffi.call("sample", dtype, logits, logprobs, *rest)]


def _batched_sample(op: Operator, is_batched: list[bool], *arguments: Argument) -> Result:
    logits, *rest = stacked(is_batched, arguments, places=[0])
    pairs = zip(rest, is_batched[1:], strict=True)
    return op(logits, *[with_rank(x, logits.ndim - 1, 1) if batched else x for x, batched in pairs])


_SAMPLE = Operator("sample", _run_sample, _batched_sample)


def sample(
    logits: Array,
    *,
    keys: Array | int,
    positions: Array | int | None = None,
    temperature: Array | float = 1.0,
    top_k: Array | int = 0,
    top_p: Array | float = 1.0,
    min_p: Array | float = 0.0,
    return_logprobs: bool = False,
    dtype: object = None,
) -> Result:
    """`isobit.sample`, for JAX. `keys` may also be keys of jax.random."""
    logits = array("logits", logits)
    if is_key(keys) and positions is None and jnp.size(keys) < math.prod(logits.shape[:-1]):
        raise ValueError(
            f"keys has shape {jnp.shape(keys)}, so rows of logits {logits.shape} would share a "
            "random number; split the key, or give positions"
        )
    source = {"keys": keys, "positions": 0 if positions is None else positions}
    cuts = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    return _SAMPLE(
        logits,
        _index_dtype(dtype),
        _checks.flag("return_logprobs", return_logprobs),
        *[(_word if isinstance(x, int) else words)(name, x) for name, x in source.items()],
        *[parameter(name, x) for name, x in cuts.items()],
    )


def _run_topk(x: Array, axis: int, k: int, largest: bool, index_dtype: str) -> list[Array]:
    indices = _ffi.check("topk_indices", index_dtype, x, k, axis)
    return _ffi.call("topk", None, x, k, axis, largest, indices)


def _run_put(values: Array, indices: Array, axis: int, length: int) -> list[Array]:
    bits = as_bits(values)
    zeros = jnp.zeros((*bits.shape[:axis], length, *bits.shape[axis + 1 :]), bits.dtype)
    return [from_bits(jnp.put_along_axis(zeros, indices, bits, axis, inplace=False), values.dtype)]


def _run_take(x: Array, indices: Array, axis: int) -> list[Array]:
    return [from_bits(jnp.take_along_axis(as_bits(x), indices, axis), x.dtype)]


_PUT: Operator = Operator(
    "put",
    _run_put,
    along_axis(2),
    each(lambda _, dy, values, indices, axis, length: _TAKE(dy, indices, axis)),
    kept=(1,),
)
_TAKE: Operator = Operator(
    "take",
    _run_take,
    along_axis(2),
    each(lambda _, dy, x, indices, axis: _PUT(dy, indices, axis, x.shape[axis])),
    kept=(1,),
)
_TOPK = Operator(
    "topk",
    _run_topk,
    along_axis(1),
    each(lambda _, dy, y, x, axis, *rest: _PUT(dy[0], y[1], axis, x.shape[axis])),
    kept=(),
    keeps_result=True,
)


def topk(
    x: Array, k: int, axis: int = -1, *, largest: bool = True, index_dtype: object = None
) -> tuple[Array, Array]:
    """`isobit.topk`, for JAX. The gradient of each value goes to its index."""
    x, k = array("x", x), _checks.integer("k", k, -(2**63), 2**63 - 1)
    _ffi.check("topk_indices", None, x, k, axis)
    axis = _checks.integer("axis", axis, -x.ndim, x.ndim - 1) % x.ndim
    values, indices = _TOPK(x, axis, k, _checks.flag("largest", largest), _index_dtype(index_dtype))
    return values, indices
