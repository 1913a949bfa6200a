"""Parameters in arrays, and each distribution as a shard, by keys and in other frameworks."""

import pickle

import numpy as np
import pytest
from scipy import stats

import isobit
import streams
from isobit import Generator
from streams import FLOATS

INF, NAN = np.inf, np.nan

# For each distribution: its dtypes, and sets of parameters that are valid or not.
CASES = {
    "uniform": (
        FLOATS,
        ("low", "high"),
        [
            (0, 1),
            (-0.3, 2.45),
            (0.1, 0.1),
            (-6e4, 6e4),
            (-1e-5, 0),
            (-1e-7, 1e-7),
            (100, 100.0001),
            (-3.3e38, 3.3e38),
            (-1e-40, 1e-45),
            (-1e308, 1e308),
            (0, 5e-324),
            (-0.0, 0.0),
            (1, 0),
            (0, INF),
            (NAN, 1),
            (1 + 1e-9, 1 + 2e-9),
            (-1e300, 0),
        ],
    ),
    "normal": (
        FLOATS,
        ("mean", "std"),
        [(0, 1), (0.7, 0.9), (-5, 0), (6e4, 1e3), (0, 1e38), (0, -1), (INF, 1), (0, NAN)],
    ),
    "truncated_normal": (
        FLOATS,
        ("mean", "std", "a", "b"),
        [
            (0, 1, -2, 2),
            (0.7, 0.9, 5, 6),
            (1, 2, -INF, -30),
            (0, 1e4, 1e-15, 2e-15),
            (3, 0, -1, 1),
            (0.1, 1, 0.2, 0.2),
            (0, 1, 1, -1),
            (0, -1, -1, 1),
            (0, 1, NAN, 1),
            (0, 1e38, -9, 9),
        ],
    ),
    "bernoulli": (["bool"], ("p",), [(0,), (0.3,), (1,), (1e-12,), (-1,), (NAN,)]),
    "exponential": (FLOATS, ("scale",), [(1,), (0,), (-0.0,), (0.3,), (-1,), (INF,), (NAN,)]),
    "lognormal": (FLOATS, ("mean", "sigma"), [(0, 1), (3, 0), (0, 90), (0, -1), (NAN, 1)]),
    "gamma": (
        FLOATS,
        ("alpha", "scale"),
        [
            (0.1, 1),
            (1, 2),
            (70, 0.3),
            (0, 1),
            (1, 0),
            (-1, 1),
            (-0.1, 1),
            (INF, 1),
            (NAN, 1),
            (1, -1),
        ],
    ),
    "beta": (
        FLOATS,
        ("a", "b"),
        [(0.1, 3), (2, 2), (5, 0.5), (0, 1), (1, -2), (NAN, 1), (1, NAN), (1, INF)],
    ),
    "poisson": (["int64"], ("lam",), [(0,), (3,), (10,), (1e9,), (-1,), (NAN,), (INF,), (1e19,)]),
    "binomial": (
        ["int64"],
        ("n", "p"),
        [(0, 0.5), (9, 0.8), (500, 0.3), (2**62 + 1, 1), (-1, 0.5), (5, 1.5), (5, -0.1), (50, NAN)],
    ),
    "integers": (
        ["int8", "uint16", "int32", "uint32", "int64", "uint64"],
        ("low", "high"),
        [(0, 1), (3, 100), (120, 128), (0, 127)],
    ),
}
EACH = [(name, dtype) for name, (dtypes, *_) in CASES.items() for dtype in dtypes]


def keywords(name, values):
    given = dict(zip(CASES[name][1], values, strict=True))
    if name == "truncated_normal":
        given["sigmas"] = given.pop("a"), given.pop("b")
    return given


def columns(name, rows):
    return [np.array(column) for column in zip(*(CASES[name][2][i] for i in rows), strict=True)]


@pytest.mark.parametrize(("name", "dtype"), EACH)
def test_an_element_gets_what_its_numbers_would_give(home, name, dtype):
    """Or else the numbers are refused, and the element is marked."""
    sets = CASES[name][2]
    which = np.arange(1003) % len(sets)
    given = keywords(name, map(home.put, columns(name, which)))
    y = home.drawn(getattr(Generator(1, device=home.device), name), 1003, dtype=dtype, **given)
    for i, values in enumerate(sets):
        try:
            want = getattr(Generator(1), name)(1003, dtype=dtype, **keywords(name, values))
        except ValueError:
            want = np.full(1003, {"bool": 0, "int64": -1}.get(dtype, NAN)).astype(dtype)
        assert y[which == i].tobytes() == want[which == i].tobytes(), values


