"""The operators as torch.library knows them. Each gradient adds in the operators' own order."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

import isobit

Context: TypeAlias = Any

_LIBRARY = torch.library.Library("isobit", "DEF")


def _register(
    schema: str,
    run: Callable[..., object],
    output: Callable[..., Tensor],
    remember: Callable[..., None],
    gradient: Callable[..., object],
) -> None:
    """`output` makes the empty result, which is all that a compiler needs to see."""
    name = _LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])

    def kernel(*arguments: object) -> Tensor:
        with torch.no_grad():
            return run(output(*arguments), *arguments)

    for key in ("CPU", "CUDA"):
        _LIBRARY.impl(name, kernel, key)
    torch.library.register_fake(f"isobit::{name}", output, lib=_LIBRARY)
    torch.library.register_autograd(
        f"isobit::{name}", gradient, setup_context=remember, lib=_LIBRARY
    )


def _checked(name: str, x: Tensor) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"{name} is a {type(x).__name__}; pass a PyTorch tensor")
    if torch.autograd.forward_ad.unpack_dual(x).tangent is not None:  # it would come out as zeros
        raise NotImplementedError(f"{name} has a tangent, and isobit.torch has no forward mode")
    return x


# ---- cumsum ----


def cumsum(
    x: Tensor,
    dim: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`isobit.cumsum`, with a gradient. Integers and bools default to int64, as in PyTorch."""
    x = _checked("x", x)
    if dtype is None:
        dtype = x.dtype if x.is_floating_point() or x.is_complex() else torch.int64
    return torch.ops.isobit.cumsum(x, dim, exclusive, reverse, dtype)


def _remember_cumsum(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, ctx.dim, ctx.exclusive, ctx.reverse, _ = inputs
    ctx.dtype = x.dtype


def _cumsum_gradient(ctx: Context, dy: Tensor) -> tuple[Tensor | None, ...]:
    dx = cumsum(dy, ctx.dim, exclusive=ctx.exclusive, reverse=not ctx.reverse)
    return dx.to(ctx.dtype), None, None, None, None


_register(
    "cumsum(Tensor x, int dim, bool exclusive, bool reverse, ScalarType dtype) -> Tensor",
    lambda y, x, dim, exclusive, reverse, _: isobit.cumsum(
        x, dim, exclusive=exclusive, reverse=reverse, out=y
    ),
    lambda x, dim, exclusive, reverse, dtype: torch.empty_like(x, dtype=dtype),
    _remember_cumsum,
    _cumsum_gradient,
)

# ---- powc ----


def powc(x: Tensor, exponent: float) -> Tensor:
    """`isobit.powc`, with a gradient."""
    return torch.ops.isobit.powc(_checked("x", x), exponent)


def _remember_powc(ctx: Context, inputs: tuple[Tensor, float], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.exponent = inputs[1]


_NARROW_THIRD = float(np.float32(1 / 3))


def _powc_gradient(ctx: Context, dy: Tensor) -> tuple[Tensor, None]:
    (x,), c = ctx.saved_tensors, ctx.exponent
    if c == 0:
        return torch.zeros_like(x), None
    if abs(c) == 1 / 3 or (abs(c) == _NARROW_THIRD and x.dtype != torch.float64):
        x, c = x.abs(), math.copysign(1 / 3, c)  # a cube root's slope is even
    return dy * (c * powc(x, c - 1)), None


_register(
    "powc(Tensor x, float exponent) -> Tensor",
    lambda y, x, exponent: isobit.powc(x, exponent, out=y),
    lambda x, exponent: torch.empty_like(x),
    _remember_powc,
    _powc_gradient,
)

# ---- matmul ----


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`isobit.matmul`, with gradients."""
    a, b = _checked("a", a), _checked("b", b)
    c = torch.ops.isobit.matmul(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    c = c.squeeze(-2) if a.ndim == 1 else c
    return c.squeeze(-1) if b.ndim == 1 else c


def _product(a: Tensor, b: Tensor) -> Tensor:
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-2]:
        raise ValueError(
            f"the shapes are a {tuple(a.shape)}, b {tuple(b.shape)}, "
            "but they must be (..., m, k) and (..., k, n)"
        )
    batch = a.shape[:-2] if b.ndim == 2 else torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty((*batch, a.shape[-2], b.shape[-1]))


def _summed_product(left: Tensor, right: Tensor, shape: torch.Size) -> Tensor:
    """left @ right, summed down to `shape`. The axes to be summed over become part of k."""
    batch = torch.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    held = (1,) * (len(batch) + 2 - len(shape)) + tuple(shape[:-2])
    summed = [axis for axis, size in enumerate(batch) if held[axis] != size]
    kept = [axis for axis in range(len(batch)) if axis not in summed]

    def folded(x: Tensor) -> Tensor:
        x = x.expand(*batch, -1, -1).permute(*kept, *summed, -2, -1)
        return x.flatten(len(kept), -2)

    return matmul(folded(left.mT).mT, folded(right)).reshape(shape)


def _matmul_gradient(ctx: Context, dc: Tensor) -> tuple[Tensor | None, Tensor | None]:
    (a, b), (needs_a, needs_b) = ctx.saved_tensors, ctx.needs_input_grad
    return (
        _summed_product(dc, b.mT, a.shape) if needs_a else None,
        _summed_product(a.mT, dc, b.shape) if needs_b else None,
    )


_register(
    "matmul(Tensor a, Tensor b) -> Tensor",
    lambda c, a, b: isobit.matmul(a, b, out=c),
    _product,
    lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    _matmul_gradient,
)
