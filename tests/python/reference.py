"""The definitions of cumsum and powc in docs/, in NumPy and exact arithmetic."""

import numpy as np


def bits_of(x):
    return x.view(f"u{x.itemsize}")


def assert_same_bits(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_array_equal(bits_of(got), bits_of(want))


def cumsum(x, axis=-1, exclusive=False, reverse=False):
    """In the dtype of x, which is real."""
    half = x.dtype.name in ("float16", "bfloat16")
    y = np.moveaxis(x, axis, -1)[..., :: -1 if reverse else 1].astype("f4" if half else x.dtype)
    index = np.arange(y.shape[-1])
    with np.errstate(all="ignore"):
        for h in 2 ** np.arange(len(index).bit_length()):
            i = index[index & h != 0]
            y[..., i] += y[..., i // h * h - 1]
    if exclusive:
        y = np.concatenate([np.zeros_like(y[..., :1]), y[..., :-1]], axis=-1)
    with np.errstate(all="ignore"):
        y = np.where(y != y, np.array(np.nan).astype(x.dtype), y.astype(x.dtype))
    return np.moveaxis(y[..., :: -1 if reverse else 1], -1, axis)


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
