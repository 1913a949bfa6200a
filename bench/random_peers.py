"""The other libraries' ways to draw a case, each in every setting that may be its fastest."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from bench import nvidia, optional
from bench.measure import Work
from bench.random_cases import Case
from bench.setting import Setting

NUMPY_CHUNK = 1 << 17
MKL_PHILOX = 16 << 20


def with_torch(case: Case, y: torch.Tensor, generator: torch.Generator | None) -> None:
    if case.name == "truncated_normal":
        torch.nn.init.trunc_normal_(y, generator=generator)
    elif case.name == "bits":
        y.random_(torch.iinfo(y.dtype).min, None, generator=generator)
    else:
        method = "random_" if case.name == "integers" else f"{case.name}_"
        getattr(y, method)(*case.options.values(), generator=generator)


def _with_numpy(case: Case, y: NDArray[Any], generator: np.random.Generator) -> None:
    """Where NumPy has no `out`, it draws pieces that stay in the cache."""
    floats = generator.standard_normal if case.name == "normal" else generator.random
    if case.dtype in ("float32", "float64"):
        floats(dtype=y.dtype, out=y)
        return
    for at in range(0, len(y), NUMPY_CHUNK):
        piece = y[at : at + NUMPY_CHUNK]
        if case.name == "bits":
            piece[:] = generator.bit_generator.random_raw(piece.nbytes // 8).view(y.dtype)
        elif case.name == "integers":
            low, high = map(int, case.options.values())
            piece[:] = generator.integers(low, high, len(piece), y.dtype)
        elif case.name == "bernoulli":
            np.less(floats(len(piece), np.float32), case.options["p"], out=piece)
        else:
            piece[:] = floats(len(piece), np.float32)


def _numpy(s: Setting, case: Case, y: torch.Tensor) -> dict[str, Work]:
    def work(engine: type[np.random.BitGenerator]) -> Work:
        generators = [np.random.Generator(engine(i)) for i in range(s.threads)]
        return s.split(lambda i, part: _with_numpy(case, part.numpy(), generators[i]), y)

    if case.dtype == "bfloat16" or case.name == "truncated_normal":
        return {}
    return {"NumPy/PCG64": work(np.random.PCG64), "NumPy/SFC64": work(np.random.SFC64)}


def _mkl(s: Setting, case: Case, y: torch.Tensor) -> dict[str, Work]:
    """Its Philox, with a stream for each thread. Its masks are int32."""
    library = optional.mkl()
    real = ctypes.c_float if case.dtype == "float32" else ctypes.c_double
    letter = {"float32": "s", "float64": "d"}.get(case.dtype)
    arguments: list[object] = [real(0), real(1)]
    if letter and case.name in ("uniform", "normal"):
        name = f"v{letter}Rng" + ("Uniform" if case.name == "uniform" else "Gaussian")
    elif case.name == "bits":
        name, arguments = f"viRngUniformBits{8 * y.itemsize}", []
    elif case.name == "integers" and case.dtype == "int32":
        name, arguments = "viRngUniform", [*case.options.values()]
    elif case.name == "bernoulli":
        name, arguments = "viRngBernoulli", [real(case.options["p"])]
        y = s.y.view(torch.int32)[: len(y)]
    else:
        return {}
    if library is None:
        return {}
    streams = [ctypes.c_void_p() for _ in range(s.threads)]
    for seed, stream in enumerate(streams):
        library.vslNewStream(ctypes.byref(stream), MKL_PHILOX, seed)

    def work(method: int, i: int, part: torch.Tensor) -> None:
        address = ctypes.c_void_p(part.data_ptr())
        if code := library[name](method, streams[i], len(part), address, *arguments):
            raise RuntimeError(f"{name} failed with {code}")

    methods = (1, 2) if case.name == "normal" else (0,)  # Box-Muller pairs, and the inverse CDF
    return {f"MKL/{method}": s.split(partial(work, method), y) for method in methods}


def with_jax(s: Setting, case: Case, count: int, *kinds: str) -> dict[str, Work]:
    jax = optional.jax(s.gpu)
    if jax is None:
        return {}
    random, shape, values = jax.random, (count,), case.options.values()
    draws: dict[str, Callable[[object], object]] = {
        "uniform": lambda key: random.uniform(key, shape, case.dtype),
        "normal": lambda key: random.normal(key, shape, case.dtype),
        "truncated_normal": lambda key: random.truncated_normal(key, -2, 2, shape, case.dtype),
        "bits": lambda key: random.bits(key, shape, f"u{case.dtype}"),
        "integers": lambda key: random.randint(key, shape, *values, case.dtype),
        "bernoulli": lambda key: random.bernoulli(key, np.float32(*values), shape),
    }
    compiled = jax.jit(draws[case.name])
    device = jax.devices("gpu" if s.gpu else "cpu")[0]
    return {
        f"JAX/{kind}": partial(compiled, jax.device_put(random.key(0, impl=kind), device))
        for kind in kinds
    }


def torch_peer(case: Case, y: torch.Tensor) -> dict[str, Work]:
    return {"torch": partial(with_torch, case, y, None)}


def peers(s: Setting, case: Case, y: torch.Tensor) -> dict[str, Work]:
    found = torch_peer(case, y)
    if s.gpu:
        return (
            found
            | with_jax(s, case, len(y), "threefry2x32", "rbg")
            | nvidia.curand_settings(case.name, y)
        )
    if s.threads > 1:  # it draws on one thread, so each thread gets a generator of its own
        own = [torch.Generator().manual_seed(i) for i in range(s.threads)]
        found = {"torch": s.split(lambda i, part: with_torch(case, part, own[i]), y)}
    return found | _numpy(s, case, y) | _mkl(s, case, y)
