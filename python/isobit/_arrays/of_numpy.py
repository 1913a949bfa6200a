import numpy as np
from numpy.typing import DTypeLike

from isobit import _core, _devices
from isobit._arrays.base import Array, Operand, needed
from isobit._devices import CPU


def numpy_dtype(name: str) -> DTypeLike:
    return needed("ml_dtypes", "NumPy has no bfloat16").bfloat16 if name == "bfloat16" else name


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
        self.array = array
        self.device = CPU
        try:
            if array.dtype.type.__name__ == "bfloat16":
                self.capsule = (array.view(np.uint16).__dlpack__(max_version=(1, 0)),)
            else:
                self.capsule = array.__dlpack__(max_version=(1, 0))
        except BufferError as error:
            raise TypeError(f"{name} is {array.dtype}, which isobit cannot take: {error}") from None

    @property
    def address(self) -> int:
        return int(self.array.ctypes.data)

    def holding(self, values: Array) -> Operand:
        return NumPyOperand("values", values, False)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        if shape is None:
            return NumPyOperand(
                "out", np.empty_like(self.array, dtype and numpy_dtype(dtype), subok=False), True
            )
        return NumPyOperand("out", np.empty(shape, numpy_dtype(dtype or self.dtype)), True)


def _new_empty(model: Array, *shape: Array) -> Array:
    """As torch's, it takes the extents together or one by one."""
    return np.empty(shape if len(shape) > 1 else shape[0], model.dtype)


_core.set_numpy(np.ndarray, np.empty_like, _new_empty, _devices.wrapper)
