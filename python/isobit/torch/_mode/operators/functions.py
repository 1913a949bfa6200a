"""Elementwise functions and activations, with their gradients."""

import math

import torch
from torch import Tensor

from isobit import _checks
from isobit.torch._mode.operators.common import (
    FLOATS,
    Operand,
    as_float,
    binary,
    is_integral,
    iso,
    result_type,
    widened,
    working,
)
from isobit.torch._mode.table import (
    NATIVE,
    Kernel,
    Result,
    Unsupported,
    composed,
    decomposed,
    kernel,
)


def _unary(function: Kernel) -> Kernel:
    def apply(x: Tensor, *, out: Tensor | None = None) -> Tensor:
        return function(out, None, x if x.dtype in FLOATS else as_float(x))

    return apply


_LISTED = "sqrt rsqrt reciprocal exp exp2 expm1 log log2 log1p sin cos tanh erf sigmoid silu"
for _name in _LISTED.split():
    kernel(_name)(_unary(getattr(iso, _name)))


def _in_float64(formula: Kernel) -> Kernel:
    def apply(*inputs: Tensor) -> Tensor:
        dtype = result_type(*inputs)
        if dtype.is_complex:
            raise Unsupported(f"it does not take {dtype}")
        y = formula(*[x.double() for x in inputs])
        return y.to(torch.get_default_dtype() if is_integral(dtype) else dtype)

    return apply


def _sinh(x: Tensor) -> Tensor:
    size = x.abs()
    small, root = size.expm1(), (size / 2).exp()
    return torch.where(size < 20, (small + small / (small + 1)) / 2, root / 2 * root).copysign(x)


def _cosh(x: Tensor) -> Tensor:
    root = (x.abs() / 2).exp()
    return root / 2 * root + 0.5 / root / root


def _asinh(x: Tensor) -> Tensor:
    size, square = x.abs(), x * x
    small = (size + square / (1 + (1 + square).sqrt())).log1p()
    return torch.where(size < 2**28, small, size.log() + _LOG_2).copysign(x)


def _acosh(x: Tensor) -> Tensor:
    small = (x - 1 + (x - 1).sqrt() * (x + 1).sqrt()).log1p()
    return torch.where(x < 2**28, small, x.log() + _LOG_2)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    """The angle is brought below pi / 4 by symmetry, and halved twice for Taylor's series."""
    low, high = torch.minimum(x.abs(), y.abs()), torch.maximum(x.abs(), y.abs())
    t = torch.where(low == high, (high > 0).double(), low / high)
    halved = t
    for _ in range(2):
        halved = halved / (1 + (1 + halved * halved).sqrt())
    series, square = torch.zeros_like(t), halved * halved
    for n in range(23, 0, -2):
        series = 1 / n - square * series
    angle = t.where(t < 2**-30, 4 * halved * series)
    angle = torch.where(y.abs() > x.abs(), math.pi / 2 - angle, angle)
    return torch.where(x.signbit(), math.pi - angle, angle).copysign(y.where(~angle.isnan(), 1))


def _hypot(a: Tensor, b: Tensor) -> Tensor:
    pairs = torch.stack(torch.broadcast_tensors(a, b))
    return torch.linalg.vector_norm(pairs, dim=0).masked_fill(pairs.isinf().any(0), math.inf)


def _erfinv(x: Tensor) -> Tensor:
    """Winitzki's estimate, within 0.2%, and then Halley's steps."""
    log = (-x * x).log1p()
    middle = 2 / (math.pi * 0.147) + log / 2
    y = (-log / 0.147 / ((middle * middle - log / 0.147).sqrt() + middle)).sqrt().copysign(x)
    for _ in range(3):
        step = (y.erf() - x) * (y * y).exp() * _HALF_ROOT_PI
        y = y - step / (1 + y * step)
    return torch.where(x.abs() == 1, x * math.inf, y)


_LOG_2, _LOG_10, _HALF_ROOT_PI = 0.6931471805599453, 2.302585092994046, 0.886226925452758
_FORMULAS: dict[str, Kernel] = {
    "log10": lambda x: x.log() / _LOG_10,
    "tan": lambda x: x.sin() / x.cos(),
    "asin": lambda x: _atan2(x, ((1 - x) * (1 + x)).sqrt()),
    "acos": lambda x: _atan2(((1 - x) * (1 + x)).sqrt(), x),
    "atan": lambda x: _atan2(x, torch.ones_like(x)),
    "atan2": _atan2,
    "hypot": _hypot,
    "sinh": _sinh,
    "cosh": _cosh,
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": lambda x: (x.log1p() - (-x).log1p()) / 2,
}
for _name, _formula in _FORMULAS.items():
    kernel(_name)(_in_float64(_formula))


