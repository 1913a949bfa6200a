"""Matmul, beside cuBLAS through torch, or the OpenBLAS that NumPy carries."""

from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import isobit
from bench.measure import Work, measure
from bench.setting import Setting


def _case(s: Setting, m: int, n: int, k: int, dtype: str, transposed: bool = False) -> None:
    generator = isobit.Generator(1, device=s.device)
    a, b, c = (generator.normal(shape, dtype=dtype) for shape in [(m, k), (k, n), (m, n)])
    b = b.reshape(n, k).T if transposed else b
    ours = partial(isobit.matmul, a, b, out=c)
    error = abs(ours() - a @ b).max()
    assert (
        error
        < torch.finfo(getattr(torch, dtype)).eps * (8 if dtype == "bfloat16" else 400) * k**0.5
    )
    peer = "cuBLAS" if s.gpu else "OpenBLAS"
    contenders: dict[str, Work] = {
        "isobit": ours,
        peer: partial(torch.mm if s.gpu else np.matmul, a, b, out=c),
    }
    thin = m <= 8
    # OpenBLAS's threads spin for a tenth of a second after a call.
    seconds = measure(contenders | (s.copies() if thin else {}), s.gpu, pause=0.15)
    line = f"matmul {m} x {n} x {k} {dtype}{', b transposed' * transposed}"
    line = f"{line:50} {2e-12 * m * n * k / seconds['isobit']:7.3f} TFLOP/s"
    line += f"  {seconds[peer] / seconds['isobit']:6.1%} of {peer}"
    if thin:
        bandwidth = 2 * s.y.nbytes / min(seconds["copy"], seconds["memcpy"])
        line += f"  reads b at {b.nbytes / seconds['isobit'] / bandwidth:.1%} of a copy's bandwidth"
    print(line, flush=True)


def run(s: Setting) -> None:
    side = 4096 if s.gpu else 2048
    for library in [] if s.gpu else threadpool_info():
        if library["internal_api"] == "openblas":
            print(f"OpenBLAS {library['version']}, {library['architecture']} (OPENBLAS_CORETYPE)")
    with threadpool_limits(s.threads, "blas"):
        for dtype in ("float32", "float64"):
            _case(s, side, side, side, dtype)
            _case(s, side, side, side, dtype, transposed=True)
        _case(s, 1024, 1024, 1024, "float32")
        for m in (1, 8, 64) if s.gpu else (1,):
            _case(s, m, 8192, 8192, "float32")
            _case(s, m, 8192, 8192, "float32", transposed=True)
        if s.gpu:
            _case(s, side, side, side, "bfloat16")
