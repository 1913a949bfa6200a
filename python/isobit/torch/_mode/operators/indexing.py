"""Writing at indices. Values for one place are added in their order, or else the last one stays."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from isobit.torch._mode import state
from isobit.torch._mode.operators.common import Operand, is_integral, iso, require
from isobit.torch._mode.table import NATIVE, Kernel, Result, Unsupported, composed, kernel

aten = torch.ops.aten


def _add_at(y: Tensor, dim: int, index: Tensor, values: Tensor) -> Tensor:
    if y.is_cpu:
        return iso.index_add(y, None, y, index, values, dim, None)
    status = y.new_empty((), dtype=torch.int64)  # so that the call does not wait
    iso.index_add(y, None, y, index, values, dim, status)
    require(status == 0, "an index is out of range")
    return y


def _add_flat(y: Tensor, axes: int, places: Tensor, values: Tensor) -> None:
    """Adds at row-major places in the first axes of y."""
    flat = y.contiguous().view(math.prod(y.shape[:axes]), *y.shape[axes:])
    _add_at(flat, 0, places.flatten(), values.reshape(places.numel(), *y.shape[axes:]))
    if not y.is_contiguous():
        y.copy_(flat.view(y.shape))


def _places(x: Tensor) -> Tensor:
    return torch.arange(x.numel(), device=x.device).view(x.shape)


def _last_writers(shape: Sequence[int], dim: int, index: Tensor) -> Tensor:
    """For each element of index, the last place along dim that has the same value."""
    order = torch.arange(index.shape[dim], device=index.device)
    order = order.expand_as(index.movedim(dim, -1)).movedim(-1, dim)
    last = order.new_empty(shape).scatter_reduce_(dim, index, order, "amax", include_self=False)
    return last.gather(dim, index)


@kernel("index_add")
def index_add(
    x: Tensor,
    dim: int,
    index: Tensor,
    values: Tensor,
    *,
    alpha: float = 1,
    out: Tensor | None = None,
) -> Result:
    if is_integral(x.dtype):
        return NATIVE
    y = x.clone() if out is None else out
    values = values if alpha == 1 else values * alpha
    _add_at(torch.atleast_1d(y), dim, torch.atleast_1d(index), torch.atleast_1d(values))
    return y


@kernel("index_copy")
def index_copy(
    x: Tensor, dim: int, index: Tensor, values: Tensor, *, out: Tensor | None = None
) -> Result:
    if index.numel() < 2 or not x.ndim or values.shape[dim] != index.numel():
        return NATIVE
    with state.outside():
        values = values.index_select(dim, _last_writers([x.shape[dim]], 0, index))
        return (x.clone() if out is None else out).index_copy_(dim, index, values)


def _used(values: Tensor, index: Tensor) -> Tensor:
    """A scatter's values may be more than its indices."""
    values = torch.atleast_1d(values)
    return values[tuple(map(slice, torch.atleast_1d(index).shape))]


@kernel("scatter.src")
def scatter(
    x: Tensor, dim: int, index: Tensor, values: Tensor, *, out: Tensor | None = None
) -> Result:
    if index.numel() < 2 or index.shape[dim] < 2:
        return NATIVE
    with state.outside():
        values = values.gather(dim, _last_writers(x.shape, dim, index))
        return (x.clone() if out is None else out).scatter_(dim, index, values)


@kernel("scatter_add")
def scatter_add(
    x: Tensor, dim: int, index: Tensor, values: Tensor, *, out: Tensor | None = None
) -> Result:
    if is_integral(x.dtype) or not index.numel():
        return NATIVE
    y = x.clone() if out is None else out
    _add_flat(y, y.ndim, _places(x).gather(dim, index), _used(values, index))
    return y


@kernel("scatter.reduce scatter.value_reduce")
def scatter_and_reduce(
    x: Tensor, dim: int, index: Tensor, values: Operand, *, reduce: str
) -> Result:
    if reduce != "add":
        raise Unsupported(f"it cannot {reduce}")
    values = values if isinstance(values, Tensor) else x.new_full(index.shape, values)
    return x.scatter_add(dim, index, values)


