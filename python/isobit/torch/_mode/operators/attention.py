"""scaled_dot_product_attention."""

import math

import torch
from torch import Tensor

from isobit import _core
from isobit.torch import _attention
from isobit.torch._mode.operators.common import order, untracked, widened
from isobit.torch._mode.table import whole

_LARGEST_HEAD = 256


def _with_causal(mask: Tensor | None, q: Tensor, k: Tensor) -> Tensor:
    seen = q.new_ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
    if mask is None:
        return seen
    return mask & seen if mask.dtype == torch.bool else mask.where(seen, -math.inf)


def _step_by_step(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float, scale: float | None
) -> Tensor:
    """For what isobit's attention lacks. It holds all the weights in memory."""
    scale = 1 / math.sqrt(q.shape[-1]) if scale is None else scale
    scores = widened(q) @ widened(k).mT * scale
    if mask is not None:
        scores = scores.where(mask, -math.inf) if mask.dtype == torch.bool else scores + mask
    weights = torch.dropout(torch._safe_softmax(scores, -1), dropout, True)
    return (weights @ widened(v)).to(q.dtype)


def _as_heads(x: Tensor, batch: torch.Size) -> Tensor:
    """(batch, heads, length, size), from any number of axes before the heads."""
    x = x[(None,) * (len(batch) + 3 - x.ndim)]
    return x.expand(*batch, *x.shape[-3:]).reshape(batch.numel(), *x.shape[-3:])


@whole("scaled_dot_product_attention")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    shapes = q_shape, k_shape, v_shape = q.shape, k.shape, v.shape
    queries, keys = q_shape[-2], k_shape[-2]
    heads = [shape[-3] if len(shape) > 2 else 1 for shape in shapes]
    is_grouped = heads[1] == heads[2] and (enable_gqa or heads[1] in (1, heads[0]))
    is_fused = is_grouped and not dropout and 0 < max(q_shape[-1], v_shape[-1]) <= _LARGEST_HEAD
    # PyTorch lines the first query up with the first key, and isobit the last with the last.
    if causal and is_fused and mask is None and queries < keys:
        k, v = k[..., :queries, :], v[..., :queries, :]
    elif causal and not (is_fused and queries == keys):
        mask, causal = _with_causal(mask, q, k), False
    if not is_fused:
        if enable_gqa:
            k, v = (x.repeat_interleave(heads[0] // x.shape[-3], -3) for x in (k, v))
        return _step_by_step(q, k, v, mask, dropout, scale)
    if not (q.ndim == k.ndim == v.ndim == 4 and q_shape[0] == k_shape[0] == v_shape[0]):
        batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])
        shape = (*batch, heads[0], queries, v.shape[-1])[-max(q.ndim, k.ndim, v.ndim) :]
        q, k, v, mask = (None if x is None else _as_heads(x, batch) for x in (q, k, v, mask))
        return attention(q, k, v, mask, 0.0, causal, scale=scale, enable_gqa=True).reshape(shape)
    y = untracked(
        _core.attention, q, k, v, mask, causal, 0, scale, None, None, None, order(q.dtype), None
    )
    if y is None:
        return _attention.attention(
            q, k, v, mask=mask, causal=causal, scale=scale, order=order(q.dtype)
        )
    return y
