"""Draws tokens, and finds the greatest values. The extension checks the arguments."""

from isobit import _core
from isobit._arrays import Array


def _pair(out: Array) -> tuple[Array, Array]:
    if out is None:
        return None, None
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError(f"out is a {type(out).__name__}; for two results, pass a pair of arrays")
    return out[0], out[1]


def _word(name: str, value: Array | int) -> Array | int:
    """An integer as the int64 of the same bits. An array stays as it is."""
    if not isinstance(value, int):
        return value
    if not -(2**63) <= value < 2**64:
        raise ValueError(f"{name} is {value}; it must fit int64 or uint64")
    return value - 2**64 if value >= 2**63 else value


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
    out: Array | None = None,
) -> Array:
    """Draws a token from each row of `logits`, the same one on every device and in any batch.

    A row's draw comes from its key and position: say a request's seed, and the number of tokens
    that it has so far. Those and the four parameters are each a number, or an array that has one
    for each row. The temperature applies first, then top_k, top_p and min_p.

    Tokens are int64, or int32 if `dtype` asks. A row gives -1 if it has a NaN, no logit above -inf,
    or an invalid parameter in an array. With `return_logprobs`, the result and `out` are pairs: the
    tokens, and the float32 log of the probability that each was drawn with.
    """
    logprobs = None
    if return_logprobs:
        out, logprobs = _pair(out)
        logprobs = _core.sample_logprobs(logprobs, None, logits)
    keys, positions = _word("keys", keys), _word("positions", 0 if positions is None else positions)
    tokens = _core.sample(
        out, dtype, logits, logprobs, keys, positions, temperature, top_k, top_p, min_p
    )
    return (tokens, logprobs) if return_logprobs else tokens


def topk(
    x: Array,
    k: int,
    axis: int = -1,
    *,
    largest: bool = True,
    index_dtype: object = None,
    out: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """The k greatest values along `axis` and their indices, from the greatest down.

    The lower index wins a tie. Both zeros are equal, and NaN is above +inf. Without `largest`, it
    gives the least values, from the least up. Indices are int64, or int32 if `index_dtype` asks.
    """
    values, indices = _pair(out)
    indices = _core.topk_indices(indices, index_dtype, x, k, axis)
    return _core.topk(values, None, x, k, axis, largest, indices), indices