@kernel("scatter_reduce")
def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str, *, include_self: bool = True
) -> Result:
    if is_integral(x.dtype) or not index.numel():
        return NATIVE
    if reduce in ("amax", "amin"):
        with state.outside():
            y = x.scatter_reduce(dim, index, values, reduce, include_self=include_self)
        return y + 0.0  # only the sign of a zero and the bits of a NaN depend on the order
    if reduce not in ("sum", "mean"):
        raise Unsupported(f"it has no {reduce}")
    y = (x if include_self else x.scatter(dim, index, 0)).scatter_add(dim, index, values)
    if reduce == "sum":
        return y
    counts = torch.full_like(x, include_self, dtype=torch.int64)
    return y / counts.scatter_add_(dim, index, counts.new_ones(index.shape)).clamp(min=1)


composed("index_put _unsafe_index_put _unsafe_masked_index_put_accumulate")


@kernel("_index_put_impl_")
def index_put_(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Operand,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Result:
    given = [index for index in indices if index is not None]
    is_distinct = all(i.dtype in (torch.bool, torch.uint8) or i.numel() < 2 for i in given)
    if is_integral(x.dtype) if accumulate else is_distinct or values.numel() < 2:
        return NATIVE
    by_axis: list[Tensor | None] = []
    for index in indices:
        is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
        if index is not None and is_mask:
            if index.shape != x.shape[len(by_axis) :][: index.ndim]:
                raise IndexError(
                    f"a mask of shape {list(index.shape)} does not fit {list(x.shape)}"
                )
            by_axis += index.nonzero(as_tuple=True)
        else:
            by_axis.append(index)
    chosen = {dim: index for dim, index in enumerate(by_axis) if index is not None}
    dims = list(chosen)
    # Indexing a range wraps a negative index, and checks each.
    wrapped = [torch.arange(x.shape[dim], device=x.device)[chosen[dim]] for dim in dims]
    places = wrapped[0]
    for dim, index in zip(dims[1:], wrapped[1:], strict=True):
        places = places * x.shape[dim] + index
    # As in NumPy, the indices' axes stay in place if they are neighbours, and otherwise come first.
    y = x.movedim(dims, list(range(len(dims))))
    rest, first = y.shape[len(dims) :], dims[0] if dims[-1] - dims[0] < len(dims) else 0
    values = values.to(x.device).expand((*rest[:first], *places.shape, *rest[first:]))
    values = values.movedim(list(range(first, first + places.ndim)), list(range(places.ndim)))
    if accumulate:
        _add_flat(y, len(dims), places, values)
        return x
    with state.outside():
        last = _last_writers([math.prod(y.shape[: len(dims)])], 0, places.flatten())
        y.index_put_(wrapped, values.reshape(len(last), *rest)[last].view(values.shape))
    return x


@kernel("put")
def put(x: Tensor, index: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    return x.flatten().index_put([index.flatten()], values.flatten(), accumulate).view(x.shape)


@kernel("embedding_dense_backward")
def embedding_backward(
    dy: Tensor, index: Tensor, rows: int, padding: int, by_frequency: bool
) -> Tensor:
    index = index.flatten()
    table = _add_at(
        dy.new_zeros(rows, dy.shape[-1]), 0, index, dy.reshape(len(index), dy.shape[-1])
    )
    if by_frequency:
        table /= index.bincount(minlength=rows).clamp(min=1)[:, None]
    if padding >= 0:
        table[padding].zero_()
    return table


def _moved_back(dy: Tensor, shape: Sequence[int], move: Kernel) -> Tensor:
    """The gradient of an operator that only moves values: each adds to where it came from."""
    dx = dy.new_zeros(shape)
    _add_flat(dx, dx.ndim, move(_places(dx)), dy)
    return dx


@kernel("unfold_backward")
def unfold_backward(dy: Tensor, shape: Sequence[int], dim: int, size: int, step: int) -> Tensor:
    return _moved_back(dy, shape, lambda x: x.unfold(dim, size, step))


def _pad_backward(pad: Kernel) -> Kernel:
    return lambda dy, x, padding: _moved_back(dy, x.shape, lambda places: pad(places, padding))


for _n in (1, 2, 3):
    for _name in (f"reflection_pad{_n}d", f"replication_pad{_n}d"):
        kernel(f"{_name}_backward")(_pad_backward(getattr(aten, _name)))
