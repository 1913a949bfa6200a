"""Prints src/math/softmax_coefficients.h."""

import mpmath as mp

from .fitting import fit, fit_double, print_array, print_heading


def log_tail(z: mp.mpf) -> mp.mpf:
    s = mp.sqrt(z)
    return (2 * mp.atanh(s) / s - 2) / z


def main() -> None:
    print_heading("softmax")
    print_array(
        "SOFTMAX_EXP_F32",
        "(2^f - 1) / f, for |f| <= 1/2",
        fit(lambda f: (2**f - 1) / f, lambda f: f / 2**f, -0.5, 0.5, 5),
        double=False,
    )
    print_array(
        "SOFTMAX_EXP_F64",
        "(e^r - 1 - r) / r^2, for |r| <= ln(2) / 2",
        fit_double(
            lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r), -0.3466, 0.3466, 10
        ),
        double=True,
    )
    about = "(2 atanh(s) / s - 2) / z, for z = s^2 <= 0.0295"
    narrow = fit(log_tail, lambda z: z / 2, 0, 0.0295, 3)
    print_array("SOFTMAX_LOG_F32", about, narrow, double=False)
    wide = fit_double(log_tail, lambda z: z / 2, 0, 0.0295, 7)
    print_array("SOFTMAX_LOG_F64", about, wide, double=True)


if __name__ == "__main__":
    main()
