"""gemm, its algorithms, and timing."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, cast

import numpy as np

from isobit import _arrays, _checks, _devices
from isobit._arrays import Array, Operand
from isobit.blas import _calls
from isobit.blas._calls import Scalar
from isobit.blas._overlap import overlap

Compute: TypeAlias = Literal["tf32", "float16"] | None

_COMPUTE = {"none": 0, "tf32": 1, "float16": 2}
_ALGORITHM_BYTES = 96


def _options(
    conjugate: tuple[bool, bool], compute: Compute, algorithm: bytes | None = None
) -> tuple[int, int, bytes]:
    number = _COMPUTE.get(str(compute).lower())
    if number is None:
        raise ValueError(f"compute is {compute!r}; it must be None, 'tf32' or 'float16'")
    if not isinstance(conjugate, Sequence) or len(conjugate) != 2:
        raise TypeError(f"conjugate is {conjugate!r}; it must be a pair, for a and for b")
    return _calls.flags(conjugate=conjugate[0], conjugate_b=conjugate[1]), number, algorithm or b""


def _operands(
    a: Array, b: Array, dtype: object, out: Array | None, beta: object = 0
) -> list[Operand]:
    """c, a and b."""
    left, right = _calls.inputs(a=a, b=b)
    if out is not None:
        return [_arrays.output(out, dtype), left, right]
    shape = _calls.batch(left.shape[:-2], right.shape[:-2]) + left.shape[-2:-1] + right.shape[-1:]
    name = {"int8": "int32"}.get(left.dtype) if dtype is None else _checks.dtype_name(dtype)
    return [_calls.output(None, left, shape, beta, dtype=name), left, right]


def _ask(name: str, operands: list[Operand], options: object) -> object:
    return operands[0].call(_calls.routine(name), *operands, options)


def gemm(
    a: Array,
    b: Array,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    conjugate: tuple[bool, bool] = (False, False),
    compute: Compute = None,
    algorithm: bytes | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ b + beta * out. `conjugate` is for a and for b.

    Besides BLAS's dtypes, it takes float16, bfloat16 and int8. Those may give float32, and int8
    gives int32 by default. `algorithm` is from `tune_gemm` or `gemm_algorithms`.
    """
    result, *factors = _operands(a, b, dtype, out, beta)
    scalars = _calls.scalar("alpha", alpha, result), _calls.scalar("beta", beta, result)
    return _calls.write("gemm", result, factors, *scalars, _options(conjugate, compute, algorithm))


def _addresses(name: str, operands: list[Operand]) -> list[int]:
    """Checks what C cannot see through an array of pointers."""
    if len({(each.shape, each.strides, each.dtype, each.device) for each in operands}) > 1:
        raise ValueError(f"the matrices of {name} differ in shape, strides, dtype or device")
    addresses = [operand.address for operand in operands]
    if operands[0].device != _devices.CPU and any(address % 16 for address in addresses):
        raise ValueError(f"a matrix of {name} is not aligned to 16 bytes, as a GPU needs")
    return addresses


def gemm_pointers(
    a: Sequence[Array],
    b: Sequence[Array],
    *,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    conjugate: tuple[bool, bool] = (False, False),
    compute: Compute = None,
    out: Sequence[Array],
) -> Sequence[Array]:
    """`gemm` in one call, for lists of matrices that lie anywhere. None is copied.

    Those of one list have one layout, and an output may overlap no other matrix.
    """
    if not len(a) == len(b) == len(out):
        raise ValueError(f"a, b and out have {len(a)}, {len(b)} and {len(out)} matrices")
    if not len(out):
        return out
    lists = {
        name: [_arrays.operand(name, each, output=name == "out") for each in arrays]
        for name, arrays in {"out": out, "a": a, "b": b}.items()
    }
    first = lists["out"][0]
    addresses = [_addresses(*item) for item in lists.items()]
    for (name, operands), theirs in zip(lists.items(), addresses, strict=True):
        if overlap(first, addresses[0], operands[0], theirs):
            which = "another, or is given twice" if name == "out" else f"one of {name}"
            raise ValueError(f"a matrix of out overlaps {which}; each needs memory of its own")
    table = first.holding(np.array(addresses, np.int64))
    scalars = _calls.scalar("alpha", alpha, first), _calls.scalar("beta", beta, first)
    views = [operands[0] for operands in lists.values()]
    _calls.write("gemm_pointers", table, views, *scalars, _options(conjugate, compute))
    for result in lists["out"]:
        result.written()
    return out


def gemm_algorithms(
    a: Array,
    b: Array,
    *,
    conjugate: tuple[bool, bool] = (False, False),
    compute: Compute = None,
    dtype: object = None,
    out: Array | None = None,
) -> list[bytes]:
    """The library's algorithms for this `gemm`, the default first."""
    joined = cast(
        bytes, _ask("gemm_algorithms", _operands(a, b, dtype, out), _options(conjugate, compute))
    )
    return [joined[at : at + _ALGORITHM_BYTES] for at in range(0, len(joined), _ALGORITHM_BYTES)]


def tune_gemm(
    a: Array,
    b: Array,
    *,
    conjugate: tuple[bool, bool] = (False, False),
    compute: Compute = None,
    dtype: object = None,
    out: Array | None = None,
) -> bytes:
    """The fastest algorithm for this `gemm`, which a file remembers. `out` is left as it is."""
    return cast(bytes, _ask("gemm_tune", _operands(a, b, dtype, out), _options(conjugate, compute)))


def time_gemm(
    a: Array,
    b: Array,
    *,
    conjugate: tuple[bool, bool] = (False, False),
    compute: Compute = None,
    algorithm: bytes | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> float | None:
    """The seconds of this `gemm`, or None if the algorithm cannot run. `out` is left as it is."""
    options = _options(conjugate, compute, algorithm)
    return cast(float | None, _ask("gemm_time", _operands(a, b, dtype, out), options))


def time_gemv(a: Array, x: Array, *, conjugate: bool = False, out: Array | None = None) -> float:
    """The seconds of this `gemv`. `out` is left as it is."""
    matrix, vector = _calls.inputs(a=a, x=x)
    shape = _calls.batch(matrix.shape[:-2], vector.shape[:-1]) + matrix.shape[-2:-1]
    operands = [_calls.output(out, matrix, shape), matrix, vector]
    return cast(float, _ask("gemv_time", operands, _calls.flags(conjugate=conjugate)))
