"""The cost of a call of isobit.jax under jit, beside that of JAX's own operator."""

import functools
import importlib
import time
from collections.abc import Callable
from types import ModuleType

import numpy as np

from bench import optional
from bench.setting import Setting
from isobit._arrays import Array

Function = Callable[[Array], Array]

LAYERS = 16
ROUND_SECONDS = 0.005


def _pairs(jax: ModuleType, ij: ModuleType) -> dict[str, tuple[Function, Function]]:
    """Functions of a matrix: isobit's, and JAX's."""
    jnp, key = jax.numpy, jax.random.key(1)

    def rms_norm(x: Array) -> Array:
        return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6)

    def layers(norm: Function, matmul: Callable[..., Array], silu: Function, x: Array) -> Array:
        weight = x[:1].T * x[:1] / x.shape[1]
        for _ in range(LAYERS):
            x = silu(matmul(norm(x), weight))
        return x

    matmul = functools.partial(jnp.matmul, precision="highest")
    return {
        "exp": (ij.exp, jnp.exp),
        "sum": (ij.sum, jnp.sum),
        "cumsum": (ij.cumsum, lambda x: jnp.cumsum(x, -1)),
        "softmax": (ij.softmax, jax.nn.softmax),
        "rms_norm": (ij.rms_norm, rms_norm),
        "normal": (
            lambda x: ij.keyed.normal(x.shape, keys=x[0, 0].astype("uint32")),
            lambda x: jax.random.normal(jax.random.fold_in(key, x[0, 0]), x.shape, x.dtype),
        ),
        "gelu(x x + x)": (
            lambda x: ij.gelu(ij.add(ij.multiply(x, x), x)),
            lambda x: jax.nn.gelu(x * x + x, approximate=False),
        ),
        f"{LAYERS} layers": (
            functools.partial(layers, ij.rms_norm, ij.matmul, ij.silu),
            functools.partial(layers, rms_norm, matmul, jax.nn.silu),
        ),
    }


def _seconds(function: Function, x: Array, repeats: int) -> float:
    began = time.perf_counter()
    for _ in range(repeats):
        y = function(x)
    y.block_until_ready()
    return (time.perf_counter() - began) / repeats


def _fastest(functions: list[Function], x: Array) -> list[float]:
    """From alternating rounds."""
    once = [min(_seconds(f, x, 1) for _ in range(3)) for f in functions]
    repeats = min(max(int(ROUND_SECONDS / min(once)), 3), 100)
    rounds = [[_seconds(f, x, repeats) for f in functions] for _ in range(5)]
    return [min(each) for each in zip(*rounds, strict=True)]


def run(s: Setting) -> None:
    """XLA takes all of the CPU's cores, whatever the setting."""
    jax = optional.jax(s.gpu)
    if not jax:
        return
    ij, device = importlib.import_module("isobit.jax"), jax.devices(s.device)[0]
    shapes = [(32, 32), (16384 if s.gpu else 1024, 4096)]
    inputs = [jax.device_put(s.x[: m * n].view(m, n).cpu().numpy(), device) for m, n in shapes]
    for name, pair in _pairs(jax, ij).items():
        functions, cells = [jax.jit(f) for f in pair], []
        for x in inputs[: 1 if name.endswith("layers") else 2]:
            if name != "normal":
                got, want = (f(x).reshape(-1)[-1024:] for f in functions)
                np.testing.assert_allclose(got, want, 1e-3)
            ours, theirs = (each * 1e6 for each in _fastest(functions, x))
            cells.append(f"{x.shape}: {ours:7.1f} us, JAX {theirs:7.1f} us")
        print(f"{name:14}", "    ".join(cells), flush=True)
