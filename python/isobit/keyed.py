"""Draws without a generator, for a batch of requests that each have a seed.

Row b of the result is what `Generator(keys[b])` gives after `skip(positions[b])`. `keys` and
`positions` are int64 or uint64 vectors, as long as the first axis of `shape`; without `positions`,
all are 0. The result is of their kind and on their device.
"""

from collections.abc import Callable

from isobit import _arrays, _checks, _core
from isobit._arrays import Array
from isobit._checks import Shape

__all__ = ["bits", "normal", "uniform"]


def _draw(
    function: Callable[..., None],
    shape: Shape | None,
    keys: Array,
    positions: Array | None,
    dtype: object,
    default: str,
    out: Array | None,
    *parameters: float,
) -> Array:
    seeds = _arrays.operand("keys", keys)
    starts = None if positions is None else _arrays.operand("positions", positions)
    result = _arrays.drawn(shape, dtype, default, out, seeds.new)
    result = result if out is None else _arrays.output(result)
    return result.write(function, seeds, starts, *parameters)


def bits(
    shape: Shape | None = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Raw words, as uint32 (the default), int32, uint64 or int64."""
    return _draw(_core.keyed_bits, shape, keys, positions, dtype, "uint32", out)


def uniform(
    shape: Shape | None = None,
    low: float = 0.0,
    high: float = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Floats in [low, high), by default float32."""
    bounds = _checks.reals(low=low, high=high)
    return _draw(_core.keyed_uniform, shape, keys, positions, dtype, "float32", out, *bounds)


def normal(
    shape: Shape | None = None,
    mean: float = 0.0,
    std: float = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Normal floats, by default float32."""
    moments = _checks.reals(mean=mean, std=std)
    return _draw(_core.keyed_normal, shape, keys, positions, dtype, "float32", out, *moments)
