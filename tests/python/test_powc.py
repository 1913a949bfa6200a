import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import isobit
import powers

MORE = [1 / 2.2, -2.2, 1.5, 0.25, -0.75, 0.3333, float(np.float32(-1 / 3)), 5, -5, 6, 33, 100]
MORE += [-127.5, 257, 2049, -3000.7, 11000, 2**31 + 1, -1e-300, 1e39, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_is_within_an_ulp(home, dtype):
    x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    for c in powers.CLASSES + MORE:
        powers.assert_power(home.get(isobit.powc(home.put(x), c)), x, c)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("c", powers.CLASSES)
def test_samples_are_within_an_ulp(home, dtype, c):
    x = powers.samples(dtype, c, 20000, 1)
    powers.assert_power(home.get(isobit.powc(home.put(x), c)), x, c)


@given(
    arrays(st.sampled_from(["f2", "f4", "f8"]), array_shapes(max_dims=4, min_side=0, max_side=9)),
    st.floats() | st.floats(-9, 9) | st.integers(-9, 9) | st.sampled_from(powers.CLASSES),
)
def test_any_base_and_exponent(home, x, exponent):
    powers.assert_power(home.get(isobit.powc(home.put(x), exponent)), x, float(exponent))


@pytest.mark.parametrize("dtype", ["int32", "bool", "complex64"])
def test_other_dtypes_are_to_be_converted(home, dtype):
    with pytest.raises(TypeError, match=f"x is {dtype}; convert it to float16, bfloat16, float32"):
        isobit.powc(home.put(np.ones(3, dtype)), 2)


def test_out_has_the_dtype_of_x(home):
    out = home.put(np.ones(3, "f4"))
    with pytest.raises(TypeError, match="y is float32; convert it to float64"):
        isobit.powc(home.put(np.full(3, 2.0)), 2, out=out)
    assert home.get(out).tolist() == [1, 1, 1]
