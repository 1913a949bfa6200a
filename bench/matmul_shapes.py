"""Matmul on the layers of two language models, on awkward shapes, and on random ones."""

import math
import random
import statistics
import time
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

import isobit
from bench.measure import Work, measure, measure_cold
from bench.setting import Setting
from isobit import blas

# The outputs and inputs of each linear layer. GPT-2's vocabulary is padded, as is usual.
LAYERS = {
    "GPT-2 qkv": (2304, 768),
    "GPT-2 out": (768, 768),
    "GPT-2 up": (3072, 768),
    "GPT-2 down": (768, 3072),
    "GPT-2 head": (50304, 768),
    "Llama qkv": (6144, 4096),
    "Llama out": (4096, 4096),
    "Llama up": (14336, 4096),
    "Llama down": (4096, 14336),
}


class Case(NamedTuple):
    """A batch of 0 leaves that factor without the axis. In `layout`, T marks a transposed one."""

    m: int
    n: int
    k: int
    layout: str = "NN"
    batches: tuple[int, int] = (0, 0)
    dtype: torch.dtype = torch.float32

    def __str__(self) -> str:
        a, b = (f"{count}, " if count else "" for count in self.batches)
        dtype = str(self.dtype).removeprefix("torch.")
        return f"({a}{self.m}, {self.k}) @ ({b}{self.k}, {self.n}) {self.layout} {dtype}"


def _operands(s: Setting, case: Case) -> list[Tensor]:
    """a, b and c."""

    def make(batch: int, rows: int, columns: int, layout: str) -> Tensor:
        shape = (*[batch][:batch], *((columns, rows) if layout == "T" else (rows, columns)))
        x = s.generator.normal(out=s.uniform(shape, case.dtype))
        return x.mT if layout == "T" else x

    m, n, k, layout, batches, _ = case
    factors = [make(batches[0], m, k, layout[0]), make(batches[1], k, n, layout[1])]
    c = make(max(batches), m, n, "N")
    if c.numel() == 1 and c.ndim == 2:  # the peers have a quicker way for vectors
        return [factors[0][0], factors[1][:, 0], c[0, 0]]
    return [*factors, c]


def _time(s: Setting, case: Case, order: str = "fma", parts: int = 1) -> tuple[float, float]:
    """Our seconds and the best peer's. With parts, the peer is isobit without them."""
    a, b, c = _operands(s, case)
    ours = partial(isobit.matmul, a, b, order=order, out=c)
    works: dict[str, Work] = {"isobit": partial(ours, parts=parts)}
    works["peer"] = ours if parts > 1 else partial(torch.matmul, a, b, out=c)
    if not s.gpu and case.dtype != torch.bfloat16:
        works["NumPy"] = partial(np.matmul, a.numpy(), b.numpy(), out=c.numpy())
    works["isobit"]()
    want = torch.matmul(a, b).float()
    assert (c.float() - want).norm() <= 0.02 * want.norm() + 0.01 * case.k**0.5, case
    if s.gpu:
        seconds = measure_cold(works, 5)
    else:  # threads spin after a call, and OpenBLAS's do so longest, so it goes last
        seconds = {}
        with threadpool_limits(s.threads, "blas"):
            for name, work in works.items():
                time.sleep(0.01 if s.threads > 1 else 0)
                seconds[name] = measure({name: work}, False, 5, 0)[name]
        time.sleep(0.15 if s.threads > 1 else 0)
    return seconds.pop("isobit"), min(seconds.values())


def _table(
    s: Setting, title: str, columns: dict[str, list[Case]], order: str, parts: int = 1
) -> None:
    """A column has a case for each layer. A cell has our microseconds and share of the peer."""
    if not s.gpu:
        return
    print(f"{title}\n{'':12}" + "".join(f"{name:>16}" for name in columns))
    shares = []
    for layer, cases in zip(LAYERS, zip(*columns.values(), strict=True), strict=True):
        times = [_time(s, case, order, parts) for case in cases]
        shares += [peer / ours for ours, peer in times]
        cells = "".join(f"{ours * 1e6:11.1f}{peer / ours:5.0%}" for ours, peer in times)
        print(f"{layer:12}{cells}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(shares):.0%}, least {min(shares):.0%}")


def _forward(
    counts: Iterable[int], dtype: torch.dtype, layout: str = "NT"
) -> dict[str, list[Case]]:
    return {
        f"{m} rows": [Case(m, n, k, layout, dtype=dtype) for n, k in LAYERS.values()]
        for m in counts
    }


def training(s: Setting) -> None:
    bf16 = torch.bfloat16
    columns: dict[str, list[Case]] = {}
    for m in (2048, 8192):
        columns |= _forward([m], bf16)
        columns[f"{m} dx"] = [Case(m, k, n, "NN", dtype=bf16) for n, k in LAYERS.values()]
        columns[f"{m} dw"] = [Case(n, k, m, "TN", dtype=bf16) for n, k in LAYERS.values()]
    _table(s, "bfloat16 on tensor cores: us, and share of cuBLAS", columns, "tensor-core")


