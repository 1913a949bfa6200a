"""Fits the polynomials and builds the tables that the formulas use.

Each module prints one header. The headers are checked in and decide result bits, so no build makes
them again. To see how one was made:  python -m tools.coefficients.pow | clang-format
The last digits of a float64 fit may differ with the machine's LAPACK.
"""
