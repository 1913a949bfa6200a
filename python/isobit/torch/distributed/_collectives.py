"""Each rank gets one piece from all ranks, and reduces it as isobit reduces along axis 0."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.distributed import ReduceOp

import isobit
from isobit.torch.distributed._ranks import Group, Pending, Ranks, described

Op: TypeAlias = Any  # a ReduceOp

_REDUCTIONS = {"SUM": isobit.sum, "AVG": isobit.mean, "MAX": isobit.max, "MIN": isobit.min}

# all_reduce goes in slabs, so that its buffers stay small, and sums overlap with transfers.
_SLAB_BYTES = {"cpu": 4 << 20, "cuda": 256 << 20}


def op_name(op: Op) -> str:
    return str(getattr(getattr(op, "op", op), "name", op))


def _reduction(op: Op, x: Tensor) -> Callable[..., Tensor]:
    """It is called once the ranks agree, so that all of them raise, or none."""
    if op_name(op) not in _REDUCTIONS:
        raise TypeError(f"op is {op_name(op)}; it must be ReduceOp.SUM, AVG, MAX or MIN")
    if x.layout != torch.strided:
        raise TypeError(f"the tensor is {x.layout}; it must be dense")
    reduction: Callable[..., Tensor] = _REDUCTIONS[op_name(op)]
    reduction(x.new_empty(1, 0), 0, out=x.new_empty(0))  # which checks the dtype
    return reduction


def all_reduce(tensor: Tensor, group: Group = None, *, op: Op = ReduceOp.SUM) -> Tensor:
    """Sets `tensor` to the sum over the ranks, as `isobit.sum(stack(tensors), 0)` gives it.

    So 16-bit floats are added in float32 and rounded once. `op` may also be AVG, MAX or MIN.
    If the ranks differ in shape, dtype or op, each raises ValueError. Gives `tensor`.
    """
    ranks = Ranks(group)
    ranks.agree(f"all_reduce {op_name(op)} of {described(tensor)}")
    target = tensor.detach()
    reduction = _reduction(op, target)
    flat = target.resolve_conj().resolve_neg().contiguous().view(-1)
    length = max(_SLAB_BYTES[ranks.carrier(flat.device).type] // (flat.itemsize * ranks.size), 1)
    slabs = list(flat.split(length * ranks.size)) if len(flat) else []
    tail = slabs[-1] if slabs else flat
    if len(tail) % ranks.size:
        slabs[-1] = torch.cat([tail, tail.new_zeros(-len(tail) % ranks.size)])

    # Three slabs are under way at once. New memory for each would cost more than its transfer.
    rooms = [flat.new_empty(len(slabs[0]), device=ranks.carrier(flat.device)) for _ in slabs[:3]]

    def scatter(i: int) -> Pending:
        lengths = [len(slabs[i]) // ranks.size] * ranks.size
        return ranks.scatter(slabs[i], lengths, range(ranks.size), rooms[i % 3])

    scattered = [scatter(0)] if slabs else []
    gathered = []
    for i, slab in enumerate(slabs):
        if i + 1 < len(slabs):
            scattered.append(scatter(i + 1))
        rows = scattered.pop(0)()
        piece = reduction(rows, 0, out=rows.new_empty(rows.shape[1]))
        gathered.append(ranks.gather(slab, piece, rooms[i % 3]))
        if len(gathered) > 1:
            gathered.pop(0)()
    if gathered and gathered.pop()() is not tail:
        tail.copy_(slabs[-1][: len(tail)])
    if flat.data_ptr() != target.data_ptr():
        target.copy_(flat.view(target.shape))
    torch.autograd.graph.increment_version(target)
    return tensor


def reduce_scatter(
    output: Tensor, input: Tensor | Sequence[Tensor], group: Group = None, *, op: Op = ReduceOp.SUM
) -> Tensor:
    """Sets `output` to this rank's piece of what `all_reduce` would give. Gives `output`.

    `input` is a list with a piece for each rank, of any sizes, or one tensor of equal pieces.
    """
    ranks = Ranks(group)
    parts = [x.detach() for x in ([input] if isinstance(input, Tensor) else input)]
    total = sum(x.numel() for x in parts)
    if isinstance(input, Tensor):
        lengths = [total // ranks.size] * ranks.size
    else:
        lengths = [x.numel() for x in parts]
    fault = ""
    if len(lengths) != ranks.size or sum(lengths) != total:
        fault = f", which is not {ranks.size} pieces"
    elif output.numel() != lengths[ranks.rank] or any(x.dtype != output.dtype for x in parts):
        fault = f", whose piece does not fit the output, {described(output)}"
    call = f"reduce_scatter {op_name(op)} of {', '.join(map(described, parts))}{fault}"
    ranks.agree(call)
    if fault:
        raise ValueError(call)
    reduction = _reduction(op, parts[0])
    flat = torch.cat([x.reshape(-1) for x in parts]) if len(parts) > 1 else parts[0]
    flat = flat.resolve_conj().resolve_neg().contiguous().view(-1)
    rows = ranks.scatter(flat, lengths, range(ranks.size))()
    output.detach().copy_(reduction(rows, 0, out=rows.new_empty(rows.shape[1])).view(output.shape))
    return output
