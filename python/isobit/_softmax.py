"""Softmax and its kin. The extension checks the arguments."""

from isobit import _core
from isobit._arrays import Array
from isobit._checks import Axes


def softmax(x: Array, axis: int = -1, *, dtype: object = None, out: Array | None = None) -> Array:
    """e^x / sum(e^x) along `axis`, with the same bits on every device, alone or in any batch.

    16-bit floats are worked on in float32, which `dtype` may ask for. `out` may be `x` itself.
    A row is all NaN if it has a NaN or +inf, or has only -inf.
    """
    return _core.softmax(out, dtype, x, axis)


def log_softmax(
    x: Array, axis: int = -1, *, dtype: object = None, out: Array | None = None
) -> Array:
    """x - log(sum(e^x)) along `axis`. All else is as for `softmax`."""
    return _core.log_softmax(out, dtype, x, axis)


def logsumexp(
    x: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """log(sum(e^x)), with the same bits on every device. `axis` and `keepdims` are as for `sum`.

    A row that is empty or has only -inf gives -inf.
    """
    return _core.logsumexp(out, dtype, x, axis, keepdims)


def cross_entropy(
    logits: Array,
    targets: Array,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """A loss for each row: -log_softmax(logits)[target], with the same bits on every device.

    The classes lie along `axis`. `targets` holds integers, in the shape of `logits` without that
    axis. A target that equals `ignore_index` gives 0, and any other that is out of range gives NaN.
    """
    return _core.cross_entropy(out, dtype, logits, targets, axis, ignore_index)
