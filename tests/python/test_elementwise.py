"""add and astype, and what the binding does for every elementwise function."""

import inspect
import itertools
import pickle
from functools import partial

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import isobit
from reference import assert_same_bits

FLOATS = ["float16", "bfloat16", "float32", "float64"]


def values(shape, dtype, seed=0):
    return np.asarray(np.random.default_rng(seed).uniform(0, 100, shape)).astype(dtype)


def model(a, b, dtype):
    """The sum in float64 if that is the dtype of the result or of an array, or else in float32."""
    is_wide = dtype == "float64" or any(np.ndim(x) and x.dtype == "float64" for x in (a, b))
    a, b = (np.asarray(x).astype("float64" if is_wide else "float32") for x in (a, b))
    return np.asarray(a + b).astype(dtype)


@given(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=7),
    st.sampled_from(FLOATS),
    st.sampled_from([*FLOATS, "bool", "uint8", "int64"]),
)
def test_add_broadcasts_and_promotes_as_torch_does(home, torch, shapes, left, right):
    a, b = map(values, shapes.input_shapes, (left, right), (1, 2))
    twins = [torch.empty(x.shape, dtype=getattr(torch, x.dtype.name)) for x in (a, b)]
    want = model(a, b, str(torch.result_type(*twins)).removeprefix("torch."))
    assert_same_bits(home.get(isobit.add(home.put(a), home.put(b))), want)
    assert_same_bits(home.get(isobit.add(home.put(b), home.put(a))), want)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("number", [0.1, -3, True, 2**40 + 1, 2**70, np.float64(0.1), np.int8(3)])
def test_a_number_does_not_widen_the_result(home, dtype, number):
    x = values(50, dtype)
    with np.errstate(over="ignore"):
        want = model(x, float(number), dtype)
    assert_same_bits(home.get(isobit.add(home.put(x), number)), want)
    assert_same_bits(home.get(isobit.add(number, home.put(x))), want)


def test_out_gives_the_dtype_and_may_be_an_input(home):
    a, b = values((3, 5), "float16"), values(5, "int32")
    out = home.put(np.zeros((3, 5)))
    assert isobit.add(home.put(a), home.put(b), out=out) is out
    assert isobit.add(out, out, out=out) is out
    assert_same_bits(home.get(out), 2 * model(a, b, "float64"))
    assert_same_bits(home.get(isobit.add(home.put(b), 0.5)), model(b, 0.5, "float32"))
    assert home.get(isobit.add(1, 2, out=home.put(0))) == 3


def test_a_result_follows_its_inputs_memory_order():
    x = np.asfortranarray(values((3, 5), "float32"))
    assert isobit.add(1, x).flags.f_contiguous
    assert isobit.astype(x, "int8").flags.f_contiguous


def test_unusual_arrays_give_the_same_sums():
    jax = pytest.importorskip("jax")
    a, b = values((3, 5), "float32"), values(5, "float16")
    assert_same_bits(isobit.add(a.astype(">f4"), b), model(a, b, "float32"))
    got = isobit.add(0.1, jax.numpy.asarray(a))
    assert isinstance(got, jax.Array)
    assert_same_bits(np.asarray(got), model(a, 0.1, "float32"))


