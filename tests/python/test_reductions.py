import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, valid_tuple_axes

import isobit
import reference
from reference import assert_same_bits


@given(
    array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=11),
    st.sampled_from(["float16", "bfloat16", "float32", "float64"]),
    st.booleans(),
    st.data(),
)
def test_a_sum_is_the_last_value_of_the_cumsum(home, shape, dtype, keepdims, data):
    x = np.asarray(np.random.default_rng(0).normal(size=shape)).astype(dtype)
    axis = data.draw(st.none() | valid_tuple_axes(x.ndim))
    got = home.get(isobit.sum(home.put(x), axis, keepdims=keepdims))
    assert_same_bits(got, reference.total(x, axis, keepdims))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "int64", "complex64"])
@pytest.mark.parametrize("axis", [None, 0, -1, np.int64(1), [1, 0], ()])
def test_shapes_and_dtypes_are_numpys(home, dtype, axis):
    x = np.arange(120).reshape(12, 10).astype(dtype)
    want = np.asarray(x.sum(tuple(axis) if isinstance(axis, list) else axis))
    np.testing.assert_array_equal(home.get(isobit.sum(home.put(x), axis)), want, strict=True)


def test_dtype_or_out_widens_the_sum(home):
    x = np.full((3, 1000), 100, np.float16)
    assert home.get(isobit.sum(home.put(x), 1, dtype="float32")).tolist() == [100_000] * 3
    out = home.put(np.zeros((3, 1)))
    assert isobit.sum(home.put(x), 1, keepdims=True, out=out) is out
    assert home.get(out).tolist() == [[100_000]] * 3
    assert home.get(isobit.sum(home.put(7), -1)) == 7


def test_bad_arguments_are_named(home):
    x, out = home.put(np.ones((2, 3), "f4")), home.put(np.zeros((2, 1), "f4"))
    for kind, words, call in [
        (ValueError, "axis is 2; it must be from -2 to 1", lambda: isobit.sum(x, 2)),
        (ValueError, "names an axis twice", lambda: isobit.sum(x, (1, -1))),
        (ValueError, r"the result has shape \(2,\)", lambda: isobit.sum(x, 1, out=out)),
        (TypeError, "axis is True", lambda: isobit.sum(x, True)),
        (TypeError, "keepdims is 'no'", lambda: isobit.sum(x, 1, keepdims="no", out=out)),
        (TypeError, "int32", lambda: isobit.sum(x, dtype="int32")),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert not home.get(out).any()
