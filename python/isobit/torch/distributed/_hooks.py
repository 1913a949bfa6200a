"""Makes DDP and FSDP2 average their gradients pairwise."""

from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import Tensor, nn

from isobit.torch.distributed._collectives import Op, all_reduce
from isobit.torch.distributed._pairwise import PairwiseSum, working
from isobit.torch.distributed._ranks import Group, Ranks, described


def ddp_hook(group: Group, bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    """For `model.register_comm_hook(group, ddp_hook)`. The buckets then do not affect the bits."""
    mean = all_reduce(bucket.buffer(), group, op=dist.ReduceOp.AVG)
    future: torch.futures.Future[Tensor] = torch.futures.Future(
        devices=[mean.device] if mean.is_cuda else None
    )
    future.set_result(mean)
    return future


class ShardReducer:
    """One FSDP2 module's reduce-scatter. Each call brings a micro-batch from each rank, in order.

    FSDP2 adds each call's output to the gradient. So until the last micro-batch has come, the
    output is -0, which changes nothing.
    """

    def __init__(self, parameter_dtypes: set[torch.dtype]) -> None:
        self.parameter_dtypes = parameter_dtypes
        self.start(None)

    def start(self, micro_batches: int | None) -> None:
        """None stands for one on each rank."""
        self.micro_batches = micro_batches
        self.calls = 0
        self.sum = PairwiseSum()

    def allocate(self, size: Sequence[int], *, dtype: torch.dtype, device: torch.device) -> Tensor:
        return torch.empty(tuple(size), dtype=dtype, device=device)

    def __call__(
        self,
        output_tensor: Tensor,
        input_tensor: Tensor,
        group: Group,
        op: Op,
        async_op: bool = False,
    ) -> None:
        ranks = Ranks(group)
        ranks.agree(f"FSDP2 gradients of {described(input_tensor)}")
        for dtype in self.parameter_dtypes:
            if input_tensor.dtype not in (dtype, working(dtype)):
                raise TypeError(
                    f"FSDP2 reduces {dtype} parameters' gradients in {input_tensor.dtype}, so it "
                    f"would round them otherwise on one rank; set reduce_dtype={working(dtype)}"
                )
        self.calls += 1
        count = self.micro_batches or ranks.size
        senders = range(min(ranks.size, count - self.sum.count))
        self.sum.add_rows(ranks.scatter(input_tensor, [len(output_tensor)] * ranks.size, senders)())
        if self.sum.count < count:
            output_tensor.fill_(-0.0)
        else:
            output_tensor.copy_(self.sum.take_mean())


def fsdp_modules(model: nn.Module) -> list[nn.Module]:
    return [module for module in model.modules() if hasattr(module, "set_gradient_divide_factor")]


def install_reducers(model: nn.Module) -> list[ShardReducer]:
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    for name, parameter in trained.items():
        if not fsdp_modules(model) or not hasattr(parameter, "placements"):
            raise ValueError(f"{name} is not sharded; call fully_shard on the whole model first")
        if parameter.placements[0].is_replicate():
            raise ValueError(
                f"{name} is replicated, as in HSDP; shard over a mesh of one dimension"
            )
    reducers = []
    for module in fsdp_modules(model):
        reducers.append(ShardReducer({p.dtype for p in module.parameters() if p.requires_grad}))
        module.set_custom_reduce_scatter(reducers[-1])
        module.set_gradient_divide_factor(1.0)
        module.set_force_sum_reduction_for_comms(True)
    return reducers


def register_fsdp_hook(model: nn.Module) -> None:
    """Does for a model that `fully_shard` has sharded what `ddp_hook` does for DDP."""
    install_reducers(model)
