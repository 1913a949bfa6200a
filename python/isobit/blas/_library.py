"""Finds the cuBLAS that pip installed, whose folder the system's loader does not search."""

import contextlib
import ctypes
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path

from isobit import _core

_MISSING = "there is no BLAS for cuda"


def _installed() -> list[Path]:
    """Each cuBLAS in the `nvidia` package, the newest first."""
    package = None if os.environ.get("ISOBIT_CUBLAS") else importlib.util.find_spec("nvidia")
    folders = (package.submodule_search_locations if package else None) or []
    return [
        file
        for version in (13, 12)
        for folder in folders
        for file in sorted(Path(folder).glob(f"*/lib/libcublas.so.{version}"))
    ]


def call(function: Callable[..., object], *arguments: object) -> object:
    """Calls a routine. While C finds no usable cuBLAS, loads another, which C then sees by name."""
    files = None
    while True:
        try:
            return function(*arguments)
        except _core.Error as error:
            if _MISSING not in str(error):
                raise
            files = _installed() if files is None else files
            if not files:
                raise
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(files.pop(0)))
