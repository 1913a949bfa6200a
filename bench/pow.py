"""Powc."""

from functools import partial

import numpy as np
import torch

import isobit
from bench.measure import Work
from bench.setting import Setting


def _case(s: Setting, exponent: float) -> None:
    ours = partial(isobit.powc, s.x, exponent, out=s.y)
    torch.testing.assert_close(
        ours()[::999], (s.x[::999].double() ** exponent).float(), rtol=2**-22, atol=0
    )
    peers: dict[str, Work] = {"torch": partial(torch.pow, s.x, exponent, out=s.y)}
    if not s.gpu:
        peers["NumPy"] = s.split(
            lambda _, y, x: np.power(x.numpy(), exponent, out=y.numpy()), s.y, s.x
        )
    s.against_copy(f"powc {exponent}", {"isobit": ours} | peers)


def run(s: Setting) -> None:
    for exponent in (2.2, 12.5):
        _case(s, exponent)
