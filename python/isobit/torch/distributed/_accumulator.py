"""Averages gradients over micro-batches, in an order that no number of ranks changes."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor
from torch.nn.parallel import DistributedDataParallel

import isobit
from isobit import _checks
from isobit.torch.distributed._hooks import fsdp_modules, install_reducers
from isobit.torch.distributed._pairwise import PairwiseSum, working
from isobit.torch.distributed._ranks import Group, Ranks, described


def local(x: Tensor) -> Tensor:
    """This rank's part, which shares its memory, as real numbers."""
    x = x.detach().to_local() if isinstance(x, DTensor) else x.detach()
    return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x


def _blocks(count: int, ranks: int) -> Iterator[tuple[int, range]]:
    """Deals out `count` micro-batches: gives each length of block, with the ranks that take one.

    A rank has a block for each set bit of its even share. The longest blocks come first, so all are
    aligned, and a rank's own PairwiseSum ends with just their totals.
    """
    share, longer = divmod(count, ranks)
    for bit in reversed(range((share + 1).bit_length())):
        terms = 1 << bit
        takers = range(0 if (share + 1) & terms else longer, ranks if share & terms else longer)
        if takers:
            yield terms, takers


class _FlatSum:
    """Sums the gradients of some parameters as one vector.

    After the gradients comes a 1 for each parameter that had one, and then padding.
    """

    def __init__(self, parameters: list[Tensor], ranks: Ranks) -> None:
        self.parameters, self.ranks = parameters, ranks
        self.lengths = [local(p).numel() for p in parameters] + [len(parameters)]
        self.lengths.append(-sum(self.lengths) % ranks.size)
        self.like = local(parameters[0]).new_empty(0, dtype=working(local(parameters[0]).dtype))
        self.sum = PairwiseSum()

    def take_gradients(self) -> None:
        flat = self.like.new_empty(sum(self.lengths))
        *pieces, present, padding = flat.split(self.lengths)
        present.copy_(torch.tensor([float(p.grad is not None) for p in self.parameters]))
        padding.zero_()
        for piece, parameter in zip(pieces, self.parameters, strict=True):
            gradient, parameter.grad = parameter.grad, None
            if gradient is None:
                piece.fill_(-0.0)
                continue
            if isinstance(gradient, DTensor):
                gradient = gradient.redistribute(placements=parameter.placements)
            gradient = local(gradient.to_dense() if gradient.is_sparse else gradient)
            piece.view(gradient.shape).copy_(gradient)
        self.sum.add(flat)

    def set_mean(self, count: int) -> None:
        ranks, piece = self.ranks, PairwiseSum()
        lengths = [sum(self.lengths) // ranks.size] * ranks.size
        for terms, takers in _blocks(count, ranks.size):
            total = self.sum.totals.pop(0) if ranks.rank in takers else self.like
            piece.add_rows(ranks.scatter(total, lengths, takers)(), terms)
        mean = ranks.gather(self.like.new_empty(sum(self.lengths)), piece.take_mean())()
        *pieces, present, _ = mean.split(self.lengths)
        for values, parameter, share in zip(pieces, self.parameters, present.tolist(), strict=True):
            if share:
                parameter.grad = torch.empty_like(parameter, requires_grad=False)
                gradient = local(parameter.grad)
                gradient.copy_(values.view(gradient.shape))


class GradientAccumulator:
    """Sets each gradient to its mean over a step's micro-batches, however many ranks share them.

        accumulator = GradientAccumulator(model, micro_batches=8, seed=1)
        for index in accumulator.share(step):
            loss_of(model, step, index).backward()

    `model` is a plain module with the same weights on each rank, or is under DDP or FSDP2.
    `group` has the ranks that share the micro-batches; DDP and FSDP2 have their own.
    `seed` keys the random draws within a micro-batch, together with its step and index.
    """

    def __init__(
        self, model: nn.Module, micro_batches: int, *, seed: int = 0, group: Group = None
    ) -> None:
        self._model = model
        self._count = _checks.integer("micro_batches", micro_batches, 1, 2**24)
        self._seed = np.array([_checks.integer("seed", seed, 0, 2**64 - 1)], np.uint64)
        self._parameters = list(model.parameters())
        self._reducers = install_reducers(model) if fsdp_modules(model) else []
        own = getattr(model, "process_group", None) if self._is_ddp else None
        if self._reducers:
            sharded = next(p for p in self._parameters if isinstance(p, DTensor))
            own = sharded.device_mesh.get_group(0)
        self._ranks = Ranks(group if own is None else own)

    @property
    def _is_ddp(self) -> bool:
        return isinstance(self._model, DistributedDataParallel)

    def share(self, step: int) -> Iterator[int]:
        """Gives the index of each micro-batch that this rank is to run backward on.

        When the loop ends, each `.grad` is the mean over all ranks' micro-batches. Earlier
        gradients are dropped. With DDP or FSDP2, a rank may also get an index that is another's, so
        that it joins their collectives. Its gradient is then ignored.
        """
        step = _checks.integer("step", step, 0, 2**39 - 1)
        trained = [p for p in self._parameters if p.requires_grad]
        self._ranks.agree(
            f"step {step} of {self._count} micro-batches, seed {self._seed[0]}, "
            f"parameters {', '.join(map(described, trained))}"
        )
        self._drop_gradients()
        if self._reducers and self._ranks.size > 1:  # FSDP2 calls no reducer on one rank
            yield from self._share_shards(step)
        else:
            with self._model.no_sync() if self._is_ddp else contextlib.nullcontext():
                yield from self._share_replicas(step, trained)

    def _drop_gradients(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def _keyed(self, step: int, index: int) -> Iterator[int]:
        """Gives the index, while PyTorch's generators are seeded for that micro-batch."""
        position = np.array([step << 24 | index])
        key = int(isobit.keyed.bits(1, keys=self._seed, positions=position, dtype="uint64")[0])
        cards = sorted({p.device.index for p in self._parameters if p.is_cuda})
        with torch.random.fork_rng(devices=cards):
            torch.default_generator.manual_seed(key)
            for card in cards:
                torch.cuda.default_generators[card].manual_seed(key)
            yield index

    def _share_replicas(self, step: int, trained: list[Tensor]) -> Iterator[int]:
        by_dtype = defaultdict(list)
        for parameter in trained:
            by_dtype[working(local(parameter).dtype)].append(parameter)
        sums = [_FlatSum(parameters, self._ranks) for parameters in by_dtype.values()]
        first, rank = 0, self._ranks.rank
        for terms, takers in _blocks(self._count, self._ranks.size):
            for offset in range(terms if rank in takers else 0):
                yield from self._keyed(step, first + takers.index(rank) * terms + offset)
                for each in sums:
                    each.take_gradients()
            first += terms * len(takers)
        if rank >= self._count and self._is_ddp:  # whose forward may broadcast its buffers
            yield from self._keyed(step, self._count - 1)
            self._drop_gradients()
        for each in sums:
            each.set_mean(self._count)

    def _share_shards(self, step: int) -> Iterator[int]:
        try:
            for reducer in self._reducers:
                reducer.start(self._count)
            for turn, first in enumerate(range(0, self._count, self._ranks.size), 1):
                yield from self._keyed(step, min(first + self._ranks.rank, self._count - 1))
                if any(reducer.calls not in (0, turn) for reducer in self._reducers):
                    raise RuntimeError(
                        "each FSDP2 module must reduce its gradients once in every micro-batch"
                    )
            if not any(reducer.calls for reducer in self._reducers):
                raise RuntimeError("FSDP2 reduced no gradients; leave its gradient sync on")
        finally:
            for reducer in self._reducers:
                reducer.start(None)
