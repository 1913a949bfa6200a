"""all_reduce beside gloo's own, on four ranks of this machine: python -m bench.distributed"""

import os
import statistics
import tempfile
import time
from functools import partial

import torch
import torch.distributed as dist
import torch.multiprocessing

import isobit
from isobit.torch.distributed import all_reduce

RANKS = 4
ROUNDS = 9


def _rank(rank: int, folder: str) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    isobit.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    for dtype, size in [
        (torch.float32, 64 << 20),
        (torch.bfloat16, 64 << 20),
        (torch.float32, 4096),
    ]:
        x = torch.randn(size // dtype.itemsize, dtype=dtype)
        contenders = {"isobit": partial(all_reduce, x), "gloo": partial(dist.all_reduce, x)}
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(ROUNDS):
            for name, work in contenders.items():
                dist.barrier()
                began = time.perf_counter()
                work()
                dist.barrier()
                times[name].append(time.perf_counter() - began)
        ours, theirs = (statistics.median(samples) * 1e3 for samples in times.values())
        if rank == 0:
            print(
                f"{dtype}, {size >> 10} KiB: isobit {ours:.2f} ms, gloo {theirs:.2f} ms, "
                f"{ours / theirs:.2f} times as long",
                flush=True,
            )
    dist.destroy_process_group()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(_rank, (folder,), RANKS, start_method="fork")


if __name__ == "__main__":
    main()
