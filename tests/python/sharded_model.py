"""Run by torchrun. However a model is sharded, its weights must be those of the reference."""

import math
from functools import partial

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.tensor import Partial, Replicate, Shard, empty
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module

import isobit
import streams
from isobit.torch import init_, init_flat_
from reference import assert_same_bits


def check(tensors):
    """Each was drawn in turn from one generator."""
    position = 0
    for tensor in tensors:
        want = streams.uniform(7, tensor.numel(), -1, 1, position)
        assert_same_bits(tensor.detach().clone().numpy().ravel(), want)
        position += math.ceil(tensor.numel() / 4)


def check_drawn(tensors):
    generator = isobit.Generator(7)
    check([init_(tensor, generator.uniform, low=-1).full_tensor() for tensor in tensors])


def model():
    return torch.nn.Sequential(torch.nn.Linear(7, 10), torch.nn.Linear(10, 3))


def main():
    dist.init_process_group("gloo")
    ranks = dist.get_world_size()
    line = init_device_mesh("cpu", (ranks,))
    grid = init_device_mesh("cpu", (-(-ranks // 2), min(ranks, 2)), mesh_dim_names=("dp", "tp"))
    for mesh, placements in [
        (line, [Shard(0)]),
        (line, [Shard(1)]),
        (grid, [Shard(1), Shard(0)]),
        (grid, [Shard(0), Shard(0)]),
        (grid, [Replicate(), Shard(1)]),
    ]:
        shapes = [(5, 7), (1, 3), (9, 2, 3)]  # uneven, and some ranks hold nothing
        check_drawn([empty(shape, device_mesh=mesh, placements=placements) for shape in shapes])
    with pytest.raises(ValueError, match="one block"):
        check_drawn([empty(4, device_mesh=line, placements=[Partial()])])

    check_drawn(fully_shard(model(), mesh=line).parameters())
    both = parallelize_module(model(), grid["tp"], {"0": ColwiseParallel()})
    check_drawn(fully_shard(both, mesh=grid["dp"]).parameters())

    shapes = [weight.shape for weight in model().parameters()]
    wrapped = FullyShardedDataParallel(model(), device_id=torch.device("cpu"))
    (flat,) = wrapped.parameters()
    draw = partial(isobit.Generator(7).uniform, low=-1)
    init_flat_(flat, dist.get_rank() * len(flat), [(shape, draw) for shape in shapes])
    with FullyShardedDataParallel.summon_full_params(wrapped):
        assert [weight.shape for weight in wrapped.parameters()] == shapes
        check(wrapped.parameters())
    print(f"rank {dist.get_rank()} holds the right weights", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
