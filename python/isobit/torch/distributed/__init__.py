"""Collectives and gradients that have the same bits on any number of ranks.

It moves data with torch.distributed, and does the arithmetic itself. See docs/distributed.md.
"""

from isobit.torch.distributed._accumulator import GradientAccumulator
from isobit.torch.distributed._clipping import clip_grad_norm_
from isobit.torch.distributed._collectives import all_reduce, reduce_scatter
from isobit.torch.distributed._hooks import ddp_hook, register_fsdp_hook

__all__ = [
    "GradientAccumulator",
    "all_reduce",
    "clip_grad_norm_",
    "ddp_hook",
    "reduce_scatter",
    "register_fsdp_hook",
]
