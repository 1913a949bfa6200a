"""A device with its buffers, and the limits that it sets."""

import ctypes
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

import isobit
from bench import nvidia
from bench.measure import Work, measure, report
from bench.plots import Shares

DTYPES = (torch.float32, torch.bfloat16)


def name_of(x: torch.Tensor) -> str:
    return str(x.dtype).removeprefix("torch.")


def _keep_torch_to_this_thread() -> None:
    torch.get_num_threads()  # the first call in a thread would undo the setting
    torch.set_num_threads(1)


class Setting:
    """1 GiB of float32 on a GPU; 256 MiB on the CPU, where all get the same number of threads."""

    def __init__(self, device: str, threads: int, plots: Path | None, functions: list[str]) -> None:
        self.functions = functions
        self.plots = plots
        self.shares: Shares = {}
        self.device = device
        self.gpu = device != "cpu"
        self.threads = threads
        self.pool = ThreadPoolExecutor(threads, initializer=_keep_torch_to_this_thread)
        torch.set_num_threads(threads)
        isobit.set_num_threads(threads)
        self.generator = isobit.Generator(1, device=device)
        count = 1 << 28 if self.gpu else 1 << 26
        self.x, self.y = (self.uniform((count,), torch.float32) for _ in range(2))
        self.operand_bytes = self.y.nbytes // 2  # for elementwise functions and reductions

    def chosen(self, names: Iterable[str]) -> list[str]:
        """Those that --function names, or all without it."""
        return [name for name in names if name in self.functions or not self.functions]

    def uniform(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        """Values in [0.01, 4). On the CPU, NumPy allocates them, since it asks for huge pages."""
        memory = torch.from_numpy(np.empty(math.prod(shape) * dtype.itemsize, np.uint8))
        memory = torch.empty_like(memory, device=self.device) if self.gpu else memory
        x = memory.view(dtype).view(shape)
        return self.generator.uniform(low=0.01, high=4, out=x)

    def split(self, work: Callable[..., object], *tensors: torch.Tensor) -> Work:
        """For a peer without threads: runs work(part, *its pieces) on each thread's part."""
        parts = range(self.threads), *(tensor.chunk(self.threads) for tensor in tensors)
        return lambda: list(self.pool.map(work, *parts))

    def fills(self, y: torch.Tensor) -> dict[str, Work]:
        y = y.view(torch.float32)
        if self.gpu:
            bare = nvidia.bind("bare_fill", y, y.numel())
        else:
            bare = self.split(lambda _, part: ctypes.memset(part.data_ptr(), 1, part.nbytes), y)
        return {"fill/bare": bare, "fill/torch": lambda: y.fill_(1.5)}

    def copies(self, count: int | None = None) -> dict[str, Work]:
        """Of the first `count` values, a multiple of 1024."""
        y, x = self.y[:count], self.x[:count]
        if self.gpu:
            bare = nvidia.bind("bare_copy", y, x, y.numel())
        else:
            bare = self.split(
                lambda _, y, x: ctypes.memmove(y.data_ptr(), x.data_ptr(), y.nbytes), y, x
            )
        return {
            "memcpy/bare": bare,
            "memcpy/torch": lambda: y.copy_(x),
            "copy": lambda: isobit.powc(x, 1, out=y),
        }

    def against_fill(self, case: str, contenders: dict[str, Work], y: torch.Tensor) -> None:
        self._record(case, measure(contenders | self.fills(y), self.gpu), "fill", y.nbytes)

    def against_copy(
        self, case: str, contenders: dict[str, Work], count: int | None = None
    ) -> dict[str, float]:
        """Gives each one's share of the fastest copy. On the CPU that is often our own, x^1."""
        return self.against_bytes(case, contenders, 2 * self.y[:count].nbytes)

    def against_bytes(
        self, case: str, contenders: dict[str, Work], moved_bytes: int
    ) -> dict[str, float]:
        """The same, for a copy that reads and writes so many bytes in all."""
        count = min(moved_bytes // 8192 * 1024, len(self.y))
        seconds = measure(contenders | self.copies(count), self.gpu)
        seconds["memcpy"] *= moved_bytes / (8 * count)
        seconds["copy"] = min(seconds["copy"] * moved_bytes / (8 * count), seconds["memcpy"])
        self._record(case, seconds, "copy", moved_bytes)
        return self.shares[case]

    def _record(self, case: str, seconds: dict[str, float], limit: str, moved_bytes: int) -> None:
        report(case, seconds, limit, moved_bytes)
        self.shares[case] = {name: seconds[limit] / value for name, value in seconds.items()}
