"""Holds each line of tests/digests.txt to a reference, so that no digest pins a wrong result."""

from pathlib import Path

import numpy as np
import pytest

import isobit
import reference

TESTS = Path(__file__).parents[1]
LINES = [line for line in (TESTS / "digests.txt").read_text().splitlines() if line[:1].isalpha()]


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def checked_result(operator, shape, seed, a, b):
    count = shape[0] * shape[1]
    if operator == "uniform":
        return reference.uniform(seed, count, a, b)
    if operator == "normal":
        z = isobit.Generator(seed).normal(count)
        np.testing.assert_allclose(z, reference.normal(seed, count), rtol=0, atol=1.5e-6)
        return reference.fma(z, np.float32(b), np.float32(a))
    word = mix(np.arange(count, dtype=np.uint64) | seed << 32).astype(np.uint32)
    if operator == "cumsum":
        x = (word & 0x87FFFFFF | 0x38000000).view(np.float32).reshape(shape)
        return reference.cumsum(x, int(a), int(b) & 1, int(b) & 2)
    x = ((word.view(np.int32) >> int(b)) + 0x3F800000).view(np.float32)
    y = isobit.powc(x, a)
    reference.assert_power(y, x, a)
    return y


@pytest.mark.parametrize("line", LINES)
def test_digest_is_that_of_a_right_result(line):
    operator, rows, columns, seed, a, b, digest = line.split()
    y = checked_result(operator, (int(rows), int(columns)), int(seed), float(a), float(b))
    index = np.arange(y.size, dtype=np.uint64)
    assert mix(index << 32 | y.ravel().view(np.uint32)).sum() == int(digest, 16)


def test_philox_gives_tensorflows_words_across_a_carry():
    lines = (TESTS / "vectors" / "tensorflow.txt").read_text().splitlines()
    at = next(i for i, line in enumerate(lines) if line.startswith("case carry32_bits "))
    case = {key: int(value) for key, value in (item.split("=") for item in lines[at].split()[2:])}
    want = np.array([int(word, 16) for word in lines[at + 1].split(":")[1].split()])
    generator = isobit.Generator(case["key"])
    generator.skip(case["counter_lo"])
    np.testing.assert_array_equal(generator.uniform(len(want)) * 2**24, want >> 8)
    np.testing.assert_array_equal(reference.words(case["key"], len(want), case["counter_lo"]), want)
