"""Whether the matrices in two lists share memory, on any device."""

from bisect import bisect_left, bisect_right
from types import SimpleNamespace

import numpy as np
from numpy.lib.array_utils import byte_bounds

from isobit._arrays import Array, Operand


def _placed(like: Operand, address: int) -> Array:
    """A NumPy array with the same layout at `address`. Its values are never read."""
    interface = {
        "version": 3,
        "data": (address, True),
        "typestr": f"V{like.array.dtype.itemsize}",
        "shape": like.shape,
        "strides": like.strides or None,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def overlap(first: Operand, firsts: list[int], second: Operand, seconds: list[int]) -> bool:
    """Whether a matrix like `first` at one of `firsts` overlaps one like `second` at `seconds`.

    Given the same list twice, it does not compare a matrix with itself.
    """
    if not (all(first.shape) and all(second.shape)):
        return False
    one, other = _placed(first, firsts[0]), _placed(second, seconds[0])
    low, high = (bound - firsts[0] for bound in byte_bounds(one))
    other_low, other_high = (bound - seconds[0] for bound in byte_bounds(other))
    # Blocks of one large matrix interleave, so matrices that lie close need an exact answer.
    # That depends only on their distance.
    ordered = sorted(seconds)
    distances: set[int] = set()
    for place, address in enumerate(sorted(firsts)):
        start = (
            place + 1 if firsts is seconds else bisect_right(ordered, address + low - other_high)
        )
        end = bisect_left(ordered, address + high - other_low)
        distances.update(near - address for near in ordered[start:end])
    return any(np.shares_memory(one, _placed(second, firsts[0] + each)) for each in distances)
