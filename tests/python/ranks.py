"""Run by torchrun on four ranks, once. Each case runs on subgroups of 1 to 4 of them.

A rank prints "passed CASE RANKS" or a traceback for each, and test_distributed.py reads that.
"""

import copy
import datetime
import sys
import traceback

import ml_dtypes
import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

import isobit
import isobit.torch
import isobit.torch.distributed as ours
import reference
from isobit.torch.distributed import _collectives
from reference import assert_same_bits

CASES = {}
ALONE = []  # the group of just this rank


def case(*sizes):
    def add(function):
        CASES[function.__name__] = function, sizes
        return function

    return add


def to_numpy(x):
    x = x.full_tensor() if isinstance(x, DTensor) else x
    x = x.detach().cpu()
    return (
        x.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
        if x.dtype == torch.bfloat16
        else x.numpy()
    )


def assert_equal(got, want):
    for a, b in zip(got, want, strict=True):
        assert (a is None) == (b is None)
        if a is not None:
            assert_same_bits(to_numpy(a), b if isinstance(b, np.ndarray) else to_numpy(b))


def pairwise(tensors, mean=False):
    x = np.stack([to_numpy(each) for each in tensors])
    wide = x if x.dtype == np.float64 else x.astype(np.float32)
    total = np.asarray(reference.total(wide, 0))
    return np.asarray(total / wide.dtype.type(len(x)) if mean else total).astype(x.dtype)


def values(seed, shape, dtype=torch.float32):
    return torch.from_numpy(np.asarray(np.random.default_rng(seed).normal(size=shape))).to(dtype)


# ---- Collectives ----


@case(1, 2, 3, 4)
def all_reduce_adds_the_ranks_pairwise(group):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(_collectives._SLAB_BYTES, "cpu", 4096)
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
            for shape in [(), (0,), (3,), (7, 5), (5001,)]:
                each = [values(rank, shape, dtype) for rank in range(group.size())]
                for op in (dist.ReduceOp.SUM, dist.ReduceOp.AVG):
                    x = each[group.rank()].t().clone()
                    assert ours.all_reduce(x, group, op=op) is x
                    assert_equal([x.t()], [pairwise(each, mean=op == dist.ReduceOp.AVG)])
    counts = torch.tensor([group.rank() + 1, 2**40])
    assert ours.all_reduce(counts, group).tolist() == [
        sum(range(group.size() + 1)),
        group.size() << 40,
    ]
    zeros = torch.tensor([0.0 if group.rank() else -0.0])
    assert ours.all_reduce(zeros, group, op=dist.ReduceOp.MIN).signbit()


@case(4)
def bfloat16_is_added_in_float32_at_every_length(group):
    for length in (1, 5, 1 << 10, 1 << 22):
        x = torch.full((length,), [256, 1, 1, -256][group.rank()], dtype=torch.bfloat16)
        assert (ours.all_reduce(x, group) == 2).all()


@case(1, 3, 4)
def reduce_scatter_gives_a_piece_of_that_sum(group):
    rank, size = group.rank(), group.size()
    each = [values(r, (size * 5, 2), torch.bfloat16) for r in range(size)]
    want = pairwise(each)
    got = ours.reduce_scatter(torch.empty(5, 2, dtype=torch.bfloat16), each[rank], group)
    assert_equal([got], [want[5 * rank : 5 * rank + 5]])
    cuts = [0, 7, 8][: size - 1]
    pieces = each[rank].tensor_split(cuts)
    got = ours.reduce_scatter(torch.empty_like(pieces[rank]), pieces, group)
    assert_equal([got], [np.split(want, cuts)[rank]])


