"""The derivatives that are composed of isobit's operators, for any framework.

A partial gives d times the result's derivative by one input, element by element. An elementwise
function's takes (s, d, *inputs), and a reduction's takes (s, d, x, axes). `s` is the framework's
Steps, made from d and those inputs.

isobit does each step that rounds, and the framework only those that compare or select. So the bits
are the same on every device. For 16-bit types, the steps before the last are done in float32.
"""

import functools
import math
from collections.abc import Callable, Sequence
from operator import eq, ge, gt
from typing import Any, TypeAlias

from isobit._arrays import Array

Partial: TypeAlias = Callable[..., Array]
DType: TypeAlias = Any


class Steps:
    """`s.exp(x)` is isobit's exp, in the working dtype. A framework supplies the other methods."""

    def __init__(self, *inputs: object) -> None:
        self._inputs = inputs

    def __getattr__(self, name: str) -> Partial:
        return functools.partial(self.call, name, self.dtype)

    @functools.cached_property
    def dtype(self) -> DType:
        return self.working_dtype(self.promoted(*self._inputs))

    def last(self, name: str, *inputs: Array) -> Array:
        """The step that gives the partial. It has the dtype of its inputs."""
        return self.call(name, self.promoted(*inputs), *inputs)

    def call(self, name: str, dtype: DType, *inputs: Array) -> Array:
        """An elementwise function of arrays and numbers."""
        raise NotImplementedError

    def reduced(
        self, name: str, x: Array, axes: Sequence[int], dtype: DType, *ddof: float
    ) -> Array:
        """A reduction that keeps its axes. A dtype of None is its default."""
        raise NotImplementedError

    def promoted(self, *inputs: object) -> DType:
        """The dtype of an elementwise function of the float arrays among the inputs."""
        raise NotImplementedError

    def working_dtype(self, dtype: DType) -> DType:
        """float32 for a 16-bit dtype."""
        raise NotImplementedError

    def widened(self, x: Array) -> Array:
        """x in the working dtype."""
        raise NotImplementedError

    def holds(self, relation: Callable[[Any, Any], Any], a: Array, b: Array) -> Array:
        """Where relation(a, b) is true. b has the dtype of a, or is a number."""
        raise NotImplementedError

    def where(self, condition: Array, a: Array, b: Array) -> Array:
        """One of a and b may be a number."""
        raise NotImplementedError

    def clamped(self, x: Array, low: float, high: float) -> Array:
        """A NaN stays."""
        raise NotImplementedError

    def counted(self, count: int) -> Array:
        """An input for an elementwise function."""
        raise NotImplementedError

    def detached(self, x: Array) -> Array:
        """x, without derivatives."""
        raise NotImplementedError


# ---- Elementwise functions ----

_LOGIT = math.sqrt(8 / math.pi)  # gelu_tanh(x) = x sigmoid(_LOGIT (x + _CUBIC x^3))
_CUBIC = 0.044715


def _times(slope: Partial) -> Partial:
    """d times slope(s, *inputs)."""
    return lambda s, d, *inputs: s.last("multiply", d, slope(s, *inputs))


def _over(divisor: Partial) -> Partial:
    return lambda s, d, x: s.last("divide", d, divisor(s, x))


def _by_divisor(s: Steps, d: Array, negated: Array, b: Array) -> Array:
    """-d a / b^2 from -a, without squaring b out of range."""
    return s.last("multiply", s.divide(d, b), s.divide(negated, b))


def _share(s: Steps, d: Array, lesser: Array, greater: Array) -> Array:
    """d where the order holds. As in PyTorch, equals get half each, and a NaN gives both all."""
    lesser, greater = s.widened(lesser), s.widened(greater)
    share = s.where(s.holds(eq, lesser, greater), s.last("multiply", d, 0.5), d)
    return s.where(s.holds(gt, lesser, greater), 0, share)


def _reaches(x: Array, least: Array) -> Array:
    return abs(x) >= least


def _slope_by_base(s: Steps, a: Array, b: Array) -> Array:
    """a^0 has no slope, even where a^-1 is not finite."""
    a = s.widened(a)
    least_normal = 2.0**-1022 if s.dtype.itemsize == 8 else 2.0**-126
    is_flat = s.holds(eq, b, 0) & ~s.holds(_reaches, a, least_normal)
    return s.multiply(b, s.power(s.where(is_flat, 1, a), s.subtract(b, 1)))


def _slope_by_exponent(s: Steps, a: Array, b: Array) -> Array:
    """As in PyTorch, 0^b has no slope from b = 0 on."""
    a = s.where(s.holds(eq, a, 0) & s.holds(ge, b, 0), 1, s.widened(a))
    return s.multiply(s.power(a, b), s.log(a))


