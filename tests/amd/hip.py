"""A HIP runtime with a device for each target. Calls run at once, on the interpreter's memory.

Each function takes its arguments as integers, and fails by raising."""

import ctypes
import functools
import os
import types
from typing import NamedTuple

import built
import gfx942
from code_object import CodeObject

RESIDENT = 3  # blocks, on its one multiprocessor
CACHE_ATTRIBUTE, GRID_ATTRIBUTE, PROCESSORS_ATTRIBUTE = 19, 29, 63
ARCHITECTURE_OFFSET, UNKNOWN_ERROR = 1160, 999


class Kernel(NamedTuple):
    target: str
    code: CodeObject
    name: str


memory = gfx942.Memory(1 << 29)
state = types.SimpleNamespace(device=0, error=None)
modules = {}  # by handle, as are the kernels
kernels = {}
block_sizes = {}  # by kernel: the threads that the library means to launch it with
launches = []  # the name and block count of each


def _put(address, value, kind=ctypes.c_int):
    kind.from_address(address).value = value


def _put_handle(address, table, item):
    table[id(item)] = item
    _put(address, id(item), ctypes.c_void_p)


def _get_properties(result, device):
    name = built.TARGETS[device].encode() + b"\0"
    ctypes.memmove(result + ARCHITECTURE_OFFSET, name, len(name))


def _get_attribute(value, attribute, _device):
    values = {CACHE_ATTRIBUTE: 4 << 20, GRID_ATTRIBUTE: 2**31 - 1, PROCESSORS_ATTRIBUTE: 1}
    _put(value, values[attribute])


def _fill(to, word, count, _stream):
    ctypes.memmove(to, word.to_bytes(4, "little") * count, 4 * count)


def _get_function(result, module, name):
    kernel = Kernel(built.TARGETS[state.device], modules[module], ctypes.string_at(name).decode())
    _put_handle(result, kernels, kernel)


def _occupancy(blocks, function, threads, _shared):
    block_sizes[kernels[function]] = threads
    _put(blocks, RESIDENT)


def _launch(function, blocks, gy, gz, threads, by, bz, shared, _stream, arguments, extra):
    target, code, name = kernels[function]
    assert (target, gy, gz, by, bz, shared, extra) == ("gfx942", 1, 1, 1, 1, 0, 0)
    argument = ctypes.c_void_p.from_address(arguments).value
    data = ctypes.string_at(argument, code.descriptor(name).argument_bytes)
    launches.append((name, blocks))
    gfx942.launch(memory, code, name, data, blocks, threads, RESIDENT)


def _no_op():
    pass


def _refuse(name):
    raise NotImplementedError(f"this runtime has no {name}")


# A letter for each parameter: p for a pointer or a size, and i for 32 bits.
_CALLS = {
    "hipDeviceGet": ("pi", _put),
    "hipDeviceGetAttribute": ("pii", _get_attribute),
    "hipFree": ("p", memory.free),
    "hipGetDevice": ("p", lambda result: _put(result, state.device)),
    "hipGetDeviceCount": ("p", lambda result: _put(result, len(built.TARGETS))),
    "hipGetDevicePropertiesR0600": ("pi", _get_properties),
    "hipGetLastError": ("", _no_op),
    "hipMalloc": ("pp", lambda result, size: _put(result, memory.allocate(size), ctypes.c_void_p)),
    "hipMemcpyAsync": ("ppp", ctypes.memmove),
    "hipMemsetD32Async": ("pipp", _fill),
    "hipModuleGetFunction": ("ppp", _get_function),
    "hipModuleLaunchKernel": ("piiiiiiippp", _launch),
    "hipModuleLoadData": ("pp", lambda result, at: _put_handle(result, modules, CodeObject.at(at))),
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor": ("ppip", _occupancy),
    "hipRuntimeGetVersion": ("p", lambda result: _put(result, 70000000)),
    "hipSetDevice": ("i", lambda device: setattr(state, "device", device)),
    "hipStreamCreateWithFlags": ("p", lambda result: _put(result, 1, ctypes.c_void_p)),
    "hipStreamDestroy": ("", _no_op),
    "hipStreamGetCaptureInfo_v2": ("pp", lambda _stream, capturing: _put(capturing, 0)),
    "hipStreamSynchronize": ("", _no_op),
    "hipThreadExchangeStreamCaptureMode": ("", _no_op),
}
_ERROR_TEXT = ctypes.create_string_buffer(b"an exception in Python")


@functools.cache  # which keeps each callback alive
def _callback(name):
    if name == "hipGetErrorString":
        return ctypes.CFUNCTYPE(ctypes.c_void_p)(lambda: ctypes.addressof(_ERROR_TEXT))
    letters, function = _CALLS.get(name, ("", lambda: _refuse(name)))

    def call(*arguments):
        try:
            function(*arguments)
        except Exception as error:
            state.error = error
            return UNKNOWN_ERROR
        return 0

    parameters = [ctypes.c_size_t if letter == "p" else ctypes.c_uint for letter in letters]
    return ctypes.CFUNCTYPE(ctypes.c_int, *parameters)(call)


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
def _find_call(name):
    return ctypes.cast(_callback(name.decode()), ctypes.c_void_p).value


def install():
    """Makes this libisobit's runtime. A real rocBLAS would call the real one, so there is none."""
    hook = ctypes.c_void_p.in_dll(ctypes.CDLL(built.DRIVER), "find_call")
    hook.value = ctypes.cast(_find_call, ctypes.c_void_p).value
    os.environ.update(ISOBIT_HIP_DRIVER=built.DRIVER, ISOBIT_ROCBLAS="libabsent.so")
