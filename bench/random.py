"""philox's distributions and dtypes, and its views."""

import math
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


def _rows(flat: torch.Tensor, *shape: int) -> torch.Tensor:
    size = math.prod(shape)
    return flat[: len(flat) // size * size].view(-1, *shape)


def views(s: Setting) -> None:
    """Uniforms, beside torch's into the same view."""
    flat = output(s, "float32")
    rows, words = _rows(flat, 4096), _rows(flat, 50257)
    draw = isobit.Generator(0, device=s.device).uniform
    keys = torch.arange(len(rows), device=s.device)
    cases: dict[str, tuple[torch.Tensor, partial[object]]] = {
        "unaligned": (flat[1:], partial(draw)),
        "shard of 4096 columns": (rows, partial(draw, shard=((len(rows), 32768), (0, 4096)))),
        "keyed rows of 4096": (rows, partial(isobit.keyed.uniform, keys=keys)),
        "keyed rows of 50257": (words, partial(isobit.keyed.uniform, keys=keys[: len(words)])),
    }
    for name, (y, ours) in cases.items():
        ours(out=y.fill_(-1))
        Case("uniform", "float32").check(y)
        s.against_fill(name, {"isobit": partial(ours, out=y), "torch": y.uniform_}, flat)


def permuted(s: Setting) -> None:
    """Transposed and channels-last outputs, beside torch's draw into the same view."""
    for case in Case("uniform", "float32"), Case("normal", "float32"), Case("normal", "bfloat16"):
        flat = output(s, case.dtype)[: None if s.gpu else 1 << 23]
        outputs = {"transposed": _rows(flat, 4096).T}
        for channels, side in (3, 224), (64, 56), (2048, 7):
            images = _rows(flat, side, side, channels)
            outputs[f"{channels} channels last"] = images.permute(0, 3, 1, 2)
        for name, y in outputs.items():
            ours = {"isobit": checked(s, "philox", case, y.fill_(-9))}
            peer = random_peers.torch_peer(case, y)
            s.against_fill(f"{case}, {name}", ours | peer, flat[: y.numel()])