@case(2, 3)
def ranks_that_disagree_all_raise(group):
    odd, x = group.rank() == 1, torch.ones(6)
    for other, words in [(x[:5], r"\(5,\)"), (x.view(2, 3), r"\(2, 3\)"), (x.int(), "int32")]:
        with pytest.raises(ValueError, match=rf"disagree.*ranks \[1\] have all_reduce.*{words}"):
            ours.all_reduce(other if odd else x, group)
    with pytest.raises(ValueError, match=r"disagree.*does not fit"):
        ours.reduce_scatter(torch.empty(6 // group.size() + odd), x, group)
    with pytest.raises(ValueError, match=r"disagree.*reduce_scatter"):
        ours.reduce_scatter(x[: 6 // group.size()], x, group) if odd else ours.all_reduce(x, group)
    with pytest.raises(ValueError, match=r"disagree.*step 1"):
        list(ours.GradientAccumulator(nn.Linear(1, 1), 4, group=group).share(int(odd)))
    with pytest.raises(TypeError, match="op is PRODUCT"):
        ours.all_reduce(x, group, op=dist.ReduceOp.PRODUCT)
    assert ours.all_reduce(x, group).tolist() == [group.size()] * 6


# ---- Data parallel ----


def new_model(dtype=torch.float32):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(6, 7), nn.Dropout(0.3), nn.GELU(), nn.Linear(7, 2)).to(dtype)
    model.register_buffer("unused", torch.ones(1))
    return model


def wrapped(model, kind, group, **options):
    if kind == "ddp":
        return DistributedDataParallel(model, process_group=group, **options)
    if kind == "fsdp":
        mesh = DeviceMesh.from_group(group, "cpu")
        fully_shard(model[0], mesh=mesh, **options)
        return fully_shard(model, mesh=mesh, **options)
    return model


def backward(model, index, dtype=torch.float32):
    device = next(model.parameters()).device
    model(values(index, (3, 6), dtype).to(device)).square().sum().backward()


def mean_gradients(count, dtype):
    model, each = new_model(dtype).eval(), []
    for index in range(count):
        model.zero_grad()
        backward(model, index, dtype)
        each.append([p.grad for p in model.parameters()])
    return [pairwise(gradients, mean=True) for gradients in zip(*each, strict=True)]


@case(1, 2, 3, 4)
def accumulator_gives_the_pairwise_mean(group):
    for count, dtype in [(2, torch.float32), (8, torch.bfloat16), (23, torch.float32)]:
        want = mean_gradients(count, dtype)
        for kind in ("plain", "ddp", "fsdp"):
            model = wrapped(new_model(dtype).eval(), kind, group)
            backward(model, 99, dtype)  # whose gradients must be dropped
            for index in ours.GradientAccumulator(model, count, group=group).share(0):
                backward(model, index, dtype)
            assert_equal([p.grad for p in model.parameters()], want)


@case(1, 3)
def a_parameter_without_any_gradient_keeps_none(group):
    weights = nn.ParameterList(
        [torch.ones(2), torch.ones(2), torch.ones(2, dtype=torch.complex128)]
    )
    for index in ours.GradientAccumulator(weights, 4, group=group).share(0):
        (weights[2].imag if index == 3 else weights[0]).sum().backward()
    assert weights[1].grad is None
    assert [weights[i].grad.tolist() for i in (0, 2)] == [[0.75] * 2, [0.25j] * 2]


@case(1, 3, 4)
def hooks_give_the_pairwise_mean_of_the_ranks(group):
    want = mean_gradients(group.size(), torch.float32)
    ddp = wrapped(new_model().eval(), "ddp", group, bucket_cap_mb=1e-5)
    ddp.register_comm_hook(group, ours.ddp_hook)
    fsdp = wrapped(new_model().eval(), "fsdp", group)
    ours.register_fsdp_hook(fsdp)
    for model in (ddp, fsdp, ddp, fsdp):
        model.zero_grad()
        backward(model, group.rank())
        assert_equal([p.grad for p in model.parameters()], want)


@case(2)
def fsdp_refuses_what_would_change_the_bits(group):
    model = wrapped(
        new_model(), "fsdp", group, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.bfloat16)
    )
    ours.register_fsdp_hook(model)
    with pytest.raises(TypeError, match=r"set reduce_dtype=torch\.float32"):
        backward(model, 0)
    model = wrapped(new_model(), "fsdp", group)
    steps = ours.GradientAccumulator(model, 4).share(0)
    backward(model, next(steps))
    backward(model, 0)
    with pytest.raises(RuntimeError, match="once in every micro-batch"):
        next(steps)
    with pytest.raises(ValueError, match="fully_shard"):
        ours.register_fsdp_hook(new_model())


@case(1, 2, 3, 4)
def clipping_does_not_depend_on_the_shards(group):
    whole, sharded = new_model(), wrapped(new_model(), "fsdp", group)
    for scale in (1, 1e-3, 1e-25, 1e25):
        for i, (p, shard) in enumerate(zip(whole.parameters(), sharded.parameters(), strict=True)):
            p.grad = values(i, p.shape) * scale
            shard.grad = dist.tensor.distribute_tensor(
                p.grad.clone(), shard.device_mesh, shard.placements
            )
        exact = torch.cat([p.grad.flatten() for p in whole.parameters()]).double()
        norms = [ours.clip_grad_norm_(model.parameters(), 0.5) for model in (sharded, whole)]
        assert_equal(
            [norms[0], *(p.grad for p in sharded.parameters())],
            [norms[1], *(p.grad for p in whole.parameters())],
        )
        got = torch.cat([p.grad.flatten() for p in whole.parameters()]).double()
        torch.testing.assert_close(norms[1].double(), exact.norm(), rtol=1e-6, atol=0)
        torch.testing.assert_close(got, exact * min(1, 0.5 / exact.norm()), rtol=1e-5, atol=0)


# ---- Inside reproducible() ----


def train(model, optimizer, steps, group=None):
    accumulator = ours.GradientAccumulator(model, 8, seed=5, group=group)
    for step in steps:
        for index in accumulator.share(step):
            backward(model, 8 * step + index)
        assert ours.clip_grad_norm_(model.parameters(), 0.1) > 0.1
        optimizer.step()


def checkpoint(model, optimizer):
    """Each parameter with its two moments, whole."""
    moments = ("exp_avg", "exp_avg_sq")
    return [
        to_numpy(x).copy()
        for p in model.parameters()
        for x in (p, *map(optimizer.state[p].get, moments))
    ]


def restore(model, optimizer, saved, steps):
    arrays = iter(saved)
    for p in model.parameters():
        weight, mean, square = (torch.from_numpy(next(arrays).copy()) for _ in range(3))
        if isinstance(p, DTensor):
            weight, mean, square = (
                dist.tensor.distribute_tensor(x, p.device_mesh, p.placements)
                for x in (weight, mean, square)
            )
        p.detach().copy_(weight)
        optimizer.state[p] = {
            "step": torch.tensor(float(steps)),
            "exp_avg": mean,
            "exp_avg_sq": square,
        }


@case(1, 2, 3, 4)
@isobit.torch.reproducible()
def training_gives_one_checkpoint_and_resumes_from_one_rank(group):
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    saved = []
    for step in range(2):
        train(model, optimizer, [step], ALONE[0])
        saved.append(checkpoint(model, optimizer))
    for kind, first in [("plain", 0), ("ddp", 1), ("fsdp", 0), ("fsdp", 1)]:
        model = wrapped(new_model(), kind, group)
        optimizer = torch.optim.AdamW(model.parameters(), 0.01)
        if first:
            restore(model, optimizer, saved[0], 1)
        torch.manual_seed(group.rank())
        train(model, optimizer, range(first, 2), group)
        for got, want in zip(checkpoint(model, optimizer), saved[1], strict=True):
            assert_same_bits(got, want)


@case(1, 3, 4)
@isobit.torch.reproducible()
def torchs_own_collectives_take_the_order(group):
    rank, size = group.rank(), group.size()
    each = [values(r, (size, 50), torch.bfloat16) for r in range(size)]
    want, x = pairwise(each), each[rank]
    summed, reduced, piece, listed = x.clone(), x.clone(), x[0].clone(), x[0].clone()
    dist.all_reduce(summed, group=group, async_op=True).wait()
    dist.reduce(reduced, 0, group=group)
    (getattr(dist, "reduce_scatter_single", None) or dist.reduce_scatter_tensor)(
        piece, x.flatten(), group=group
    )
    dist.reduce_scatter(listed, list(x), group=group)
    assert_equal(
        [summed, reduced, piece, listed], [want, x if rank else want, want[rank], want[rank]]
    )
    partial = DTensor.from_local(x, DeviceMesh.from_group(group, "cpu"), [Partial()])
    assert_equal([partial, partial.redistribute(placements=[Shard(0)])], [want, want])
    count = torch.ones((), dtype=torch.int64)
    dist.all_reduce(count, group=group)
    assert count == size
    with pytest.raises(isobit.torch.NotReproducibleError, match=r"c10d::allreduce_.*PRODUCT"):
        dist.all_reduce(x, dist.ReduceOp.PRODUCT, group)
    for kind in ("ddp", "fsdp") * (size != 3):  # DDP divides before it adds, which 3 would round
        model = wrapped(new_model().eval(), kind, group)
        backward(model, rank)
        assert_equal([p.grad for p in model.parameters()], mean_gradients(size, torch.float32))


class Block(nn.Module):
    def __init__(self, width=16, tokens=11):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(tokens, width), nn.LayerNorm(width)
        self.q, self.k, self.v, self.o = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, 72, bias=False), nn.Linear(72, width, bias=False)
        self.head = nn.Linear(width, tokens)

    def forward(self, tokens):
        x = self.embedding(tokens)
        normed = self.norm(x)
        heads = [f(normed).unflatten(-1, (-1, 4)).transpose(1, 2) for f in (self.q, self.k, self.v)]
        attended = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.o(attended.transpose(1, 2).flatten(2))
        return self.head(x + self.down(nn.functional.gelu(self.up(x))))


@case(1, 2, 4)
def tensor_parallel_gives_the_logits_and_gradients_of_one_rank(group):
    plan = {name: ColwiseParallel() for name in ("q", "k", "v", "up")}
    plan |= {name: RowwiseParallel() for name in ("o", "down")}
    plan["head"] = ColwiseParallel(output_layouts=Replicate())
    plan["embedding"] = RowwiseParallel(input_layouts=Replicate())
    tokens = torch.arange(10).view(2, 5) * 7 % 11
    for dtype, parts in [(torch.float32, 4), (torch.bfloat16, 4), (torch.float32, 1)]:
        with isobit.torch.reproducible(parts=parts):
            torch.manual_seed(0)
            whole = Block().to(dtype)
            cut = parallelize_module(
                copy.deepcopy(whole), DeviceMesh.from_group(group, "cpu"), plan
            )
            results = []
            for model in (cut, whole):
                logits = model(tokens)
                nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten()).backward()
                results.append([logits, *(p.grad for p in model.parameters())])
                results[-1].append(ours.clip_grad_norm_(model.parameters(), 0.1))
            assert_equal(*results)


def main(names):
    torch.set_num_threads(1)
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", timeout=timeout)
    rank = dist.get_rank()
    groups = {size: dist.new_group(list(range(size)), timeout) for size in range(1, 5)}
    ALONE.append([dist.new_group([r], timeout) for r in range(4)][rank])
    for name in names or CASES:
        function, sizes = CASES[name]
        for size in sizes:
            if rank < size:
                try:
                    function(groups[size])
                    print(f"passed {name} {size}\n", end="", flush=True)
                except BaseException:
                    print(
                        f"{name} failed on rank {rank} of {size}:\n{traceback.format_exc()}",
                        flush=True,
                    )
                    raise
        dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1:])
