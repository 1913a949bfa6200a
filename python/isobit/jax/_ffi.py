"""Calls a row of the extension's table through XLA's foreign function interface."""

from typing import Any, NamedTuple

import jax
import numpy as np

from isobit import _core
from isobit._arrays import Array

_OPERAND, _TRANSPOSED, _RESULT = range(3)  # as in extension/xla.h

if jax.__version_info__ < (0, 10, 2):
    raise ImportError(f"isobit.jax needs JAX 0.10.2 or later, but this is {jax.__version__}")

for _platform, _handler in _core.xla_handlers().items():
    jax.ffi.register_ffi_target("isobit", _handler, _platform)


class Outline(NamedTuple):
    """An array, as the extension checks it."""

    source: int
    dtype: Any
    shape: tuple[int, ...]


class Transposed(NamedTuple):
    """An argument that stands for `array.mT`, with no copy."""

    array: Array


def result(shape: tuple[int, ...], dtype: object) -> Outline:
    """An argument that the call writes. It becomes a further result."""
    return Outline(_RESULT, dtype, shape)


def _outline(x: object) -> object:
    if isinstance(x, Transposed):
        return Outline(_TRANSPOSED, x.array.dtype, x.array.shape)
    return Outline(_OPERAND, x.dtype, x.shape) if isinstance(x, jax.Array) else x


def check(name: str, dtype: object, *arguments: object) -> Outline:
    """Refuses what `_core.NAME` would refuse, and gives the outline of its result."""
    return result(*_core.xla_plan(name, dtype, tuple(map(_outline, arguments)))[:2])


def emptied(x: Any, rest: tuple[int, ...] = ()) -> object:  # noqa: ANN401
    """An array's outline with no rows. A number stays.

    A check stops where the library asks for the data. Elementwise calls and draws have checks after
    that point, which a call with no elements reaches.
    """
    return Outline(_OPERAND, x.dtype, (0, *rest)) if isinstance(x, jax.Array) else x


def call(name: str, dtype: object, *arguments: object, in_place: bool = False) -> list[Array]:
    """The results of `_core.NAME(None, dtype, *arguments)`.

    With `in_place`, the first result starts as the first argument.
    """
    shape, dtype, plan = _core.xla_plan(name, dtype, tuple(map(_outline, arguments)))
    results = [result(shape, dtype), *(x for x in arguments if isinstance(x, Outline))]
    arrays = [x.array if isinstance(x, Transposed) else x for x in arguments]
    function = jax.ffi.ffi_call(
        "isobit",
        [jax.ShapeDtypeStruct(each.shape, np.dtype(each.dtype)) for each in results],
        input_output_aliases={0: 0} if in_place else None,
    )
    operands = [x for x in arrays if isinstance(x, jax.Array)]
    return list(function(*operands, operator=name, plan=np.frombuffer(plan, np.int64)))
