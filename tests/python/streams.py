"""The definitions in docs/random.md. Normals come in long double, or for quantiles in double."""

import functools
import struct
import zlib
from fractions import Fraction

import ml_dtypes
import numpy as np
from scipy import special

LOW = np.uint64(0xFFFFFFFF)
PI = np.arccos(np.longdouble(-1))
FLOATS = ["float16", "bfloat16", "float32", "float64"]


def working(dtype):
    return np.float64 if np.dtype(dtype).itemsize == 8 else np.float32


def stored(engine, numbers, words=(), version=1):
    """A saved state."""
    body = struct.pack("<16s3Q", engine.encode(), *numbers) + np.array(words, "<u4").tobytes()
    body = struct.pack("<8sII", b"isobitRG", version, 20 + len(body)) + body
    return body + struct.pack("<I", zlib.crc32(body))


def blocks(key, low, high=0):
    """Philox4x32-10: four words for each counter."""
    high = np.broadcast_to(np.asarray(high, np.uint64), low.shape)
    c = [low & LOW, low >> 32, high & LOW, high >> 32]
    for step in range(10):
        k0 = (key + step * 0x9E3779B9) % 2**32
        k1 = ((key >> 32) + step * 0xBB67AE85) % 2**32
        p, q = c[0] * 0xD2511F53, c[2] * 0xCD9E8D57
        c = [q >> 32 ^ c[1] ^ k0, q & LOW, p >> 32 ^ c[3] ^ k1, p & LOW]
    return np.stack(c, axis=-1).astype(np.uint32)


