"""The partial derivatives of the reductions, as `Derivative` takes them.

As in _pointwise.py, PyTorch only compares, selects and counts. Each gives the working dtype.
"""

import math

import torch
from torch import Tensor

from isobit.torch._pointwise import Partial, _Steps

ops = torch.ops.isobit


def _count(x: Tensor, axes: list[int]) -> int:
    return math.prod([x.shape[axis] for axis in axes])


def _divided(s: _Steps, d: Tensor, count: int, ddof: float = 0) -> Tensor:
    """The count stays an integer tensor, so that a compiler need not know its value."""
    whole = torch.full((), count, dtype=torch.int64, device=d.device)
    return s.divide(d, s.subtract(whole, ddof).clamp(min=0) if ddof else whole)


def of_mean(d: Tensor, x: object, axes: list[int]) -> Tensor:
    if d.is_complex():
        return torch.view_as_complex(of_mean(torch.view_as_real(d.resolve_conj()), x, axes))
    return _divided(_Steps(d), d, _count(d, axes))


def _of_choice(name: str) -> Partial:
    def partial(d: Tensor, x: Tensor, axes: list[int]) -> Tensor:
        """As in torch.amax, equals share d evenly. So do NaNs."""
        chosen = (x == getattr(ops, name)(x.detach(), axes, True, x.dtype)) | x.isnan()
        share = _Steps(d, x).divide(d, ops.sum(chosen, axes, True, torch.int64))
        return torch.where(chosen, share, 0)

    return partial


def _along(s: _Steps, d: Tensor, x: Tensor, length: Tensor) -> Tensor:
    """d x / length. As in PyTorch, a length of 0 has no slope."""
    is_zero = length == 0
    return torch.where(is_zero, 0, s.multiply(d, s.divide(x, torch.where(is_zero, 1, length))))


def _of_norm(d: Tensor, x: Tensor, axes: list[int]) -> Tensor:
    s = _Steps(d, x)
    return _along(s, d, x, ops.norm(x, axes, True, s.dtype))


def _deviations(s: _Steps, x: Tensor, axes: list[int]) -> Tensor:
    """The second step takes out what rounding a large mean left."""
    for _ in range(2):
        x = s.subtract(x, ops.mean(x, axes, True, s.dtype))
    return x


def of_var(d: Tensor, x: Tensor, axes: list[int], ddof: float) -> Tensor:
    s = _Steps(d, x)
    slope = _divided(s, s.multiply(_deviations(s, x, axes), 2), _count(x, axes), ddof)
    return s.multiply(d, slope)


def of_std(d: Tensor, x: Tensor, axes: list[int], ddof: float) -> Tensor:
    s = _Steps(d, x)
    slope = _along(s, d, _deviations(s, x, axes), ops.std(x, axes, True, s.dtype, ddof))
    return _divided(s, slope, _count(x, axes), ddof)


PARTIALS = {"max": _of_choice("max"), "min": _of_choice("min"), "norm": _of_norm}
