"""The sliding windows of convolution and pooling, over any number of axes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Windows:
    """Each field has a number for each of a tensor's last axes."""

    size: Sequence[int]
    stride: Sequence[int]
    dilation: Sequence[int]
    before: Sequence[int]
    after: Sequence[int]

    @classmethod
    def of(
        cls,
        size: Sequence[int],
        stride: Sequence[int],
        dilation: Sequence[int],
        padding: Sequence[int],
    ) -> "Windows":
        """One number stands for all axes."""
        stride, dilation, padding = (
            list(each) * (len(size) if len(each) == 1 else 1)
            for each in (stride, dilation, padding)
        )
        if min(*size, *stride, *dilation) < 1 or min(padding) < 0:
            raise ValueError(
                "sizes, strides and dilations must be positive, and padding at least 0"
            )
        return cls(size, stride, dilation, padding, padding)

    @property
    def is_pointwise(self) -> bool:
        """Whether each element is a window of its own."""
        return max(*self.size, *self.stride) == 1 and not any([*self.before, *self.after])

    def _padding(self) -> list[int]:
        return [n for pair in zip(self.before[::-1], self.after[::-1], strict=True) for n in pair]

    def _view(self, padded: Tensor) -> Tensor:
        count = len(self.size)
        for size, stride, dilation in zip(self.size, self.stride, self.dilation, strict=True):
            padded = padded.unfold(-count, (size - 1) * dilation + 1, stride)[..., ::dilation]
        return padded

    def cut(self, x: Tensor) -> Tensor:
        """A view of x padded with zeros, as (..., *places, *size)."""
        padding = self._padding()
        return self._view(torch.constant_pad_nd(x, padding) if any(padding) else x)

    def overlaid(self, windows: Tensor, extents: Sequence[int]) -> Tensor:
        """The transpose of `cut`. An element adds its terms in a window's row-major order."""
        count = len(self.size)
        padded = [sum(each) for each in zip(extents, self.before, self.after, strict=True)]
        x = windows.new_zeros(*windows.shape[: -2 * count], *padded)
        view = self._view(x)[(..., *map(slice, windows.shape[-2 * count :]))]
        spans = zip(self.size, self.dilation, self.stride, strict=True)
        if all((size - 1) * dilation < stride for size, dilation, stride in spans):
            view.copy_(windows)
        else:
            for offset in itertools.product(*map(range, self.size)):
                view[(..., *offset)].add_(windows[(..., *offset)])
        return torch.constant_pad_nd(x, [-n for n in self._padding()])
