"""The table of operators. Their derivatives are made of isobit's operators too."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

import isobit
from isobit import _checks, _core
from isobit.torch import _powers
from isobit.torch._derivatives import Derivative, derivative_of
from isobit.torch._library import Argument, Like, Operator, register

ops = torch.ops.isobit

Op = Callable[..., Tensor]


def _converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x if x.dtype == dtype else ops.astype(x, dtype)


def _aligned(is_batched: list[bool], arguments: Sequence[Argument]) -> list[Argument]:
    """Puts axes of 1 after the batch axis, so that the tensors broadcast as their slices do."""
    pairs = list(zip(arguments, is_batched, strict=True))
    ndim = max(x.ndim - batched for x, batched in pairs if isinstance(x, Tensor))
    return [
        x[(slice(None), *[None] * (ndim + 1 - x.ndim))] if batched else x for x, batched in pairs
    ]


def _batched_by_broadcasting(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    return op(*_aligned(is_batched, arguments))


# ---- Elementwise operators ----


def _broadcast_result(inputs: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    model = max(inputs, key=lambda x: (not x.is_cpu, x.ndim))
    if all(x.ndim == 0 or x.shape == model.shape for x in inputs):
        return torch.empty_like(model, dtype=dtype)
    return model.new_empty(torch.broadcast_shapes(*(x.shape for x in inputs)), dtype=dtype)


def _summed_to(g: Tensor, x: Tensor | Like) -> Tensor:
    """The gradient of an input that was broadcast."""
    added = g.ndim - len(x.shape)
    axes = [d for d in range(g.ndim) if d < added or x.shape[d - added] != g.shape[d]]
    return ops.sum(g, axes, True, x.dtype).reshape(x.shape) if axes else _converted(g, x.dtype)


def _pointwise(schema: str, result: Op, run: Callable[..., object], by: Derivative) -> Operator:
    def gradient(index: int, dy: Tensor, *arguments: Argument) -> Tensor:
        return _summed_to(by.partials[index](dy, *arguments), arguments[index])

    def tangent(index: int, dx: Tensor, y: Like, *arguments: Argument) -> Tensor:
        d = (dx if dx.device == y.device else dx.to(y.device)).expand(y.shape)
        term = by.partials[index](d, *arguments)
        return ops.astype(d, y.dtype) if term is d else _converted(term, y.dtype)  # never dx itself

    return Operator(schema, result, run, _batched_by_broadcasting, gradient, tangent, by.linear)


def _batched_elementwise(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
    """A float64 scalar does not widen the operation, so a batch of them must not either."""
    *pairs, (dtype, _) = zip(arguments, is_batched, strict=True)
    doubles = [x.ndim - batched for x, batched in pairs if x.dtype == torch.float64]
    narrows = dtype != torch.float64 and not any(doubles)
    inputs = [
        ops.astype(x, torch.float32) if narrows and batched and x.dtype == torch.float64 else x
        for x, batched in pairs
    ]
    return _batched_by_broadcasting(op, is_batched, *inputs, dtype)


def _elementwise(name: str, count: int) -> Operator:
    function, by = getattr(isobit, name), derivative_of(name, count)
    partials = tuple(lambda *all, p=p: p(*all[:-1]) for p in by.partials)  # without the dtype
    row = _pointwise(
        f"{name}({''.join(f'Tensor {x}, ' for x in 'abcd'[:count])}ScalarType dtype) -> Tensor",
        lambda *arguments: _broadcast_result(arguments[:-1], arguments[-1]),
        lambda y, *arguments: function(*arguments[:-1], out=y),
        by._replace(partials=partials),
    )
    return replace(row, batched=_batched_elementwise)


def _astype_gradient(_: int, dy: Tensor, x: Like, dtype: torch.dtype) -> Tensor:
    is_widened = dtype.is_complex and not x.dtype.is_complex
    return _converted(torch.view_as_real(dy.resolve_conj())[..., 0] if is_widened else dy, x.dtype)


# ---- Powers ----


def _by_exponent(d: Tensor, x: Tensor, c: Tensor, order: int, logs: int) -> Tensor:
    """In float64, since the terms are summed."""
    d, x = _converted(d, torch.float64), _converted(x, torch.float64)
    return ops.powc_derivative(d, x, c, 0.0, order, logs + 1)


def _power(schema: str, place: int, result: Op, run: Callable[..., object], *by: Op) -> Operator:
    """The argument at `place` is a tensor exponent. The library takes one exponent in a call."""

    def batched(op: Op, is_batched: list[bool], *arguments: Argument) -> Tensor:
        if not is_batched[place]:
            return _batched_by_broadcasting(op, is_batched, *arguments)
        pairs = list(zip(arguments, is_batched, strict=True))
        indices = range(len(arguments[place]))
        return torch.stack([op(*[x[i] if each else x for x, each in pairs]) for i in indices])

    return replace(_pointwise(schema, result, run, Derivative(by)), batched=batched)


def _like_base(x: Tensor, c: Tensor) -> Tensor:
    return torch.empty_like(x, device=c.device if c.is_meta else None)


# ---- Scans and reductions ----


def _batched_cumsum(op: Op, _: object, x: Tensor, dim: int, *rest: Argument) -> Tensor:
    ndim = max(x.ndim - 1, 1)
    if not -ndim <= dim < ndim:
        raise ValueError(f"axis is {dim}; shape {tuple(x.shape[1:])} has no such axis")
    return op(x, dim % ndim + 1, *rest) if x.ndim > 1 else op(x[:, None], 1, *rest)[:, 0]


def _reduction(name: str, by: Derivative, *reals: str) -> Operator:
    """`reals` names any further parameters, which the partial takes too."""
    function, (partial,) = getattr(isobit, name), by.partials
    more = "".join(f", float {real}" for real in reals)

    def shape(x: Tensor | Like, axes: list[int], keepdim: bool) -> list[int]:
        return [1 if d in axes else n for d, n in enumerate(x.shape) if keepdim or d not in axes]

    def gradient(_: int, dy: Tensor, x: Tensor | Like, axes: list[int], *rest: object) -> Tensor:
        d = _converted(dy, x.dtype).reshape(shape(x, axes, True)).expand(x.shape)
        return _converted(partial(d, x, axes, *rest[2:]), x.dtype)

    return Operator(
        f"{name}(Tensor x, int[] axes, bool keepdim, ScalarType dtype{more}) -> Tensor",
        lambda x, axes, keepdim, dtype, *_: x.new_empty(shape(x, axes, keepdim), dtype=dtype),
        lambda y, x, axes, keepdim, dtype, *values: function(
            x, axes, keepdims=keepdim, out=y, **dict(zip(reals, values, strict=True))
        ),
        lambda op, _, x, axes, *rest: op(x, [axis + 1 for axis in axes], *rest),
        gradient,
        lambda _, dx, y, x, axes, *rest: ops.sum(partial(dx, x, axes, *rest[2:]), axes, *rest[:2]),
        by.linear,
    )


# ---- The table ----

OPERATORS = [
    *(_elementwise(name, count) for name, count in _core.elementwise.items()),
    *(_reduction(name, derivative_of(name, 1)) for name in _core.reductions),
    Operator(
        "astype(Tensor x, ScalarType dtype) -> Tensor",
        result=lambda x, dtype: torch.empty_like(x, dtype=dtype),
        run=lambda y, x, dtype: isobit.astype(x, dtype, out=y),
        batched=_batched_by_broadcasting,
        gradient=_astype_gradient,
        tangent=lambda _, dx, y, x, dtype: ops.astype(dx, dtype),
        linear=True,
    ),
    Operator(
        "cumsum(Tensor x, int dim, bool exclusive, bool reverse, ScalarType dtype) -> Tensor",
        result=lambda x, dim, exclusive, reverse, dtype: torch.empty_like(x, dtype=dtype),
        run=lambda y, x, dim, exclusive, reverse, dtype: isobit.cumsum(
            x, dim, exclusive=exclusive, reverse=reverse, out=y
        ),
        batched=_batched_cumsum,
        gradient=lambda _, dy, x, dim, exclusive, reverse, dtype: ops.cumsum(
            dy, dim, exclusive, not reverse, dtype
        ).to(x.dtype),
        tangent=lambda _, dx, y, x, *rest: ops.cumsum(dx, *rest),
        linear=True,
    ),
    _pointwise(
        "powc(Tensor x, float exponent) -> Tensor",
        lambda x, exponent: torch.empty_like(x),
        lambda y, x, exponent: isobit.powc(x, exponent, out=y),
        Derivative((lambda d, x, exponent: ops.powc_derivative(d, x, None, exponent, 1, 0),)),
    ),
    _power(
        "powc_tensor(Tensor x, Tensor c) -> Tensor",
        1,
        _like_base,
        lambda y, x, c: isobit.powc(x, c, out=y),
        lambda d, x, c: ops.powc_derivative(d, x, c, 0.0, 1, 0),
        lambda d, x, c: _by_exponent(d, x, c, 0, 0),
    ),
    # d times the derivative of x^c, `order` times by x and `logs` times by c. `exponent` stands in
    # for a c of None. As one operator, it keeps its bits under a compiler that fuses multiplies.
    _power(
        "powc_derivative(Tensor d, Tensor x, Tensor? c, float exponent, int order, int logs)"
        " -> Tensor",
        2,
        lambda d, x, *_: _broadcast_result((x, d), x.dtype),
        lambda y, d, x, c, exponent, *counts: _powers.derivative(
            y, d, x, exponent if c is None else _checks.real("exponent", c), *counts
        ),
        lambda g, d, *rest: ops.powc_derivative(g, *rest),
        lambda g, d, x, c, e, order, logs: ops.powc_derivative(g * d, x, c, e, order + 1, logs),
        lambda g, d, x, c, e, order, logs: _by_exponent(g * d, x, c, order, logs),
    ),
]

for _row in OPERATORS:
    register(_row)
