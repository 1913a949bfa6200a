"""Keeps the process to one HIP runtime.

PyTorch for ROCm brings its own, and loads it even if another is loaded already. Two runtimes do
not know each other's streams and memory. The C library prefers a runtime that is loaded, so that
PyTorch's must come first.
"""

import contextlib
import functools
import importlib.util
import os
import runpy
import sys
from pathlib import Path


def _torch_is_for_rocm() -> bool:
    """Reads torch.version without importing PyTorch, which takes seconds."""
    spec = importlib.util.find_spec("torch")
    if not spec or not spec.origin:
        return False
    return bool(runpy.run_path(str(Path(spec.origin).with_name("version.py"))).get("hip"))


@functools.cache
def load_hip_runtime() -> None:
    """Imports PyTorch if it is for ROCm, unless a runtime has been chosen already."""
    if "torch" in sys.modules or os.environ.get("ISOBIT_HIP_DRIVER"):
        return
    with contextlib.suppress(ImportError, OSError):  # a broken PyTorch leaves the system's runtime
        if _torch_is_for_rocm() and b"libamdhip64" not in Path("/proc/self/maps").read_bytes():
            importlib.import_module("torch")
