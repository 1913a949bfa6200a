import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, valid_tuple_axes

import isobit
import reference
import softmax_reference as defined
from reference import assert_same_bits

FLOATS = st.sampled_from(["float16", "bfloat16", "float32", "float64"])


def logits(shape, dtype, scale=30):
    return np.asarray(np.random.default_rng(0).normal(size=shape) * scale).astype(dtype)


def as_defined(function, x, *arguments):
    working = x.astype("f8" if x.itemsize == 8 else "f4")
    return reference.astype(np.asarray(function(working, *arguments)), x.dtype)


@given(array_shapes(max_dims=3, min_side=0, max_side=9), FLOATS, st.data())
def test_each_has_the_bits_of_its_definition(home, shape, dtype, data):
    x = logits(shape, dtype)
    axis, axes = data.draw(st.integers(-x.ndim, x.ndim - 1)), data.draw(valid_tuple_axes(x.ndim))
    for name, along in [("softmax", axis), ("log_softmax", axis), ("logsumexp", axes)]:
        got = home.get(getattr(isobit, name)(home.put(x), along))
        assert_same_bits(got, as_defined(getattr(defined, name), x, along))


@given(array_shapes(max_dims=3, max_side=9), FLOATS, st.sampled_from(["i8", "i4", "u1"]), st.data())
def test_cross_entropy_has_the_bits_of_its_definition(home, shape, dtype, index_dtype, data):
    x, axis = logits(shape, dtype), data.draw(st.integers(0, len(shape) - 1))
    rows = np.moveaxis(x, axis, -1)
    targets = np.random.default_rng(1).integers(-1, shape[axis] + 1, rows.shape[:-1])
    targets = np.asarray(targets).astype(index_dtype)
    got = isobit.cross_entropy(home.put(x), home.put(targets), axis=axis, ignore_index=1)
    assert_same_bits(home.get(got), as_defined(defined.cross_entropy, rows, targets.astype(int), 1))


@pytest.mark.parametrize(("dtype", "relative"), [("f4", 6e-6), ("f8", 4 * 2.0**-52)])
@pytest.mark.parametrize("middle", [0, 1000, -1e6])
def test_softmax_is_near_mpmath_down_to_the_subnormals(home, dtype, relative, middle):
    least = float(np.finfo(dtype).smallest_subnormal)
    x = (middle + np.linspace(0.3, np.log(least) - 5, 700)).astype(dtype)
    got = home.get(isobit.softmax(home.put(x))).tolist()
    with mpmath.workprec(120):
        powers = [mpmath.exp(value) for value in x.tolist()]
        total = mpmath.fsum(powers)
        assert all(
            abs(p - power / total) <= relative * power / total + mpmath.mpf(least) / 2
            for p, power in zip(got, powers, strict=True)
        )


def test_defaults_dtypes_and_out(home):
    x = logits((3, 50), "bfloat16", 2)
    wide = home.get(isobit.softmax(home.put(x), dtype="float32"))
    assert_same_bits(wide, defined.softmax(x.astype("f4"), -1))
    assert home.get(isobit.logsumexp(home.put(x))).shape == ()
    assert home.get(isobit.logsumexp(home.put(x), 1, keepdims=True)).shape == (3, 1)
    loss = isobit.cross_entropy(home.put(x), home.put(np.array([-100, 7, 50])), dtype="float32")
    log_p = defined.log_softmax(x.astype("f4"), -1)
    assert_same_bits(home.get(loss), np.array([0, -log_p[1, 7], np.nan], "f4"))
    same = home.put(x.astype("f4"))
    assert isobit.log_softmax(same, out=same) is same
    assert_same_bits(home.get(same), log_p)
    assert home.get(isobit.softmax(home.put(7))) == 1


def test_bad_arguments_are_named(home):
    x, out = home.put(np.ones((2, 3), "f4")), home.put(np.zeros((2, 3), "f4"))
    whole, wide = home.put(np.zeros(3, "i8")), home.put(np.ones((2, 3)))
    for kind, words, call in [
        (ValueError, "axis is 2", lambda: isobit.softmax(x, 2, out=out)),
        (TypeError, "axis is None", lambda: isobit.softmax(x, None, out=out)),
        (TypeError, "x is int64; convert it", lambda: isobit.log_softmax(whole)),
        (TypeError, "x is int64; convert it", lambda: isobit.logsumexp(whole)),
        (TypeError, "it must be float64", lambda: isobit.softmax(wide, out=out)),
        (ValueError, "names an axis twice", lambda: isobit.logsumexp(x, (1, -1))),
        (ValueError, r"targets has shape \(3\)", lambda: isobit.cross_entropy(x, whole)),
        (TypeError, "targets is float32", lambda: isobit.cross_entropy(x, x)),
        (TypeError, "logits is int64", lambda: isobit.cross_entropy(whole, whole[:1])),
        (TypeError, "ignore_index is", lambda: isobit.cross_entropy(x.T, whole, ignore_index=0.5)),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert not home.get(out).any()
