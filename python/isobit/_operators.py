"""cumsum, powc and matmul."""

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
    if dtype is None:
        y = _core.attempt(_core.cumsum, out, x, axis, exclusive, reverse)
        if y is not None:
            return y
    source = _arrays.operand("x", x)
    axis = _checks.integer("axis", axis, -(2**31), 2**31 - 1)
    if out is None:
        result = source.new(
            dtype=_sum_dtype(source.dtype) if dtype is None else _checks.dtype_name(dtype)
        )
    else:
        result = _arrays.output(out, dtype)
    return result.write(_core.cumsum, source, axis, exclusive, reverse)


def powc(x: Array, exponent: float, *, out: Array | None = None) -> Array:
    """`x` raised to a constant power, within 1 ulp and with the same bits on every device.

    `x` is float16, bfloat16, float32 or float64, and `out` may be `x` itself. Special values
    follow C's pow, except that ±1/3 is the real cube root or its reciprocal.
    """
    exponent = _checks.real("exponent", exponent)
    if (y := _core.attempt(_core.powc, out, x, exponent)) is not None:
        return y
    source = _arrays.operand("x", x)
    result = source.new() if out is None else _arrays.output(out)
    return result.write(_core.powc, source, exponent)


def matmul(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """a @ b, where each element has the same bits on every device, alone or in any batch.

    Vectors and batches are treated as in NumPy. `a` and `b` have one real float dtype, and so
    has `out`, which may be float32 if they have 16 bits.
    """
    if out is None and (c := _core.attempt_product(_core.matmul, a, b)) is not None:
        return c
    matrices = getattr(a, "ndim", 0) == 2 == getattr(b, "ndim", 0) == getattr(out, "ndim", 0)
    if matrices and _core.attempt(_core.matmul, out, a, b) is not None:
        return out
    left, right = _arrays.operand("a", a), _arrays.operand("b", b)
    shape = _checks.product_shape(left.shape, right.shape)
    row, column = len(left.shape) == 1, len(right.shape) == 1
    left = _arrays.operand("a", left.array[None]) if row else left
    right = _arrays.operand("b", right.array[:, None]) if column else right
    if out is None:
        c = left.new(_checks.product_shape(left.shape, right.shape)).write(
            _core.matmul, left, right
        )
        return c.reshape(shape) if row or column else c
    if (held := _arrays.output(out).shape) != shape:
        raise ValueError(f"out has shape {held}, but a @ b has {shape}")
    c = out[..., None] if column else out
    _arrays.output(c[..., None, :] if row else c).write(_core.matmul, left, right)
    return out
