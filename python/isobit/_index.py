"""Adds at indices. The extension checks the arguments."""

from isobit import _arrays, _core
from isobit._arrays import Array


def index_add(
    x: Array, index: Array, values: Array, axis: int = 0, *, status: Array | None = None
) -> Array:
    """Adds slice j of `values` to slice index[j] of `x` along `axis`, in place. Gives `x`.

    The values for one element are summed in their order, as `sum` does, and that sum is added to
    it. So a repeated index gives the same bits on every device, and in every run.

    If an index is negative or too large, nothing is added, and the call raises ValueError. To find
    that out, a call on a GPU waits. With a `status`, which is one int64 on the device, it does not
    wait or raise. It sets that to 0, or to 1 + j for the first index[j] that is out of range.
    """
    report = None if status is None else _arrays.operand("status", status, output=True)
    try:
        result = _core.index_add(x, None, x, index, values, axis, status)
    except (TypeError, ValueError):
        _arrays.operand("x", x, output=True)  # if x cannot be written, the extension called it out
        raise
    if report:
        report.written()
    return result
