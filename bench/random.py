"""Each distribution and dtype, the other engines, views, and the cost of a new generator."""

import statistics
import time
from functools import partial

import torch

import isobit
from bench import nvidia, random_peers
from bench.measure import Work
from bench.random_cases import CASES, Case
from bench.setting import Setting

ENGINES = ["philox", "tensorflow", "curand-xorwow", "rocrand-xorwow"]


def _output(s: Setting, dtype: str) -> torch.Tensor:
    y = s.y.view(getattr(torch, dtype))
    return y if s.gpu else y[: min(s.threads, 4) << 23]


def _ours(s: Setting, engine: str, case: Case, y: torch.Tensor) -> Work:
    work = partial(getattr(isobit.Generator(0, engine, s.device), case.name), out=y, **case.options)
    work()
    case.check(y)
    return work


def distributions(s: Setting) -> None:
    for case in CASES:
        y = _output(s, case.dtype)
        ours = {"isobit": _ours(s, "philox", case, y)}
        s.against_fill(str(case), ours | random_peers.peers(s, case, y), y)


def engines(s: Setting) -> None:
    """The peer is cuRAND giving curand-xorwow's stream on a GPU, and on the CPU torch's own."""
    for case in CASES:
        if case.options or case.dtype not in ("int32", "float32", "float64"):
            continue
        y = _output(s, case.dtype)
        for engine in ENGINES[1:2] if case.name == "truncated_normal" else ENGINES[1:]:
            peers: dict[str, Work] = {"torch": partial(random_peers.with_torch, case, y, None)}
            if s.gpu and "xorwow" in engine:
                peers = {"cuRAND": nvidia.curand(case.name, y, "XORWOW", "default")}
            elif case.dtype != "float32":
                continue
            s.against_fill(f"{engine} {case}", {"isobit": _ours(s, engine, case, y)} | peers, y)
    _first_draws(s)


def views(s: Setting) -> None:
    """Uniforms, beside torch's into the same view."""
    flat = _output(s, "float32")
    rows, words = flat.view(-1, 4096), flat[: len(flat) // 50257 * 50257].view(-1, 50257)
    draw = isobit.Generator(0, device=s.device).uniform
    keys = torch.arange(len(rows), device=s.device)
    cases: dict[str, tuple[torch.Tensor, partial[object]]] = {
        "unaligned": (flat[1:], partial(draw)),
        "transposed": (rows.T, partial(draw)),
        "shard of 4096 columns": (rows, partial(draw, shard=((len(rows), 32768), (0, 4096)))),
        "keyed rows of 4096": (rows, partial(isobit.keyed.uniform, keys=keys)),
        "keyed rows of 50257": (words, partial(isobit.keyed.uniform, keys=keys[: len(words)])),
    }
    for name, (y, ours) in cases.items():
        ours(out=y.fill_(-1))
        Case("uniform", "float32").check(y)
        s.against_fill(name, {"isobit": partial(ours, out=y), "torch": y.uniform_}, flat)


def _first_draws(s: Setting) -> None:
    y = s.y[:16]
    for engine in ENGINES:
        times = []
        for seed in range(200):
            began = time.perf_counter()
            isobit.Generator(seed, engine, s.device).uniform(out=y)
            if s.gpu:
                torch.cuda.synchronize()
            times.append(time.perf_counter() - began)
        print(
            f"{engine}: create, draw 16, destroy and wait: {statistics.median(times) * 1e6:.0f} us"
        )
