"""The elementwise functions and the reductions, with the partials that isobit.torch has too."""

import functools
import inspect
from collections.abc import Callable, Sequence
from operator import gt, lt
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import isobit
from isobit import _checks, _core
from isobit._arrays import Array
from isobit._checks import Axes
from isobit._derivatives import LINEAR, PARTIALS, DType, Steps
from isobit.jax import _ffi
from isobit.jax._arguments import array, asked, narrowed
from isobit.jax._basics import (
    SUM,
    WHERE,
    along_axis,
    as_bits,
    by_broadcasting,
    converted,
    expanded,
    gradient_as,
    kept_shape,
    summed_to,
)
from isobit.jax._primitive import Argument, Operator, each, is_array

_FLOAT32, _FLOAT64 = np.dtype("float32"), np.dtype("float64")

# ---- The steps of a derivative ----


class _Scalar(float):
    """A number among a call's inputs. It promotes as in isobit.torch, where it is a float64."""

    dtype, ndim = _FLOAT64, 0


def _is_float(x: Argument) -> bool:
    return (is_array(x) or isinstance(x, _Scalar)) and jnp.issubdtype(x.dtype, jnp.floating)


def _promoted(floats: Sequence[Array]) -> DType:
    """Arrays with dimensions decide first."""
    dtypes = {x.dtype for x in floats if x.ndim} or {x.dtype for x in floats}
    return dtypes.pop() if len(dtypes) == 1 else _FLOAT64 if _FLOAT64 in dtypes else _FLOAT32


def _run_holds(relation: Callable[..., Array], a: Array, b: Argument) -> list[Array]:
    """Compares the bits, since XLA on a CPU takes a subnormal for zero."""
    if not _is_float(a):
        return [relation(a, b)]
    bits = [as_bits(jnp.asarray(x, a.dtype)) for x in (a, b)]
    sizes = [x & jnp.iinfo(x.dtype).max for x in bits]
    ranks = [jnp.where(x < 0, -size, size) for x, size in zip(bits, sizes, strict=True)]
    return [relation(*ranks) & (jnp.maximum(*sizes) <= as_bits(jnp.asarray(np.inf, a.dtype)))]


_HOLDS = Operator("holds", _run_holds, by_broadcasting)


class _Steps(Steps):
    def call(self, name: str, dtype: DType, *inputs: Argument) -> Array:
        plain = [float(x) if isinstance(x, _Scalar) else x for x in inputs]
        return ELEMENTWISE[name](*plain, dtype.name)

    def reduced(
        self, name: str, x: Array, axes: Sequence[int], dtype: DType, *ddof: float
    ) -> Array:
        return REDUCTIONS[name](x, tuple(axes), True, None if dtype is None else dtype.name, *ddof)

    def promoted(self, *inputs: object) -> DType:
        return _promoted(list(filter(_is_float, inputs)))

    def working_dtype(self, dtype: DType) -> DType:
        return dtype if dtype == _FLOAT64 else _FLOAT32

    def widened(self, x: Argument) -> Array:
        return converted(x, self.dtype) if is_array(x) else self.multiply(x, 1)

    def holds(self, relation: Callable[[Any, Any], Any], a: Argument, b: Argument) -> Array:
        return _HOLDS(relation, a, b) if is_array(a) else relation(a, b)

    def where(self, condition: Array, a: Argument, b: Argument) -> Array:
        return WHERE(condition, a, b)

    def clamped(self, x: Array, low: float, high: float) -> Array:
        return WHERE(_HOLDS(lt, x, low), low, WHERE(_HOLDS(gt, x, high), high, x))

    def counted(self, count: int) -> int:
        return count

    def detached(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)


# ---- Elementwise functions. Their arguments are the inputs and the dtype ----


def _batched_elementwise(op: Operator, is_batched: list[bool], *arguments: Argument) -> Array:
    """A float64 scalar does not widen the operation, so a batch of them must not either."""
    *pairs, (dtype, _) = zip(arguments, is_batched, strict=True)
    doubles = [x.ndim - batched for x, batched in pairs if is_array(x) and x.dtype == _FLOAT64]
    narrows = dtype != "float64" and not any(doubles)
    inputs = [
        converted(x, _FLOAT32) if narrows and batched and x.dtype == _FLOAT64 else x
        for x, batched in pairs
    ]
    return by_broadcasting(op, is_batched, *inputs, dtype)


def _elementwise(name: str) -> Operator:
    def run(*arguments: Argument) -> list[Array]:
        *inputs, dtype = arguments
        _ffi.check(name, dtype, *map(_ffi.emptied, inputs))
        return _ffi.call(name, dtype, *inputs)

    def gradient(place: int, dy: Array, *arguments: Argument) -> Array:
        inputs = [_Scalar(x) if isinstance(x, float) else x for x in arguments[:-1]]
        return summed_to(PARTIALS[name][place](_Steps(dy, *inputs), dy, *inputs), inputs[place])

    gradients = each(gradient) if name in PARTIALS else None
    return Operator(name, run, _batched_elementwise, gradients, () if name in LINEAR else None)


