"""layer_norm, rms_norm, and the reductions other than sum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, valid_tuple_axes

import isobit
import norm_reference as defined
import reference
from reference import assert_same_bits

FLOATS = st.sampled_from(["float16", "bfloat16", "float32", "float64"])
NUMPY = {name: getattr(np, name) for name in defined.REDUCTIONS if name != "norm"}
NUMPY["norm"] = np.linalg.vector_norm


def normal(shape, dtype, mean=0.0, scale=1.0, seed=0):
    with np.errstate(over="ignore"):
        return np.asarray(np.random.default_rng(seed).normal(mean, size=shape) * scale).astype(
            dtype
        )


def working(x):
    return x.astype("f8" if x.itemsize == 8 else "f4")


SIZES = st.sampled_from([0, 1e-310, 1e-41, 1e-25, 1, 1, 1e25, 1e200])


@given(array_shapes(min_dims=0, max_dims=3, max_side=9), FLOATS, SIZES, st.data())
def test_each_reduction_has_the_bits_of_its_definition(home, shape, dtype, scale, data):
    x, axes = normal(shape, dtype, 3, scale), data.draw(valid_tuple_axes(len(shape)))
    for name, function in defined.REDUCTIONS.items():
        options = (
            {"ddof": data.draw(st.sampled_from([0, 1, 2.5]))} if name in ("var", "std") else {}
        )
        got = home.get(getattr(isobit, name)(home.put(x), axes, **options))
        want = function(working(x), axes, **options)
        if name in ("max", "min"):  # NumPy may give either zero
            np.testing.assert_array_equal(working(got), want, strict=True)
        else:
            assert_same_bits(got, want if name.startswith("arg") else reference.astype(want, dtype))


@pytest.mark.parametrize("name", NUMPY)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "int64", "float32"])
def test_reductions_have_numpys_shapes_dtypes_and_defaults(home, name, dtype):
    x = (np.arange(120) * 37 % 101 - 9).reshape(12, 10).astype(dtype)
    for options in [{}, {"axis": 0}, {"axis": -1, "keepdims": True}]:
        got = home.get(getattr(isobit, name)(home.put(x), **options))
        np.testing.assert_allclose(got, np.asarray(NUMPY[name](x, **options)), 1e-6, strict=True)


def test_the_mean_of_complex_values(home):
    x = np.array([[1 + 2j, 3 - 6j], [0.5j, 1]], np.complex64)
    np.testing.assert_array_equal(home.get(isobit.mean(home.put(x), 1)), x.mean(1), strict=True)


@given(array_shapes(max_dims=3, max_side=20), FLOATS, SIZES, st.sampled_from([0, 1e-5]))
def test_each_norm_has_the_bits_of_its_definition(home, shape, dtype, scale, eps):
    arrays = [normal(shape, dtype, 3, scale), *(normal(shape[-1], dtype, seed=i) for i in (1, 2))]
    for name, most in [("layer_norm", 3), ("rms_norm", 2)]:
        for inputs in [arrays[:1], arrays[:most]]:
            got = home.get(getattr(isobit, name)(*map(home.put, inputs), eps=eps))
            want = getattr(defined, name)(*map(working, inputs), eps=eps)
            assert_same_bits(got, reference.astype(want, dtype))


def test_norms_default_as_documented_and_work_in_place(home):
    x = normal((3, 50), "f4", scale=1e-3)
    for name, eps in [("layer_norm", 1e-5), ("rms_norm", 1e-6)]:
        y = home.put(x.copy())
        assert getattr(isobit, name)(y, out=y) is y
        assert_same_bits(home.get(y), getattr(defined, name)(x, eps=eps))


def test_bad_arguments_are_named(home):
    x, row = home.put(np.ones((2, 3), "f4")), home.put(np.ones(2, "f4"))
    empty, integers = home.put(np.ones((2, 0), "f4")), home.put(np.ones(3, "i4"))
    for kind, words, call in [
        (ValueError, "no elements", lambda: isobit.max(empty, 1)),
        (ValueError, "no elements", lambda: isobit.argmin(empty)),
        (TypeError, "must be int64", lambda: isobit.argmax(x, 1, out=row)),
        (TypeError, "ddof", lambda: isobit.var(x, ddof="1")),
        (ValueError, "ddof is inf", lambda: isobit.std(x, ddof=np.inf)),
        (ValueError, r"weight has shape \(2\)", lambda: isobit.layer_norm(x, row)),
        (TypeError, "bias is int32", lambda: isobit.layer_norm(x, None, integers)),
        (TypeError, "x is int32", lambda: isobit.rms_norm(integers)),
        (ValueError, "eps is -1", lambda: isobit.rms_norm(x, eps=-1, out=x)),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert home.get(x).all()
