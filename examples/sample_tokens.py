"""Samples next tokens with the same result on every device, alone or in a batch.

    python examples/sample_tokens.py "The capital of France is" "Once upon a"
    python examples/sample_tokens.py --logits rows.npy --top-p 0.9

GPT-2 needs the packages torch and transformers; a GPU needs torch. The model runs once, and each
device samples from those same logits.
"""

import argparse
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import isobit

MODEL = "openai-community/gpt2"
PROMPTS = ["The capital of France is", "Once upon a", "My favourite food is"]

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


def from_model(prompts: list[str]) -> tuple[Floats, Callable[[int], str]]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    if not all(prompts):
        raise ValueError("a prompt is empty")
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    context = model.config.n_positions
    with torch.no_grad():
        inputs = [
            tokenizer(prompt, return_tensors="pt").input_ids[:, -context:] for prompt in prompts
        ]
        rows = [model(ids).logits[0, -1] for ids in inputs]
    return torch.stack(rows).numpy(), lambda token: repr(tokenizer.decode(token))


def from_file(path: Path) -> Floats:
    with path.open("rb") as file:
        try:
            rows = np.atleast_2d(np.lib.format.read_array(file))
        except ValueError as error:
            raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "fiu":
        raise ValueError(
            f"{path} holds {rows.dtype} {rows.shape}; it needs (rows, vocabulary) numbers"
        )
    return rows.astype(np.float32)


def sample(logits: Floats, seeds: Integers, options: argparse.Namespace, device: str) -> Integers:
    """Some tokens for each row. As a server would, it counts a request's draws as its position."""
    if device != "cpu":
        import torch

        index = int(device.split(":")[1])
        logits, seeds = (torch.from_numpy(x).cuda(index) for x in (logits, seeds))
    draws = [
        isobit.sample(
            logits,
            keys=seeds,
            positions=position,
            temperature=options.temperature,
            top_k=options.top_k,
            top_p=options.top_p,
            min_p=options.min_p,
        ).tolist()
        for position in range(options.draws)
    ]
    return np.transpose(draws)


def compare(logits: Floats, seeds: Integers, options: argparse.Namespace) -> bool:
    print(f"\n{'device':8} {'rows':8} digest of the tokens")
    seen = set()
    for device in isobit.devices():
        batch = sample(logits, seeds, options, device)
        alone = [sample(logits[[i]], seeds[[i]], options, device) for i in range(len(logits))]
        for label, tokens in (("batched", batch), ("alone", np.concatenate(alone))):
            digest = hashlib.sha256(tokens.tobytes()).hexdigest()[:16]
            print(f"{device:8} {label:8} {digest}")
            seen.add(digest)
    print("All are equal." if len(seen) == 1 else "They DIFFER.")
    return len(seen) == 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("prompts", nargs="*", help="texts for GPT-2 to continue")
    parser.add_argument("--logits", type=Path, help="a .npy file of rows, in place of GPT-2")
    parser.add_argument("--save", type=Path, help="write the logits to this .npy file")
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--top-k", type=int, default=0)
    parser.add_argument("--top-p", type=float, default=1.0)
    parser.add_argument("--min-p", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=0, help="the first row's; each next adds 1")
    parser.add_argument("--draws", type=int, default=6, help="tokens to draw for each row")
    options = parser.parse_args()
    if options.draws < 1:
        parser.error("--draws must be positive")
    if options.prompts and options.logits:
        parser.error("give prompts or --logits, not both")
    return options


def main() -> bool:
    options = parse_options()
    show: Callable[[int], str] = str
    if options.logits:
        logits = from_file(options.logits)
        labels = [f"row {i}" for i in range(len(logits))]
    else:
        labels = options.prompts or PROMPTS
        logits, show = from_model(labels)
    if options.save:
        np.save(options.save, logits)
    seeds = options.seed + np.arange(len(logits))
    for label, tokens in zip(labels, sample(logits, seeds, options, "cpu"), strict=True):
        if tokens[0] < 0:
            raise ValueError(f"{label} has a NaN, or no logit above -inf")
        print(f"{label}: {' '.join(show(int(token)) for token in tokens)}")
    return compare(logits, seeds, options)


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except (ImportError, OSError, OverflowError, ValueError) as error:
        sys.exit(f"sample_tokens: {error}")
