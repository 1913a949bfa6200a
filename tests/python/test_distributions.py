"""philox's distributions: their definitions, their statistics and their accuracy."""

import math

import ml_dtypes
import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import isobit
import streams
from reference import assert_same_bits
from streams import FLOATS

COUNT = 2_000_000
INF = math.inf
CUTS = [(-2, 2), (-INF, INF), (0, INF), (-1, 0.25), (5, 6), (-6, -5), (2.9, 3.2), (40, INF)]
words64 = st.integers(0, 2**64 - 1)


def draw(home, seed, name, *arguments, **options):
    return home.drawn(
        getattr(isobit.Generator(seed, device=home.device), name), *arguments, **options
    )


def assert_distributed(y, law):
    """Kolmogorov and Smirnov's test at 1e-4, four moments, and the mass of each tail."""
    x = np.sort(y.astype(float))
    # The test is taken at the values' upper edges, since narrow types have few values.
    values, counts = np.unique(x, return_counts=True)
    edges = (values + (-streams.below(-values.astype(y.dtype))).astype(float)) / 2
    assert abs(counts.cumsum() / x.size - law.cdf(edges))[:-1].max() < 2.23 / math.sqrt(x.size)
    if y.itemsize == 2:
        return
    z = (x - law.mean()) / law.std()
    power = 1
    for moment in [0, 1, *(np.add(law.stats("sk"), [0, 3]))]:
        power = power * z
        assert abs(power.mean() - moment) < 4.5 * power.std() / math.sqrt(x.size)
    for mass in (1e-2, 1e-3, 1e-4, 1e-5):
        for seen in ((x < law.ppf(mass)).sum(), (x > law.isf(mass)).sum()):
            assert abs(seen - mass * x.size) < 4.5 * math.sqrt(mass * x.size)


