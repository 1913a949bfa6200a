"""The reductions whose parameters are not those of `sum`. The extension checks the arguments."""

from isobit import _core
from isobit._arrays import Array
from isobit._checks import Axes


def argmax(
    x: Array, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None
) -> Array:
    """The int64 index of the first NaN, or else of the first maximum. Both zeros are equal.

    `axis` and `keepdims` are as for `sum`. Several axes count as one, in row-major order.
    """
    return _core.argmax(out, None, x, axis, keepdims)


def argmin(
    x: Array, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None
) -> Array:
    """The int64 index of the first NaN, or else of the first minimum. See `argmax`."""
    return _core.argmin(out, None, x, axis, keepdims)


def var(
    x: Array,
    axis: Axes = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The sum of squares about the mean, divided by the number of elements less `ddof`.

    It has the same bits on every device, and a large mean does it no harm. `axis` and `keepdims`
    are as for `sum`. Integers and bools give float64 by default.
    """
    return _core.var(out, dtype, x, axis, keepdims, ddof)


def std(
    x: Array,
    axis: Axes = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The square root of `var`. It is right even where the variance would overflow or vanish."""
    return _core.std(out, dtype, x, axis, keepdims, ddof)
