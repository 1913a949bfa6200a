import itertools
import pickle
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isobit
import reference
from reference import assert_same_bits


def cut(x, axis, start, stop):
    return x[(slice(None),) * axis + (slice(start, stop),)]


@given(
    st.lists(st.integers(0, 700), min_size=1, max_size=5),
    st.sampled_from([(), (3,), (2, 17)]),
    st.sampled_from([np.float16, ml_dtypes.bfloat16, np.float32, np.float64]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_any_cuts_give_the_wholes_bits(home, stops, others, dtype, exclusive, seed):
    source = np.random.default_rng(seed)
    axis = int(source.integers(len(others) + 1))
    x = source.normal(size=(*others[:axis], max(stops), *others[axis:])).astype(dtype)
    before, parts, scans = isobit.partial_sum(cut(x, axis, 0, 0), 0, axis), [], []
    for start, stop in itertools.pairwise([0, *sorted(stops)]):
        shard = home.put(cut(x, axis, start, stop))
        parts.append(isobit.partial_sum(shard, start, axis))
        isobit.cumsum(shard, axis, exclusive=exclusive, after=before, out=shard)
        scans.append(home.get(shard))
        before += parts[-1]
    source.shuffle(parts)
    wide = x if dtype is np.float64 else x.astype(np.float32)
    want = reference.astype(np.asarray(reference.total(wide, axis)), np.dtype(dtype).name)
    assert_same_bits(home.get(isobit.merge_sums(parts, length=max(stops))), want)
    assert_same_bits(np.concatenate(scans, axis), reference.cumsum(x, axis, exclusive))


def test_a_cumsum_resumes_far_into_a_whole():
    """The whole is 2^39 + 2^20 zeros but for two values, and then the shard."""
    zeros = np.broadcast_to(np.float32(0), 2**20)
    header = struct.pack("=8s4q", b"isoSUM1", 12, 1, 0, 2**39)
    far = isobit.PartialSum(header + np.float32(2**24).tobytes(), 0, 2**39, (), "float32")
    before = far + isobit.partial_sum(np.append(zeros[1:], np.float32(0.5)), 2**39)
    got = isobit.cumsum(np.float32([0.75, 1, 1]), after=before)
    assert got.tolist() == [2**24 + 2, 2**24 + 2, 2**24 + 4]


def test_special_values_and_a_wider_sum():
    x = np.float32([[-0.0, np.inf, 3e38], [-0.0, -np.inf, 3e38], [-0.0, 1, -3e38]])
    for dtype in ("float32", "float64"):
        parts = [isobit.partial_sum(x[i : i + 1], i, dtype=dtype) for i in range(3)]
        assert_same_bits(isobit.merge_sums(parts), isobit.sum(x, 0, dtype=dtype))
    assert_same_bits(isobit.merge_sums(parts)[2:], x[:1, 2].astype(float))


def test_a_pickle_gives_numpy_or_goes_to_out(home):
    part = pickle.loads(pickle.dumps(isobit.partial_sum(home.put([[1, 2], [3, 4]]), 0)))
    assert_same_bits(isobit.merge_sums([part]), np.float32([4, 6]))
    out = home.put([0, 0])
    assert isobit.merge_sums([part], out=out) is out
    assert out.tolist() == [4, 6]


def test_jax_shards():
    jnp = pytest.importorskip("jax.numpy")
    first = isobit.partial_sum(jnp.ones(3), 0)
    assert isobit.merge_sums([first, isobit.partial_sum(jnp.ones(2), 3)]) == 5
    assert isobit.cumsum(jnp.ones(2), after=first).tolist() == [4, 5]


def part(start, stop, *others, dtype="float32"):
    return isobit.partial_sum(np.ones((stop - start, *others), dtype), start)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: isobit.merge_sums([part(0, 3), part(4, 6)]), ValueError, "leaves a gap"),
        (lambda: isobit.merge_sums([part(0, 3), part(2, 6)]), ValueError, "overlap"),
        (lambda: isobit.merge_sums([part(0, 3), part(0, 3)]), ValueError, "overlap"),
        (lambda: isobit.merge_sums([part(1, 3)]), ValueError, "must cover 0 to 3"),
        (lambda: isobit.merge_sums([part(0, 3)], length=4), ValueError, "must cover 0 to 4"),
        (lambda: isobit.merge_sums([]), TypeError, "one or more"),
        (lambda: part(0, 1, 2, 3) + part(1, 2, 3, 2), ValueError, r"\(2, 3\), and the other"),
        (lambda: part(0, 1) + part(1, 2, dtype="float16"), ValueError, "float16"),
        (lambda: part(0, 1, dtype="int32"), TypeError, "real float"),
        (lambda: part(-1, 1), ValueError, "offset is -1"),
        (lambda: isobit.cumsum(np.ones(2), after=part(0, 3)), TypeError, "float64"),
        (lambda: isobit.cumsum(np.ones((2, 3)), after=part(0, 3, 3)), ValueError, "axis -1"),
        (lambda: isobit.cumsum(np.ones(2), reverse=True, after=part(0, 3)), ValueError, "reverse"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
