"""The host's time for a call on 1,024 values."""

import timeit

import torch

import isobit
from bench.setting import Setting

CALLS = {
    "isobit.cumsum(x)": "torch.cumsum(x, 0)",
    "isobit.cumsum(x, out=y)": "torch.cumsum(x, 0, out=y)",
    "isobit.powc(x, 2.0)": "torch.pow(x, 2.0)",
    "isobit.powc(x, 2.2)": "torch.pow(x, 2.2)",
    "isobit.matmul(a, a)": "torch.matmul(a, a)",
    "g.uniform(1024)": "torch.rand(1024, device=device)",
    "g.normal(1024)": "torch.randn(1024, device=device)",
    "g.normal(out=y)": "y.normal_()",
}

REPEATS = 200  # too few to fill a GPU's queue


def run(s: Setting) -> None:
    names = {
        "isobit": isobit,
        "torch": torch,
        "device": torch.device(s.device),
        "g": isobit.Generator(0, device=s.device),
        "x": s.x[:1024],
        "y": s.y[:1024],
        "a": s.x[:1024].view(32, 32),
    }
    wait = "torch.cuda.synchronize()" if s.gpu else "pass"
    for pair in CALLS.items():
        timers = [timeit.Timer(call, wait, globals=names) for call in pair]
        rounds = [[timer.timeit(REPEATS) for timer in timers] for _ in range(25)]
        ours, theirs = (min(each) / REPEATS * 1e6 for each in zip(*rounds, strict=True))
        print(f"{pair[0]:26} {ours:5.2f} us, torch {theirs:5.2f} us")
