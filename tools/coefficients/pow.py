"""Prints src/ops/pow/coefficients.h."""

from itertools import count

import mpmath as mp
import numpy as np

from .fitting import (
    bits_of,
    fit,
    fit_double,
    from_bits,
    literal,
    print_array,
    print_heading,
    rounded,
)

TABLE_SIZE = 32
FAR_START = 0x3F800000 - (37 << 17)  # puts 1 in the middle of an interval


def near_entry(index: int, double: bool) -> tuple[float, float]:
    """A float near 1/z whose log2 is a multiple of 2^-16, or of 2^-20 for a double, to within
    about 1/200 of its own rounding error (Gal's method)."""
    grid, slack = (2**20, 2.0**-62) if double else (2**16, 2.0**-31)
    centre = round(float(mp.log(1 + (index + 0.5) / TABLE_SIZE, 2)) * grid)
    for step in count():
        for log in ((centre + step) / grid, (centre - step) / grid):
            inverse = rounded(mp.power(2, -log), double)
            if abs(mp.log(inverse, 2) + log) < slack:
                return inverse, log
    raise AssertionError


def far_entry(index: int) -> tuple[float, float]:
    """The float nearest to 1/z for which z * inverse - 1 is exact, and the most that can be."""
    low, high = (from_bits(FAR_START + (i << 18)) for i in (index, index + 1))
    if low < 1 < high:
        return 1.0, high - 1
    spacing = float(np.spacing(np.float32(low)))
    options = []
    for numerator in range(128, 512):
        reach = max(abs(z * numerator / 256 - 1) for z in (low, high))
        if reach <= 2**24 * spacing * (numerator & -numerator) / 256:
            options.append((reach, numerator / 256))
    reach, inverse = min(options)
    return inverse, reach


def log2_ratio(r: mp.mpf) -> mp.mpf:
    return mp.log(1 + r, 2) / r


def log_rest(r: mp.mpf) -> mp.mpf:
    return (mp.log1p(r) - r + r * r / 2) / r**3


def exp2_ratio(f: mp.mpf) -> mp.mpf:
    return (2**f - 1) / f


def print_pow_table(
    near: list[tuple[float, float]], far_inverses: list[float], double: bool
) -> None:
    logs = [-mp.log(inverse, 2) for inverse in far_inverses]
    coarse = [round(float(log) * 2**18) / 2**18 for log in logs]
    powers = [mp.power(2, mp.mpf(j) / TABLE_SIZE) for j in range(TABLE_SIZE)]
    values = {
        "POW_NEAR_INVERSE": [inverse for inverse, _ in near],
        "POW_EXP_HIGH": powers,
        "POW_FAR_LOG_LOW": [a - b for a, b in zip(logs, coarse, strict=True)],
        "POW_NEAR_LOG": [log if double else log - 127 for _, log in near],
        "POW_EXP_LOW": [power / rounded(power, double) - 1 for power in powers],
        "POW_FAR_INVERSE": far_inverses,
        "POW_FAR_LOG_HIGH": coarse,
    }
    bits = {name: [bits_of(float(v), double) for v in column] for name, column in values.items()}
    shift = 47 if double else 18
    bits["POW_EXP_HIGH"] = [word - (j << shift) for j, word in enumerate(bits["POW_EXP_HIGH"])]
    columns = [(name, [word >> 32 * double for word in words]) for name, words in bits.items()]
    if double:
        columns += [(f"{name}, low", [w % 2**32 for w in bits[name]]) for name in list(bits)[:3]]
    print("\n/* The columns of enum pow_column. */")
    print(f"ISO_TABLE uint32_t pow_table[{len(columns)}][32] = {{")
    for name, words in columns:
        print(f"/* {name} */ {{{', '.join(f'{word:#010x}' for word in words)}}},")
    print("};")


def root_guess(n: int, double: bool) -> int:
    """The K for which the float with the bits K - bits(x) / n is nearest to x^(-1/n)."""
    x = np.geomspace(1, 2**n, 20001)

    def error(offset: float) -> float:
        log = -offset - (np.floor(np.log2(x)) + x / 2 ** np.floor(np.log2(x)) - 1) / n
        return float(np.abs((2 ** np.floor(log) * (1 + log % 1)) ** n * x - 1).max())

    offset = min((i / 1024 for i in range(256)), key=error)
    bias, shift = (1023, 52) if double else (127, 23)
    third = 0x55555555 / 2**32 if double else 0x5555 / 2**16  # as pow_third divides
    return round((bias * (1 + (third if n == 3 else 1 / n)) - offset) * 2**16) << (shift - 16)


def print_near_terms(near: list[tuple[float, float]], double: bool) -> None:
    reach = max(
        abs((1 + (i + end) / TABLE_SIZE) * near[i][0] - 1)
        for i in range(TABLE_SIZE)
        for end in (0, 1)
    )
    about = f"log2(1 + r) = r P(r) for |r| <= {reach:.4f}, absolute"
    if double:
        result = fit_double(log2_ratio, lambda r: r, -reach, reach, 8)
    else:  # in doubles, since each is multiplied by c before it is rounded
        result = fit(log2_ratio, lambda r: r, -reach, reach, 4, float32=False)
    print_array(
        "pow_near_terms_f64" if double else "pow_near_short_terms", about, result, double=True
    )


def print_pow(near: list[tuple[float, float]], double: bool) -> None:
    suffix = "" if double else "F"
    fitter = fit_double if double else fit
    far = [far_entry(i) for i in range(TABLE_SIZE)]
    reach = max(entry[1] for entry in far)
    result = fitter(log_rest, lambda r: r * r, -reach, reach, 8 if double else 4)
    about = f"ln(1 + r) = r - r^2/2 + r^3 P(r) for |r| <= {reach:.4f}, relative"
    print_array("pow_far_terms", about, result, double=double)
    result = fitter(exp2_ratio, lambda f: f, -0.0157, 0.0157, 6 if double else 3)
    print_array(
        "pow_exp_terms", "2^f = 1 + f P(f) for |f| <= 1/64, absolute", result, double=double
    )
    high = rounded(1 / mp.ln2, double)
    print(f"\n#define LOG2E_HIGH ({literal(high, suffix)})")
    print(f"#define LOG2E_LOW ({literal(rounded(1 / mp.ln2 - high, double), suffix)})")
    print(f"#define POW_FAR_START {bits_of(from_bits(FAR_START), double):#x}U")
    for n in (2, 3):
        print(f"#define POW_GUESS_{n} {root_guess(n, double):#x}U")
    print_pow_table(near, [inverse for inverse, _ in far], double)


def print_half_pow() -> None:
    result = fit(log2_ratio, lambda m: 1 / log2_ratio(m), -0.293, 0.415, 7)
    print_array("pow_half_log_terms", "log2(1 + m) = m P(m), relative", result, double=False)
    result = fit(exp2_ratio, lambda f: f / 2**f, -0.5, 0.5, 4)
    print_array(
        "pow_half_exp_terms", "2^f = 1 + f P(f) for |f| <= 1/2, relative", result, double=False
    )


if __name__ == "__main__":
    print_heading("pow", guarded=False)
    near32, near64 = (
        [near_entry(i, double) for i in range(TABLE_SIZE)] for double in (False, True)
    )
    print_near_terms(near32, double=False)
    print_near_terms(near64, double=True)
    print("\n#if defined(REAL_BITS) && REAL_BITS == 32")
    print_pow(near32, double=False)
    print_half_pow()
    print("#elif defined(REAL_BITS)")
    print_pow(near64, double=True)
    print("#endif")
