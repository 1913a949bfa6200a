"""Attention, and its fused gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor

import isobit
from isobit import _checks, _core
from isobit._attention import window_size
from isobit.torch import _attention_derivatives as composed
from isobit.torch._attention_derivatives import Arguments
from isobit.torch._functions import _dtype, _tensor
from isobit.torch._library import Argument, Operator, Result, register
from isobit.torch._operators import Op, _converted, ops

# A mask that all queries share gets its gradient from this many of them at a time. It is a power of
# two, so the sum has the bits of one over all of them.
_QUERIES_AT_ONCE = 256


def _results(*arguments: Argument) -> tuple[Tensor, Tensor]:
    q, _, v, *_, dtype = arguments
    lse = q.new_empty(q.shape[:3], dtype=torch.promote_types(q.dtype, torch.float32))
    if v.shape[3] == q.shape[3]:
        return torch.empty_like(q, dtype=dtype), lse
    return q.new_empty((*q.shape[:3], v.shape[3]), dtype=dtype), lse


def _run(results: Sequence[Tensor], *arguments: Argument) -> None:
    a = Arguments(*arguments)
    options = a.mask, a.causal, a.window, a.scale, a.starts, a.lengths, a.pages, a.order
    _core.attention(results[0], None, a.q, a.k, a.v, *options, results[1])


def _only(index: int, count: int, d: Tensor) -> list[Tensor | None]:
    return [d if place == index else None for place in range(count)]


def _gradients(
    needed: Sequence[bool], d: Sequence[Tensor | None], results: Sequence[Tensor], *rest: Argument
) -> Sequence[Tensor]:
    a = Arguments(*rest)
    a.refuse_pages()
    dy, dlse = (
        x.new_zeros(()).expand_as(x) if g is None else g for g, x in zip(d, results, strict=True)
    )
    return tuple(ops.attention_backward(_converted(dy, a.q.dtype), dlse, *results, *a, needed[3]))


def _batched(op: Op, is_batched: list[bool], *arguments: Argument) -> tuple[Tensor, ...]:
    """The slices join the batch, unless each has pages or a mask's gradient of its own."""
    is_backward = len(arguments) > len(Arguments._fields)
    mask_place = 7 if is_backward else 3
    pairs = list(zip(arguments, is_batched, strict=True))
    size = arguments[is_batched.index(True)].shape[0]
    if arguments[mask_place + 3] is not None or arguments[-1] is True:
        slices = [op(*[x[i] if each else x for x, each in pairs]) for i in range(size)]
        return tuple(map(torch.stack, zip(*slices, strict=True)))
    batch = arguments[0].shape[is_batched[0]]

    def joined(x: Tensor, has_slices: bool, is_mask: bool) -> Tensor:
        x = x if has_slices else x[None]
        if is_mask and x.shape[:2] == (1, 1):
            return x[0]
        return x.expand(size, batch if is_mask else -1, *x.shape[2:]).flatten(0, 1)

    results = op(
        *[
            joined(x, each, place == mask_place) if isinstance(x, Tensor) else x
            for place, (x, each) in enumerate(pairs)
        ]
    )
    return tuple(x.unflatten(0, (size, batch if x.ndim > 1 else 0)) for x in results)


# ---- The gradients. Their arguments are dy, dlse, y, lse, Arguments and a flag ----


def _empty_gradients(*arguments: Argument) -> tuple[Tensor, ...]:
    q, k, v, mask = arguments[4:8]
    dmask = mask.new_empty(mask.shape) if arguments[-1] else arguments[3].new_empty(0)
    return *map(torch.empty_like, (q, k, v)), dmask


def _fill(outputs: Sequence[Tensor | None], results: Sequence[Tensor], a: Arguments) -> None:
    dy, dlse, y, lse = results
    dy = dy if dy.stride(3) == 1 else dy.contiguous()  # the fast kernels need whole rows
    dq, dk, dv, dmask = outputs
    options = a.mask, a.causal, a.window, a.scale, a.starts, a.lengths, a.pages, a.order
    _core.attention_backward(dq, None, a.q, a.k, a.v, *options, lse, y, dy, dlse, dk, dv, dmask)


