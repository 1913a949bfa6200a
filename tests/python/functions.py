"""The elementwise functions in long double, which has 11 bits more than float64."""

import ctypes
from fractions import Fraction

import ml_dtypes
import numpy as np

WIDE = np.longdouble
PI = 4 * np.arctan(WIDE(1))
CUBIC = WIDE(44715) / 10**6


class _LongDouble(ctypes.c_longdouble):
    """ctypes would turn its own type into a float."""


def _from_libm(name, x):
    function = getattr(ctypes.CDLL("libm.so.6"), name)
    function.restype = _LongDouble
    values = [bytes(function(_LongDouble.from_buffer_copy(v.tobytes()))) for v in x.ravel()]
    return np.frombuffer(b"".join(values), WIDE).reshape(x.shape)


def _nudged(y, direction):
    """Off a tie of a narrower type, to the side where the true value lies."""
    return y + abs(y) * 2.0**-62 * direction


def fma(a, b, c):
    y = WIDE(a) * b + c
    for i in map(tuple, np.argwhere(np.isfinite(y) & (abs(y) < 2.0**1023))):
        exact = Fraction(float(a[i])) * Fraction(float(b[i])) + Fraction(float(c[i]))
        if float(exact):
            rest = exact - Fraction(float(exact))
            y[i] = _nudged(WIDE(float(exact)), (rest > 0) - (rest < 0))
    return y


def minimum(a, b):
    return np.where((a == b) & np.signbit(a), a, np.where(a == b, b, np.minimum(a, b)))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _density(x):
    return sigmoid(x) * sigmoid(-x)


def _normal_cdf(x):
    return _from_libm("erfcl", -x / np.sqrt(WIDE(2))) / 2


def _logit(x, cubic=CUBIC):
    return np.sqrt(8 / PI) * (x + cubic * x**3)


def _gated(gate):
    """x gate(x) is just over x / 2 for a tiny x."""
    return lambda x: np.where(
        (abs(x) < 2.0**-60) & (x != 0), _nudged(x / 2, 1), np.maximum(x, -1e5) * gate(x)
    )


def _wide(function):
    return lambda *inputs: function(*(x.astype(WIDE) for x in inputs))


ROUNDED = {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tanh")},
    "erf": lambda x: _from_libm("erfl", x),
}

ACTIVATIONS = {
    "sigmoid": sigmoid,
    "silu": _gated(sigmoid),
    "softplus": lambda x: np.logaddexp(x, 0),
    "gelu": _gated(_normal_cdf),
    "gelu_tanh": _gated(lambda x: sigmoid(_logit(x))),
}

SLOPES = {
    "tanh": lambda x: 4 * _density(2 * x),
    "sigmoid": _density,
    "silu": lambda x: sigmoid(x) + x * _density(x),
    "softplus": sigmoid,
    "gelu": lambda x: _normal_cdf(x) + x * np.exp(-x * x / 2) / np.sqrt(2 * PI),
    "gelu_tanh": lambda x: sigmoid(_logit(x)) + _logit(x, 3 * CUBIC) * _density(_logit(x)),
}


def assert_gradient(name, got, dy, x):
    """Within the bound of docs/elementwise.md. The slope's own rounding counts too."""
    info, working = ml_dtypes.finfo(got.dtype), np.finfo("f8" if got.itemsize == 8 else "f4")
    got, dy, x = (v.astype(float).astype(WIDE) for v in (got, dy, x))
    slope = SLOPES[name](x.clip(-1e4, 1e4))
    crosses_zero = (x > -2) & (x < 0) & (name in ("silu", "gelu", "gelu_tanh"))
    size = np.maximum(abs(slope), np.where(crosses_zero, 0.25, working.tiny))
    ulps = 1 if info.bits == 16 else 8.5
    bound = ulps * float(info.eps) * np.maximum(abs(dy) * size, float(info.tiny))
    is_finite = abs(dy * slope) + bound < float(info.max)
    assert (abs(got - dy * slope) < bound)[is_finite].all()
    assert np.isnan(got[np.isnan(dy) | np.isnan(x)]).all()


# Each takes float32 or float64 arrays. It gives its result in that type or a wider one, which is
# then rounded to the output's dtype. Beside it are the bounds in ulps for the dtypes in which
# isobit need not give just those bits.
ELEMENTWISE = {
    **{name: (getattr(np, name), {}) for name in ("add", "subtract", "multiply", "divide")},
    **{name: (getattr(np, name), {}) for name in ("sqrt", "reciprocal")},
    "fma": (fma, {}),
    "minimum": (minimum, {}),
    "maximum": (lambda a, b: -minimum(-a, -b), {}),
    "power": (_wide(np.power), dict.fromkeys(("float16", "bfloat16", "float32", "float64"), 1)),
    **{name: (_wide(function), {"float64": 1}) for name, function in ROUNDED.items()},
    **{name: (_wide(f), {"float32": 2, "float64": 1}) for name, f in ACTIVATIONS.items()},
}
