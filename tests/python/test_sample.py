import itertools

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import isobit
import reference
import sample_reference

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


def assert_same(home, got, want):
    for ours, theirs in zip(got, want, strict=True):
        assert home.get(ours).dtype == theirs.dtype
        np.testing.assert_array_equal(reference.bits_of(home.get(ours)), reference.bits_of(theirs))


def random_requests(source, rows, length):
    return {
        "keys": source.integers(-(2**63), 2**63, rows),
        "positions": source.integers(0, 5000, rows, np.int32),
        "temperature": source.choice([0, 0.01, 0.7, 0.7, 1, 1, 3, 1e6], rows),
        "top_k": source.choice([0, 0, 0, 1, 2, 50, length // 5, length // 2, length], rows),
        "top_p": source.choice([1, 1, 0, 0.3, 0.9, 0.9, 0.999999], rows).astype(np.float32),
        "min_p": source.choice([0, 0, 0, 1e-6, 0.1, 1], rows).astype(np.float16),
    }


def random_logits(source, rows, length, dtype):
    x = source.normal(size=(rows, length)) * source.choice([0, 1e-3, 1, 3, 30], (rows, 1))
    masked = source.random(x.shape) < source.choice([0, 0, 0.9], (rows, 1))
    return np.where(masked, -np.inf, x + source.choice([0, -100], (rows, 1))).astype(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "length"), [(330, 10), (40, 700), (16, 5001), (4, 50257)])
def test_sample_has_the_bits_of_its_definition(home, dtype, rows, length):
    source = np.random.default_rng([length, FLOATS.index(dtype)])
    x, requests = random_logits(source, rows, length, dtype), random_requests(source, rows, length)
    placed = {name: home.put(values) for name, values in requests.items()}
    got = isobit.sample(home.put(x), return_logprobs=True, **placed)
    assert_same(home, got, sample_reference.sample(x, **requests))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize(("rows", "length"), [(300, 128256), (3, 2**23), (70000, 33)])
def test_a_card_equals_the_cpu_on_large_batches(cuda, dtype, rows, length):
    source = np.random.default_rng(rows)
    x = isobit.Generator(1, device="cuda").normal((rows, length), dtype=getattr(cuda, dtype))
    x *= cuda.from_numpy(source.choice([0, 1e-3, 1, 3, 30], (rows, 1))).to(x)
    requests = {k: cuda.from_numpy(v) for k, v in random_requests(source, rows, length).items()}
    got = isobit.sample(x, return_logprobs=True, **{k: v.cuda() for k, v in requests.items()})
    want = isobit.sample(x.cpu(), return_logprobs=True, **requests)
    assert all(cuda.equal(a.cpu(), b) for a, b in zip(got, want, strict=True))
    pairs = zip(isobit.topk(x, 30), isobit.topk(x.cpu(), 30), strict=True)
    assert all(cuda.equal(a.cpu(), b) for a, b in pairs)


@pytest.mark.parametrize("length", [20, 300, 4097, 20000])
def test_a_card_equals_the_cpu_for_each_mix_of_cuts(cuda, length):
    keys = cuda.arange(1000)
    x = isobit.Generator(length).normal(out=cuda.empty(1000, length)) * 1.01 ** (
        keys[:, None] - 800
    )
    for top_k, top_p, min_p in itertools.product([0, 2, 40, 1000], [1, 0.1, 0.9], [0, 0.2]):
        options = {"top_k": top_k, "top_p": top_p, "min_p": min_p, "return_logprobs": True}
        for logits in (x, x.bfloat16()):
            got = isobit.sample(logits.cuda(), keys=keys.cuda(), **options)
            want = isobit.sample(logits, keys=keys, **options)
            assert all(cuda.equal(a.cpu(), b) for a, b in zip(got, want, strict=True)), options


def test_a_token_depends_on_nothing_but_its_own_row(home):
    source = np.random.default_rng(0)
    x, requests = random_logits(source, 12, 4000, np.float16), random_requests(source, 12, 4000)
    want = isobit.sample(x, **requests).tolist()
    for i, row in enumerate(x):
        numbers = {name: values[i].item() for name, values in requests.items()}
        assert isobit.sample(home.put(row), **numbers) == want[i]
    placed = {name: home.put(values.reshape(3, 4)) for name, values in requests.items()}
    padded = np.pad(x, [(0, 0), (0, 999)], constant_values=-np.inf).reshape(3, 4, -1)
    for dtype in (np.float32, np.float64):
        columns = home.put(padded.astype(dtype).swapaxes(0, 2)).swapaxes(0, 2)
        assert isobit.sample(columns, **placed).ravel().tolist() == want


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, 20),
        ({"top_k": 7}, 7),
        ({"top_p": 0.6}, 4),
        ({"top_k": 7, "top_p": 0.6}, 3),
        ({"min_p": 0.3}, 5),
        ({"top_p": 0.6, "min_p": 0.5}, 3),
    ],
)
def test_tokens_follow_the_cut_distribution(options, kept):
    rank = np.random.default_rng(0).permutation(20)
    logits = np.broadcast_to(-0.125 * rank.astype(np.float32), (50000, 20))
    p = special.softmax(np.where(rank < kept, logits[0] / 0.5, -np.inf).astype(float))
    tokens, logprobs = isobit.sample(
        logits, keys=3, positions=np.arange(50000), temperature=0.5, return_logprobs=True, **options
    )
    counts = np.bincount(tokens, minlength=20)
    assert not counts[rank >= kept].any()
    assert stats.chisquare(counts[rank < kept], 50000 * p[rank < kept]).pvalue > 0.01
    np.testing.assert_allclose(logprobs, np.log(p[tokens]), atol=1e-6)


