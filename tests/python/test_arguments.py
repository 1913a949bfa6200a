"""Each conversion of an argument keeps its value, or refuses it."""

from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import isobit
import streams
from reference import assert_same_bits

X = np.array([1, 2, 4], np.float32)
KEYS = np.array([5])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("integers", (1, 7, 1000)),
        ("integers", (np.int64(1), 7)),
        ("normal", (0, 1, 5)),
        ("normal", (0.0, 1.0, (2, 3))),
        ("uniform", (np.array(2), 3)),
        ("truncated_normal", (0, 1)),
        ("bernoulli", (1, 1)),
    ],
)
def test_numpys_order_of_arguments_is_refused(name, arguments):
    generator = isobit.Generator(0)
    with pytest.raises(TypeError, match=rf"write {name}\(n, \w+=.*\) or {name}\(\(n,\), \w+"):
        getattr(generator, name)(*arguments)
    assert generator.state == isobit.Generator(0).state


def test_keyed_draws_refuse_numpys_order_too():
    for draw in (isobit.keyed.uniform, isobit.keyed.normal):
        with pytest.raises(TypeError, match="is ambiguous"):
            draw(1, 2, keys=KEYS)


def test_both_right_spellings_give_the_same_values():
    want = streams.uniform(5, 6, 1, 7)
    assert_same_bits(isobit.Generator(5).uniform(6, low=1, high=7), want)
    assert_same_bits(isobit.Generator(5).uniform((6,), 1, 7), want)
    assert_same_bits(isobit.keyed.uniform([1, 6], 1, 7, keys=KEYS)[0], want)


@pytest.mark.parametrize("alias", ["float", "double", "half", "int", "long", "short", "cfloat"])
def test_torchs_names_for_dtypes_mean_what_they_do_in_torch(torch, alias):
    want = getattr(torch, alias)
    x = torch.ones(1, dtype=torch.int8 if alias in ("int", "long", "short") else want)
    assert isobit.cumsum(x, dtype=f"torch.{alias}").dtype == want


@pytest.mark.parametrize("dtype", ["float", "f8", "d", "FLOAT64", float, "int", "i4", "u8"])
def test_numpys_names_for_dtypes_mean_what_they_do_in_numpy(dtype):
    want = np.dtype("float64" if dtype == "FLOAT64" else dtype)
    assert isobit.cumsum(np.ones(1, "f2" if want.kind == "f" else "u1"), dtype=dtype).dtype == want


@pytest.mark.parametrize("dtype", ["U8", "I8", "Float", "torch.f8", "f4,f4", "", 4, str, np.str_])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError, match=r"dtype is .*; it must be one of bool, int8"):
        isobit.cumsum(np.ones(1, "u1"), dtype=dtype)


@pytest.mark.parametrize("true", [True, 1, np.True_, np.uint8(1), np.array(True)])
def test_a_flag_may_be_any_bool(true):
    assert isobit.cumsum(X, exclusive=true).tolist() == [0, 1, 3]
    generator = isobit.Generator(0, "jax", reuse=true)
    assert generator.bits(2).tolist() == generator.bits(2).tolist()


@pytest.mark.parametrize("value", ["False", "", None, 2, 0.5, [False], np.ones(2, bool)])
def test_other_flags_are_refused(value):
    for name, call in [
        ("exclusive", lambda: isobit.cumsum(X, exclusive=value)),
        ("reverse", lambda: isobit.cumsum(X, reverse=value)),
        ("reuse", lambda: isobit.Generator(0, "jax", reuse=value)),
    ]:
        with pytest.raises(TypeError, match=f"{name} is .*; it must be True or False"):
            call()


@pytest.mark.parametrize(
    "two", [2, np.int8(2), ml_dtypes.bfloat16(2), np.longdouble(2), np.full(1, 2), Fraction(2)]
)
def test_a_real_may_be_of_any_type_that_keeps_its_value(two):
    assert isobit.powc(X, two).tolist() == [1, 4, 16]


