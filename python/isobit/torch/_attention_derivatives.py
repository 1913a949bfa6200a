"""Attention's tangents, and the derivatives of its gradients. They are composed of other operators,
so they hold all the scores at once.

With x for the logits, the gradients are these functions of dy, dlse, y, lse, q, k, v and the mask:

    p = e^(x - lse)    e = dy v' - (sum(dy y) - dlse)    ds = p e
    dq = scale ds k    dk = scale ds' q    dv = p' dy    dmask = ds
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from isobit.torch._operators import _converted, _summed_to, ops
from isobit.torch._steps import _Steps


class Arguments(NamedTuple):
    """Those of the operator `attention`. The mask has four axes, and a window of 0 is none."""

    q: Tensor
    k: Tensor
    v: Tensor
    mask: Tensor | None
    starts: Tensor | None
    lengths: Tensor | None
    pages: Tensor | None
    causal: bool
    window: int
    scale: float | None
    order: str | None
    dtype: torch.dtype

    @property
    def scores_shape(self) -> tuple[int, ...]:
        return *self.q.shape[:3], self.k.shape[2]

    def bounds(self) -> tuple[Tensor, Tensor]:
        """Each sequence's first slot, and the one after its last, as the library cuts them."""
        zeros = self.q.new_zeros(self.q.shape[0], dtype=torch.int64)
        first = zeros if self.starts is None else self.starts.long().clamp(-(2**60), 2**60)
        if self.lengths is None:
            return first, zeros + self.k.shape[2]
        return first, first + self.lengths.long().clamp(0, 2**60)

    def refuse_pages(self) -> None:
        if self.pages is not None:
            raise NotImplementedError("a paged cache has no derivatives; gather k and v first")


def _hidden(a: Arguments) -> Tensor:
    queries, slots = (torch.arange(n, device=a.q.device) for n in a.scores_shape[2:])
    first, end = (each[:, None, None, None] for each in a.bounds())
    ahead = slots - (end - len(queries) + queries[:, None])
    hidden = (slots < first) | (slots >= end) | ((ahead > 0) & a.causal)
    if a.window:
        hidden = hidden | (ahead.abs() >= a.window)
    if a.mask is not None:
        is_bool = a.mask.dtype == torch.bool
        hidden = hidden | (~a.mask if is_bool else a.mask <= torch.finfo(a.mask.dtype).min)
    return hidden.expand(a.scores_shape)


