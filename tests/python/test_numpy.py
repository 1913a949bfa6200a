"""NumPy arrays as users hold them."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import isobit
import reference
import streams
from reference import assert_same_bits

CLEAN = np.random.default_rng(0).random((6, 10), np.float32)


def in_record(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = x
    return records["value"]


FORMS = {
    "Fortran order": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "every other": lambda x: x.repeat(2, axis=1)[:, ::2],
    "read-only": lambda x: np.frombuffer(x.tobytes(), np.float32).reshape(x.shape),
    "unaligned": lambda x: np.frombuffer(bytearray(b"." + x.tobytes()), "f4", offset=1).reshape(
        x.shape
    ),
    "big-endian": lambda x: x.astype(">f4"),
    "record field": in_record,
    "subclass": lambda x: x.copy().view(np.recarray),
}
UNWRITABLE = {
    "read-only": "out is read-only",
    "unaligned": "out is unaligned",
    "big-endian": "byte order",
    "record field": "out is unaligned",
}


@pytest.mark.parametrize("form", FORMS)
def test_any_input_gives_the_clean_result(form):
    x = FORMS[form](CLEAN)
    assert_same_bits(isobit.cumsum(x, 0), reference.cumsum(CLEAN, 0))
    assert_same_bits(isobit.powc(x, 2), CLEAN * CLEAN)
    np.testing.assert_allclose(isobit.blas.gemm(x, x.T), CLEAN.astype(float) @ CLEAN.T, rtol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_any_output_is_filled_or_refused_by_its_cause(form):
    out = FORMS[form](CLEAN)
    if form in UNWRITABLE:
        with pytest.raises(ValueError, match=UNWRITABLE[form]):
            isobit.Generator(1).uniform(out=out)
        np.testing.assert_array_equal(out, CLEAN)
    else:
        isobit.Generator(1).uniform(out=out)
        assert_same_bits(np.asarray(out), streams.uniform(1, 60).reshape(6, 10))


@pytest.mark.parametrize(("real", "complex"), [("f4", "c8"), ("f8", "c16")])
def test_a_complex_field_of_a_record_is_read_and_written(real, complex):
    """Its stride is one and a half of its elements."""
    records = np.array([(7, 1 + 2j), (8, 3j), (9, -4)], [("weight", real), ("value", complex)])
    field, want = records["value"], [1 + 2j, 1 + 5j, -3 + 5j]
    assert isobit.cumsum(field).tolist() == want
    assert isobit.cumsum(field, out=field) is field
    assert isobit.blas.scal(field, alpha=2) is field
    assert records.tolist() == [(weight, 2 * z) for weight, z in zip((7, 8, 9), want, strict=True)]


def test_broadcast_and_mapped_inputs(tmp_path):
    assert isobit.cumsum(np.broadcast_to(np.float32(2), (2, 3))).tolist() == [[2, 4, 6]] * 2
    np.save(tmp_path / "x.npy", CLEAN)
    assert_same_bits(
        isobit.cumsum(np.load(tmp_path / "x.npy", mmap_mode="r")), reference.cumsum(CLEAN)
    )


def test_arrays_that_would_be_misread_are_refused():
    with pytest.raises(TypeError, match="masked array"):
        isobit.cumsum(np.ma.masked_less(CLEAN, 0.5))
    with pytest.raises(TypeError, match="x is object"):
        isobit.cumsum(CLEAN.astype(object))
    for dtype in ("V2", "m8[s]", "S4", ml_dtypes.float8_e5m2, [("low", "u1"), ("high", "u1")]):
        with pytest.raises(TypeError, match="which isobit cannot take"):
            isobit.cumsum(np.zeros(3, dtype))


def test_nothing_is_copied():
    x = np.ones((1000, 1000), np.float32)
    tracemalloc.start()
    isobit.cumsum(x.T[::-1], out=x.T[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 100
    assert x[-1, 0] == 1000
