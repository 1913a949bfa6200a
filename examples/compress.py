"""Compresses text with a language model and a range coder.

Compressing takes one prefill for each block of tokens. Decompressing goes token by token, on any
device. That works only if both get the same probabilities, bit for bit.

    python examples/compress.py compress notes.txt notes.lm --device cuda
    python examples/compress.py decompress notes.lm notes.txt --device cpu
"""

import argparse
import struct
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

import isobit.torch

Model = Any
Tokenizer = Any

BLOCK = 1024  # the model starts afresh after this many tokens, or when it has no more places
HEAD = struct.Struct("<II")  # the number of tokens, and the text's CRC-32
FULL, SHORT = 2**64, 2**56  # the coder's range starts so, and gives up a byte when it gets so


def bounds(logits: torch.Tensor) -> torch.Tensor:
    """Token t owns the integers from bounds[t] up to bounds[t + 1]. Each has at least one."""
    counts = (logits.float().softmax(-1) * 2**32).long() + 1
    return torch.nn.functional.pad(counts.cumsum(-1), (1, 0))


class Encoder:
    def __init__(self) -> None:
        self.digits, self.low, self.range = bytearray(), 0, FULL

    def put(self, start: int, end: int, total: int) -> None:
        unit = self.range // total
        self.range = unit * (end - start)
        self._raise(unit * start)
        while self.range < SHORT:
            self.digits.append(self.low // SHORT)
            self.low, self.range = self.low % SHORT << 8, self.range << 8

    def _raise(self, amount: int) -> None:
        carry, self.low = divmod(self.low + amount, FULL)
        place = len(self.digits)
        while carry:
            place -= 1
            carry, self.digits[place] = divmod(self.digits[place] + 1, 256)

    def finish(self) -> bytes:
        """One more byte lies within the range, since the decoder reads zeros past the end."""
        self._raise(SHORT - 1)
        return bytes([*self.digits, self.low // SHORT])


class Decoder:
    def __init__(self, data: bytes) -> None:
        self.digits = iter(data[8:])
        self.offset, self.range = int.from_bytes(data[:8].ljust(8, b"\0"), "big"), FULL

    def take(self, bounds: torch.Tensor) -> int:
        total = int(bounds[-1])
        unit = self.range // total
        token = int((bounds <= min(self.offset // unit, total - 1)).sum()) - 1
        start, end = bounds[token : token + 2].tolist()
        self.offset, self.range = self.offset - unit * start, unit * (end - start)
        if self.offset >= self.range:
            raise ValueError("the data is damaged, or another model made it")
        while self.range < SHORT:
            self.offset, self.range = self.offset << 8 | next(self.digits, 0), self.range << 8
        return token


def _blocks(model: Model, count: int) -> list[range]:
    size = min(BLOCK, model.config.max_position_embeddings)
    return [range(count)[first : first + size] for first in range(0, count, size)]


def encode(model: Model, tokens: Sequence[int]) -> bytes:
    encoder = Encoder()
    for block in _blocks(model, len(tokens)):
        ids = torch.tensor([model.config.bos_token_id, *tokens[block.start : block.stop]])
        ids = ids.to(model.device)
        rows = bounds(model(ids[None, :-1]).logits[0])
        places = torch.stack([ids[1:], ids[1:] + 1, torch.full_like(ids[1:], rows.shape[1] - 1)], 1)
        for start, end, total in rows.gather(1, places).tolist():
            encoder.put(start, end, total)
    return encoder.finish()


def decode(model: Model, data: bytes, count: int) -> list[int]:
    decoder, tokens = Decoder(data), []
    for block in _blocks(model, count):
        token, cache = model.config.bos_token_id, transformers.DynamicCache()
        for _ in block:
            ids = torch.tensor([[token]], device=model.device)
            token = decoder.take(bounds(model(ids, past_key_values=cache).logits[0, 0]))
            tokens.append(token)
    return tokens


def compress(model: Model, tokenizer: Tokenizer, text: bytes) -> bytes:
    tokens = tokenizer.encode(text.decode(), add_special_tokens=False)
    if tokenizer.decode(tokens, clean_up_tokenization_spaces=False).encode() != text:
        raise ValueError("the model's tokenizer would change this text")
    return HEAD.pack(len(tokens), zlib.crc32(text)) + encode(model, tokens)


def decompress(model: Model, tokenizer: Tokenizer, data: bytes) -> bytes:
    if len(data) <= HEAD.size:
        raise ValueError("the data is cut short")
    count, checksum = HEAD.unpack_from(data)
    tokens = decode(model, data[HEAD.size :], count)
    text: bytes = tokenizer.decode(tokens, clean_up_tokenization_spaces=False).encode()
    if zlib.crc32(text) != checksum:
        raise ValueError("the data is damaged, or another model made it")
    return text


def main() -> None:
    actions = {"compress": compress, "decompress": decompress}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=actions)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    try:
        source = options.source.read_bytes()
        with isobit.torch.reproducible(), torch.no_grad():
            tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
            model = transformers.AutoModelForCausalLM.from_pretrained(
                options.model, dtype="float32"
            )
            target = actions[options.action](model.to(options.device), tokenizer, source)
        options.target.write_bytes(target)
    except (OSError, ValueError) as error:
        sys.exit(f"{options.source}: {error}")
    print(f"{len(source)} bytes became {len(target)}")


if __name__ == "__main__":
    main()
