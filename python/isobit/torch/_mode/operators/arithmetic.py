"""Elementwise arithmetic. A formula of several steps works in float32 for 16 bits."""

import math

import torch
from torch import Tensor

from isobit.torch._mode import state
from isobit.torch._mode.operators.common import (
    FLOATS,
    Operand,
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

_BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


@kernel("add")
def add(
    a: Operand, b: Operand, scale: float = 1, *, alpha: float = 1, out: Tensor | None = None
) -> Result:
    """The overload for a number has alpha as its third argument."""
    if alpha == 1 == scale:
        return binary(iso.add, a, b, out)
    return binary(lambda out, dtype, a, b: iso.fma(out, dtype, b, alpha * scale, a), a, b, out)


@kernel("sub")
def sub(
    a: Operand, b: Operand, scale: float = 1, *, alpha: float = 1, out: Tensor | None = None
) -> Result:
    if alpha == 1 == scale:
        return binary(iso.subtract, a, b, out)
    return add(a, b, scale, alpha=-alpha, out=out)


@kernel("rsub")
def rsub(a: Operand, b: Operand, scale: float = 1, *, alpha: float = 1) -> Result:
    return sub(b, a, scale, alpha=alpha)


@kernel("mul")
def mul(a: Operand, b: Operand, *, out: Tensor | None = None) -> Result:
    return binary(iso.multiply, a, b, out)


@kernel("div")
def div(
    a: Operand, b: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Result:
    if rounding_mode == "floor":
        return floor_divide(a, b)
    quotient = binary(iso.divide, a, b, None if rounding_mode else out)
    if rounding_mode is None:
        return iso.divide(out, torch.get_default_dtype(), a, b) if quotient is NATIVE else quotient
    if rounding_mode != "trunc":
        raise ValueError(f"rounding_mode is {rounding_mode!r}; it must be 'trunc' or 'floor'")
    return NATIVE if quotient is NATIVE else quotient.trunc()


def _tensors(dtype: torch.dtype, a: Operand, b: Operand) -> tuple[Tensor, Tensor]:
    device = b.device if isinstance(b, Tensor) and not b.is_cpu else getattr(a, "device", None)
    return torch.as_tensor(a, dtype=dtype, device=device), torch.as_tensor(
        b, dtype=dtype, device=device
    )


def _truncated_rest(dtype: torch.dtype, a: Operand, b: Operand) -> tuple[Tensor, Tensor, Tensor]:
    """a, b and fmod(a, b), in float64. PyTorch's fmod is exact where a / b cannot overflow."""
    a, b = (x.double() for x in _tensors(working(dtype), a, b))
    if dtype == torch.float64:
        torch._assert_async(~((a / b).isinf() & a.isfinite() & (b != 0)).any(), "a / b overflows")
    with state.outside():
        return a, b, torch.fmod(a, b)


def _passes_zero(rest: Tensor, b: Tensor) -> Tensor:
    return (rest != 0) & ((rest < 0) != (b < 0))


@kernel("fmod")
def fmod(a: Operand, b: Operand) -> Result:
    dtype = torch.result_type(a, b)
    return NATIVE if is_integral(dtype) else (_truncated_rest(dtype, a, b)[2] * 1).to(dtype)


@kernel("remainder")
def remainder(a: Operand, b: Operand) -> Result:
    if is_integral(dtype := torch.result_type(a, b)):
        return NATIVE
    _, b, rest = _truncated_rest(dtype, a, b)
    return torch.where(_passes_zero(rest, b), rest + b, rest * 1).to(dtype)


@kernel("floor_divide")
def floor_divide(a: Operand, b: Operand) -> Result:
    if is_integral(dtype := torch.result_type(a, b)):
        return NATIVE
    a, b, rest = _truncated_rest(dtype, a, b)
    whole = ((a - rest) / b).round() - _passes_zero(rest, b).double()
    return torch.where(b == 0, a / b, whole.copysign(a / b)).to(dtype)


@kernel("neg")
def neg(x: Tensor, *, out: Tensor | None = None) -> Result:
    return binary(iso.multiply, x, -1, out)


def _bits(x: Tensor) -> Tensor:
    if x.dtype not in FLOATS:
        raise Unsupported(f"it does not take {x.dtype}")
    return x.view(_BITS[x.element_size()])


@kernel("abs")
def absolute(x: Tensor) -> Result:
    if is_integral(x.dtype):
        return NATIVE
    bits = _bits(x)
    return (bits & torch.iinfo(bits.dtype).max).view(x.dtype)


@kernel("copysign")
def copysign(a: Operand, b: Operand) -> Tensor:
    dtype = torch.result_type(a, b)
    a, b = _tensors(torch.get_default_dtype() if is_integral(dtype) else dtype, a, b)
    size = a.abs()
    return torch.where(b.signbit(), -size, size)


@kernel("sign sgn")
def sign(x: Tensor) -> Result:
    return NATIVE if is_integral(x.dtype) else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def _to_whole(function: Kernel) -> Kernel:
    def rounded(x: Tensor) -> Result:
        if is_integral(x.dtype):
            return NATIVE
        with state.outside():
            y = function(x)
        return iso.multiply(y, None, y, 1)  # only the bits of a NaN differ between devices

    return rounded


for _name in ("floor", "ceil", "trunc", "round"):
    kernel(f"{_name}.default")(_to_whole(getattr(torch, _name)))


@kernel("round.decimals")
def round_decimals(x: Tensor, *, decimals: int) -> Result:
    if is_integral(x.dtype):
        return NATIVE
    y, scale = widened(x), float(10 ** abs(decimals))
    y = (y * scale).round() / scale if decimals >= 0 else (y / scale).round() * scale
    return y.to(x.dtype)


@kernel("maximum clamp_min")
def maximum(a: Tensor, b: Operand, *, out: Tensor | None = None) -> Result:
    return binary(iso.maximum, a, b, out)


@kernel("minimum clamp_max")
def minimum(a: Tensor, b: Operand, *, out: Tensor | None = None) -> Result:
    return binary(iso.minimum, a, b, out)


@kernel("clamp")
def clamp(x: Tensor, low: Operand = None, high: Operand = None) -> Result:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds or is_integral(dtype := result_type(x, *bounds)):
        return NATIVE
    y = x if low is None else iso.maximum(None, dtype, x, low)
    return y if high is None else iso.minimum(None, dtype, y, high)


def _formula_dtype(*operands: Operand) -> torch.dtype:
    """The usual case is quick: an optimizer calls these for each parameter."""
    dtypes = {x.dtype for x in operands if isinstance(x, Tensor)}
    return dtypes.pop() if len(dtypes) == 1 else result_type(*operands)


@kernel("addcmul")
def addcmul(
    x: Tensor, a: Tensor, b: Tensor, *, value: float = 1, out: Tensor | None = None
) -> Result:
    if is_integral(dtype := _formula_dtype(x, a, b)):
        return NATIVE
    return iso.fma(out, dtype, iso.multiply(None, working(dtype), a, b), value, x)


@kernel("addcdiv")
def addcdiv(
    x: Tensor, a: Tensor, b: Tensor, *, value: float = 1, out: Tensor | None = None
) -> Result:
    if is_integral(dtype := _formula_dtype(x, a, b)):
        return NATIVE
    return iso.fma(out, dtype, iso.divide(None, working(dtype), a, b), value, x)


@kernel("lerp")
def lerp(a: Tensor, b: Tensor, weight: Operand, *, out: Tensor | None = None) -> Tensor:
    """It steps from the nearer end, so that both ends are exact."""
    dtype = _formula_dtype(a, b, weight)
    span = iso.subtract(None, working(dtype), b, a)
    if isinstance(weight, Tensor):
        weight = weight.to(span.device, span.dtype)
        near = weight.abs() < 0.5
        return iso.fma(out, dtype, span, weight.where(near, weight - 1), a.where(near, b))
    return iso.fma(out, dtype, span, *((weight, a) if abs(weight) < 0.5 else (weight - 1, b)))


@kernel("nan_to_num")
def nan_to_num(
    x: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Result:
    if is_integral(x.dtype):
        return NATIVE
    largest = torch.finfo(x.dtype).max
    y = x.masked_fill(x.isnan(), nan or 0.0)
    y.masked_fill_(x == math.inf, largest if posinf is None else posinf)
    return y.masked_fill_(x == -math.inf, -largest if neginf is None else neginf)


@kernel("fmax")
def fmax(a: Tensor, b: Tensor) -> Tensor:
    return torch.maximum(a.where(~a.isnan(), b), b.where(~b.isnan(), a))


@kernel("fmin")
def fmin(a: Tensor, b: Tensor) -> Tensor:
    return torch.minimum(a.where(~a.isnan(), b), b.where(~b.isnan(), a))


composed("deg2rad rad2deg")
decomposed("frac heaviside linalg_cross addr")
