import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import isobit
import reference
from reference import assert_same_bits
from streams import FLOATS

floats = arrays(
    st.sampled_from(["f2", "f4", "f8"]), array_shapes(max_dims=4, min_side=0, max_side=9)
)
seeds = st.integers(0, 2**32)
lengths = st.integers(1, 300) | st.integers(1, 70_000)


@given(floats, st.integers(0, 3), st.booleans(), st.booleans())
def test_cumsum_follows_the_defined_order(home, x, axis, exclusive, reverse):
    axis %= x.ndim
    got = isobit.cumsum(home.put(x), axis, exclusive=exclusive, reverse=reverse)
    assert_same_bits(home.get(got), reference.cumsum(x, axis, exclusive, reverse))


def test_cumsum_gives_one_pattern_in_every_run(home):
    x = (np.arange(1_000_003) * np.pi % 1).astype(np.float32)
    source, want = home.put(x), reference.cumsum(x)
    for _ in range(100):
        assert home.get(isobit.cumsum(source)).tobytes() == want.tobytes()


def test_cumsum_of_a_prefix_or_a_lone_row_is_part_of_the_whole(home):
    x = home.put(np.random.default_rng(0).standard_normal((5, 50257), np.float32))
    whole = home.get(isobit.cumsum(x))
    assert_same_bits(home.get(isobit.cumsum(x[3])), whole[3])
    assert_same_bits(home.get(isobit.cumsum(x[:, :20001])), whole[:, :20001])
    assert_same_bits(home.get(isobit.cumsum(x.T, 0)), whole.T)


def scattered(seed, shape, dtype):
    """Values of many sizes that are not negative. A third are 0."""
    source = np.random.default_rng(seed)
    return (2 ** source.uniform(-20, -1, shape) * (source.random(shape) > 1 / 3)).astype(dtype)


@given(seeds, lengths, st.sampled_from(FLOATS))
def test_sums_never_fall_and_a_zero_never_moves_them(home, seed, count, dtype):
    x = scattered(seed, count, dtype)
    steps = np.diff(home.get(isobit.cumsum(home.put(x))).astype(float))
    assert (steps >= 0).all()
    assert not steps[x[1:] == 0].any()


@given(seeds, lengths, st.sampled_from(FLOATS), st.data())
def test_flags_prefixes_and_batches_move_no_bit(seed, count, dtype, data):
    x = scattered(seed, (2, count), dtype)
    y = isobit.cumsum(x)
    cut = data.draw(st.integers(0, count))
    assert_same_bits(isobit.cumsum(x[1, :cut]), y[1, :cut])
    assert_same_bits(isobit.cumsum(x, exclusive=True), np.insert(y, 0, 0, axis=1)[:, :-1])
    assert_same_bits(isobit.cumsum(x[:, ::-1], reverse=True), y[:, ::-1])


@given(seeds, lengths)
def test_the_error_grows_with_the_logarithm_of_the_length(seed, count):
    x = scattered(seed, count, "float32")
    exact = x.astype(np.longdouble).cumsum()
    assert (abs(isobit.cumsum(x) - exact) <= (count.bit_length() + 1) * 2.0**-24 * exact).all()


@given(st.integers(0, 20_000))
def test_a_large_value_and_small_ones_never_make_the_sum_fall(home, at):
    x = np.zeros(20_004, np.float32)
    x[at : at + 4] = 2**24, 1, 1, 0
    assert (np.diff(home.get(isobit.cumsum(home.put(x)))) >= 0).all()


@pytest.mark.parametrize(("dtype", "count"), [("float16", 4096), ("bfloat16", 1000)])
def test_half_sums_do_not_stall(home, dtype, count):
    x = home.put(np.ones(count, dtype))
    assert_same_bits(home.get(isobit.cumsum(x)), np.arange(1.0, count + 1).astype(dtype))
    assert_same_bits(
        home.get(isobit.cumsum(x, dtype="float32")), np.arange(1, count + 1, dtype="f4")
    )


