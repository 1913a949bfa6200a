"""The partial derivatives of the elementwise functions, as `Derivative` takes them.

isobit does each step that rounds, and PyTorch only those that compare or select. So the bits are
the same on every device. For 16-bit types, the steps before the last are done in float32.
"""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor

Partial = Callable[..., Tensor]

_LOGIT = math.sqrt(8 / math.pi)  # gelu_tanh(x) = x sigmoid(_LOGIT (x + _CUBIC x^3))
_CUBIC = 0.044715


def _promoted(*inputs: Tensor | float) -> torch.dtype:
    floats = [x for x in inputs if isinstance(x, Tensor) and x.is_floating_point()]
    deciding = [x for x in floats if x.ndim] or floats
    return functools.reduce(torch.promote_types, [x.dtype for x in deciding])


def _call(name: str, dtype: torch.dtype, *inputs: Tensor | float) -> Tensor:
    device = next(x.device for x in inputs if isinstance(x, Tensor))
    tensors = [
        x if isinstance(x, Tensor) else torch.full((), x, dtype=torch.float64, device=device)
        for x in inputs
    ]
    return getattr(torch.ops.isobit, name)(*tensors, dtype)


def _last(name: str, d: Tensor, *others: Tensor | float) -> Tensor:
    """The step that gives the partial."""
    return _call(name, _promoted(d, *others), d, *others)


class _Steps:
    """Does the earlier steps: `s.exp(x)` is isobit's exp, in the working dtype."""

    def __init__(self, *inputs: Tensor) -> None:
        self.dtype = torch.promote_types(_promoted(*inputs), torch.float32)

    def __getattr__(self, name: str) -> Partial:
        return functools.partial(_call, name, self.dtype)

    def widened(self, x: Tensor) -> Tensor:
        return x if x.dtype == self.dtype else torch.ops.isobit.astype(x, self.dtype)


def _times(slope: Partial) -> Partial:
    """d times slope(steps, *inputs)."""
    return lambda d, *inputs: _last("multiply", d, slope(_Steps(d, *inputs), *inputs))


def _over(divisor: Partial) -> Partial:
    return lambda d, x: _last("divide", d, divisor(_Steps(d, x), x))


def _by_divisor(d: Tensor, a: Tensor | float, b: Tensor) -> Tensor:
    """-d a / b^2, without squaring b out of range."""
    s = _Steps(d, *(x for x in (a, b) if isinstance(x, Tensor)))
    return _last(
        "multiply", s.divide(d, b), s.divide(s.multiply(a, -1) if isinstance(a, Tensor) else -a, b)
    )


def _by_rsqrt(d: Tensor, x: Tensor) -> Tensor:
    s = _Steps(d, x)
    return _last("multiply", s.divide(d, x), s.multiply(s.rsqrt(x), -0.5))


def _share(d: Tensor, lesser: Tensor, greater: Tensor) -> Tensor:
    """d where the order holds. As in PyTorch, equals get half each, and a NaN gives both all."""
    s = _Steps(d, lesser, greater)
    lesser, greater = s.widened(lesser), s.widened(greater)
    share = torch.where(lesser == greater, _last("multiply", d, 0.5), d)
    return share.masked_fill(lesser > greater, 0)


def _slope_by_base(s: _Steps, a: Tensor, b: Tensor) -> Tensor:
    """a^0 has no slope, even where a^-1 is not finite."""
    a = s.widened(a)
    is_flat = (b == 0) & ~(a.abs() >= torch.finfo(s.dtype).tiny)
    return s.multiply(b, s.power(torch.where(is_flat, 1, a), s.subtract(b, 1)))


def _slope_by_exponent(s: _Steps, a: Tensor, b: Tensor) -> Tensor:
    """As in PyTorch, 0^b has no slope from b = 0 on."""
    a = torch.where((a == 0) & (b >= 0), 1, s.widened(a))
    return s.multiply(s.power(a, b), s.log(a))


def _bell(s: _Steps, x: Tensor, spread: float, height: float) -> Tensor:
    return s.multiply(s.exp(s.multiply(s.multiply(x, -spread), x)), height)


def _logistic_curvature(
    s: _Steps, x: Tensor, u: Tensor, du: Tensor | float, rest: Tensor | float
) -> Tensor:
    """The second derivative of x sigmoid(u), where rest = 2 u' + x u''."""
    bend = s.multiply(s.multiply(s.multiply(x, du), du), s.tanh(s.multiply(u, -0.5)))
    return s.sigmoid_gradient(s.add(bend, rest), u)


def _gelu_tanh_curvature(s: _Steps, x: Tensor) -> Tensor:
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
    gradient = functools.partial(_last, f"{name}_gradient")
    by_x = _times(
        lambda s, dy, x: s.multiply(dy, _CURVATURES[name](s, s.widened(x).clamp(-1e4, 1e4)))
    )
    return {name: (gradient,), f"{name}_gradient": (lambda d, dy, x: gradient(d, x), by_x)}


# These read only the shapes and dtypes of the inputs.
LINEAR: dict[str, tuple[Partial, ...]] = {
    "add": (lambda d, a, b: d, lambda d, a, b: d),
    "subtract": (lambda d, a, b: d, lambda d, a, b: _last("multiply", d, -1)),
}

_PRODUCT: tuple[Partial, ...] = (
    lambda d, a, b, *_: _last("multiply", d, b),
    lambda d, a, *_: _last("multiply", d, a),
)

PARTIALS: dict[str, tuple[Partial, ...]] = {
    "multiply": _PRODUCT,
    "fma": (*_PRODUCT, lambda d, a, b, c: d),
    "divide": (lambda d, a, b: _last("divide", d, b), _by_divisor),
    "maximum": (lambda d, a, b: _share(d, b, a), _share),
    "minimum": (_share, lambda d, a, b: _share(d, b, a)),
    "power": (_times(_slope_by_base), _times(_slope_by_exponent)),
    "sqrt": (_over(lambda s, x: s.multiply(s.sqrt(x), 2)),),
    "reciprocal": (lambda d, x: _by_divisor(d, 1, x),),
    "rsqrt": (_by_rsqrt,),
    "exp": (_times(lambda s, x: s.exp(x)),),
    "exp2": (_times(lambda s, x: s.multiply(s.exp2(x), math.log(2))),),
    "expm1": (_times(lambda s, x: s.exp(x)),),
    "log": (functools.partial(_last, "divide"),),
    "log2": (_over(lambda s, x: s.multiply(x, math.log(2))),),
    "log1p": (_over(lambda s, x: s.add(x, 1)),),
    "sin": (_times(lambda s, x: s.cos(x)),),
    "cos": (_times(lambda s, x: s.multiply(s.sin(x), -1)),),
    "erf": (_times(lambda s, x: _bell(s, x, 1, 2 / math.sqrt(math.pi))),),
}
for _name in _CURVATURES:
    PARTIALS |= _fused(_name)
