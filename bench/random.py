"""philox's distributions and dtypes, and its views."""

from functools import partial

import torch

import isobit
from bench import random_peers
from bench.measure import Work
from bench.random_cases import CASES, Case
from bench.setting import Setting


def generator(s: Setting, engine: str, seed: int = 0) -> isobit.Generator:
    card = {"card": "H200"} if engine == "torch-cuda" else {}
    return isobit.Generator(seed, engine, s.device, **card)


def output(s: Setting, dtype: str) -> torch.Tensor:
    y = s.y.view(getattr(torch, dtype))
    return y if s.gpu else y[: min(s.threads, 4) << 23]


def checked(s: Setting, engine: str, case: Case, y: torch.Tensor) -> Work:
    work = partial(getattr(generator(s, engine), case.name), out=y, **case.options)
    work()
    case.check(y)
    return work


def distributions(s: Setting) -> None:
    for case in CASES:
        y = output(s, case.dtype)
        ours = {"isobit": checked(s, "philox", case, y)}
        s.against_fill(str(case), ours | random_peers.peers(s, case, y), y)


def views(s: Setting) -> None:
    """Uniforms, beside torch's into the same view."""
    flat = output(s, "float32")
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
