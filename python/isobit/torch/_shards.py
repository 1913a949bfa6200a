"""Draws the part of a model's weights that one rank holds."""

import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

import torch
from torch import Tensor

from isobit import _checks
from isobit._checks import Shape

Draw: TypeAlias = Callable[..., object]


def _check_one_block(tensor: Tensor) -> None:
    """A strided shard is one block only if the placements after it undo its stride."""
    placements, mesh = tensor.placements, tensor.device_mesh
    for i, placement in enumerate(placements):
        later = math.prod(
            mesh.size(k)
            for k in range(i + 1, mesh.ndim)
            if getattr(placements[k], "dim", None) == getattr(placement, "dim", -1)
        )
        if placement.is_partial() or getattr(placement, "split_factor", 1) not in (1, later):
            raise ValueError(
                f"the placements are {placements}; a rank must hold one block of values"
            )


def init_(tensor: Tensor, draw: Draw, **arguments: object) -> Tensor:
    """Fills a tensor, or this rank's part of a DTensor, and gives it.

    `draw` is a generator's method, as in `init_(weight, g.normal, std=0.02)`. Each rank makes the
    same calls on a generator with the same seed, and nothing is sent between them.
    """
    with torch.no_grad():
        if not hasattr(tensor, "device_mesh"):
            draw(out=tensor, **arguments)
            return tensor
        _check_one_block(tensor)
        local = tensor.to_local()
        if local.numel():
            (chunk,) = tensor.__create_chunk_list__()
            draw(out=local, shard=(tensor.shape, chunk.offsets), **arguments)
        else:
            draw(out=local.new_empty(0), shard=(tensor.numel(), 0), **arguments)
    torch.autograd.graph.increment_version(tensor)
    return tensor


def init_flat_(
    shard: Tensor, start: int, parameters: Iterable[tuple[Shape, Draw | None]]
) -> Tensor:
    """Fills a stretch of parameters that lie end to end, as in FSDP's flat parameter, and gives it.

    `shard` begins `start` values into them. Each parameter is (shape, draw), and gets the values
    that `init_` would give it. A draw of None leaves its values, as does any padding at the end.
    """
    if shard.ndim != 1:
        raise ValueError(f"shard has shape {tuple(shard.shape)}; it must be flat")
    begin = -_checks.integer("start", start, 0, 2**63 - 1)
    for count, draw in [(math.prod(_checks.extents(shape)), draw) for shape, draw in parameters]:
        part = shard.detach()[max(begin, 0) : max(begin + count, 0)]
        if draw is not None:
            draw(out=part, shard=(count, max(-begin, 0) if len(part) else 0))
        begin += count
    return shard
