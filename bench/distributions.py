"""The distributions of docs/distributions.md, beside NumPy's, torch's, CuPy's and JAX's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

import isobit
from bench import optional
from bench.measure import Work, measure
from bench.setting import Setting

CPU_VALUES, GPU_VALUES, REQUESTS = 1 << 20, 1 << 26, 10**6


@dataclass
class Case:
    """A method of isobit.Generator. A pair stands for an array of values between the two."""

    name: str
    dtype: str
    mean: float
    options: dict[str, Any] = field(default_factory=dict)
    count: int | None = None

    def __str__(self) -> str:
        given = ["array" if isinstance(x, tuple) else f"{x:g}" for x in self.options.values()]
        size = f" of {self.count:.0e}" if self.count else ""
        return f"{self.name}({', '.join(given)}){size}, {self.dtype}"


def _floats(name: str, mean: float, **options: object) -> list[Case]:
    return [Case(name, dtype, mean, options) for dtype in ("float32", "float64")]


CASES = [
    *_floats("exponential", 1),
    *_floats("lognormal", 1.649),
    *_floats("gamma", 0.5, alpha=0.5),
    *_floats("gamma", 3, alpha=3),
    *_floats("gamma", 2.55, alpha=(0.1, 5)),
    *_floats("beta", 0.5, a=0.5, b=0.5),
    *_floats("beta", 2 / 7, a=2, b=5),
    *(Case("poisson", "int64", lam, {"lam": lam}) for lam in (1, 8, 30, 10**4)),
    Case("poisson", "int64", 25, {"lam": (0, 50)}),
    *(Case("binomial", "int64", 0.3 * n, {"n": n, "p": 0.3}) for n in (10, 100, 10**5)),
    Case("binomial", "int64", 50, {"n": 100, "p": (0, 1)}),
    *(Case("permutation", "int64", n / 2, count=n) for n in (10**4, 10**6, 10**7)),
    *(Case("choice", "int64", (m - 1) / 2, {"p": m}) for m in (10, 10**3, 10**6)),
    Case("integers", "uint8", 127.5, {"low": 0, "high": 256}),
    Case("integers", "int16", 499.5, {"low": 0, "high": 1000}),
    Case("uniform", "float32", 0.75, {"low": (0, 1), "high": 1}),
    Case("normal", "float32", 1, {"mean": (0, 2), "std": (0, 2)}),
    Case("bernoulli", "bool", 0.5, {"p": (0, 1)}),
]


def _given(case: Case, count: int, device: str) -> dict[str, Any]:
    if case.name == "choice":
        return {
            "p": torch.full(
                [case.options["p"]], 1 / case.options["p"], dtype=torch.float64, device=device
            )
        }
    g = isobit.Generator(1, device=torch.device(device))
    dtype = "float64" if case.dtype == "float64" else "float32"
    return {
        name: g.uniform((count,), *x, dtype=dtype) if isinstance(x, tuple) else x
        for name, x in case.options.items()
    }


def _like_numpy(rng: Any, case: Case, count: int, values: list[Any]) -> Work | None:  # noqa: ANN401
    """For a Generator of NumPy's, or for CuPy's Generator or RandomState, if it has the case."""
    name, dtype = case.name, case.dtype
    if name == "bernoulli":
        draw = getattr(rng, "random", None) or rng.random_sample
        return lambda: draw(count, dtype=np.float32) < values[0]
    if name == "integers" and not hasattr(rng, name):
        name = "randint"
    if not hasattr(rng, name):
        return None
    if name == "permutation":
        return partial(rng.permutation, count)
    if name == "choice":
        return partial(rng.choice, len(values[0]), count, p=values[0])
    name = f"standard_{name}" if name in ("exponential", "gamma") else name
    # NumPy draws the others only as float64.
    has_dtype = name.startswith(("standard", "integers", "randint")) or hasattr(
        rng, "random_sample"
    )
    options = {"dtype": dtype} if has_dtype else {}
    return partial(getattr(rng, name), *values, size=count, **options)


def _with_torch(case: Case, y: torch.Tensor, values: list[Any]) -> Work:
    if case.name == "permutation":
        return partial(torch.randperm, len(y), out=y)
    if case.name == "choice":
        return partial(torch.multinomial, values[0].float(), len(y), True)
    if case.name in ("exponential", "lognormal", "integers", "bernoulli"):
        method = {"lognormal": "log_normal_", "integers": "random_"}.get(case.name, f"{case.name}_")
        return partial(getattr(y, method), *values)
    dtype = y.dtype if y.is_floating_point() else torch.float32
    a, *more = (torch.as_tensor(x, dtype=dtype, device=y.device).expand(len(y)) for x in values)
    if case.name == "beta":
        return partial(torch.distributions.Beta(a, *more, validate_args=False).sample)
    if case.name == "uniform":
        return lambda: torch.addcmul(a, y.uniform_(), more[0] - a, out=y)
    function = torch._standard_gamma if case.name == "gamma" else getattr(torch, case.name)
    return partial(function, a, *more)


def with_jax(case: Case, count: int, values: list[Any]) -> dict[str, Work]:
    """Its distributions that reject are left out, as they are far behind the other peers'."""
    jax = optional.jax(True)
    if jax is None or case.name in ("gamma", "beta", "poisson", "binomial"):
        return {}
    random, shape, dtype = jax.random, (count,), case.dtype
    draws: dict[str, Callable[..., object]] = {
        "exponential": lambda key: random.exponential(key, shape, dtype),
        "lognormal": lambda key: random.lognormal(key, 1, shape, dtype),
        "permutation": lambda key: random.permutation(key, count),
        "choice": lambda key, p: random.choice(key, len(p), shape, p=p),
        "integers": lambda key, low, high: random.randint(key, shape, low, high, dtype),
        "uniform": lambda key, low, high: random.uniform(key, shape, dtype, low, high),
        "normal": lambda key, mean, std: random.normal(key, shape, dtype) * std + mean,
        "bernoulli": lambda key, p: random.bernoulli(key, p, shape),
    }
    arrays = [jax.dlpack.from_dlpack(x) if torch.is_tensor(x) else x for x in values]
    kinds = ["threefry2x32", "rbg"]
    compiled = jax.jit(draws[case.name])
    return {f"JAX/{k}": partial(compiled, random.key(0, impl=k), *arrays) for k in kinds}