class Dense(_Steps):
    """A call's matrices, in the working dtype. The heads that share a key head are stacked."""

    def __init__(self, a: Arguments, y: Tensor, lse: Tensor) -> None:
        a.refuse_pages()
        super().__init__(lse)
        self.a, self.scale = a, 1 / math.sqrt(a.q.shape[3]) if a.scale is None else a.scale
        self.hidden = self.stacked(_hidden(a))
        self.q, self.y = self.of_queries(a.q), self.of_queries(y)
        self.k, self.v = self.of_keys(a.k), self.of_keys(a.v)
        x = self.multiply(self.matmul(self.q, self.k.mT), self.scale)
        if a.mask is not None and a.mask.is_floating_point():
            x = self.add(x, self.of_scores(a.mask))
        below = self.subtract(x, self.of_queries(lse[..., None]))
        self.p = self.exp(below.masked_fill(below > 0, 0).masked_fill(self.hidden, -math.inf))

    def stacked(self, x: Tensor) -> Tensor:
        batch, heads, rows, columns = x.shape
        key_heads = self.a.k.shape[1]
        return x.reshape(batch, key_heads, heads // max(key_heads, 1) * rows, columns)

    # Each of these three clears what takes no part, since that may hold NaN.

    def of_queries(self, x: Tensor) -> Tensor:
        return self.stacked(self.widened(x)).masked_fill(self.hidden.all(3, True), 0)

    def of_keys(self, x: Tensor) -> Tensor:
        return self.widened(x).masked_fill(self.hidden.all(2)[..., None], 0)

    def of_scores(self, x: Tensor) -> Tensor:
        return self.stacked(self.widened(x).expand(self.a.scores_shape)).masked_fill(self.hidden, 0)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return ops.matmul(a, b)

    def total(self, *terms: Tensor) -> Tensor:
        return functools.reduce(self.add, terms)

    def products(self, *factors: Tensor, scaled: bool = False) -> Tensor:
        """a b + c d"""
        total = self.total(*map(self.matmul, factors[::2], factors[1::2]))
        return self.multiply(total, self.scale) if scaled else total

    def row_sums(self, x: Tensor) -> Tensor:
        return ops.sum(x, [3], True, self.dtype)

    def slopes(self, dy: Tensor, dlse: Tensor) -> tuple[Tensor, Tensor]:
        """e and ds."""
        delta = self.subtract(self.row_sums(self.multiply(dy, self.y)), dlse)
        e = self.subtract(self.matmul(dy, self.v.mT), delta)
        return e, self.multiply(self.p, e)

    def inputs(self, values: Sequence[Tensor | None]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For values like q, k, v and the mask, where None is zeros: the first three, and what they
        all add to the logits."""
        q, k, v = (
            torch.zeros_like(own) if x is None else prepared(x)
            for x, own, prepared in zip(
                values[:3],
                (self.q, self.k, self.v),
                (self.of_queries, self.of_keys, self.of_keys),
                strict=True,
            )
        )
        x = self.products(q, self.k.mT, self.q, k.mT, scaled=True)
        return q, k, v, x if values[3] is None else self.add(x, self.of_scores(values[3]))

    def like_inputs(self, *values: Tensor) -> list[Tensor]:
        """Stacked values for q, k, v and the scores, as gradients for q, k, v and the mask."""
        a, found = self.a, like(values[:3], self.a[:3])
        if a.mask is None or not a.mask.is_floating_point():
            return [*found, values[3].new_empty(0)]
        return [*found, _summed_to(values[3].reshape(a.scores_shape), a.mask)]


def like(values: Sequence[Tensor], models: Sequence[Tensor]) -> list[Tensor]:
    pairs = zip(values, models, strict=True)
    return [_converted(x.reshape(model.shape), model.dtype) for x, model in pairs]


def tangents(d: Sequence[Tensor | None], y: Tensor, lse: Tensor, a: Arguments) -> list[Tensor]:
    """Those of y and lse, from those of q, k, v and the mask."""
    s = Dense(a, y, lse)
    _, _, v, x = s.inputs(d)
    moved = s.multiply(s.p, x)
    mean = s.row_sums(moved)
    return like([s.subtract(s.products(moved, s.v, s.p, v), s.multiply(mean, s.y)), mean], [y, lse])


def tangents_of_gradients(
    d: Sequence[Tensor | None], results: Sequence[Tensor], a: Arguments
) -> list[Tensor]:
    """`results` is dy, dlse, y and lse. `d` has their tangents, then those of q, k, v and mask."""
    s = Dense(a, *results[2:])
    given = [torch.zeros_like(x) if t is None else t for t, x in zip(d, results, strict=False)]
    dy, dlse, t_dy, t_dlse, t_y, t_lse = (
        s.of_queries(x if x.ndim == 4 else x[..., None]) for x in (*results[:2], *given)
    )
    (e, ds), (q, k, v, x) = s.slopes(dy, dlse), s.inputs(d[4:])
    t_p = s.multiply(s.p, s.subtract(x, t_lse))
    t_delta = s.subtract(s.row_sums(s.fma(t_dy, s.y, s.multiply(dy, t_y))), t_dlse)
    t_e = s.subtract(s.products(t_dy, s.v.mT, dy, v.mT), t_delta)
    t_ds = s.fma(t_p, e, s.multiply(s.p, t_e))
    return s.like_inputs(
        s.products(t_ds, s.k, ds, k, scaled=True),
        s.products(t_ds.mT, s.q, ds.mT, q, scaled=True),
        s.products(t_p.mT, dy, s.p.mT, t_dy),
        t_ds,
    )


def gradients_of_gradients(
    g: Sequence[Tensor | None], results: Sequence[Tensor], a: Arguments
) -> list[Tensor]:
    """The transpose of `tangents_of_gradients`."""
    s = Dense(a, *results[2:])
    dy, dlse = s.of_queries(results[0]), s.of_queries(results[1][..., None])
    (e, ds), (q, k, v, g_ds) = s.slopes(dy, dlse), s.inputs(g)
    g_x, g_e = s.multiply(s.fma(g_ds, e, s.matmul(dy, v.mT)), s.p), s.multiply(g_ds, s.p)
    g_dlse = s.row_sums(g_e)
    g_delta = s.multiply(g_dlse, -1)
    g_dy = s.fma(g_delta, s.y, s.products(g_e, s.v, s.p, v))
    g_y, g_lse = s.multiply(g_delta, dy), s.multiply(s.row_sums(g_x), -1)
    return like([g_dy, g_dlse, g_y, g_lse], results) + s.like_inputs(
        s.products(g_x, s.k, ds, k, scaled=True),
        s.products(g_x.mT, s.q, ds.mT, q, scaled=True),
        s.matmul(g_e.mT, dy),
        g_x,
    )
