"""Sums and their kin, and softmax."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from isobit.torch._mode.operators.common import (
    FLOATS,
    Dims,
    along,
    as_float,
    axes,
    is_integral,
    iso,
    widened,
)
from isobit.torch._mode.table import NATIVE, Result, composed, kernel, whole


def _input(x: Tensor, dtype: torch.dtype | None) -> Tensor:
    """PyTorch converts x to the result's dtype first. isobit widens a float as it reads it."""
    if dtype is None or (x.dtype in FLOATS and torch.promote_types(x.dtype, dtype) == dtype):
        return x
    return x.to(dtype)


def _is_exact(x: Tensor, dtype: torch.dtype | None) -> bool:
    return is_integral(x.dtype) and (dtype is None or is_integral(dtype))


@kernel("sum")
def total(
    x: Tensor, dims: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Result:
    if _is_exact(x, dtype):
        return NATIVE
    x = _input(x, dtype)
    if is_integral(x.dtype):
        return x.sum(dims, keepdim, dtype=dtype)
    return iso.sum(None, dtype, x, axes(x, dims), keepdim)


@kernel("mean")
def mean(
    x: Tensor, dims: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    if is_integral(dtype or x.dtype):
        raise ValueError(f"the mean would be {dtype or x.dtype}; give a float as dtype")
    return iso.mean(None, dtype, _input(x, dtype), axes(x, dims), keepdim)


@kernel("nansum")
def nansum(
    x: Tensor, dims: Dims = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    return x.masked_fill(x.isnan(), 0).sum(dims, keepdim, dtype=dtype)


@kernel("cumsum")
def cumsum(x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Result:
    if _is_exact(x, dtype):
        return NATIVE
    x = _input(x, dtype)
    if is_integral(x.dtype):
        return x.cumsum(dim, dtype=dtype)
    return along(iso.cumsum, dtype or x.dtype, x, dim, False, False)


@kernel("cumprod")
def cumprod(x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Result:
    """Each round multiplies by the product that ends twice as far back as in the round before."""
    if _is_exact(x, dtype):
        return NATIVE
    x = x.to(dtype or x.dtype)
    y = torch.atleast_1d(widened(x)).movedim(dim, 0)
    for distance in (2**i for i in range((len(y) - 1).bit_length())):
        y = torch.cat([y[:distance], y[distance:] * y[:-distance]])
    return torch.empty_like(x, memory_format=torch.contiguous_format).copy_(
        y.movedim(0, dim).view(x.shape)
    )


@kernel("prod")
def prod(
    x: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Result:
    """Neighbours are multiplied in pairs, as a sum's are added."""
    if _is_exact(x, dtype):
        return NATIVE
    x = x.to(dtype or x.dtype)
    y = widened(x.flatten() if axes(x, dim) is None else x.movedim(dim, 0))
    one = y.new_ones(1, *y.shape[1:])
    y = y if len(y) > 1 else torch.cat([y, one, one])
    while len(y) > 1:
        y = torch.cat([y, one]) if len(y) % 2 else y
        y = y[::2] * y[1::2]
    y = y.to(x.dtype)
    return y.movedim(0, dim) if keepdim and x.ndim else y[0]


@kernel("amax max.default")
def amax(x: Tensor, dims: Dims = None, keepdim: bool = False) -> Result:
    return NATIVE if is_integral(x.dtype) else iso.max(None, None, x, axes(x, dims), keepdim)


@kernel("amin min.default")
def amin(x: Tensor, dims: Dims = None, keepdim: bool = False) -> Result:
    return NATIVE if is_integral(x.dtype) else iso.min(None, None, x, axes(x, dims), keepdim)


# PyTorch's own gradients of these two have a formula for each device, with other signs of zero.
whole("max.default")(torch.amax)
whole("min.default")(torch.amin)


@kernel("aminmax")
def aminmax(x: Tensor, *, dim: int | None = None, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    dims = () if dim is None else dim
    return x.amin(dims, keepdim), x.amax(dims, keepdim)


@kernel("var")
def var(
    x: Tensor, dims: Dims = None, *, correction: float | None = None, keepdim: bool = False
) -> Tensor:
    return iso.var(
        None, x.dtype, x, axes(x, dims), keepdim, 1 if correction is None else correction
    )


@kernel("std")
def std(
    x: Tensor, dims: Dims = None, *, correction: float | None = None, keepdim: bool = False
) -> Tensor:
    return iso.std(
        None, x.dtype, x, axes(x, dims), keepdim, 1 if correction is None else correction
    )


@kernel("var_mean")
def var_mean(
    x: Tensor, dims: Dims = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    return var(x, dims, correction=correction, keepdim=keepdim), mean(x, dims, keepdim)


@kernel("std_mean")
def std_mean(
    x: Tensor, dims: Dims = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    return std(x, dims, correction=correction, keepdim=keepdim), mean(x, dims, keepdim)


@kernel("linalg_vector_norm")
def vector_norm(
    x: Tensor,
    p: float = 2,
    dims: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    dtype, over = dtype or x.dtype, (axes(x, dims), keepdim)
    if p == 2:
        return iso.norm(None, dtype, _input(x, dtype), *over)
    size = x.abs().to(dtype)
    if math.isinf(p):
        return (iso.max if p > 0 else iso.min)(None, None, size, *over)
    if p in (0, 1):
        return iso.sum(None, None, size if p else (size != 0).to(dtype), *over)
    return (iso.sum(None, None, widened(size) ** p, *over) ** (1 / p)).to(dtype)


@kernel("linalg__powsum")
def sum_of_powers(
    x: Tensor,
    p: float = 2,
    dims: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    dtype = dtype or x.dtype
    return iso.sum(None, dtype, widened(x.abs().to(dtype)) ** p, axes(x, dims), keepdim)


@kernel("norm")
def norm(
    x: Tensor,
    p: float | None = 2,
    dims: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    return vector_norm(x, 2 if p is None else p, dims, keepdim, dtype=dtype)


@kernel("trace")
def trace(x: Tensor) -> Tensor:
    return x.diagonal().sum()


@kernel("logsumexp")
def logsumexp(x: Tensor, dims: Sequence[int], keepdim: bool = False) -> Tensor:
    return iso.logsumexp(None, None, as_float(x), axes(x, dims), keepdim)


@kernel("_softmax")
def softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return along(iso.softmax, torch.float32 if half_to_float else x.dtype, x, dim)


@kernel("_log_softmax")
def log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return along(iso.log_softmax, torch.float32 if half_to_float else x.dtype, x, dim)


@kernel("_softmax_backward_data")
def softmax_backward(dy: Tensor, y: Tensor, dim: int, x_dtype: torch.dtype) -> Tensor:
    return along(iso.softmax_backward, y.dtype, y, dy, dim).to(x_dtype)


@kernel("_log_softmax_backward_data")
def log_softmax_backward(dy: Tensor, y: Tensor, dim: int, x_dtype: torch.dtype) -> Tensor:
    return along(iso.log_softmax_backward, y.dtype, y, dy, dim).to(x_dtype)


composed("_safe_softmax softmax log_softmax dist")
