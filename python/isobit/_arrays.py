"""Arrays of each framework, on their way to C as DLPack capsules."""

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from isobit import _checks, _core, _devices
from isobit._devices import CPU, Device

Array: TypeAlias = Any
"""A numpy.ndarray or a torch.Tensor."""


class Operand:
    """An array that has been checked for its part in a call."""

    array: Array
    capsule: object
    device: Device

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> str:
        return _checks.dtype_name(self.array.dtype)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> "Operand":
        """An output of the same kind. Without a shape, it follows this array's memory order."""
        raise NotImplementedError

    def write(self, function: Callable[..., None], *arguments: object) -> Array:
        """Calls function(stream, this array, *arguments), and gives the array."""
        function(_devices.current_stream(self.device), self.capsule, *arguments)
        return self.written()

    def written(self) -> Array:
        """Tells the framework that the array has changed, and gives it."""
        return self.array

    def holding(self, values: Array) -> "Operand":
        """The values of a NumPy array, on this one's device."""
        return operand("values", values)

    @property
    def address(self) -> int:
        return int(self.array.ctypes.data)

    @property
    def strides(self) -> tuple[int, ...]:
        """In the framework's own unit."""
        return tuple(self.array.strides)


def _needed(module: str, why: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError(f"{why}; install {module}") from None


def _numpy_dtype(name: str) -> DTypeLike:
    return _needed("ml_dtypes", "NumPy has no bfloat16").bfloat16 if name == "bfloat16" else name


class _NumPy(Operand):
    def __init__(self, name: str, array: Array, output: bool) -> None:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array; pass {name}.filled(...)")
        if output and not array.flags.writeable:
            raise ValueError(f"{name} is read-only")
        if not (array.flags.aligned and array.dtype.isnative):
            if output:
                raise ValueError(f"{name} is unaligned, or not in this machine's byte order")
            array = array.astype(array.dtype.newbyteorder("="))
        self.array = array
        self.device = CPU
        try:
            if array.dtype.type.__name__ == "bfloat16":
                self.capsule = (array.view(np.uint16).__dlpack__(max_version=(1, 0)),)
            else:
                self.capsule = array.__dlpack__(max_version=(1, 0))
        except BufferError as error:
            raise TypeError(f"{name} is {array.dtype}, which isobit cannot take: {error}") from None

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        if shape is None:
            return _NumPy(
                "out", np.empty_like(self.array, dtype and _numpy_dtype(dtype), subok=False), True
            )
        return _NumPy("out", np.empty(shape, _numpy_dtype(dtype or self.dtype)), True)


_core.set_numpy(
    np.ndarray, np.empty_like, lambda x, shape: np.empty(shape, x.dtype), _devices.wrapper
)


@functools.cache
def _torch() -> ModuleType:
    torch = sys.modules["torch"]
    if exchange := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
        _core.set_torch(
            torch.Tensor,
            torch.empty_like,
            torch.Tensor.new_empty,
            torch.autograd.graph.increment_version,
            exchange,
        )
    return torch


class _Torch(Operand):
    def __init__(self, name: str, tensor: Array, output: bool) -> None:
        self.torch = torch = _torch()
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                f"{name} requires grad, and isobit records no gradients; "
                f"pass {name}.detach() or use torch.no_grad()"
            )
        if (
            tensor.layout != torch.strided
            or tensor.is_nested
            or not (tensor.is_cpu or tensor.is_cuda)
        ):
            raise ValueError(
                f"{name} is a {tensor.layout} tensor on {tensor.device}; "
                "isobit takes plain strided ones, on the CPU or a GPU"
            )
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"{name} is a {type(tensor).__name__}; pass the plain tensor within it")
        if tensor.is_neg() or tensor.is_conj():
            if output:
                raise ValueError(f"{name} is a lazily negated or conjugated view")
            tensor = tensor.resolve_neg().resolve_conj()
        self.array = tensor
        gpu = "hip" if torch.version.hip else "cuda"
        self.device = CPU if tensor.is_cpu else (gpu, tensor.get_device())
        self.capsule = torch.utils.dlpack.to_dlpack(tensor)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        kind = getattr(self.torch, dtype) if dtype else None
        if shape is None:
            return _Torch("out", self.torch.empty_like(self.array, dtype=kind), True)
        return _Torch("out", self.array.new_empty(shape, dtype=kind), True)

    def written(self) -> Array:
        self.torch.autograd.graph.increment_version(self.array)
        return self.array

    def holding(self, values: Array) -> Operand:
        return operand("values", self.torch.from_numpy(values).to(self.array.device))

    @property
    def address(self) -> int:
        return int(self.array.data_ptr())

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self.array.stride())


def operand(name: str, array: Array, *, output: bool = False) -> Operand:
    if isinstance(array, np.ndarray):
        return _NumPy(name, array, output)
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return _Torch(name, array, output)
    if isinstance(array, np.generic) and not output:
        return _NumPy(name, np.asarray(array), output)
    raise TypeError(f"{name} is a {type(array).__name__}; pass a NumPy array or a PyTorch tensor")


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


def fill(function: Callable[..., None], out: Array, *arguments: object) -> Array:
    """Calls function(stream, out, *arguments), and gives out."""
    if _core.attempt(function, out, *arguments) is None:
        output(out).write(function, *arguments)
    return out


def empty(device: Device, shape: tuple[int, ...], dtype: str) -> Array:
    """A new NumPy array on the CPU, or a new PyTorch tensor on a GPU."""
    if device == CPU:
        return np.empty(shape, _numpy_dtype(dtype))
    torch = sys.modules.get("torch") or _needed("torch", "a result on a GPU is a PyTorch tensor")
    return torch.empty(shape, dtype=getattr(torch, dtype), device=device[1])
