"""The definition of cumsum in docs/, in NumPy."""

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
