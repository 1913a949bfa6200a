"""The distributions of docs/distributions.md: their values, and their laws."""

import itertools
from collections import Counter

import ml_dtypes
import numpy as np
import pytest
from scipy import stats

import distribution_models as models
import isobit
import streams
from isobit import Generator
from streams import FLOATS

N = 100_000
TAILS = np.array([1e-4, 1e-3, 0.01])
LEVELS = np.concatenate([TAILS, np.linspace(0.05, 0.95, 19), 1 - TAILS])


def assert_cdf(y, points, chances):
    """No count of the values up to a point is one that happens less than once in 10^7."""
    counts = np.searchsorted(np.sort(y), points, "right")
    assert np.isfinite(chances).all()
    rarer = np.minimum(
        stats.binom.cdf(counts, len(y), chances), stats.binom.sf(counts - 1, len(y), chances)
    )
    assert rarer.min() > 1e-7, (points[rarer.argmin()], counts[rarer.argmin()] / len(y))


def assert_follows(y, law):
    """Up to each of some values that were drawn. Each stands for all that round to it."""
    info = ml_dtypes.finfo(y.dtype)
    points = np.sort(y.astype(float))[(LEVELS * len(y)).astype(int)]
    points = np.append(points, [1e-30, 1e-10, 0.5]).astype(y.dtype)
    edges = points.astype(float)
    edges += (np.nextafter(points, points.dtype.type(np.inf)).astype(float) - edges) / 2
    inside = (edges > 4 * float(info.smallest_subnormal)) & (
        edges < law.support()[1] - 2 * float(info.eps)
    )
    assert inside.sum() >= 2
    assert_cdf(y.astype(float), points[inside].astype(float), law.cdf(edges[inside]))


FLOAT_CASES = [
    ("exponential", 2.5, None),
    ("lognormal", 0.7, 0.4),
    ("lognormal", -3.0, 12.0),
    *(("gamma", alpha, 1.5) for alpha in (0.002, 0.3, 1.0, 2.5, 1e5)),
    *(("beta", a, b) for a, b in ((0.003, 0.001), (0.5, 4.0), (3.0, 0.7), (2.0, 500.0))),
]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("name", "a", "b"), FLOAT_CASES)
def test_floats_follow_their_definition(name, a, b, dtype):
    given, kind = (a,) if b is None else (a, b), streams.working(dtype)
    y = getattr(Generator(3), name)((3001,), *given, dtype=kind)
    if dtype == kind.__name__:
        models.assert_near(y, *getattr(models, name)(3, 3001, dtype, a, b), name)
    else:
        short = getattr(Generator(3), name)((3001,), *given, dtype=dtype)
        assert short.tobytes() == models.narrowed(y, dtype, name).tobytes()


@pytest.mark.parametrize("lam", [0, 1e-3, 0.9, 9.999, 10, 47.3, 2000, 2.0**55, 2.0**62])
def test_poisson_follows_its_definition(lam):
    count = 5001 if lam < 1e5 else 300
    np.testing.assert_array_equal(
        Generator(4).poisson(count, lam=lam), models.poisson(4, count, lam)
    )


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (0, 0.3),
        (1, 0.5),
        (7, 1.0),
        (19, 0.5),
        (20, 0.5),
        (100, 0.97),
        (1000, 0.3),
        (5000, 0.9),
        (10**15, 2e-15),
        (10**15, 1e-12),
        (2**53 + 1, 0.25),
        (2**63 - 1, 0.75),
        (2**63 - 1, 1.0),
    ],
)
def test_binomial_follows_its_definition(n, p):
    count = 5001 if n < 1e5 else 300
    y = Generator(5).binomial(count, n=n, p=p)
    np.testing.assert_array_equal(y, models.binomial(5, count, n, p))


def test_each_counts_chance_lies_between_the_squeeze_and_the_hat():
    """For every u that gives the count. The CPU's squeeze applies where |u| < 0.43."""
    means = np.concatenate([np.arange(10, 40, 0.11), np.geomspace(40, 1e7, 40)])
    for wanted, share in itertools.product(means, (0, 0.1, 0.5)):
        n = int(np.ceil(wanted / share)) if share else None
        p = wanted / n if n else 0
        a, b, height = models.hat(n, p, wanted)
        k = np.arange(max(0, int(wanted - 5 * b)), wanted + 6 * b)
        distances = np.maximum(abs(k - wanted) + np.array([[0.5], [-0.5]]), 0)
        middle = 2 * a + b / 2 + distances
        u = (middle - np.sqrt(middle**2 - 2 * b * distances)) / (2 * b)
        chances = stats.binom.pmf(k, n, p) if n else stats.poisson.pmf(k, wanted)
        most, least = chances * (a / (0.5 - u) ** 2 + b) / height
        assert most.max() < 1, (wanted, n)
        assert least[u[1] < 0.43].min() > 0.91 - 4.2 / b + 0.01, (wanted, n)


