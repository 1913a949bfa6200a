import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isobit
import streams
from reference import assert_same_bits

words64 = st.integers(0, 2**64 - 1)


def state_of(key, position, version=1, engine="philox"):
    return streams.stored(engine, (position, 0, key), version=version)


@given(words64, words64, st.integers(0, 9000), st.floats(-1e6, 1e6), st.floats(1, 1e6))
def test_uniforms_and_the_state_follow_their_definitions(home, seed, position, count, low, width):
    generator = isobit.Generator(seed, device=home.device)
    generator.skip(position)
    got = home.drawn(generator.uniform, count, low, low + width)
    assert_same_bits(got, streams.uniform(seed, count, low, low + width, position))
    assert generator.state == state_of(seed, (position + -(-count // 4)) % 2**64)


def test_chunks_of_whole_blocks_equal_one_draw(home):
    generator = isobit.Generator(3, device=home.device)
    parts = [home.drawn(generator.normal, count) for count in (4, 20000, 8, 7)]
    assert_same_bits(np.concatenate(parts), isobit.Generator(3).normal(20019))


@pytest.mark.parametrize(("axis", "cut"), [(0, 4), (1, 3), (1, 0)])
def test_shards_make_the_whole_and_end_in_its_state(home, axis, cut):
    whole = isobit.Generator(2).normal((6, 10))
    for start, part in zip((0, cut), np.split(whole, [cut], axis), strict=True):
        generator = isobit.Generator(2, device=home.device)
        offset = (0, start) if axis else (start, 0)
        got = generator.normal(out=home.put(part * 0), shard=((6, 10), offset))
        assert_same_bits(home.get(got), part)
        assert generator.state == state_of(2, 15)


def test_shapes_dtypes_and_names_as_users_write_them():
    want = streams.uniform(5, 6)
    for shape in [6, np.int64(6), np.array(6), (2, 3), [2, 3], np.array([2, 3])]:
        assert_same_bits(
            isobit.Generator(np.uint8(5), "PHILOX", "CPU").uniform(shape).ravel(), want
        )
    for dtype in ["float32", "Float32", "f4", np.float32, np.dtype("float32")]:
        assert_same_bits(isobit.Generator(5).uniform(6, dtype=dtype), want)
    assert isobit.Generator(5).uniform(()).tolist() == want[0]
    assert isobit.Generator(5).normal((3, 0)).shape == (3, 0)


def test_a_generator_pickles_copies_and_reseeds(home):
    generator = isobit.Generator(8, device=home.device)
    generator.skip(3)
    for twin in (pickle.loads(pickle.dumps(generator)), copy.copy(generator)):
        assert (twin.device, twin.engine) == (generator.device, "philox")
        assert_same_bits(home.drawn(twin.uniform, 5), streams.uniform(8, 5, position=3))
    generator.seed(9)
    assert generator.state == state_of(9, 0)
    generator.state = bytearray(state_of(1, 2))
    assert_same_bits(home.drawn(generator.uniform, 5), streams.uniform(1, 5, position=2))


class Named(isobit.Generator):
    __slots__ = ("rank", "unset")

    def __init__(self, name):
        super().__init__(8)
        self.names, self.rank = [name], 3


def test_copies_of_a_subclass_keep_its_attributes():
    generator = Named("dropout")
    generator.itself = generator
    shallow, deep = copy.copy(generator), copy.deepcopy(generator)
    pickled = pickle.loads(pickle.dumps(generator))
    for twin in (shallow, deep, pickled):
        assert_same_bits(twin.uniform(5), streams.uniform(8, 5))
    for twin in (shallow, deep, pickled, *generator.spawn(1)):
        assert (type(twin), twin.names, twin.rank) == (Named, ["dropout"], 3)
    assert shallow.names is generator.names is not deep.names
    assert deep.itself is deep


def test_a_pickle_from_an_absent_gpu_opens_on_the_cpu():
    generator = isobit.Generator.__new__(isobit.Generator)
    generator.__setstate__({"engine": "philox", "device": "cuda:63", "state": state_of(4, 1)})
    assert_same_bits(generator.uniform(4), streams.uniform(4, 4, position=1))


def test_spawned_generators_are_unrelated():
    values = np.array([child.uniform(2) for child in isobit.Generator(0).spawn(1000)])
    assert len(np.unique(values, axis=0)) == 1000
    assert 450 <= (values[:, 1] * 2**24 % 2).sum() <= 550


def test_bad_arguments_are_named_and_leave_the_state_alone():
    generator = isobit.Generator(6)
    out = np.zeros(4, np.float32)
    refusals = [
        (ValueError, "seed is -1", lambda: generator.seed(-1)),
        (ValueError, "seed is 18446744073709551616", lambda: isobit.Generator(2**64)),
        (TypeError, "seed is 1.5", lambda: isobit.Generator(1.5)),
        (ValueError, "the engines are: philox", lambda: isobit.Generator(0, "mt19937")),
        (ValueError, 'the device is "tpu"', lambda: isobit.Generator(0, device="tpu")),
        (ValueError, "delta is -1", lambda: generator.skip(-1)),
        (ValueError, "an extent is -2", lambda: generator.normal((3, -2))),
        (TypeError, "give a shape", generator.normal),
        (TypeError, "y is int32", lambda: generator.normal(3, dtype="int32")),
        (TypeError, "engine is 3", lambda: isobit.Generator(0, 3)),
        (TypeError, "sigmas is 2", lambda: generator.truncated_normal(3, sigmas=2)),
        (TypeError, "give both low and high", lambda: generator.integers((3,), 10)),
        (TypeError, "high is 2.5", lambda: generator.integers((3,), 0, 2.5)),
        (ValueError, "empty: low is 4 and high is 4", lambda: generator.integers((3,), 4, 4)),
        (ValueError, "int32 holds", lambda: generator.integers((3,), 0, 2**31 + 1, dtype="int32")),
        (ValueError, "p is -0.5", lambda: generator.bernoulli(3, p=-0.5)),
        (ValueError, r"the result has shape \(5,\)", lambda: generator.normal(5, out=out)),
        (ValueError, "std is -1", lambda: generator.normal(std=-1, out=out)),
        (TypeError, "global_shape, offset", lambda: generator.normal(out=out, shard=8)),
        (ValueError, r"offset is \(0, 0\)", lambda: generator.normal(out=out, shard=(8, (0, 0)))),
        (ValueError, r"not lie within \(8\)", lambda: generator.normal(out=out, shard=(8, 5))),
        (ValueError, "has 9 dimensions", lambda: generator.normal(out=out, shard=[[4] * 9] * 2)),
        (MemoryError, "allocate", lambda: generator.normal(2**55)),
        (
            ValueError,
            "a newer isobit",
            lambda: setattr(generator, "state", state_of(1, 1, version=2)),
        ),
        (ValueError, '"pcg"', lambda: setattr(generator, "state", state_of(1, 1, engine="pcg"))),
    ]
    for kind, words, call in refusals:
        with pytest.raises(kind, match=words):
            call()
    assert generator.state == state_of(6, 0)
    assert not out.any()
