"""Arrays of each framework, on their way to C as DLPack capsules."""

import functools
import sys

import numpy as np

from isobit import _checks, _core
from isobit._arrays.base import Array, Operand
from isobit._arrays.of_cupy import CuPyOperand
from isobit._arrays.of_jax import JaxOperand
from isobit._arrays.of_numpy import NumPyOperand, numpy_dtype
from isobit._arrays.of_torch import TorchOperand, empty_on
from isobit._devices import CPU, Device

__all__ = ["Array", "Operand", "empty", "is_torch", "model", "operand", "output"]


def _is_of(array: Array, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], kind))


def is_torch(value: object, kind: str) -> bool:
    """Whether it is of the class torch.`kind`."""
    return _is_of(value, "torch", kind)


def operand(name: str, array: Array, output: bool = False) -> Operand:
    if isinstance(array, np.ndarray):
        return NumPyOperand(name, array, output)
    if _is_of(array, "torch", "Tensor"):
        return TorchOperand(name, array, output)
    if _is_of(array, "cupy", "ndarray"):
        return CuPyOperand(name, array)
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


def empty(device: Device, shape: tuple[int, ...], dtype: str, tensor: bool = False) -> Array:
    """A new PyTorch tensor on a GPU or if one is asked for, and otherwise a new NumPy array."""
    if device == CPU and not tensor:
        return np.empty(shape, numpy_dtype(dtype))
    return empty_on(device, shape, dtype)


@functools.cache
def model(device: Device, tensor: bool) -> Array:
    """An empty array, from which a generator's draw takes its framework and device."""
    return operand("the result", empty(device, (0,), "float32", tensor)).array


_core.set_checks(_checks)
_core.set_operand(operand)
