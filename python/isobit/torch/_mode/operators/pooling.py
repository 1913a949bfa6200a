"""Pooling."""

import dataclasses
from collections.abc import Sequence

import torch
from torch import Tensor

from isobit.torch._mode import state
from isobit.torch._mode.operators.common import is_integral, iso, widened, working
from isobit.torch._mode.operators.windows import Windows
from isobit.torch._mode.table import NATIVE, Argument, Kernel, Result, composed, kernel

aten = torch.ops.aten
Sizes = Sequence[int]


def _max_pool(pool: Kernel, count: int) -> Kernel:
    def forward(x: Tensor, *options: Argument) -> tuple[Tensor, Tensor]:
        """For contiguous input, each device picks the first maximum, or else the last NaN."""
        x = x.contiguous()
        with state.outside():
            indices = pool(x, *options)[1]
        return x.flatten(-count).gather(-1, indices.flatten(-count)).view(indices.shape), indices

    return forward


def _max_pool_backward(count: int) -> Kernel:
    def backward(dy: Tensor, x: Tensor, *options: Argument) -> Tensor:
        dx, indices = x.new_zeros(x.shape), options[-1]
        dx.flatten(-count).scatter_add_(-1, indices.flatten(-count), dy.flatten(-count))
        return dx

    return backward


def _averaging(
    count: int,
    x: Tensor,
    size: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> tuple[Windows, Tensor | int]:
    """The windows of an average, and what each one's sum is divided by."""
    size = list(size) * (count if len(size) == 1 else 1)
    w, extents = Windows.of(size, stride or size, [1], padding), x.shape[-count:]
    if divisor == 0 or any(2 * pad > n for pad, n in zip(w.before, size, strict=True)):
        raise ValueError("the padding must be at most half of the window, and the divisor not 0")
    beyond = [0] * count  # the last window may pass the padding, if it starts before that
    for i, n in enumerate(extents if ceil_mode else ()):
        last = -((size[i] - n - 2 * w.before[i]) // w.stride[i]) * w.stride[i]
        if last < n + w.before[i]:
            beyond[i] = last + size[i] - n - 2 * w.before[i]
    w = dataclasses.replace(w, after=[a + b for a, b in zip(w.after, beyond, strict=True)])
    if divisor:
        return w, divisor
    counted = w
    if counts_padding:
        extents = [n + 2 * pad for n, pad in zip(extents, w.before, strict=True)]
        counted = dataclasses.replace(w, before=[0] * count, after=beyond)
    ones = x.new_ones(extents, dtype=working(x.dtype))
    return w, counted.cut(ones).sum(list(range(-count, 0)))


def _avg_pool(count: int) -> Kernel:
    def forward(x: Tensor, *options: Argument) -> Result:
        if is_integral(x.dtype):
            return NATIVE
        windows, divisor = _averaging(count, x, *options)
        sums = windows.cut(x).sum(list(range(-count, 0)), dtype=working(x.dtype))
        return iso.divide(None, x.dtype, sums, divisor)

    return forward


def _avg_pool_backward(count: int) -> Kernel:
    def backward(dy: Tensor, x: Tensor, *options: Argument) -> Tensor:
        windows, divisor = _averaging(count, x, *options)
        shares = (widened(dy) / divisor)[(..., *[None] * count)].expand(*dy.shape, *windows.size)
        return windows.overlaid(shares, x.shape[-count:]).to(x.dtype)

    return backward


def _bins(inputs: int, outputs: int, dim: int, device: torch.device) -> tuple[Tensor, ...]:
    """Each pair of an output and one of its inputs, and each output's number of inputs."""
    spans = [range(i * inputs // outputs, -(-(i + 1) * inputs // outputs)) for i in range(outputs)]
    lists = [i for i, span in enumerate(spans) for _ in span], [j for span in spans for j in span]
    to, source, lengths = (
        torch.tensor(each, dtype=torch.int64, device=device)
        for each in (*lists, list(map(len, spans)))
    )
    return to, source, lengths.view(outputs, *[1] * (-1 - dim))


def _summed(x: Tensor, dim: int, source: Tensor, to: Tensor, length: int) -> Tensor:
    shape = list(x.shape)
    shape[dim] = length
    return x.new_zeros(shape).index_add_(dim, to, x.index_select(dim, source))


@kernel("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def adaptive_avg_pool(x: Tensor, extents: Sizes) -> Tensor:
    y = widened(x)
    for dim in range(-len(extents), 0):
        to, source, lengths = _bins(x.shape[dim], extents[dim], dim, x.device)
        y = _summed(y, dim, source, to, extents[dim]) / lengths
    return y.to(x.dtype)


def _adaptive_avg_pool_backward(count: int) -> Kernel:
    def backward(dy: Tensor, x: Tensor) -> Tensor:
        dx = widened(dy)
        for dim in range(-count, 0):
            to, source, lengths = _bins(x.shape[dim], dy.shape[dim], dim, x.device)
            dx = _summed(dx / lengths, dim, to, source, x.shape[dim])
        return dx.to(x.dtype)

    return backward


for _n in (2, 3):
    for _name in (f"max_pool{_n}d_with_indices", f"adaptive_max_pool{_n}d"):
        kernel(_name)(_max_pool(getattr(aten, _name), _n))
        kernel(f"{_name}_backward")(_max_pool_backward(_n))
    kernel(f"avg_pool{_n}d")(_avg_pool(_n))
    kernel(f"avg_pool{_n}d_backward")(_avg_pool_backward(_n))
    kernel(f"_adaptive_avg_pool{_n}d_backward")(_adaptive_avg_pool_backward(_n))

composed("avg_pool1d adaptive_avg_pool1d affine_grid_generator")