def _summed_over_queries(results: Sequence[Tensor], a: Arguments, first: int) -> Tensor:
    """The scores' gradient, for _QUERIES_AT_ONCE queries from `first` on.

    The last query has the last key. So a call without the later queries needs a shorter sequence,
    and must still hold those whose own keys the wanted ones see.
    """
    stop = first + _QUERIES_AT_ONCE + (0 if a.causal else a.window)
    if (a.causal or a.window) and stop < a.q.shape[2]:
        start, end = a.bounds()
        a = a._replace(lengths=end - start - (a.q.shape[2] - stop))
    a = a._replace(q=a.q[:, :, first:stop])
    slopes = results[3].new_empty(a.scores_shape)
    _fill([None, None, None, slopes], [x[:, :, first:stop] for x in results], a)
    return isobit.sum(slopes[:, :, :_QUERIES_AT_ONCE], 2, keepdims=True)


def _run_backward(outputs: Sequence[Tensor], *arguments: Argument) -> None:
    results, a, dmask = arguments[:4], Arguments(*arguments[4:-1]), outputs[3]
    if not arguments[-1] or (dmask.shape[2] == 1 and a.q.shape[2] > _QUERIES_AT_ONCE):
        _fill([*outputs[:3], None], results, a)
        if not arguments[-1]:
            return
        firsts = range(0, a.q.shape[2], _QUERIES_AT_ONCE)
        slopes = torch.cat([_summed_over_queries(results, a, first) for first in firsts], 2)
    else:
        slopes = results[3].new_empty(a.scores_shape)
        _fill([*outputs[:3], slopes], results, a)
    if dmask.shape[2] == 1:
        slopes = isobit.sum(slopes, 2, keepdims=True)
    isobit.sum(slopes, [d for d in range(4) if dmask.shape[d] == 1], keepdims=True, out=dmask)


def _second_gradients(
    _: object, g: Sequence[Tensor | None], *arguments: Argument
) -> Sequence[Tensor]:
    g = [*g[:3], g[3] if arguments[-1] else None]
    return composed.gradients_of_gradients(g, arguments[:4], Arguments(*arguments[4:-1]))


def _tangents_of_gradients(index: int, d: Tensor, _: object, *arguments: Argument) -> list[Tensor]:
    a = Arguments(*arguments[4:-1])
    *found, dmask = composed.tangents_of_gradients(_only(index, 8, d), arguments[:4], a)
    return [*found, dmask if arguments[-1] else arguments[3].new_empty(0)]


_PARAMETERS = (
    "Tensor q, Tensor k, Tensor v, Tensor? mask, Tensor? starts, Tensor? lengths, Tensor? pages, "
    "bool causal, int window, float? scale, str? order, ScalarType dtype"
)

register(
    Operator(
        f"attention({_PARAMETERS}) -> (Tensor, Tensor)",
        _results,
        _run,
        _batched,
        gradient=lambda index, *rest: _gradients([index == 3] * 4, *rest)[index],
        tangent=lambda index, d, results, *rest: composed.tangents(
            _only(index, 4, d), results[0], results[1], Arguments(*rest)
        ),
        keeps_result=True,
        gradients=_gradients,
    )
)
register(
    Operator(
        "attention_backward(Tensor dy, Tensor dlse, Tensor y, Tensor lse, "
        f"{_PARAMETERS}, bool with_dmask) -> (Tensor, Tensor, Tensor, Tensor)",
        _empty_gradients,
        _run_backward,
        _batched,
        gradient=lambda index, *rest: _second_gradients(None, *rest)[index],
        tangent=_tangents_of_gradients,
        gradients=_second_gradients,
    )
)


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    mask: Tensor | None = None,
    causal: bool = False,
    window: int | None = None,
    scale: float | None = None,
    starts: Tensor | None = None,
    lengths: Tensor | None = None,
    pages: Tensor | None = None,
    order: str | None = None,
    return_lse: bool = False,
    dtype: torch.dtype | None = None,
) -> Result:
    """`isobit.attention`, with derivatives for q, k, v and a float mask.

    It gives y, or with `return_lse` the pair of y and lse. A paged cache has no derivatives.
    """
    for name, x in [("q", q), ("k", k), ("v", v)]:
        if _tensor(name, x).ndim != 4:
            raise ValueError(
                f"{name} has shape {tuple(x.shape)}; it must be (batch, heads, length, size)"
            )
    for name, each in [("mask", mask), ("starts", starts), ("lengths", lengths), ("pages", pages)]:
        if each is not None:
            _tensor(name, each)
    if order is not None:
        _checks.order(order)
    results = ops.attention(
        *(q, k, v, mask if mask is None else mask[(None,) * (4 - mask.ndim)]),
        *(starts, lengths, pages, _checks.flag("causal", causal), window_size(window)),
        None if scale is None else _checks.real("scale", scale),
        order,
        q.dtype if dtype is None else _dtype(dtype),
    )
    return results if _checks.flag("return_lse", return_lse) else results[0]