def test_integers_wrap_and_default_to_64_bits(home):
    ones = home.put(np.ones(300, np.uint8))
    assert home.get(isobit.cumsum(ones, dtype="uint8"))[-1] == 44
    assert home.get(isobit.cumsum(ones, dtype="int32"))[-1] == 300
    for dtype in ("bool", "int8", "uint8", "int16", "int32", "int64"):
        x = np.random.default_rng(0).integers(-(2**62), 2**62, (5, 700)).astype(dtype)
        assert_same_bits(home.get(isobit.cumsum(home.put(x), 1)), np.cumsum(x, 1))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("axis", [0, 1])
def test_complex_is_two_real_scans(home, dtype, axis):
    parts = np.random.default_rng(1).standard_normal((300, 70, 2), np.float32)
    y = home.get(isobit.cumsum(home.put(parts.view("complex64")[..., 0]), axis, dtype=dtype))
    want = reference.cumsum(parts.astype(y.real.dtype), axis)
    assert_same_bits(np.stack([y.real, y.imag], axis=-1), want)


def test_ones_count_along_a_thin_outer_axis_and_in_place(home):
    y = home.get(isobit.cumsum(home.put(np.ones((2**22, 2), np.float32)), 0))
    assert (y == np.arange(1, 2**22 + 1)[:, None]).all()
    x = home.put(np.ones(10**6, np.float32))
    assert (home.get(isobit.cumsum(x, exclusive=True, out=x)) == np.arange(10**6)).all()


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        ("float64", "float32", "the same or a wider float"),
        ("float16", "bfloat16", "the same or a wider float"),
        ("int64", "int32", "an integer type at least as wide"),
        ("bool", "bool", "an integer type"),
        ("int32", "float64", "an integer type"),
        ("complex64", "float64", "complex type"),
    ],
)
def test_a_narrowing_pair_is_refused(x, y, words):
    out = np.zeros(3, y)
    with pytest.raises(TypeError, match=f"x is {x} and the output is {y}; .*{words}"):
        isobit.cumsum(np.ones(3, x), out=out)
    assert not out.any()


def test_an_index_past_two_to_the_32_with_an_axis_of_one(cuda):
    shape = (309504, 1, 16384)
    if cuda.cuda.mem_get_info()[0] < 6 * math.prod(shape):
        pytest.skip("needs 30 GiB of GPU memory")
    x = cuda.ones(shape, dtype=cuda.float16, device="cuda")
    y = isobit.cumsum(x, 1, out=cuda.zeros_like(x))
    assert (y.min().item(), y.max().item()) == (1, 1)
    del y
    mask = x.view(cuda.uint8).fill_(1).flatten()[: 2**32 + 5]
    assert isobit.cumsum(mask, out=mask)[[254, 255, -1]].tolist() == [255, 0, 5]


def test_chains_end_beside_other_work_on_several_streams_and_in_graphs(cuda):
    """Products hold most multiprocessors, so a scan starts with few blocks and others come late."""
    matrix = cuda.rand(4096, 4096, device="cuda")
    cases = [("float32", (3_000_001,)), ("float64", (200_000, 12)), ("bfloat16", (70_000, 37))]
    jobs = []
    for seed, (dtype, shape) in enumerate(cases):
        x = isobit.Generator(seed, device="cuda").normal(shape, dtype=dtype)
        y, graph = cuda.empty_like(x), cuda.cuda.CUDAGraph()
        with cuda.cuda.graph(graph):
            isobit.cumsum(x, 0, out=y)
        wrong = cuda.zeros((), dtype=cuda.int64, device="cuda")
        jobs.append((cuda.cuda.Stream(), graph, x, y, isobit.cumsum(x.cpu(), 0).cuda(), wrong))
    cuda.cuda.synchronize()
    for repeat in range(60):
        matrix @ matrix
        for stream, graph, x, y, want, wrong in jobs:
            with cuda.cuda.stream(stream):
                y.zero_()
                graph.replay() if repeat % 2 else isobit.cumsum(x, 0, out=y)
                wrong += (y != want).sum()
    cuda.cuda.synchronize()
    assert [job[-1].item() for job in jobs] == [0, 0, 0]
