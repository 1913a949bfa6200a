"""Conversions between dtypes, and ranges."""

import math

import torch
from torch import Tensor

from isobit.torch._mode.operators.common import FLOATS, HALVES, Operand, is_integral, iso
from isobit.torch._mode.table import NATIVE, Result, composed, kernel

_EXACT_IN_FLOAT32 = HALVES | {torch.float32, torch.bool, torch.int8, torch.uint8, torch.int16}
_DTYPE_OF = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


def _strided_copy(y: Tensor, x: Tensor) -> Result:
    """PyTorch's is exact too, but on a GPU it moves a view with gaps one value at a time."""
    shape = y.shape
    is_dense = x.shape == shape and x.is_contiguous() and y.is_contiguous()
    if is_dense or x.device != y.device or x.is_neg() or y.is_neg() or x._is_zerotensor():
        return NATIVE
    try:
        return iso.astype(y, None, x if x.shape == shape else x.expand(shape))
    except (TypeError, ValueError, RuntimeError):  # PyTorch takes more overlaps and axes
        return NATIVE


@kernel("copy_")
def copy_(y: Tensor, x: Operand, non_blocking: bool = False) -> Result:
    if not isinstance(x, Tensor):
        x = torch.scalar_tensor(x, dtype=_DTYPE_OF[type(x)], device="cpu")
    source, target = x.dtype, y.dtype
    if source == target:
        return _strided_copy(y, x) if y.is_cuda and source in FLOATS else NATIVE
    if is_integral(source) and is_integral(target):
        return NATIVE
    if x.device != y.device or y.is_neg() or y.is_conj():
        return y.copy_(x.to(y.dtype), non_blocking)
    if x.is_neg() or x.is_conj() or x._is_zerotensor():
        x = x.clone()
    if target in HALVES and source not in _EXACT_IN_FLOAT32:
        x = x.float()  # as do PyTorch's exact kernels, which convert their own inputs on a GPU
    return iso.astype(y, None, x if x.shape == y.shape else x.expand_as(y))


def _steps(start: float, step: float, count: int, like: Tensor) -> Tensor:
    return iso.fma(None, torch.float64, torch.arange(count, device=like.device), step, start)


def _fill(out: Tensor, values: Tensor) -> Tensor:
    if out.numel() != values.numel():
        out.resize_(values.shape)
    return out.copy_(values.view(out.shape))


composed("arange linspace logspace")
composed("bartlett_window blackman_window hamming_window hann_window fft_fftfreq fft_rfftfreq")


@kernel("arange.start_out")
def arange(start: float, end: float, step: float = 1, *, out: Tensor) -> Result:
    if is_integral(out.dtype) and all(isinstance(x, int) for x in (start, end, step)):
        return NATIVE
    if not (step and 0 <= (end - start) / step < math.inf):
        raise ValueError(f"steps of {step} do not lead from {start} to {end}")
    if is_integral(out.dtype):
        return NATIVE
    return _fill(out, _steps(start, step, math.ceil((end - start) / step), out))


def _evenly_spaced(start: float, end: float, count: int, like: Tensor) -> Tensor:
    """Each half counts from its own end, so that both ends are exact."""
    if is_integral(like.dtype):
        start, end = int(start), int(end)
    step = (end - start) / max(count - 1, 1)
    halves = _steps(start, step, count - count // 2, like), _steps(end, -step, count // 2, like)
    return torch.cat([halves[0], halves[1].flip(0)])


@kernel("linspace.out")
def linspace(start: float, end: float, count: int, *, out: Tensor) -> Tensor:
    return _fill(out, _evenly_spaced(start, end, count, out))


@kernel("logspace.out")
def logspace(start: float, end: float, count: int, base: float = 10.0, *, out: Tensor) -> Tensor:
    return _fill(out, iso.power(None, None, base, _evenly_spaced(start, end, count, out)))
