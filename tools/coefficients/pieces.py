"""Prints src/ops/elementwise/cpu/coefficients.h.

The last bits of a fit vary with the machine's LAPACK, so new tables need the sweep on AVX-512.
"""

from collections.abc import Iterable

import mpmath as mp
import numpy as np

from .fitting import Function, f32, fit, from_bits, literal, print_array
from .pow import FAR_START, TABLE_SIZE, far_entry, log_rest

LONG_TERMS = 3


def print_table(name: str, about: str, rows: list[list[float]]) -> None:
    def listed(values: Iterable[float]) -> str:
        return ", ".join(literal(value) for value in values)

    columns = ", ".join(f"{{{listed(column)}}}" for column in zip(*rows, strict=True))
    print(f"\n/* {about}. */\nISO_TABLE float {name}[][{TABLE_SIZE}] = {{{columns}}};")


def piece(function: Function, low: float, high: float, terms: int) -> list[float]:
    """Its centre, its relative error, the low parts of its long terms, and its terms."""
    centre = round((low + high) * 32) / 64 if low else 0.0
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(100) + 0.5) / 100)
    values = np.array([float(function(mp.mpf(v))) for v in x])
    basis = (x - centre)[:, None] ** np.arange(terms) / values[:, None]
    found = np.zeros(terms)
    for first in [0 if low else 1, *range(LONG_TERMS, terms)]:  # each is rounded before the next
        norms = np.abs(basis[:, first:]).max(axis=0)
        found[first:] += np.linalg.lstsq(basis[:, first:] / norms, 1 - basis @ found)[0] / norms
        if first >= LONG_TERMS:
            found[first] = f32(found[first])
    short = np.abs(basis[:, LONG_TERMS:] @ found[LONG_TERMS:]).max()
    error = 1.1 * np.abs(basis @ found - 1).max() + 1.5 * 2**-24 * short + 2**-40
    lows = [f32(c - f32(c)) for c in found[:LONG_TERMS]]
    return [centre, f32(error), *lows, *map(f32, found)]


def print_pieces(
    name: str, function: Function, top: float, far: tuple[int, int], terms: int
) -> None:
    """The piece of a is number min(8 a, far[0] a + far[1]), rounded."""
    ends = [max(0, (i - 0.5) / 8, (i - 0.5 - far[1]) / far[0]) for i in range(TABLE_SIZE)] + [top]
    rows = [piece(function, ends[i], ends[i + 1], terms) for i in range(TABLE_SIZE)]
    print_table(f"{name}_pieces", f"{name} from 0 to {top}", rows)


def print_logarithms() -> None:
    rows = []
    for index in range(TABLE_SIZE):
        inverse, _ = far_entry(index)
        log = -mp.log(inverse)
        high = round(float(log) * 2**17) / 2**17
        rows.append([inverse, high, f32(float(log - high))])
    print(f"\n#define LOG_PIECES_START {FAR_START:#x}U /* the bits of {from_bits(FAR_START):.3} */")
    print_table("log_pieces", "About 1 / z; -ln of that to a multiple of 2^-17; the rest", rows)
    reach = max(far_entry(index)[1] for index in range(TABLE_SIZE))
    terms = fit(log_rest, lambda r: r * r, -reach, reach, 4)
    print_array("log_piece_terms", "(ln(1 + r) - r + r^2 / 2) / r^3", terms, double=False)


def print_exponentials() -> None:
    powers = [mp.power(2, mp.mpf(index) / TABLE_SIZE) for index in range(TABLE_SIZE)]
    rows = [[f32(float(power)), f32(float(power - f32(float(power))))] for power in powers]
    print_table("exp_pieces", "2^(index / 32), in two parts", rows)
    terms = fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r * r, -0.0109, 0.0109, 3)
    print_array("exp_piece_terms", "(e^r - 1 - r) / r^2", terms, double=False)


if __name__ == "__main__":
    print("/* Written by `python -m tools.coefficients.pieces`. */\n#pragma once")
    print_exponentials()
    print_logarithms()
    print_pieces("tanh", mp.tanh, 9.125, (2, 13), 8)
    print_pieces("erf", mp.erf, 3.9296875, (8, 0), 7)
