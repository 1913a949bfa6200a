"""The float operations that NumPy lacks."""

import ctypes
from fractions import Fraction

import numpy as np

_libm_fma = ctypes.CDLL("libm.so.6").fma
_libm_fma.restype, _libm_fma.argtypes = ctypes.c_double, [ctypes.c_double] * 3


def bits(x):
    return x.view(f"u{x.itemsize}")


def exponent(x):
    """The field, with its bias."""
    info = np.finfo(x.dtype)
    return (bits(x) >> info.nmant).astype(int) % (1 << info.nexp)


def is_subnormal(x):
    return (exponent(x) == 0) & (x != 0)


def _fma_to_odd(a, b, c):
    """For float32. In float64 the product is exact, and a sum rounded to odd can round again."""
    product, c = a.astype(float) * b, c.astype(float)
    total = product + c
    part = total - product
    outwards = ((product - (total - part)) + (c - part)) * total
    return ((bits(total) - (outwards < 0)) | (np.abs(outwards) > 0)).view(float)


def fma(a, b, c):
    if a.dtype == np.float32:
        return _fma_to_odd(a, b, c).astype(np.float32)
    return np.frompyfunc(_libm_fma, 3, 1)(a, b, c).astype(float)


def classes(x):
    """The number of each value's class, from signaling NaN, quiet NaN and -inf up to +inf."""
    rank = (x != 0).astype(int) + (exponent(x) > 0) + np.isinf(x)
    quiet = (bits(x) >> np.finfo(x.dtype).nmant - 1).astype(int) % 2
    return np.where(np.isnan(x), quiet, np.where(np.signbit(x), 5 - rank, 6 + rank))


def minimum(a, b):
    """A quiet NaN loses, a signaling one wins, and -0 is below +0."""
    least = np.where(np.isnan(b) | (a < b) | (a == b) & np.signbit(a), a, b)
    return np.where((classes(a) == 0) | (classes(b) == 0), a + b, least)


def maximum(a, b):
    return -minimum(-a, -b)


def truncated(x, dtype):
    """As an integer, which saturates. NaN gives 0."""
    limits = np.iinfo(dtype)
    return np.clip(np.nan_to_num(x.astype(float)), limits.min, limits.max).astype(dtype)


def _flushed(x):
    return np.where(is_subnormal(x), x * 0, x)


def approximate(function, x):
    """As poor as the hardware may be, so that code which needs better gets wrong bits.

    A float32 is within 1 ulp: for half of all inputs, it is the farther of the two that are.
    Subnormals are flushed. A float64 has only 24 good bits."""
    if x.dtype == np.float64:
        fraction, power = np.frexp(function(x))
        return np.ldexp(fraction.astype(np.float32).astype(float), power)
    exact = function(_flushed(x).astype(float))
    nearest = exact.astype(np.float32)
    other = np.nextafter(nearest, np.where(exact > nearest, np.inf, -np.inf).astype(np.float32))
    return _flushed(np.where((exact != nearest) & (np.bitwise_count(bits(x)) & 1), other, nearest))


# Division. For extreme operands the manual's pseudocode contradicts itself: it scales by 2^64, and
# back by 2^32 in one direction only. The cases here are its own, with factors that cancel.


def _division_scale(x):
    return np.finfo(x.dtype).bits * 2


def div_scale(x, denominator, numerator):
    """Scales x, which is one of the others. Also gives whether the quotient must be scaled back."""
    info, scale = np.finfo(x.dtype), _division_scale(x)
    huge = exponent(numerator) - exponent(denominator) >= info.maxexp * 3 // 4
    wide_quotient = np.abs(numerator.astype(np.longdouble) / denominator)
    tiny, tiny_inverse = wide_quotient < info.smallest_normal, is_subnormal(1 / denominator)
    cases = [
        (huge, scale * (x == denominator), True),
        (is_subnormal(denominator), scale, False),
        (tiny_inverse & tiny, -scale * (x == denominator), True),
        (tiny_inverse, -scale, False),
        (tiny, scale * (x == numerator), True),
        (exponent(numerator) <= (23 if x.dtype == np.float32 else 53), scale, False),
    ]
    conditions, powers, again = zip(*cases, strict=True)
    has_zero = (numerator == 0) | (denominator == 0)
    scaled = np.where(has_zero, np.nan, np.ldexp(x, np.select(conditions, powers)))
    return scaled, np.select(conditions, again, False) & ~has_zero


def div_fmas(a, b, c, scales):
    """An fma that is scaled back before its one rounding."""
    power = np.where(np.abs(c) >= 1, 1, -1) * _division_scale(c) * scales
    if a.dtype == np.float32:
        return np.ldexp(_fma_to_odd(a, b, c), power).astype(np.float32)
    result = np.ldexp(fma(a, b, c), power)
    for lane in np.flatnonzero((power < 0) & np.isfinite(result)):
        x, y, z = (Fraction(np.broadcast_to(v, result.shape)[lane]) for v in (a, b, c))
        result[lane] = (x * y + z) / 2 ** _division_scale(c)
    return result


def div_fixup(quotient, denominator, numerator):
    """Its special cases are IEEE's. So is overflow, on the way to which the quotient is lost."""
    ieee = numerator / denominator
    special = ~np.isfinite(ieee) | (numerator == 0) | np.isinf(denominator)
    least = -150 if quotient.dtype == np.float32 else -1075
    special |= exponent(numerator) - exponent(denominator) < least
    return np.where(special, ieee, np.copysign(quotient, ieee))
