"""The engines that follow another library, each beside that library."""

import statistics
import time
from functools import partial

import numpy as np
import torch

import isobit
from bench import nvidia, optional, random, random_peers
from bench.measure import Work
from bench.random_cases import CASES, Case
from bench.setting import Setting

ENGINES = ["tensorflow", "curand-xorwow", "rocrand-xorwow", "torch-cuda", "torch-cpu", "jax"]


def _older_peer(s: Setting, engine: str, case: Case, y: torch.Tensor) -> dict[str, Work]:
    """cuRAND giving curand-xorwow's stream on a GPU, and otherwise torch's own."""
    if case.options or case.dtype not in ("int32", "float32", "float64"):
        return {}
    if "xorwow" in engine and case.name == "truncated_normal":
        return {}
    if "xorwow" in engine and s.gpu:
        return {"cuRAND": nvidia.curand(case.name, y, "XORWOW", "default")}
    return random_peers.torch_peer(case, y) if case.dtype == "float32" else {}


def _peer(s: Setting, engine: str, case: Case, y: torch.Tensor) -> dict[str, Work]:
    if case.name == "integers" and case.span > 1000:  # too biased to pass the check
        return {}
    if engine == "jax" and case.name != "bernoulli":
        return random_peers.with_jax(s, case, len(y), "threefry2x32")
    if not engine.startswith("torch"):
        return _older_peer(s, engine, case, y)
    if case.name not in ("uniform", "normal", "integers"):
        return {}
    if (engine == "torch-cuda") != s.gpu and case.dtype != "float32":
        return {}
    return random_peers.torch_peer(case, y)


def run(s: Setting) -> None:
    for engine in ENGINES:
        for case in CASES:
            y = random.output(s, case.dtype)[: 1 << 23 if engine == "torch-cpu" else None]
            if peer := _peer(s, engine, case, y):
                ours = {"isobit": random.checked(s, engine, case, y)}
                s.against_fill(f"{engine} {case}", ours | peer, y)
    if not s.gpu:
        y = s.y[: 4 * 64 * 64]
        latent = {"isobit": partial(random.generator(s, "torch-cuda").normal, out=y)}
        s.against_fill("torch-cuda latent", latent | {"torch": y.normal_}, y)


def differences(s: Setting) -> None:
    """The furthest that a standard normal lies from the library's, in 2^24."""
    count = 1 << 24
    for dtype in ("float32", "float64"):
        theirs = torch.Generator(s.device).manual_seed(0)
        ours = isobit.Generator.from_torch(theirs)
        got = torch.as_tensor(ours.normal(count, dtype=dtype))
        want = torch.empty_like(got).normal_(generator=theirs)
        print(f"{ours.engine}, {dtype}: {(got - want).abs().max():.1e}")
        if jax := optional.jax(s.gpu):
            with jax.default_device(jax.devices("gpu" if s.gpu else "cpu")[0]):
                z = np.asarray(jax.random.normal(jax.random.key(0), count, dtype))
            error = abs(isobit.Generator(0, "jax", reuse=True).normal(count, dtype=dtype) - z)
            print(f"jax, {dtype}: {error.max():.1e}; within 3 std, {error[abs(z) < 3].max():.1e}")


def first_draws(s: Setting) -> None:
    y = s.y[:16]
    for engine in ["philox", *ENGINES]:
        times = []
        for seed in range(200):
            began = time.perf_counter()
            random.generator(s, engine, seed).uniform(out=y)
            if s.gpu:
                torch.cuda.synchronize()
            times.append(time.perf_counter() - began)
        print(
            f"{engine}: create, draw 16, destroy and wait: {statistics.median(times) * 1e6:.0f} us"
        )
