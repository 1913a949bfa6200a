"""Convolution, as a product with a matrix whose columns are the windows.

An output sums over its input channels and then the window, in row-major order. So it does not
depend on the batch or on the memory format.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from isobit.torch._mode.operators.common import HALVES, is_integral, iso, order, working
from isobit.torch._mode.operators.products import product
from isobit.torch._mode.operators.windows import Windows
from isobit.torch._mode.table import NATIVE, Argument, Result, kernel

Sizes = Sequence[int]


def _columns(x: Tensor, windows: Windows) -> Tensor:
    """A view, as (batch, channels, *window, *places)."""
    count = len(windows.size)
    return windows.cut(x).movedim(list(range(-count, 0)), list(range(2, 2 + count)))


def _by_group(weight: Tensor, groups: int) -> Tensor:
    return weight.flatten(1).unflatten(0, (groups, -1))


def _gather(
    x: Tensor, weight: Tensor, bias: Tensor | None, windows: Windows, groups: int
) -> Tensor:
    count = len(windows.size)
    columns = x if windows.is_pointwise else _columns(x, windows).flatten(1, 1 + count)
    bias = None if bias is None else bias.view(groups, -1, 1)
    y = product(_by_group(weight, groups), columns.flatten(2).unflatten(1, (groups, -1)), bias)
    return y.view(x.shape[0], weight.shape[0], *columns.shape[2:])


def _spread(y: Tensor, weight: Tensor, extents: Sizes, windows: Windows, groups: int) -> Tensor:
    """The transpose of `_gather`, not yet rounded to 16 bits."""
    count = len(extents)
    rows = y.flatten(2).unflatten(1, (groups, -1))
    columns = product(_by_group(weight, groups).mT, rows, None, working(y.dtype))
    columns = columns.view(len(y), groups * weight.shape[1], *windows.size, *y.shape[2:])
    return windows.overlaid(
        columns.movedim(list(range(2, 2 + count)), list(range(-count, 0))), extents
    )


def _within(x: Tensor, extents: Sizes) -> Tensor:
    """A transposed convolution's output padding may leave room for more windows than it has."""
    return x[(..., *map(slice, extents))]


def _weight_gradient(x: Tensor, dy: Tensor, windows: Windows, groups: int) -> Tensor:
    count = len(windows.size)
    cut = _within(_columns(x, windows), dy.shape[2:]).movedim(0, 1 + count)
    columns = cut.contiguous().flatten(0, count).flatten(1).unflatten(0, (groups, -1))
    rows = dy.transpose(0, 1).flatten(1).unflatten(0, (groups, -1))
    parts = 1 if x.dtype in HALVES else math.gcd(rows.shape[-1], 8)  # shorter sums lose less
    return iso.matmul(None, None, rows, columns.mT, None, None, order(x.dtype), parts)


def _check(x: Tensor, weight: Tensor, transposed: bool, groups: int) -> None:
    if x.dtype != weight.dtype:
        raise ValueError(f"the input is {x.dtype} but the weight is {weight.dtype}")
    channels = len(weight) if transposed else weight.shape[1] * groups
    if x.ndim != weight.ndim or x.shape[1] != channels or groups < 1 or len(weight) % groups:
        raise ValueError(
            f"a weight of shape {list(weight.shape)} in {groups} groups "
            f"does not fit an input of shape {list(x.shape)}"
        )


@kernel("convolution _convolution")
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    *choice_of_library: Argument,
) -> Result:
    if is_integral(x.dtype):
        return NATIVE
    _check(x, weight, transposed, groups)
    w = Windows.of(weight.shape[2:], stride, dilation, padding)
    if not transposed:
        return _gather(x, weight, bias, w, groups)
    added = list(output_padding) * (len(w.size) // len(output_padding))
    extents = [
        (n - 1) * w.stride[i] - 2 * w.before[i] + (w.size[i] - 1) * w.dilation[i] + 1 + added[i]
        for i, n in enumerate(x.shape[2:])
    ]
    y = _spread(x, weight, extents, w, groups)
    return (y if bias is None else y + bias.view(-1, *[1] * len(extents))).to(x.dtype)


@kernel("convolution_backward")
def convolution_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_shape: Sizes | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    needed: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    w = Windows.of(weight.shape[2:], stride, dilation, padding)
    dx = dweight = dbias = None
    if needed[0] and transposed:
        dx = _within(_gather(dy, weight, None, w, groups), x.shape[2:]).contiguous()
    elif needed[0] and w.is_pointwise:
        rows = dy.flatten(2).unflatten(1, (groups, -1))
        dx = product(_by_group(weight, groups).mT, rows).view(x.shape)
    elif needed[0]:
        dx = _spread(dy, weight, x.shape[2:], w, groups).to(x.dtype)
    if needed[1]:
        dweight = _weight_gradient(*((dy, x) if transposed else (x, dy)), w, groups).view(
            weight.shape
        )
    if needed[2]:
        dbias = dy.sum([0, *range(2, dy.ndim)])
    return dx, dweight, dbias


@kernel("col2im")
def col2im(
    x: Tensor, extents: Sizes, size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes
) -> Tensor:
    w = Windows.of(size, stride, dilation, padding)
    places = w.cut(torch.empty(extents, device="meta")).shape[:2]
    columns = x.unflatten(-1, places).unflatten(-3, (x.shape[-2] // math.prod(size), *size))
    return w.overlaid(columns.movedim((-4, -3), (-2, -1)).to(working(x.dtype)), extents).to(x.dtype)
