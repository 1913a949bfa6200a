"""A linear layer whose weight is a DTensor, with the bits that one rank gives in `parts` parts."""

from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard

import isobit
from isobit.torch.distributed._collectives import all_reduce
from isobit.torch.distributed._pairwise import working
from isobit.torch.distributed._ranks import Group


def _product(
    a: Tensor, b: Tensor, bias: Tensor | None, order: str, parts: int, group: Group
) -> Tensor:
    """With a group, its ranks share k. Each has some of the parts, whose sum travels unrounded."""
    if group is None:
        return isobit.matmul(a, b, bias=bias, order=order, parts=1 if len(b) % parts else parts)
    sums = isobit.matmul(a, b, order=order, parts=parts // group.size(), dtype=working(a.dtype))
    all_reduce(sums, group)
    if bias is not None:
        isobit.add(sums, bias, out=sums)
    return sums if sums.dtype == a.dtype else isobit.astype(sums, a.dtype)


class _ShardedLinear(torch.autograd.Function):  # type: ignore[misc]
    """x w' + bias, on this rank's parts. `groups` has the ranks that share each axis of w."""

    @staticmethod
    def forward(
        ctx: Any,  # noqa: ANN401
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        order: str,
        parts: int,
        groups: tuple[Group, Group],
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.options = order, parts, groups[0]
        return _product(x, weight.t(), bias, order, parts, groups[1])

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        (x, weight), needed = ctx.saved_tensors, ctx.needs_input_grad
        return (
            _product(dy, weight, None, *ctx.options) if needed[0] else None,
            isobit.matmul(dy.t(), x, order=ctx.options[0]) if needed[1] else None,
            isobit.sum(dy, 0) if needed[2] else None,
            *[None] * 3,
        )


def linear(x: Tensor, weight: DTensor, bias: Tensor | None, order: str, parts: int) -> DTensor:
    """Where the shards are not made of whole parts, each rank gathers the operands instead."""
    mesh, whole = weight.device_mesh, Replicate()
    if not isinstance(x, DTensor) or not isinstance(bias, DTensor | None):
        raise ValueError("the weight is a DTensor, so the input and the bias must be too")

    def own(operand: DTensor | None, placement: Placement) -> Tensor | None:
        return (
            None
            if operand is None
            else operand.redistribute(mesh, [placement] * mesh.ndim).to_local()
        )

    axis = next((d for d in range(weight.ndim) if weight.placements == (Shard(d),)), None)
    if weight.ndim != 2 or axis is None or parts % mesh.size() or weight.shape[axis] % parts:
        y = torch.nn.functional.linear(*(own(operand, whole) for operand in (x, weight, bias)))
        return DTensor.from_local(y, mesh, [whole] * mesh.ndim)
    features, group = Shard(x.ndim - 1), mesh.get_group()
    inputs = x.redistribute(mesh, [features if axis else whole]).to_local()
    y = _ShardedLinear.apply(
        inputs.reshape(x.shape[:-1].numel(), inputs.shape[-1]),
        weight.to_local(),
        own(bias, whole if axis else Shard(0)),
        order,
        parts,
        (None, group) if axis else (group, None),
    )
    return DTensor.from_local(
        y.view(*x.shape[:-1], y.shape[1]), mesh, [whole if axis else features]
    )
