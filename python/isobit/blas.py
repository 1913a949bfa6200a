"""BLAS on the device's vendor library. These results may differ between devices."""

from collections.abc import Callable
from numbers import Complex

from isobit import _arrays, _core, _devices
from isobit._arrays import Array

__all__ = ["gemm", "gemv"]


def gemm(
    a: Array,
    b: Array,
    *,
    alpha: complex | Array = 1,
    beta: complex | Array = 0,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ b + beta * out, for float32 matrices.

    A scalar may be an array of one element on their device, which is read without waiting.
    """
    return _product(_core.gemm, a, _arrays.operand("b", b), alpha, beta, out)


def gemv(
    a: Array,
    x: Array,
    *,
    alpha: complex | Array = 1,
    beta: complex | Array = 0,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ x + beta * out, for a float32 matrix and vectors. See `gemm`."""
    return _product(_core.gemv, a, _arrays.operand("x", x), alpha, beta, out)


def _scalar(name: str, value: complex | Array, matrix: _arrays.Operand) -> object:
    if isinstance(value, Complex):
        return complex(value)
    element = _arrays.operand(name, value)
    if any(extent != 1 for extent in element.shape):
        raise ValueError(f"{name} has shape {element.shape}; it must be one value")
    if element.device == _devices.CPU:
        return complex(element.array.item())
    if (element.device, element.dtype) != (matrix.device, matrix.dtype):
        raise ValueError(
            f"{name} is {element.dtype} on {_devices.name_of(element.device)}, "
            f"but a is {matrix.dtype} on {_devices.name_of(matrix.device)}"
        )
    return element.capsule


def _product(
    routine: Callable[..., None],
    a: Array,
    right: _arrays.Operand,
    alpha: complex | Array,
    beta: complex | Array,
    out: Array | None,
) -> Array:
    left = _arrays.operand("a", a)
    scalars = _scalar("alpha", alpha, left), _scalar("beta", beta, left)
    if out is not None:
        result = _arrays.output(out)
    elif scalars[1] == 0:
        result = left.new(left.shape[:1] + right.shape[1:2])
    else:
        raise ValueError("beta scales out, so it must be 0 when out is not given")
    return result.write(routine, left.capsule, right.capsule, *scalars)