@pytest.mark.parametrize("dtype", ["int64", "uint64", "int32", "uint32"])
def test_bounds_in_arrays_reject_as_numbers_do(dtype):
    least, top = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
    for low in (least, least + (top - least) // 3):
        y = Generator(2).integers(low=np.full(999, low, dtype), high=top, dtype=dtype)
        np.testing.assert_array_equal(y, streams.integers(2, 999, low, top, dtype))


def test_invalid_bounds_and_probabilities():
    g = Generator(0)
    assert g.integers(low=[5, 7, 300, -9], high=[5, 2, 400, 1], dtype="uint8").tolist() == [
        5,
        7,
        255,
        0,
    ]
    assert g.integers(low=[-5, -1], high=np.zeros(2, np.uint64)).max() < 0
    assert g.bernoulli(p=[1.5, INF, -INF]).tolist() == [True, True, False]


def test_a_probability_that_ties_takes_a_retry():
    first, second = (streams.words(3, 64, high=k).astype(float) for k in (0, 1))
    for step, want in ((2**12, True), (-(2**12), False)):
        p = (first + (second + step) / 2**32) / 2**32
        assert (Generator(3).bernoulli(p=p) == want).all()


@pytest.mark.parametrize("kind", [*FLOATS, "int8", "uint64", "bool"])
def test_parameters_broadcast_from_any_view_and_dtype(home, kind):
    alpha = np.arange(1, 8)[:, None].astype(kind)
    scale = np.arange(1, 81).reshape(40, 2).astype(kind)
    g = Generator(4, device=home.device)
    y = home.drawn(g.gamma, (3, 7, 40), alpha=home.put(alpha), scale=home.put(scale)[:, 1])
    dense = [np.broadcast_to(x, y.shape).astype(float) for x in (alpha, scale[:, 1])]
    assert y.tobytes() == Generator(4).gamma(None, *dense).tobytes()


def test_a_parameter_may_be_the_output():
    mean = np.arange(1000, dtype=np.float32)
    want = Generator(1).normal(mean=mean)
    assert Generator(1).normal(mean=mean, out=mean).tobytes() == want.tobytes()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: g.gamma(3), TypeError, "alpha is None"),
        (lambda g: g.gamma(2.0, 1.0), TypeError, "ambiguous"),
        (lambda g: g.gamma(3, alpha=-1), ValueError, "alpha is -1"),
        (lambda g: g.gamma(3, alpha=1e39), ValueError, "alpha is"),
        (lambda g: g.gamma(3, alpha=[1, 2]), ValueError, "alpha has shape .* broadcast"),
        (lambda g: g.gamma(2, alpha=[1, 2], scale=-1), ValueError, "scale is -1"),
        (lambda g: g.gamma(2, alpha=["1", "2"]), TypeError, "real numbers"),
        (lambda g: g.gamma(2, alpha=np.ones(2, complex)), TypeError, "must be real"),
        (lambda g: g.poisson(2, lam=1, dtype="int32"), TypeError, "as int64"),
        (lambda g: g.binomial(2, n=2.5, p=0.5), TypeError, "n is 2.5"),
        (lambda g: g.binomial(2, n=[2.0, 3.0], p=0.5), TypeError, "must be an integer"),
        (lambda g: g.integers(2, low=[1, 2], high=257, dtype="uint8"), ValueError, "high is 257"),
        (lambda g: g.choice(2, p=[]), ValueError, "a weight or more"),
        (lambda g: g.choice(2, p=0.5), TypeError, "array of weights"),
        (lambda g: g.choice(2, p=np.ones((3, 4))), ValueError, "without its last axis"),
        (lambda g: g.permutation(()), ValueError, "needs an axis"),
        (lambda g: g.permutation(1, shard=(2**31 + 1, 0)), ValueError, "limit"),
        (lambda g: Generator(0, "jax").gamma(2, alpha=1), ValueError, "philox does"),
        (lambda g: Generator(0, "jax").uniform(high=[1, 2]), ValueError, "philox takes arrays"),
    ],
)
def test_a_refusal_names_its_cause(call, error, message):
    g = Generator(0)
    with pytest.raises(error, match=message):
        call(g)
    assert g.state == Generator(0).state


def usual(name):
    if name in CASES:
        return keywords(name, CASES[name][2][1])
    return {"choice": {"p": [1, 0, 2, 5]}}.get(name, {})


ALL = [*EACH, ("choice", "int32"), ("permutation", "int64"), ("bits", "uint32"), ("bits", "int64")]