def _bell(s: Steps, x: Array, spread: float, height: float) -> Array:
    return s.multiply(s.exp(s.multiply(s.multiply(x, -spread), x)), height)


def _logistic_curvature(s: Steps, x: Array, u: Array, du: Array, rest: Array) -> Array:
    """The second derivative of x sigmoid(u), where rest = 2 u' + x u''."""
    bend = s.multiply(s.multiply(s.multiply(x, du), du), s.tanh(s.multiply(u, -0.5)))
    return s.sigmoid_gradient(s.add(bend, rest), u)


def _gelu_tanh_curvature(s: Steps, x: Array) -> Array:
    square = s.multiply(x, x)
    u = s.multiply(x, s.fma(square, _LOGIT * _CUBIC, _LOGIT))
    du = s.fma(square, 3 * _LOGIT * _CUBIC, _LOGIT)
    return _logistic_curvature(s, x, u, du, s.fma(square, 12 * _LOGIT * _CUBIC, 2 * _LOGIT))


# The second derivative of each function that has a fused gradient.
_CURVATURES: dict[str, Partial] = {
    "tanh": lambda s, x: s.tanh_gradient(s.multiply(s.tanh(x), -2), x),
    "sigmoid": lambda s, x: s.sigmoid_gradient(s.tanh(s.multiply(x, -0.5)), x),
    "softplus": lambda s, x: s.sigmoid_gradient(1, x),
    "silu": lambda s, x: _logistic_curvature(s, x, x, 1, 2),
    "gelu": lambda s, x: s.multiply(_bell(s, x, 0.5, -1 / math.sqrt(2 * math.pi)), s.fma(x, x, -2)),
    "gelu_tanh": _gelu_tanh_curvature,
}


def _fused(name: str) -> dict[str, tuple[Partial, ...]]:
    """Past 10,000 each curvature is 0, and the clamp keeps infinity from making that NaN."""
    gradient = f"{name}_gradient"
    by_x = _times(
        lambda s, dy, x: s.multiply(dy, _CURVATURES[name](s, s.clamped(s.widened(x), -1e4, 1e4)))
    )
    return {
        name: (lambda s, d, x: s.last(gradient, d, x),),
        gradient: (lambda s, d, dy, x: s.last(gradient, d, x), by_x),
    }


def _unchanged(s: Steps, d: Array, *_: object) -> Array:
    return d


_PRODUCT: tuple[Partial, ...] = (
    lambda s, d, a, b, *_: s.last("multiply", d, b),
    lambda s, d, a, *_: s.last("multiply", d, a),
)

# ---- Reductions. d broadcasts to x ----


def _divided(s: Steps, d: Array, x: Array, axes: Sequence[int], ddof: float = 0) -> Array:
    count = s.counted(math.prod([x.shape[axis] for axis in axes]))
    return s.divide(d, s.clamped(s.subtract(count, ddof), 0, math.inf) if ddof else count)


def _of_choice(name: str) -> Partial:
    def partial(s: Steps, d: Array, x: Array, axes: Sequence[int]) -> Array:
        """As in torch.amax, equals share d evenly. So do NaNs."""
        chosen = s.holds(eq, x, s.reduced(name, s.detached(x), axes, x.dtype)) | ~s.holds(eq, x, x)
        return s.where(chosen, s.divide(d, s.reduced("sum", chosen, axes, None)), 0)

    return partial


def _along(s: Steps, d: Array, x: Array, length: Array) -> Array:
    """d x / length. As in PyTorch, a length of 0 has no slope."""
    is_zero = s.holds(eq, length, 0)
    return s.where(is_zero, 0, s.multiply(d, s.divide(x, s.where(is_zero, 1, length))))


def _deviations(s: Steps, x: Array, axes: Sequence[int]) -> Array:
    """The second step takes out what rounding a large mean left."""
    for _ in range(2):
        x = s.subtract(x, s.reduced("mean", x, axes, s.dtype))
    return x


def _of_var(s: Steps, d: Array, x: Array, axes: Sequence[int], ddof: float) -> Array:
    return s.multiply(d, _divided(s, s.multiply(_deviations(s, x, axes), 2), x, axes, ddof))


def _of_std(s: Steps, d: Array, x: Array, axes: Sequence[int], ddof: float) -> Array:
    slope = _along(s, d, _deviations(s, x, axes), s.reduced("std", x, axes, s.dtype, ddof))
    return _divided(s, slope, x, axes, ddof)


# ---- The derivatives of the fused gradients of rows, which lie along `axes` ----


def _dot(s: Steps, a: Array, b: Array, axes: Sequence[int]) -> Array:
    return s.reduced("sum", s.multiply(a, b), axes, s.dtype)


