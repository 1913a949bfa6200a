"""The definitions of docs/sample.md, in NumPy. They sort, which the library does not."""

import math
from fractions import Fraction

import numpy as np

import softmax_reference
import streams


def ranked(row, largest=True):
    """A row's indices, from the first rank to the last."""
    if row.dtype.kind in "iu":
        return np.argsort(~row if largest else row, kind="stable")
    row = row.astype(float)
    nan = np.isnan(row)
    row = np.where(nan, 0, row)
    return np.lexsort((-row, ~nan) if largest else (row, nan))


@softmax_reference.quietly
def topk(x, k, axis=-1, largest=True):
    order = np.apply_along_axis(ranked, axis, x, largest) if x.size else np.zeros(x.shape, int)
    indices = np.take(order, np.arange(k), axis)
    values = np.take_along_axis(x, indices, axis)
    values[values != values] = np.nan if x.dtype.kind not in "iu" else 0
    return values, indices


@softmax_reference.quietly
def weights(row, temperature):
    """Each token's integer weight, and the float32 exponent that it came from."""
    x = row.astype(float)
    gap = np.minimum(x - x.max(), -(2.0**-149)).astype(np.float32)
    d = np.where(x == x.max(), np.float32(0), gap * (np.float32(1) / temperature))
    scaled = softmax_reference.weights(np.maximum(d, np.float32(-100)), np.float32(0))
    return (scaled.astype(float) * 2**8).astype(np.uint64), d


def kept_weights(row, w, top_k, top_p, min_p):
    order = ranked(row)[: top_k or None]
    if top_p < 1:
        running = np.cumsum(w[order])
        share = Fraction(float(np.nextafter(top_p, np.float32(0)))) * int(running[-1])
        order = order[: np.searchsorted(running, np.uint64(math.floor(share)), "right") + 1]
    kept = np.zeros_like(w)
    kept[order] = w[order]
    return np.where(kept >= float(min_p) * 2**40, kept, np.uint64(0))


@softmax_reference.quietly
def sample_row(row, key, position, temperature, top_k, top_p, min_p):
    temperature, top_p, min_p = np.float32([temperature, top_p, min_p])
    valid = 0 <= temperature < np.inf and top_k >= 0 and 0 <= top_p <= 1 and 0 <= min_p <= 1
    if not valid or not row.astype(float).max(initial=-np.inf) > -np.inf:
        return -1, np.float32(np.nan)
    if temperature == 0:
        return ranked(row)[0], np.float32(0)
    w, d = weights(row, temperature)
    running = np.cumsum(kept_weights(row, w, int(top_k), top_p, min_p))
    [u] = streams.words(int(key) % 2**64, 1, int(position) % 2**64, wide=True)
    token = np.searchsorted(running, np.uint64(int(u) * int(running[-1]) >> 64), "right")
    total = running[-1:].astype(np.float32) * np.float32(2**-8)
    return token, d[token] + np.float32(0) - softmax_reference.log_of_weights(total)[0]


def sample(logits, *, keys, positions=0, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0):
    """Tokens and log-probabilities."""
    shape = logits.shape[:-1]
    given = [np.broadcast_to(p, shape) for p in (keys, positions, temperature, top_k, top_p, min_p)]
    tokens, logprobs = np.empty(shape, np.int64), np.empty(shape, np.float32)
    for i in np.ndindex(shape):
        tokens[i], logprobs[i] = sample_row(logits[i], *(p[i] for p in given))
    return tokens, logprobs