@pytest.mark.parametrize("dtype", FLOATS)
def test_exponential_law(dtype):
    for scale in (1e-3, 1.0, 1000.0) if dtype == "float16" else (1e-30, 1.0, 1e30):
        assert_follows(Generator(1).exponential(N, scale=scale, dtype=dtype), stats.expon(0, scale))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("mean", "sigma"), [(0, 1), (2, 1e-3), (-60, 3), (50, 2), (0, 15)])
def test_lognormal_law(mean, sigma, dtype):
    y = Generator(2).lognormal((N,), mean, sigma, dtype=dtype)
    assert_follows(y, stats.lognorm(sigma, 0, np.exp(mean)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("alpha", [1e-5, 0.002, 0.05, 0.5, 0.999, 1, 1.001, 3, 40, 1e4, 2.0**30])
def test_gamma_law(alpha, dtype):
    assert_follows(Generator(3).gamma((N,), alpha, 2.0, dtype=dtype), stats.gamma(alpha, 0, 2))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("a", "b"),
    [*itertools.product((1e-4, 0.2, 1, 7), (3e-4, 0.9, 2, 1e5)), (1e4, 3), (2.0**24, 2.0**26)],
)
def test_beta_law(a, b, dtype):
    assert_follows(Generator(4).beta((N,), a, b, dtype=dtype), stats.beta(a, b))


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_short_floats_have_the_same_laws(dtype):
    g = Generator(5)
    assert_follows(g.lognormal(N, dtype=dtype), stats.lognorm(1))
    assert_follows(g.gamma(N, alpha=0.4, dtype=dtype), stats.gamma(0.4))
    assert_follows(g.beta(N, a=0.3, b=0.8, dtype=dtype), stats.beta(0.3, 0.8))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_shapes_at_the_ends_of_the_dtype(dtype):
    g, info = Generator(6), np.finfo(dtype)
    tiny, huge = float(info.smallest_subnormal), float(info.max)
    assert (g.gamma(1000, alpha=tiny, dtype=dtype) == tiny).all()
    assert (g.gamma(1000, alpha=huge, dtype=dtype) == huge).all()
    assert (g.beta(1000, a=huge, b=huge, dtype=dtype) == 0.5).all()
    assert (g.beta(1000, a=tiny, b=huge, dtype=dtype) == tiny).all()
    y = g.beta(N, a=3 * tiny, b=tiny, dtype=dtype)
    assert set(y.tolist()) == {tiny, 1 - float(info.epsneg)}
    assert_cdf(y, np.array([0.5]), np.array([0.25]))
    # This one is normal, to the precision of its dtype.
    alpha = 2.0 ** (2 * info.nmant - 20)
    z = (g.gamma(N, alpha=alpha, dtype=dtype).astype(float) - alpha) / alpha**0.5
    assert_cdf(z, stats.norm.ppf(LEVELS), LEVELS)


def test_tiny_shapes_do_not_vanish():
    assert abs((Generator(0).gamma(10**6, alpha=0.002) < 1e-10).mean() - 0.9561) < 0.001
    y = Generator(0).beta(10**6, a=0.0003, b=0.0001)
    assert ((y > 0) & (y < 1)).all()
    assert abs((y > 0.5).mean() - 0.75) < 0.002


@pytest.mark.parametrize("dtype", FLOATS)
def test_exponentials_of_the_extreme_words_are_positive_and_finite(dtype):
    """Seed 0 has a word of all zeros at one of these positions, and of all ones at the other."""
    positions = np.array([1498094372, 1538303059])
    keys = np.zeros_like(positions)
    words = isobit.keyed.bits((2, 4), keys=keys, positions=positions)
    assert (words.min(), words.max()) == (0, 2**32 - 1)
    y = isobit.keyed.exponential((2, 4), keys=keys, positions=positions, dtype=dtype).astype(float)
    assert ((y > 0) & (y < 46)).all()
    if dtype == "float32":
        np.testing.assert_allclose([y.min(), y.max()], [2.0**-33, 33 * np.log(2)], 1e-6)


def assert_counts_follow(y, law, mean, variance):
    """SciPy's CDFs lose their precision for large counts, which are normal to well within noise."""
    points = np.unique(np.sort(y)[(LEVELS * len(y)).astype(int)])
    if variance < 1e9:
        assert_cdf(y, points, law.cdf(points))
    else:
        assert_cdf(y, points, stats.norm.cdf((points - round(mean) + 0.5) / variance**0.5))
        assert stats.chisquare(np.bincount(y % 64)).pvalue > 1e-6


@pytest.mark.parametrize(
    "lam", [1e-300, 1e-4, 0.3, 1, 5, 9.999, 10, 10.5, 30, 2000, 1e6, 1e12, 2.0**55, 2.0**62]
)
def test_poisson_law(lam):
    assert_counts_follow(Generator(7).poisson(N, lam=lam), stats.poisson(lam), lam, lam)


@pytest.mark.parametrize("lam", [2000, 2**55])
def test_a_large_rate_has_its_mean_and_variance(lam):
    z = (Generator(0).poisson(10**6, lam=lam) - lam) / lam**0.5
    assert abs(z.mean()) < 0.003
    assert abs(z.var() - 1) < 0.0042


@pytest.mark.parametrize("n", [1, 2, 19, 21, 64, 1000, 10**6, 2**40, 2**62])
@pytest.mark.parametrize("p", [2.0**-60, 2.0**-37, 2.0**-7, 0.25, 0.5, 0.75, 1 - 2.0**-17])
def test_binomial_law(n, p):
    y = Generator(8).binomial(N // 4, n=n, p=p)
    law = stats.poisson(n * p) if p < 1e-10 else stats.binom(n, p)
    assert 0 <= y.min() <= y.max() <= n
    assert_counts_follow(y, law, n * p, n * p * (1 - p))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(("rows", "n"), [(1, 1), (1, 2), (700, 3), (5, 33), (1, 200_003)])
def test_permutation_follows_its_definition(rows, n, dtype):
    y = Generator(9).permutation((rows, n), dtype=dtype)
    assert y.dtype == dtype
    np.testing.assert_array_equal(y, models.permutation(9, rows, n))


def test_every_order_is_as_likely():
    counts = Counter(map(bytes, Generator(1).permutation((60_000, 5)).astype(np.uint8)))
    assert len(counts) == 120
    assert stats.chisquare(list(counts.values())).pvalue > 1e-6


def test_an_array_is_not_taken_for_a_permutations_shape():
    with pytest.raises(TypeError, match=r"x\[permutation\(len\(x\)\)\]"):
        Generator(0).permutation([3, 4])


@pytest.mark.parametrize("dtype", [*FLOATS, "int32", "bool"])
@pytest.mark.parametrize("length", [1, 2, 31, 1000])
def test_choice_follows_its_definition(length, dtype):
    p = (
        np.random.default_rng(length).exponential(3, (70, length)) + (np.arange(length) == 0)
    ).astype(dtype)
    np.testing.assert_array_equal(Generator(2).choice(999, p=p[0]), models.choice(2, 999, p[0]))
    np.testing.assert_array_equal(
        Generator(2).choice(p=p[:, ::-1]), models.choice(2, 70, p[:, ::-1])
    )


@pytest.mark.parametrize("scale", [5e-324, 1, 1e307])
def test_choice_law(scale):
    weights = np.array([0, 1, 0, 3, 12, 0])
    y = Generator(3).choice(N, p=weights * scale)
    assert set(y.tolist()) == {1, 3, 4}
    assert_cdf(y, np.array([1, 3]), np.array([1, 4]) / 16)


def test_an_invalid_row_of_weights_gives_minus_one():
    p = [[0, 0], [1, -1e-300], [np.nan, 1], [1, np.inf], [-0.0, 2]]
    assert Generator(0).choice((2, 5), p=p).tolist() == [[-1, -1, -1, -1, 1]] * 2


INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_reach_the_top_of_each_type(dtype):
    least, top = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
    wide = dtype if dtype.endswith(("32", "64")) else "int32"
    for low, high in ((least, top), (top - 3, top), (least + 1, top), (least, least + 100)):
        y = Generator(1).integers((1001,), low, high, dtype=dtype)
        assert y.dtype == dtype
        np.testing.assert_array_equal(y, streams.integers(1, 1001, low, high, wide))
    for low, high in ((least - 1, 5), (0, top + 1)):
        with pytest.raises(ValueError, match=f"{dtype} holds|must be from"):
            Generator(1).integers((3,), low, high, dtype=dtype)
