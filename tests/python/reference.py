"""The definitions of cumsum, sum and matmul in docs/, in NumPy."""

import ctypes
import functools

import ml_dtypes
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

import tensor_core_reference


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


def total(x, axis=None, keepdims=False):
    """The last value of the cumsum, over the axes taken as one in row-major order."""
    axes = range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim))
    shape = np.zeros(x.shape).sum(tuple(axes), keepdims=keepdims).shape
    if not x.size:
        return np.zeros(shape, x.dtype)
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(int(np.prod(shape)), -1)
    return cumsum(rows)[:, -1].reshape(shape)


def _pairwise(parts):
    if len(parts) == 1:
        return parts[0]
    half = 1 << (len(parts) - 1).bit_length() - 1
    return _pairwise(parts[:half]) + _pairwise(parts[half:])


def _fma_panel(a, b):
    """By libm's fma."""
    wide = a.dtype == np.float64
    real, kind = (ctypes.c_double, float) if wide else (ctypes.c_float, np.float32)
    name = "fma" if wide else "fmaf"
    fma = np.frompyfunc(ctypes.CFUNCTYPE(*[real] * 4)((name, ctypes.CDLL("libm.so.6"))), 3, 1)
    runs = []
    for first in range(0, len(b), 256):
        run = 0.0
        for k in range(first, min(first + 256, len(b))):
            run = fma(a[:, k, None].astype(float), b[k].astype(float), run)
        runs.append(run.astype(kind))
    return functools.reduce(np.add, runs)


def _tensor_core_panel(a, b):
    c = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(0, len(b), 16):
        c = tensor_core_reference.step(a[:, None, k : k + 16], b.T[None, :, k : k + 16], c)
    return c


def matmul(a, b, bias=None, order="fma", parts=1, dtype=None):
    """Of finite matrices."""
    panel = _fma_panel if order == "fma" else _tensor_core_panel

    def part(a, b):
        starts = range(0, len(b), 16384)
        return _pairwise([panel(a[:, k : k + 16384], b[k : k + 16384]) for k in starts])

    c = _pairwise(list(map(part, np.split(a, parts, 1), np.split(b, parts))))
    return (c if bias is None else c + bias.astype(c.dtype)).astype(dtype or a.dtype)


def assert_near(got, want, mean, std, tolerances):
    """Within the tolerance of docs/engines.md."""
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    rounding = 3 * float(ml_dtypes.finfo(got.dtype).eps) * (abs(want.astype(float)) + abs(mean))
    error = abs(got.astype(float) - want.astype(float))
    assert (error <= tolerances[got.itemsize == 8] * std + rounding).all()


def random_size(source):
    return int(source.integers(0, 2 ** source.integers(1, 21)))


def astype(x, dtype):
    """A real array in another real dtype, as iso_copy converts it."""
    if x.dtype == dtype and x.dtype.kind in "iub":
        return x
    with np.errstate(all="ignore"):
        exact = (x.astype(float) if x.dtype.name == "bfloat16" else x).astype(np.longdouble)
        if np.dtype(dtype).kind in "iu" and x.dtype.kind not in "iub":
            limits = np.iinfo(dtype)
            return np.nan_to_num(exact).clip(*np.longdouble([limits.min, limits.max])).astype(dtype)
        if np.dtype(dtype).kind in "iub":
            return x.astype(dtype)
        if np.dtype(dtype).itemsize == 2:  # rounding to odd keeps the second rounding right
            near = exact.astype("f4")
            exact = (bits_of(near) - (abs(near) > abs(exact)) | (near != exact)).view("f4")
        return np.where(x != x, np.array(np.nan).astype(dtype), exact.astype(dtype))


def assert_within_ulps(got, exact, ulps):
    """A value that rounds to a zero, an infinity or a NaN must have just those bits."""
    want, info = astype(exact, got.dtype), ml_dtypes.finfo(got.dtype)
    special = ~np.isfinite(want) | (want == 0)
    assert_same_bits(got[special], want[special])
    got, exact = got[~special].astype(float), exact[~special].astype(np.longdouble)
    exponent = np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant
    assert (np.ldexp(abs(got - exact), -exponent) < ulps).all()


# Each takes an array and a tuple of axes.
REDUCTIONS = {"sum": total}
