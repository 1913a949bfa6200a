"""Each reduction: of everything, of rows and of columns."""

from functools import partial

import numpy as np
import torch

import isobit
from bench.measure import Work
from bench.setting import DTYPES, Setting, name_of
from isobit import _core

ROW_LENGTHS = (64, 768, 4096, 50257, 131072)
COLUMN_COUNTS = (64, 768, 4096, 50257)


def _case(s: Setting, name: str, case: str, x: torch.Tensor, axis: int) -> None:
    """A peer takes part if it has a function of the same name."""
    y = getattr(isobit, name)(x, axis)
    contenders: dict[str, Work] = {"isobit": partial(getattr(isobit, name), x, axis, out=y)}
    if peer := getattr(torch, name, None):
        tolerance = max(1e-5, torch.finfo(x.dtype).eps)
        torch.testing.assert_close(y.double(), peer(x.double(), axis), rtol=tolerance, atol=0)
        contenders["torch"] = partial(peer, x, axis, out=y)
    if not s.gpu and x.dtype != torch.bfloat16 and hasattr(np, name):
        # Along axis 0 each thread gives a partial result. Merging those is not timed.
        contenders["NumPy"] = s.split(lambda _, x: getattr(np, name)(x.numpy(), axis), x)
    s.against_bytes(f"{name} {name_of(x)} {case}", contenders, x.nbytes + y.nbytes)


def run(s: Setting) -> None:
    for dtype in DTYPES:
        x = s.uniform((s.operand_bytes // dtype.itemsize,), dtype)
        for name in s.chosen(_core.reductions):
            _case(s, name, "everything", x, 0)
            for n in ROW_LENGTHS:
                _case(s, name, f"rows of {n}", x[: len(x) // n * n].view(-1, n), 1)
            for n in COLUMN_COUNTS:
                _case(s, name, f"{n} columns", x[: len(x) // n * n].view(-1, n), 0)
