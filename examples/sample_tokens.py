"""Samples next tokens with the same result on every device, alone or in a batch.

    python examples/sample_tokens.py "The capital of France is" "Once upon a"
    python examples/sample_tokens.py --probabilities rows.npy

GPT-2 needs the packages torch and transformers; a GPU needs torch. The model's own output differs
between devices, so it runs once, and each device samples from those same probabilities.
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
Tokens = NDArray[np.int64]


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
        rows = [model(ids).logits[0, -1].softmax(-1) for ids in inputs]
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
    rows = rows.astype(np.float32)
    usable = (np.isfinite(rows) & (rows >= 0)).all(axis=1) & rows.any(axis=1)
    if not usable.all():
        raise ValueError(
            f"row {usable.argmin()} of {path} is not probabilities: finite, >= 0, not all 0"
        )
    return rows


def sample(
    probabilities: Floats, first_row: int, options: argparse.Namespace, device: str
) -> tuple[Floats, Tokens]:
    """The CDFs and tokens of some rows, which need not be the whole batch."""
    # With the largest weight at 1, a low temperature cannot make them all underflow.
    weights = probabilities / probabilities.max(axis=1, keepdims=True)
    if device != "cpu":
        import torch

        weights = torch.from_numpy(weights).contiguous().cuda(int(device.split(":")[1]))
    cdf = isobit.cumsum(isobit.powc(weights, 1 / options.temperature))

    # Each row owns whole blocks of four values, so its draws do not depend on its batch.
    blocks = -(-options.draws // 4)
    generator = isobit.Generator(options.seed, device=device)
    generator.skip(first_row * blocks)
    targets = generator.uniform((len(cdf), 4 * blocks))[:, : options.draws] * cdf[:, -1:]

    # The CDF never falls, and a zero never moves it, so no token of probability 0 is found.
    if device != "cpu":
        return cdf.cpu().numpy(), torch.searchsorted(cdf, targets, right=True).cpu().numpy()
    return cdf, np.array(
        [row.searchsorted(t, "right") for row, t in zip(cdf, targets, strict=True)]
    )


def digest(parts: list[Floats] | list[Tokens]) -> str:
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]


def compare(probabilities: Floats, options: argparse.Namespace) -> bool:
    print(f"\n{'device':8} {'rows':8} {'CDF bits':17} tokens")
    seen = set()
    for device in isobit.devices():
        batch = [sample(probabilities, 0, options, device)]
        alone = [sample(row[None], i, options, device) for i, row in enumerate(probabilities)]
        for label, results in (("batched", batch), ("alone", alone)):
            digests = digest([cdf for cdf, _ in results]), digest([tokens for _, tokens in results])
            print(f"{device:8} {label:8} {digests[0]}  {digests[1]}")
            seen.add(digests)
    print("All are equal." if len(seen) == 1 else "They DIFFER.")
    return len(seen) == 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("prompts", nargs="*", help="texts for GPT-2 to continue")
    parser.add_argument("--probabilities", type=Path, help="a .npy file of rows, in place of GPT-2")
    parser.add_argument("--save", type=Path, help="write the probabilities to this .npy file")
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=6, help="tokens to draw for each row")
    options = parser.parse_args()
    if not options.temperature > 0 or options.temperature == np.inf or options.draws < 1:
        parser.error("--temperature and --draws must be positive and finite")
    if options.prompts and options.probabilities:
        parser.error("give prompts or --probabilities, not both")
    return options


def main() -> bool:
    options = parse_options()
    show: Callable[[int], str] = str
    if options.probabilities:
        probabilities = from_file(options.probabilities)
        labels = [f"row {i}" for i in range(len(probabilities))]
    else:
        labels = options.prompts or PROMPTS
        probabilities, show = from_model(labels)
    if options.save:
        np.save(options.save, probabilities)
    for label, tokens in zip(labels, sample(probabilities, 0, options, "cpu")[1], strict=True):
        print(f"{label}: {' '.join(show(int(token)) for token in tokens)}")
    return compare(probabilities, options)


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"sample_tokens: {error}")
