import functools
import sys
from types import ModuleType

from isobit import _core, _devices
from isobit._arrays.base import Array, Operand, needed
from isobit._devices import CPU, Device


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


class TorchOperand(Operand):
    framework = "PyTorch"

    def __init__(self, name: str, tensor: Array, output: bool) -> None:
        self.torch = torch = _torch()
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                f"{name} requires grad, and isobit records no gradients; "
                f"use isobit.torch, {name}.detach() or torch.no_grad()"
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
        self.device = CPU if tensor.is_cpu else (_devices.torch_vendor(), tensor.get_device())
        self.capsule = torch.utils.dlpack.to_dlpack(tensor)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        kind = getattr(self.torch, dtype) if dtype else None
        if shape is None:
            return TorchOperand("out", self.torch.empty_like(self.array, dtype=kind), True)
        return TorchOperand("out", self.array.new_empty(shape, dtype=kind), True)

    def stream(self) -> object:
        return _devices.torch_stream(self.device)

    def written(self) -> Array:
        self.torch.autograd.graph.increment_version(self.array)
        return self.array

    def holding(self, values: Array) -> Operand:
        return TorchOperand("values", self.torch.from_numpy(values).to(self.array.device), False)

    @property
    def address(self) -> int:
        return int(self.array.data_ptr())

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(step * self.array.element_size() for step in self.array.stride())


def empty_on(gpu: Device, shape: tuple[int, ...], dtype: str) -> Array:
    needed("torch", "a result on a GPU is a PyTorch tensor")
    if gpu[0] != _devices.torch_vendor():
        raise ValueError(f"this PyTorch has no tensors on {_devices.name_of(gpu)}")
    torch = _torch()
    return torch.empty(shape, dtype=getattr(torch, dtype), device=f"cuda:{gpu[1]}")