def contenders(case: Case, device: str) -> tuple[int, dict[str, Work]]:
    count = case.count or (CPU_VALUES if device == "cpu" else GPU_VALUES)
    given = _given(case, count, device)
    values = list(given.values())
    y = torch.empty(count, dtype=getattr(torch, case.dtype), device=device)
    ours = partial(getattr(isobit.Generator(0, device=device), case.name), out=y, **given)
    torch.testing.assert_close(ours().double().mean().item(), float(case.mean), rtol=0.01, atol=0)
    found: dict[str, Work] = {"isobit": ours}
    if device == "cpu":
        arrays = [x.numpy() if torch.is_tensor(x) else x for x in values]
        peers = {"NumPy/PCG64": np.random.default_rng(0)}
    elif cupy := optional.cupy():
        arrays = [cupy.asarray(x) if torch.is_tensor(x) else x for x in values]
        peers = {"CuPy/new": cupy.random.default_rng(0), "CuPy/old": cupy.random.RandomState(0)}
    else:
        arrays, peers = [], {}
    for name, rng in peers.items():
        if work := _like_numpy(rng, case, count, arrays):
            found[name] = work
    if device != "cpu":
        found["torch"] = _with_torch(case, y, values)
        found |= with_jax(case, count, values)
    return count, found


def keyed_contenders(device: str) -> Iterator[tuple[str, dict[str, Work]]]:
    """One value for each request, beside a draw of as many from a single generator."""
    keys = isobit.Generator(0, device=torch.device(device)).bits(REQUESTS, dtype="int64")
    positions = torch.arange(REQUESTS, device=device)
    rng = np.random.default_rng(0)
    for dtype in ("float32", "float64"):
        y = torch.empty(REQUESTS, dtype=getattr(torch, dtype), device=device)
        for name, numpy in (("uniform", rng.random), ("normal", rng.standard_normal)):
            ours = partial(getattr(isobit.keyed, name), keys=keys, positions=positions, out=y)
            if device == "cpu":
                peer = {"NumPy": partial(numpy, dtype=dtype, out=y.numpy())}
            else:
                peer = {"torch": getattr(y, f"{name}_")}
            yield f"keyed {name}, {dtype}", {"isobit": ours, **peer}


def report(case: str, count: int, seconds: dict[str, float]) -> None:
    lead = min(value for name, value in seconds.items() if name != "isobit") / seconds["isobit"]
    rates = ", ".join(f"{name} {count / value / 1e9:.3g}" for name, value in seconds.items())
    print(f"{case:38} {lead:6.2f}x the best peer  (billions a second: {rates})", flush=True)


def run(s: Setting) -> None:
    for case in CASES:
        count, works = contenders(case, s.device)
        report(str(case), count, measure(works, s.gpu))


def keyed(s: Setting) -> None:
    for name, works in keyed_contenders(s.device):
        report(name, REQUESTS, measure(works, s.gpu))
