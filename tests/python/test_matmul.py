import numpy as np
import pytest

import isobit
import reference
from reference import assert_same_bits


def normal(shape, dtype="float32"):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_row_has_the_same_bits_alone_and_in_any_batch(home, dtype):
    a, b = normal((512, 700), dtype), normal((700, 150), dtype)
    left, right = home.put(a), home.put(b)
    whole = home.get(isobit.matmul(left, right))
    assert_same_bits(whole[77:78], reference.matmul(a[77:78], b))
    assert_same_bits(home.get(isobit.matmul(left[77], right)), whole[77])
    assert_same_bits(home.get(isobit.matmul(left, right[:, 9])), whole[:, 9])
    batched = isobit.matmul(left.reshape(32, 16, 700), home.put(np.stack([b] * 32)))
    assert_same_bits(home.get(batched).reshape(512, 150), whole)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((2, 1, 3, 5), (4, 5, 2)),
        ((3, 0), (0, 2)),
        ((0, 3, 4), (4, 2)),
        ((3, 1, 4), (4, 2)),
    ],
)
def test_shapes_are_numpys(home, a, b):
    a, b = ((normal(shape) * 4).round() for shape in (a, b))
    got = home.get(isobit.matmul(home.put(a), home.put(b)))
    np.testing.assert_array_equal(got, a @ b, strict=True)


def test_more_matrices_than_a_grids_second_axis_holds(home):
    a = np.arange(65537, dtype="f4").reshape(-1, 1, 1)
    assert_same_bits(home.get(isobit.matmul(home.put(a), home.put(a * 0 + 2))), 2 * a)


def test_halves_may_give_float32(home):
    a, b = normal((4, 300), "bfloat16"), normal((300, 5), "bfloat16")
    out = home.put(np.full((4, 5), np.nan, "f4"))
    assert isobit.matmul(home.put(a), home.put(b), out=out) is out
    assert_same_bits(home.get(out), reference.matmul(a.astype("f4"), b.astype("f4")))


ORDERS = [
    ("fma", "float32"),
    ("fma", "bfloat16"),
    *[("tensor-core", t) for t in ("float16", "bfloat16")],
]


@pytest.mark.parametrize(("order", "dtype"), ORDERS)
def test_the_options_follow_the_definition(home, order, dtype):
    a, b, bias = (normal(shape, dtype) for shape in [(5, 600), (600, 9), (9,)])
    for out_dtype in (None, "float32"):
        got = isobit.matmul(
            home.put(a), home.put(b), bias=home.put(bias), order=order, parts=2, dtype=out_dtype
        )
        assert_same_bits(home.get(got), reference.matmul(a, b, bias, order, 2, out_dtype))


@pytest.mark.parametrize(("order", "dtype"), ORDERS)
@pytest.mark.parametrize("ranks", [2, 8])
def test_ranks_that_share_the_parts_agree_with_one_device(home, order, dtype, ranks):
    def product(a, b, parts):
        return home.get(
            isobit.matmul(home.put(a), home.put(b), order=order, parts=parts, dtype="f4")
        )

    a, b = normal((7, 2400), dtype), normal((2400, 33), dtype)
    shards = zip(np.split(a, ranks, 1), np.split(b, ranks), strict=True)
    sums = np.stack([product(left, right, 8 // ranks) for left, right in shards])
    assert_same_bits(product(a, b, 8), isobit.sum(sums, 0))


@pytest.mark.parametrize(("order", "dtype"), ORDERS)
def test_each_group_is_a_product_of_its_own(home, order, dtype):
    a, b, ends = normal((40, 40), dtype), normal((3, 40, 6), dtype), np.int32([19, 19, 37])
    options = {"order": order, "group_ends": home.put(ends)}
    by_rows = home.get(isobit.matmul(home.put(a), home.put(b), **options))
    by_steps = home.get(isobit.matmul(home.put(a), home.put(b[0]), **options))
    for g, cut in [(0, slice(19)), (2, slice(19, 37))]:
        assert_same_bits(by_rows[cut], reference.matmul(a[cut], b[g], order=order))
        assert_same_bits(by_steps[g], reference.matmul(a[:, cut], b[0, cut], order=order))
    assert_same_bits(by_rows[37:], np.zeros((3, 6), dtype))
    assert_same_bits(by_steps[1], np.zeros((40, 6), dtype))


@pytest.mark.parametrize(
    ("a", "b", "bias"),
    [((5,), (5,), ()), ((5,), (2, 5, 3), (2, 1)), ((2, 3, 5), (5,), (3,)), ((3, 0), (0, 2), (2,))],
)
def test_a_bias_broadcasts_to_the_result(home, a, b, bias):
    a, b, bias = (np.asarray((normal(shape) * 4).round()) for shape in (a, b, bias))
    got = home.get(isobit.matmul(home.put(a), home.put(b), bias=home.put(bias)))
    np.testing.assert_array_equal(got, a @ b + bias, strict=True)


def test_the_tensor_core_order_is_low_by_what_the_docs_say():
    a, b = (abs(normal(shape, "bfloat16")) for shape in [(8, 16384), (16384, 9)])
    exact = a.astype(float) @ b.astype(float)
    error = isobit.matmul(a, b, order="Tensor-Core", dtype="float32") / exact - 1
    assert -2e-4 < error.min() <= error.max() < -5e-5
    assert abs(isobit.matmul(a, b, dtype="float32") / exact - 1).max() < 1e-6


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"order": "tensor_core"}, ValueError, "it must be 'fma' or 'tensor-core'"),
        ({"order": "tensor-core"}, TypeError, "a is float32"),
        ({"parts": 0}, ValueError, "parts is 0"),
        ({"parts": 4}, ValueError, "divides k, which is 2"),
        ({"parts": 2.0}, TypeError, "parts is 2.0"),
        ({"dtype": "float64"}, TypeError, "c is float64"),
        ({"bias": np.ones((1,) * 8, "f4")}, ValueError, "the bias broadcasts to"),
        ({"bias": np.ones(2)}, TypeError, "bias is float64"),
        ({"group_ends": np.int32([[1]])}, ValueError, r"group_ends \(1, 1\)"),
        ({"group_ends": np.ones(1)}, TypeError, "group_ends is float64"),
        ({"group_ends": np.int32([1]), "bias": np.ones(2, "f4")}, ValueError, "no bias"),
    ],
)
def test_bad_options_are_named(options, error, words):
    x = np.ones((2, 2), "f4")
    with pytest.raises(error, match=words):
        isobit.matmul(x, x, **options)


def test_bad_shapes_are_shown(home):
    x, out = home.put(np.ones((2, 3), "f4")), home.put(np.ones((2, 3), "f4"))
    with pytest.raises(ValueError, match=r"a \(2, 3\), b \(2, 3\)"):
        isobit.matmul(x, x)
    with pytest.raises(ValueError, match=r"a \(\), b \(2, 3\)"):
        isobit.matmul(home.put(1), x)
    with pytest.raises(
        ValueError, match=r"out has shape \(2, 3\), but the result has shape \(2, 2\)"
    ):
        isobit.matmul(x, x.T, out=out)
    assert home.get(out).tolist() == [[1] * 3] * 2
