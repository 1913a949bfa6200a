"""The definitions of docs/reduce.md and docs/norm.md, in NumPy, for float32 and float64."""

import numpy as np

import reference
from softmax_reference import fma, quietly


def _total(x):
    return reference.total(x, -1, keepdims=True)


def _count(x):
    return x.dtype.type(x.shape[-1])


def _scale(x, least=0):
    top = np.fmax.reduce(abs(x), -1, keepdims=True, initial=least)
    limit = 1 / np.finfo(x.dtype).tiny
    return np.ldexp(x.dtype.type(1), 1 - np.frexp(top.clip(1 / limit, limit))[1])


def _scale_for_squares(x, eps=0):
    exponents = (-76, 100, 100, -86) if x.itemsize == 4 else (-800, 600, 900, -534)
    least, up, most, down = np.ldexp(x.dtype.type(1), exponents)
    squares = fma(np.array(eps, x.dtype), _count(x), _total(x * x))
    return np.where(squares < least, up, np.where(squares > most, down, 1))


def _deviations(x, least=0):
    """The scale, the scaled deviations from the mean, and their sum of squares."""
    n, scale, fraction = _count(x), _scale(x, least), 2.0 ** -(x.shape[-1].bit_length() + 1)
    d = fma(x, scale, _total(x * fraction) * scale / (-n * fraction))
    first, second = _total(d), _total(d * d)
    rest = first / n
    squares = fma(-rest, fma(-rest, n, first), fma(-rest, first, second))
    return scale, d - rest, np.maximum(squares, 0)


def _over_axes(of_rows):
    @quietly
    def reduction(x, axes, **options):
        rows = np.moveaxis(x, sorted(np.array(axes, int) % max(x.ndim, 1)), range(-len(axes), 0))
        kept = rows.shape[: x.ndim - len(axes)]
        length = int(np.prod(rows.shape[len(kept) :]))
        return np.asarray(of_rows(rows.reshape(*kept, length), **options)).reshape(kept)

    return reduction


def _variance(x, ddof=0, root=False):
    scale, _, squares = _deviations(x)
    scaled = squares / x.dtype.type(max(x.shape[-1] - ddof, 0))
    return np.sqrt(scaled) / scale if root else scaled / scale / scale


def _length(x):
    scale = _scale_for_squares(x)
    return np.sqrt(_total((x * scale) ** 2)) / scale


REDUCTIONS = {
    "mean": _over_axes(lambda x: _total(x) / _count(x)),
    "var": _over_axes(_variance),
    "std": _over_axes(lambda x, ddof=0: _variance(x, ddof, root=True)),
    "norm": _over_axes(_length),
    "max": _over_axes(lambda x: x.max(-1)),
    "min": _over_axes(lambda x: x.min(-1)),
    "argmax": _over_axes(lambda x: x.argmax(-1)),
    "argmin": _over_axes(lambda x: x.argmin(-1)),
}


def _with_eps(squares, scale, eps, n):
    return fma(scale * eps * scale, n, squares)


def _layer(x, eps):
    """The normalized rows, and their slopes."""
    root = np.sqrt(x.dtype.type(eps))
    scale, d, squares = _deviations(x, root)
    squares = _with_eps(squares, scale, eps, _count(x))
    is_constant = squares < (2.0**-60 if x.itemsize == 4 else 2.0**-200)
    factor = np.where(is_constant, 1 / root, np.sqrt(_count(x) / squares))
    return d * factor, np.where(is_constant, factor, factor * scale)


def _rms(x, eps):
    """The scale, the scaled rows, their sums of squares with eps, and their factors."""
    scale = _scale_for_squares(x, eps)
    d = x * scale
    squares = _with_eps(_total(d * d), scale, eps, _count(x))
    return scale, d, squares, np.sqrt(_count(x) / squares)


def _down_columns(x):
    return reference.total(x, tuple(range(x.ndim - 1)))


@quietly
def layer_norm(x, weight=1, bias=-0.0, eps=1e-5):
    return fma(_layer(x, eps)[0], weight, bias)


@quietly
def rms_norm(x, weight=1, eps=1e-6):
    _, d, _, factor = _rms(x, eps)
    return d * factor * weight


@quietly
def layer_norm_backward(x, dy, weight=1, eps=1e-5):
    """dweight, dbias and dx."""
    (z, slope), g, n = _layer(x, eps), dy * weight, _count(x)
    dx = fma(-z, _total(g * z) / n, g - _total(g) / n) * slope
    return _down_columns(dy * z), _down_columns(dy), dx


@quietly
def rms_norm_backward(x, dy, weight=1, eps=1e-6):
    """dweight and dx."""
    (scale, d, squares, factor), g = _rms(x, eps), dy * weight
    dx = fma(-d, _total(g * d) / squares, g) * (factor * scale)
    return _down_columns(dy * (d * factor)), dx


def digested(name, make, shape, eps):
    """What `isobit verify` computes. make(shape, j) gives input j."""
    x, row = make(shape, 0), shape[1:]
    if name == "layer_norm":
        return layer_norm(x, make(row, 1), make(row, 2), eps)
    if name == "rms_norm":
        return rms_norm(x, make(row, 1), eps)
    function, first = (
        (layer_norm_backward, 2) if name.startswith("layer") else (rms_norm_backward, 1)
    )
    return np.vstack(function(x[first:], make(shape, 1)[first:], make(row, 2), eps))