def decoding(s: Setting) -> None:
    columns = _forward((1, 16, 64, 128, 256), torch.bfloat16)
    _table(s, "bfloat16 on tensor cores: us, and share of cuBLAS", columns, "tensor-core")


def in_parts(s: Setting) -> None:
    columns = _forward((1, 64, 2048), torch.bfloat16)
    _table(s, "bfloat16, parts=8: us, and share of parts=1", columns, "tensor-core", 8)


def few_rows(s: Setting) -> None:
    for layout, name in [("NT", "b transposed"), ("NN", "b by rows")]:
        columns = _forward((1, 4, 8, 16, 32, 64), torch.float32, layout)
        _table(s, f"float32, {name}: us, and share of cuBLAS", columns, "fma")


def _show(case: Case, ours: float, peer: float) -> None:
    rate = 2e-9 * max(*case.batches, 1) * case.m * case.n * case.k / ours
    print(
        f"{case!s:60} {ours * 1e6:10.1f} us {rate:8.1f} GFLOP/s"
        f"  {ours / peer:5.2f} times the best peer's",
        flush=True,
    )


def awkward(s: Setting) -> None:
    for case in [
        Case(1, 1, 10**7),
        Case(1, 1, 64, batches=(65536, 65536)),
        Case(16, 16, 16, batches=(16384, 16384)),
        Case(4, 4, 4, batches=(262144, 262144)),
        Case(3, 3, 2**22),
        Case(1, 1536, 576, "NT"),
        Case(1, 1536, 576, "NT", dtype=torch.bfloat16),
        Case(1024, 1, 1024, batches=(0, 256)),
    ]:
        _show(case, *_time(s, case))


def on_cpu(s: Setting) -> None:
    """Square products and decoding in both orders, and gemm's batch beside its flattened form."""
    if s.gpu:
        return
    bf16 = torch.bfloat16
    halves = [Case(1024, 1024, 1024, "NT", dtype=bf16), Case(1, 14336, 4096, "NT", dtype=bf16)]
    for case in [
        Case(2048, 2048, 2048),
        Case(1024, 1024, 1024, dtype=torch.float64),
        Case(1, 8192, 8192),
        Case(1, 8192, 8192, "NT"),
        Case(8, 4096, 4096, "NT"),
        *halves,
    ]:
        _show(case, *_time(s, case))
    print("In the tensor-core order:")
    for case in halves:
        _show(case, *_time(s, case, "tensor-core"))
    case = Case(1, 1024, 1024, batches=(512, 0))
    a, b, c = _operands(s, case)
    works: dict[str, Work] = {
        "batch": partial(blas.gemm, a, b, out=c),
        "flat": partial(blas.gemm, a[:, 0], b, out=c[:, 0]),
    }
    seconds = measure(works, False)
    print(f"gemm of {case}: {seconds['batch'] / seconds['flat']:.2f} times its flattened form's")


def _random_case(source: random.Random, most_bits: int, dtype: torch.dtype) -> Case:
    """Up to 2^most_bits products. A third of the extents are powers of two."""
    while True:
        bits = [source.choice([0, source.uniform(0, 16)])]
        bits += [source.uniform(0, top) for top in (13, 13, 22)]
        batch, m, n, k = (round(2 ** (x if source.randrange(3) else round(x))) for x in bits)
        is_within = most_bits - 14 <= math.log2(batch * m * n * k) <= most_bits
        if is_within and batch * max(m * k, k * n, m * n) <= 2 ** (most_bits - 8):
            batches = source.choice([(batch, batch), (batch, batch), (batch, 0), (0, batch)])
            layout = source.choice("NT") + source.choice("NT")
            return Case(m, n, k, layout, batches if batch > 1 else (0, 0), dtype)


def sweep(s: Setting, count: int = 0, order: str = "fma") -> None:
    """Seeded random shapes, batches and layouts. Shows the worst."""
    source = random.Random(0)
    dtypes = [torch.float32] * 3 + [torch.float64] if order == "fma" else [torch.bfloat16]
    count = count or (400 if s.gpu else 60)
    cases = [_random_case(source, 33 if s.gpu else 30, source.choice(dtypes)) for _ in range(count)]
    times = sorted(((*_time(s, x, order), x) for x in cases), key=lambda t: t[1] / t[0])
    ratios = [ours / peer for ours, peer, _ in times]
    print(
        f"{count} random products in the {order} order take {statistics.geometric_mean(ratios):.2f}"
        f" times the best peer's time as a geometric mean; {sum(r > 1.5 for r in ratios)} take over"
        " 1.5 times. The worst:"
    )
    for ours, peer, case in times[:12]:
        _show(case, ours, peer)


def sweep_tensor_cores(s: Setting) -> None:
    if s.gpu:
        sweep(s, order="tensor-core")
