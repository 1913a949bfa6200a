"""Computes the derivatives of x^c.

PyTorch does only steps that are exact or correctly rounded, one in each call, so every device gives
the same bits.
"""

import math

import numpy as np
import torch
from numpy.polynomial import Polynomial
from torch import Tensor

import isobit

_FLOAT32_THIRD = float(np.float32(1 / 3))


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


def _wide_product(d: Tensor, k: float, x: Tensor, p: float, power: Tensor) -> Tensor:
    """d k x^p in float64. A step overflows or underflows only if the product does.

    `power` is x^p in the dtype of x. It has the right sign, even where it is out of range.
    """
    if x.dtype != torch.float64:
        return isobit.powc(x.double(), p) * k * d.double()
    # k x^p is split in four nearly equal factors, so the steps go evenly from d to the product.
    quarter = math.frexp(k)[1] // 4
    root = isobit.powc(x.abs(), p / 4) * 2.0**quarter
    signed = torch.where(power.isnan(), power, root.copysign(power)) * math.ldexp(k, -4 * quarter)
    return d * root * signed * root * root


def _product(d: Tensor, k: float, x: Tensor, p: float) -> Tensor:
    """d (k x^p) in the dtype of x, or in float64 where a factor is not a normal number."""
    power = isobit.powc(x, p)
    if abs(k) < torch.finfo(torch.promote_types(x.dtype, torch.float32)).tiny:
        return _wide_product(d, k, x, p, power)  # PyTorch would round k to that dtype
    slope, limits = power * k, torch.finfo(x.dtype)
    size = slope.abs()
    in_range = (size <= limits.max) & ((power.abs() if abs(k) > 1 else size) >= limits.tiny)
    if x.is_cpu and in_range.all():  # a GPU would have to be waited for
        return d * slope
    return torch.where(in_range, d * slope, _wide_product(d, k, x, p, power))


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
    """y = d times the derivative of x^c, taken `order` times by x and `logs` times by c."""
    is_cube_root = abs(c) == 1 / 3 or (abs(c) == _FLOAT32_THIRD and x.dtype != torch.float64)
    c = math.copysign(1 / 3, c) if is_cube_root else c
    k, d = math.prod([c - i for i in range(order)]), d.to(x.dtype)
    if logs:
        product = _product(d * _log_factor(x.double(), c, order, logs), 1, x, c - order)
    elif k == 0:
        product = torch.zeros_like(x)
    elif is_cube_root or abs(c) >= 2**53:  # c - order would not show that the power is odd or even
        is_odd = (is_cube_root or c % 2 == 1) != (order % 2 == 1)
        product = _product(torch.where(x.signbit(), -d, d) if is_odd else d, k, x.abs(), c - order)
    else:
        product = _product(d, k, x, c - order)
    isobit.add(product.expand_as(y), -0.0, out=y)  # which rounds once, and gives isobit's one NaN
