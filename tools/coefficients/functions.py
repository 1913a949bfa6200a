"""Prints src/math/coefficients.h."""

import mpmath as mp

from .fitting import Function, fit_rational, literal, print_array, print_heading, rounded


def print_constant(name: str, value: mp.mpf, double: bool, parts: int = 2) -> None:
    """As a sum of floats, each the nearest to what the earlier ones leave."""
    terms = []
    for _ in range(parts):
        terms.append(rounded(value, double))
        value -= terms[-1]
    for ending, term in zip(("", "_LOW", "_LOWEST"), terms, strict=False):
        text = literal(term, "" if double else "F")
        print(f"#define F{64 if double else 32}_{name}{ending} ({text})")


def print_fit(
    name: str,
    about: str,
    target: Function,
    span: tuple[float, float],
    terms: tuple[int, int],
    *,
    double: bool = True,
    lows: int = 0,
) -> None:
    """`terms` counts the numerator's and the denominator's. The first `lows` get low parts."""
    above, below, error = fit_rational(target, *span, *terms)
    about = f"{about}, from {span[0]:.4g} to {span[1]:.4g}, relative"
    print_array(name, about, ([rounded(c, double) for c in above], error), double=double)
    more = {"below": [rounded(c, double) for c in below]} if len(below) > 1 else {}
    if lows:
        more["lows"] = [float(c - float(c)) for c in above[:lows]]
    for ending, values in more.items():
        kind, suffix = ("ISO_TERMS double", "") if double else ("ISO_TABLE float", "F")
        print(f"{kind} {ending}_{name}[] = {{{', '.join(literal(v, suffix) for v in values)}}};")


def odd(function: Function) -> Function:
    """f(x) / x, as a function of x^2."""
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def normal_tail(a: mp.mpf) -> mp.mpf:
    return mp.erfc(a / mp.sqrt(2)) / 2 * mp.exp(a * a / 2)


def print_estimates(double: bool) -> None:
    """For float64 lanes that give a float32, or float32 lanes that give 16 bits."""
    twice_atanh = odd(lambda s: 2 * mp.atanh(s))
    fits: list[tuple[str, str, Function, tuple[float, float], tuple[int, int]]] = [
        (
            "exp2",
            "(2^f - 1) / f",
            lambda f: (2**f - 1) / f,
            (-0.5001, 0.5001),
            (8 if double else 6, 1),
        ),
        ("log", "2 atanh(s) / s in s^2", twice_atanh, (0, 0.02944), (5 if double else 4, 1)),
        ("softplus", "2 atanh(s) / s in s^2", twice_atanh, (0, 1 / 9), (7 if double else 5, 1)),
        ("sin", "sin(r) / r in r^2", odd(mp.sin), (0, 2.5), (7 if double else 5, 1)),
        (
            "tanh",
            "tanh(x) / x in x^2",
            odd(mp.tanh),
            (0, 9.125**2 if double else 25),
            (7, 6) if double else (4, 4),
        ),
        (
            "erf",
            "erf(x) / x in x^2",
            odd(mp.erf),
            (0, 3.9296875**2 if double else 9),
            (8, 8) if double else (5, 6),
        ),
        ("tail", "Phi(-a) e^(a^2 / 2)", normal_tail, (0, 15), (7, 8) if double else (5, 6)),
    ]
    for name, about, target, span, terms in fits:
        array = f"{name}_estimate_terms_f{64 if double else 32}"
        print_fit(array, about, target, span, terms, double=double)


def print_float32_formulas() -> None:
    """For the float32 activations, and for the slopes that give 16 bits."""
    fits: list[tuple[str, str, Function, tuple[float, float], tuple[int, int]]] = [
        (
            "softplus_terms",
            "(2 atanh(s) - 2 s) / s^3 in s^2",
            lambda z: 2 * (odd(mp.atanh)(z) - 1) / z,
            (0, 1 / 9),
            (5, 1),
        ),
        (
            "hazard_terms_f32",
            "w, where 2 + (2.5 - w) a = e^(-a^2 / 2) / Phi(-a)",
            lambda a: 2.5 - (1 / normal_tail(a) - 2) / a,
            (0, 15),
            (5, 5),
        ),
        ("exp2_short_terms", "(2^f - 1) / f", lambda f: (2**f - 1) / f, (-0.5001, 0.5001), (4, 1)),
        ("tail_short_terms_f32", "Phi(-a) e^(a^2 / 2)", normal_tail, (0, 15.5), (3, 4)),
    ]
    for name, about, target, span, terms in fits:
        print_fit(name, about, target, span, terms, double=False)


def print_double_double() -> None:
    print_fit(
        "exp_terms",
        "(e^r - 1 - r - r^2 / 2) / r^3",
        lambda r: (mp.expm1(r) - r - r * r / 2) / r**3,
        (-0.3467, 0.3467),
        (11, 1),
    )
    print_fit(
        "log_terms",
        "(2 atanh(s / 2) - s) / s^3 in s^2",
        lambda z: (odd(lambda s: 2 * mp.atanh(s / 2))(z) - 1) / z,
        (0, 0.1178),
        (9, 1),
        lows=2,
    )
    print_fit(
        "sin_terms",
        "(sin(r) / r - 1) / r^2 in r^2",
        lambda z: (odd(mp.sin)(z) - 1) / z,
        (0, 0.617),
        (7, 1),
        lows=1,
    )
    print_fit(
        "cos_terms",
        "(cos(r) - 1) / r^2 in r^2",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        (0, 0.617),
        (7, 1),
        lows=1,
    )
    print_fit("erf_terms", "erf(x) / x in x^2", odd(mp.erf), (0, 1), (13, 1), lows=3)
    print_fit(
        "tail_terms",
        "(a + 4) Phi(-a) e^(a^2 / 2) in t = (a - 4) / (a + 4)",
        lambda t: 8 / (1 - t) * normal_tail(4 * (1 + t) / (1 - t)),
        (-1, 0.82),
        (25, 1),
        lows=5,
    )


def print_constants(double: bool) -> None:
    print()
    print_constant("LN2", +mp.ln2, double)
    print_constant("LOG2E", 1 / mp.ln2, double)
    print_constant("PI", +mp.pi, double, parts=3)
    print_constant("INVERSE_PI", 1 / mp.pi, double, parts=1)
    print_constant("SQRT2", mp.sqrt(2), double)
    print_constant("NORMAL_PEAK", 1 / mp.sqrt(2 * mp.pi), double, parts=1)
    print_constant("GELU_LINEAR", mp.sqrt(8 / mp.pi), double)
    print_constant("GELU_CUBIC", mp.sqrt(8 / mp.pi) * mp.mpf("0.044715"), double)


def print_two_over_pi() -> None:
    with mp.workprec(1400):
        bits = int(mp.ldexp(2 / mp.pi, 64 * 19))
    words = ", ".join(f"{bits >> 64 * i & 2**64 - 1:#018x}U" for i in reversed(range(20)))
    print("\n/* 2 / pi. The first word lies before the point. */")
    print(f"ISO_TABLE uint64_t two_over_pi[] = {{{words}}};")


if __name__ == "__main__":
    print_heading("functions")
    for is_double in (False, True):
        print_constants(is_double)
        print_estimates(is_double)
    print_float32_formulas()
    print_double_double()
    print_two_over_pi()
