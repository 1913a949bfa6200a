"""The operators with parameters of their own. The extension checks the arguments."""

from isobit import _core
from isobit._arrays import Array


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
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The running sum of `x` along `axis`, with the same bits on every device.

    `exclusive` moves the sums one place on, after a zero. `reverse` sums from the far end.
    `out` may be `x` itself. The sums of non-negative values never decrease.

    `dtype` may be wider than that of `x`, within its kind. Integers and bools default to 64 bits,
    as in NumPy, and wrap. 16-bit floats are added in float32 and rounded once.
    """
    return _core.cumsum(out, dtype, x, axis, exclusive, reverse)


def powc(x: Array, exponent: float, *, out: Array | None = None) -> Array:
    """`x` raised to a constant power, within 1 ulp and with the same bits on every device.

    `x` is float16, bfloat16, float32 or float64, and `out` may be `x` itself. Special values
    follow C's pow, except that ±1/3 is the real cube root or its reciprocal.
    """
    return _core.powc(out, None, x, exponent)


def matmul(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """a @ b, where each element has the same bits on every device, alone or in any batch.

    Vectors and batches are treated as in NumPy. `a` and `b` have one real float dtype, and so
    has `out`, which may be float32 if they have 16 bits.
    """
    return _core.matmul(out, None, a, b)
