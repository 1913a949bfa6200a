"""Uniforms and normals."""

from functools import partial

import numpy as np
import torch

import isobit
from bench import nvidia
from bench.measure import Work
from bench.setting import Setting

NUMPY_METHODS = {"uniform": "random", "normal": "standard_normal"}
MOMENTS = {"uniform": (0.5, 12**-0.5), "normal": (0.0, 1.0)}


def _cpu_peers(s: Setting, name: str) -> dict[str, Work]:
    """Both draw on one thread, so each thread gets a generator of its own."""

    def numpy_with(engine: type[np.random.BitGenerator]) -> Work:
        draws = [
            getattr(np.random.Generator(engine(i)), NUMPY_METHODS[name]) for i in range(s.threads)
        ]
        return s.split(lambda i, y, _: draws[i](dtype=np.float32, out=y.numpy()))

    generators = [torch.Generator().manual_seed(i) for i in range(s.threads)]
    return {
        "NumPy/PCG64": numpy_with(np.random.PCG64),
        "NumPy/SFC64": numpy_with(np.random.SFC64),
        "torch": s.split(lambda i, y, _: getattr(y, f"{name}_")(generator=generators[i])),
    }


def run(s: Setting) -> None:
    for name, moments in MOMENTS.items():
        ours = partial(getattr(isobit.Generator(0, device=s.device), name), out=s.y)
        ours()
        np.testing.assert_allclose((s.y.mean().item(), s.y.std().item()), moments, atol=1e-3)
        peers = (
            nvidia.curand(name, s.y) | {"torch": getattr(s.y, f"{name}_")}
            if s.gpu
            else _cpu_peers(s, name)
        )
        s.against_fill(name, {"isobit": ours} | peers)
