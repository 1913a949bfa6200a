import numpy as np
import pytest

import isobit


def test_operators_write_in_place_and_between_interleaved_views(home):
    x = home.put([[1, 2, 0, 0], [3, 4, 0, 0]])
    right = x[:, 2:]
    assert isobit.cumsum(x[:, :2], out=right) is right
    assert isobit.powc(x, 2, out=x) is x
    assert home.get(x).tolist() == [[1, 4, 1, 9], [9, 16, 9, 49]]


def test_a_scalar_is_a_line_of_one(home):
    assert home.get(isobit.cumsum(home.put(3))).tolist() == 3
    assert home.get(isobit.powc(home.put(3), 3)).tolist() == 27


def test_bad_arguments_are_named_and_leave_the_output_alone(home):
    x, out = home.put([[1, 2, 3], [4, 5, 6]]), home.put(np.zeros((2, 3), np.float32))
    refusals = [
        (ValueError, r"axis is 2; shape \(2, 3\)", lambda: isobit.cumsum(x, 2, out=out)),
        (ValueError, "axis is 4294967296", lambda: isobit.cumsum(x, 2**32, out=out)),
        (TypeError, "axis is None", lambda: isobit.cumsum(x, None, out=out)),
        (
            TypeError,
            "dtype is float64 but out is float32",
            lambda: isobit.cumsum(x, dtype=float, out=out),
        ),
        (
            TypeError,
            "x is int64; convert it",
            lambda: isobit.powc(home.put(np.ones((2, 3), int)), 2, out=out),
        ),
        (TypeError, "exponent is '2'", lambda: isobit.powc(x, "2", out=out)),
        (TypeError, "one real number", lambda: isobit.powc(x, x, out=out)),
        (
            ValueError,
            r"\(2, 3\), but the result has shape \(3, 2",
            lambda: isobit.powc(x.T, 2, out=out),
        ),
        (ValueError, "overlaps x", lambda: isobit.powc(out[:, :2], 0, out=out[:, 1:])),
        (ValueError, "9 dimensions", lambda: isobit.powc(x.reshape((1,) * 8 + (6,)), 2)),
        (TypeError, "out is a tuple", lambda: isobit.cumsum(x, out=(2, 3))),
        (TypeError, "x is a list", lambda: isobit.cumsum([1.0], out=out)),
        (ValueError, r"a \(2, 3\), b \(2, 3\)", lambda: isobit.blas.gemm(x, x, out=out)),
        (ValueError, "must be 0 when out is not given", lambda: isobit.blas.gemm(x, x.T, beta=1)),
        (ValueError, r"alpha has shape \(2, 3\)", lambda: isobit.blas.gemm(x, x.T, alpha=x)),
    ]
    for kind, words, call in refusals:
        with pytest.raises(kind, match=words):
            call()
    assert not home.get(out).any()
