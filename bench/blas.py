"""What iso_blas_* adds to the vendor's library, and what tuning gains."""

import os
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import torch

import isobit
from bench.measure import measure
from bench.setting import Setting

# The (n, k) of the layers of GPT-2 small and Llama 3 8B: attention, up, down and the vocabulary.
LAYERS = [(2304, 768), (3072, 768), (768, 3072), (50257, 768), (768, 768)]
LAYERS += [(6144, 4096), (28672, 4096), (4096, 14336), (128256, 4096), (4096, 4096)]
TOKENS = (16, 2048)


def overhead(s: Setting) -> None:
    program = Path(isobit.__file__).parents[2] / "blas_overhead"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": str(s.threads)}
    subprocess.run([program, "cuda:0" if s.gpu else "cpu"], env=environment, check=True)


def _gain(m: int, n: int, k: int) -> float:
    x, weights = (torch.randn(rows, k, dtype=torch.bfloat16, device="cuda") for rows in (m, n))
    out = x.new_empty(m, n)
    best = isobit.blas.tune_gemm(x, weights.T, out=out)
    if not any(best):
        print(f"  {m} x {n} x {k}: the default is kept")
        return 1
    replays = {}
    for name, algorithm in {"default": b"", "tuned": best}.items():
        call = partial(isobit.blas.gemm, x, weights.T, algorithm=algorithm, out=out)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with torch.cuda.stream(stream):
            call()
        with torch.cuda.graph(graph, stream=stream):  # leaves Python's time out
            for _ in range(10):
                call()
        replays[name] = graph.replay
    seconds = measure(dict(replays), gpu=True)
    gain = seconds["default"] / seconds["tuned"]
    print(f"  {m} x {n} x {k}: {gain:.2f}x the default's {seconds['default'] * 1e5:.1f} us")
    return gain


def tuning(s: Setting) -> None:
    if not s.gpu:
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ISOBIT_TUNE_CACHE"] = f"{folder}/cache"
        gains = [_gain(m, n, k) for m in TOKENS for n, k in LAYERS]
    mean = statistics.geometric_mean(gains)
    print(f"tuned bfloat16 gemm: {mean:.2f}x on average, from {min(gains):.2f} to {max(gains):.2f}")
