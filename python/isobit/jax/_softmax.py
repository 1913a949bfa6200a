"""Softmax and its kin. Each has a fused gradient, whose own derivatives are composed."""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np

from isobit import _checks
from isobit._arrays import Array
from isobit._checks import Axes
from isobit._derivatives import (
    log_softmax_gradient_by_y,
    log_softmax_tangent,
    softmax_gradient_by_y,
)
from isobit.jax import _ffi
from isobit.jax._arguments import array, asked, axis_of
from isobit.jax._basics import SUM, WHERE, along_axis, by_broadcasting, converted, kept_shape
from isobit.jax._listed import ELEMENTWISE, _Steps, reduce, reduction
from isobit.jax._primitive import Argument, Operator, each, is_array


def _backward(name: str, gradient: Callable[..., Array]) -> Operator:
    """Its arguments are the dtype, and then those of the extension's row."""
    return Operator(
        f"{name}'s gradient",
        lambda *arguments: _ffi.call(f"{name}_backward", *arguments),
        along_axis(3),
        each(gradient),
    )


def _gradient_for(x: Array, backward: Operator, *arguments: Argument) -> Array:
    """The library does not narrow float64 in the same call."""
    is_wide = any(is_array(each) and each.dtype == np.float64 for each in arguments)
    return converted(backward("float64" if is_wide else x.dtype.name, *arguments), x.dtype)


def _of_softmax_gradient(place: int, g: Array, _: str, y: Array, dy: Array, axis: int) -> Array:
    if place == 2:  # the Jacobian is symmetric
        return _gradient_for(dy, _SOFTMAX_BACKWARD, y, g, axis)
    return converted(softmax_gradient_by_y(_Steps(g, dy, y), g, dy, y, [axis]), y.dtype)


def _of_log_softmax_gradient(place: int, g: Array, _: str, y: Array, dy: Array, axis: int) -> Array:
    if place == 2:
        return converted(log_softmax_tangent(_Steps(g, y), g, y, [axis]), dy.dtype)
    return converted(log_softmax_gradient_by_y(_Steps(g, dy, y), g, dy, y, [axis]), y.dtype)


def _forward(name: str, backward: Operator) -> Operator:
    return Operator(
        name,
        lambda x, axis, dtype: _ffi.call(name, dtype, x, axis),
        along_axis(1),
        each(lambda _, dy, y, x, axis, dtype: _gradient_for(x, backward, y, dy, axis)),
        kept=(),
        keeps_result=True,
    )


_SOFTMAX_BACKWARD: Operator = _backward("softmax", _of_softmax_gradient)
_SOFTMAX = _forward("softmax", _SOFTMAX_BACKWARD)
_LOG_SOFTMAX = _forward("log_softmax", _backward("log_softmax", _of_log_softmax_gradient))


def _of_rows(op: Operator, x: Array, axis: int, dtype: object) -> Array:
    x = array("x", x)
    return op(x.reshape(x.shape or 1), axis_of(x, axis), asked(dtype)).reshape(x.shape)


def softmax(x: Array, axis: int = -1, *, dtype: object = None) -> Array:
    """`isobit.softmax`, for JAX."""
    return _of_rows(_SOFTMAX, x, axis, dtype)


def log_softmax(x: Array, axis: int = -1, *, dtype: object = None) -> Array:
    """`isobit.log_softmax`, for JAX."""
    return _of_rows(_LOG_SOFTMAX, x, axis, dtype)


def _logsumexp_gradient(_: int, dy: Array, x: Array, axes: tuple[int, ...], *rest: object) -> Array:
    """dy times the softmax over all the axes. e^(x - logsumexp) would lose digits for a large x."""
    dtype = "float64" if np.float64 in (dy.dtype, x.dtype) else "float32"
    others = [axis for axis in range(x.ndim) if axis not in axes]
    moved, last = x.transpose(*others, *axes), len(others)
    rows = moved.reshape(*moved.shape[:last], math.prod(moved.shape[last:]))
    weights = _SOFTMAX(rows, last, dtype).reshape(moved.shape)
    weights = weights.transpose(np.argsort([*others, *axes]).tolist())
    terms = ELEMENTWISE["multiply"](dy.reshape(kept_shape(x, axes)), weights, dtype)
    return converted(terms, x.dtype)


_LOGSUMEXP = reduction("logsumexp", _logsumexp_gradient)


def logsumexp(
    x: Array, axis: Axes = None, *, keepdims: bool = False, dtype: object = None
) -> Array:
    """`isobit.logsumexp`, for JAX."""
    return reduce(_LOGSUMEXP, x, axis, keepdims, dtype)


def _of_loss_gradient(place: int, g: Array, _: str, logits: Array, *rest: Argument) -> Array:
    """An ignored row is made finite first, so that no derivative gets a NaN from it."""
    targets, axis, ignore_index, dloss = rest
    s, shape = _Steps(g, logits, dloss[None]), kept_shape(logits, [axis])
    ignored, outside = _MARKS(targets.reshape(shape), ignore_index, logits.shape[axis])
    g = WHERE(ignored, 0, g)
    if place != 1:
        slopes = _LOSS_BACKWARD(s.dtype.name, logits, *rest[:-1], jnp.ones_like(dloss))
        return SUM(s.multiply(g, slopes), (axis,), False, dloss.dtype.name)
    scale = WHERE(ignored, 0, WHERE(outside, math.nan, dloss.reshape(shape)))
    probabilities = _SOFTMAX(WHERE(ignored, 0, logits), axis, s.dtype.name)
    scaled = s.multiply(g, scale)
    return _gradient_for(logits, _SOFTMAX_BACKWARD, probabilities, scaled, axis)


def _run_marks(targets: Array, ignore_index: int, count: int) -> list[Array]:
    """Which targets are ignored, and which are no class."""
    targets = targets.astype("int64")
    return [targets == ignore_index, (targets < 0) | (targets >= count)]


_MARKS = Operator("marks", _run_marks, by_broadcasting)
_LOSS_BACKWARD: Operator = _backward("cross_entropy", _of_loss_gradient)
_LOSS = Operator(
    "cross_entropy",
    lambda *arguments: _ffi.call("cross_entropy", arguments[-1], *arguments[:-1]),
    along_axis(2),
    each(lambda _, dy, *rest: _gradient_for(rest[0], _LOSS_BACKWARD, *rest[:-1], dy)),
)


def cross_entropy(
    logits: Array,
    targets: Array,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    dtype: object = None,
) -> Array:
    """`isobit.cross_entropy`, for JAX. It gives a loss for each row, and no mean."""
    logits, targets = array("logits", logits), array("targets", targets)
    ignore_index = _checks.integer("ignore_index", ignore_index, -(2**63), 2**63 - 1)
    rows = logits.reshape(logits.shape or 1)
    return _LOSS(rows, targets, axis_of(logits, axis), ignore_index, asked(dtype))
