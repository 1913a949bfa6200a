"""Powc's errors. libm, in a wider type, screens every result, and mpmath measures the worst."""

import ml_dtypes
import mpmath
import numpy as np

import isobit
from reference import assert_same_bits, astype, bits_of

DTYPES = ["float16", "bfloat16", "float32", "float64"]

# One exponent of each class. The general ones have a short logarithm up to 4, and a long one.
DIRECT = [0, 1, 2, -1, 0.5]
CLASSES = [*DIRECT, 3, 4, -2, -3, -4, -0.5, 1 / 3, -1 / 3, 7, -10, 2.2, -3.999, 1e-30, 12.5, 1000.5]
CLASSES += [45000.3, 1e9]


def is_cube_root(dtype, c):
    return abs(c) == 1 / 3 or (dtype != np.float64 and abs(c) == float(np.float32(1 / 3)))


def wide_power(x, c):
    wide = x.astype(np.longdouble if x.dtype == np.float64 else float)
    wide[np.isnan(wide)] = np.nan  # pow(NaN, 0) is 1 only for a quiet one
    if is_cube_root(x.dtype, c):
        return np.cbrt(wide) if c > 0 else 1 / np.cbrt(wide)
    # An array as the exponent keeps NumPy off its shortcuts, which depart from C's pow.
    return np.power(wide, np.full_like(wide, c))


def screen(y, x, c):
    """Checks signs and NaNs. Gives the errors in ulps, the results' sizes, and the ulps."""
    info = ml_dtypes.finfo(x.dtype)
    with np.errstate(all="ignore"):
        exact = wide_power(x, c)
        got = y.astype(exact.dtype)
        undefined = np.isnan(exact)
        assert (bits_of(y)[undefined] == bits_of(np.array(np.nan, x.dtype))).all()
        assert (undefined | (np.signbit(got) == np.signbit(exact))).all()
        # Infinity counts as the next power of two, as does any exact result beyond it.
        top = np.ldexp(exact.dtype.type(1), info.maxexp)
        got, exact = (np.where(undefined, 0, np.minimum(abs(v), top)) for v in (got, exact))
        smaller = np.maximum(np.minimum(got, exact), float(info.smallest_normal))
        ulp = np.ldexp(exact.dtype.type(1), np.frexp(smaller)[1] - 1 - info.nmant)
        return abs(got - exact) / ulp, got, ulp


def worst_errors(y, x, c):
    """(ulps, x) for normal results, and for subnormal ones, which round twice."""
    assert (y.shape, y.dtype) == (x.shape, x.dtype)
    x, y = x.ravel(), y.ravel()
    errors, sizes, ulp = screen(y, x, c)
    assert (errors < 0.95).all(), (x[errors.argmax()], c)
    tiny = sizes < float(ml_dtypes.finfo(x.dtype).smallest_normal)
    found = []
    for part in (np.where(tiny, 0, errors), np.where(tiny, errors, 0)):
        if not part.any():
            found.append((0.0, 0.0))
            continue
        i = part.argmax()
        with mpmath.workprec(200):
            exponent = mpmath.sign(c) / 3 if is_cube_root(x.dtype, c) else c
            got, unit = (mpmath.fdiv(*v[i].as_integer_ratio()) for v in (sizes, ulp))
            error = float(abs(mpmath.power(abs(float(x[i])), exponent) - got) / unit)
        assert abs(error - part[i]) < 0.01
        found.append((error, float(x[i])))
    return found


def assert_power(y, x, c):
    worst = max(worst_errors(y, x, c))[0]
    assert worst <= 0.5 or c not in DIRECT
    if c in (2, -1, 0.5) and x.dtype == np.float64:  # too close a call for a long double
        positive = x[x > 0]
        with np.errstate(all="ignore"):
            assert_same_bits(y[x > 0], {2: np.square, -1: np.reciprocal, 0.5: np.sqrt}[c](positive))


def checked_power(x, c):
    y = isobit.powc(x, c)
    assert_power(y, x, c)
    return y


def gradient(dy, x, c):
    """powc's gradient as docs/powc.md defines it, for a moderate c that is not 0 or a cube root."""
    info, working = ml_dtypes.finfo(x.dtype), np.float64 if x.itemsize == 8 else np.float32
    with np.errstate(all="ignore"):
        power = checked_power(x, c - 1).astype(working)
        slope = (power * working(c)).astype(x.dtype).astype(working)
        least = np.minimum(abs(power), abs(slope))
        in_range = np.isfinite(slope) & (least >= float(info.smallest_normal))
        if x.itemsize == 8:
            scale = 2.0 ** (int(np.frexp(c)[1]) // 4)
            root = checked_power(abs(x), (c - 1) / 4) * scale
            signed = np.where(np.isnan(power), power, np.copysign(root, power)) * (c / scale**4)
            wide = dy * root * signed * root * root
        else:
            wide = checked_power(x.astype(float), c - 1) * c * dy.astype(float)
        return astype(np.where(in_range, dy.astype(working) * slope, wide), x.dtype.name)


def samples(dtype, c, count, seed):
    """Equal shares: any bits, any result, near 1, near overflow, and near and past underflow."""
    source = np.random.default_rng(seed)
    info = ml_dtypes.finfo(dtype)
    part = count // 5
    scale = np.copysign(max(abs(c), 1), c)
    logs = [
        source.uniform(info.minexp, info.maxexp, part) / scale,
        source.normal(size=part) * 2 ** source.uniform(-info.nmant, 0, part),
        (info.maxexp + source.uniform(-2, 0.1, part)) / scale,
        (info.minexp + source.uniform(-info.nmant - 2, 2, part)) / scale,
    ]
    with np.errstate(all="ignore"):
        x = np.exp2(np.concatenate(logs, dtype=np.longdouble)).astype(float).astype(dtype)
    return np.concatenate([x, np.frombuffer(source.bytes(part * x.itemsize), dtype)])