def log_softmax_tangent(s: Steps, d: Array, y: Array, axes: Sequence[int]) -> Array:
    """d less its mean under the probabilities e^y."""
    return s.subtract(d, _dot(s, d, s.exp(y), axes))


def softmax_gradient_by_y(
    s: Steps, d: Array, dy: Array, y: Array, axes: Sequence[int], is_tangent: bool = False
) -> Array:
    outer, inner = (y, dy) if is_tangent else (dy, y)
    centered = s.subtract(dy, _dot(s, dy, y, axes))
    return s.subtract(s.multiply(d, centered), s.multiply(outer, _dot(s, d, inner, axes)))


def log_softmax_gradient_by_y(
    s: Steps, d: Array, dy: Array, y: Array, axes: Sequence[int], is_tangent: bool = False
) -> Array:
    total = s.reduced("sum", dy, axes, s.dtype)
    return s.multiply(s.multiply(d, s.exp(y)), s.multiply(total, -1))


class NormSteps(Steps):
    """The steps at x for layer_norm, which centers its rows, or for rms_norm."""

    def __init__(self, x: Array, eps: float, centers: bool) -> None:
        super().__init__(x)
        self.x, self.eps, self.centers = x, eps, centers

    def normalized(self) -> Array:
        """With no weight or bias."""
        raise NotImplementedError

    def jacobian(self, d: Array) -> Array:
        """d times the Jacobian of the normalized rows, which is symmetric."""
        raise NotImplementedError

    def weighted(self, d: Array, weight: Array | None) -> Array:
        return d if weight is None else self.multiply(d, weight)

    def curvature(self, d: Array, g: Array) -> Array:
        """d times the derivative of jacobian(g) by x, which is symmetric too."""
        axes = [self.x.ndim - 1]

        def mean(a: Array, b: Array) -> Array:
            return self.reduced("mean", self.multiply(a, b), axes, self.dtype)

        x, z, moved = self.x, self.normalized(), self.jacobian(d)
        spread = self.reduced("var", x, axes, self.dtype, 0) if self.centers else mean(x, x)
        total = self.fma(moved, mean(g, z), self.multiply(z, mean(g, moved)))
        total = self.fma(self.jacobian(g), mean(d, z), total)
        return self.multiply(total, self.multiply(self.rsqrt(self.add(spread, self.eps)), -1))


# ---- The table. A function that has no row still runs, but has no derivatives ----

PARTIALS: dict[str, tuple[Partial, ...]] = {
    "add": (_unchanged, _unchanged),
    "subtract": (_unchanged, lambda s, d, a, b: s.last("multiply", d, -1)),
    "multiply": _PRODUCT,
    "fma": (*_PRODUCT, _unchanged),
    "divide": (
        lambda s, d, a, b: s.last("divide", d, b),
        lambda s, d, a, b: _by_divisor(s, d, s.multiply(a, -1), b),
    ),
    "maximum": (lambda s, d, a, b: _share(s, d, b, a), _share),
    "minimum": (_share, lambda s, d, a, b: _share(s, d, b, a)),
    "power": (_times(_slope_by_base), _times(_slope_by_exponent)),
    "sqrt": (_over(lambda s, x: s.multiply(s.sqrt(x), 2)),),
    "reciprocal": (lambda s, d, x: _by_divisor(s, d, -1, x),),
    "rsqrt": (lambda s, d, x: s.last("multiply", s.divide(d, x), s.multiply(s.rsqrt(x), -0.5)),),
    "exp": (_times(lambda s, x: s.exp(x)),),
    "exp2": (_times(lambda s, x: s.multiply(s.exp2(x), math.log(2))),),
    "expm1": (_times(lambda s, x: s.exp(x)),),
    "log": (lambda s, d, x: s.last("divide", d, x),),
    "log2": (_over(lambda s, x: s.multiply(x, math.log(2))),),
    "log1p": (_over(lambda s, x: s.add(x, 1)),),
    "sin": (_times(lambda s, x: s.cos(x)),),
    "cos": (_times(lambda s, x: s.multiply(s.sin(x), -1)),),
    "erf": (_times(lambda s, x: _bell(s, x, 1, 2 / math.sqrt(math.pi))),),
    **{name: each for fused in _CURVATURES for name, each in _fused(fused).items()},
    "sum": (_unchanged,),
    "mean": (_divided,),
    "norm": (lambda s, d, x, axes: _along(s, d, x, s.reduced("norm", x, axes, s.dtype)),),
    "max": (_of_choice("max"),),
    "min": (_of_choice("min"),),
    "var": (_of_var,),
    "std": (_of_std,),
}

LINEAR = frozenset(("add", "subtract", "sum", "mean"))
"""Their partials read only the shapes and dtypes of the inputs."""
