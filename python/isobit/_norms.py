"""Normalizes rows along the last axis. The extension checks the arguments."""

from isobit import _core
from isobit._arrays import Array


def layer_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    eps: float = 1e-5,
    out: Array | None = None,
) -> Array:
    """(x - mean) / sqrt(var + eps) * weight + bias, along the last axis.

    A row has the same bits on every device, alone or in any batch. 16-bit floats are worked on in
    float32, which `weight`, `bias` and `out` may then be. `out` may be `x` itself.
    """
    return _core.layer_norm(out, None, x, weight, eps, bias)


def rms_norm(
    x: Array, weight: Array | None = None, *, eps: float = 1e-6, out: Array | None = None
) -> Array:
    """x / sqrt(mean(x^2) + eps) * weight, along the last axis. See `layer_norm`."""
    return _core.rms_norm(out, None, x, weight, eps)
