"""Translates between a torch.Generator and isobit's saved states, which docs/random.md defines."""

import struct
import sys
import zlib
from typing import Any, TypeAlias

TorchGenerator: TypeAlias = Any

# torch's CPU state: the seed, the words left, whether it is seeded, the next word's number, the
# words as 64 bits each, and a cached normal between two unused ones, with its flag. More follows.
_TORCH_CPU = struct.Struct("<QiiQ624Q8xQ8xi")
_HEAD = struct.Struct("<32s3Q")
_WORDS = struct.Struct("<624I")
_NO_NORMAL = 2**64 - 1


def engine_of(generator: TorchGenerator) -> str:
    torch = sys.modules.get("torch")
    if not (torch and isinstance(generator, torch.Generator)):
        raise TypeError(f"generator is a {type(generator).__name__}; pass a torch.Generator")
    kind = "hip" if generator.device.type == "cuda" and torch.version.hip else generator.device.type
    if kind not in ("cpu", "cuda"):
        raise ValueError(f"the generator is on {kind}; isobit has torch's streams for cpu and cuda")
    return f"torch-{kind}"


def cuda_options(generator: TorchGenerator) -> dict[str, Any]:
    card = sys.modules["torch"].cuda.get_device_properties(generator.device)
    return {
        "offset": generator.get_offset(),
        "sm_count": card.multi_processor_count,
        "threads_per_sm": card.max_threads_per_multi_processor,
    }


def cpu_state(generator: TorchGenerator, fresh: bytes) -> bytes:
    """`fresh` is any state of torch-cpu."""
    seed, left, _, _, *words, normal, cached = _TORCH_CPU.unpack_from(generator.get_state().numpy())
    body = _HEAD.pack(fresh, 625 - left, normal if cached else _NO_NORMAL, seed)
    body += _WORDS.pack(*words)
    return body + struct.pack("<I", zlib.crc32(body))


def hand_over(state: bytes, generator: TorchGenerator) -> None:
    _, position, normal, seed = _HEAD.unpack_from(state)
    if generator.device.type != "cpu":
        generator.manual_seed(seed).set_offset(position)
        return
    theirs, cached = generator.get_state(), normal != _NO_NORMAL
    words = _WORDS.unpack_from(state, _HEAD.size)
    fields = (seed, 625 - position, 1, position, *words, normal * cached, cached)
    _TORCH_CPU.pack_into(theirs.numpy(), 0, *fields)
    generator.set_state(theirs)
