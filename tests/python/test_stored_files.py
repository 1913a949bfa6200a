"""Files that release 0.2.0 wrote. They never change, and every later release must open them."""

import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import isobit
import reference
import streams
from reference import assert_same_bits

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_partial_sum_still_merges():
    x = np.arange(26, dtype="float32").reshape(13, 2) / np.float32(7)
    rest = pickle.loads((FIXTURES / "partial_sum_1.pickle").read_bytes())
    assert (rest.start, rest.stop, rest.shape, rest.dtype) == (3, 13, (2,), "float32")
    want = np.array([reference.cumsum(column)[-1] for column in x.T])
    assert_same_bits(isobit.merge_sums([isobit.partial_sum(x[:3], 0), rest]), want)


def test_a_bit_generator_goes_on():
    """It had the seed 42, and had given three values."""
    bits = pickle.loads((FIXTURES / "bit_generator.pickle").read_bytes())
    assert_same_bits(bits.random_raw(5), streams.words(42, 8, wide=True)[3:])


def test_a_trace_compares_with_a_new_one(tmp_path):
    torch = pytest.importorskip("torch")
    from isobit.torch import reproducible
    from isobit.torch._mode.trace import first_difference

    stored, new = FIXTURES / "trace_1.txt", tmp_path / "new"
    digest = json.loads(stored.read_text().splitlines()[1])["digest"]
    assert hashlib.sha256(np.float32([3, 6])).hexdigest().startswith(digest)
    with reproducible(trace=new):
        torch.tensor([1.0, 2.0]).mul(3).add(0.25)
    assert first_difference(stored, new).startswith("Result 2 of")
