"""The routines on a matrix and vectors."""

from isobit._arrays import Array
from isobit.blas import _calls
from isobit.blas._calls import Scalar, flags, width


def _hermitian(
    name: str, a: Array, x: Array, alpha: Scalar, beta: Scalar, out: Array | None, *rest: int
) -> Array:
    matrix, vector = operands = _calls.inputs(a=a, x=x)
    rank = 1 if name[1] == "p" else 2
    shape = _calls.batch(matrix.shape[:-rank], vector.shape[:-1]) + vector.shape[-1:]
    return _calls.product(name, operands, shape, alpha, beta, out, *rest)


def _triangular(name: str, a: Array, x: Array, out: Array | None, *rest: int) -> Array:
    operands = _calls.inputs(a=a, x=x)
    return _calls.write(name, _calls.output(out, operands[1], operands[1].shape), operands, *rest)


def _update(
    name: str, vectors: dict[str, Array], alpha: Scalar, out: Array | None, *rest: int
) -> Array:
    operands = _calls.inputs(**vectors)
    first = operands[0]
    own = first.shape[-1:] + operands[-1].shape[-1:]
    if name[1] == "p":
        own = tuple(n * (n + 1) // 2 for n in own[:1])
    shape = _calls.batch(*(operand.shape[:-1] for operand in operands)) + own
    result = _calls.output(out, first, shape, zeros=True)
    return _calls.write(name, result, operands, _calls.scalar("alpha", alpha, first), *rest)


def gemv(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ x + beta * out."""
    matrix, vector = operands = _calls.inputs(a=a, x=x)
    own = matrix.shape[-1:] if transpose else matrix.shape[-2:-1]
    shape = _calls.batch(matrix.shape[:-2], vector.shape[:-1]) + own
    return _calls.product(
        "gemv", operands, shape, alpha, beta, out, flags(transpose=transpose, conjugate=conjugate)
    )


def gbmv(
    a: Array,
    x: Array,
    kl: int,
    ku: int,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a band. The matrix is square, unless `x` or `out` gives it other rows."""
    band, vector = operands = _calls.inputs(a=a, x=x)
    shape = _calls.batch(band.shape[:-2], vector.shape[:-1]) + band.shape[-1:]
    options = flags(transpose=transpose, conjugate=conjugate)
    return _calls.product(
        "gbmv", operands, shape, alpha, beta, out, width("kl", kl), width("ku", ku), options
    )


def hemv(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a Hermitian matrix, of which one triangle is read."""
    return _hermitian("hemv", a, x, alpha, beta, out, flags(lower=lower))


def symv(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a real symmetric matrix, of which one triangle is read."""
    return _hermitian("symv", a, x, alpha, beta, out, flags(lower=lower))


def hbmv(
    a: Array,
    x: Array,
    k: int,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a Hermitian band, of which one triangle is read."""
    return _hermitian("hbmv", a, x, alpha, beta, out, width("k", k), flags(lower=lower))


def sbmv(
    a: Array,
    x: Array,
    k: int,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a real symmetric band, of which one triangle is read."""
    return _hermitian("sbmv", a, x, alpha, beta, out, width("k", k), flags(lower=lower))


def hpmv(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a packed Hermitian matrix, of which one triangle is read."""
    return _hermitian("hpmv", a, x, alpha, beta, out, flags(lower=lower))


def spmv(
    a: Array,
    x: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    lower: bool = False,
    out: Array | None = None,
) -> Array:
    """`gemv` for a packed real symmetric matrix, of which one triangle is read."""
    return _hermitian("spmv", a, x, alpha, beta, out, flags(lower=lower))


def trmv(
    a: Array,
    x: Array,
    *,
    lower: bool = False,
    unit: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """a @ x, for a triangular matrix. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, transpose=transpose, conjugate=conjugate)
    return _triangular("trmv", a, x, out, options)


def trsv(
    a: Array,
    x: Array,
    *,
    lower: bool = False,
    unit: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """The solution y of a @ y = x, for a triangular matrix. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, transpose=transpose, conjugate=conjugate)
    return _triangular("trsv", a, x, out, options)


def tbmv(
    a: Array,
    x: Array,
    k: int,
    *,
    lower: bool = False,
    unit: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """a @ x, for a triangular band. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, transpose=transpose, conjugate=conjugate)
    return _triangular("tbmv", a, x, out, width("k", k), options)


def tbsv(
    a: Array,
    x: Array,
    k: int,
    *,
    lower: bool = False,
    unit: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """The solution y of a @ y = x, for a triangular band. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, transpose=transpose, conjugate=conjugate)
    return _triangular("tbsv", a, x, out, width("k", k), options)


def tpmv(
    a: Array,
    x: Array,
    *,
    lower: bool = False,
    unit: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """a @ x, for a packed triangular matrix. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, transpose=transpose, conjugate=conjugate)
    return _triangular("tpmv", a, x, out, options)


def tpsv(
    a: Array,
    x: Array,
    *,
    lower: bool = False,
    unit: bool = False,
    transpose: bool = False,
    conjugate: bool = False,
    out: Array | None = None,
) -> Array:
    """The solution y of a @ y = x, for a packed triangular matrix. `out` may be `x`."""
    options = flags(lower=lower, unit=unit, transpose=transpose, conjugate=conjugate)
    return _triangular("tpsv", a, x, out, options)


def ger(x: Array, y: Array, *, alpha: Scalar = 1, out: Array | None = None) -> Array:
    """out += alpha * outer(x, y)."""
    return _update("ger", {"x": x, "y": y}, alpha, out)


def geru(x: Array, y: Array, *, alpha: Scalar = 1, out: Array | None = None) -> Array:
    """The same as `ger`."""
    return _update("geru", {"x": x, "y": y}, alpha, out)


def gerc(x: Array, y: Array, *, alpha: Scalar = 1, out: Array | None = None) -> Array:
    """out += alpha * outer(x, conj(y))."""
    return _update("gerc", {"x": x, "y": y}, alpha, out)


def her(x: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None) -> Array:
    """out += alpha * outer(x, conj(x)) on one triangle, for a real alpha."""
    return _update("her", {"x": x}, alpha, out, flags(lower=lower))


def syr(x: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None) -> Array:
    """`her` for real arrays."""
    return _update("syr", {"x": x}, alpha, out, flags(lower=lower))


def hpr(x: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None) -> Array:
    """`her` for a packed triangle."""
    return _update("hpr", {"x": x}, alpha, out, flags(lower=lower))


def spr(x: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None) -> Array:
    """`hpr` for real arrays."""
    return _update("spr", {"x": x}, alpha, out, flags(lower=lower))


def her2(
    x: Array, y: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None
) -> Array:
    """out += m + conj(m.T) on one triangle, where m = alpha * outer(x, conj(y))."""
    return _update("her2", {"x": x, "y": y}, alpha, out, flags(lower=lower))


def syr2(
    x: Array, y: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None
) -> Array:
    """`her2` for real arrays."""
    return _update("syr2", {"x": x, "y": y}, alpha, out, flags(lower=lower))


def hpr2(
    x: Array, y: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None
) -> Array:
    """`her2` for a packed triangle."""
    return _update("hpr2", {"x": x, "y": y}, alpha, out, flags(lower=lower))


def spr2(
    x: Array, y: Array, *, alpha: Scalar = 1, lower: bool = False, out: Array | None = None
) -> Array:
    """`hpr2` for real arrays."""
    return _update("spr2", {"x": x, "y": y}, alpha, out, flags(lower=lower))
