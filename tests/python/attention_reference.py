"""The definition in docs/attention.md, in NumPy."""

import ml_dtypes
import numpy as np

import reference
import softmax_reference
import tensor_core_reference
from softmax_reference import fma, quietly

BLOCK, SEGMENT, STEP = 128, 1024, 16
UNIT = 127 * np.log(2)
EXP2 = [float.fromhex(term) for term in ("0x1.62f5fap-1", "0x1.f00c4cp-3", "0x1.c2a254p-5")]


def shown_by(mask):
    if mask.dtype == bool:
        return mask
    return ~(mask.astype(float) <= float(ml_dtypes.finfo(mask.dtype).min))


def visibility(shape, mask=None, causal=False, window=None, starts=None, lengths=None):
    """Which pairs of (batch, heads, queries, slots) are seen, and each sequence's place 0."""
    batch, _, queries, slots = shape
    shown = np.broadcast_to(True if mask is None else shown_by(mask), shape)
    first = np.zeros(batch, int) if starts is None else np.asarray(starts, int)
    ends = np.full(batch, slots) if lengths is None else first + np.maximum(lengths, 0)
    slot, end = np.arange(slots), ends[:, None, None, None]
    ahead = slot - (end - queries + np.arange(queries)[:, None])
    seen = shown & (slot >= first[:, None, None, None]) & (slot < end)
    seen &= ((ahead <= 0) | (not causal)) & (abs(ahead) < (window or np.inf))
    if starts is None and slots:
        first = shown.any((1, 2)).argmax(-1)
    return seen, first


def runs(count, size, origin=0):
    """The aligned runs that cover range(count). Each is whole, so it may reach outside."""
    return [np.arange(at, at + size) for at in range(-(-origin % size), count, size)]


def taken(x, run, axis, outside=0):
    inside = (run >= 0) & (run < x.shape[axis])
    part = np.moveaxis(x.take(run, axis, mode="clip"), axis, -1)
    return np.moveaxis(np.where(inside, part, x.dtype.type(outside)), -1, axis)


