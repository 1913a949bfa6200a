"""Nearest, linear and cubic upsampling, one axis after another from the first."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from isobit.torch._mode.operators.common import working
from isobit.torch._mode.table import Argument, Kernel, Unsupported, kernel

Sizes = Sequence[int]
# For each output along an axis, some inputs' places and their weights. None is a weight of 1.
Taps = list[tuple[Tensor, Tensor | None]]
Method = Callable[[int, int, bool, float | None], Taps]


def _nearest(offset: float) -> Method:
    def taps(inputs: int, outputs: int, aligns_corners: bool, scale: float | None) -> Taps:
        """In float32, as PyTorch chooses."""
        places = torch.arange(outputs, dtype=torch.float32, device="cpu") + offset
        return [((places * (1 / scale if scale else inputs / outputs)).long(), None)]

    return taps


def _sources(inputs: int, outputs: int, aligns_corners: bool, scale: float | None) -> Tensor:
    places = torch.arange(outputs, dtype=torch.float64, device="cpu")
    if aligns_corners:
        return places * ((inputs - 1) / max(outputs - 1, 1))
    return (places + 0.5) * (1 / scale if scale else inputs / outputs) - 0.5


def _linear(*axis: Argument) -> Taps:
    sources = _sources(*axis).clamp(min=0)
    first, fraction = sources.long(), sources - sources.floor()
    return [(first, 1 - fraction), (first + 1, fraction)]


def _cubic(*axis: Argument) -> Taps:
    """Keys's kernel, with a = -3/4."""
    sources = _sources(*axis)
    second, t = sources.floor().long(), sources - sources.floor()
    near = [(1.25 * d - 2.25) * d * d + 1 for d in (t, 1 - t)]
    far = [((3.75 - 0.75 * d) * d - 6) * d + 3 for d in (t + 1, 2 - t)]
    return [(second + i, weight) for i, weight in enumerate([far[0], *near, far[1]], -1)]


def _taps(
    method: Method, dim: int, inputs: Sizes, outputs: Sizes, options: Argument, x: Tensor
) -> Taps:
    """The options are align_corners, which nearest lacks, and then a scale for each axis."""
    has_flag = bool(options) and isinstance(options[0], bool)
    scale = [*options[has_flag:], None, None, None][x.ndim - 2 + dim]
    taps = method(inputs[dim], outputs[dim], has_flag and options[0], scale)
    shape = (-1, *[1] * (-1 - dim))
    return [
        (
            places.clamp(0, inputs[dim] - 1).to(x.device),
            None if weight is None else weight.to(x.device, working(x.dtype)).view(shape),
        )
        for places, weight in taps
    ]


def _weighted(x: Tensor, weight: Tensor | None) -> Tensor:
    return x if weight is None else x * weight


def _forward(method: Method) -> Kernel:
    def upsample(x: Tensor, extents: Sizes, *options: Argument) -> Tensor:
        if not x.is_floating_point() and method in (_linear, _cubic):
            raise Unsupported("it takes only floats")
        y = x
        for dim in range(-len(extents), 0):
            taps = _taps(method, dim, x.shape, extents, options, x)
            terms = [_weighted(y.index_select(dim, places), weight) for places, weight in taps]
            y = sum(terms[1:], terms[0])
        return y.to(x.dtype)

    return upsample


def _backward(method: Method) -> Kernel:
    def gradient(dy: Tensor, extents: Sizes, shape: Sizes, *options: Argument) -> Tensor:
        dx = dy.to(working(dy.dtype))
        for dim in range(-len(extents), 0):
            sums = dx.new_zeros(*shape[: dy.ndim + dim + 1], *dx.shape[dy.ndim + dim + 1 :])
            for places, weight in _taps(method, dim, shape, extents, options, dy):
                sums.index_add_(dim, places, _weighted(dx, weight))
            dx = sums
        return dx.to(dy.dtype)

    return gradient


_METHODS: dict[str, Method] = {
    **{f"upsample_nearest{n}d": _nearest(0) for n in (1, 2, 3)},
    **{f"_upsample_nearest_exact{n}d": _nearest(0.5) for n in (1, 2, 3)},
    **dict.fromkeys(["upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"], _linear),
    "upsample_bicubic2d": _cubic,
}
for _name, _method in _METHODS.items():
    kernel(f"{_name}.default")(_forward(_method))
    kernel(f"{_name}_backward")(_backward(_method))
