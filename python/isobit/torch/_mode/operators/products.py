"""Matrix products."""

from typing import Any

import torch
from torch import Tensor

from isobit import _core
from isobit.torch._mode import state
from isobit.torch._mode.operators.common import is_integral, iso, order, untracked, working
from isobit.torch._mode.table import NATIVE, Kernel, Result, composed, kernel, whole


def product(
    a: Tensor, b: Tensor, bias: Tensor | None = None, dtype: torch.dtype | None = None
) -> Tensor:
    return iso.matmul(None, dtype, a, b, bias, None, order(a.dtype), 1)


def _check(a: Tensor, b: Tensor, ndims: tuple[int, int]) -> None:
    """isobit would broadcast."""
    if (a.ndim, b.ndim) != ndims or a.shape[:-2] != b.shape[:-2] or a.dtype != b.dtype:
        raise ValueError(
            f"it cannot multiply {a.dtype} of shape {list(a.shape)} "
            f"by {b.dtype} of shape {list(b.shape)}"
        )


def _plain(ndims: tuple[int, int]) -> Kernel:
    def multiply(a: Tensor, b: Tensor, out_dtype: torch.dtype | None = None) -> Result:
        _check(a, b, ndims)
        return NATIVE if is_integral(a.dtype) else product(a, b, None, out_dtype)

    return multiply


def _added(ndims: tuple[int, int]) -> Kernel:
    def multiply_and_add(
        c: Tensor,
        a: Tensor,
        b: Tensor,
        out_dtype: torch.dtype | None = None,
        *,
        beta: float = 1,
        alpha: float = 1,
    ) -> Result:
        _check(a, b, ndims)
        if is_integral(a.dtype):
            return NATIVE
        if alpha == 1 and beta in (0, 1):
            return product(a, b, c if beta else None, out_dtype)
        sums = product(a, b, None, working(a.dtype))
        scaled = iso.multiply(None, sums.dtype, c.expand_as(sums), beta) if beta else -0.0
        return iso.fma(None, out_dtype or a.dtype, sums, alpha, scaled)

    return multiply_and_add


kernel("dot vdot")(_plain((1, 1)))
kernel("mv")(_plain((2, 1)))
kernel("mm")(_plain((2, 2)))
kernel("bmm")(_plain((3, 3)))
kernel("addmv")(_added((2, 1)))
kernel("addmm")(_added((2, 2)))
kernel("baddbmm")(_added((3, 3)))
composed("linear _trilinear _euclidean_dist")


@kernel("addbmm")
def addbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    _check(a, b, (3, 3))
    return torch.addmm(c, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta=beta, alpha=alpha)


@kernel("_grouped_mm")
def grouped_mm(
    a: Tensor,
    b: Tensor,
    ends: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    if a.ndim == 3 and b.ndim == 2:  # the groups are b's columns
        return grouped_mm(b.mT, a.mT, ends, bias, out_dtype).mT.contiguous()
    return iso.matmul(None, out_dtype, a, b, bias, ends, order(a.dtype), 1)


def _parts(x: Tensor) -> int:
    parts: int = state.settings().parts
    return 1 if parts == 1 or x.shape[-1] % parts else parts


class _LinearInParts(torch.autograd.Function):  # type: ignore[misc]
    """x w' + bias for a matrix x. The input's gradient is in parts too, but not the weight's."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:  # noqa: ANN401
        ctx.save_for_backward(x, weight)
        return _core.linear(None, None, x, weight, bias, None, order(x.dtype), _parts(x))

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        (x, weight), needed = ctx.saved_tensors, ctx.needs_input_grad
        if not state.is_on():
            raise RuntimeError("the backward pass must also run inside isobit.torch.reproducible()")
        return (
            _LinearInParts.apply(dy, weight.t(), None) if needed[0] else None,
            dy.t().mm(x) if needed[1] else None,
            dy.sum(0) if needed[2] else None,
        )


@whole("linear")
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """PyTorch would round before the bias, and sum the weight's gradient, by the strides of x."""
    if hasattr(weight, "device_mesh"):
        from isobit.torch.distributed import _linear  # which loads much of PyTorch

        return _linear.linear(x, weight, bias, order(x.dtype), state.settings().parts)
    dtype = x.dtype
    if weight.ndim != 2 or not x.ndim or is_integral(dtype) or (bias is not None and bias.ndim > 1):
        return x @ weight.t() if bias is None else x @ weight.t() + bias
    y = untracked(_core.linear, x, weight, bias, None, order(dtype), _parts(x))
    if y is not None:
        return y
    rows = x.flatten(0, -2) if x.ndim > 1 else x[None]
    if state.settings().parts > 1 and not x.is_meta:
        y = _LinearInParts.apply(rows, weight, bias)
    else:
        y = rows.mm(weight.t()) if bias is None else torch.addmm(bias, rows, weight.t())
    return y if x.ndim == 2 else torch.ops.aten._unsafe_view(y, (*x.shape[:-1], len(weight)))
