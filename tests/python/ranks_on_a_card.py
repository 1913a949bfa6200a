"""Run by torchrun on two ranks. Rank 0 has the card, and rank 1 the CPU."""

import datetime

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel

import isobit.torch
import isobit.torch.distributed as ours
import ranks
from reference import assert_same_bits

STEPS = 3


def checkpoints(model, group):
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    for step in range(STEPS):
        ranks.train(model, optimizer, [step], group)
        yield ranks.checkpoint(model, optimizer)


def with_nccl(group, want):
    x = ranks.values(0, 1001, torch.bfloat16).cuda()
    ranks.assert_equal(
        [ours.all_reduce(x.clone(), group), ours.reduce_scatter(x + 1, x, group)], [x, x]
    )
    dist.all_reduce(x, group=group, async_op=True).wait()
    hooked = DistributedDataParallel(ranks.new_model().cuda().eval(), process_group=group)
    hooked.register_comm_hook(group, ours.ddp_hook)
    ranks.backward(hooked, 0)
    ranks.assert_equal(
        [p.grad for p in hooked.parameters()], ranks.mean_gradients(1, torch.float32)
    )
    for wrap in (
        lambda model: DistributedDataParallel(model, process_group=group),
        lambda model: fully_shard(model, mesh=DeviceMesh.from_group(group, "cuda")),
    ):
        *_, last = checkpoints(wrap(ranks.new_model().cuda()), group)
        for a, b in zip(last, want, strict=True):
            assert_same_bits(a, b)
    print("NCCL gave the same weights", flush=True)


@isobit.torch.reproducible()
def main():
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=120))
    nccl = dist.new_group([0], backend="nccl")
    has_card = dist.get_rank() == 0
    for own in checkpoints(ranks.new_model().to("cuda" if has_card else "cpu"), None):
        both = [None, None]
        dist.all_gather_object(both, own)
        for a, b in zip(*both, strict=True):
            assert_same_bits(a, b)
    print(f"rank {dist.get_rank()} held equal weights", flush=True)
    if has_card:
        with_nccl(nccl, own)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
