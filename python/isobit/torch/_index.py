"""index_add, and the selection that is its transpose. Each is the other's gradient."""

import torch
from torch import Tensor

import isobit
from isobit import _checks
from isobit.torch._functions import _tensor
from isobit.torch._library import Argument, Like, Operator, register
from isobit.torch._operators import Op, ops


def _selected_shape(x: Tensor, dim: int, index: Tensor) -> tuple[int, ...]:
    if index.ndim != 1:
        raise ValueError(f"index has shape {tuple(index.shape)}; it must have one axis")
    return (*x.shape[:dim], index.shape[0], *x.shape[dim + 1 :])


def _added_result(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    shape = _selected_shape(x, dim, index)
    if source.shape != shape:
        raise ValueError(
            f"source has shape {tuple(source.shape)}; for {index.shape[0]} indices along dim {dim} "
            f"of {tuple(x.shape)}, it must be {shape}"
        )
    return torch.empty_like(x)


def _add(y: Tensor, x: Tensor, dim: int, index: Tensor, source: Tensor) -> None:
    y.copy_(x)
    if not (y.is_cuda and torch.cuda.is_current_stream_capturing()):
        isobit.index_add(y, index, source, dim)
        return
    status = y.new_empty((), dtype=torch.int64)  # a graph cannot wait, so its replay asserts
    isobit.index_add(y, index, source, dim, status=status)
    torch._assert_async(status == 0, "isobit.torch.index_add: an index is out of range")


def _scattered(d: Tensor, x: Like, dim: int, index: Tensor) -> Tensor:
    return ops.index_add(d.new_zeros(x.shape), dim, index, d)


def _batched(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    """The library takes one index for a whole call."""
    pairs = list(zip(arguments, is_batched, strict=True))
    size = arguments[is_batched.index(True)].shape[0]
    if is_batched[2]:
        return torch.stack([op(*[x[i] if each else x for x, each in pairs]) for i in range(size)])
    x, *source = (x if each else x.expand(size, *x.shape) for x, each in [pairs[0], *pairs[3:]])
    return op(x, arguments[1] + 1, arguments[2], *source)


register(
    Operator(
        "index_add(Tensor x, int dim, Tensor index, Tensor source) -> Tensor",
        result=_added_result,
        run=_add,
        batched=_batched,
        gradient=lambda place, dy, x, dim, index, source: (
            ops.index_select(dy, dim, index) if place else dy
        ),
        tangent=lambda place, d, y, x, dim, index, source: (
            _scattered(d, y, dim, index) if place else d.clone()
        ),
        linear=True,
        kept=(2,),
    )
)
register(
    Operator(
        "index_select(Tensor x, int dim, Tensor index) -> Tensor",
        result=lambda x, dim, index: x.new_empty(_selected_shape(x, dim, index)),
        run=lambda y, x, dim, index: torch.index_select(x, dim, index, out=y),
        batched=_batched,
        gradient=lambda _, dy, x, dim, index: _scattered(dy, x, dim, index),
        tangent=lambda _, dx, y, x, dim, index: ops.index_select(dx, dim, index),
        linear=True,
        kept=(2,),
    )
)


def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """`isobit.index_add` with derivatives. Like `torch.index_add`, it gives a new tensor."""
    if not _tensor("x", x).ndim:
        raise ValueError("x has shape (); it must have an axis to index")
    dim = _checks.integer("dim", dim, -x.ndim, x.ndim - 1) % x.ndim
    return ops.index_add(x, dim, _tensor("index", index), _tensor("source", source))
