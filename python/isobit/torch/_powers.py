"""Computes the derivatives of x^c.

The library has those by x. For those by c, PyTorch does only steps that are exact or correctly
rounded, one in each call, so every device gives the same bits.
"""

import math

import torch
from numpy.polynomial import Polynomial
from torch import Tensor

import isobit
from isobit import _core


def _log(x: Tensor) -> Tensor:
    """ln x in float64, for finite x > 0. With x = m 2^e, it is e ln 2 + 2 atanh((m-1) / (m+1))."""
    m, e = torch.frexp(x)
    is_low = m < math.sqrt(0.5)
    m, e = torch.where(is_low, m * 2, m), torch.where(is_low, e - 1, e)
    s = (m - 1) / (m + 1)
    square, series = s * s, torch.zeros_like(s)
    for odd in range(21, 0, -2):  # |s| < 0.172, so the next term is below 2^-60
        series = series * square + 2 / odd
    return e.double() * math.log(2) + s * series


def _log_factor(x: Tensor, c: float, order: int, logs: int) -> Tensor:
    """The derivative of k(c) x^c by c, `logs` times, over x^c. k(c) is c (c-1) ... (c-order+1)."""
    k = math.prod([Polynomial([-i, 1]) for i in range(order)], start=Polynomial([1]))
    log = torch.where(x == math.inf, x, torch.where(x == 0, -math.inf, _log(x)))
    total = torch.zeros_like(log)
    for j in range(logs + 1):
        coefficient = math.comb(logs, j) * float(k.deriv(j)(c))
        total = total * log + coefficient
    # At x = 0 and at infinity, a power of 0 outweighs the logarithm. PyTorch takes 0^0 so too.
    vanishes = (x == 0) & (c >= order) | (x == math.inf) & (c < order)
    return torch.where(x < 0, math.nan, torch.where(vanishes, 0, total))


def derivative(y: Tensor, d: Tensor, x: Tensor, c: float, order: int, logs: int) -> None:
    """y = d times the derivative of x^c, taken `order` times by x and `logs` times by c.

    With `logs`, x is float64.
    """
    d = d if d.dtype == x.dtype else isobit.astype(d, x.dtype)
    if logs:
        d, c, order = d * _log_factor(x, c, order, logs), c - order, 0
    _core.powc_gradient(y, None, d.expand_as(y), x, c, order)
