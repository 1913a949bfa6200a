"""Converts arguments for C. Each conversion keeps the value, or refuses it."""

import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, ParamSpec, SupportsIndex, TypeAlias, TypeVar

import numpy as np

from isobit import _tracking

Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Shard: TypeAlias = tuple[Shape, Shape]
Axes: TypeAlias = SupportsIndex | Iterable[SupportsIndex] | None

_P = ParamSpec("_P")
_R = TypeVar("_R")

DTYPES = (
    "bool",
    *(f"{kind}{bits}" for bits in (8, 16, 32, 64) for kind in ("int", "uint")),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
_TORCH_ALIASES = {
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}


def _item(name: str, value: Any) -> Any:  # noqa: ANN401
    """The number in an array of one element. Anything else is given back as it is."""
    if not hasattr(value, "dtype") or any(extent != 1 for extent in getattr(value, "shape", [0])):
        return value
    _tracking.refuse(name, value)
    if getattr(value, "mask", False) or getattr(value.dtype, "kind", None) in ("m", "M"):
        return None  # a masked value or a time is not a number, though it has one within
    try:
        return value.item()
    except NotImplementedError:  # as for a key of JAX
        return None


def integer(name: str, value: SupportsIndex, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:
        return value
    number = _item(name, value)
    if isinstance(number, bool) or not hasattr(number, "__index__") or hasattr(number, "dtype"):
        raise TypeError(f"{name} is {value!r}; it must be an integer")
    whole = operator.index(number)
    if not low <= whole <= high:
        raise ValueError(f"{name} is {whole}; it must be from {low} to {high}")
    return whole


def flag(name: str, value: object) -> bool:
    if type(value) is bool:
        return value
    number = _item(name, value)
    if not isinstance(number, int) or number not in (0, 1):
        raise TypeError(f"{name} is {value!r}; it must be True or False")
    return bool(number)


def gelu_form(approximate: object) -> str:
    """The name of the function that gelu's argument asks for."""
    if not isinstance(approximate, str) or approximate not in ("none", "tanh"):
        raise ValueError(f"approximate is {approximate!r}; it must be 'none' or 'tanh'")
    return "gelu_tanh" if approximate == "tanh" else "gelu"


def order(name: object) -> int:
    """The iso_order of a name."""
    names = ("fma", "tensor-core")
    if not isinstance(name, str) or name.lower() not in names:
        raise ValueError(f"order is {name!r}; it must be 'fma' or 'tensor-core'")
    return names.index(name.lower())


def real(name: str, value: object) -> float:
    if type(value) is float:
        return value
    number = value if type(value) is int else _item(name, value)
    if not hasattr(number, "as_integer_ratio"):
        raise TypeError(f"{name} is {value!r}; it must be one real number")
    try:
        nearest = float(number)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None
    if nearest != number and nearest == nearest:
        raise ValueError(
            f"{name} is {value!r}, which a float cannot hold exactly; pass float({name})"
        )
    return nearest


def is_sequence(value: object) -> bool:
    """Whether it holds several values in an order. Text, bytes, sets and dicts do not count."""
    return type(value) is tuple or (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes | bytearray | Set | Mapping)
        and getattr(value, "ndim", None) != 0
    )


def _integers(name: str, values: Any, low: int, high: int) -> tuple[int, ...]:  # noqa: ANN401
    if type(values) is int or not is_sequence(values):
        return (integer(name, values, low, high),)
    return tuple([integer(name, each, low, high) for each in values])


def extents(shape: Shape, name: str = "an extent") -> tuple[int, ...]:
    return _integers(name, shape, 0, 2**63 - 1)


def shard(pair: Shard) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"shard is {pair!r}; it must be (global_shape, offset)")
    whole, offset = extents(pair[0]), extents(pair[1], "an offset")
    if len(whole) != len(offset):
        raise ValueError(f"the shard's global shape is {whole} but its offset is {offset}")
    return whole, offset


def axes(name: str, axis: Axes, ndim: int) -> list[int]:
    """The axes that are named, counted from 0. As in NumPy, a scalar may be given 0 or -1."""
    if axis is None:
        return list(range(ndim))
    count = max(ndim, 1)
    named = sorted([each % count for each in _integers(name, axis, -count, count - 1)])
    if len(set(named)) < len(named):
        raise ValueError(f"{name} is {axis!r}, which names an axis twice")
    return named if ndim else []


def axis_mask(axis: Axes, ndim: int) -> int:
    return sum(1 << each for each in axes("axis", axis, ndim))


@functools.lru_cache(typed=True)
def dtype_name(dtype: Any) -> str:  # noqa: ANN401
    """NumPy's name for a dtype of NumPy or PyTorch, or for a string that one of them uses."""
    text = "" if isinstance(dtype, type | np.dtype) else str(dtype)
    # Only a full name may be in any letter case. To NumPy, "U8" is text and "u8" is uint64.
    name = text.lower()
    if name.startswith("torch."):
        name = name.removeprefix("torch.")
        name = _TORCH_ALIASES.get(name, name)
    elif name not in DTYPES:
        try:
            name = np.dtype(text or dtype).name
        except (TypeError, ValueError, SyntaxError):
            name = ""
    if name not in DTYPES:
        raise TypeError(f"dtype is {dtype!r}; it must be one of {', '.join(DTYPES)}")
    return name


def shape_first(draw: Callable[_P, _R]) -> Callable[_P, _R]:
    """Refuses a draw's positional parameters after a bare number, which may be in NumPy's order."""
    positional = inspect.getfullargspec(draw).args
    start = positional.index("shape")
    names = positional[start + 1 :]

    @functools.wraps(draw)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if len(args) > start + 1 and args[start] is not None and not is_sequence(args[start]):
            name, given = draw.__name__, ", ".join(map(repr, args[start:]))
            raise TypeError(
                f"{name}({given}) is ambiguous: isobit takes the shape first, and NumPy last. "
                f"For n values, write {name}(n, {', '.join(f'{each}=...' for each in names)}) "
                f"or {name}((n,), {', '.join(names)})"
            )
        return draw(*args, **kwargs)

    return checked
