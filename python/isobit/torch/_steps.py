"""The steps of a composed derivative, on tensors."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from isobit._derivatives import Steps


class _Steps(Steps):
    def call(self, name: str, dtype: torch.dtype, *inputs: Tensor | float) -> Tensor:
        device = next(x.device for x in inputs if isinstance(x, Tensor))
        tensors = [
            x if isinstance(x, Tensor) else torch.full((), x, dtype=torch.float64, device=device)
            for x in inputs
        ]
        return getattr(torch.ops.isobit, name)(*tensors, dtype)

    def reduced(
        self, name: str, x: Tensor, axes: Sequence[int], dtype: torch.dtype | None, *ddof: float
    ) -> Tensor:
        return getattr(torch.ops.isobit, name)(x, axes, True, dtype or torch.int64, *ddof)

    def promoted(self, *inputs: object) -> torch.dtype:
        floats = [x for x in inputs if isinstance(x, Tensor) and x.is_floating_point()]
        deciding = [x for x in floats if x.ndim] or floats
        return functools.reduce(torch.promote_types, [x.dtype for x in deciding])

    def working_dtype(self, dtype: torch.dtype) -> torch.dtype:
        return torch.promote_types(dtype, torch.float32)

    def widened(self, x: Tensor) -> Tensor:
        return x if x.dtype == self.dtype else torch.ops.isobit.astype(x, self.dtype)

    def holds(self, relation: Callable[..., Tensor], a: Tensor, b: Tensor | float) -> Tensor:
        return relation(a, b)

    def where(self, condition: Tensor, a: Tensor | float, b: Tensor | float) -> Tensor:
        return torch.where(condition, a, b)

    def clamped(self, x: Tensor, low: float, high: float) -> Tensor:
        return x.clamp(low, high)

    def counted(self, count: int) -> Tensor:
        """A tensor, so that a compiler need not know its value."""
        d: Tensor = self._inputs[0]
        return torch.full((), count, dtype=torch.int64, device=d.device)

    def detached(self, x: Tensor) -> Tensor:
        return x.detach()
