"""Registers an operator with PyTorch's dispatcher, from its row in the table."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

Argument: TypeAlias = Any
Context: TypeAlias = Any
Result: TypeAlias = Any

_LIBRARY = torch.library.Library("isobit", "DEF")


class Like(NamedTuple):
    """What is remembered of a tensor whose values a derivative does not need."""

    shape: torch.Size
    dtype: torch.dtype
    device: torch.device


@dataclass(frozen=True)
class Operator:
    """Each function here ends its parameters with the operator's arguments.

    If the schema has several results, then y, dy and each tangent are tuples. A dy may hold None.
    """

    schema: str
    result: Callable[..., Result]
    """(*arguments): the empty result, which is all that a compiler needs to see."""
    run: Callable[..., object]
    """(y, *arguments): fills the result."""
    batched: Callable[..., Result]
    """(op, is_batched, *arguments): vmap. The batch is the first axis, in the result too."""
    gradient: Callable[..., Tensor]
    """(index, dy, *arguments): the gradient of the argument at that index."""
    tangent: Callable[..., Result]
    """(index, dx, y, *arguments): what that argument's tangent adds to y's. y is a Like."""
    linear: bool = False
    """The two derivatives get a Like for each tensor, so no tensor is kept alive for them."""
    kept: tuple[int, ...] = ()
    """The places of arguments that stay tensors though the operator is linear."""
    keeps_result: bool = False
    """`gradient` gets y after dy, and `tangent` gets y itself in place of its Like."""
    gradients: Callable[..., Sequence[Tensor] | None] | None = None
    """(needed, dy, *arguments): those of all the leading tensors at once, or None to decline."""


def _like(x: Tensor) -> Like:
    return Like(x.shape, x.dtype, x.device)


def _check_devices(name: str, arguments: tuple[Argument, ...]) -> None:
    """One meta tensor sends a call here. Beside real tensors, it would give unwritten memory."""
    devices = {x.device for x in arguments if isinstance(x, Tensor) and (x.ndim or not x.is_cpu)}
    if len(devices) > 1:
        names = " and ".join(sorted(map(str, devices)))
        raise ValueError(f"{name}: the tensors are on {names}; they must be on one device")


def _set_modes(records_gradients: bool, records_tangents: bool) -> tuple[bool, bool]:
    """Gives the earlier modes. PyTorch's context managers cost as much as a small call."""
    earlier = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    torch._C._set_grad_enabled(records_gradients)
    torch._C._set_fwd_grad_enabled(records_tangents)
    return earlier


def _may_need_derivatives(arguments: tuple[Argument, ...]) -> bool:
    if torch._C._are_functorch_transforms_active() or torch._C._len_torch_dispatch_stack():
        return True  # looking for a tangent would show in a trace
    return any(
        (x.requires_grad and torch.is_grad_enabled()) or torch._unpack_dual(x, 0)[1] is not None
        for x in arguments
        if isinstance(x, Tensor)
    )


