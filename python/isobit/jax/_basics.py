"""The operators that the others are batched and differentiated with."""

from collections.abc import Callable, Iterable, Sequence

import jax
import jax.numpy as jnp

from isobit._arrays import Array
from isobit._derivatives import DType
from isobit.jax import _ffi
from isobit.jax._primitive import Argument, Operator, Result, each, is_array

# ---- vmap ----


def batch_size(is_batched: Sequence[bool], arguments: Sequence[Argument]) -> int:
    return int(arguments[is_batched.index(True)].shape[0])


def with_rank(x: Array, ndim: int, after: int = 0) -> Array:
    """Puts axes of 1 after the first `after` axes."""
    return x.reshape(*x.shape[:after], *[1] * (ndim - x.ndim), *x.shape[after:])


def aligned(is_batched: Sequence[bool], arguments: Sequence[Argument]) -> list[Argument]:
    """Makes the arrays broadcast as their examples do."""
    pairs = list(zip(arguments, is_batched, strict=True))
    ndim = max(x.ndim - batched for x, batched in pairs if is_array(x))
    return [with_rank(x, ndim + 1, 1) if batched else x for x, batched in pairs]


def stacked(
    is_batched: Sequence[bool], arguments: Sequence[Argument], places: Iterable[int] | None = None
) -> list[Argument]:
    """Gives the batch to the arrays at these places, or else to all."""
    size, result = batch_size(is_batched, arguments), list(arguments)
    for place in range(len(result)) if places is None else places:
        if is_array(result[place]) and not is_batched[place]:
            result[place] = expanded(result[place], (size, *result[place].shape))
    return result


def by_broadcasting(op: Operator, is_batched: list[bool], *arguments: Argument) -> Result:
    return op(*aligned(is_batched, arguments))


def along_axis(place: int) -> Callable[..., Result]:
    """For an operator whose argument at `place` is an axis or a tuple of them, counted from 0."""

    def batched(op: Operator, is_batched: list[bool], *arguments: Argument) -> Result:
        moved = stacked(is_batched, arguments)
        axis = moved[place]
        moved[place] = tuple(d + 1 for d in axis) if isinstance(axis, tuple) else axis + 1
        return op(*moved)

    return batched


def in_a_loop(op: Operator, is_batched: list[bool], *arguments: Argument) -> Result:
    """For a call that the library takes only one example at a time."""
    return _LOOP(op, tuple(is_batched), *arguments)


def _of_examples(
    function: Callable[..., Result], is_batched: Sequence[bool], arguments: Sequence[Argument]
) -> tuple[Callable[..., Result], list[Array]]:
    """`function` as one of only the batched arguments, which follow any others. And those."""
    pairs = list(zip(arguments, is_batched, strict=True))

    def of_example(example: list[Array], *others: Array) -> Result:
        remaining = iter(example)
        return function(*others, *[next(remaining) if batched else x for x, batched in pairs])

    return of_example, [x for x, batched in pairs if batched]


def _run_loop(op: Operator, is_batched: Sequence[bool], *arguments: Argument) -> list[Array]:
    return list(jax.lax.map(*_of_examples(op.run, is_batched, arguments)))


def _loop_gradients(
    places: Sequence[int], dy: Result, op: Operator, is_batched: Sequence[bool], *rest: Argument
) -> list[Array]:
    if op.gradients is None or op.keeps_result:
        raise NotImplementedError(f"isobit.jax has no derivative of this vmap of {op.name}")
    inner, gradients = [place - 2 for place in places], op.gradients
    function, batch = _of_examples(lambda *all: list(gradients(inner, *all)), is_batched, rest)
    found = jax.vmap(function)(batch, dy)
    return [summed_to(g, rest[place]) for place, g in zip(inner, found, strict=True)]


_LOOP = Operator("loop", _run_loop, in_a_loop, _loop_gradients)

# ---- Conversion and broadcasting ----


def _run_astype(x: Array, dtype: str) -> list[Array]:
    _ffi.check("astype", dtype, _ffi.emptied(x))
    return _ffi.call("astype", dtype, x)


ASTYPE = Operator(
    "astype",
    _run_astype,
    by_broadcasting,
    each(lambda _, dy, x, dtype: gradient_as(dy, x)),
    kept=(),
)


def converted(x: Array, dtype: DType) -> Array:
    return x if x.dtype == dtype else ASTYPE(x, jnp.dtype(dtype).name)


def gradient_as(g: Array, x: Array) -> Array:
    """g in the dtype of x."""
    return converted(g if x.dtype.kind == "c" or g.dtype.kind != "c" else g.real, x.dtype)


def _batched_expand(op: Operator, _: object, x: Array, shape: tuple[int, ...]) -> Array:
    return op(with_rank(x, len(shape) + 1, 1), (len(x), *shape))


_EXPAND = Operator(
    "expand",
    lambda x, shape: [jnp.broadcast_to(x, shape)],
    _batched_expand,
    each(lambda _, dy, x, shape: summed_to(dy, x)),
    kept=(),
)


def expanded(x: Array, shape: tuple[int, ...]) -> Array:
    """`jnp.broadcast_to`, whose gradient is isobit's sum."""
    return x if x.shape == shape else _EXPAND(x, shape)


def kept_shape(x: Array, axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(1 if d in axes else n for d, n in enumerate(x.shape))


SUM = Operator(
    "sum",
    lambda x, axes, keepdims, dtype: _ffi.call("sum", dtype, x, axes, keepdims),
    along_axis(1),
    each(
        lambda _, dy, x, axes, *rest: expanded(
            gradient_as(dy, x).reshape(kept_shape(x, axes)), x.shape
        )
    ),
    kept=(),
)


def summed_to(g: Array, x: Array) -> Array:
    """The gradient of an input that was broadcast."""
    added = g.ndim - x.ndim
    axes = tuple(d for d in range(g.ndim) if d < added or x.shape[d - added] != g.shape[d])
    return SUM(g, axes, True, x.dtype.name).reshape(x.shape) if axes else converted(g, x.dtype)


# ---- Moving floats as integers, so that XLA does no arithmetic on them ----


def as_bits(x: Array) -> Array:
    is_float = jnp.issubdtype(x.dtype, jnp.floating)
    return jax.lax.bitcast_convert_type(x, f"int{8 * x.dtype.itemsize}") if is_float else x


def from_bits(bits: Array, dtype: DType) -> Array:
    return bits if bits.dtype == dtype else jax.lax.bitcast_convert_type(bits, dtype)


def _run_where(condition: Array, a: Argument, b: Argument) -> list[Array]:
    dtype = (a if is_array(a) else b).dtype
    return [
        from_bits(jnp.where(condition, *(as_bits(jnp.asarray(x, dtype)) for x in (a, b))), dtype)
    ]


def _where_gradient(place: int, dy: Array, condition: Array, *inputs: Argument) -> Array:
    return summed_to(WHERE(condition, *((dy, 0) if place == 1 else (0, dy))), inputs[place - 1])


WHERE = Operator("where", _run_where, by_broadcasting, each(_where_gradient), kept=(0,))
"""(condition, a, b). One of a and b may be a number."""
