"""Choosing and ordering. The first of equal values wins. Zeros are equal, and NaN is greatest."""

import torch
from torch import Tensor

from isobit.torch._mode import state
from isobit.torch._mode.operators.common import axes, is_integral, iso
from isobit.torch._mode.table import NATIVE, Argument, Result, Unsupported, kernel, whole

Chosen = tuple[Tensor, Tensor]


@kernel("argmax")
def argmax(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return iso.argmax(None, None, x, axes(x, dim), keepdim)


@kernel("argmin")
def argmin(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return iso.argmin(None, None, x, axes(x, dim), keepdim)


def _chosen(x: Tensor, dim: int, indices: Tensor, keepdim: bool) -> Chosen:
    values = x.gather(dim, indices)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))


@kernel("max.dim")
def max_along(x: Tensor, dim: int, keepdim: bool = False) -> Chosen:
    return _chosen(x, dim, argmax(x, dim, True), keepdim)


@kernel("min.dim")
def min_along(x: Tensor, dim: int, keepdim: bool = False) -> Chosen:
    return _chosen(x, dim, argmin(x, dim, True), keepdim)


@kernel("sort")
def sort(x: Tensor, *args: Argument, **kwargs: Argument) -> Chosen:
    """One overload has dim and descending by position, and the other by name."""
    given = {"dim": -1, "descending": False} | dict(zip(("dim", "descending"), args, strict=False))
    given |= kwargs | {"stable": True}
    keys = x if is_integral(x.dtype) else x + 0.0  # a radix sort tells NaNs and zeros apart
    with state.outside():
        indices = torch.sort(keys, **given).indices
    return x.gather(given["dim"], indices), indices


def _ranked(x: Tensor, dim: int, first: int, count: int, descending: bool = False) -> Tensor:
    """The indices of `count` values in order, from the rank `first` on."""
    rows, k = torch.atleast_1d(x), first + count
    if not 0 <= first <= k <= rows.shape[dim]:
        raise ValueError(f"k is {k}, but there are {rows.shape[dim]} values")
    indices = iso.topk_indices(None, None, rows, k, dim)
    iso.topk(None, None, rows, k, dim, descending, indices)
    return indices.narrow(dim, first, count).contiguous() if x.ndim else indices.view(())


@kernel("topk")
def topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, is_sorted: bool = True) -> Chosen:
    return _chosen(x, dim, _ranked(x, dim, 0, k, largest), True)


@kernel("kthvalue")
def kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Chosen:
    return _chosen(x, dim, _ranked(x, dim, k - 1, 1), keepdim)


@kernel("median.dim")
def median_along(x: Tensor, dim: int, keepdim: bool = False) -> Chosen:
    middle = _ranked(x, dim, ((x.shape[dim] if x.ndim else 1) - 1) // 2, 1)
    has_nan = x.isnan().any(dim, keepdim=True)
    return _chosen(x, dim, argmax(x, dim, True).where(has_nan, middle), keepdim)


@whole("median.default")
def median(x: Tensor) -> Result:
    """Equal values share the gradient. PyTorch's own has a formula for each device."""
    if not x.numel():
        return NATIVE
    middle = x.detach().flatten().median(0).values
    return (
        middle
        if is_integral(x.dtype)
        else x.masked_fill((x != middle) & ~x.isnan(), -torch.inf).amax()
    )


@kernel("_unique _unique2 unique_dim unique_consecutive unique_dim_consecutive")
def unique(x: Tensor, *options: Argument) -> Result:
    if not is_integral(x.dtype) and (x.isnan() | ((x == 0) & x.signbit())).any():
        raise Unsupported("each device has its own way with NaN and -0")
    return NATIVE


@kernel("isin")
def isin(*arguments: Argument, **options: bool) -> Result:
    """Its result is exact, though the calls that it makes may not be."""
    return NATIVE


@kernel("bincount")
def bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Result:
    if weights is None:
        return NATIVE
    weights = weights if weights.dtype == torch.float32 else weights.double()
    return weights.new_zeros(len(x.bincount(minlength=minlength))).index_add_(0, x.long(), weights)


@kernel("histc")
def histc(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Tensor:
    values = x.flatten().double()
    if low == high and x.numel():
        low, high = values.min().item(), values.max().item()
    if low == high:
        low, high = low - 1, high + 1
    if bins < 1 or not 0 < high - low < torch.inf:
        raise ValueError(f"there cannot be {bins} bins from {low} to {high}")
    places = ((values - low) * bins / (high - low)).long().clamp(0, bins - 1)
    counted = ((low <= values) & (values <= high)).long()
    return counted.new_zeros(bins).scatter_add_(0, places, counted).to(x.dtype)
