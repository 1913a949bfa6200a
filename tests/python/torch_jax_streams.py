"""The first draw of torch-cuda, torch-cpu or jax. Normals come standard and unrounded."""

import ml_dtypes
import numpy as np
from scipy import special

import distribution_models
import streams
from streams import PI, working


def fused(u, scale, shift):
    return (streams.fma if u.dtype == np.float32 else streams.fma64)(u, scale, shift)


def _torch_uniform(u, low, high, kind, dtype):
    bounds = np.array([low, high], u.dtype)
    first, end = bounds.astype(kind)
    y = fused(u, float(end - first), float(first)).astype(dtype)
    return np.where(y == bounds[1].astype(dtype), bounds[0].astype(dtype), y)


def _torch_integers(words_of, low, high, dtype):
    w = words_of(1 + (high - low >= 2**28)).astype(object)
    return ((w[0] << 32 | w[1] if len(w) == 2 else w[0]) % (high - low) + low).astype(dtype)


def _torch_cuda_permutation(count, seed, threads, words):
    bits = int(np.ceil(np.log2(count - (6 * count**2 + 1) / (12 * np.log(0.9)))))
    high, low = words.astype(object)
    keys = ((high << 32 | low) % (2 ** (32 if bits <= 32 else 64) - 1) % 2**bits).astype(np.uint64)
    order = np.argsort(keys, stable=True)
    _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    for start, size in zip(starts[sizes > 1], sizes[sizes > 1], strict=True):
        ties = order[start : start + size]
        words = streams.words(seed, size, -(-count // (2 * threads)), high=start)
        for i, word in zip(range(size - 1, 0, -1), words.tolist(), strict=False):
            ties[[i, word % (i + 1)]] = ties[[word % (i + 1), i]]
    return order


def torch_cuda(name, dtype, count, seed, a, b, capacity):
    threads = min(-(-count // 256) * 256, capacity)
    row, column = np.divmod(np.arange(count, dtype=np.uint64), threads)
    size = 1 + (dtype == "float64")

    def words_of(size, row=row):
        blocks = streams.blocks(seed, row // (4 // size), column).reshape(count, -1, size)
        return blocks[np.arange(count), row % (4 // size)].T

    if name == "integers":
        return _torch_integers(words_of, int(a), int(b), dtype)
    if name == "permutation":
        return _torch_cuda_permutation(count, seed, threads, words_of(2))
    if name == "bernoulli":
        return streams.xorwow_unit(False, words_of(1)) < np.float32(a)
    if name == "uniform":
        return _torch_uniform(streams.xorwow_unit(False, words_of(size)), a, b, dtype, dtype)
    u, phase = (
        streams.xorwow_unit(False, words_of(size, row // 2 * 2 + i)).astype(np.longdouble)
        for i in (0, 1)
    )
    return streams.box_muller(-2 * np.log(u), 2 * PI * phase)[np.arange(count), row % 2]


def torch_cpu(name, dtype, count, seed, a, b):
    """For a count that 16 divides. NumPy's legacy generator is MT19937, seeded alike."""

    def words_of(size):
        return np.random.RandomState(seed).randint(2**32, size=(count, size), dtype=np.uint64).T

    if name == "integers":
        return _torch_integers(words_of, int(a), int(b), dtype)
    if name == "permutation":
        steps = words_of(1)[0].astype(int) % np.arange(count, 0, -1)
        return np.array(distribution_models.shuffled(steps))
    if dtype == "float64" or name == "bernoulli":
        w = words_of(2)
        u = (w[0] << 32 | w[1]) % 2**53 / 2**53
    else:
        u = (words_of(1)[0] % 2**24 / 2**24).astype(np.float32)
    if name == "bernoulli":
        return u < a
    if name == "uniform":
        return _torch_uniform(u, a, b, u.dtype, dtype)
    u = u.reshape(-1, 2, 8).astype(np.longdouble)
    pairs = streams.box_muller(-2 * np.log(1 - u[:, 0]), 2 * PI * u[:, 1])
    return pairs[..., ::-1].transpose(0, 2, 1).ravel()


def threefry(key, counters):
    """Keys and results as 64 bits, the first word above."""
    k = [key >> 32, key % 2**32, (key >> 32) ^ key % 2**32 ^ 0x1BD11BDA]
    counters = np.array(counters, np.uint64, ndmin=1)
    a, b = (counters >> 32).astype(np.uint32) + k[0], counters.astype(np.uint32) + k[1]
    for group in range(1, 6):
        for rotation in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            a = a + b
            b = (b << rotation | b >> 32 - rotation) ^ a
        a, b = a + k[group % 3], b + k[(group + 1) % 3] + group
    return a.astype(np.uint64) << 32 | b


def jax_bits(key, indices, bits):
    x = threefry(key, indices)
    return x if bits == 64 else (x >> 32 ^ x) % 2**bits


def _jax_uniform(key, count, low, high, dtype):
    digits = ml_dtypes.finfo(dtype).nmant
    bits = 8 if dtype == "bfloat16" else 8 * np.dtype(dtype).itemsize
    u = ((jax_bits(key, np.arange(count), bits) >> bits - digits) / 2**digits).astype(dtype)
    low, high = np.array([low, high], working(dtype)).astype(dtype)
    return u * (high - low) + low if bits < 32 else fused(u, float(high - low), float(low))


def jax(name, dtype, count, seed, a, b):
    key, bits = int(threefry(seed, 1)[0]), 8 * np.dtype(dtype).itemsize
    if name == "bits":
        return jax_bits(key, np.arange(count), bits).astype(dtype)
    if name == "integers":
        span = int(b) - int(a)
        x, y = (jax_bits(int(k), np.arange(count), bits) % span for k in threefry(key, [0, 1]))
        factor = (2 ** (bits // 2) % span) ** 2 % 2**bits % span
        return ((x.astype(object) * factor + y) % 2**bits % span + int(a)).astype(dtype)
    if name == "bernoulli":
        return _jax_uniform(key, count, 0, 1, "float32") < np.float32(a)
    if name == "uniform":
        return _jax_uniform(key, count, a, b, dtype)
    if name == "normal":
        a, b = ml_dtypes.finfo(dtype).epsneg.astype(float) - 1, 1
    else:
        cuts, root = np.array([a, b], dtype), np.array(2**0.5, dtype)
        a, b = special.erf(
            (cuts / root if dtype == "bfloat16" else cuts * (1 / root)).astype(float)
        )
    return special.erfinv(_jax_uniform(key, count, a, b, dtype).astype(float)) * 2**0.5
