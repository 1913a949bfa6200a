"""The definitions of docs/softmax.md, in NumPy. Each takes and gives float32 or float64."""

import ctypes
import re
from pathlib import Path

import numpy as np

import reference

OPERATORS = ["softmax", "log_softmax", "cross_entropy"]
OPERATORS += ["logsumexp", *(f"{name}_backward" for name in OPERATORS)]

_HEADER = (Path(__file__).parents[2] / "src/math/softmax_coefficients.h").read_text()
TERMS = {
    name: [float.fromhex(term.strip().rstrip("F")) for term in terms.split(",")]
    for name, terms in re.findall(r"SOFTMAX_(\w+)\[\] = \{(.*?)\}", _HEADER, re.DOTALL)
}
_libm_fma = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)(("fma", ctypes.CDLL("libm.so.6")))
quietly = np.errstate(all="ignore")


def fma(a, b, c):
    """In the dtype of a. For float32, the exact sum is first rounded to odd in float64."""
    if a.dtype == np.float64:
        return np.vectorize(_libm_fma, [float])(a, b, c)
    product, c = a.astype(float) * np.float32(b), np.float32(c).astype(float)
    total = product + c
    error = (product - (total - (total - product))) + (c - (total - product))
    inexact_and_even = (abs(error) > 0) & (total.view(np.uint64) % 2 == 0)
    return np.where(inexact_and_even, np.nextafter(total, error * np.inf), total).astype("f4")


def polynomial(name, x):
    *terms, last = TERMS[f"{name}_F{8 * x.itemsize}"]
    value = np.full_like(x, last)
    for term in reversed(terms):
        value = fma(value, x, term)
    return value


def nearest_integer(x, factor):
    """To the exact product. A tie goes to the odd integer."""
    big = 3 * 2 ** (np.finfo(x.dtype).nmant - 1) + 1
    return fma(x, factor, big) - x.dtype.type(big)


def weights(x, top):
    """2^K e^(x - top)."""
    d, bits, log2_e = x - top, 8 * x.itemsize, 1 / np.log(2)
    n = nearest_integer(d, log2_e)
    if bits == 32:
        f = fma(d, log2_e, -n)
        power = fma(polynomial("EXP", f), f, 1)
    else:
        lost = (x - (d - (d - x))) + (-top - (d - x))
        r = fma(n, -np.log(2), d) + fma(n, -2.3190468138462996e-17, lost)
        power = fma(r * r, polynomial("EXP", r), r) + 1
    vanishes = n + bits < np.finfo(x.dtype).minexp
    scale = np.ldexp(x.dtype.type(1), np.nan_to_num(n).clip(-2000, 2000).astype(int) + bits)
    return np.where(vanishes, 0, power * scale)


def log_of_weights(total):
    """log(total / 2^K)."""
    root_half = float.fromhex("0x1.6a09e6p-1" if total.itemsize == 4 else "0x1.6a09ep-1")
    fraction, k = np.frexp(total)
    low = fraction < root_half
    m, k = np.where(low, 2 * fraction, fraction) - 1, k - low - 8 * total.itemsize
    s = m / (m + 2)
    near = fma(s, fma(s * s, polynomial("LOG", s * s), -m), m)
    return k.astype(total.dtype) * total.dtype.type(np.log(2)) + near


def _top(x, axis):
    return np.fmax.reduce(x, axis, keepdims=True, initial=-np.inf) + 0


def _total(x, axis):
    return reference.total(x, axis, keepdims=True)


@quietly
def softmax(x, axis):
    each = weights(x, _top(x, axis))
    return each * (1 / _total(each, axis))


@quietly
def log_softmax(x, axis):
    top = _top(x, axis)
    return (x - top) + 0 - log_of_weights(_total(weights(x, top), axis))


@quietly
def logsumexp(x, axes):
    top = _top(x, axes)
    finite = top + log_of_weights(_total(weights(x, top), axes))
    result = np.where(np.isinf(top), top, finite)
    return np.where(np.isnan(x).any(axes, keepdims=True), np.nan, result).squeeze(axes)


def _by_target(values, logits, targets, ignore_index):
    in_range = (targets >= 0) & (targets < logits.shape[-1])
    return np.where(targets == ignore_index, 0, np.where(in_range, values, np.nan))


def cross_entropy(logits, targets, ignore_index=-100):
    places = targets[..., None] % logits.shape[-1]
    loss = 0 - np.take_along_axis(log_softmax(logits, -1), places, -1)[..., 0]
    return _by_target(loss, logits, targets, ignore_index)


@quietly
def softmax_backward(dy, y, axis):
    return y * (dy - _total(y * dy, axis))


@quietly
def log_softmax_backward(dy, y, axis):
    unit, greatest = (2.0**-32, 66.5) if y.itemsize == 4 else (2.0**-64, 665.5)
    probability = weights(np.minimum(y, greatest), y.dtype.type(0)) * unit
    return fma(probability, -_total(dy, axis), dy)


@quietly
def cross_entropy_backward(dloss, logits, targets, ignore_index=-100):
    targets = targets[..., None]
    slope = softmax(logits, -1) - (np.arange(logits.shape[-1]) == targets)
    return _by_target(slope * dloss[..., None], logits, targets, ignore_index)
