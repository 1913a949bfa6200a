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
