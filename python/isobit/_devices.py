"""Devices, and the streams that work goes to."""

import functools
import sys

from isobit import _checks, _core

Device = tuple[str, int]
CPU: Device = ("cpu", 0)


def devices() -> list[str]:
    """The devices that work here, such as ["cpu", "cuda:0"]. `isobit info` says why not others."""
    _core.device_count(CPU)
    found = [CPU]
    for kind in ("cuda", "hip"):
        try:
            found += [(kind, index) for index in range(_core.device_count((kind, 0)))]
        except _core.Error:
            continue
    return [name_of(device) for device in found]


def set_num_threads(count: int) -> None:
    """Sets how many threads CPU operators use; 0 restores the default. No result depends on it."""
    _core.set_num_threads(_checks.integer("count", count, 0, 1024))


def get_num_threads() -> int:
    """How many threads CPU operators use."""
    return _core.get_num_threads()


def name_of(device: Device) -> str:
    return "cpu" if device == CPU else f"{device[0]}:{device[1]}"


def _torch_uses_gpus() -> bool:
    return "torch" in sys.modules and bool(sys.modules["torch"].cuda.is_initialized())


def parse(device: object) -> Device:
    """Reads a name or a torch.device. A GPU without an index is PyTorch's current one."""
    kind, index = _core.parse_device(str(device))
    if kind != "cpu" and ":" not in str(device) and _torch_uses_gpus():
        index = sys.modules["torch"].cuda.current_device()
    return kind, index


# PyTorch's streams come from a small pool and are never destroyed, so wrappers can be kept.
wrapper = functools.cache(_core.wrap_stream)


def current_stream(device: Device) -> object:
    if device == CPU or not _torch_uses_gpus():
        return wrapper(device, 0)
    return wrapper(device, sys.modules["torch"]._C._cuda_getCurrentRawStream(device[1]))
