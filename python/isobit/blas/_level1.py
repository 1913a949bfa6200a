"""The routines on vectors."""

import numpy as np

from isobit import _arrays
from isobit._arrays import Array, Operand
from isobit.blas import _calls
from isobit.blas._calls import Scalar

_REAL = {"complex64": "float32", "complex128": "float64"}


def _reduce(name: str, vectors: list[Operand], dtype: str, out: Array | None) -> Array:
    result = _calls.output(out, vectors[0], (), dtype=dtype)
    vectors[0].call(_calls.routine(name), result, *vectors)
    return result.written()


def _norm(name: str, x: Array, out: Array | None) -> Array:
    (vector,) = _calls.inputs(x=x)
    return _reduce(name, [vector], _REAL.get(vector.dtype, vector.dtype), out)


def _dot(name: str, x: Array, y: Array, out: Array | None) -> Array:
    vectors = _calls.inputs(x=x, y=y)
    return _reduce(name, vectors, vectors[0].dtype, out)


def _both(x: Array, y: Array) -> tuple[Operand, Operand]:
    return _arrays.operand("x", x, output=True), _arrays.operand("y", y, output=True)


def _copies(**arrays: Array) -> list[Operand]:
    copies = []
    for name, value in arrays.items():
        number = type(value) in (int, float, complex)
        operand = _arrays.operand(name, np.array(value + 0.0) if number else value)
        copies.append(operand.new().assign(operand.array))
    return copies


def asum(x: Array, *, out: Array | None = None) -> Array:
    """The sum of |Re x| + |Im x|."""
    return _norm("asum", x, out)


def nrm2(x: Array, *, out: Array | None = None) -> Array:
    """The 2-norm, without overflow or underflow on the way."""
    return _norm("nrm2", x, out)


def iamax(x: Array, *, out: Array | None = None) -> Array:
    """The index of the first NaN, or else of the first largest |Re x| + |Im x|; -1 if empty."""
    return _reduce("iamax", _calls.inputs(x=x), "int64", out)


def iamin(x: Array, *, out: Array | None = None) -> Array:
    """The index of the first NaN, or else of the first smallest |Re x| + |Im x|; -1 if empty."""
    return _reduce("iamin", _calls.inputs(x=x), "int64", out)


def dot(x: Array, y: Array, *, out: Array | None = None) -> Array:
    """The sum of x * y."""
    return _dot("dot", x, y, out)


def dotu(x: Array, y: Array, *, out: Array | None = None) -> Array:
    """The same as `dot`."""
    return _dot("dotu", x, y, out)


def dotc(x: Array, y: Array, *, out: Array | None = None) -> Array:
    """The sum of conj(x) * y."""
    return _dot("dotc", x, y, out)


def axpy(x: Array, y: Array, *, alpha: Scalar = 1) -> Array:
    """y += alpha * x. Gives y."""
    result = _arrays.operand("y", y, output=True)
    return _calls.write("axpy", result, _calls.inputs(x=x), _calls.scalar("alpha", alpha, result))


def scal(x: Array, alpha: Scalar) -> Array:
    """x *= alpha, even for an alpha of 0. Gives x."""
    result = _arrays.operand("x", x, output=True)
    return _calls.write("scal", result, [], _calls.scalar("alpha", alpha, result))


def copy(x: Array, *, out: Array | None = None) -> Array:
    """A copy of the vector."""
    (source,) = _calls.inputs(x=x)
    return _calls.write("copy", _calls.output(out, source, source.shape), [source])


def swap(x: Array, y: Array) -> tuple[Array, Array]:
    """Exchanges the values of x and y, and gives them."""
    first, second = _both(x, y)
    return _calls.write("swap", first, [second]), second.written()


def rot(x: Array, y: Array, c: Scalar, s: Scalar) -> tuple[Array, Array]:
    """x, y = c * x + s * y, c * y - s * x in place, for real c and s. Gives them."""
    first, second = _both(x, y)
    scalars = _calls.scalar("c", c, first), _calls.scalar("s", s, first)
    return _calls.write("rot", first, [second], *scalars), second.written()


def rotm(x: Array, y: Array, parameters: Array) -> tuple[Array, Array]:
    """Applies the modified rotation that `rotmg` made to x and y in place. Gives them."""
    first, second = _both(x, y)
    return _calls.write("rotm", first, [second, *_copies(parameters=parameters)]), second.written()


def rotg(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """(r, c, s) of the rotation that takes (a, b) to (r, 0). Each has one element."""
    r, z = _copies(a=a, b=b)
    c, s = r.new(r.shape, _REAL.get(r.dtype)), r.new()
    return _calls.write("rotg", r, [z, c, s]), c.array, s.array


def rotmg(d1: Array, d2: Array, x1: Array, y1: Array) -> tuple[Array, Array, Array, Array]:
    """(d1, d2, x1, parameters) of the modified rotation that clears y1."""
    first, *rest = _copies(d1=d1, d2=d2, x1=x1, y1=y1)
    parameters = _calls.output(None, first, (5,), zeros=True)
    _calls.write("rotmg", first, [*rest, parameters])
    return first.array, rest[0].array, rest[1].array, parameters.array
