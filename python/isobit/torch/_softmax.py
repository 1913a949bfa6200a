"""Softmax and its kin. Each has a fused gradient, whose own derivatives are composed."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

import isobit
from isobit import _checks, _core
from isobit._checks import Axes
from isobit._derivatives import (
    log_softmax_gradient_by_y,
    log_softmax_tangent,
    softmax_gradient_by_y,
)
from isobit.torch._functions import _dtype, _tensor
from isobit.torch._library import Argument, Like, Operator, register
from isobit.torch._operators import Op, _converted, ops
from isobit.torch._steps import _Steps


class _Rows(_Steps):
    """The steps of a composed derivative along `dim`, in float32 or float64."""

    def __init__(self, dim: int, *inputs: Tensor) -> None:
        self.dim, self.axes = dim, [dim] if inputs[0].ndim else []
        wide = any(x.dtype == torch.float64 for x in inputs)
        self.dtype = torch.float64 if wide else torch.float32


def _fused(op: Op, dtype: torch.dtype, *arguments: Argument) -> Tensor:
    """The library does not narrow float64 in the same call."""
    wide = any(isinstance(x, Tensor) and x.dtype == torch.float64 for x in arguments)
    return _converted(op(*arguments, torch.float64 if wide else dtype), dtype)


def _batched(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    """The arguments are tensors, then `dim`, which counts from 0, and then others."""
    count = sum(isinstance(x, Tensor) for x in arguments)
    size = arguments[is_batched.index(True)].shape[0]
    pairs = zip(arguments[:count], is_batched, strict=False)
    tensors = [x if batched else x.expand(size, *x.shape) for x, batched in pairs]
    dim, *rest = arguments[count:]
    if all(x.ndim == 1 for x in tensors):  # a scalar is a row of one
        return op(*[x[:, None] for x in tensors], 1, *rest)[:, 0]
    return op(*tensors, dim + 1, *rest)


# ---- softmax and log_softmax ----


def _less_mean(d: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    s = _Rows(dim, d, y)
    return _converted(log_softmax_tangent(s, d, y, s.axes), dtype)


def _forward(name: str, tangent: Op) -> Operator:
    function = getattr(isobit, name)
    return Operator(
        f"{name}(Tensor x, int dim, ScalarType dtype) -> Tensor",
        result=lambda x, dim, dtype: torch.empty_like(x, dtype=dtype),
        run=lambda y, x, dim, dtype: function(x, dim, out=y),
        batched=_batched,
        gradient=lambda _, dy, y, x, dim, dtype: _fused(
            getattr(ops, f"{name}_backward"), x.dtype, dy, y, dim
        ),
        tangent=lambda _, dx, y, x, dim, dtype: tangent(dx, y, dim, dtype),
        linear=True,
        keeps_result=True,
    )


def _backward(name: str, forward_tangent: Op, by_y: Callable[..., Tensor]) -> Operator:
    """It is linear in dy, and its transpose is the forward operator's tangent."""
    run = getattr(_core, name)

    def gradient(index: int, g: Tensor, dy: Tensor, y: Tensor, dim: int, _: object) -> Tensor:
        if index == 0:
            return forward_tangent(g, y, dim, dy.dtype)
        s = _Rows(dim, g, dy, y)
        return _converted(by_y(s, g, dy, y, s.axes), y.dtype)

    def tangent(
        index: int, d: Tensor, dx: Like, dy: Tensor, y: Tensor, dim: int, _: object
    ) -> Tensor:
        if index == 0:
            return _fused(getattr(ops, name), dx.dtype, d, y, dim)
        s = _Rows(dim, d, dy, y)
        return _converted(by_y(s, d, dy, y, s.axes, is_tangent=True), dx.dtype)

    return Operator(
        f"{name}(Tensor dy, Tensor y, int dim, ScalarType dtype) -> Tensor",
        lambda dy, y, dim, dtype: torch.empty_like(y, dtype=dtype),
        lambda dx, dy, y, dim, dtype: run(dx, None, y, dy, dim),
        _batched,
        gradient,
        tangent,
    )


