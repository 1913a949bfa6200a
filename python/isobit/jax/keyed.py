"""The draws of `isobit.keyed`, for JAX.

`keys` holds integers, or keys of jax.random. It may have any number of axes, or none, and `shape`
starts with those. Each key draws the rest of the shape. `positions` broadcasts to the keys.
"""

import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from isobit import _checks, _parameters, keyed
from isobit._arrays import Array
from isobit.jax import _ffi
from isobit.jax._arguments import asked, exact, narrowed, parameter, words
from isobit.jax._basics import batch_size, expanded, stacked, with_rank
from isobit.jax._listed import modelled
from isobit.jax._primitive import Argument, Operator, is_array

# The operator's arguments are the row's name, the dtype, the shape, the keys, the positions and the
# parameters. The positions have the keys' shape, and a parameter has each axis of the draw.


def _run(
    name: str, dtype: str, shape: tuple[int, ...], keys: Array, *rest: Argument
) -> list[Array]:
    """The library takes one axis of keys."""
    positions, *parameters = rest
    rows, tail = keys.size, shape[keys.ndim :]

    def in_rows(x: Array) -> Array:
        head, own = x.shape[: keys.ndim], x.shape[keys.ndim :]
        if math.prod(head) == 1:
            return x.reshape(1, *own)
        return jnp.broadcast_to(x, (*keys.shape, *own)).reshape(rows, *own)

    def wide(x: Array) -> Array:
        return x.reshape(rows).astype("int64" if x.dtype.kind == "i" else "uint64")

    arguments = [wide(keys), None if positions is None else wide(positions)]
    arguments += [in_rows(x) if is_array(x) else x for x in parameters]
    empty = [_ffi.emptied(x, getattr(x, "shape", ())[1:]) for x in arguments]
    _ffi.check(name, dtype, (0, *tail), *empty)
    return [_ffi.call(name, dtype, (rows, *tail), *arguments)[0].reshape(shape)]


def _batched(op: Operator, is_batched: list[bool], *arguments: Argument) -> Array:
    name, dtype, shape, keys, positions, *parameters = stacked(is_batched, arguments, (3, 4))
    pairs = zip(parameters, is_batched[5:], strict=True)
    parameters = [x[None] if is_array(x) and not batched else x for x, batched in pairs]
    return op(
        name, dtype, (batch_size(is_batched, arguments), *shape), keys, positions, *parameters
    )


_DRAW = Operator("a draw", _run, _batched)


def _check_fits(name: str, own: tuple[int, ...], shape: tuple[int, ...]) -> None:
    pairs = zip(own[::-1], shape[::-1], strict=False)
    if len(own) > len(shape) or any(n not in (1, whole) for n, whole in pairs):
        raise ValueError(f"{name} has shape {own}, which does not broadcast to {shape}")


def _check_bounds_fit(given: dict[str, Argument]) -> None:
    """Without jax_enable_x64, the integers are converted to int32."""
    for name, bound in given.items():
        if type(bound) is int and not -(2**31) <= bound - (name == "high") < 2**31:
            raise ValueError(
                f"{name} is {bound}, which is past int32; give a dtype, or set jax_enable_x64"
            )


def _read(name: str, given: dict[str, Argument]) -> tuple[str, dict[str, Argument]]:
    """The extension's name for the draw, and the parameters that it takes."""
    if name == "choice":
        return name, {"p": exact("p", given["p"])}
    if name == "truncated_normal":
        given |= _parameters.cuts(given.pop("sigmas"))
    for key, value in given.items():
        if value is None:
            raise TypeError(f"{key} is None; give a number or an array as {key}=")
    given = {key: parameter(key, value) for key, value in given.items()}
    if name != "integers":
        return name, given
    includes_high, given = _parameters.bounds(given["low"], given["high"], may_be_empty=False)
    return name if includes_high else "integers_below", given


def _draw(
    name: str, shape: Argument, keys: Array, positions: Array, dtype: object, **given: Argument
) -> Array:
    row, parameters = _read(name, given)
    if name == "integers" and dtype is None and not jax.config.jax_enable_x64:
        _check_bounds_fit(parameters)
    extra = name == "choice"  # the axis of the weights
    shapes = {key: x.shape[: x.ndim - extra] for key, x in parameters.items() if is_array(x)}
    if shape is None and not shapes:
        raise TypeError("give a shape")
    whole: Argument = np.broadcast_shapes(*shapes.values()) if shape is None else shape
    if name == "permutation":
        whole = _parameters.permuted(whole)
    shape = _checks.extents(whole)
    keys = words("keys", keys)
    if shape[: keys.ndim] != keys.shape:
        is_raw = keys.dtype == np.uint32 and keys.shape[-1:] == (2,)
        raise ValueError(
            f"keys has shape {keys.shape}, so shape must start so; it is {shape}"
            + is_raw * ". Pass a PRNGKey through jax.random.wrap_key_data"
        )
    if positions is not None:
        positions = words("positions", positions)
        _check_fits("positions", positions.shape, keys.shape)
        positions = expanded(positions, keys.shape)
    for key, own in shapes.items():
        if parameters[key].ndim < extra:
            raise ValueError("p has shape (); it must have an axis of weights")
        _check_fits(key, own, shape)
        parameters[key] = with_rank(parameters[key], len(shape) + extra)
    arguments = asked(dtype), shape, keys, positions, *parameters.values()
    return narrowed(_DRAW(f"keyed_{row}", *arguments))


def _function(name: str) -> Callable[..., Array]:
    def function(*args: Argument, **kwargs: Argument) -> Array:
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        return _draw(name, **call.arguments)

    return _checks.shape_first(modelled(getattr(keyed, name), function))


if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Array]: ...
else:
    __all__ = list(keyed.__all__)
    globals().update({name: _function(name) for name in __all__})
