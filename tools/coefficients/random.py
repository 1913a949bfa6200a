"""Prints src/ops/random/formulas/coefficients.h."""

import mpmath as mp

from .fitting import Function, fit, fit_double, print_array, print_heading

CENTRE = 5.5


def quantile_ratio(s: mp.mpf) -> mp.mpf:
    x = mp.sqrt(-mp.expm1(-(s + CENTRE) / 2))
    return mp.sqrt(2) * mp.erfinv(x) / x


def quantile_rest(t: mp.mpf) -> mp.mpf:
    v = mp.exp(t)
    rough = v - mp.log(2 * mp.pi * v)
    guesses = mp.sqrt(rough), mp.sqrt(rough + 1)
    z = mp.findroot(lambda z: 1 + 2 * mp.log(mp.ncdf(-z)) / v, guesses)
    return (z * z - rough) * v


def mills_product(y: mp.mpf) -> mp.mpf:
    x = 5 * (1 + y) / (1 - y)
    return mp.ncdf(-x) * mp.exp(x * x / 2) * (x + 5)


# Name, meaning, function, weight, range, and the terms for float32 and float64.
RANDOM: list[tuple[str, str, Function, Function, tuple[float, float], tuple[int, int]]] = [
    (
        "log",
        "-2 ln(1 + m) = m (-2 + m P(m)), relative",
        lambda m: (2 - 2 * mp.log1p(m) / m) / m,
        lambda m: m * m / (2 * mp.log1p(m)),
        (-0.293, 0.415),
        (7, 19),
    ),
    (
        "sine",
        "sin(pi t) = t P(t^2) for |t| <= 1/2, absolute",
        lambda s: mp.sinpi(mp.sqrt(s)) / mp.sqrt(s),
        mp.sqrt,
        (0, 0.25),
        (5, 8),
    ),
    (
        "cosine",
        "cos(pi t) = 1 + t^2 P(t^2) for |t| <= 1/2, absolute",
        lambda s: (mp.cospi(mp.sqrt(s)) - 1) / s,
        lambda s: s,
        (0, 0.25),
        (4, 8),
    ),
    (
        "centre",
        f"sqrt(2) erfinv(x) = x P(v - {CENTRE}) for v = -2 ln(1 - x^2) <= {2 * CENTRE}, relative",
        quantile_ratio,
        lambda s: 1 / quantile_ratio(s),
        (-CENTRE, CENTRE),
        (10, 22),
    ),
    (
        "tail",
        "z^2 = v - ln(2 pi v) + P(ln v) / v for v = -2 ln Q(z) >= 13.7, relative in z",
        quantile_rest,
        lambda t: mp.exp(-2 * t) / 2,
        (2.617, 42),
        (4, 26),
    ),
]


def stirling_error(x: int) -> mp.mpf:
    return mp.loggamma(x + 1) - (x + mp.mpf(0.5)) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def fit_stirling() -> tuple[list[float], float]:
    """Only integers matter, so the polynomial passes through the values at some of them."""
    nodes = (1, 2, 3, 4, 5, 6, 8, 12, 32)
    powers = mp.matrix([[mp.mpf(x) ** (-2 * k - 1) for k in range(len(nodes))] for x in nodes])
    terms = [float(c) for c in mp.lu_solve(powers, mp.matrix([stirling_error(x) for x in nodes]))]
    errors = [
        mp.polyval(terms[::-1], mp.mpf(x) ** -2) / x - stirling_error(x) for x in range(1, 200)
    ]
    return terms, float(max(map(abs, errors)))


def print_random() -> None:
    for name, about, target, weight, span, (short, long) in RANDOM:
        print_array(f"{name}_terms_f32", about, fit(target, weight, *span, short), double=False)
        print_array(
            f"{name}_terms_f64", about, fit_double(target, weight, *span, long), double=True
        )
    about = "Q(x) exp(x^2 / 2) (x + 5) = P((x - 5) / (x + 5)) for x >= 0, absolute"
    print_array(
        "mills_terms_f64", about, fit_double(mills_product, lambda _: 1, -1, 1, 24), double=True
    )
    about = "ln x! - ln(sqrt(2 pi x) (x / e)^x) = P(x^-2) / x for an integer x > 0, absolute"
    print_array("stirling_terms_f64", about, fit_stirling(), double=True)


if __name__ == "__main__":
    print_heading("random")
    print_random()
