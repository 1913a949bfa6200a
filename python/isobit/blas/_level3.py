"""The routines on matrices, but for gemm."""

from isobit._arrays import Array
from isobit.blas import _calls
from isobit.blas._calls import Scalar, flags


def _symmetric(
    name: str, a: Array, b: Array, alpha: Scalar, beta: Scalar, out: Array | None, options: int
) -> Array:
    square, other = operands = _calls.inputs(a=a, b=b)
    shape = _calls.batch(square.shape[:-2], other.shape[:-2]) + other.shape[-2:]
    return _calls.product(name, operands, shape, alpha, beta, out, options)


def _update(
    name: str,
    factors: dict[str, Array],
    alpha: Scalar,
    beta: Scalar,
    out: Array | None,
    options: int,
) -> Array:
    operands = _calls.inputs(**factors)
    shape = _calls.batch(*(each.shape[:-2] for each in operands)) + operands[0].shape[-2:-1] * 2
    return _calls.product(name, operands, shape, alpha, beta, out, options, zeros=True)


def _triangular(
    name: str, a: Array, x: Array, alpha: Scalar, out: Array | None, options: int
) -> Array:
    triangle, source = operands = _calls.inputs(a=a, x=x)
    result = source.new() if out is None else _calls.output(out, source, ())
    return _calls.write(name, result, operands, _calls.scalar("alpha", alpha, triangle), options)


def hemm(
    a: Array,
    b: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    right: bool = False,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ b + beta * out, or b @ a if `right`, for one triangle of a Hermitian a."""
    return _symmetric("hemm", a, b, alpha, beta, out, flags(lower=lower, right=right))


def symm(
    a: Array,
    b: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    right: bool = False,
    out: Array | None = None,
) -> Array:
    """`hemm` for a symmetric a."""
    return _symmetric("symm", a, b, alpha, beta, out, flags(lower=lower, right=right))


def herk(
    a: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ conj(a.T) + beta * out on one triangle, for real alpha and beta."""
    options = flags(lower=lower, conjugate=conjugate)
    return _update("herk", {"a": a}, alpha, beta, out, options)


def syrk(
    a: Array, *, alpha: Scalar = 1, beta: Scalar = 0, lower: bool = False, out: Array | None = None
) -> Array:
    """out = alpha * a @ a.T + beta * out on one triangle."""
    options = flags(lower=lower)
    return _update("syrk", {"a": a}, alpha, beta, out, options)


def her2k(
    a: Array,
    b: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """out = m + conj(m.T) + beta * out on one triangle, where m = alpha * a @ conj(b.T)."""
    options = flags(lower=lower, conjugate=conjugate)
    return _update("her2k", {"a": a, "b": b}, alpha, beta, out, options)


def syr2k(
    a: Array,
    b: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """out = m + m.T + beta * out on one triangle, where m = alpha * a @ b.T."""
    options = flags(lower=lower)
    return _update("syr2k", {"a": a, "b": b}, alpha, beta, out, options)


def trmm(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    lower: bool = False,
    unit: bool = False,
    right: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """alpha * a @ x, or x @ a if `right`, for a triangular a. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, right=right, transpose=transpose, conjugate=conjugate)
    return _triangular("trmm", a, x, alpha, out, options)


def trsm(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    lower: bool = False,
    unit: bool = False,
    right: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """The solution y of a @ y = alpha * x, or of y @ a if `right`. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, right=right, transpose=transpose, conjugate=conjugate)
    return _triangular("trsm", a, x, alpha, out, options)
