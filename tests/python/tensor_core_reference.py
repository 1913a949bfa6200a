"""One step of an sm_90 tensor core, c + a[0] b[0] + ... + a[15] b[15], in integers."""

import ml_dtypes
import numpy as np

KEPT = 25  # fraction bits that each term keeps, below the largest exponent
LOWEST = -133  # the largest exponent is taken as no less than this
NONE = -1000  # a zero has no exponent


def _fields(x):
    """The exponent and the signed significand. A subnormal has the least exponent."""
    info, bits = ml_dtypes.finfo(x.dtype), x.view(f"u{x.itemsize}").astype(np.int64)
    field, fraction = bits >> info.nmant & 2**info.nexp - 1, bits & 2**info.nmant - 1
    size = np.where(field > 0, fraction + 2**info.nmant, fraction)
    exponent = np.where(size == 0, NONE, np.maximum(field, 1) + info.minexp - 1)
    return exponent, np.where(bits >> info.bits - 1, -size, size) / 2**info.nmant


@np.errstate(all="ignore")
def step(a, b, c):
    """a and b are float16 or bfloat16, with the terms along their last axis. c is float32."""
    (a_exponent, a_digits), (b_exponent, b_digits), (c_exponent, c_digits) = map(_fields, (a, b, c))
    exponents = a_exponent + b_exponent  # a product is not normalized
    top = np.maximum(np.maximum(exponents.max(-1), c_exponent), LOWEST)

    # Each term is cut toward zero at one place, and their sum is exact.
    total = np.trunc(np.ldexp(a_digits * b_digits, exponents - top[..., None] + KEPT)).sum(-1)
    total = np.ldexp(total + np.trunc(np.ldexp(c_digits, c_exponent - top + KEPT)), top - KEPT)

    # The sum is cut toward zero, but an overflow gives infinity.
    last = np.maximum(np.frexp(total)[1] - 24, -149)
    cut = np.ldexp(np.trunc(np.ldexp(total, -last)), last) + 0
    if not all(np.isfinite(x).all() for x in (a, b, c)):
        plain = (a.astype(float) * b.astype(float)).sum(-1) + c
        cut = np.where(np.isfinite(plain), cut, plain)
    return cut.astype(np.float32)
