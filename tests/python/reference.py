"""The definitions in docs/, in NumPy and exact arithmetic."""

import numpy as np

LOW = np.uint64(0xFFFFFFFF)


def assert_same_bits(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_array_equal(got.view(np.uint32), want.view(np.uint32))


def cumsum(x, axis=-1, exclusive=False, reverse=False):
    y = np.moveaxis(x, axis, -1)[..., :: -1 if reverse else 1].copy()
    index = np.arange(y.shape[-1])
    with np.errstate(all="ignore"):
        for h in 2 ** np.arange(len(index).bit_length()):
            i = index[index & h != 0]
            y[..., i] += y[..., i // h * h - 1]
    if exclusive:
        y = np.concatenate([np.zeros_like(y[..., :1]), y[..., :-1]], axis=-1)
    y[np.isnan(y)] = np.nan
    return np.moveaxis(y[..., :: -1 if reverse else 1], -1, axis)


def words(seed, count, position=0):
    blocks = np.arange(-(-count // 4), dtype=np.uint64) + np.uint64(position)
    c = [blocks & LOW, blocks >> 32, blocks * 0, blocks * 0]
    for step in range(10):
        k0 = (seed + step * 0x9E3779B9) % 2**32
        k1 = ((seed >> 32) + step * 0xBB67AE85) % 2**32
        p, q = c[0] * 0xD2511F53, c[2] * 0xCD9E8D57
        c = [q >> 32 ^ c[1] ^ k0, q & LOW, p >> 32 ^ c[3] ^ k1, p & LOW]
    return np.stack(c, axis=1).ravel()[:count].astype(np.uint32)


def fma(a, b, c):
    """float32's, for an exact double product: the sum is rounded to odd, then to float32."""
    product = a.astype(float) * float(b)
    total = product + float(c)
    moved = total - product
    error = (product - (total - moved)) + (float(c) - moved)
    inexact_and_even = (error != 0) & (total.view(np.uint64) % 2 == 0)
    odd = np.nextafter(total, np.where(error > 0, np.inf, -np.inf))
    return np.where(inexact_and_even, odd, total).astype(np.float32)


def uniform(seed, count, low=0.0, high=1.0, position=0):
    first = np.float32(low)
    if float(first) < low:
        first = np.nextafter(first, np.float32(np.inf))
    span = float(np.float32(high)) - float(first)
    span = 2 * float(np.float32(span / 2)) if span > 1 else float(np.float32(span))
    y = fma((words(seed, count, position) >> 8) * 2.0**-24, span, first)
    top = np.nextafter(np.float32(high), np.float32(-np.inf)) or np.float32(-0.0)
    return np.where(y < top, y, top)


def normal(seed, count):
    """In double precision."""
    a, b = words(seed, count + count % 2).reshape(-1, 2).T
    radius = np.sqrt(
        2.0**-32 - 2 * np.log((a.astype(np.float32) + np.float32(0.5)).astype(float) / 2**32)
    )
    angle = np.pi * (b % 2**23 / 2**23 - 0.5 + (b >> 31))
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1).ravel()[:count]


def assert_power(got, x, exponent):
    """Within 1 ulp of the double result, with its sign, and with the one NaN."""
    with np.errstate(all="ignore"):
        wide = np.where(np.isnan(x), np.nan, x.astype(float))
        # An array as the exponent keeps NumPy off its shortcuts, which depart from C's pow.
        exact = np.cbrt(wide) if exponent == 1 / 3 else np.power(wide, np.full(x.shape, exponent))
        nearest = exact.astype(np.float32)
        other = np.nextafter(nearest, np.where(exact > nearest, np.inf, -np.inf).astype(np.float32))
    undefined = np.isnan(exact)
    assert (got.view(np.uint32)[undefined] == 0x7FC00000).all()
    may_differ = (nearest != exact) & np.isfinite(nearest) & (exponent not in (-1, 0.5, 2))
    assert (undefined | (got == nearest) | (may_differ & (got == other))).all()
    assert (undefined | (np.signbit(got) == np.signbit(exact))).all()
