"""Draws without a generator, for a batch of requests that each have a seed.

Row b of the result is what `Generator(keys[b])` gives after `skip(positions[b])`. `keys` and
`positions` are int64 or uint64 vectors, as long as the first axis of `shape`; without `positions`,
all are 0. The result is of their kind and on their device.
"""

from isobit import _core
from isobit._arrays import Array
from isobit._checks import Shape, shape_first

__all__ = ["bits", "normal", "uniform"]


def bits(
    shape: Shape | None = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Raw words, as uint32 (the default), int32, uint64 or int64."""
    return _core.keyed_bits(out, dtype, shape, keys, positions)


@shape_first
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
    return _core.keyed_uniform(out, dtype, shape, keys, positions, low, high)


@shape_first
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
    return _core.keyed_normal(out, dtype, shape, keys, positions, mean, std)
