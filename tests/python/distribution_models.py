"""The definitions in docs/distributions.md, for a generator at position 0.

Integers are exact. Floats come in long double, each with a bound on isobit's relative error in
units of its working dtype's epsilon.
"""

import math

import mpmath as mp
import numpy as np
from scipy import special, stats

import streams
from streams import working

LONG = np.longdouble


def _is_wide(dtype):
    return np.dtype(dtype).itemsize == 8


def _midpoints(w):
    """u and 1 - u."""
    return ((x.astype(LONG) + 0.5) / 2.0 ** (8 * w.itemsize) for x in (w, ~w))


def _minus_log(w):
    u, rest = _midpoints(w)
    return -np.where(u < 0.5, np.log(u), np.log1p(-np.minimum(rest, 0.5)))


def _own_words(seed, count, wide, high):
    """Each value's own block, as a row."""
    blocks = streams.blocks(seed, np.arange(count, dtype=np.uint64), high)
    return blocks.view("u8") if wide else blocks


def _first_accepted(attempt):
    """attempt(k) gives whether each is accepted, and then arrays."""
    done, *results = attempt(0)
    for k in range(1, 100):
        if done.all():
            return results
        accepted, *more = attempt(k)
        results = [np.where(done, old, new) for old, new in zip(results, more, strict=True)]
        done = done | accepted
    raise AssertionError("no attempt was accepted")


def exponential(seed, count, dtype, scale, _=None):
    y = _minus_log(streams.words(seed, count, wide=_is_wide(dtype)))
    return y * working(dtype)(scale), 4


def lognormal(seed, count, dtype, mean, sigma):
    mean, sigma = map(working(dtype), (mean, sigma))
    z = streams.normal(seed, count, dtype)
    return np.exp(z * sigma + mean), 3 + abs(mean) + 8 * sigma * np.maximum(abs(z), 1)


def _gamma_attempt(alpha, first, second):
    """Marsaglia and Tsang's test, as they wrote it. Gives the logarithm of the value."""
    d = LONG(alpha) + (alpha < 1) - LONG(1) / 3
    u, rest = (x.astype(float) for x in _midpoints(first))
    z = np.where(u < 0.5, special.ndtri(u), -special.ndtri(rest)).astype(LONG)
    root = 1 + z / (3 * np.sqrt(d))
    v = np.where(root > 0, root, 1) ** 3
    margin = z * z / 2 + d - d * v + d * np.log(v) + _minus_log(second)
    log, error = np.log(d * v), 12 + 24 / abs(root)
    if alpha < 1:
        log, error = log - margin / alpha, error * (1 + (1 + abs(margin)) / alpha)
    return (root > 0) & (margin > 0), log, error


def gamma(seed, count, dtype, alpha, scale):
    def attempt(k):
        return _gamma_attempt(alpha, *_own_words(seed, count, _is_wide(dtype), k).T[:2])

    alpha, scale = map(working(dtype), (alpha, scale))
    log, error = _first_accepted(attempt)
    return np.exp(log) * scale, error


def beta(seed, count, dtype, a, b):
    def attempt(k):
        highs = (2 * k, 2 * k + 1) if _is_wide(dtype) else (k,)
        words = np.hstack([_own_words(seed, count, _is_wide(dtype), h) for h in highs]).T
        x, y = _gamma_attempt(a, *words[:2]), _gamma_attempt(b, *words[2:])
        return x[0] & y[0], x[1] - y[1], x[2] + y[2]

    a, b = map(working(dtype), (a, b))
    log_odds, error = _first_accepted(attempt)
    return special.expit(log_odds), error


def hat(n, p, mean):
    """a, b and the height. n is None for a Poisson, whose p is 0."""
    b = 1.15 + 2.53 * math.sqrt(mean if n is None else (n + 1) * p * (1 - p))
    return -0.0873 + 0.0248 * b + 0.01 * p, b, 1.13 + 1.9 / b


