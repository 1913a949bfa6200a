"""JAX does not show its streams, so a call waits for its inputs, and then for its own work."""

import sys
from collections.abc import Callable

from isobit import _core, _tracking
from isobit._arrays.base import Array, Operand


class JaxOperand(Operand):
    framework = "JAX"

    def __init__(self, name: str, array: Array, output: bool = False) -> None:
        self.jax = sys.modules["jax"]
        if output:
            raise TypeError(f"{name} is a JAX array, which cannot be written; use the result")
        _tracking.refuse(name, array)
        if self.jax.dtypes.issubdtype(array.dtype, self.jax.dtypes.extended):
            raise TypeError(f"{name} is {array.dtype}, which isobit cannot take")
        if len(array.devices()) > 1:
            raise ValueError(f"{name} lies on {len(array.devices())} devices; pass one shard")
        self.array = array.block_until_ready()
        self.capsule = array.__dlpack__()
        self.device = _core.device_of(self.capsule)

    @property
    def address(self) -> int:
        return int(self.array.unsafe_buffer_pointer())

    @property
    def strides(self) -> tuple[int, ...]:
        return ()

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        shape, dtype = self.shape if shape is None else shape, dtype or self.dtype
        if (narrowed := self.jax.dtypes.canonicalize_dtype(dtype)) != dtype:
            raise TypeError(
                f"the result is {dtype}, which JAX would narrow to {narrowed}; "
                "set jax_enable_x64, or ask for a narrower dtype"
            )
        (device,) = self.array.devices()
        zeros = self.jax.numpy.zeros(shape, dtype, device=device)
        return JaxOperand("out", zeros if shape else zeros.copy())

    def assign(self, values: Array) -> Operand:
        return JaxOperand("out", self.array.at[...].set(values).copy())

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        result = super().call(function, *arguments)
        _core.synchronize(self.stream())
        return result

    def written(self) -> Array:
        _core.synchronize(self.stream())
        return self.array
