"""Layer, RMS, group and batch norm."""

from collections.abc import Sequence

import torch
from torch import Tensor

from isobit import _core
from isobit.torch import _norms
from isobit.torch._mode.operators.common import Operand, iso, untracked, widened, working
from isobit.torch._mode.table import decomposed, kernel, whole


def _rows(x: Tensor, shape: Sequence[int], *weights: Tensor | None) -> list[Operand]:
    """isobit normalizes one axis. The result is contiguous if x is."""
    for each in (x.shape[-len(shape) :], *[w.shape for w in weights if w is not None]):
        if not shape or list(each) != list(shape):
            raise ValueError(f"normalized_shape is {list(shape)}, but a tensor has {list(each)}")
    if len(shape) == 1:
        return [x.contiguous(), *weights]
    return [None if t is None else t.contiguous().flatten(-len(shape)) for t in (x, *weights)]


@whole("layer_norm")
def layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Tensor:
    rows, weight, bias = _rows(x, shape, weight, bias)
    y = untracked(_core.layer_norm, rows, weight, eps, bias)
    y = _norms.layer_norm(rows, weight, bias, eps=eps) if y is None else y
    return y if len(shape) == 1 else y.view(x.shape)


@whole("rms_norm")
def rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    eps = torch.finfo(working(x.dtype)).eps if eps is None else eps
    rows, weight = _rows(x, shape, weight)
    y = untracked(_core.rms_norm, rows, weight, eps)
    y = _norms.rms_norm(rows, weight, eps=eps) if y is None else y
    return y if len(shape) == 1 else y.view(x.shape)


def _by_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.to(working(x.dtype)).view(x.shape[1], *[1] * (x.ndim - 2))


@whole("group_norm")
def group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Tensor:
    rows = x.contiguous().unflatten(1, (groups, -1)).flatten(2)
    y = _norms.layer_norm(rows, eps=eps, dtype=working(x.dtype)).view(x.shape)
    y = y if weight is None else y * _by_channel(weight, x)
    return (y if bias is None else y + _by_channel(bias, x)).to(x.dtype)


@whole("batch_norm")
def batch_norm(x: Tensor, *arguments: object) -> Tensor:
    """The last argument would choose cuDNN."""
    if not x.numel():
        return torch._batch_norm_impl_index(x, *arguments)[0]
    return torch.native_batch_norm(x, *arguments[:-1])[0]


def _others(x: Tensor) -> tuple[int, ...]:
    return (0, *range(2, x.ndim))


@kernel("native_batch_norm _native_batch_norm_legit.default")
def native_batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    dtype, count = working(x.dtype), x.numel() // max(x.shape[1], 1)
    if any(
        t is not None and t.shape != x.shape[1:2] for t in (weight, bias, running_mean, running_var)
    ):
        raise ValueError(f"each weight and statistic must have {x.shape[1]} elements")
    if training:
        mean = iso.mean(None, dtype, x, _others(x), False)
        var = iso.var(None, dtype, x, _others(x), False, 0)
        if running_mean is not None and count:
            running_mean.lerp_(mean, momentum)
        if running_var is not None and count:
            running_var.lerp_(var * count / (count - 1), momentum)
    elif running_mean is None or running_var is None:
        raise ValueError("outside training, it needs running_mean and running_var")
    else:
        mean, var = running_mean, running_var
    slope = iso.rsqrt(None, None, iso.add(None, dtype, var, eps))
    scale = slope if weight is None else iso.multiply(None, dtype, slope, weight)
    shift, shape = -0.0 if bias is None else bias, (x.shape[1], *[1] * (x.ndim - 2))
    if x.dtype == dtype:
        shift = shift if bias is None else bias.view(shape)
        y = iso.subtract(None, dtype, x, mean.view(shape))
        iso.fma(y, None, y, scale.view(shape), shift)
    else:  # float32 has digits to spare for a large mean, so one pass will do
        shift = iso.fma(None, dtype, iso.multiply(None, dtype, mean, -1), scale, shift)
        y = iso.fma(None, x.dtype, x, scale.view(shape), shift.view(shape))
    return (y, mean, slope) if training else (y, slope.new_empty(0), slope.new_empty(0))


@kernel("native_batch_norm_backward")
def native_batch_norm_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    mean: Tensor,
    slope: Tensor,
    training: bool,
    eps: float,
    needed: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    if not training and running_mean is not None and running_var is not None:
        mean, slope = running_mean, (widened(running_var) + eps).rsqrt()
    dtype, count = working(x.dtype), x.numel() // max(x.shape[1], 1)
    z = iso.subtract(None, dtype, x, _by_channel(mean, x)).mul_(_by_channel(slope, x))
    dweight, dbias = (dy * z).sum(_others(x)), dy.sum(_others(x), dtype=dtype)
    if training:
        dy = iso.fma(z, None, z, _by_channel(dweight / -count, x), dy).sub_(
            _by_channel(dbias / count, x)
        )
    dx = iso.multiply(
        None, x.dtype, dy, _by_channel(slope if weight is None else slope * weight, x)
    )
    kept = (x if weight is None else weight).dtype
    gradients = dx, dweight.to(kept), dbias.to(kept)
    return tuple(each if wanted else None for each, wanted in zip(gradients, needed, strict=True))


@whole("_weight_norm")
def weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    return v * (g / torch.norm_except_dim(v, 2, dim))


@kernel("native_layer_norm")
def native_layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """An exported program calls this in place of layer_norm."""
    rows, weight, bias = _rows(x, shape, weight, bias)
    var, mean = torch.var_mean(widened(x), list(range(-len(shape), 0)), correction=0, keepdim=True)
    y = iso.layer_norm(None, None, rows, weight, eps, bias)
    return y.view(x.shape), mean, (var + eps).rsqrt()


decomposed("native_layer_norm_backward")
