"""Devices, and the streams that work goes to."""

import functools
import sys
import threading

from isobit import _checks, _core
from isobit._rocm import load_hip_runtime

Device = tuple[str, int]
CPU: Device = ("cpu", 0)

_PER_THREAD_STREAM = 2


def devices() -> list[str]:
    """The devices that work here, such as ["cpu", "cuda:0"]. `isobit info` says why not others."""
    _core.device_count(CPU)
    load_hip_runtime()
    found = [CPU]
    for kind in ("cuda", "hip"):
        try:
            found += [(kind, index) for index in range(_core.device_count((kind, 0)))]
        except _core.Error:
            continue
    return [name_of(device) for device in found if _core.is_usable(device)]


def set_num_threads(count: int) -> None:
    """Sets how many threads CPU operators use; 0 restores the default. No result depends on it."""
    _core.set_num_threads(_checks.integer("count", count, 0, 1024))


def get_num_threads() -> int:
    """How many threads CPU operators use."""
    return _core.get_num_threads()


def name_of(device: Device) -> str:
    return "cpu" if device == CPU else f"{device[0]}:{device[1]}"


def torch_vendor() -> str:
    """What PyTorch means by "cuda"."""
    return "hip" if sys.modules["torch"].version.hip else "cuda"


def _torch_uses(kind: str) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch_vendor() == kind)


def parse(device: object) -> Device:
    """Reads a name or a torch.device. A GPU without an index is PyTorch's current one."""
    kind, index = _core.parse_device(str(device))
    if kind == "hip":
        load_hip_runtime()
    torch = sys.modules.get("torch")
    if kind == "cuda" and torch and isinstance(device, torch.device):
        kind = torch_vendor()
    if ":" not in str(device) and _torch_uses(kind):
        index = sys.modules["torch"].cuda.current_device()
    return kind, index


@functools.cache
def wrapper(device: Device, native: int, thread: int = 0) -> object:
    """Frameworks pool their streams, or else the driver reuses handles, so these are kept."""
    return _core.wrap_stream(device, native)


def torch_stream(device: Device) -> object:
    torch = sys.modules["torch"]
    return wrapper(device, 0 if device == CPU else torch._C._cuda_getCurrentRawStream(device[1]))


def cupy_stream(device: Device) -> object:
    native = sys.modules["cupy"].cuda.get_current_stream(device[1]).ptr
    if native == _PER_THREAD_STREAM:
        return wrapper(device, native, threading.get_ident())
    return wrapper(device, native)


def current_stream(device: Device) -> object:
    """For work without an array: the stream that PyTorch has been set to, or else CuPy."""
    default = wrapper(device, 0)
    if _torch_uses(device[0]) and (stream := torch_stream(device)) is not default:
        return stream
    return cupy_stream(device) if device != CPU and "cupy" in sys.modules else default
