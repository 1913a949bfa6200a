"""Cumsum."""

import math
from functools import partial

import numpy as np
import torch

import isobit
from bench import nvidia
from bench.measure import Work
from bench.setting import Setting

# (shape, axis); -1 fills the buffer, to within 0.1%.
CASES = [
    ((-1,), 0),
    ((-1, 131072), 1),
    ((-1, 50257), 1),
    ((-1, 1024), 1),
    ((-1, 16), 1),
    ((-1, 16384), 0),
]


def run(s: Setting) -> None:
    for shape, axis in CASES:
        count = s.x.numel() - s.x.numel() % math.prod(shape[1:])
        x, y = s.x[:count].view(shape), s.y[:count].view(shape)
        ours = partial(isobit.cumsum, x, axis, out=y)
        torch.testing.assert_close(ours().select(axis, -1), x.sum(axis), rtol=1e-5, atol=0)
        peers: dict[str, Work] = {"torch": partial(torch.cumsum, x, axis, out=y)}
        if not s.gpu and s.threads == 1:
            peers["NumPy"] = partial(np.cumsum, x.numpy(), axis, out=y.numpy())
        if s.gpu and x.ndim == 1:
            peers["CUB"] = nvidia.cub_sum(y, x)
        s.against_copy(f"cumsum {tuple(x.shape)}, {axis}", {"isobit": ours} | peers)
