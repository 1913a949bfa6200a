"""layer_norm, which centers its rows, and rms_norm. Their gradients are fused.

The derivatives of those are composed.
"""

import functools
from collections.abc import Sequence

import jax.numpy as jnp

from isobit import _checks
from isobit._arrays import Array
from isobit._derivatives import NormSteps
from isobit.jax import _ffi
from isobit.jax._arguments import array, array_or_none, asked
from isobit.jax._basics import SUM, aligned, converted, expanded, stacked, summed_to, with_rank
from isobit.jax._listed import ELEMENTWISE, _Steps
from isobit.jax._primitive import Argument, Operator, Result, each


class _Rows(_Steps, NormSteps):
    def normalized(self) -> Array:
        return _NORM(self.x, None, None, self.eps, self.centers, self.dtype.name)

    def jacobian(self, d: Array) -> Array:
        options = self.eps, self.centers, (None, None)
        return _BACKWARD(self.widened(d), self.widened(self.x), None, *options)


def _run(x: Array, weight: Array, bias: Array, eps: float, centers: bool, dtype: str) -> Result:
    if centers:
        return _ffi.call("layer_norm", dtype, x, weight, eps, bias)
    return _ffi.call("rms_norm", dtype, x, weight, eps)


def _batched(op: Operator, is_batched: list[bool], *arguments: Argument) -> Array:
    """The library takes one weight and one bias in a call."""
    if not any(is_batched[1:3]):
        return op(*arguments)
    x, weight, bias, eps, centers, dtype = aligned(is_batched, arguments)
    s = _Rows(x, eps, centers)
    weight, bias = 1.0 if weight is None else weight, -0.0 if bias is None else bias
    return ELEMENTWISE["fma"](s.normalized(), weight, bias, dtype)


def _gradients(places: Sequence[int], dy: Array, *arguments: Argument) -> list[Array]:
    x, weight, _, eps, centers, _ = arguments
    dtypes = tuple(arguments[place].dtype.name if place in places else None for place in (1, 2))
    found = _BACKWARD(dy, x, weight, eps, centers, dtypes)
    dx, *rest = found if any(dtypes) else [found]
    return [dx, *rest] if 0 in places else rest


def _run_backward(
    dy: Array, x: Array, weight: Array, eps: float, centers: bool, dtypes: Sequence[str | None]
) -> list[Array]:
    """Gives dx, and then those of dweight and dbias that have a dtype."""
    dweight, dbias = (dtype and _ffi.result(x.shape[-1:], dtype) for dtype in dtypes)
    if centers:
        return _ffi.call("layer_norm_backward", None, x, weight, eps, dy, dweight, dbias)
    return _ffi.call("rms_norm_backward", None, x, weight, eps, dy, dweight)


def _batched_backward(op: Operator, is_batched: list[bool], *arguments: Argument) -> list[Array]:
    """The library would sum dweight and dbias over the batch too. These steps have its bits."""
    weight, eps, centers, (weight_dtype, bias_dtype) = arguments[2:]
    dy, x, *_ = stacked(is_batched, arguments, places=(0, 1))
    s, rows = _Rows(x, eps, centers), tuple(range(1, x.ndim - 1))
    if is_batched[2]:
        weighted = s.multiply(dy, with_rank(weight, x.ndim, 1))
        results = [op(weighted, x, None, eps, centers, (None, None))]
    else:
        results = [op(dy, x, weight, eps, centers, (None, None))]
    if weight_dtype:
        terms = s.multiply(dy, s.normalized())
        results.append(SUM(terms, rows, False, weight_dtype))
    if bias_dtype:
        results.append(SUM(dy, rows, False, bias_dtype))
    return results


def _backward_gradient(place: int, given: Result, *arguments: Argument) -> Array:
    """It has a term for each of dx, dweight and dbias that is used."""
    dy, x, weight, eps, centers, dtypes = arguments
    g, *rest = given if any(dtypes) else [given]
    by_weight, by_bias = (dtype and rest.pop(0) for dtype in dtypes)
    s, terms = _Rows(x, eps, centers), []
    if g is not None and place == 1:
        terms.append(s.curvature(g, s.weighted(dy, weight)))
    elif g is not None:
        terms.append(s.weighted(s.jacobian(g), dy if place else weight))
    if by_weight is not None and place == 0:
        terms.append(s.multiply(s.normalized(), by_weight))
    if by_weight is not None and place == 1:
        terms.append(s.jacobian(s.multiply(dy, by_weight)))
    if by_bias is not None and place == 0:
        terms.append(expanded(converted(by_bias, s.dtype), x.shape))
    if not terms:
        return jnp.zeros_like(arguments[place])
    return summed_to(functools.reduce(s.add, terms), arguments[place])


_NORM: Operator = Operator("norm of rows", _run, _batched, _gradients)
_BACKWARD: Operator = Operator(
    "gradient of a norm of rows", _run_backward, _batched_backward, each(_backward_gradient)
)


def _apply(x: Array, weight: Array, bias: Array, eps: float, centers: bool, dtype: object) -> Array:
    x, weight, bias = array("x", x), array_or_none("weight", weight), array_or_none("bias", bias)
    return _NORM(x, weight, bias, _checks.real("eps", eps), centers, asked(dtype) or x.dtype.name)


def layer_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    eps: float = 1e-5,
    dtype: object = None,
) -> Array:
    """`isobit.layer_norm`, for JAX. `dtype` is the result's."""
    return _apply(x, weight, bias, eps, True, dtype)


def rms_norm(
    x: Array, weight: Array | None = None, *, eps: float = 1e-6, dtype: object = None
) -> Array:
    """`isobit.rms_norm`, for JAX. `dtype` is the result's."""
    return _apply(x, weight, None, eps, False, dtype)