def _softmax_tangent(d: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    """The Jacobian is symmetric."""
    return _fused(ops.softmax_backward, dtype, d, y, dim)


# ---- logsumexp ----


def _reduced_shape(x: Tensor, axes: list[int], keepdim: bool) -> list[int]:
    return [1 if d in axes else n for d, n in enumerate(x.shape) if keepdim or d not in axes]


def _weighted(d: Tensor, x: Tensor, axes: list[int]) -> Tensor:
    """d times the softmax over all the axes. e^(x - logsumexp) would lose digits for a large x."""
    s = _Rows(x.ndim - len(axes), d, x)
    order = [*(axis for axis in range(x.ndim) if axis not in axes), *axes]
    moved = x.permute(order)
    rows = moved.reshape(*moved.shape[: s.dim], math.prod(moved.shape[s.dim :]))
    weights = ops.softmax(rows, s.dim, s.dtype).reshape(moved.shape)
    return s.multiply(d, weights.permute([order.index(axis) for axis in range(x.ndim)]))


# ---- cross_entropy ----


def _loss_result(logits: Tensor, targets: Tensor, dim: int, _: int, dtype: torch.dtype) -> Tensor:
    shape = _reduced_shape(logits, [dim], keepdim=False)
    if list(targets.shape) != shape:
        raise ValueError(
            f"targets has shape {tuple(targets.shape)}; logits of shape {tuple(logits.shape)}, "
            f"with the classes along dim {dim}, need {tuple(shape)}"
        )
    return logits.new_empty(shape, dtype=dtype)


def _loss_tangent(
    d: Tensor, logits: Tensor, targets: Tensor, dim: int, ignore_index: int, dtype: torch.dtype
) -> Tensor:
    s = _Rows(dim, d, logits)
    ones = logits.new_ones(()).expand(targets.shape)
    slopes = ops.cross_entropy_backward(ones, logits, targets, dim, ignore_index, s.dtype)
    tangent = ops.sum(s.multiply(d, slopes), [dim], False, dtype)
    return tangent.masked_fill(targets.long() == ignore_index, 0)


def _loss_curvature(
    d: Tensor, dloss: Tensor, logits: Tensor, targets: Tensor, dim: int, ignore_index: int
) -> Tensor:
    """d times the Hessian, which is dloss times softmax's Jacobian. An ignored row is made finite
    first, so that no derivative of any order gets a NaN from it."""
    s, targets = _Rows(dim, d, dloss, logits), targets.long().unsqueeze(dim)
    ignored, outside = targets == ignore_index, (targets < 0) | (targets >= logits.shape[dim])
    scale = dloss.unsqueeze(dim).masked_fill(outside, math.nan).masked_fill(ignored, 0)
    probabilities = ops.softmax(logits.masked_fill(ignored, 0), dim, s.dtype)
    scaled = s.multiply(d.masked_fill(ignored, 0), scale)
    return ops.softmax_backward(scaled, probabilities, dim, s.dtype)


def _loss_backward_gradient(
    index: int, g: Tensor, dloss: Tensor, logits: Tensor, *rest: Argument
) -> Tensor:
    targets, dim, ignore_index, _ = rest
    if index == 0:
        return _loss_tangent(g, logits, targets, dim, ignore_index, dloss.dtype)
    return _converted(_loss_curvature(g, dloss, logits, targets, dim, ignore_index), logits.dtype)


def _loss_backward_tangent(
    index: int, d: Tensor, y: Like, dloss: Tensor, logits: Tensor, *rest: Argument
) -> Tensor:
    if index == 0:
        return _fused(ops.cross_entropy_backward, y.dtype, d, logits, *rest[:-1])
    return _converted(_loss_curvature(d, dloss, logits, *rest[:-1]), y.dtype)


_LOSS = "Tensor logits, Tensor targets, int dim, int ignore_index, ScalarType dtype"

for _row in [
    _forward("softmax", _softmax_tangent),
    _forward("log_softmax", _less_mean),
    _backward("softmax_backward", _softmax_tangent, softmax_gradient_by_y),
    _backward("log_softmax_backward", _less_mean, log_softmax_gradient_by_y),
    Operator(
        "logsumexp(Tensor x, int[] axes, bool keepdim, ScalarType dtype) -> Tensor",
        result=lambda x, axes, keepdim, dtype: x.new_empty(
            _reduced_shape(x, axes, keepdim), dtype=dtype
        ),
        run=lambda y, x, axes, keepdim, dtype: isobit.logsumexp(x, axes, keepdims=keepdim, out=y),
        batched=lambda op, _, x, axes, *rest: op(x, [axis + 1 for axis in axes], *rest),
        gradient=lambda _, dy, x, axes, *rest: _converted(
            _weighted(dy.reshape(_reduced_shape(x, axes, True)), x, axes), x.dtype
        ),
        tangent=lambda _, dx, y, x, axes, *rest: ops.sum(_weighted(dx, x, axes), axes, *rest),
    ),
    Operator(
        f"cross_entropy({_LOSS}) -> Tensor",
        result=_loss_result,
        run=lambda loss, *arguments: _core.cross_entropy(loss, None, *arguments[:-1]),
        batched=_batched,
        gradient=lambda _, dloss, logits, *rest: _fused(
            ops.cross_entropy_backward, logits.dtype, dloss, logits, *rest[:-1]
        ),
        tangent=lambda _, d, loss, *arguments: _loss_tangent(d, *arguments),
    ),
    Operator(
        f"cross_entropy_backward(Tensor dloss, {_LOSS}) -> Tensor",
        result=lambda dloss, logits, *rest: torch.empty_like(logits, dtype=rest[-1]),
        run=lambda dx, dloss, logits, targets, dim, ignore_index, dtype: (
            _core.cross_entropy_backward(dx, None, logits, targets, dim, ignore_index, dloss)
        ),
        batched=_batched,
        gradient=_loss_backward_gradient,
        tangent=_loss_backward_tangent,
    ),
]:
    register(_row)


def _dim(dim: int, x: Tensor) -> int:
    count = max(x.ndim, 1)
    return _checks.integer("dim", dim, -count, count - 1) % count


def _float_dtype(name: str, x: Tensor, dtype: object) -> torch.dtype:
    result = _tensor(name, x).dtype if dtype is None else _dtype(dtype)
    for what, each in [(name, _tensor(name, x).dtype), ("dtype", result)]:
        if not each.is_floating_point:
            raise TypeError(f"{what} is {each}; it must be a real float")
    return result


def softmax(x: Tensor, dim: int = -1, *, dtype: torch.dtype | None = None) -> Tensor:
    """`isobit.softmax`, with derivatives."""
    return _fused(ops.softmax, _float_dtype("x", x, dtype), x, _dim(dim, x))


def log_softmax(x: Tensor, dim: int = -1, *, dtype: torch.dtype | None = None) -> Tensor:
    """`isobit.log_softmax`, with derivatives."""
    return _fused(ops.log_softmax, _float_dtype("x", x, dtype), x, _dim(dim, x))


def logsumexp(
    x: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    """`isobit.logsumexp`, with derivatives."""
    dtype = _float_dtype("x", x, dtype)
    if isinstance(dim, (tuple, list)) and not dim:
        raise ValueError("dim is empty, which is all axes to PyTorch and none to NumPy")
    axes = _checks.axes("dim", dim, x.ndim)
    return ops.logsumexp(x, axes, _checks.flag("keepdim", keepdim), dtype)


def cross_entropy(
    logits: Tensor,
    targets: Tensor,
    *,
    dim: int = -1,
    ignore_index: int = -100,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`isobit.cross_entropy`, with derivatives. It gives a loss for each row, and no mean."""
    dtype, targets = _float_dtype("logits", logits, dtype), _tensor("targets", targets)
    ignore_index = _checks.integer("ignore_index", ignore_index, -(2**63), 2**63 - 1)
    dim = _dim(dim, logits)
    rows = logits if logits.ndim else logits[None]
    return ops.cross_entropy(rows, targets, dim, ignore_index, dtype)
