"""The jax engine, against JAX itself on the CPU."""

import ml_dtypes
import numpy as np
import pytest

import isobit
import torch_jax_streams
from reference import assert_near, assert_same_bits, random_size
from streams import FLOATS


@pytest.fixture
def random():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        yield jax.random


def key_of(generator):
    return np.frombuffer(generator.state, "<u4", 2, 48)[::-1]


def assert_normals(got, want):
    assert_near(got, want, 0, 1, (3e-5, 1e-9))
    central = abs(want) < 3
    assert_near(got[central], want[central], 0, 1, (4e-6, 2e-14))


def test_a_sequence_of_calls_gives_jaxs_values(random, home):
    choices = np.random.default_rng(0)  # alike for each home, so that JAX compiles each call once
    seed = int(choices.integers(-(2**63), 2**63))
    ours, key = isobit.Generator(seed, "JAX", home.device), random.key(seed)

    def both(name, n, dtype, theirs, *arguments, **options):
        nonlocal key
        key, sub = random.split(key)
        got = home.drawn(getattr(ours, name), n, *arguments, dtype=dtype, **options)
        given = options.get("sigmas", arguments)
        if name == "uniform":
            return got, np.asarray(theirs(sub, n, dtype, *given))
        return got, np.asarray(
            theirs(sub, *given, n, dtype) if options else theirs(sub, n, *given, dtype)
        )

    for dtype in FLOATS:
        n, a, b = (random_size(choices) + 99,), choices.uniform(-3, 0), choices.uniform(0.1, 3)
        assert_same_bits(*both("uniform", n, dtype, random.uniform, a, b))
        assert_normals(*both("normal", n, dtype, random.normal))
        for cuts in [(a, b), (-0.22, 2.91), (-1.41, 2.38)]:
            pair = both("truncated_normal", n, dtype, random.truncated_normal, sigmas=cuts)
            assert_near(*pair, 0, 1, (3e-5, 1e-9))
    for dtype in ("int32", "int64"):
        n, limits = (3, random_size(choices) + 9), np.iinfo(dtype)
        for bounds in [
            (-5, 999),
            (0, 2**16 + 1),
            (1, 2**30),
            (-(2**30), 2**30 + 5),
            (limits.min, limits.max),
            (7, 7),
            (9, 2),
        ]:
            assert_same_bits(*both("integers", n, dtype, random.randint, *bounds))
        assert_same_bits(*both("bits", n, f"u{dtype}", random.bits))
    assert_same_bits(*both("integers", n, "int32", random.randint, -(2**31), 2**31))
    assert_same_bits(*both("bits", (0,), "uint32", random.bits))
    assert_same_bits(key_of(ours), np.asarray(random.key_data(key)))


def test_keys_are_split_and_folded_as_jaxs(random, home):
    key = random.fold_in(random.PRNGKey(42), 7)
    for ours in [
        isobit.Generator(42, "jax", home.device, fold_in=7),
        isobit.Generator(42, "jax", home.device).fold_in(7),
        isobit.Generator(key, "jax", home.device),
    ]:
        keys = [key_of(generator) for generator in (*ours.spawn(3), ours)]
        assert_same_bits(np.array(keys), np.asarray(random.split(key, 4)))
    with pytest.raises(TypeError, match="key_data"):
        isobit.Generator(random.key(0), "jax")


def test_a_reused_key_stays(random, home):
    ours = isobit.Generator(0, "jax", home.device, reuse=True)
    ours.seed(5)
    child = ours.spawn(2)[1].fold_in(0)
    key = random.fold_in(random.split(random.key(5))[1], 0)
    for _ in range(2):
        assert_same_bits(
            home.drawn(ours.uniform, 9), np.asarray(random.uniform(random.key(5), 9, "float32"))
        )
        assert_same_bits(
            home.drawn(child.uniform, 9), np.asarray(random.uniform(key, 9, "float32"))
        )


@pytest.mark.parametrize("cuts", [(-10, 10), (0, np.inf), (-np.inf, 1)])
def test_a_cut_whose_erf_rounds_to_one_is_reached_as_in_jax(random, home, cuts):
    ours = isobit.Generator(1, "jax", home.device, reuse=1)
    got = home.drawn(ours.truncated_normal, 2000, sigmas=cuts, dtype="bfloat16")
    want = random.truncated_normal(random.key(1), *map(float, cuts), 2000, ml_dtypes.bfloat16)
    assert_normals(got, np.asarray(want))


@pytest.mark.parametrize("bits", [32, 64])
def test_a_shard_may_cross_two_to_the_32(home, bits):
    ours, start = isobit.Generator(3, "jax", home.device, reuse=1), 5 * 2**32 - 9000
    got = home.drawn(ours.bits, 20000, dtype=f"uint{bits}", shard=(2**60, start))
    assert (got == torch_jax_streams.jax_bits(3, start + np.arange(20000), bits)).all()


def test_what_jax_lacks_is_refused_by_name():
    generator = isobit.Generator(0, "jax")
    for words, call in [
        ("takes 0 and 1 alone", lambda: generator.normal((3,), 1, 2)),
        ("the lower first", lambda: generator.truncated_normal(3, sigmas=(1, np.nan))),
        ("float16 between", lambda: generator.truncated_normal(3, sigmas=(1, 1.001), dtype="f2")),
        ("cannot skip", lambda: generator.skip(1)),
        ("does not draw permutations", lambda: generator.permutation(3)),
        ("fold_in is 4294967296", lambda: generator.seed(1, fold_in=2**32)),
        ("has 3 words", lambda: generator.seed([1, 2, 3])),
        ("jax's option", lambda: isobit.Generator(0, reuse=True)),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    assert key_of(generator).tolist() == [0, 0]


def test_masks_are_jaxs(random):
    """The last p is one of the uniforms that it is compared with."""
    key = random.key(5)
    for p in (0, 1e-9, 0.3, 1, float(random.uniform(key, (5003,), "float32")[7])):
        got = isobit.Generator(5, "jax", reuse=True).bernoulli((5003,), p)
        np.testing.assert_array_equal(got, random.bernoulli(key, np.float32(p), (5003,)))
