"""layer_norm and rms_norm. Their gradients are fused, and the derivatives of those are composed."""

from collections.abc import Sequence

import torch
from torch import Tensor

from isobit import _checks, _core
from isobit._derivatives import NormSteps
from isobit.torch._functions import _dtype, _tensor
from isobit.torch._library import _LIBRARY, Argument, Like, Operator, register
from isobit.torch._operators import Op, _aligned, _converted, _summed_to, ops
from isobit.torch._steps import _Steps


class _Rows(_Steps, NormSteps):
    def normalized(self) -> Tensor:
        return ops.normalize(self.x, None, None, self.eps, self.centers, self.dtype)

    def jacobian(self, d: Tensor) -> Tensor:
        return ops.normalize_backward(
            self.widened(d), self.x, None, self.eps, self.centers, self.dtype
        )


# ---- The fused gradients ----


def _fill_gradients(
    outputs: Sequence[Tensor | None],
    dy: Tensor,
    x: Tensor,
    weight: Tensor | None,
    eps: float,
    centers: bool,
) -> None:
    dx, dweight, dbias = outputs
    if centers:
        _core.layer_norm_backward(dx, None, x, weight, eps, dy, dweight, dbias)
    else:
        _core.rms_norm_backward(dx, None, x, weight, eps, dy, dweight)


def _empty_gradients(
    dy: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, *_: object
) -> tuple[Tensor, ...]:
    return torch.empty_like(x), *(
        each.new_empty(x.shape[-1]) for each in (weight, weight if bias is None else bias)
    )


def _all_gradients(
    dy: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, eps: float, centers: bool
) -> tuple[Tensor, ...]:
    outputs = _empty_gradients(dy, x, weight, bias)
    _fill_gradients(outputs, dy, x, weight, eps, centers)
    return outputs if centers else (*outputs[:2], outputs[2].zero_())


_LIBRARY.define(
    "normalize_gradients(Tensor dy, Tensor x, Tensor weight, Tensor? bias, float eps, bool centers)"
    " -> (Tensor, Tensor, Tensor)",
    tags=[torch.Tag.pt2_compliant_tag],
)
for _key in ("CPU", "CUDA"):
    _LIBRARY.impl("normalize_gradients", _all_gradients, _key)
torch.library.register_fake("isobit::normalize_gradients", _empty_gradients, lib=_LIBRARY)


def _gradients(needed: Sequence[bool], dy: Tensor, *arguments: Argument) -> Sequence[Tensor] | None:
    """One call gives all three, with the bits of `_gradient`. It has no derivatives of its own."""
    is_tracked = (
        torch.is_grad_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )
    return ops.normalize_gradients(dy, *arguments[:-1]) if needed[1] and not is_tracked else None


# ---- The norms ----


def _run(
    y: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    centers: bool,
    _: object,
) -> None:
    if centers:
        _core.layer_norm(y, None, x, weight, eps, bias)
    else:
        _core.rms_norm(y, None, x, weight, eps)


def _batched(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    """The library takes one weight and one bias in a call."""
    if not any(is_batched[1:3]):
        return op(*arguments)
    x, weight, bias, eps, centers, dtype = _aligned(is_batched, arguments)
    z = _Rows(x, eps, centers).normalized()
    weight, bias = (
        z.new_full((), number) if each is None else each
        for each, number in [(weight, 1.0), (bias, -0.0)]
    )
    return ops.fma(z, weight, bias, dtype)


def _gradient(index: int, dy: Tensor, *arguments: Argument) -> Tensor:
    x, weight, _, eps, centers, _ = arguments
    if index == 0:
        return ops.normalize_backward(dy, x, weight, eps, centers, x.dtype)
    s = _Rows(x, eps, centers)
    terms = s.multiply(dy, s.normalized()) if index == 1 else dy
    return ops.sum(terms, list(range(x.ndim - 1)), False, arguments[index].dtype)


def _tangent(index: int, d: Tensor, y: Like, *arguments: Argument) -> Tensor:
    x, weight, _, eps, centers, _ = arguments
    s = _Rows(x, eps, centers)
    if index == 2:
        return ops.astype(d.expand(y.shape), y.dtype)
    return _converted(
        s.multiply(s.normalized(), d) if index else s.weighted(s.jacobian(d), weight), y.dtype
    )


# ---- The gradient for x ----


def _batched_backward(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    dy, x, weight, eps, centers, dtype = _aligned(is_batched, arguments)
    if is_batched[2]:
        dy, weight = _Rows(x, eps, centers).multiply(dy, weight), None
    return op(*torch.broadcast_tensors(dy, x), weight, eps, centers, dtype)


def _backward_gradient(index: int, g: Tensor, *arguments: Argument) -> Tensor:
    dy, x, weight, eps, centers, _ = arguments
    s = _Rows(x, eps, centers)
    if index == 1:
        return _converted(s.curvature(g, s.weighted(dy, weight)), x.dtype)
    return _summed_to(s.weighted(s.jacobian(g), dy if index else weight), arguments[index])


def _backward_tangent(index: int, d: Tensor, dx: Like, *arguments: Argument) -> Tensor:
    dy, x, weight, eps, centers, dtype = arguments
    if index == 1:
        s = _Rows(x, eps, centers)
        return _converted(s.curvature(d, s.weighted(dy, weight)), dtype)
    return ops.normalize_backward(*arguments[:index], d, *arguments[index + 1 :])


# layer_norm centers its rows, and rms_norm does not.
_OPTIONS = "float eps, bool centers, ScalarType dtype"

register(
    Operator(
        f"normalize(Tensor x, Tensor? weight, Tensor? bias, {_OPTIONS}) -> Tensor",
        lambda x, *rest: torch.empty_like(x, dtype=rest[-1]),
        _run,
        _batched,
        _gradient,
        _tangent,
        gradients=_gradients,
    )
)
register(
    Operator(
        f"normalize_backward(Tensor dy, Tensor x, Tensor? weight, {_OPTIONS}) -> Tensor",
        lambda dy, x, *rest: torch.empty_like(x, dtype=rest[-1]),
        lambda dx, *arguments: _fill_gradients((dx, None, None), *arguments[:-1]),
        _batched_backward,
        _backward_gradient,
        _backward_tangent,
    )
)


def _normalize(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float, centers: bool, dtype: object
) -> Tensor:
    """The shapes are checked here, since vmap would broadcast a wrong one."""
    if not _tensor("x", x).ndim:
        raise ValueError("x has no axes; it needs a last axis to normalize")
    for name, each in [("weight", weight), ("bias", bias)]:
        if each is not None and _tensor(name, each).shape != x.shape[-1:]:
            raise ValueError(
                f"{name} has shape {tuple(each.shape)}; "
                f"for x of shape {tuple(x.shape)} it needs shape {tuple(x.shape[-1:])}"
            )
    dtype = x.dtype if dtype is None else _dtype(dtype)
    return ops.normalize(x, weight, bias, _checks.real("eps", eps), centers, dtype)


def layer_norm(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    eps: float = 1e-5,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`isobit.layer_norm`, with derivatives. `dtype` is the result's."""
    return _normalize(x, weight, bias, eps, True, dtype)


def rms_norm(
    x: Tensor, weight: Tensor | None = None, *, eps: float = 1e-6, dtype: torch.dtype | None = None
) -> Tensor:
    """`isobit.rms_norm`, with derivatives. `dtype` is the result's."""
    return _normalize(x, weight, None, eps, False, dtype)
