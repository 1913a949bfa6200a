import functools

import numpy as np
from numpy.typing import DTypeLike

from isobit import _core, _devices
from isobit._arrays.base import Array, Operand, has_fractional_strides, needed
from isobit._devices import CPU


@functools.cache
def numpy_dtype(name: str) -> DTypeLike:
    if name == "bfloat16":
        needed("ml_dtypes", "NumPy has no bfloat16")  # which registers the name
    return np.dtype(name)


class NumPyOperand(Operand):
    framework = "NumPy"

    def __init__(self, name: str, array: Array, output: bool) -> None:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array; pass {name}.filled(...)")
        if output and not array.flags.writeable:
            raise ValueError(f"{name} is read-only")
        if not (array.flags.aligned and array.dtype.isnative):
            if output:
                raise ValueError(f"{name} is unaligned, or not in this machine's byte order")
            array = array.astype(array.dtype.newbyteorder("="))
        self.given = array
        self.array = array = array.copy() if has_fractional_strides(array) else array
        self.device = CPU
        try:
            if array.dtype.type.__name__ == "bfloat16":
                self.bfloat16_as_uint16, array = True, array.view(np.uint16)
            self.capsule = array.__dlpack__(max_version=(1, 0))
        except BufferError as error:
            raise TypeError(f"{name} is {array.dtype}, which isobit cannot take: {error}") from None

    @property
    def address(self) -> int:
        return int(self.array.ctypes.data)

    def holding(self, values: Array) -> Operand:
        return NumPyOperand("values", values, False)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        return NumPyOperand("out", _empty(self.array, shape, dtype), True)

    def written(self) -> Array:
        if self.array is not self.given:
            self.given[...] = self.array
        return self.given


def _empty(model: Array, shape: tuple[int, ...] | None, dtype: str | None) -> Array:
    kind = model.dtype if dtype is None else numpy_dtype(dtype)
    if shape is not None:
        return np.empty(shape, kind)
    if model.flags.c_contiguous:
        return np.empty(model.shape, kind)
    return np.empty_like(model, kind, subok=False)


_core.set_numpy(np.ndarray, _empty, _devices.wrapper)
