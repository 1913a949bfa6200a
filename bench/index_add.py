"""index_add: an embedding's gradient, a histogram, and other layouts."""

from functools import partial
from typing import Any

import numpy as np
import torch

import isobit
from bench.measure import Work
from bench.setting import DTYPES, Setting, name_of

SPREADS = ("uniform", "zipf", "equal", "distinct")


def _indices(spread: str, count: int, slots: int) -> torch.Tensor:
    source = np.random.default_rng(0)
    if spread == "zipf":  # as the words of a text are
        index = source.permutation(slots)[(slots ** source.random(count)).astype(int) - 1]
    elif spread == "distinct":
        index = source.permutation(max(count, slots))[:count] % slots
    else:
        index = source.integers(0, slots if spread == "uniform" else 1, count)
    return torch.from_numpy(index)


def _case(s: Setting, case: str, x: torch.Tensor, axis: int, count: int, spread: str) -> None:
    """On a GPU, "isobit" has a status, and "waiting" has none."""
    index = _indices(spread, count, x.shape[axis]).to(s.device)
    values = s.uniform((*x.shape[:axis], count, *x.shape[axis + 1 :]), x.dtype)
    want = x.double().index_add_(axis, index, values.double())
    isobit.index_add(x, index, values, axis)
    torch.testing.assert_close(x.double(), want, rtol=8 * torch.finfo(x.dtype).eps, atol=0)
    ours = partial(isobit.index_add, x, index, values, axis)
    contenders: dict[str, Work] = {
        "isobit": partial(ours, status=index.new_zeros(())),
        "torch": partial(x.index_add_, axis, index, values),
    }
    if s.gpu:
        contenders["waiting"] = ours
    elif x.dtype != torch.bfloat16:
        where: Any = (*[slice(None)] * axis, index.numpy())
        contenders["NumPy"] = partial(np.add.at, x.numpy(), where, values.numpy())
    touched = x.nbytes // x.shape[axis] * len(index.unique())
    moved = index.nbytes + values.nbytes + 2 * touched
    s.against_bytes(f"{name_of(x)} {case}, {spread}", contenders, moved)


def embedding(s: Setting) -> None:
    for dtype in DTYPES:
        for spread in SPREADS:
            _case(s, "16384 x 768", s.uniform((50257, 768), dtype), 0, 16384, spread)


def histogram(s: Setting) -> None:
    for slots in (256, 65536, 10**7):
        for spread in SPREADS:
            _case(s, f"10^7 to {slots}", s.uniform((slots,), torch.float32), 0, 10**7, spread)


def layouts(s: Setting) -> None:
    for shape, axis, count in [
        ((100000, 3), 0, 10**6),
        ((100000, 64), 0, 10**5),
        ((1000, 767), 0, 16384),
        ((8, 10**6), 0, 16),
        ((768, 5000), 1, 4096),
        ((16, 5000, 64), 1, 4096),
    ]:
        _case(s, f"{shape} axis {axis}", s.uniform(shape, torch.float32), axis, count, "uniform")
