import functools
import sys
from types import ModuleType

from isobit import _core, _devices, _tracking
from isobit._arrays.base import Array, Operand, needed
from isobit._devices import CPU, Device


@functools.cache
def _torch() -> ModuleType:
    torch = sys.modules["torch"]
    if exchange := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
        # While one of these is true, each call asks _tracking whether it may go on.
        modes = (
            torch._C._len_torch_dispatch_stack,
            torch._C._is_torch_function_mode_enabled,
            torch._C._are_functorch_transforms_active,
            torch._C._is_tracing,
        )
        _core.set_torch(
            torch.Tensor,
            torch.nn.Parameter,
            _empty,
            torch.empty_like,
            torch.Tensor.new_empty,
            torch._C._increment_version,
            torch.is_grad_enabled,
            torch.autograd.forward_ad,
            modes,
            exchange,
        )
    return torch


def _empty(model: Array, shape: tuple[int, ...] | None, dtype: str | None) -> Array:
    torch = sys.modules["torch"]
    kind = getattr(torch, dtype) if dtype else None
    if shape is None:
        return torch.empty_like(model, dtype=kind)
    return model.new_empty(shape, dtype=kind)


class TorchOperand(Operand):
    framework = "PyTorch"

    def __init__(self, name: str, tensor: Array, output: bool) -> None:
        self.torch = torch = _torch()
        if tensor.is_nested:
            raise ValueError(f"{name} is a nested tensor; pass each part of {name}.unbind()")
        if tensor.layout != torch.strided:
            raise ValueError(f"{name} is a {tensor.layout} tensor; pass {name}.to_dense()")
        _tracking.refuse(name, tensor)
        if not (tensor.is_cpu or tensor.is_cuda):
            raise ValueError(f"{name} is on {tensor.device}; it must be on the CPU or a GPU")
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"{name} is a {type(tensor).__name__}; pass a torch.Tensor with data")
        if tensor.is_neg() or tensor.is_conj():
            if output:
                raise ValueError(f"{name} is a lazily negated or conjugated view")
            tensor = tensor.resolve_neg().resolve_conj()
        if tensor.data_ptr() % (tensor.element_size() >> tensor.is_complex()):
            if output:
                raise ValueError(f"{name} is unaligned; pass a clone of it")
            tensor = tensor.clone()
        self.array = tensor
        self.device = CPU if tensor.is_cpu else (_devices.torch_vendor(), tensor.get_device())
        self.capsule = torch.utils.dlpack.to_dlpack(tensor)

    def new(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Operand:
        return TorchOperand("out", _empty(self.array, shape, dtype), True)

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


def empty_on(device: Device, shape: tuple[int, ...], dtype: str) -> Array:
    why = "this generator was made with a torch.device" if device == CPU else None
    needed("torch", why or "a result on a GPU is a PyTorch tensor")
    if device != CPU and device[0] != _devices.torch_vendor():
        raise ValueError(f"this PyTorch has no tensors on {_devices.name_of(device)}")
    torch = _torch()
    name = "cpu" if device == CPU else f"cuda:{device[1]}"
    return torch.empty(shape, dtype=getattr(torch, dtype), device=name)
