"""torch-cpu's jumps, against polynomials that are worked out here from NumPy's MT19937."""

import numpy as np

import isobit
from reference import assert_same_bits

DEGREE = 19937


def characteristic_polynomial(bits):
    """Berlekamp and Massey's algorithm. Bit i of a polynomial is its term x^i."""
    current, previous, length, shift, window = 1, 1, 0, 1, 0
    for n, bit in enumerate(bits):
        window = window << 1 | bit
        if (current & window).bit_count() % 2:
            before, current = current, current ^ previous << shift
            if 2 * length <= n:
                length, previous, shift = n + 1 - length, before, 0
        shift += 1
    return int(f"{current:0{length + 1}b}"[::-1], 2)


def power_of_x(exponent, modulus):
    power = 1
    for bit in f"{exponent:b}":
        power = int(f"{power:b}", 4) << int(bit)
        while power.bit_length() > DEGREE:
            power ^= modulus << power.bit_length() - 1 - DEGREE
    return power


def test_the_end_of_a_vast_whole_and_the_values_after_it(home):
    words = np.random.RandomState(42).randint(2**32, size=2 * DEGREE, dtype=np.uint32)
    modulus = characteristic_polynomial((words % 2).tolist())
    assert modulus.bit_length() == DEGREE + 1
    power = power_of_x(2**40 - 1000, modulus)
    far = np.bitwise_xor.reduce([words[i : i + 2000] for i in range(DEGREE) if power >> i & 1])
    want = (far % 2**24 / 2**24).astype(np.float32)

    generator = isobit.Generator(42, "torch-cpu", home.device)
    last = home.drawn(generator.uniform, 1000, shard=((2**40,), (2**40 - 1000,)))
    assert_same_bits(np.concatenate([last, home.drawn(generator.uniform, 1000)]), want)
