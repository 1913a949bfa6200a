"""Holds each line of tests/digests.txt to a reference, so that no digest pins a wrong result."""

from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import isobit
import powers
import reference
import streams
import torch_jax_streams

TESTS = Path(__file__).parents[1]
LINES = [line for line in (TESTS / "digests.txt").read_text().splitlines() if line[:1].isalpha()]

SCAN_INPUTS = {
    "float16": (0xBFFF, 0),
    "bfloat16": (0x87FF, 0x3800),
    "float32": (0x87FFFFFF, 0x38000000),
    "float64": (0x80FFFFFFFFFFFFFF, 0x3F00000000000000),
}


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def near(z, exact, units):
    """Gives z if it is within so many units in the last place of 1, or of itself."""
    assert (
        abs(z - exact) <= units * float(ml_dtypes.finfo(z.dtype).eps) * np.maximum(abs(exact), 1)
    ).all()
    return z


def philox(name, dtype, count, seed, a, b):
    generator, kind = isobit.Generator(seed), streams.working(dtype)
    if name == "uniform":
        return streams.uniform(seed, count, a, b, dtype=dtype)
    if name == "integers":
        return streams.integers(seed, count, int(a), int(b), dtype)
    if name == "normal":
        z = near(generator.normal(count, dtype=kind), streams.normal(seed, count, dtype), 10)
        return (streams.fma if kind is np.float32 else streams.fma64)(z, kind(b), kind(a)).astype(
            dtype
        )
    if name == "truncated_normal":
        z = generator.truncated_normal(count, sigmas=(a, b), dtype=kind)
        return near(z, streams.truncated_normal(seed, count, a, b, dtype), 6).astype(dtype)
    if name == "bernoulli":
        return streams.bernoulli(seed, count, a)
    return streams.words(seed, count, wide=dtype.endswith("64"))


def tensorflow(name, dtype, count, seed, a, b):
    if name == "uniform":
        return streams.tf_uniform(seed, count, a, b, dtype)
    if name == "integers":
        return streams.tf_integers(seed, count, int(a), int(b), dtype)
    z = getattr(isobit.Generator(seed, "tensorflow"), name)(count, dtype=streams.working(dtype))
    near(z, getattr(streams, f"tf_{name}")(seed, count, dtype), 10)
    return streams.tf_scaled(z, *((b, a) if name == "normal" else (1, 0)), dtype)


def xorwow(engine, name, dtype, count, seed):
    amd = engine.startswith("rocrand")
    if name == "bits":
        return streams.xorwow_items(amd, seed, count, 1)
    if name == "uniform":
        return streams.xorwow_uniform(amd, seed, count, dtype)
    z = isobit.Generator(seed, engine).normal(count, dtype=dtype)
    return near(z, streams.xorwow_normal(amd, seed, count, dtype), 16)


def torch(engine, name, dtype, count, seed, a, b):
    card = {"sm_count": 2, "threads_per_sm": 512} if engine == "torch-cuda" else {}
    stream = partial(torch_jax_streams.torch_cuda, capacity=1024)
    want = (stream if card else torch_jax_streams.torch_cpu)(name, dtype, count, seed, a, b)
    if name != "normal":
        return want
    kind = streams.working(dtype)
    z = near(isobit.Generator(seed, engine, **card).normal(count, dtype=kind), want, 16)
    return torch_jax_streams.fused(z, kind(b), kind(a)).astype(dtype)


def jax(name, dtype, count, seed, a, b):
    want = torch_jax_streams.jax(name, dtype, count, seed, a, b)
    if not name.endswith("normal"):
        return want
    cuts = {"sigmas": (a, b)} if name != "normal" else {}
    z = getattr(isobit.Generator(seed, "jax"), name)(count, dtype=dtype, **cuts)
    return near(z, want, 2 if z.itemsize == 2 else 8)


def checked_result(operator, dtype, shape, seed, a, b):
    count = shape[0] * shape[1]
    engine, _, name = operator.rpartition(".")
    if engine.endswith("xorwow"):
        return xorwow(engine, name, dtype, count, seed)
    if engine.startswith("torch"):
        return torch(engine, name, dtype, count, seed, a, b)
    if engine:
        stream = {"philox": philox, "tensorflow": tensorflow, "jax": jax}[engine]
        return stream(name, dtype, count, seed, a, b)
    word = mix(np.arange(count, dtype=np.uint64) | seed << 32).astype(
        f"u{np.dtype(dtype).itemsize}"
    )
    if operator != "powc":
        kept, fixed = SCAN_INPUTS.get(dtype, (word, 0))
        x = (word & kept | fixed).view(dtype).reshape(shape)
        if operator == "matmul":
            return reference.matmul(x, x.T)
        return reference.cumsum(x, int(a), int(b) & 1, int(b) & 2)
    signed = f"i{word.itemsize}"
    x = ((word.view(signed) >> int(b)) + np.ones(1, dtype).view(signed)).view(dtype)
    y = isobit.powc(x, a)
    powers.assert_power(y, x, a)
    return y


@pytest.mark.parametrize("line", LINES)
def test_digest_is_that_of_a_right_result(line):
    operator, dtype, rows, columns, seed, a, b, digest = line.split()
    y = checked_result(operator, dtype, (int(rows), int(columns)), int(seed), float(a), float(b))
    index = np.arange(y.size, dtype=np.uint64)
    assert mix(index << 32 ^ reference.bits_of(y.ravel())).sum() == int(digest, 16)
