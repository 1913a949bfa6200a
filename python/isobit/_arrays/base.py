"""What a call needs of an array, whichever framework it is of."""

import importlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeAlias

from isobit import _checks, _devices
from isobit._devices import CPU, Device

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or JAX."""


def needed(module: str, why: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError(f"{why}; install {module}") from None


def has_fractional_strides(array: Array) -> bool:
    """The library counts strides in elements, but a complex field of a record array may not."""
    return array.dtype.kind == "c" and any(
        step % array.itemsize for step, n in zip(array.strides, array.shape, strict=True) if n > 1
    )


class Operand:
    """An array that has been checked for its part in a call."""

    framework: str
    array: Array
    capsule: object
    device: Device
    bfloat16_as_uint16 = False

    @property
    def view(self) -> tuple[object, Device, bool]:
        """What the extension's to_tensor reads."""
        return self.capsule, self.device, self.bfloat16_as_uint16

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> str:
        return _checks.dtype_name(self.array.dtype)

    @property
    def address(self) -> int:
        raise NotImplementedError

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes. Empty for a framework whose arrays are all dense."""
        return tuple(self.array.strides)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> "Operand":
        """An output of the same kind. Without a shape, it follows this array's memory order."""
        raise NotImplementedError

    def holding(self, values: Array) -> "Operand":
        """The values of a NumPy array, on this one's device."""
        raise NotImplementedError

    def assign(self, values: Array) -> "Operand":
        """For a new output: gives one with these values, a number or an array of this kind."""
        self.array[...] = values
        return self

    def stream(self) -> object:
        return _devices.wrapper(self.device, 0)

    def stream_for(self, arguments: Iterable[object]) -> object:
        """This array's stream, if that can order a call with the operands among `arguments`."""
        for each in arguments:
            if (
                isinstance(each, Operand)
                and each.framework != self.framework
                and CPU not in (each.device, self.device)
            ):
                raise TypeError(
                    f"the arrays are of {each.framework} and {self.framework}, whose streams are "
                    "not ordered; convert one with from_dlpack"
                )
        return self.stream()

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        """function(this array's stream, *arguments), with each operand as its view."""
        views = [each.view if isinstance(each, Operand) else each for each in arguments]
        return function(self.stream_for(arguments), *views)

    def write(self, function: Callable[..., object], *arguments: object) -> Array:
        """Calls function(stream, this array, *arguments), and gives the array."""
        self.call(function, self, *arguments)
        return self.written()

    def written(self) -> Array:
        """Tells the framework that the array has changed, and gives it."""
        return self.array