def _autograd_kernel(name: str, op: Callable[..., Tensor], row: Operator) -> Callable[..., Tensor]:
    """Works as the kernels of PyTorch's own operators do: it records one level of derivatives, and
    leaves the outer levels of torch.func to the dispatcher. torch.library.register_autograd has no
    forward mode, and torch.autograd.Function gives zeros for a nested one."""

    count = len(op._schema.returns)  # type: ignore[attr-defined]

    def grouped(values: Sequence[Argument]) -> list[Argument]:
        """The results as one item, and then the rest."""
        return [values[0] if count == 1 else tuple(values[:count]), *values[count:]]

    def below_autograd(*arguments: Argument) -> Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments)

    def forward(ctx: Context, *inputs: Argument) -> Tensor:
        *arguments, callers_modes = inputs
        modes = _set_modes(*callers_modes)  # for the outer levels
        try:
            y = below_autograd(*arguments)
        finally:
            _set_modes(*modes)
        ctx.set_materialize_grads(False)
        results = [y] if count == 1 else list(y)
        ctx.values = [_like(x) if isinstance(x, Tensor) else x for x in results + arguments]
        if row.keeps_result or row.kept or not row.linear:
            tensors = [each if row.keeps_result else None for each in results]
            tensors += [
                x if isinstance(x, Tensor) and (not row.linear or place in row.kept) else None
                for place, x in enumerate(arguments)
            ]
            ctx.save_for_backward(*tensors)
            ctx.save_for_forward(*tensors)
        return y

    def remembered(ctx: Context) -> list[Argument]:
        """The results, and then the arguments."""
        if row.linear and not (row.keeps_result or row.kept):
            return list(ctx.values)
        pairs = zip(ctx.saved_tensors, ctx.values, strict=True)
        return [other if tensor is None else tensor for tensor, other in pairs]

    def backward(ctx: Context, *dys: Tensor | None) -> tuple[Tensor | None, ...]:
        arguments = grouped(remembered(ctx))[0 if row.keeps_result else 1 :]
        (dy,) = grouped(dys)
        if all(each is None for each in dys):
            return (None,) * len(ctx.needs_input_grad)
        fused = row.gradients and row.gradients(ctx.needs_input_grad, dy, *arguments)
        return tuple(
            (fused[index] if fused else row.gradient(index, dy, *arguments)) if needed else None
            for index, needed in enumerate(ctx.needs_input_grad)
        )

    def jvp(ctx: Context, *tangents: Tensor | None) -> Result:
        if not (ctx.values[0].dtype.is_floating_point or ctx.values[0].dtype.is_complex):
            return None
        with forward_ad._set_fwd_grad_enabled(True):  # for the outer levels
            primals = [
                forward_ad.unpack_dual(x, level=0).primal if isinstance(x, Tensor) else x
                for x in remembered(ctx)
            ]
            terms = [
                row.tangent(index, dx, *grouped(primals))
                for index, dx in enumerate(tangents)
                if dx is not None
            ]
            if count == 1:
                return functools.reduce(torch.add, terms)
            return tuple(functools.reduce(torch.add, each) for each in zip(*terms, strict=True))

    methods = {
        "forward": staticmethod(forward),
        "backward": staticmethod(backward),
        "jvp": staticmethod(jvp),
    }
    function: Any = type(f"isobit_{name}", (torch.autograd.function._SingleLevelFunction,), methods)

    def kernel(*arguments: Argument) -> Tensor:
        if not _may_need_derivatives(arguments):
            return below_autograd(*arguments)
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        with enable_single_level_autograd_function():
            return function.apply(*arguments, modes)

    return kernel


def register(row: Operator) -> None:
    name = _LIBRARY.define(row.schema, tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.isobit, name).default

    def kernel(*arguments: Argument) -> Tensor:
        y = row.result(*arguments)
        modes = _set_modes(False, False)  # or isobit would refuse a tensor that has derivatives
        try:
            row.run(y, *arguments)
        finally:
            _set_modes(*modes)
        return y

    def fake(*arguments: Argument) -> Tensor:
        _check_devices(name, arguments)
        return row.result(*arguments)

    def vmap(_: object, dims: tuple[Any, ...], *arguments: Argument) -> tuple[Tensor, int]:
        is_batched = [isinstance(dim, int) for dim in dims]
        moved = [
            x.movedim(dim, 0) if batched else x
            for x, dim, batched in zip(arguments, dims, is_batched, strict=True)
        ]
        return row.batched(op, is_batched, *moved), 0

    for key in ("CPU", "CUDA"):
        _LIBRARY.impl(name, kernel, key)
    _LIBRARY.impl(name, _autograd_kernel(name, op, row), "Autograd")
    torch.library.register_fake(op, fake, lib=_LIBRARY)
    torch.library.register_vmap(op, vmap, lib=_LIBRARY)
