"""The fused optimizers. Each takes the steps of torch.optim's form for one tensor, so that all
three forms give the same bits. Unlike PyTorch's, they wait for a GPU."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from isobit.torch._mode.table import Kernel, kernel

Tensors = Sequence[Tensor]


def _gradients(
    grads: Tensors,
    maximize: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> Tensors:
    """None of them, if the step is to be skipped."""
    if found_inf is not None and found_inf.item() == 1:
        return []
    if grad_scale is not None:
        torch._foreach_div_(grads, grad_scale.reshape(()))
    return torch._foreach_neg(grads) if maximize else grads


def _adam(decouples: bool) -> Kernel:
    def step(
        parameters: Tensors,
        grads: Tensors,
        means: Tensors,
        squares: Tensors,
        largest_squares: Tensors,
        steps: Tensors,
        *,
        lr: float,
        beta1: float,
        beta2: float,
        weight_decay: float,
        eps: float,
        amsgrad: bool,
        **options: Any,  # noqa: ANN401
    ) -> None:
        lr, counts = float(lr), torch.stack(steps).tolist()
        for i, grad in enumerate(_gradients(grads, **options)):
            if weight_decay and decouples:
                parameters[i].mul_(1 - lr * weight_decay)
            elif weight_decay:
                grad = grad.add(parameters[i], alpha=weight_decay)
            means[i].lerp_(grad, 1 - beta1)
            square = squares[i].mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
            if amsgrad:
                square = largest_squares[i].clamp_min_(square)
            root = square.sqrt().div_((1 - beta2 ** counts[i]) ** 0.5).add_(eps)
            parameters[i].addcdiv_(means[i], root, value=-lr / (1 - beta1 ** counts[i]))

    return step


kernel("_fused_adam_")(_adam(decouples=False))
kernel("_fused_adamw_")(_adam(decouples=True))


@kernel("_fused_sgd_")
def sgd(
    parameters: Tensors,
    grads: Tensors,
    velocities: Tensors,
    *,
    weight_decay: float,
    momentum: float,
    lr: float,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
    **options: Any,  # noqa: ANN401
) -> None:
    for i, grad in enumerate(_gradients(grads, **options)):
        if weight_decay:
            grad = grad.add(parameters[i], alpha=weight_decay)
        if momentum:
            if is_first_step:
                velocities[i].copy_(grad)
            else:
                velocities[i].mul_(momentum).add_(grad, alpha=1 - dampening)
            grad = grad.add(velocities[i], alpha=momentum) if nesterov else velocities[i]
        parameters[i].add_(grad, alpha=-float(lr))


@kernel("_amp_foreach_non_finite_check_and_unscale_")
def unscale(grads: Tensors, found_inf: Tensor, inverse_scale: Tensor) -> None:
    for grad in grads:
        found_inf.masked_fill_(~grad.isfinite().all(), 1)
        grad.mul_(inverse_scale.reshape(()))


@kernel("_amp_update_scale_")
def update_scale(
    scale: Tensor,
    good_steps: Tensor,
    found_inf: Tensor,
    growth: float,
    backoff: float,
    interval: int,
) -> Tensor:
    failed, grown = (found_inf != 0).view(scale.shape), scale * growth
    is_due = (good_steps + 1 == interval).view(scale.shape)
    good_steps.add_(1).masked_fill_((failed | is_due).view(good_steps.shape), 0)
    return scale.copy_(
        torch.where(failed, scale * backoff, grown.where(is_due & grown.isfinite(), scale))
    )
