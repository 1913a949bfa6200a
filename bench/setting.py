"""A device with its buffers, and the limits that it sets."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

import isobit
from bench import nvidia
from bench.measure import Work, measure, report
from bench.plots import Shares


def _keep_torch_to_this_thread() -> None:
    torch.get_num_threads()  # the first call in a thread would undo the setting
    torch.set_num_threads(1)


class Setting:
    """1 GiB of float32 on a GPU; 256 MiB on the CPU, where all get the same number of threads."""

    def __init__(self, device: str, threads: int, plots: Path | None) -> None:
        self.plots = plots
        self.shares: Shares = {}
        self.device = device
        self.gpu = device != "cpu"
        self.threads = threads
        self.pool = ThreadPoolExecutor(threads, initializer=_keep_torch_to_this_thread)
        torch.set_num_threads(threads)
        isobit.set_num_threads(threads)
        generator = isobit.Generator(1, device=device)
        count = 1 << 28 if self.gpu else 1 << 26
        # On the CPU these are NumPy's allocations, which ask for huge pages.
        self.x, self.y = (torch.as_tensor(generator.uniform((count,), 0.01, 4)) for _ in range(2))

    def split(self, work: Callable[..., object], *tensors: torch.Tensor) -> Work:
        """For a peer without threads: runs work(part, *its pieces) on each thread's part."""
        parts = range(self.threads), *(tensor.chunk(self.threads) for tensor in tensors)
        return lambda: list(self.pool.map(work, *parts))

    def fills(self, y: torch.Tensor) -> dict[str, Work]:
        y = y.view(torch.float32)
        if self.gpu:
            plain = nvidia.bind("plain_fill", y, y.numel())
        else:
            plain = self.split(lambda _, part: ctypes.memset(part.data_ptr(), 1, part.nbytes), y)
        return {"fill/plain": plain, "fill/torch": lambda: y.fill_(1.5)}

    def copies(self, count: int | None = None) -> dict[str, Work]:
        """Of the first `count` values, a multiple of 1024."""
        y, x = self.y[:count], self.x[:count]
        if self.gpu:
            plain = nvidia.bind("plain_copy", y, x, y.numel())
        else:
            plain = self.split(
                lambda _, y, x: ctypes.memmove(y.data_ptr(), x.data_ptr(), y.nbytes), y, x
            )
        return {
            "memcpy/plain": plain,
            "memcpy/torch": lambda: y.copy_(x),
            "copy": lambda: isobit.powc(x, 1, out=y),
        }

    def against_fill(self, case: str, contenders: dict[str, Work], y: torch.Tensor) -> None:
        self._record(case, measure(contenders | self.fills(y), self.gpu), "fill", y.nbytes)

    def against_copy(
        self, case: str, contenders: dict[str, Work], count: int | None = None
    ) -> dict[str, float]:
        """Gives each one's share of the fastest copy. On the CPU that is often our own, x^1."""
        seconds = measure(contenders | self.copies(count), self.gpu)
        seconds["copy"] = min(seconds["copy"], seconds["memcpy"])
        self._record(case, seconds, "copy", 2 * self.y[:count].nbytes)
        return self.shares[case]

    def _record(self, case: str, seconds: dict[str, float], limit: str, moved_bytes: int) -> None:
        report(case, seconds, limit, moved_bytes)
        self.shares[case] = {name: seconds[limit] / value for name, value in seconds.items()}
