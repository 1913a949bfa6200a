"""Powc."""

import ctypes
from functools import partial

import numpy as np
import torch

import isobit
from bench import optional
from bench.measure import Work
from bench.setting import Setting, name_of

DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
EXPONENTS = (2, 3, 4, -1, -2, -3, -4, 0.5, -0.5, 1 / 3, -1 / 3, 7, 2.2, 12.5)
MKL_HIGH_ACCURACY = 2


def _mkl(s: Setting, y: torch.Tensor, x: torch.Tensor, exponent: float) -> dict[str, Work]:
    library = optional.mkl()
    if library is None or x.itemsize < 4:
        return {}
    name, real = ("vmsPowx", ctypes.c_float) if x.itemsize == 4 else ("vmdPowx", ctypes.c_double)

    def work(_: int, y: torch.Tensor, x: torch.Tensor) -> None:
        to, source = (ctypes.c_void_p(part.data_ptr()) for part in (y, x))
        library[name](len(x), source, real(exponent), to, ctypes.c_int64(MKL_HIGH_ACCURACY))

    return {"MKL": s.split(work, y, x)}


def _case(s: Setting, name: str, y: torch.Tensor, x: torch.Tensor, exponent: float) -> None:
    ours = partial(isobit.powc, x, exponent, out=y)
    info = torch.finfo(x.dtype)
    want = (x[::999].double() ** exponent).to(x.dtype)
    torch.testing.assert_close(ours()[::999], want, rtol=3 * info.eps, atol=info.tiny)
    peers: dict[str, Work] = {"torch": partial(torch.pow, x, exponent, out=y)}
    if not s.gpu and x.itemsize >= 4:  # NumPy has no bfloat16, and is far behind in float16
        peers["NumPy"] = s.split(lambda _, y, x: np.power(x.numpy(), exponent, out=y.numpy()), y, x)
    if not s.gpu and x.is_contiguous():
        peers |= _mkl(s, y, x, exponent)
    case = f"powc {name_of(x)} {exponent:.3g} {name}".strip()
    s.against_copy(case, {"isobit": ours} | peers)


def _buffers(s: Setting, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    y = s.y.view(dtype)
    return y, s.uniform(y.shape, dtype)


def exponents(s: Setting) -> None:
    for dtype in DTYPES:
        y, x = _buffers(s, dtype)
        for exponent in EXPONENTS:
            _case(s, "", y, x, exponent)


def views(s: Setting) -> None:
    """Other layouts, and bases that take a longer path."""
    for dtype in DTYPES:
        y, x = _buffers(s, dtype)
        for exponent in (2, 2.2):
            _case(s, "transposed", y.view(-1, 8192), x.view(8192, -1).T, exponent)
            _case(s, "unaligned", y[:-1], x[1:], exponent)
        x[::3] = 0
        _case(s, "with zeros", y, x, 2.2)
        x[::3] = torch.inf
        _case(s, "with infinities", y, x, 2.2)