def drawn_set(home, logits, **options):
    rows = home.put(np.tile(np.float32(logits), (600, 1)))
    return set(isobit.sample(rows, keys=home.put(np.arange(600)), **options).tolist())


def test_ties_at_a_cut_go_to_the_lower_index(home):
    assert drawn_set(home, [4, 7, 4, 4, 1], top_k=2) == {0, 1}
    for tenths in range(11):
        assert drawn_set(home, np.zeros(10), top_p=tenths / 10) == set(range(max(tenths, 1)))


def test_a_token_of_probability_0_is_never_drawn(home):
    assert drawn_set(home, [-np.inf, np.log(0.25), -np.inf, np.log(0.75), -np.inf]) == {1, 3}


def test_float64_logits_are_ranked_in_float64(home):
    for row in ([1, 1 + 1e-15, 0], [1e300, 2e300, 0], [0, 5e-324, 0]):
        for options in ({"temperature": 0}, {"top_k": 1}, {"top_p": 0.1}):
            assert isobit.sample(home.put(np.array(row)), keys=0, **options) == 1


def test_the_draw_is_the_first_word_of_a_keyed_draw():
    keys, positions = np.array([5, 2**64 - 1], np.uint64), np.array([9, 2**40])
    words = isobit.keyed.bits(2, keys=keys, positions=positions, dtype="uint64")
    tokens = isobit.sample(np.zeros((2, 2**16), np.float32), keys=keys, positions=positions)
    assert tokens.tolist() == (words >> 48).tolist()
    assert isobit.sample(np.zeros(2**16), keys=2**64 - 1, positions=2**40) == tokens[1]


def test_empty_inputs(home):
    none = home.put(np.zeros(0, int))
    assert isobit.sample(home.put(np.zeros((0, 5))), keys=none, top_p=none).shape == (0,)
    assert isobit.sample(home.put(np.zeros((2, 0))), keys=1, top_p=0.5).tolist() == [-1, -1]
    assert isobit.topk(home.put(np.zeros((0, 5))), 2)[1].shape == (0, 2)
    assert isobit.topk(home.put(np.zeros((3, 0))), 0)[0].shape == (3, 0)


