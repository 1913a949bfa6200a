"""layer_norm and rms_norm, their gradients, and a single row."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import isobit
from bench.measure import Work, measure
from bench.setting import DTYPES, Setting, name_of
from bench.softmax import REPEATS, ROW_LENGTHS, _repeated, _rows, _some_rows
from isobit import _core

EPS = 1e-5
PARAMETER_COUNTS = {"layer_norm": 2, "rms_norm": 1}


def _parameters(s: Setting, name: str, x: Tensor) -> list[Tensor]:
    return [s.uniform((x.shape[1],), x.dtype) for _ in range(PARAMETER_COUNTS[name])]


def _forward(name: str, x: Tensor, parameters: list[Tensor], y: Tensor | None) -> dict[str, Work]:
    return {
        "isobit": partial(getattr(isobit, name), x, *parameters, eps=EPS, out=y),
        "torch": partial(getattr(functional, name), x, x.shape[1:], *parameters, eps=EPS),
    }


def _backward(name: str, x: Tensor, parameters: list[Tensor], dy: Tensor) -> dict[str, Work]:
    """Each gives all the gradients. torch's forward call has saved the rows' statistics."""
    leaves = [each.detach().requires_grad_() for each in (x, *parameters)]
    y = getattr(functional, name)(leaves[0], x.shape[1:], *leaves[1:], eps=EPS)
    dx, *others = map(torch.empty_like, leaves)
    fused = getattr(_core, f"{name}_backward")
    return {
        "isobit": partial(fused, dx, None, x, parameters[0], EPS, dy, *others),
        "torch": lambda: torch.autograd.grad(y, leaves, dy, retain_graph=True)[0],
    }


def _table(s: Setting, gradients: bool) -> None:
    for dtype in DTYPES:
        for n in ROW_LENGTHS:
            x, other = _rows(s, dtype, n), _rows(s, dtype, n)
            for name in PARAMETER_COUNTS:
                calls = (_backward if gradients else _forward)(
                    name, x, _parameters(s, name, x), other
                )
                got, want = map(_some_rows, calls.values())
                assert (got - want).norm() <= max(1e-4, 4 * torch.finfo(dtype).eps) * want.norm()
                label = f"{name}'" if gradients else name
                s.against_bytes(
                    f"{label} {name_of(x)} rows of {n}", calls, (2 + gradients) * x.nbytes
                )


def rows(s: Setting) -> None:
    _table(s, gradients=False)


def gradients(s: Setting) -> None:
    _table(s, gradients=True)


def one_row(s: Setting) -> None:
    """As in decoding. A graph leaves out the host's time."""
    for dtype in DTYPES:
        x = s.uniform((1, 4096), dtype)
        for name in PARAMETER_COUNTS:
            once = _forward(name, x, _parameters(s, name, x), None)
            for in_graph in (False, True) if s.gpu else (False,):
                calls = {who: _repeated(work, in_graph) for who, work in once.items()}
                ours, theirs = (t / REPEATS * 1e6 for t in measure(calls, s.gpu).values())
                case = f"{name} {name_of(x)} one row of 4096" + ", in a graph" * in_graph
                print(f"{case:50} {ours:5.2f} us, torch {theirs:5.2f} us")
