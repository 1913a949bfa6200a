"""Each reduction: of everything, of rows, of columns, and of random shapes and layouts."""

import statistics
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import isobit
from bench.measure import Work, measure
from bench.setting import DTYPES, Setting, name_of
from bench.softmax import ROW_LENGTHS, _random_view

COLUMN_COUNTS = (64, 768, 4096, 50257)

# Each of these takes x and dim.
IN_TORCH: dict[str, Callable[..., torch.Tensor]] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "norm": torch.linalg.vector_norm,
    "var": partial(torch.var, correction=0),
    "std": partial(torch.std, correction=0),
    "max": torch.amax,
    "min": torch.amin,
    "argmax": torch.argmax,
    "argmin": torch.argmin,
}


def _case(s: Setting, name: str, case: str, x: torch.Tensor, axis: int) -> None:
    ours, peer = getattr(isobit, name), IN_TORCH[name]
    y = ours(x, axis)
    tolerance = max(1e-5, torch.finfo(x.dtype).eps) if y.is_floating_point() else 0
    torch.testing.assert_close(
        y.double(), peer(x.double(), dim=axis).double(), rtol=tolerance, atol=0
    )
    contenders: dict[str, Work] = {
        "isobit": partial(ours, x, axis, out=y),
        "torch": partial(peer, x, dim=axis, out=y),
    }
    if not s.gpu and x.dtype != torch.bfloat16:
        # Along axis 0 each thread gives a partial result. Merging those is not timed.
        function = getattr(np.linalg if name == "norm" else np, name)
        along = axis if x.ndim > 1 else None
        contenders["NumPy"] = s.split(lambda _, x: function(x.numpy(), axis=along), x)
    s.against_bytes(f"{name} {name_of(x)} {case}", contenders, x.nbytes + y.nbytes)


def run(s: Setting) -> None:
    for dtype in DTYPES:
        x = s.uniform((s.operand_bytes // dtype.itemsize,), dtype)
        for name in s.chosen(IN_TORCH):
            _case(s, name, "everything", x, 0)
            for n in ROW_LENGTHS:
                _case(s, name, f"rows of {n}", x[: len(x) // n * n].view(-1, n), 1)
            for n in COLUMN_COUNTS:
                _case(s, name, f"{n} columns", x[: len(x) // n * n].view(-1, n), 0)


def sweep(s: Setting) -> None:
    """100 views in each dtype, over random axes. The reductions left out share these kernels."""
    per_byte = min(measure(s.copies(), s.gpu).values()) / (2 * s.y.nbytes)
    for dtype in DTYPES:
        flat = s.uniform((s.operand_bytes // dtype.itemsize,), dtype)
        for name in s.chosen(["sum", "norm", "var", "max", "argmax"]):
            source, function, found = np.random.default_rng(0), getattr(isobit, name), []
            for _ in range(100 if s.gpu else 10):
                x = _random_view(source, flat)
                bits = int(source.integers(1, 2**x.ndim))
                axes = tuple(axis for axis in range(x.ndim) if bits >> axis & 1)
                y = function(x, axes)
                seconds = measure({"": partial(function, x, axes, out=y)}, s.gpu, rounds=1)[""]
                view = f"shape {tuple(x.shape)}, strides {x.stride()}, offset {x.storage_offset()}"
                found.append((per_byte * (x.nbytes + y.nbytes) / seconds, f"{view}, axes {axes}"))
            found.sort()
            median = statistics.median(share for share, _ in found)
            print(
                f"{name} {name_of(flat)}, random shapes: median {median:.0%} of a copy; the worst:"
            )
            for share, case in found[:5]:
                print(f"  {share:.0%} {case}")
