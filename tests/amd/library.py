"""libisobit's C interface, on the CPU and on the devices of hip.py."""

import ctypes

import numpy as np

import built
import hip

ISO_HIP = 2
DTYPES = {"uint32": 7, "int64": 8, "float16": 10, "float32": 12, "float64": 13}

hip.install()
_library = ctypes.CDLL(built.LIBRARY)
_library.iso_last_error.restype = ctypes.c_char_p


class DeviceId(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("index", ctypes.c_int32))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", DeviceId),
        ("dtype", ctypes.c_int),
        ("ndim", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
    )


def call(name, *arguments):
    """Calls iso_<name>. What the runtime raised on the way is the cause of a failure."""
    hip.state.error = None
    if getattr(_library, f"iso_{name}")(*arguments):
        raise RuntimeError(_library.iso_last_error().decode()) from hip.state.error


class Device:
    """A stream of "cpu" or of a target. NumPy can reach the memory of either."""

    def __init__(self, name):
        self.id = DeviceId() if name == "cpu" else DeviceId(ISO_HIP, built.TARGETS.index(name))
        self.stream = ctypes.c_void_p()
        call("stream_create", ctypes.byref(self.stream), self.id)

    def empty(self, shape, dtype="float32"):
        data, size = ctypes.c_void_p(), int(np.prod(shape)) * np.dtype(dtype).itemsize
        call("malloc", ctypes.byref(data), self.id, 0, ctypes.c_size_t(size))
        ctypes.memset(data, 0xA5, size)
        return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(data.value))

    def put(self, values):
        array = self.empty(values.shape, values.dtype)
        array[...] = values
        return array

    def generator(self, seed, engine="philox"):
        rng = ctypes.c_void_p()
        call("rng_create", ctypes.byref(rng), self.id, engine.encode(), ctypes.c_uint64(seed), None)
        return rng

    def run(self, operator, *arguments):
        call(operator, self.stream, *map(self._argument, arguments))

    def _argument(self, value):
        if not isinstance(value, np.ndarray):
            return ctypes.c_double(value) if isinstance(value, float) else value
        strides = tuple(stride // value.itemsize for stride in value.strides)
        dtype = DTYPES[value.dtype.name]
        view = Tensor(value.ctypes.data, self.id, dtype, value.ndim, value.shape, strides)
        return ctypes.byref(view)
