"""cuRAND and CUB, through peers.cu."""

import ctypes
import functools
import subprocess
from pathlib import Path

import torch

from bench.measure import Work

ENGINES = {"XORWOW": 101, "Philox": 161, "MRG32k3a": 121, "MTGP32": 141}
ORDERINGS = {"default": 101, "dynamic": 104}


@functools.cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_name("peers.cu")
    built = source.parents[1] / "build" / "peers.so"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        built.parent.mkdir(exist_ok=True)
        flags = ["-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "-lcurand"]
        subprocess.run(["nvcc", str(source), "-o", str(built), *flags], check=True)
    return ctypes.CDLL(str(built))


def bind(name: str, *arguments: "int | torch.Tensor") -> Work:
    function = _library()[name]
    words = [ctypes.c_size_t(a if isinstance(a, int) else a.data_ptr()) for a in arguments]

    def work(keep: object = arguments) -> None:
        if code := function(*words):
            raise RuntimeError(f"{name} failed with {code}")

    return work


def curand(distribution: str, y: torch.Tensor, engine: str, ordering: str) -> Work:
    generator = ctypes.c_size_t()
    bind("curand_open", ctypes.addressof(generator), ENGINES[engine], ORDERINGS[ordering])()
    return bind(f"curand_{distribution}_{8 * y.itemsize}", generator.value, y, y.numel())


def curand_settings(distribution: str, y: torch.Tensor) -> dict[str, Work]:
    """cuRAND in each of its settings, if it has this distribution."""
    if not hasattr(_library(), f"curand_{distribution}_{8 * y.itemsize}"):
        return {}
    return {
        f"cuRAND/{engine}, {ordering}": curand(distribution, y, engine, ordering)
        for engine in ENGINES
        for ordering in ORDERINGS
    }


def cub_sum(y: torch.Tensor, x: torch.Tensor) -> Work:
    scratch = torch.empty(1 << 24, dtype=torch.uint8, device=x.device)
    return bind("cub_sum", y, x, x.numel(), scratch, scratch.numel())
