"""Arrays of each framework, on their way to C as DLPack capsules."""

import functools
import sys
from collections.abc import Callable

import numpy as np

from isobit import _checks
from isobit._arrays.base import Array, Operand
from isobit._arrays.of_cupy import CuPyOperand
from isobit._arrays.of_jax import JaxOperand
from isobit._arrays.of_numpy import NumPyOperand, numpy_dtype
from isobit._arrays.of_torch import TorchOperand, empty_on
from isobit._devices import CPU, Device

__all__ = ["Array", "Operand", "drawn", "empty", "model", "operand", "output"]


def _is_of(array: Array, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], kind))


def operand(name: str, array: Array, *, output: bool = False) -> Operand:
    if isinstance(array, np.ndarray):
        return NumPyOperand(name, array, output)
    if _is_of(array, "torch", "Tensor"):
        return TorchOperand(name, array, output)
    if _is_of(array, "cupy", "ndarray"):
        return CuPyOperand(array)
    if _is_of(array, "jax", "Array"):
        return JaxOperand(name, array, output)
    if isinstance(array, np.generic) and not output:
        return NumPyOperand(name, np.asarray(array), output)
    raise TypeError(
        f"{name} is a {type(array).__name__}; pass an array of NumPy, PyTorch, CuPy or JAX"
    )


def output(out: Array, dtype: object = None) -> Operand:
    """The caller's `out`, which must agree with a dtype that is also given."""
    result = operand("out", out, output=True)
    if dtype is not None and _checks.dtype_name(dtype) != result.dtype:
        raise TypeError(f"dtype is {_checks.dtype_name(dtype)} but out is {result.dtype}")
    return result


def drawn(
    shape: _checks.Shape | None,
    dtype: object,
    default: str,
    out: Array | None,
    new: Callable[[tuple[int, ...], str], Array],
) -> Array:
    """The output of a draw: `out`, which must agree with what else is given, or a new array."""
    if out is None:
        if shape is None:
            raise TypeError("give a shape, or an array as out")
        return new(_checks.extents(shape), default if dtype is None else _checks.dtype_name(dtype))
    if shape is not None or dtype is not None:
        held = output(out, dtype).shape
        if shape is not None and _checks.extents(shape) != held:
            raise ValueError(f"shape is {_checks.extents(shape)} but out has shape {held}")
    return out


def empty(device: Device, shape: tuple[int, ...], dtype: str) -> Array:
    """A new NumPy array on the CPU, or a new PyTorch tensor on a GPU."""
    return np.empty(shape, numpy_dtype(dtype)) if device == CPU else empty_on(device, shape, dtype)


@functools.lru_cache(typed=True)
def model(device: Device, dtype: object) -> Array:
    """An array of nothing, after which _core.attempt_new makes others."""
    return empty(device, (0,), _checks.dtype_name(dtype))
