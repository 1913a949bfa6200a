"""The operators with parameters of their own. The extension checks the arguments."""

from isobit import _core
from isobit._arrays import Array
from isobit._partial import PartialSum, resumed_cumsum


def astype(x: Array, dtype: object, *, out: Array | None = None) -> Array:
    """A copy of `x` in another dtype, rounded once.

    A float becomes an integer by cutting toward zero. It saturates, and NaN gives 0. A complex `x`
    needs a complex dtype.
    """
    if dtype is None:
        raise TypeError("dtype is None; name the dtype to convert to")
    return _core.astype(out, dtype, x)


def cumsum(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    after: PartialSum | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The running sum of `x` along `axis`, with the same bits on every device.

    `exclusive` moves the sums one place on, after a zero. `reverse` sums from the far end.
    `out` may be `x` itself. The sums of non-negative values never decrease.

    `dtype` may be wider than that of `x`, within its kind. Integers and bools default to 64 bits,
    as in NumPy, and wrap. 16-bit floats are added in float32 and rounded once.

    `after` is the partial sum of all that comes before `x` in a larger whole. The result is then
    the part of the whole's cumsum that belongs to `x`.
    """
    if after is None:
        return _core.cumsum(out, dtype, x, axis, exclusive, reverse)
    if reverse:
        raise ValueError("a reverse cumsum cannot resume; flip the shards, and their order")
    return resumed_cumsum(x, axis, exclusive, after, dtype, out)


def powc(x: Array, exponent: float, *, out: Array | None = None) -> Array:
    """`x` raised to a constant power, within 1 ulp and with the same bits on every device.

    `x` is float16, bfloat16, float32 or float64, and `out` may be `x` itself. Special values
    follow C's pow, except that ±1/3 is the real cube root or its reciprocal.
    """
    return _core.powc(out, None, x, exponent)


def matmul(
    a: Array,
    b: Array,
    *,
    bias: Array | None = None,
    order: str = "fma",
    parts: int = 1,
    group_ends: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """a @ b + bias, where each element has the same bits on every device, alone or in any batch.

    Vectors and batches are treated as in NumPy. `a` and `b` have one real float dtype. So has the
    result, but for 16-bit floats `dtype` or `out` may ask for float32. `bias` has the dtype of `a`
    or of the result, and is added before the one rounding.

    `order` is "fma", or "tensor-core" for 16-bit floats. `parts` is a power of two that divides k.
    It cuts k into equal parts, as the ranks of a row-parallel layer do, and adds them pairwise.

    `group_ends` is an int32 or int64 vector on the device, with the end of each of g groups. For
    `a` (m, k) and `b` (g, k, n), the groups cut the rows, and the result is (m, n). For `b` (k, n),
    they cut k, and the result is (g, m, n).
    """
    return _core.matmul(out, dtype, a, b, bias, group_ends, order, parts)