@pytest.mark.parametrize("value", [2**53 + 1, np.int64(2**53 + 1), Fraction(1, 3), Decimal("0.1")])
def test_a_real_is_never_rounded(value):
    """(-1)^(2^53 + 1) is -1, but the nearest float is even."""
    with pytest.raises(ValueError, match=r"exponent is .* pass float\(exponent\)"):
        isobit.powc(-X, value)
    with pytest.raises(ValueError, match=r"high is .* cannot hold exactly"):
        isobit.Generator(0).uniform(3, high=value)


@pytest.mark.parametrize(
    "value",
    ["2", bytearray(b"2"), np.array("2"), np.array(2j), np.ma.masked, np.timedelta64(2), None, X],
)
def test_other_reals_are_refused(value):
    with pytest.raises(TypeError, match=r"exponent is .*; it must be one real number"):
        isobit.powc(X, value)


def test_a_tensor_as_a_number_does_not_lose_its_gradient(torch):
    two = torch.tensor(2.0, requires_grad=True)
    assert isobit.powc(X, two.detach()).tolist() == [1, 4, 16]
    with pytest.raises(ValueError, match="exponent requires grad"):
        isobit.powc(X, two)
    with pytest.raises(ValueError, match="std requires grad"):
        isobit.Generator(0).normal(3, std=two)


@pytest.mark.parametrize("value", [True, np.False_, 0.0, "0", np.ma.array(0, mask=True)])
def test_other_integers_are_refused(value):
    for name, call in [
        ("axis", lambda: isobit.cumsum(X, value)),
        ("an extent", lambda: isobit.Generator(0).bits((2, value))),
        ("seed", lambda: isobit.Generator(value)),
        ("delta", lambda: isobit.Generator(0).skip(value)),
    ]:
        with pytest.raises(TypeError, match=f"(?s){name} is .*; it must be an integer"):
            call()


@pytest.mark.parametrize("value", ["", b"\2\3", {3, 2}, {2: 0, 3: 0}])
def test_text_and_sets_are_not_sequences(value):
    for name, call in [
        ("an extent", lambda: isobit.Generator(0).bits(value)),
        ("an offset", lambda: isobit.Generator(0).bits((1, 1), shard=((9, 9), value))),
        ("seed", lambda: isobit.Generator(value, "tensorflow")),
        ("seed", lambda: isobit.Generator(value, "jax")),
        ("sigmas", lambda: isobit.Generator(0).truncated_normal(3, sigmas=value)),
    ]:
        with pytest.raises(TypeError, match=f"{name} is .*; it must be"):
            call()


def test_the_jax_engine_asks_for_the_dtype_of_integers():
    jax = pytest.importorskip("jax")
    generator = isobit.Generator(3, "jax", reuse=True)
    with pytest.raises(TypeError, match="give dtype='int32' for JAX's default"):
        generator.integers(9, low=0, high=100)
    want = np.asarray(jax.random.randint(jax.random.key(3), 9, 0, 100))
    assert_same_bits(generator.integers(9, low=0, high=100, dtype="int32"), want)
    assert_same_bits(generator.integers(low=0, high=100, out=np.empty(9, "int32")), want)


def test_a_blas_scalar_keeps_its_value_or_is_refused():
    x = np.ones(1, np.complex128)
    for alpha in (Fraction(3, 4), Decimal("0.75"), 2**60, True, np.complex64(1 - 2j), np.int8(3)):
        assert isobit.blas.scal(x.copy(), alpha=alpha)[0] == complex(alpha)
    inexact = [
        Fraction(1, 3),
        Decimal("0.1"),
        2**53 + 1,
        np.int64(2**53 + 1),
        np.array([2**53 + 1]),
    ]
    if np.finfo(np.longdouble).nmant > 52:
        inexact += [np.longdouble(1) / 3, np.clongdouble(1j) / 3]
    for alpha in inexact:
        with pytest.raises(ValueError, match=r"alpha\S* is .*cannot hold exactly"):
            isobit.blas.scal(x, alpha=alpha)
    with pytest.raises(ValueError, match="alpha is too large"):
        isobit.blas.scal(x, alpha=10**400)
    assert x[0] == 1
