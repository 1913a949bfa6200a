"""Clips gradients by a norm that does not depend on how they are sharded."""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor, Shard

import isobit
from isobit import _checks
from isobit.torch.distributed._accumulator import local
from isobit.torch.distributed._pairwise import working

# For a sum of squares in this range, isobit.norm scales nothing, and is that sum's square root.
_UNSCALED = 2.0**-76, 2.0**100


def _partial_squares(gradient: DTensor) -> isobit.PartialSum:
    """Each rank has whole rows, so its part is one range of the flattened gradient."""
    mesh, rows = gradient.device_mesh, len(gradient)
    first = min(math.ceil(rows / mesh.size()) * mesh.get_local_rank(), rows)
    own = local(gradient)
    flat = own.reshape(-1).to(working(own.dtype))
    return isobit.partial_sum(isobit.multiply(flat, flat), first * math.prod(own.shape[1:]))


def _norms_of_row_shards(gradients: list[Tensor]) -> dict[int, Tensor]:
    """By each gradient's place in the list. They take one small exchange for each mesh."""
    by_mesh = defaultdict(list)
    for i, gradient in enumerate(gradients):
        if isinstance(gradient, DTensor) and gradient.placements == (Shard(0),):
            by_mesh[gradient.device_mesh].append(i)
    norms = {}
    for mesh, places in by_mesh.items():
        gathered: list[list[isobit.PartialSum]] = [[]] * mesh.size()
        own = [_partial_squares(gradients[i]) for i in places]
        dist.all_gather_object(gathered, own, mesh.get_group())
        for i, partials in zip(places, zip(*gathered, strict=True), strict=True):
            squares = isobit.merge_sums(partials)
            if _UNSCALED[0] <= squares <= _UNSCALED[1]:
                norms[i] = torch.from_numpy(isobit.sqrt(squares))
    return norms


def _whole_norm(gradient: Tensor) -> Tensor:
    whole = local(gradient.full_tensor() if isinstance(gradient, DTensor) else gradient)
    return isobit.norm(whole, dtype=working(whole.dtype))


def clip_grad_norm_(parameters: Tensor | Iterable[Tensor], max_norm: float) -> Tensor:
    """Scales the gradients so that their 2-norm is at most `max_norm`. Gives the norm from before.

    It has the formula of torch.nn.utils.clip_grad_norm_. Each gradient's norm is that of the whole
    tensor, however it is sharded. So all ranks that hold shards must call it.
    """
    max_norm = _checks.real("max_norm", max_norm)
    if not max_norm >= 0:
        raise ValueError(f"max_norm is {max_norm}; it must be at least 0")
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    gradients = [p.grad.detach() for p in listed if p.grad is not None]
    if not gradients:
        return torch.zeros(())
    known, device = _norms_of_row_shards(gradients), gradients[0].device
    norms = [known[i] if i in known else _whole_norm(g) for i, g in enumerate(gradients)]
    total = isobit.norm(torch.stack([norm.to(device) for norm in norms]))
    factor = isobit.minimum(isobit.divide(max_norm, isobit.add(total, 1e-6)), 1.0)
    for own in map(local, gradients):
        isobit.multiply(own, factor.to(own.device), out=own)
    return total
