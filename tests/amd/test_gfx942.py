"""The shipped gfx942 machine code, on the interpreter, against the CPU's bits."""

import ctypes
from fractions import Fraction

import numpy as np
import pytest

import gfx942
import hip
from gfx942 import floats
from gfx942.dispatch import decode
from library import Device

EXCLUSIVE, REVERSE = 1, 2
SCAN_TILE = 8192
SPECIAL = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 1e-45, 1e-39, 3.4e38], np.float32)


def compare(work, kernel):
    """Runs work(device) on both. Gives the blocks of each launch of the kernel, which must run."""
    hip.launches.clear()
    got, want = work(Device("gfx942")), work(Device("cpu"))
    np.testing.assert_array_equal(floats.bits(got), floats.bits(want))
    blocks = [blocks for name, blocks in hip.launches if name == kernel]
    assert blocks, hip.launches
    return blocks


def spread(*shape):
    """Of either sign and many sizes, so that another order of sums gives other bits."""
    source = np.random.default_rng(shape)
    return np.ldexp(source.standard_normal(shape, np.float32), source.integers(-8, 8, shape))


@pytest.mark.parametrize(
    ("operator", "a", "b", "kernel"),
    [
        ("uniform", -0.3, 2.45, "random_uniform_F32"),
        ("uniform", -1e-40, 1e-45, "random_boxes_4"),
        ("normal", 1.1, 0.3, "random_normal_F32"),
    ],
)
def test_random(operator, a, b, kernel):
    """An aligned run with an end, an unaligned one whose counter crosses 2^32, and short rows."""

    def work(device):
        y, rng = device.empty(24000), device.generator(0x123456789ABCDEF)
        device.run(f"random_{operator}", y[:18001], rng, a, b, None)
        device.run("rng_skip", rng, ctypes.c_uint64(2**32 - 4600))
        device.run(f"random_{operator}", y[18001:21001], rng, a, b, None)
        device.run(f"random_{operator}", y[21001:23001].reshape(10, 200)[:, 3:], rng, a, b, None)
        return y

    assert len(compare(work, kernel)) >= 2


def test_random_into_a_transposed_view():
    def work(device):
        y = device.empty((128, 96))
        device.run("random_uniform", y.T, device.generator(7), 0.0, 1.0, None)
        return y

    compare(work, "random_columns_4")


def cumsum(x, axis, flags=0, view=slice(None)):
    def work(device):
        y = device.empty(x.shape, x.dtype)
        device.run("cumsum", y[view], device.put(x)[view], axis, flags)
        return y

    return work


def test_cumsum_along_a_chain_of_two_levels():
    assert compare(cumsum(spread(33 * SCAN_TILE + 5), 0), "scan_rows_quads_direct") == [3]


def test_cumsum_of_an_unaligned_line():
    work = cumsum(spread(3 * SCAN_TILE + 70), 0, EXCLUSIVE, slice(1, None))
    assert compare(work, "scan_rows_direct") == [3]


def test_cumsum_of_short_rows_backwards_with_special_values():
    x = spread(40, 100)
    x[: len(SPECIAL), 70], x[20], x[21] = SPECIAL, -0.0, x[21] * 1e-41
    compare(cumsum(x, 1, REVERSE), "scan_rows_quads_direct")


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [((2400, 32), "scan_columns_quads_direct"), ((2100, 7), "scan_columns_direct")],
)
def test_cumsum_along_chains_of_columns(shape, kernel):
    assert compare(cumsum(spread(*shape), 0), kernel) == [3]


@pytest.mark.parametrize(("shape", "dtype"), [((600, 37), "f4"), ((4700, 11), "f2")])
def test_cumsum_down_unaligned_columns(shape, dtype):
    """With 11 columns, a lane waits for others of its own wave."""
    compare(cumsum(spread(*shape).astype(dtype), 0), "scan_wide_F32")


def test_cumsum_of_halves_which_add_in_float32():
    compare(cumsum(spread(SCAN_TILE + 7).astype(np.float16), 0), "scan_rows_quads_F32")


def powc(exponent, view=slice(None)):
    """Bases with any bits, near 1, and special."""
    source = np.random.default_rng(0)
    x = source.integers(2**32, size=4400, dtype=np.uint32).view(np.float32)
    x[2048:], x[: len(SPECIAL)] = source.uniform(0.5, 2, len(x) - 2048), SPECIAL

    def work(device):
        y = device.empty(x.shape)
        device.run("powc", y[view], device.put(x)[view], exponent)
        return y

    return work


@pytest.mark.parametrize("exponent", [2.2, -0.7, 37.3, -1.0, 0.5, -0.5, 1 / 3, 3.0, -2.0])
def test_powc(exponent):
    assert compare(powc(exponent), "pow_F32_vectors") == [2]


def test_powc_of_a_strided_view():
    compare(powc(2.2, slice(None, None, 3)), "pow_F32_tiles")


def matmul(a, b):
    def work(device):
        c = device.empty((len(a), b.shape[1]))
        device.run("matmul", c, device.put(a), device.put(b))
        return c

    return work


@pytest.mark.parametrize(
    ("m", "n", "k", "kernel"),
    [
        (256, 128, 40, "128x128"),
        (64, 512, 40, "64x256"),
        (16, 32, 2100, "8x32"),
        (9, 40, 3, "shallow"),
        (3, 70, 530, "dots"),
        (1, 1, 17000, "gather"),
    ],
)
def test_matmul(m, n, k, kernel):
    compare(matmul(spread(m, k), spread(k, n)), f"matmul_{kernel}_F32")


@pytest.mark.parametrize(
    "text",
    [
        "v_exp_f32_e32 v0, v1",
        "v_add_f32_e64 v0, v1, v2 clamp",
        "s_mov_b64 s[0:1], src_private_base",
    ],
)
def test_an_unknown_opcode_modifier_or_operand_raises(text):
    with pytest.raises(NotImplementedError, match="is not known"):
        decode(text)


def test_an_access_past_an_allocation_raises():
    memory = gfx942.Memory(4096)
    addresses = np.array([memory.put(b"12345678")], np.uint64)
    assert memory.load(addresses + 4, 4).tobytes() == b"5678"
    for outside in addresses + 5, addresses - 4096:
        with pytest.raises(IndexError, match="outside any allocation"):
            memory.load(outside, 4)


def test_fma_rounds_once():
    """Each sum lies so near the middle of two floats that a float64 would round it to there."""
    a = np.float32([1 + 2**-12, 1 + 2**-12, -1 - 2**-12, 1 + 3 * 2**-12])
    b, c = np.full_like(a, 1 + 2**-12), np.float32([2**-80, -(2**-80), -(2**-80), -(2**-80)])
    for x, y, z, got in zip(*(v.tolist() for v in (a, b, c, floats.fma(a, b, c))), strict=True):
        assert abs(Fraction(x) * Fraction(y) + Fraction(z) - Fraction(got)) < Fraction(1, 2**24)
