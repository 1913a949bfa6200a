"""Attention and its gradients. The extension checks the arguments."""

from isobit import _arrays, _checks, _core
from isobit._arrays import Array


def window_size(window: int | None) -> int:
    """The library's window, which is 0 for none."""
    return 0 if window is None else _checks.integer("window", window, 1, 2**63 - 1)


def attention(
    q: Array,
    k: Array,
    v: Array,
    *,
    mask: Array | None = None,
    causal: bool = False,
    window: int | None = None,
    scale: float | None = None,
    starts: Array | None = None,
    lengths: Array | None = None,
    pages: Array | None = None,
    order: str | None = None,
    return_lse: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """softmax(scale q k' + mask) v, where a query has the same bits on every device.

    Those bits do not depend on the other queries, the batch, padding, or what a hidden slot holds.
    So prefill and decode agree. A query that sees no key gives zeros.

    `q`, `k` and `v` are (batch, heads, length, size), and `k` and `v` may have fewer heads. `scale`
    defaults to 1 / sqrt(size). A bool `mask` hides a key where it is False, and a float one is
    added. With `causal`, the last query sees the last key. With a `window`, a query sees only keys
    that are less than that far from its own.

    `starts` and `lengths` have each sequence's first slot and number of keys. With `pages`, which
    is (batch, pages of a sequence), `k` and `v` are (pages, heads, page size, size).

    `order` is "fma" or "tensor-core", which is the default for 16-bit floats. For those, `dtype`
    may be float32. `return_lse` also gives the log of each softmax's denominator.
    """
    lse = None
    if _checks.flag("return_lse", return_lse):
        model = _arrays.operand("q", q)
        lse = model.new(model.shape[:3], "float64" if model.dtype == "float64" else "float32").array
    hidden = (mask, causal, window_size(window), scale, starts, lengths, pages)
    y = _core.attention(out, dtype, q, k, v, *hidden, order, lse)
    return y if lse is None else (y, lse)


def gradients(
    dy: Array,
    y: Array,
    lse: Array,
    q: Array,
    k: Array,
    v: Array,
    *,
    dlse: Array | None = None,
    dq: Array | None = None,
    dk: Array | None = None,
    dv: Array | None = None,
    dmask: Array | None = None,
    mask: Array | None = None,
    causal: bool = False,
    window: int | None = None,
    scale: float | None = None,
    starts: Array | None = None,
    lengths: Array | None = None,
    order: str | None = None,
) -> Array:
    """Gives dq, and writes those of dq, dk, dv and dmask that are given."""
    hidden = (mask, causal, window_size(window), scale, starts, lengths, None)
    return _core.attention_backward(
        dq, None, q, k, v, *hidden, order, lse, y, dy, dlse, dk, dv, dmask
    )