@pytest.mark.parametrize(("name", "dtype"), ALL)
def test_a_shard_has_the_wholes_values(name, dtype):
    whole = Generator(5)
    want = getattr(whole, name)((9, 301), dtype=dtype, **usual(name))
    for (top, left), (rows, width) in (((2, 3), (5, 290)), ((1, 300), (8, 1)), ((4, 0), (0, 7))):
        g, out = Generator(5), np.empty((width, rows), dtype).T
        getattr(g, name)(out=out, shard=(want.shape, (top, left)), **usual(name))
        assert out.tobytes() == want[top : top + rows, left : left + width].tobytes()
        assert g.state == whole.state


@pytest.mark.parametrize("length", [1, 2, 7, 70])
@pytest.mark.parametrize(("name", "dtype"), ALL)
def test_a_keyed_row_is_its_generators_draw(name, dtype, length):
    keys = np.arange(40, dtype=np.uint64) * 0x9E3779B97F4A7C15
    positions = np.arange(40, dtype=np.uint64) * 3 + np.uint64(2**32 - 50)
    positions[-1] = 2**64 - 2
    draw = getattr(isobit.keyed, name)
    y = draw((40, length), keys=keys, positions=positions, dtype=dtype, **usual(name))
    for row, key, position in zip(y, keys, positions, strict=True):
        g = Generator(key)
        g.skip(position)
        assert row.tobytes() == getattr(g, name)(length, dtype=dtype, **usual(name)).tobytes()


def test_each_request_has_its_own_parameters(home):
    keys, lam = np.arange(600)[::-1], np.linspace(0, 50, 600)
    y = home.get(isobit.keyed.poisson(lam=home.put(lam), keys=home.put(keys)))
    assert y.tolist() == [Generator(k).poisson((), x) for k, x in zip(keys, lam, strict=True)]


def test_a_graph_reads_its_parameters_anew(cuda):
    g, host = Generator(6, device="cuda"), Generator(6)
    lam = cuda.ones(1, device="cuda")
    graph = cuda.cuda.CUDAGraph()
    with cuda.cuda.graph(graph):
        drawn = g.poisson(5000, lam=lam), g.permutation(5000), g.choice(9, p=lam.expand(77))
    for rate in (3.0, 300.0):
        lam.fill_(rate)
        graph.replay()
        wanted = host.poisson(5000, lam=rate), host.permutation(5000), host.choice(9, p=[1] * 77)
        assert [y.tolist() for y in drawn] == [y.tolist() for y in wanted]


def test_a_torch_dtype_or_device_gives_a_tensor(torch):
    want = Generator(1).normal(5)
    g = Generator(1, device=torch.device("cpu"))
    for each in (pickle.loads(pickle.dumps(g)), g):
        assert torch.equal(each.normal(5), torch.from_numpy(want))
    assert isinstance(g.spawn(1)[0].permutation(3), torch.Tensor)
    assert torch.equal(Generator(1).normal(5, dtype=torch.float32), torch.from_numpy(want))
    assert Generator(1).gamma(5, alpha=2, dtype=torch.bfloat16).dtype == torch.bfloat16
    assert isinstance(Generator.from_torch(torch.Generator()).normal(5), np.ndarray)


def test_a_seed_sequence_is_a_seed():
    for sequence in np.random.SeedSequence(2**100).spawn(2):
        g = Generator(int(sequence.generate_state(1, np.uint64)[0]))
        assert Generator(sequence).state == g.state
        assert isobit.BitGenerator(sequence).random_raw() == g.bits((), dtype="uint64")


def test_the_bit_generator_gives_philoxs_words():
    bits = isobit.BitGenerator(2**63 + 7)
    rng = np.random.Generator(bits)
    words = streams.words(2**63 + 7, 5001)
    assert rng.integers(2**32, size=1, dtype=np.uint32) == words[0]
    np.testing.assert_array_equal(bits.random_raw(1500), words[1:3001].copy().view("u8"))
    assert bits.state["state"] == {"key": 2**63 + 7, "position": 750, "used": 1}
    copy = pickle.loads(pickle.dumps(rng))
    for each in (rng, copy):
        np.testing.assert_array_equal(
            each.random(1000), (words[3001:].copy().view("u8") >> 11) / 2**53
        )
    with pytest.raises(ValueError, match="BitGenerator"):
        bits.state = np.random.PCG64(0).state


def test_scipy_takes_the_bit_generator():
    first, second = np.random.default_rng(isobit.BitGenerator(1)).spawn(2)
    assert isinstance(first.bit_generator, isobit.BitGenerator)
    x, y = (stats.t(5).rvs(5000, random_state=rng) for rng in (first, second))
    assert min(stats.kstest(each, stats.t(5).cdf).pvalue for each in (x, y)) > 1e-4
    assert abs(np.corrcoef(x, y)[0, 1]) < 0.06