def test_bad_inputs_are_named(home):
    x, out = home.put(np.ones((2, 3), "f4")), home.put(np.zeros((2, 3), "f4"))
    integers = home.put(np.ones(3, "i4"))
    for kind, words, call in [
        (ValueError, r"a \(2, 3\), b \(3, 2\), but they must b", lambda: isobit.add(x, x.T)),
        (ValueError, r"the result has shape \(3,\)", lambda: isobit.add(x[0], 1, out=out)),
        (ValueError, "b is 18446744073709551617", lambda: isobit.add(x, 2**64 + 1, out=out)),
        (TypeError, "no input is one", lambda: isobit.add(integers, 1)),
        (TypeError, "b is a complex", lambda: isobit.add(x, 1j, out=out)),
        (TypeError, "complex64", lambda: isobit.add(x, home.put(np.ones(3, "c8")), out=out)),
        (TypeError, "a is a str", lambda: isobit.add("1", x, out=out)),
        (TypeError, "add needs an array", lambda: isobit.add(1.0, 2.0)),
        (TypeError, "add takes 2 inputs, but got 3", lambda: isobit.add(x, x, out)),
        (TypeError, "dtype is None", lambda: isobit.astype(x, None)),
        (TypeError, "dtype is int8 but out is float32", lambda: isobit.astype(x, "i1", out=out)),
        (TypeError, "complex64", lambda: isobit.astype(home.put(np.ones(3, "c8")), "f4")),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert not home.get(out).any()


def test_a_listed_function_is_like_any_other():
    assert list(inspect.signature(isobit.add).parameters) == ["a", "b", "out"]
    assert pickle.loads(pickle.dumps(isobit.add)) is isobit.add
    assert {"add", "sum"} <= set(isobit.__all__)


def test_astype_agrees_with_numpy_within_range(home):
    dtypes = [*FLOATS, "bool", "int8", "uint8", "int32", "int64", "complex64"]
    for source, target in itertools.product(dtypes[:-1], dtypes):
        x = values((4, 9), "float32").astype(source)
        want = x.astype("float64").astype(target)
        assert_same_bits(home.get(isobit.astype(home.put(x), target)), want)


def test_astype_saturates_and_rounds_once(home):
    x = home.put(np.array([np.nan, -np.inf, -200, -1.9, 1.9, 127.5, 1e30]))
    assert home.get(isobit.astype(x, "int8")).tolist() == [0, -128, -128, -1, 1, 127, 127]
    above_a_tie = home.put(np.array([1 + 2**-8 + 2**-40]))  # float32 would round it to the tie
    assert home.get(isobit.astype(above_a_tie, ml_dtypes.bfloat16)).tolist() == [1 + 2**-7]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("function", [isobit.gelu, partial(isobit.powc, exponent=2.2)])
def test_large_16_bit_arrays_get_the_bits_of_small_ones(cuda, torch, dtype, function):
    """An sm_90 card looks these up, in a table that it keeps at the start of the result."""
    dtype = getattr(torch, dtype)
    every = torch.arange(1 << 16, dtype=torch.int32).to(torch.int16)
    table = function(every.view(dtype)).view(torch.int16).cuda()
    rows, columns = 8200, 12296
    count = rows * columns
    x = torch.randint(-(1 << 15), 1 << 15, (count + 8 * columns,), dtype=torch.int16, device="cuda")
    cases = [(x[skip : skip + count - 3 * skip], skip * 3 % 7) for skip in range(8)]
    cases += [(x[:count], 3), (x.view(columns, -1)[:, :rows].T, 8), (x.view(columns, -1).T, 1)]
    for view, start in cases:
        memory = torch.full((view.numel() + 16,), 7, dtype=torch.int16, device="cuda")
        y = memory[start : start + view.numel()].view(view.shape)
        function(view.view(dtype), out=y.view(dtype))
        assert torch.equal(y, table[view.int()])
        y.fill_(7)
        assert (memory == 7).all()
    want = table[x.int()]
    assert torch.equal(function(x.view(dtype), out=x.view(dtype)).view(torch.int16), want)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
@pytest.mark.parametrize("lowest", [0.01, -4])
def test_a_power_does_not_depend_on_its_neighbours(home, dtype, lowest):
    """Normal bases take a short way, unless a zero is among them."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(lowest, 4, 2048), rng.uniform(-4, 4, 2048)
    x[::7], y[::3] = np.sign(x[::7]), y[::3].round()
    pairs = np.zeros((2, 4096), dtype)
    pairs[:, ::2] = x, y
    want = home.get(isobit.power(*map(home.put, pairs)))[::2]
    got = home.get(isobit.power(*(home.put(row[::2].copy()) for row in pairs)))
    assert got.tobytes() == want.tobytes()
