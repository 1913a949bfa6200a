"""Losses."""

import torch
from torch import Tensor

from isobit.torch import _softmax
from isobit.torch._mode.operators.common import require, working
from isobit.torch._mode.table import composed, decomposed, kernel, whole

_NONE, _MEAN = 0, 1  # PyTorch's codes for `reduction`


def _classes(
    x: Tensor, targets: Tensor, weights: Tensor | None, ignored: int
) -> tuple[int, Tensor, Tensor, Tensor]:
    """The axis of classes; and each row's class, whether it counts, and its weight."""
    dim = min(1, x.ndim - 1)
    shape = (*x.shape[:dim], *x.shape[dim + 1 :])
    if targets.shape != shape and (shape or targets.numel() != 1):
        raise ValueError(f"the targets have shape {list(targets.shape)}; they need {list(shape)}")
    if targets.dtype not in (torch.int64, torch.uint8):
        raise ValueError(f"the targets are {targets.dtype}; they must be int64")
    if weights is not None and weights.shape != (x.shape[dim],):
        raise ValueError(f"there are {x.shape[dim]} classes, but {weights.numel()} weights")
    targets = targets.long().view(shape)
    counts = targets != ignored
    classes = targets.where(counts, 0)
    shares = counts if weights is None else weights.take(classes).where(counts, 0)
    return dim, classes.unsqueeze(dim), counts, shares.to(working(x.dtype))


@kernel("nll_loss_forward nll_loss2d_forward")
def nll_loss(
    x: Tensor, targets: Tensor, weights: Tensor | None, reduction: int, ignored: int
) -> tuple[Tensor, Tensor]:
    dim, classes, counts, shares = _classes(x, targets, weights, ignored)
    losses, total = (x.gather(dim, classes).squeeze(dim) * -shares).where(counts, 0), shares.sum()
    if reduction != _NONE:
        losses = losses.sum() / total if reduction == _MEAN else losses.sum()
    return losses.to(x.dtype), total.to(x.dtype)


@kernel("nll_loss_backward nll_loss2d_backward")
def nll_loss_backward(
    dy: Tensor,
    x: Tensor,
    targets: Tensor,
    weights: Tensor | None,
    reduction: int,
    ignored: int,
    total: Tensor,
) -> Tensor:
    """The total weight is summed again, since 16 bits cannot count many rows."""
    dim, classes, counts, shares = _classes(x, targets, weights, ignored)
    slopes = -shares * dy
    slopes = (slopes / shares.sum() if reduction == _MEAN else slopes).where(counts, 0)
    return x.new_zeros(x.shape).scatter_(dim, classes, slopes.to(x.dtype).view(classes.shape))


@whole("cross_entropy_loss")
def cross_entropy(
    x: Tensor,
    targets: Tensor,
    weights: Tensor | None = None,
    reduction: int = _MEAN,
    ignored: int = -100,
    smoothing: float = 0.0,
) -> Tensor:
    """The usual case is fused. That saves two tensors as large as x."""
    is_usual = weights is None and not smoothing and targets.dtype == torch.int64
    is_plain = type(x) is Tensor and not torch._C._are_functorch_transforms_active()
    if not (is_usual and is_plain and x.ndim == 2 and targets.shape == x.shape[:1]):
        arguments = x, targets, weights, reduction, ignored, smoothing
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        return torch.ops.aten.cross_entropy_loss.default._op_dk(composite, *arguments)
    counts = targets != ignored
    require(~counts | ((targets >= 0) & (targets < x.shape[1])), "a target is out of range")
    losses = _softmax.cross_entropy(x, targets, ignore_index=ignored, dtype=working(x.dtype))
    if reduction != _NONE:
        losses = losses.sum() / counts.sum() if reduction == _MEAN else losses.sum()
    return losses.to(x.dtype)


composed("binary_cross_entropy_with_logits soft_margin_loss soft_margin_loss_backward")
decomposed("""mse_loss mse_loss_backward smooth_l1_loss smooth_l1_loss_backward huber_loss
    huber_loss_backward binary_cross_entropy binary_cross_entropy_backward""")
