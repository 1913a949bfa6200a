import sys

from isobit import _devices
from isobit._arrays.base import Array, Operand, has_fractional_strides


class CuPyOperand(Operand):
    framework = "CuPy"

    def __init__(self, name: str, array: Array) -> None:
        self.cupy = sys.modules["cupy"]
        if has_fractional_strides(array):  # which CuPy's DLPack would round down
            raise ValueError(f"{name} has strides that are not multiples of its item size")
        self.array = array
        self.device = ("hip" if self.cupy.cuda.runtime.is_hip else "cuda", array.device.id)
        self.capsule = array.__dlpack__(stream=-1)

    @property
    def address(self) -> int:
        return int(self.array.data.ptr)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        with self.array.device:
            if shape is None:
                return CuPyOperand("out", self.cupy.empty_like(self.array, dtype))
            return CuPyOperand("out", self.cupy.empty(shape, dtype or self.array.dtype))

    def holding(self, values: Array) -> Operand:
        with self.array.device:
            return CuPyOperand("values", self.cupy.asarray(values))

    def stream(self) -> object:
        return _devices.cupy_stream(self.device)
