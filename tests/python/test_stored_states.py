"""States of format 1, which every release must open: as docs/random.md defines them, and as the
first release wrote them."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import isobit
import streams
import torch_jax_streams as others
from reference import assert_same_bits
from streams import stored

NO_NORMAL = 2**64 - 1


def opened(engine, state, device="cpu"):
    generator = isobit.Generator(0, engine, device, **{"card": "T4"} if "cuda" in engine else {})
    generator.state = state
    assert generator.state == state
    return generator


def twister_words(seed):
    return np.random.RandomState(seed).get_state()[1]


def xorwow_words(amd, seed):
    x, d = streams.xorwow_engines(amd, seed)
    return [*x, np.full_like(x[0], d % 2**32)]


UNIT = ("uniform", "float32", 2000, 42, 0, 1)
CASES = {
    "philox": lambda: ((3, 0, 42), (), streams.uniform(42, 2000, position=3)),
    "tensorflow": lambda: ((42, 0, 0), (), streams.tf_uniform(42, 2000, 0, 1, "float32")),
    "curand-xorwow": lambda: (
        (0, 0, 42),
        xorwow_words(False, 42),
        streams.xorwow_uniform(False, 42, 2000, "float32"),
    ),
    "rocrand-xorwow": lambda: (
        (0, 0, 42),
        xorwow_words(True, 42),
        streams.xorwow_uniform(True, 42, 2000, "float32"),
    ),
    "torch-cuda": lambda: ((0, 256, 42), (), others.torch_cuda(*UNIT, capacity=256)),
    "torch-cpu": lambda: ((624, NO_NORMAL, 42), twister_words(42), others.torch_cpu(*UNIT)),
    "jax": lambda: ((0, 0, 42), (), others.jax(*UNIT)),
}


@pytest.mark.parametrize("engine", CASES)
def test_a_stored_state_opens_whole(home, engine):
    numbers, words, want = CASES[engine]()
    generator = opened(engine, stored(engine, numbers, words), home.device)
    assert_same_bits(home.drawn(generator.uniform, 2000), want)


# The first release, commit a320271, wrote these files, so they never change. Each generator had the
# seed 42, and had drawn 2,048 float32 uniforms. torch-cuda's card holds 256 threads.
FIXTURES = Path(__file__).parents[1] / "fixtures/generators"
DRAWN = 2048
BOTH_DRAWS = ("uniform", "float32", 2 * DRAWN, 42, 0, 1)


def second_draw(engine):
    if engine == "philox":
        return streams.uniform(42, DRAWN, position=DRAWN // 4)
    if engine == "tensorflow":
        return streams.tf_uniform(42 + 256 * DRAWN, DRAWN, 0, 1, "float32")
    if engine == "torch-cuda":
        return others.torch_cuda(*BOTH_DRAWS, capacity=256)[DRAWN:]
    if engine == "torch-cpu":
        return others.torch_cpu(*BOTH_DRAWS)[DRAWN:]
    if engine == "jax":
        return others.jax(
            "uniform", "float32", DRAWN, int(others.jax_bits(42, np.arange(1), 64)[0]), 0, 1
        )
    return streams.xorwow_uniform("roc" in engine, 42, 2 * DRAWN, "float32")[DRAWN:]


def released_state(engine):
    """rocRAND's takes 3 MiB, so the only copy is the one within its pickle."""
    if engine != "rocrand-xorwow":
        return (FIXTURES / f"{engine}.state").read_bytes()
    operations = pickletools.genops((FIXTURES / f"{engine}.pickle").read_bytes())
    return next(value for _, value, _ in operations if isinstance(value, bytes))


@pytest.mark.parametrize("engine", CASES)
def test_the_first_releases_state_goes_on(home, engine):
    generator = opened(engine, released_state(engine), home.device)
    assert_same_bits(home.drawn(generator.uniform, DRAWN), second_draw(engine))


@pytest.mark.parametrize("engine", CASES)
def test_the_first_releases_pickle_goes_on(engine):
    generator = pickle.loads((FIXTURES / f"{engine}.pickle").read_bytes())
    assert (type(generator), generator.engine) == (isobit.Generator, engine)
    assert generator.state == released_state(engine)
    assert_same_bits(generator.uniform(DRAWN, dtype="float32"), second_draw(engine))


def test_a_stored_normal_and_a_reused_key_are_kept():
    cached = stored("torch-cpu", (5, int(np.array(0.25).view("u8")), 1), twister_words(1))
    assert opened("torch-cpu", cached).normal(1) == 0.25
    reused = opened("jax", stored("jax", (0, 1, 42)))
    for _ in range(2):
        assert (reused.bits(9) == others.jax_bits(42, np.arange(9), 32)).all()


@pytest.mark.parametrize(
    ("engine", "numbers"),
    [
        ("philox", (0, 1, 0)),
        ("torch-cuda", (2, 256, 0)),
        ("torch-cuda", (0, 0, 0)),
        ("torch-cuda", (0, 2**32, 0)),
        ("torch-cpu", (625, NO_NORMAL, 0)),
        ("torch-cpu", (1, 0x7FF0 << 48, 0)),
        ("jax", (1, 0, 0)),
    ],
)
def test_numbers_that_an_engine_never_has_are_refused(engine, numbers):
    with pytest.raises(ValueError, match="never has the words"):
        opened(engine, stored(engine, numbers, twister_words(1) if engine == "torch-cpu" else ()))