def words(seed, count, position=0, wide=False, high=0):
    counters = np.arange(-(-count // (2 if wide else 4)), dtype=np.uint64) + np.uint64(position)
    return blocks(seed, counters, high).ravel().view("u8" if wide else "u4")[:count]


def fma(a, b, c):
    """float32's, for an exact double product: the sum is rounded to odd, then to float32."""
    product = a.astype(float) * float(b)
    total = product + float(c)
    moved = total - product
    error = (product - (total - moved)) + (float(c) - moved)
    inexact_and_even = (error != 0) & (total.view(np.uint64) % 2 == 0)
    odd = np.nextafter(total, np.where(error > 0, np.inf, -np.inf))
    return np.where(inexact_and_even, odd, total).astype(np.float32)


def fma64(a, b, c):
    return np.array([float(Fraction(x) * Fraction(b) + Fraction(c)) for x in a.tolist()])


def below(x):
    return np.nextafter(x, x.dtype.type(-np.inf))


def rounded_up(value, dtype):
    x = np.array(value).astype(dtype)
    return x if float(x) >= value else -below(-x)


# ---- philox ----


def uniform(seed, count, low=0.0, high=1.0, position=0, dtype="float32"):
    kind = working(dtype)
    first = float(rounded_up(low, kind))
    span = Fraction(float(kind(high))) - Fraction(first)
    span = 2 * Fraction(float(kind(span / 2))) if span > 1 else float(kind(span))
    if kind is np.float64:
        y = fma64((words(seed, count, position, True) >> 11) * 2.0**-53, span, first)
    else:
        y = fma((words(seed, count, position) >> 8) * 2.0**-24, span, first)
    top = float(below(np.array(kind(high)).astype(dtype))) or -0.0
    if np.dtype(dtype).itemsize == 2:
        bottom = float(rounded_up(low, dtype)) or 0.0
        y = np.where(y > bottom, y, kind(bottom))
    return np.where(y < top, y, kind(top)).astype(dtype)


def box_muller(square, angle):
    radius = np.sqrt(square)
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=-1)


def normal(seed, count, dtype="float32"):
    kind = working(dtype)
    bits, fraction = (64, 52) if kind is np.float64 else (32, 23)
    a, b = words(seed, count + count % 2, wide=bits == 64).reshape(-1, 2).T
    u = (a.astype(kind) + kind(0.5)).astype(np.longdouble) / 2.0**bits
    angle = PI * (b % 2**fraction / np.longdouble(2**fraction) - 0.5 + (b >> bits - 1))
    return box_muller(2.0**-bits - 2 * np.log(u), angle).ravel()[:count]


def truncated_normal(seed, count, low, high, dtype="float32"):
    """Each side's quantile, from the logarithm of its own mass."""
    w = words(seed, count, wide=np.dtype(dtype).itemsize == 8)
    u, rest = ((x + 0.5) / 2.0 ** (8 * w.itemsize) for x in (w, ~w))
    lower, upper = (
        np.logaddexp(
            special.log_ndtr(s * low) + np.log(rest), special.log_ndtr(s * high) + np.log(u)
        )
        for s in (1, -1)
    )
    return np.where(lower < upper, 1, -1) * special.ndtri_exp(np.minimum(lower, upper))


def integers(seed, count, low, high, dtype="int64"):
    bits = 8 * np.dtype(dtype).itemsize
    span = high - low
    if span == 2**bits:
        return words(seed, count, wide=bits == 64).view(dtype)
    y = np.zeros(count, dtype)
    missing = np.ones(count, bool)
    attempt = 0
    while missing.any():
        product = words(seed, count, wide=bits == 64, high=attempt).astype(object) * span
        taken = missing & (product % 2**bits >= 2**bits % span)
        y[taken] = low + (product[taken] >> bits)
        missing &= ~taken
        attempt += 1
    return y


# ---- tensorflow, from a seed below 2^63 ----


def bernoulli(seed, count, p, position=0):
    """Four words of each value's fraction leave no doubt, unless all of them tie with p's."""
    digits = [words(seed, count, position, high=k).astype(object) << 96 - 32 * k for k in range(4)]
    return sum(digits) < int(Fraction(p) * 2**128)


def tf_unit(w, dtype):
    m = ml_dtypes.finfo(dtype).nmant
    if m == 52:
        w = w[..., ::2].astype(np.uint64) << 32 | w[..., 1::2]
    return w % 2**m / 2**m


def tf_scaled(z, scale, shift, dtype):
    z, scale, shift = (
        np.asarray(x).astype(working(dtype)).astype(dtype) for x in (z, scale, shift)
    )
    return z * scale + shift


def tf_uniform(seed, count, low, high, dtype):
    u = tf_unit(words(0, 2 * count, seed), dtype)[:count]
    low, high = np.array([low, high], working(dtype)).astype(dtype)
    return tf_scaled(u, high - low, low, dtype)


def tf_normals(counters, dtype):
    u = tf_unit(blocks(0, counters), working(dtype)).astype(np.longdouble)
    square = -2 * np.log(np.maximum(u[..., ::2], working(dtype)(1e-7)))
    return box_muller(square, 2 * PI * u[..., 1::2]).reshape(u.shape)


def tf_normal(seed, count, dtype):
    return tf_normals(np.arange(count // 2 + 1, dtype=np.uint64) + seed, dtype).ravel()[:count]


def tf_truncated_normal(seed, count, dtype):
    g = 2 if dtype == "float64" else 4
    counters = seed + 64 * g * np.arange(count // g + 1)[:, None] + np.arange(8)
    z = tf_normals(counters.astype(np.uint64), dtype).reshape(len(counters), -1)
    kept = np.argsort(abs(z) >= 2, axis=1, kind="stable")[:, :g]
    return np.take_along_axis(z, kept, axis=1).ravel()[:count]


def tf_integers(seed, count, low, high, dtype):
    w = words(0, count, seed, wide=dtype == "int64")
    return (w.astype(object) % (high - low) + low).astype(dtype)


# ---- XORWOW, with jumps as matrices ----


def xorwow_step(x):
    t = x[0] ^ x[0] >> 2
    return np.stack([*x[1:], x[4] ^ x[4] << 4 ^ t ^ t << 1])


def xorwow_apply(matrix, x):
    y = np.zeros_like(x)
    for bit in range(160):
        y ^= matrix[:, bit, None] * (x[bit // 32] >> bit % 32 & 1)
    return y


@functools.cache
def xorwow_engines(amd, seed):
    s0, s1, m0, m1 = [
        (0xAAD26B49, 0xF7DCEFDD, 1099087573, 2591861531),
        (0x2C7F967F, 0xA03697CB, 1228688033, 2073658381),
    ][amd]
    a, b = m0 * (seed % 2**32 ^ s0) % 2**32, m1 * (seed >> 32 ^ s1) % 2**32
    x = [123456789 + a, 362436069 ^ a, 521288629 + b, 88675123 ^ b, 5783321 + a]
    x = np.array(x).astype(np.uint32)[:, None]
    matrix = xorwow_step(np.kron(np.eye(5, dtype=int), 2 ** np.arange(32)).astype(np.uint32))
    for power in range(67 + (17 if amd else 12)):
        if power >= 67:
            x = np.concatenate([x, xorwow_apply(matrix, x)], axis=1)
        matrix = xorwow_apply(matrix, matrix)
    return x, 6615241 + a + b


def xorwow_items(amd, seed, count, size):
    """The words of a new generator's first items, as `size` rows."""
    x, d = xorwow_engines(amd, seed)
    steps = []
    for _ in range(-(-count // x.shape[1]) * size):
        x, d = xorwow_step(x), (d + 362437) % 2**32
        steps.append(x[4] + d)
    return np.reshape(steps, (-1, size, x.shape[1])).transpose(1, 0, 2).reshape(size, -1)[:, :count]


def xorwow_unit(amd, w):
    h = 1 if amd else 0.5
    if len(w) == 1:
        return (w[0].astype(np.float32) + np.float32(h)) * np.float32(2**-32)
    return ((w[0] ^ w[1].astype(np.uint64) << 21) + float(h)) * 2**-53


def xorwow_uniform(amd, seed, count, dtype):
    w = xorwow_items(amd, seed, count, np.dtype(dtype).itemsize // 4)
    if amd and dtype == "float64":
        return ((w[1].astype(np.uint64) >> 11 << 32 | w[0]) + 1) * 2.0**-53
    return xorwow_unit(amd, w)


def xorwow_normal(amd, seed, count, dtype):
    w = xorwow_items(amd, seed, (count + 1) // 2, np.dtype(dtype).itemsize // 2)
    u, phase = (xorwow_unit(amd, half).astype(np.longdouble) for half in np.split(w, 2))
    return box_muller(-2 * np.log(u), 2 * PI * phase).ravel()[:count]
