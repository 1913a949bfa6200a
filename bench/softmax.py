"""Softmax and its kin, their gradients, a single row, and random shapes and layouts."""

import math
import statistics
from functools import partial
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

import isobit
from bench.measure import Work, as_graph, measure
from bench.setting import DTYPES, Setting, name_of
from isobit import _core

ROW_LENGTHS = (64, 768, 4096, 50257, 131072)
REPEATS = 100  # calls on a single row that are timed together

aten = torch.ops.aten

# isobit's call, torch's, and the bytes that the operator has to read and write.
Case: TypeAlias = tuple[Work, Work, int]


def _rows(s: Setting, dtype: torch.dtype, n: int) -> Tensor:
    return s.uniform((s.operand_bytes // dtype.itemsize // n, n), dtype)


def _targets(s: Setting, x: Tensor) -> Tensor:
    targets = torch.empty(len(x), dtype=torch.int64, device=x.device)
    return s.generator.integers(low=0, high=x.shape[1], out=targets)


def _forward(s: Setting, x: Tensor) -> dict[str, Case]:
    y, each, targets = torch.empty_like(x), x.new_empty(len(x)), _targets(s, x)
    return {
        "softmax": (
            partial(isobit.softmax, x, out=y),
            partial(aten._softmax.out, x, 1, False, out=y),
            2 * x.nbytes,
        ),
        "log_softmax": (
            partial(isobit.log_softmax, x, out=y),
            partial(aten._log_softmax.out, x, 1, False, out=y),
            2 * x.nbytes,
        ),
        "logsumexp": (
            partial(isobit.logsumexp, x, 1, out=each),
            partial(torch.logsumexp, x, 1, out=each),
            x.nbytes + each.nbytes,
        ),
        "cross_entropy": (
            partial(isobit.cross_entropy, x, targets, out=each),
            partial(torch.nn.functional.cross_entropy, x, targets, reduction="none"),
            x.nbytes + targets.nbytes + each.nbytes,
        ),
    }


def _backward(s: Setting, x: Tensor) -> dict[str, Case]:
    """torch's loss keeps its log_softmax for the gradient, and isobit's computes it again."""
    dx, dy, targets = torch.empty_like(x), _rows(s, x.dtype, x.shape[1]), _targets(s, x)
    y, log_y, dloss = x.softmax(1), x.log_softmax(1), dy[:, 0].contiguous()
    logits = x.detach().requires_grad_()
    loss = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    return {
        "softmax'": (
            partial(_core.softmax_backward, dx, None, y, dy, 1),
            partial(aten._softmax_backward_data.out, dy, y, 1, x.dtype, grad_input=dx),
            3 * x.nbytes,
        ),
        "log_softmax'": (
            partial(_core.log_softmax_backward, dx, None, log_y, dy, 1),
            partial(aten._log_softmax_backward_data.out, dy, log_y, 1, x.dtype, out=dx),
            3 * x.nbytes,
        ),
        "cross_entropy'": (
            partial(_core.cross_entropy_backward, dx, None, x, targets, 1, -100, dloss),
            lambda: torch.autograd.grad(loss, logits, dloss, retain_graph=True)[0],
            2 * x.nbytes,
        ),
    }


def _some_rows(work: Work) -> Tensor:
    result = work()
    assert isinstance(result, Tensor)
    return result[::101].double()


def _table(s: Setting, gradients: bool) -> None:
    for dtype in DTYPES:
        for n in ROW_LENGTHS:
            x = _rows(s, dtype, n)
            for name, (ours, theirs, moved) in (_backward if gradients else _forward)(s, x).items():
                got, want = _some_rows(ours), _some_rows(theirs)
                assert (got - want).norm() <= max(1e-4, 4 * torch.finfo(dtype).eps) * want.norm()
                case = f"{name} {name_of(x)} rows of {n}"
                s.against_bytes(case, {"isobit": ours, "torch": theirs}, moved)


def rows(s: Setting) -> None:
    _table(s, gradients=False)


def gradients(s: Setting) -> None:
    _table(s, gradients=True)


def short_rows(s: Setting) -> None:
    for dtype in DTYPES:
        for n in (2, 3, 5, 10, 77, 197):
            x = _rows(s, dtype, n)
            ours, theirs, moved = _forward(s, x)["softmax"]
            torch.testing.assert_close(_some_rows(ours), _some_rows(theirs), rtol=0.01, atol=0)
            case = f"softmax {name_of(x)} rows of {n}"
            s.against_bytes(case, {"isobit": ours, "torch": theirs}, moved)


def _repeated(work: Work, in_graph: bool) -> Work:
    def calls() -> None:
        for _ in range(REPEATS):
            work()

    return as_graph(calls) if in_graph else calls


def one_row(s: Setting) -> None:
    """As in decoding. A graph leaves out the host's time."""
    for dtype in DTYPES:
        x = s.uniform((1, 4096), dtype)
        for name in ("softmax", "log_softmax"):
            for in_graph in (False, True) if s.gpu else (False,):
                calls = {
                    each.__name__: _repeated(partial(getattr(each, name), x, 1), in_graph)
                    for each in (isobit, torch)
                }
                ours, theirs = (t / REPEATS * 1e6 for t in measure(calls, s.gpu).values())
                case = f"{name} {name_of(x)} one row of 4096" + ", in a graph" * in_graph
                print(f"{case:50} {ours:5.2f} us, torch {theirs:5.2f} us")


def _random_view(source: np.random.Generator, flat: Tensor) -> Tensor:
    """Half of `flat` or nearly. A third have their axes in any order, and some rows have gaps."""
    sizes = (len(flat) / 2) ** source.dirichlet(np.ones(source.integers(1, 5)))
    shape = np.maximum(sizes.round(), 1).astype(int)
    shape[shape.argmax()] *= sizes.prod() / shape.prod()
    x = flat[source.integers(2) :][: math.prod(shape)].view(shape.tolist())
    if x.shape[-1] > 16 and source.integers(4) == 0:
        x = x[..., :-1]
    return x.permute(source.permutation(x.ndim).tolist()) if source.integers(3) == 0 else x


def sweep(s: Setting) -> None:
    """Softmax of 100 shapes in each dtype, with up to 4 axes whose sizes are log-uniform."""
    source = np.random.default_rng(0)
    per_byte = min(measure(s.copies(), s.gpu).values()) / s.y.nbytes
    for dtype in DTYPES:
        flat = s.uniform((s.operand_bytes // dtype.itemsize,), dtype)
        found = []
        for _ in range(100 if s.gpu else 20):
            x = _random_view(source, flat)
            axis = int(source.integers(x.ndim))
            work = partial(isobit.softmax, x, axis, out=torch.empty_like(x))
            seconds = measure({"": work}, s.gpu, rounds=1)[""]
            view = f"shape {tuple(x.shape)}, strides {x.stride()}, offset {x.storage_offset()}"
            found.append((per_byte * x.nbytes / seconds, f"{view}, axis {axis}"))
        found.sort()
        median = statistics.median(share for share, _ in found)
        print(f"softmax {name_of(flat)}, random shapes: median {median:.0%} of a copy; the worst:")
        for share, case in found[:5]:
            print(f"  {share:.0%} {case}")
