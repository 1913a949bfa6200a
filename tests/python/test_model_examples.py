"""The examples that run language models."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import isobit
import sample_reference

ROOT = Path(__file__).parents[2]
BUILD = Path(isobit.__file__).parents[2]

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture
def models(torch):
    pytest.importorskip("transformers")
    import torch_models

    return torch_models


def run(program, *words, **settings):
    command = [BUILD / program, *map(str, words)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_little_model_learns_and_prints_what_the_readme_shows():
    status, text = run("little_model", ISOBIT_NUM_THREADS="3")
    assert status == 0, text
    first, last = map(float, re.findall(r"steps: (.*)", text)[:2])
    assert abs(first - np.log(128)) < 0.2
    assert last < 0.3
    assert set(re.findall(r"^  .*", text, re.MULTILINE)) <= set(
        (ROOT / "README.md").read_text().splitlines()
    )


def test_gpt2_in_c_samples_from_the_logits_of_transformers(torch, models, tmp_path):
    model = models.build("gpt2", n_embd=128)
    model.save_pretrained(tmp_path)
    file = tmp_path / "model.safetensors"
    status, text = run("gpt2", file, 7, 20, 5, 9, 2)
    assert status == 0, text
    [tokens] = {tuple(map(int, line.split())) for line in re.findall("tokens:(.*)", text)}
    logits = model(torch.tensor([tokens])).logits.detach().numpy()[0, 2:-1]
    want, _ = sample_reference.sample(logits, keys=7, positions=np.arange(3, 23))
    assert tokens == (5, 9, 2, *want)

    assert "96 is not a whole number" in run("gpt2", file, 7, 1, 96)[1]
    assert "more tokens than the model has places" in run("gpt2", file, 7, 64, 5)[1]
    assert "cannot be opened" in run("gpt2", tmp_path / "config.json", 7, 1, 5)[1]
    file.write_bytes(file.read_bytes()[:-4])
    assert run("gpt2", file, 7, 1, 5) == (1, "cpu\nwte.weight cannot be read\n")


class Tokenizer:
    def encode(self, text, **options):
        return [(ord(letter) - 32) % 96 for letter in text]

    def decode(self, tokens, **options):
        return bytes(token + 32 for token in tokens).decode()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_compressor_reads_on_a_cpu_what_any_device_wrote(torch, models, torch_device, dtype):
    import isobit.torch

    example = runpy.run_path(ROOT / "examples/compress.py")
    compress, decompress = example["compress"], example["decompress"]
    with isobit.torch.reproducible(), torch.no_grad():
        writer, reader = (
            models.build("llama", getattr(torch, dtype), device, max_position_embeddings=32)
            for device in (torch_device, "cpu")
        )
        for text in (
            b"",
            b"a",
            b"Three blocks of tokens, which are read back one token at a time. " + b"~" * 9,
        ):
            data = compress(writer, Tokenizer(), text)
            assert decompress(reader, Tokenizer(), data) == text
        with pytest.raises(ValueError, match="damaged"):
            decompress(reader, Tokenizer(), data[:12] + bytes([data[12] ^ 1]) + data[13:])
        with pytest.raises(ValueError, match="would change"):
            compress(writer, Tokenizer(), b"\n")


def test_the_range_coder_comes_within_two_bytes_of_the_entropy(torch, models):
    example = runpy.run_path(ROOT / "examples/compress.py")
    bounds = np.array([0, 1, 2**30, 2**32 - 1, 2**32])
    tokens = np.random.default_rng(0).choice(4, 5000, p=[0.01, 0.24, 0.74, 0.01])
    encoder = example["Encoder"]()
    for token in tokens:
        encoder.put(*bounds[token : token + 2].tolist(), 2**32)
    data = encoder.finish()
    assert len(data) <= -np.log2(np.diff(bounds)[tokens] / 2**32).sum() / 8 + 2
    decoder = example["Decoder"](data)
    assert [decoder.take(torch.from_numpy(bounds)) for _ in tokens] == tokens.tolist()
