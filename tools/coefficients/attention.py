"""Prints src/ops/attention/coefficients.h."""

from .fitting import fit, print_array, print_heading


def main() -> None:
    print_heading("attention")
    print_array(
        "ATTENTION_EXP2",
        "(2^f - 1) / f, for |f| <= 1/2",
        fit(lambda f: (2**f - 1) / f, lambda f: f / 2**f, -0.5, 0.5, 3),
        double=False,
    )


if __name__ == "__main__":
    main()
