"""Fits polynomials, and prints them as C."""

from collections.abc import Callable

import mpmath as mp
import numpy as np

mp.mp.prec = 400

Function = Callable[[mp.mpf], mp.mpf]


def f32(value: float) -> float:
    return float(np.float32(value))


def rounded(value: mp.mpf, double: bool) -> float:
    return float(value) if double else f32(float(value))


def bits_of(value: float, double: bool) -> int:
    return int(np.float64(value).view(np.uint64) if double else np.float32(value).view(np.uint32))


def from_bits(bits: int) -> float:
    return float(np.uint32(bits).view(np.float32))


def fit(
    target: Function, weight: Function, low: float, high: float, terms: int, *, float32: bool = True
) -> tuple[list[float], float]:
    """Minimax by Lawson's iteration. Each coefficient is rounded before the next is refitted."""
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(1000) + 0.5) / 1000)
    rest = np.array([float(target(mp.mpf(v))) for v in x])
    scale = np.array([abs(float(weight(mp.mpf(v)))) for v in x])
    found = []
    for first in range(terms):
        basis = x[:, None] ** np.arange(first, terms) * scale[:, None]
        norms = np.abs(basis).max(axis=0)
        emphasis = np.ones_like(x)
        for _ in range(200):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(basis / norms * root[:, None], rest * scale * root)[0]
            emphasis *= np.abs(basis / norms @ solution - rest * scale) + 1e-30
            emphasis /= emphasis.max()
        leading = float(solution[0] / norms[0])
        found.append(f32(leading) if float32 else leading)
        rest = rest - found[-1] * x**first
    return found, float(np.abs(rest * scale).max())


def fit_double(
    target: Function, weight: Function, low: float, high: float, terms: int
) -> tuple[list[float], float]:
    """Least squares at Chebyshev's nodes, in long arithmetic. The error is before rounding."""
    nodes = 8 * terms
    x = [(low + high) / 2 + (high - low) / 2 * mp.cospi((i + 0.5) / nodes) for i in range(nodes)]
    scale = [weight(v) for v in x]
    basis = mp.matrix([[s * v**k for k in range(terms)] for v, s in zip(x, scale, strict=True)])
    wanted = mp.matrix([s * target(v) for v, s in zip(x, scale, strict=True)])
    solution = mp.lu_solve(basis.T * basis, basis.T * wanted)
    return [float(c) for c in solution], float(mp.norm(basis * solution - wanted, mp.inf))


def fit_rational(
    target: Function, low: float, high: float, above: int, below: int
) -> tuple[list[mp.mpf], list[mp.mpf], float]:
    """The terms of P and Q, with Q(0) = 1, for the least relative error of P / Q, and that error.

    Each round solves P - target Q = 0 by least squares, weighted by the last round's Q and, as in
    Lawson's iteration, by its errors.
    """
    nodes = 6 * (above + below)
    x = [
        (low + high) / 2 + (high - low) / 2 * mp.cospi((i + 0.5) / mp.mpf(nodes))
        for i in range(nodes)
    ]
    if below > 1:  # a ratio's error swings fastest near 0
        x = [v * mp.sqrt(v / high) for v in x]
    rows = []
    for v in x:
        value = target(v)
        rows.append([v**k / value for k in range(above)] + [-(v**k) for k in range(1, below)])
    emphasis, q = [mp.mpf(1)] * nodes, [mp.mpf(1)] * nodes
    for step in range(12 if below > 1 else 4):
        weights = [mp.sqrt(e) / d for e, d in zip(emphasis, q, strict=True)]
        columns = list(
            zip(*([w * c for c in row] for w, row in zip(weights, rows, strict=True)), strict=True)
        )
        gram = mp.matrix([[mp.fdot(a, b) for a in columns] for b in columns])
        found = list(mp.lu_solve(gram, [mp.fdot(a, weights) for a in columns]))
        q = [1 - mp.fdot(row[above:], found[above:]) for row in rows]
        errors = [abs((mp.fdot(row, found) - 1) / d) for row, d in zip(rows, q, strict=True)]
        if below == 1 or step > 1:
            emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors, strict=True)]
    return found[:above], [mp.mpf(1), *found[above:]], float(max(errors))


def literal(value: float, suffix: str = "F") -> str:
    mantissa, exponent = value.hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}{suffix}"


def print_array(name: str, about: str, result: tuple[list[float], float], *, double: bool) -> None:
    kind, suffix = ("ISO_TERMS double", "") if double else ("ISO_TABLE float", "F")
    values = ", ".join(literal(value, suffix) for value in result[0])
    print(f"\n/* {about}; error {result[1]:.1e}. */")
    print(f"{kind} {name}[] = {{{values}}};")


def print_heading(module: str, *, guarded: bool = True) -> None:
    command = f"python -m tools.coefficients.{module}"
    print(f"/* Written by `{command}`. These values decide result bits. */")
    if guarded:
        print("#pragma once")