ELEMENTWISE = {name: _elementwise(name) for name in _core.elementwise}


def _apply_elementwise(name: str, given: Sequence[Argument]) -> Array:
    """A weakly typed array is like a number: it never widens a float array."""
    if len(given) != _core.elementwise[name]:
        raise TypeError(f"{name} takes {_core.elementwise[name]} inputs, but got {len(given)}")
    numbers = [isinstance(x, int | float) and not isinstance(x, np.generic) for x in given]
    inputs: list[Argument] = [
        (x if isinstance(x, int) else float(x))
        if is_number and not all(numbers)
        else array("an input", x)
        for x, is_number in zip(given, numbers, strict=True)
    ]
    floats = list(filter(_is_float, inputs))
    if not floats:
        return ELEMENTWISE[name](*inputs, None)
    dtype = _promoted([x for x in floats if not x.weak_type] or floats)
    if dtype != _FLOAT64:  # only a weak array can then be float64 and have dimensions
        inputs = [
            converted(x, _FLOAT32) if is_array(x) and x.ndim and x.dtype == _FLOAT64 else x
            for x in inputs
        ]
    return ELEMENTWISE[name](*inputs, dtype.name)


def gelu(x: Array | float, /, *, approximate: str = "none") -> Array:
    """`isobit.gelu`, for JAX."""
    return _apply_elementwise(_checks.gelu_form(approximate), [x])


# ---- Reductions. Their arguments are x, axes, keepdims, the dtype and any ddof ----


def _reduction_gradient(name: str, _: int, dy: Array, x: Array, *rest: Argument) -> Array:
    axes, _, _, *ddof = rest

    def partial(d: Array) -> Array:
        return PARTIALS[name][0](_Steps(d, x), d, x, axes, *ddof)

    d = gradient_as(dy, x).reshape(kept_shape(x, axes))
    g = jax.lax.complex(partial(d.real), partial(d.imag)) if d.dtype.kind == "c" else partial(d)
    return expanded(converted(g, x.dtype), x.shape)


def reduction(name: str, gradient: Callable[..., Array] | None = None) -> Operator:
    if name in PARTIALS:
        gradient = functools.partial(_reduction_gradient, name)
    return Operator(
        name,
        lambda x, axes, keepdims, dtype, *ddof: _ffi.call(name, dtype, x, axes, keepdims, *ddof),
        along_axis(1),
        gradient and each(gradient),
        () if name in LINEAR else None,
    )


REDUCTIONS = {
    name: SUM if name == "sum" else reduction(name)
    for name in (*_core.reductions, "argmax", "argmin", "var", "std")
}


def reduce(
    op: Operator, x: Array, axis: Axes, keepdims: bool, dtype: object, *ddof: float
) -> Array:
    x = array("x", x)
    axes = tuple(_checks.axes("axis", axis, x.ndim))
    reals = [_checks.real("ddof", value) for value in ddof]
    return narrowed(op(x, axes, _checks.flag("keepdims", keepdims), asked(dtype), *reals))


# ---- The functions that users call ----


def modelled(model: Callable[..., Array], function: Callable[..., Array]) -> Callable[..., Array]:
    """Gives `function` the name of one of isobit's own, and its parameters but for `out`."""
    signature = inspect.signature(model)
    parameters = [p for p in signature.parameters.values() if p.name != "out"]
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    function.__name__ = function.__qualname__ = model.__name__
    package = "isobit.keyed" if model.__module__ == "isobit.keyed" else "isobit"
    function.__module__ = package.replace("isobit", "isobit.jax")  # where pickle finds it
    function.__doc__ = f"`{package}.{model.__name__}`, for JAX."
    return function


def _function(name: str) -> Callable[..., Array]:
    def of_elements(*inputs: Array | float) -> Array:
        return _apply_elementwise(name, inputs)

    def to_index(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return reduce(REDUCTIONS[name], x, axis, keepdims, None)

    def to_value(
        x: Array, axis: Axes = None, *, keepdims: bool = False, dtype: object = None
    ) -> Array:
        return reduce(REDUCTIONS[name], x, axis, keepdims, dtype)

    def to_spread(
        x: Array,
        axis: Axes = None,
        *,
        ddof: float = 0,
        keepdims: bool = False,
        dtype: object = None,
    ) -> Array:
        return reduce(REDUCTIONS[name], x, axis, keepdims, dtype, ddof)

    forms: dict[str, Callable[..., Array]] = dict.fromkeys(ELEMENTWISE, of_elements)
    forms |= {"argmax": to_index, "argmin": to_index, "var": to_spread, "std": to_spread}
    return modelled(getattr(isobit, name), forms.get(name, to_value))


FUNCTIONS = {name: _function(name) for name in (*ELEMENTWISE, *REDUCTIONS)} | {"gelu": gelu}
