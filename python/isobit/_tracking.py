"""Refuses an array that PyTorch or JAX is tracking.

They cannot see the library's work, so a derivative or a trace would leave that work out.
"""

import sys
from typing import Any


def _is_tracing(torch: Any) -> bool:  # noqa: ANN401
    """Other dispatch modes, such as a counter of operations, run what they see and do no harm."""
    keys = torch._C._TorchDispatchModeKey
    return bool(
        torch.jit.is_tracing()
        or (
            torch._C._len_torch_dispatch_stack()
            and any(map(torch._C._get_dispatch_mode, (keys.PROXY, keys.FAKE, keys.FUNCTIONAL)))
        )
        or torch._ops._len_torch_dispatch_stack_pre_dispatch()
    )


def _is_below_autograd(torch: Any) -> bool:  # noqa: ANN401
    """As a kernel of PyTorch's dispatcher is. Autograd has then recorded the operator."""
    autograd = torch._C.DispatchKey.AutogradFunctionality
    return bool(torch._C._dispatch_tls_is_dispatch_key_excluded(autograd))


def refuse(name: str, value: object) -> None:
    jax, torch = sys.modules.get("jax"), sys.modules.get("torch")
    if jax and isinstance(value, jax.core.Tracer):
        raise TypeError(
            f"{name} is being traced; use isobit.jax, and keep options such as an axis static"
        )
    if not (torch and isinstance(value, torch.Tensor)):
        return
    if value.requires_grad and torch.is_grad_enabled() and not _is_below_autograd(torch):
        raise ValueError(
            f"{name} requires grad, and isobit records no gradients; "
            f"use isobit.torch, {name}.detach() or torch.no_grad()"
        )
    if torch._C._functorch.is_functorch_wrapped_tensor(value) or (
        torch._C._functorch.is_legacy_batchedtensor(value)
    ):
        raise TypeError(f"{name} is inside vmap or another torch.func transform; use isobit.torch")
    if _is_tracing(torch):
        raise TypeError(
            f"{name} is being traced, and the trace cannot see isobit; use isobit.torch"
        )
    unpack = torch.autograd.forward_ad.unpack_dual
    if torch._C._is_fwd_grad_enabled() and unpack(value).tangent is not None:
        raise ValueError(f"{name} has a tangent, which isobit would drop; use isobit.torch")
