"""matmul, plain and in groups. Its gradients are products in the same order, in one part."""

import math

import torch
from torch import Tensor

import isobit
from isobit import _checks
from isobit.torch._functions import _dtype, _tensor
from isobit.torch._library import Argument, Like, Operator, register
from isobit.torch._operators import Op, _aligned, _converted, _summed_to, ops

# The dispatcher leaves out the last arguments of a call where they have their defaults.


def _result(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    order: str = "fma",
    parts: int = 1,
    dtype: torch.dtype | None = None,
) -> Tensor:
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-2]:
        raise ValueError(
            f"the shapes are a {tuple(a.shape)}, b {tuple(b.shape)}, "
            "but they must be (..., m, k) and (..., k, n)"
        )
    batch = a.shape[:-2] if b.ndim == 2 else torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty((*batch, a.shape[-2], b.shape[-1]), dtype=dtype)


def _run(
    c: Tensor,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    order: str = "fma",
    parts: int = 1,
    *_: Argument,
) -> None:
    isobit.matmul(a, b, bias=bias, order=order, parts=parts, out=c)


def _batched(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    a, b, *rest = _aligned(is_batched, arguments)
    if not any(is_batched[:2]):  # a bias alone cannot make a batch
        a = a.expand(len(rest[0]), *[1] * (rest[0].ndim - 1 - a.ndim), *a.shape)
    return op(a, b, *rest)


def _summed_product(left: Tensor, right: Tensor, shape: torch.Size, order: str) -> Tensor:
    """left.mT @ right, summed down to `shape`. The axes to be summed over become part of k."""
    batch = torch.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    held = (1,) * (len(batch) + 2 - len(shape)) + tuple(shape[:-2])
    summed = [axis for axis, size in enumerate(batch) if held[axis] != size]
    kept = [axis for axis in range(len(batch)) if axis not in summed]
    k = math.prod([batch[axis] for axis in summed]) * right.shape[-2]

    def folded(x: Tensor) -> Tensor:
        x = x.expand(*batch, -1, -1).permute(*kept, *summed, -2, -1)
        return x.reshape(*x.shape[: len(kept)], k, x.shape[-1])

    return ops.matmul(folded(left).transpose(-1, -2), folded(right), None, order).reshape(shape)


def _gradient(
    index: int,
    dc: Tensor,
    a: Tensor,
    b: Tensor,
    bias: Argument = None,
    order: str = "fma",
    *_: Argument,
) -> Tensor:
    if index == 2:
        return _summed_to(dc, bias)
    dc = _converted(dc, a.dtype)
    if index == 0:
        return _summed_product(dc.transpose(-1, -2), b.transpose(-1, -2), a.shape, order)
    return _summed_product(a, dc, b.shape, order)


def _tangent(index: int, d: Tensor, c: Like, a: Tensor, b: Tensor, *rest: Argument) -> Tensor:
    if index == 2:
        return ops.astype(d.expand(c.shape), c.dtype)
    return ops.matmul(*((a, d) if index else (d, b)), None, *rest[1:])


def _grouped_result(
    a: Tensor, b: Tensor, ends: Tensor, order: str, parts: int, dtype: torch.dtype
) -> Tensor:
    fits = a.ndim == 2 <= b.ndim and ends.ndim == 1 and a.shape[1] == b.shape[-2]
    if not fits or (b.ndim > 2 and b.shape[:-2] != ends.shape):
        raise ValueError(
            f"the shapes are a {tuple(a.shape)}, b {tuple(b.shape)}, group_ends "
            f"{tuple(ends.shape)}, but they must be (m, k), then (groups, k, n) or (k, n), "
            "and (groups,)"
        )
    return a.new_empty((*(ends.shape if b.ndim == 2 else ()), a.shape[0], b.shape[-1]), dtype=dtype)


def _grouped_batched(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    pairs = list(zip(arguments, is_batched, strict=True))
    indices = range(len(arguments[is_batched.index(True)]))
    return torch.stack([op(*[x[i] if each else x for x, each in pairs]) for i in indices])


def _grouped_gradient(
    index: int, dc: Tensor, a: Tensor, b: Tensor, ends: Tensor, order: str, *_: Argument
) -> Tensor:
    dc, rest = _converted(dc, a.dtype), (ends, order, 1, a.dtype)
    if index == 1:
        return ops.grouped_matmul(a.t(), dc, *rest)
    if b.ndim == 3:
        return ops.grouped_matmul(dc, b.transpose(-1, -2), *rest)
    return ops.grouped_matmul(b, dc.transpose(-1, -2), *rest).t()


register(
    Operator(
        'matmul(Tensor a, Tensor b, Tensor? bias=None, str order="fma", int parts=1,'
        " ScalarType? dtype=None) -> Tensor",
        _result,
        _run,
        _batched,
        _gradient,
        _tangent,
    )
)
register(
    Operator(
        "grouped_matmul(Tensor a, Tensor b, Tensor group_ends, str order, int parts,"
        " ScalarType dtype) -> Tensor",
        _grouped_result,
        lambda c, a, b, ends, order, parts, _: isobit.matmul(
            a, b, order=order, parts=parts, group_ends=ends, out=c
        ),
        _grouped_batched,
        _grouped_gradient,
        lambda index, d, c, a, b, *rest: ops.grouped_matmul(*((a, d) if index else (d, b)), *rest),
    )
)


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    bias: Tensor | None = None,
    order: str = "fma",
    parts: int = 1,
    group_ends: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`isobit.matmul`, with derivatives."""
    a, b = _tensor("a", a), _tensor("b", b)
    _checks.order(order)
    parts = _checks.integer("parts", parts, 1, 2**31 - 1)
    dtype = None if dtype is None else _dtype(dtype)
    if group_ends is not None:
        if bias is not None:
            raise ValueError("a product with group_ends takes no bias")
        ends = _tensor("group_ends", group_ends)
        return ops.grouped_matmul(a, b, ends, order, parts, dtype or a.dtype)
    if bias is not None:
        bias = _tensor("bias", bias).unsqueeze(-1) if b.ndim == 1 else _tensor("bias", bias)
        bias = bias.unsqueeze(-2) if a.ndim == 1 and bias.ndim else bias
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    c = ops.matmul(left, right, bias, order, parts, dtype)
    c = c.squeeze(-2) if a.ndim == 1 else c
    return c.squeeze(-1) if b.ndim == 1 else c