class Order:
    def __init__(self, dtype, order, scale):
        self.dtype = dtype
        self.work = np.float64 if dtype == np.float64 else np.float32
        self.tensor_core = order == "tensor-core" or (order is None and dtype.itemsize == 2)
        self.lowest = np.finfo(self.work).min
        self.scale = self.work(scale)
        self.factor = self.work(scale * (1 / UNIT)) if self.tensor_core else self.scale

    def chain(self, c, a, b, seen=True):
        """c + a b, without the terms of the pairs of a that are not seen."""
        seen = np.broadcast_to(seen, a.shape)
        needed = np.flatnonzero(seen.any(0))
        for i in [] if self.tensor_core else needed:
            c = np.where(seen[:, i, None], fma(a[:, i, None], b[i], c), c)
        for first in np.unique(needed // STEP * STEP) if self.tensor_core else []:
            run = first + np.arange(STEP)
            shows, factors = (
                taken(seen, run, 1)[:, None],
                (taken(a, run, 1)[:, None], taken(b, run, 0).T),
            )
            factors = (x.astype(self.dtype) for x in factors)
            c = tensor_core_reference.step(
                *(x if shows.all() else np.where(shows, x, self.dtype.type(0)) for x in factors), c
            )
        return c

    def product(self, a, b):
        return self.chain(np.zeros((len(a), b.shape[1]), self.work), a, b)

    def logits(self, q, k, mask):
        scores = self.product(q, k.T)
        if mask is None or mask.dtype == bool:
            return scores * self.factor
        unit = self.work(1 / UNIT if self.tensor_core else 1)
        return fma(scores, self.factor, mask.astype(self.work) * unit)

    def weight(self, x, top):
        if self.work == np.float64:
            return softmax_reference.weights(x, top) * 2.0**-64
        if not self.tensor_core:
            d = np.maximum(x - top, -88)
            n = softmax_reference.nearest_integer(d, 1 / np.log(2))
            f = fma(d, 1 / np.log(2), -n)
            power = fma(softmax_reference.polynomial("EXP", f), f, 1)
            return power * np.where(n < -126, 0, np.exp2(n.astype(float))).astype("f4")
        below = np.fmin(np.fmax(top - x, 0), 1)
        n = np.rint(below.astype(float) * -127)
        f = fma(below, -127, -n)
        power = fma(fma(fma(f, EXP2[2], EXP2[1]), f, EXP2[0]), f, 1)
        return (power.view("i4") + (n.astype("i4") << 23)).view("f4")

    def segment(self, x, v, seen):
        """For 1,024 places: the top, the sum of the weights, and the weighted sums."""
        top = np.full((len(x), 1), self.lowest)
        sums, o = np.zeros((len(x), 8), self.work), np.zeros((len(x), v.shape[1]), self.work)
        for block in runs(SEGMENT, BLOCK):
            shows = seen[:, block]
            if not shows.any():
                continue
            old, top = top, np.maximum(top, x[:, block].max(1, keepdims=True))
            shrink, p = self.weight(old, top), np.zeros(shows.shape, self.work)
            p[shows] = self.weight(x[:, block][shows], np.broadcast_to(top, p.shape)[shows])
            sums = sums * shrink
            for part in np.split(p, BLOCK // 8, 1):
                sums = sums + part
            o = self.chain(o * shrink, p, v[block], shows)
        return top, reference.total(sums, 1, keepdims=True), o

    def head(self, q, k, v, mask, seen, origin):
        x = np.where(seen, self.logits(q, k, mask), -np.inf)
        top = np.full((len(q), 1), self.lowest)
        total, o = np.zeros_like(top), np.zeros((len(q), v.shape[1]), self.work)
        for run in runs(len(k), SEGMENT, origin) if len(k) else []:
            own, *sums = self.segment(
                taken(x, run, 1, -np.inf), taken(v, run, 0), taken(seen, run, 1)
            )
            old, top = top, np.maximum(top, own)
            a, b = self.weight(old, top), self.weight(own, top)
            total, o = fma(sums[0], b, total * a), fma(sums[1], b, o * a)
        log = softmax_reference.log_of_weights(total * self.work(2.0 ** (8 * total.itemsize)))
        lse = np.where(total == 0, -np.inf, fma(top, UNIT if self.tensor_core else 1, log))
        return fma(o, np.where(total == 0, 0, 1 / total) + (top - top), 0), (lse + (top - top))[
            :, 0
        ]

    def slopes(self, q, k, v, mask, seen, y, lse, dy, dlse):
        """p and ds."""
        delta = np.zeros(len(q), self.work)
        for d in range(y.shape[1]):
            delta = fma(dy[:, d], y[:, d], delta)
        if self.tensor_core:
            lse = lse * self.work(1 / UNIT)
            lse = fma(abs(lse), -(2.0**-22), lse)
        top, x = np.maximum(lse, self.lowest)[:, None], self.logits(q, k, mask)
        p = np.where(np.isnan(top), top, self.weight(np.where(x < top, x, top), top))
        ds = p * (self.product(dy, v.T) - (delta - dlse)[:, None])
        return np.where(seen, p, 0), np.where(seen, ds, 0)

    def add_segments(self, total, a, b, seen, origin=0):
        for run in runs(len(b), SEGMENT, origin) if len(b) else []:
            parts = taken(a, run, 1), taken(b, run, 0), taken(seen, run, 1)
            total += self.chain(np.zeros_like(total), *parts)


def _heads(q, k, v, mask, scale, order, **options):
    """The order, and for each head its index, its key head's, its arguments, and its place 0."""
    shape = (*q.shape[:3], k.shape[2])
    seen, origins = visibility(shape, mask, **options)
    o = Order(q.dtype, order, 1 / np.sqrt(q.shape[3]) if scale is None else scale)
    heads = []
    for at in np.ndindex(shape[:2]):
        shared = at[0], at[1] // (q.shape[1] // k.shape[1])
        factors = [x.astype(o.work) for x in (q[at], k[shared], v[shared])]
        added = None if mask is None else np.broadcast_to(mask, shape)[at]
        heads.append((at, shared, (*factors, added, seen[at]), origins[at[0]]))
    return o, heads


def _canonical(*results):
    return [reference.astype(x, x.dtype) for x in results]


@quietly
def attention(q, k, v, *, mask=None, scale=None, order=None, **options):
    """y and lse, in the work's dtype."""
    o, heads = _heads(q, k, v, mask, scale, order, **options)
    y, lse = np.zeros((*q.shape[:3], v.shape[3]), o.work), np.zeros(q.shape[:3], o.work)
    for at, _, arguments, origin in heads:
        y[at], lse[at] = o.head(*arguments, origin)
    return _canonical(y, lse)


@quietly
def gradients(dy, y, lse, q, k, v, *, dlse=None, mask=None, scale=None, order=None, **options):
    """dq, dk, dv and dmask, in the work's dtype."""
    o, heads = _heads(q, k, v, mask, scale, order, **options)
    dq, dk, dv = (np.zeros(x.shape, o.work) for x in (q, k, v))
    dmask = np.zeros((*q.shape[:3], k.shape[2]), o.work)
    y, dy, dlse = y.astype(o.work), dy.astype(o.work), np.zeros_like(lse) if dlse is None else dlse
    for at, shared, arguments, origin in heads:
        queries, keys, _, _, seen = arguments
        p, dmask[at] = o.slopes(*arguments, y[at], lse[at], dy[at], dlse[at])
        o.add_segments(dq[at], dmask[at], keys, seen, origin)
        o.add_segments(dk[shared], dmask[at].T, queries, seen.T)
        o.add_segments(dv[shared], p.T, dy[at], seen.T)
    return _canonical(fma(dq, o.scale, 0), fma(dk, o.scale, 0), dv, dmask + 0)


def digested(name, q, k, v, lse, queries, flags, out_dtype):
    """What cli/attention_views.h makes of a line of the digests."""
    tensor_core, full, window, masked, shared, for_k, for_v = (flags >> i & 1 for i in range(7))
    shape, size = q.shape, min(q.shape[1], 128)
    out = (
        np.full(shape, 0xA5A5A5A5A5A5A5A5, np.uint64)
        .astype(f"u{np.dtype(out_dtype).itemsize}")
        .view(out_dtype)
    )
    q, k, v, result = (x.reshape(1, shape[0], -1, size).swapaxes(1, 2) for x in (q, k, v, out))
    last, heads = slice(-queries, None), slice(1 if shared else None)
    options = {
        "order": "tensor-core" if tensor_core else "fma",
        "causal": not full,
        "window": 300 if window else None,
        "mask": v[0, 0, :, 0] if masked else None,
        "scale": 0.7,
    }
    factors = q[:, :, last], k[:, heads], v[:, heads]
    if name == "attention":
        result[:, :, last] = reference.astype(attention(*factors, **options)[0], out_dtype)
        return out
    lse = np.broadcast_to(lse[: shape[0]][last], factors[0].shape[:3])
    dq, dk, dv, _ = gradients(k[:, :, last], v[:, :, last], lse, *factors, **options)
    part = result[:, heads] if for_k or for_v else result[:, :, last]
    part[...] = reference.astype(dk if for_k else dv if for_v else dq, out_dtype)
    return out
