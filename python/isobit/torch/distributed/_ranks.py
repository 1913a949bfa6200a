"""Moves bytes among the ranks of a process group. No arithmetic is left to the backend."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor

Group: TypeAlias = Any  # a ProcessGroup, or None for the default one
Pending: TypeAlias = Callable[[], Tensor]  # waits for a transfer, and gives what it brought

_TEXT_BYTES = 128


def described(x: Tensor) -> str:
    kind = str(x.dtype) if x.layout == torch.strided else f"{x.layout} {x.dtype}"
    return f"{kind.replace('torch.', '')} {tuple(x.shape)}"


def _bytes(x: Tensor) -> Tensor:
    """Not every backend takes every dtype."""
    return x.reshape(-1).view(torch.uint8) if x.numel() else x.new_empty(0, dtype=torch.uint8)


class Ranks:
    """Without torch.distributed, the default group is this process alone."""

    def __init__(self, group: Group) -> None:
        self.group = group
        self.connected = group is not None or dist.is_initialized()
        self.rank: int = dist.get_rank(group) if self.connected else 0
        if self.rank < 0:
            raise ValueError(f"rank {dist.get_rank()} is not in this group")
        self.size: int = dist.get_world_size(group) if self.connected else 1
        pairs = dist.get_backend_config(group).split(",") if self.connected else []
        self._backends = dict(pair.split(":") for pair in pairs)

    def carrier(self, device: torch.device) -> torch.device:
        """Gloo would copy to the CPU anyway. This way, its ranks may differ in their devices."""
        if not self.connected:
            return device
        if "cpu" not in self._backends:
            return device if device.type == "cuda" else torch.device("cuda")
        return torch.device("cpu") if self._backends.get(device.type, "gloo") == "gloo" else device

    def agree(self, call: str) -> None:
        """Raises on every rank, unless all are about to make the same call."""
        text = call.encode()
        if len(text) > _TEXT_BYTES:
            text = (
                text[: _TEXT_BYTES - 20] + b"... " + hashlib.sha256(text).hexdigest()[:16].encode()
            )
        own = torch.frombuffer(bytearray(text.ljust(_TEXT_BYTES)), dtype=torch.uint8)
        texts = self.gather(own.new_empty(self.size, _TEXT_BYTES), own)().numpy()
        if (texts != texts[0]).any():
            callers = defaultdict(list)
            for rank, row in enumerate(texts):
                callers[row.tobytes().decode(errors="replace").strip()].append(rank)
            calls = "; ".join(f"ranks {ranks[:8]} have {text}" for text, ranks in callers.items())
            raise ValueError(f"the ranks disagree: {calls}")

    def scatter(
        self, flat: Tensor, lengths: Sequence[int], senders: range, room: Tensor | None = None
    ) -> Pending:
        """Each sender cuts `flat` into a piece for each rank. This rank gets a row from each.

        Other ranks' `flat` only gives the dtype and device. `room` is a buffer on the carrier.
        """
        shape = len(senders), lengths[self.rank]
        if not self.connected:
            return lambda: flat.view(shape)
        device, sends = self.carrier(flat.device), self.rank in senders
        room = flat.new_empty(math.prod(shape), device=device) if room is None else room
        rows = room[: math.prod(shape)].view(shape)
        work = dist.all_to_all_single(
            _bytes(rows),
            _bytes((flat if sends else flat[:0]).to(device)),
            [shape[1] * flat.itemsize * (rank in senders) for rank in range(self.size)],
            [length * flat.itemsize * sends for length in lengths],
            group=self.group,
            async_op=True,
        )

        def wait() -> Tensor:
            work.wait()
            return rows.to(flat.device)

        return wait

    def gather(self, whole: Tensor, piece: Tensor, room: Tensor | None = None) -> Pending:
        """Fills the contiguous `whole` with each rank's piece."""
        if not self.connected:
            return lambda: whole.copy_(piece.view(whole.shape))
        device = self.carrier(whole.device)
        carried = whole if device == whole.device else torch.empty_like(whole, device=device)
        if room is not None and room.is_cpu:  # gloo's own gather would allocate a buffer
            call = dist.all_to_all_single
            piece = room[: whole.numel()].view(self.size, -1).copy_(piece)
        else:
            call = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
        work = call(_bytes(carried), _bytes(piece.to(device)), group=self.group, async_op=True)

        def wait() -> Tensor:
            work.wait()
            return whole if carried is whole else whole.copy_(carried)

        return wait
