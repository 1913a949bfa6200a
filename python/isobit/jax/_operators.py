"""astype, powc and cumsum."""

from isobit import _checks
from isobit._arrays import Array
from isobit.jax import _ffi
from isobit.jax._arguments import array, asked, axis_of, narrowed
from isobit.jax._basics import ASTYPE, along_axis, by_broadcasting, gradient_as, stacked
from isobit.jax._listed import ELEMENTWISE
from isobit.jax._primitive import Operator, each


def astype(x: Array, dtype: object) -> Array:
    """`isobit.astype`, for JAX."""
    if dtype is None:
        raise TypeError("dtype is None; name the dtype to convert to")
    return ASTYPE(array("x", x), asked(dtype))


def _run_powc(x: Array, exponent: float) -> list[Array]:
    _ffi.check("powc", None, _ffi.emptied(x), exponent)
    return _ffi.call("powc", None, x, exponent)


def _next_derivative(place: int, g: Array, d: Array, x: Array, c: float, order: int) -> Array:
    if place == 0:
        return _POWC_DERIVATIVE(g, x, c, order)
    return _POWC_DERIVATIVE(ELEMENTWISE["multiply"](g, d, d.dtype.name), x, c, order + 1)


_POWC = Operator(
    "powc", _run_powc, by_broadcasting, each(lambda _, dy, x, c: _POWC_DERIVATIVE(dy, x, c, 1))
)
_POWC_DERIVATIVE: Operator = Operator(
    "powc's gradient",
    lambda *arguments: _ffi.call("powc_gradient", None, *arguments),
    lambda op, is_batched, *arguments: op(*stacked(is_batched, arguments)),
    each(_next_derivative),
)


def powc(x: Array, exponent: float) -> Array:
    """`isobit.powc`, for JAX. The exponent is fixed; `power` takes a traced one."""
    return _POWC(array("x", x), _checks.real("exponent", exponent))


_CUMSUM: Operator = Operator(
    "cumsum",
    lambda x, axis, exclusive, reverse, dtype: _ffi.call(
        "cumsum", dtype, x, axis, exclusive, reverse
    ),
    along_axis(1),
    each(
        lambda _, dy, x, axis, exclusive, reverse, dtype: gradient_as(
            _CUMSUM(dy, axis, exclusive, not reverse, dtype), x
        )
    ),
    kept=(),
)


def cumsum(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: object = None,
) -> Array:
    """`isobit.cumsum`, for JAX."""
    x = array("x", x)
    flags = _checks.flag("exclusive", exclusive), _checks.flag("reverse", reverse)
    y = _CUMSUM(x.reshape(x.shape or 1), axis_of(x, axis), *flags, asked(dtype))
    return narrowed(y).reshape(x.shape)