@pytest.mark.parametrize("engine", ["philox", "tensorflow", "curand-xorwow", "rocrand-xorwow"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_engines_floats_have_their_distribution(engine, dtype):
    generator = isobit.Generator(11, engine)
    assert_distributed(generator.uniform(COUNT, dtype=dtype), stats.uniform())
    z = generator.normal((COUNT,), 1.5, 0.25, dtype=dtype)
    assert_distributed(z, stats.norm(1.5, 0.25))
    assert abs(np.corrcoef(z[::2], z[1::2])[0, 1]) < 4.5 / math.sqrt(COUNT / 2)
    if engine == "tensorflow":
        assert_distributed(generator.truncated_normal(400_000, dtype=dtype), stats.truncnorm(-2, 2))


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_half_floats_have_their_distribution(dtype):
    generator = isobit.Generator(12)
    assert_distributed(generator.uniform((COUNT,), -1, 3, dtype=dtype), stats.uniform(-1, 4))
    assert_distributed(generator.normal(COUNT, dtype=dtype), stats.norm())
    assert_distributed(generator.truncated_normal(COUNT, dtype=dtype), stats.truncnorm(-2, 2))


@pytest.mark.parametrize("cuts", CUTS[:-1], ids=str)
@pytest.mark.parametrize("dtype", FLOATS[2:])
def test_truncated_normals_have_their_distribution(cuts, dtype):
    y = isobit.Generator(13).truncated_normal((200_000,), 1, 2, sigmas=cuts, dtype=dtype)
    assert_distributed(y, stats.truncnorm(*cuts, 1, 2))


@given(words64, st.sampled_from(FLOATS), st.floats(-1e3, 1e3), st.floats(16, 1e4))
def test_uniforms_follow_their_definition(home, seed, dtype, low, width):
    got = draw(home, seed, "uniform", 301, low, low + width, dtype=dtype)
    assert_same_bits(got, streams.uniform(seed, 301, low, low + width, dtype=dtype))


@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize("low", [0, 100])
def test_half_uniforms_never_round_to_the_upper_bound(home, dtype, low):
    y = draw(home, 0, "uniform", 10**7, low, low + 1, dtype=dtype).astype(np.float32)
    assert (y.min(), y.max()) == (
        pytest.approx(low, abs=1e-6),
        streams.below(np.array(low + 1, dtype)),
    )


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_half_normals_are_the_float32_ones_rounded(home, dtype):
    for std in (1, 1e-6, 9000):
        want = isobit.Generator(1).normal((100_000,), 0, std).astype(dtype)
        assert_same_bits(draw(home, 1, "normal", 100_000, 0, std, dtype=dtype), want)


def chunks(name, *arguments, **options):
    """10^8 values, in pieces."""
    generator = isobit.Generator(0, device=isobit.devices()[-1])
    for _ in range(25):
        y = getattr(generator, name)((4_000_000,), *arguments, **options)
        yield (
            y.astype(streams.working(y.dtype))
            if isinstance(y, np.ndarray)
            else y.cpu().double().numpy()
        )


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_hundred_million_normals_are_finite_and_reach_far(dtype):
    assert 5.3 < np.max([(y.max(), -y.min()) for y in chunks("normal", dtype=dtype)]) < 7


@pytest.mark.parametrize(("sigmas", "reach", "std"), [(2, 0.002, 0.00087963), (2000, 0.007, 0.001)])
def test_a_hundred_million_truncated_normals_stay_within_their_cuts(sigmas, reach, std):
    pieces = chunks("truncated_normal", 0, 0.001, sigmas=(-sigmas, sigmas))
    found = np.array([(abs(y).max(), np.square(y).mean(dtype=float)) for y in pieces])
    assert found[:, 0].max() <= reach
    assert math.sqrt(found[:, 1].mean()) == pytest.approx(std, rel=3e-4)


def exact_quantile(word, bits, low, high, near):
    """Three steps of Newton's method, from a value that is right to a few digits."""
    side = -1 if low + high > 0 else 1
    u = (word + mp.mpf(0.5)) / 2**bits
    mass = (1 - u) * mp.ncdf(side * low) + u * mp.ncdf(side * high)
    z = mp.mpf(side * near)
    for _ in range(3):
        z -= mp.log(mp.ncdf(z) / mass) * mp.ncdf(z) / mp.npdf(z)
    return side * z


@pytest.mark.parametrize(
    "cuts", [*CUTS, (-1000.5, -1000), (1e6, 1e7), (-1e-9, 2e-9), (0, 1e-35)], ids=str
)
@pytest.mark.parametrize("dtype", FLOATS[2:])
def test_truncated_normals_are_the_exact_quantiles(home, cuts, dtype):
    z = draw(home, 3, "truncated_normal", 20_000, sigmas=cuts, dtype=dtype)
    words = streams.words(3, z.size, wide=dtype == "float64")
    assert cuts[0] <= float(z.min()) <= float(z.max()) <= cuts[1]
    order = np.argsort(words)
    with mp.workprec(250):
        for i in [*order[:8], *order[-8:], *range(16)]:
            want = exact_quantile(int(words[i]), 8 * z.itemsize, *map(mp.mpf, cuts), float(z[i]))
            scale = max(abs(want), min(1, cuts[1] - cuts[0]))
            assert abs(float(z[i]) - want) <= 4 * np.finfo(dtype).eps * scale


@given(
    st.sampled_from(FLOATS),
    st.floats(-100, 100),
    st.floats(1, 50),
    st.floats(-60, 60),
    st.floats(1, 99),
)
def test_truncated_normals_never_pass_their_cuts(dtype, mean, std, low, width):
    y = isobit.Generator(5).truncated_normal(
        (3000,), mean, std, sigmas=(low, low + width), dtype=dtype
    )
    slack = 1e-12  # of the double arithmetic here
    assert mean + low * std - slack <= float(y.min())
    assert float(y.max()) <= mean + (low + width) * std + slack


def test_truncated_normals_at_the_limits_are_constants():
    generator = isobit.Generator(0)
    assert (generator.truncated_normal((9,), 3, 0, sigmas=(-INF, INF)) == 3).all()
    assert (generator.truncated_normal((9,), 3, 2, sigmas=(1, 1)) == 5).all()
    assert (generator.truncated_normal(9, sigmas=(2.0**100, INF)) == 2.0**100).all()
    assert (generator.truncated_normal(9, sigmas=(-INF, -1e200), dtype="f8") == -1e200).all()


@given(words64, st.sampled_from(["int32", "int64"]), st.data())
def test_integers_follow_their_definition(home, seed, dtype, data):
    limits = np.iinfo(dtype)
    low = data.draw(st.sampled_from([limits.min, -7, 0]) | st.integers(limits.min, limits.max))
    high = data.draw(st.just(limits.max + 1) | st.integers(low + 1, limits.max + 1))
    got = draw(home, seed, "integers", 301, low, high, dtype=dtype)
    assert_same_bits(got, streams.integers(seed, 301, low, high, dtype))


@pytest.mark.parametrize(("engine", "share"), [("philox", 0.4317), ("tensorflow", 0.6030)])
def test_integers_have_no_modulo_bias_but_in_tensorflows_stream(engine, share):
    y = isobit.Generator(0, engine).integers((10**6,), -(2**31), 3 * 10**9 - 2**31, dtype="int32")
    assert (y < 1294967296 - 2**31).mean() == pytest.approx(share, abs=0.002)
    y = isobit.Generator(0, engine).integers((10**6,), 0, 3 * 10**9)
    assert (y < 1294967296).mean() == pytest.approx(0.4317, abs=0.002)


@pytest.mark.parametrize("engine", ["philox", "tensorflow"])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("more", [0, 1])
def test_the_widest_ranges_set_each_bit_half_the_time(engine, dtype, more):
    limits = np.iinfo(dtype)
    y = isobit.Generator(1, engine).integers(
        (100_000, 1), limits.min, limits.max + more, dtype=dtype
    )
    assert abs(np.unpackbits(y.view(np.uint8), axis=1).mean(axis=0) - 0.5).max() < 0.007


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_small_ranges_are_even(dtype):
    counts = np.bincount(isobit.Generator(2).integers((COUNT,), -3, 997, dtype=dtype) + 3)
    assert len(counts) == 1000
    assert 1e-4 < stats.chisquare(counts).pvalue < 1 - 1e-4


@pytest.mark.parametrize("p", [0, 1e-4, 0.1, 0.5, 1 - 1e-12, 1])
def test_bernoulli_masks(home, p):
    y = draw(home, 4, "bernoulli", COUNT, p, dtype="bool")
    assert_same_bits(y[:20000], streams.bernoulli(4, 20000, p))
    assert stats.binomtest(int(y.sum()), COUNT, p).pvalue > 1e-4


@pytest.mark.parametrize(("index", "p"), [(10030103035, 1e-10), (10639119610, 1 - 1e-10)])
def test_bernoulli_has_outcomes_rarer_than_one_word(home, index, p):
    """Seed 4's words there are 0 and 2^32 - 1."""
    generator = isobit.Generator(4, device=home.device)
    generator.skip(index // 4)
    y = home.drawn(generator.bernoulli, 4, p, dtype="bool")
    assert_same_bits(y, streams.bernoulli(4, 4, p, position=index // 4))
    assert y[index % 4] == (p < 0.5)


def test_keyed_rows_are_their_seeds_draws(home):
    keys, positions = np.array([7, -1, 7]), np.array([0, 5, 2**40])
    for dtype in FLOATS:
        y = isobit.keyed.uniform(
            (3, 5, 3), 2, 3, keys=home.put(keys), positions=home.put(positions), dtype=dtype
        )
        for row, key, position in zip(home.get(y), keys.tolist(), positions.tolist(), strict=True):
            assert_same_bits(row.ravel(), streams.uniform(key % 2**64, 15, 2, 3, position, dtype))
    y = isobit.keyed.normal(mean=1, keys=home.put(keys), out=home.put(np.zeros((3, 9))))
    assert_same_bits(home.get(y)[2], isobit.Generator(7).normal((9,), 1, dtype="float64"))
    y = isobit.keyed.bits(3, keys=home.put(keys), dtype="int64")
    assert_same_bits(home.get(y)[:1], streams.words(7, 1, wide=True).view(np.int64))
    with pytest.raises(ValueError, match=r"keys has shape \(3\) and y has \(4, 2\)"):
        isobit.keyed.uniform((4, 2), keys=home.put(keys))


def test_bfloat16_in_numpy_is_ml_dtypes():
    out = np.zeros((6, 4), ml_dtypes.bfloat16)
    isobit.Generator(1).uniform(out=out.T[:, ::-2])
    assert_same_bits(out.T[:, ::-2], streams.uniform(1, 12, dtype="bfloat16").reshape(4, 3))
    assert isobit.Generator(1).normal(2, dtype=ml_dtypes.bfloat16).dtype == ml_dtypes.bfloat16
