"""cumsum and powc."""

from isobit import _arrays, _checks, _core
from isobit._arrays import Array


def _sum_dtype(name: str) -> str:
    if name.startswith("uint"):
        return "uint64"
    return "int64" if name.startswith(("int", "bool")) else name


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
    source = _arrays.operand("x", x)
    axis = _checks.integer("axis", axis, -(2**31), 2**31 - 1)
    if out is None:
        result = source.new(
            dtype=_sum_dtype(source.dtype) if dtype is None else _checks.dtype_name(dtype)
        )
    else:
        result = _arrays.output(out, dtype)
    return result.write(_core.cumsum, source.capsule, axis, exclusive, reverse)


def powc(x: Array, exponent: float, *, out: Array | None = None) -> Array:
    """`x` raised to a constant power, within 1 ulp and with the same bits on every device.

    `x` is float16, bfloat16, float32 or float64, and `out` may be `x` itself. Special values
    follow C's pow, except that ±1/3 is the real cube root or its reciprocal.
    """
    source = _arrays.operand("x", x)
    exponent = _checks.real("exponent", exponent)
    result = source.new() if out is None else _arrays.output(out)
    return result.write(_core.powc, source.capsule, exponent)