def _log_chance(k, n, p, mean):
    if (n or mean) < 1e5:
        return stats.poisson.logpmf(k, mean) if n is None else stats.binom.logpmf(k, n, p)

    def one(k):
        if k < 0 or (n is not None and k > n):
            return -math.inf
        if n is None:
            return k * mp.log(mean) - mean - mp.loggamma(k + 1)
        ways = mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)
        return ways + k * mp.log(mp.mpf(mean) / n) + (n - k) * mp.log1p(-mp.mpf(mean) / n)

    with mp.workdps(40):
        return np.array([float(one(each)) for each in k.tolist()])


def _count(seed, count, n, p, mean):
    if mean < 10:
        k = np.arange(64)
        cdf = np.cumsum(np.exp(_log_chance(k, n, p, mean))) if mean else np.ones(1)
        return np.searchsorted(cdf, (_own_words(seed, count, True, 0)[:, 0] >> 11) / 2**53, "right")
    a, b, height = hat(n, p, mean)
    missing, y = np.arange(count), np.zeros(count, np.int64)
    for attempt in range(100):
        first, second = _own_words(seed, count, True, attempt)[missing].T
        u = ((first >> 12).astype(LONG) + 0.5) / 2**52 - 0.5
        s = 0.5 - abs(u)
        k = round(mean) + np.rint((2 * a / s + b) * u + (mean - round(mean))).astype(np.int64)
        accepted = np.log(height / (a / s**2 + b)) - _minus_log(second) < _log_chance(k, n, p, mean)
        y[missing[accepted]] = k[accepted]
        missing = missing[~accepted]
        if not missing.size:
            return y
    raise AssertionError("no attempt was accepted")


def poisson(seed, count, lam):
    return _count(seed, count, None, 0, float(lam))


def binomial(seed, count, n, p):
    rarer = min(p, 1 - p)
    k = _count(seed, count, n, rarer, float(n) * rarer)
    return n - k if p > 0.5 else k


def below(seed, spans):
    """An integer below each span, from 32-bit words."""
    spans = np.asarray(spans, np.uint64)

    def attempt(k):
        product = streams.words(seed, len(spans), high=k) * spans
        return product % 2**32 >= 2**32 % spans, product >> 32

    return _first_accepted(attempt)[0].astype(np.int64)


def shuffled(steps):
    values = list(range(len(steps)))
    for i, step in enumerate(steps):
        values[i], values[i + step] = values[i + step], values[i]
    return values


def permutation(seed, rows, n):
    steps = below(seed, np.tile(np.arange(n, 0, -1), rows)).reshape(rows, n)
    return np.array([shuffled(row) for row in steps.tolist()])


def choice(seed, count, weights):
    """Value i takes row i of the weights, or their only row."""
    weights = np.atleast_2d(weights).astype(float)
    unit = 2.0 ** (63 - weights.shape[1].bit_length())
    sums = np.cumsum((weights / weights.max(1, keepdims=True) * unit).astype(np.uint64), axis=1)
    rows = np.broadcast_to(sums, (count, sums.shape[1]))
    words = streams.words(seed, count, wide=True).tolist()
    shares = [np.uint64(w * int(row[-1]) >> 64) for w, row in zip(words, rows, strict=True)]
    return np.array([row.searchsorted(x, "right") for row, x in zip(rows, shares, strict=True)])


def assert_near(y, exact, units, name):
    """For float32 or float64. A subnormal may come from a factor that had lost digits."""
    info = np.finfo(y.dtype)
    kept = np.clip(exact, info.smallest_subnormal, 1 - info.epsneg if name == "beta" else None)
    allowed = (
        kept * np.expm1(np.minimum(units * LONG(info.eps), 10)) + LONG(info.smallest_normal) / 1024
    )
    wrong = np.flatnonzero(~(abs(y - kept) <= allowed) & ~(np.isinf(y) & (exact > info.max)))
    assert not wrong.size, (wrong[:5], y[wrong[:5]], exact[wrong[:5]])


def narrowed(y, dtype, name):
    """The values of any float dtype, from those of its working dtype."""
    info = streams.ml_dtypes.finfo(dtype)
    top = 1 - float(info.epsneg) if name == "beta" else np.inf
    with np.errstate(over="ignore"):
        return np.clip(y, float(info.smallest_subnormal), top).astype(dtype)