def test_results_go_to_out(home):
    x = home.put([[0, 50, 1], [50, 0, 2]])
    out = home.put(np.zeros(2, np.int32)), home.put([9, 9])
    got = isobit.sample(x, keys=0, return_logprobs=True, out=out)
    assert [id(a) for a in got] == [id(a) for a in out]
    assert [a.tolist() for a in out] == [[1, 0], [0, 0]]
    out = home.put(np.zeros((2, 2), np.float32)), home.put(np.zeros((2, 2), np.int32))
    isobit.topk(x, 2, out=out)
    assert [a.tolist() for a in out] == [[[50, 1], [50, 2]], [[1, 2], [0, 2]]]


def test_jax_arrays_with_32_bit_results():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.array([[0.0, 50, 1], [50, 0, 2]])
    got = isobit.sample(x, keys=jnp.arange(2), dtype="int32", return_logprobs=True)
    assert [a.tolist() for a in got] == [[1, 0], [0, 0]]
    got = isobit.topk(x, 1, index_dtype="int32")
    assert [a.tolist() for a in got] == [[[50], [50]], [[1], [0]]]


X = np.zeros((2, 3), np.float32)
READ_ONLY = np.broadcast_to(np.zeros(2, np.float32), 2)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"temperature": -1}, ValueError, "temperature is -1"),
        ({"temperature": np.float32("nan")}, ValueError, "temperature is nan"),
        ({"top_k": -1}, ValueError, "top_k is -1"),
        ({"top_k": 2.0}, TypeError, "top_k is float64"),
        ({"top_p": 1.1}, ValueError, "from 0 to 1"),
        ({"min_p": np.zeros(3)}, ValueError, r"min_p has shape \(3\)"),
        ({"keys": 2**64}, ValueError, "must fit int64 or uint64"),
        ({"keys": [1, 2]}, TypeError, "keys is a list"),
        ({"dtype": "int16"}, TypeError, "int32 or int64"),
        ({"return_logprobs": True, "out": X}, TypeError, "a pair"),
        ({"return_logprobs": True, "out": (None, READ_ONLY)}, ValueError, "read-only"),
    ],
)
def test_sample_names_a_bad_argument(options, error, words):
    with pytest.raises(error, match=words):
        isobit.sample(X, **{"keys": 0} | options)


def test_topk_names_a_bad_argument():
    for arguments, words in [((4,), "k is 4"), ((-1,), "k is -1"), ((1, 2), "axis is 2")]:
        with pytest.raises(ValueError, match=words):
            isobit.topk(X, *arguments)
    with pytest.raises(TypeError, match="x is complex64"):
        isobit.topk(X.astype(np.complex64), 1)
    with pytest.raises(ValueError, match="a last axis"):
        isobit.sample(np.float32(1), keys=0)


@given(
    st.lists(st.sampled_from([1, 2, 7, 19, 70]), min_size=1, max_size=3),
    st.sampled_from([*FLOATS, np.int8, np.uint8, np.int32, np.int64]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_topk_equals_a_stable_sort(home, shape, dtype, largest, seed):
    source = np.random.default_rng(seed)
    choices = np.array([-128, -1, 0, 1, 2, 127]).astype(dtype)
    if dtype in FLOATS:
        choices = np.array([np.nan, -np.nan, np.inf, -np.inf, -0.0, 0, -1, 0.5, 1e-7], dtype)
    x, axis = source.choice(choices, shape), int(source.integers(-len(shape), len(shape)))
    k = int(source.integers(0, shape[axis] + 1))
    got = isobit.topk(home.put(x), k, axis, largest=largest)
    assert_same(home, got, sample_reference.topk(x, k, axis, largest))


@pytest.mark.parametrize("k", [1, 8, 33, 3000])
def test_topk_equals_torchs_without_ties(home, torch, k):
    x = np.random.default_rng(k).permutation(40 * 3000).reshape(40, -1).astype(np.float32)
    for rows in (x, np.sort(x)):
        want = torch.from_numpy(rows).topk(k)
        assert_same(home, isobit.topk(home.put(rows), k), [a.numpy() for a in want])
