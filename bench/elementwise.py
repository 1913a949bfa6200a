"""Each elementwise function, add in other layouts, and copies that convert or rearrange."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import torch

import isobit
from bench.measure import Work
from bench.setting import DTYPES, Setting, name_of
from isobit import _core

COLUMNS = 4096
CONVERSIONS = [
    (torch.float32, torch.bfloat16),
    (torch.bfloat16, torch.float32),
    (torch.float32, torch.float16),
    (torch.float64, torch.float32),
    (torch.float32, torch.int32),
]

Input: TypeAlias = torch.Tensor | float

aten = torch.ops.aten

# torch's functions that have another name, or take `out` only as operators.
PEERS: dict[str, Callable[..., torch.Tensor]] = {
    "fma": lambda a, b, c, out: torch.addcmul(c, a, b, out=out),
    "power": torch.pow,
    "silu": aten.silu.out,
    "softplus": aten.softplus.out,
    "gelu": aten.gelu.out,
    "gelu_tanh": partial(aten.gelu.out, approximate="tanh"),
    "silu_gradient": lambda dy, x, out: aten.silu_backward(dy, x, grad_input=out),
    "softplus_gradient": lambda dy, x, out: aten.softplus_backward(dy, x, 1, 20, grad_input=out),
    "gelu_gradient": lambda dy, x, out: aten.gelu_backward(dy, x, grad_input=out),
    "gelu_tanh_gradient": lambda dy, x, out: aten.gelu_backward(
        dy, x, approximate="tanh", grad_input=out
    ),
}


def _matrix(s: Setting, dtype: torch.dtype, widest: torch.dtype | None = None) -> torch.Tensor:
    return s.uniform((s.operand_bytes // (widest or dtype).itemsize // COLUMNS, COLUMNS), dtype)


def _numpy(s: Setting, work: Callable[..., object], y: torch.Tensor, *inputs: Input) -> Work:
    """Each thread calls work(*inputs, out=y) on some of the rows."""
    tensors = [torch.as_tensor(x).expand(y.shape) for x in inputs]
    return s.split(lambda _, y, *parts: work(*map(np.asarray, parts), out=y.numpy()), y, *tensors)


def _has_numpy(s: Setting, *operands: Input) -> bool:
    """NumPy has no bfloat16."""
    return not s.gpu and all(getattr(x, "dtype", None) != torch.bfloat16 for x in operands)


def _moved_bytes(*operands: Input) -> int:
    return sum(getattr(x, "nbytes", 0) for x in operands)


def _case(s: Setting, name: str, layout: str, y: torch.Tensor, *inputs: Input) -> None:
    """A peer takes part if it has the function."""
    contenders: dict[str, Work] = {"isobit": partial(getattr(isobit, name), *inputs, out=y)}
    if peer := PEERS.get(name) or getattr(torch, name, None):
        contenders["isobit"]()
        some = [torch.as_tensor(x, device=y.device).expand(y.shape)[::499].double() for x in inputs]
        eps = torch.finfo(y.dtype).eps
        want = peer(*some, out=torch.empty_like(y[::499], dtype=torch.float64))
        torch.testing.assert_close(y[::499].double(), want, rtol=4 * eps, atol=eps)
        contenders["torch"] = partial(peer, *inputs, out=y)
    if _has_numpy(s, y, *inputs) and isinstance(getattr(np, name, None), np.ufunc):
        contenders["NumPy"] = _numpy(s, getattr(np, name), y, *inputs)
    s.against_bytes(f"{name} {name_of(y)} {layout}", contenders, _moved_bytes(y, *inputs))


def functions(s: Setting) -> None:
    for dtype in DTYPES:
        y, *inputs = (_matrix(s, dtype) for _ in range(1 + max(_core.elementwise.values())))
        for name in s.chosen(_core.elementwise):
            _case(s, name, "dense", y, *inputs[: _core.elementwise[name]])


def layouts(s: Setting) -> None:
    for dtype in DTYPES:
        y, a, b = (_matrix(s, dtype) for _ in range(3))
        _case(s, "add", "row", y, a, b[0])
        _case(s, "add", "column", y, a, b[:, :1].contiguous())
        _case(s, "add", "scalar", y, a, 2.5)
        _case(s, "add", "transposed", y, a, b.view(COLUMNS, -1).T)
    wide, narrow = ([_matrix(s, dtype, torch.float32) for _ in range(2)] for dtype in DTYPES)
    _case(s, "add", "from both types", wide[0], wide[1], narrow[1])
    _case(s, "add", "from both types", narrow[0], wide[1], narrow[1])
    _case(s, "add", "float32 column", y, a, b[:, :1].float())


def _copy(s: Setting, case: str, y: torch.Tensor, x: torch.Tensor) -> None:
    contenders: dict[str, Work] = {
        "isobit": partial(isobit.astype, x, y.dtype, out=y),
        "torch": partial(y.copy_, x),
    }
    y.zero_()
    contenders["isobit"]()
    assert torch.equal(y, x.to(y.dtype))
    if _has_numpy(s, y, x):
        contenders["NumPy"] = _numpy(s, lambda x, out: np.copyto(out, x, "unsafe"), y, x)
    s.against_bytes(f"copy {name_of(x)} {case}", contenders, _moved_bytes(y, x))


def copies(s: Setting) -> None:
    """The gaps in a view do not count as bytes moved."""
    for dtype in DTYPES:
        y, x = (_matrix(s, dtype) for _ in range(2))
        heads = x.view(-1, 1024, 32, 128).transpose(1, 2)
        _copy(s, "dense", y, x)
        _copy(s, "unaligned", y.view(-1)[:-1], x.view(-1)[1:])
        _copy(s, "half of each row", y.view(2, len(x), -1)[0], x[:, : COLUMNS // 2])
        _copy(s, "every other value", y.view(2, len(x), -1)[0], x[:, ::2])
        _copy(s, "transposed", y, x.view(COLUMNS, -1).T)
        _copy(s, "heads outermost", y.view(heads.shape), heads)
    for source, target in CONVERSIONS:
        widest = max(source, target, key=lambda dtype: dtype.itemsize)
        y = _matrix(s, torch.float32 if target == torch.int32 else target, widest).view(target)
        _copy(s, f"to {name_of(y)}", y, _matrix(s, source, widest))
