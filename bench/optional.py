"""The peers that may not be installed."""

import ctypes
import functools
import importlib
import importlib.util
import os
from types import ModuleType


def _found(name: str) -> ModuleType | None:
    if importlib.util.find_spec(name):
        return importlib.import_module(name)
    print(f"{name}: skipped, as it is not installed")
    return None


@functools.cache
def cupy() -> ModuleType | None:
    return _found("cupy")


@functools.cache
def jax(gpu: bool) -> ModuleType | None:
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", JAX_ENABLE_X64="true")
    module = _found("jax")
    if module and gpu and module.default_backend() != "gpu":
        print("jax: skipped, as it finds no card")
        return None
    return module


@functools.cache
def mkl() -> ctypes.CDLL | None:
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    try:
        return ctypes.CDLL(os.environ.get("ISOBIT_BENCH_MKL", "libmkl_rt.so.3"))
    except OSError as error:
        print(f"MKL: skipped ({error}); ISOBIT_BENCH_MKL names its library")
        return None
