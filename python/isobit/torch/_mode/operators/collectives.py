"""torch.distributed's collectives. Those that reduce floats take isobit's order.

isobit.torch.distributed is imported on first use, since it loads much of PyTorch.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from isobit.torch._mode.operators.common import is_integral
from isobit.torch._mode.table import NATIVE, Argument, Result, exact, kernel

Tensors = Sequence[Tensor]

_MOVERS = """_allgather_base_ allgather_ allgather_coalesced_ allgather_into_tensor_coalesced_
    alltoall_ alltoall_base_ barrier monitored_barrier_ broadcast_ gather_ gather_into_tensor_
    scatter_ send recv_ recv_any_source_ check_for_nan"""
_FSDP_COPIES = """all_gather_copy_in _all_gather_copy_out_ split_with_sizes_copy chunk_cat
    chunk_cat_mixed_dtype copy_"""

exact(" ".join(f"c10d::{name}" for name in _MOVERS.split()))
exact(" ".join(f"fsdp::{name}" for name in _FSDP_COPIES.split()))


def _reduce(name: str, group: Argument, op: Argument, *operands: Sequence[Any]) -> Result:
    """Gives the finished work. The first operands are the outputs."""
    import isobit.torch.distributed

    outputs = list(operands[0])
    if all(is_integral(x.dtype) for x in outputs):
        return NATIVE
    c10d = torch._C._distributed_c10d
    for arguments in zip(*operands, strict=True):
        function = getattr(isobit.torch.distributed, name)
        function(*arguments, c10d.ProcessGroup.unbox(group), op=c10d.ReduceOp.RedOpType(op.op()))
    future = torch.futures.Future(devices=list({x.device for x in outputs if x.is_cuda}))
    future.set_result(outputs)
    return c10d._create_work_from_future(future).boxed()


def _with(outputs: object, work: Result) -> Result:
    return NATIVE if work is NATIVE else (outputs, work)


@kernel("c10d::allreduce_")
def all_reduce(tensors: Tensors, group: Argument, op: Argument, *_: Argument) -> Result:
    return _with(tensors, _reduce("all_reduce", group, op, tensors))


@kernel("c10d::allreduce_coalesced_")
def all_reduce_each(tensors: Tensors, group: Argument, op: Argument, *_: Argument) -> Result:
    return _reduce("all_reduce", group, op, tensors)


@kernel("c10d::reduce_")
def reduce(tensors: Tensors, group: Argument, op: Argument, root: int, *_: Argument) -> Result:
    is_root = torch._C._distributed_c10d.ProcessGroup.unbox(group).rank() == root
    return _reduce("all_reduce", group, op, [x if is_root else x.clone() for x in tensors])


@kernel("c10d::_reduce_scatter_base_")
def reduce_scatter(
    output: Tensor, x: Tensor, group: Argument, op: Argument, *_: Argument
) -> Result:
    return _with(output, _reduce("reduce_scatter", group, op, [output], [x]))


@kernel("c10d::reduce_scatter_")
def reduce_scatter_lists(
    outputs: Tensors, pieces: Sequence[Tensors], group: Argument, op: Argument, *_: Argument
) -> Result:
    return _with(outputs, _reduce("reduce_scatter", group, op, outputs, pieces))


@kernel("c10d::reduce_scatter_tensor_coalesced_")
def reduce_scatter_each(
    outputs: Tensors, inputs: Tensors, group: Argument, op: Argument, *_: Argument
) -> Result:
    return _reduce("reduce_scatter", group, op, outputs, inputs)