@kernel("erfinv")
def erfinv(x: Tensor) -> Tensor:
    if as_float(x).dtype == torch.float64:
        raise Unsupported("it does not take float64")
    return _in_float64(_erfinv)(x)


@kernel("pow")
def power(a: Operand, b: Operand, *, out: Tensor | None = None) -> Result:
    is_constant = isinstance(b, (int, float)) and abs(b) != 1 / 3  # which powc takes as a cube root
    if is_constant and getattr(a, "dtype", None) in FLOATS:
        return iso.powc(out, None, a, float(b))
    return binary(iso.power, a, b, out)


@kernel("gelu")
def gelu(x: Tensor, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    return getattr(iso, _checks.gelu_form(approximate))(out, None, x)


@kernel("gelu_backward")
def gelu_backward(dy: Tensor, x: Tensor, *, approximate: str = "none") -> Tensor:
    return getattr(iso, f"{_checks.gelu_form(approximate)}_gradient")(None, None, dy, x)


@kernel("silu_backward")
def silu_backward(dy: Tensor, x: Tensor) -> Tensor:
    return iso.silu_gradient(None, None, dy, x)


@kernel("tanh_backward")
def tanh_backward(dy: Tensor, y: Tensor) -> Tensor:
    slope = iso.fma(None, working(y.dtype), -y, y, 1)
    return iso.multiply(None, torch.result_type(dy, y), dy, slope)


@kernel("sigmoid_backward")
def sigmoid_backward(dy: Tensor, y: Tensor) -> Tensor:
    slope = iso.fma(None, working(y.dtype), -y, y, y)
    return iso.multiply(None, torch.result_type(dy, y), dy, slope)


@kernel("softplus")
def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    scaled = widened(x) * beta
    return x.where(
        scaled > threshold, iso.divide(None, x.dtype, iso.softplus(None, None, scaled), beta)
    )


@kernel("softplus_backward")
def softplus_backward(dy: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = widened(x) * beta
    return dy.where(scaled > threshold, iso.softplus_gradient(None, dy.dtype, dy, scaled))


@kernel("log_sigmoid_forward")
def log_sigmoid(x: Tensor) -> tuple[Tensor, Tensor]:
    """The second result is for the gradient, which does not need it."""
    return -iso.softplus(None, None, -x), x.new_empty(0)


@kernel("log_sigmoid_backward")
def log_sigmoid_backward(dy: Tensor, x: Tensor, unused: Tensor) -> Tensor:
    return iso.softplus_gradient(None, None, dy, -x)


@kernel("relu")
def relu(x: Tensor, *, out: Tensor | None = None) -> Result:
    return binary(iso.maximum, x, 0, out)


@kernel("threshold")
def threshold(x: Tensor, bound: float, value: float) -> Tensor:
    return x.masked_fill(x <= bound, value)


@kernel("threshold_backward")
def threshold_backward(dy: Tensor, x: Tensor, bound: float) -> Tensor:
    return torch.where(x <= bound, 0, dy)


@kernel("hardtanh")
def hardtanh(x: Tensor, low: float = -1, high: float = 1) -> Result:
    return NATIVE if is_integral(x.dtype) else x.clamp(low, high)


@kernel("softshrink")
def softshrink(x: Tensor, bound: float = 0.5) -> Tensor:
    if not bound >= 0:
        raise ValueError(f"lambd is {bound}; it must be at least 0")
    return x - x.clamp(-bound, bound)


@kernel("hardshrink_backward softshrink_backward")
def shrink_backward(dy: Tensor, x: Tensor, bound: float) -> Tensor:
    return torch.where(x.abs() <= bound, 0, dy)


composed("celu")
decomposed("""hardtanh_backward leaky_relu leaky_relu_backward elu elu_backward hardsigmoid
    hardsigmoid_backward hardswish hardswish_backward hardshrink mish
    mish_backward glu glu_backward _prelu_kernel
    _prelu_kernel_backward logit logit_backward logaddexp logaddexp2 xlogy special_xlog1py
    special_entr sinc""")
