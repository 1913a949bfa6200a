"""Calls that are made alike of isobit, isobit.torch and isobit.jax."""

from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

import isobit
from isobit import _core

jax = pytest.importorskip("jax")

F32, BF16 = np.float32, ml_dtypes.bfloat16
SPECIAL = [0.0, -0.0, 1e-40, -1e-39, 1.0, np.inf, np.nan, -2.5]
rng = np.random.default_rng(0)


class Case(NamedTuple):
    call: Callable  # (module, *arrays)
    arrays: tuple
    in_torch: Callable | None = None  # if isobit.torch spells it otherwise


def normal(*shape, dtype=F32):
    return rng.standard_normal(shape).astype(dtype)


def whole(*values):
    return np.array(values, np.int32)


def is_float(x):
    return x.dtype.kind == "f" or x.dtype == BF16


def assert_same(got, want):
    """Trees of arrays. What is wanted in 64 bits is narrowed as JAX would."""
    pairs = jax.tree.leaves_with_path(got), jax.tree.leaves(want)
    for (path, a), b in zip(*pairs, strict=True):
        a, b = np.asarray(a), np.asarray(b).astype(jax.dtypes.canonicalize_dtype(b.dtype))
        assert (path, a.dtype, a.shape) == (path, b.dtype, b.shape)
        assert a.tobytes() == b.tobytes(), (path, a, b)


def named(name, *arrays, **options):
    return Case(lambda m, *xs: getattr(m, name)(*xs, **options), arrays)


def elementwise(dtype):
    """Every pair of special values, and some ordinary ones."""
    a = np.concatenate([SPECIAL, abs(normal(3))]).astype(dtype)
    inputs = [a[:, None], a, normal(dtype=dtype)]
    return {name: named(name, *inputs[:count]) for name, count in _core.elementwise.items()}


def reductions(dtype):
    x = normal(3, 4, 5, dtype=dtype)
    x[:, 0], x[:, 1, :2], x[:, 2] = 0, 7, normal(3, 5) * 1e-39  # zeros, ties and subnormals
    plain = (*_core.reductions, "logsumexp")
    cases = {name: Case(lambda m, x, n=name: getattr(m, n)(x, (0, 2)), (x,)) for name in plain}
    for name in ("var", "std"):
        cases[name] = Case(
            lambda m, x, n=name: getattr(m, n)(x, (0, -1), ddof=1, keepdims=True),
            (x,),
            lambda m, x, n=name: getattr(m, n)(x, (0, -1), correction=1, keepdim=True),
        )
    return cases


def rows(dtype):
    x, weight, bias = normal(2, 3, 37, dtype=dtype), normal(37), normal(37, dtype=dtype)
    return {
        "astype": Case(lambda m, x: m.astype(x, "float16"), (x,)),
        "powc": Case(lambda m, x: m.powc(x, 2.2), (abs(x),)),
        "cumsum": Case(lambda m, x: m.cumsum(x, 1, exclusive=True, dtype="float32"), (x,)),
        "softmax": Case(lambda m, x: m.softmax(x, -2), (x,)),
        "log_softmax": named("log_softmax", x, dtype="float32"),
        "cross_entropy": named("cross_entropy", x, whole([0, 36, -100], [5, 5, 1])),
        "layer_norm": named("layer_norm", x, weight, bias),
        "layer_norm of a row": Case(lambda m, x, b: m.layer_norm(x, None, b), (x[0, 0], bias)),
        "rms_norm": named("rms_norm", x, weight, eps=0.25),
        "index_add": Case(
            lambda m, x, i, v: m.index_add(x.copy() if m is isobit else x, i, v, 1),
            (x, whole(2, 0, 2, 2), normal(2, 4, 37, dtype=dtype) * dtype(1e-39)),
            lambda m, x, i, v: m.index_add(x, 1, i, v),
        ),
    }


def products(dtype):
    def of(*shape):
        return normal(*shape, dtype=dtype)

    def with_bias(m, a, b, bias):
        return m.matmul(a, b, bias=bias, order=order, parts=2)

    def in_groups(m, a, b, ends):
        return m.matmul(a, b, group_ends=ends)

    def masked(m, q, k, v, mask):
        return m.attention(q, k, v, mask=mask, causal=True, return_lse=True)

    def padded(m, q, k, v, lengths):
        return m.attention(q, k, v, lengths=lengths, window=3, scale=0.5, dtype="float32")

    order, qkv = "tensor-core" if dtype == BF16 else "fma", (of(2, 4, 3, 8), *of(2, 2, 2, 5, 8))
    return {
        "matmul": Case(with_bias, (of(2, 1, 3, 6), of(4, 6, 5), of(5))),
        "vector by matrices": Case(with_bias, (of(6), of(2, 6, 5), of(5))),
        "matrix by vector": named("matmul", of(3, 6), of(6)),
        "groups of rows": Case(in_groups, (of(7, 4), of(2, 4, 3), whole(2, 6))),
        "groups of k": Case(in_groups, (of(3, 7), of(7, 4), whole(2, 6))),
        "masked attention": Case(masked, (*qkv, of(2, 1, 1, 5))),
        "padded attention": Case(padded, (*qkv, whole(5, 4))),
    }


def scalars(dtype):
    x, row = normal(dtype=dtype), normal(5, dtype=dtype)
    return {
        "a number": Case(lambda m, x: m.multiply(x, 0.1), (row,)),
        "a number and no axes": Case(lambda m, x: m.divide(0.1, x), (x,)),
        "minus zero": Case(lambda m, x: [m.multiply(x, -0.0), m.multiply(x, 0.0)], (row,)),
        "a number as a base": Case(lambda m, x: m.power(2, x), (row,)),
        "a number as a bound": Case(lambda m, x: m.maximum(x, 0.1), (x,)),
        "integers": named("multiply", row, whole(1, 2, 3, 4, 2**24 + 1)),
        "gelu's form": named("gelu", row, approximate="tanh"),
        **{f"{name} with no axes": named(name, x) for name in ("cumsum", "softmax", "mean")},
    }


def empty(dtype):
    x = normal(0, 4, dtype=dtype)
    return {
        **{name: named(name, x) for name in ("exp", "cumsum", "sum", "softmax")},
        "layer_norm": named("layer_norm", x, normal(4)),
        "matmul": named("matmul", x.T.copy(), x),
    }


def without_gradients(dtype):
    def sampled(m, logits, keys, top_p):
        options = {"top_k": 9, "positions": 2**63 + 1, "return_logprobs": True, "dtype": "int32"}
        return m.sample(logits, keys=keys, top_p=top_p, temperature=0.7, **options)

    def paged(m, q, k, v, pages):
        return m.attention(q, k, v, pages=pages)

    x, cache = normal(3, 40, dtype=dtype), normal(2, 4, 1, 2, 8, dtype=dtype)
    return {
        "argmax": Case(lambda m, x: m.argmax(x, 1, keepdims=True), (x,)),
        "argmin": named("argmin", x),
        "topk": Case(lambda m, x: m.topk(x, 2, 0, largest=False), (x,)),
        "sample": Case(sampled, (x, whole(7, -8, 9), F32([0.9]))),
        "sample of one row": Case(lambda m, x, key: m.sample(x, keys=key), (x[0], whole(5)[0])),
        "paged attention": Case(
            paged, (normal(2, 2, 1, 8, dtype=dtype), *cache, whole([3, 0], [1, 2]))
        ),
        "sum of integers": named("sum", whole(2**31 - 1, 5)),
        "mean of integers": named("mean", whole(1, 1, 2)),
        "cumsum of bools": named("cumsum", x > 0),
    }


def draws(dtype):
    def case(name, *arrays, **options):
        def call(m, keys, positions, *given):
            if m is isobit:
                keys, positions = keys.astype(np.int64), positions.astype(np.uint64)
            source = {"keys": keys, "positions": positions}
            parameters = {"p": given[0]} if name == "choice" else {}
            rest = () if parameters else given
            return getattr(m.keyed, name)((2, 7), *rest, **source, **parameters, **options)

        return Case(call, (whole(7, -1), np.uint32([0, 2**32 - 1]), *arrays))

    return {
        "bits": case("bits"),
        "uniform": case("uniform", low=-1, high=0.1, dtype=dtype),
        "normal": case("normal", normal(2, 1), dtype=dtype),
        "truncated_normal": case("truncated_normal", sigmas=(-1, 3)),
        "integers": case("integers", low=-5, high=2**31),
        "bernoulli": case("bernoulli", p=0.3),
        "exponential": case("exponential", abs(normal(7))),
        "lognormal": case("lognormal", sigma=0.2),
        "gamma": case("gamma", alpha=[[0.3], [40.1]]),
        "beta": case("beta", a=0.5, b=2),
        "poisson": case("poisson", lam=np.linspace(0.1, 1e9, 7)),
        "binomial": case("binomial", n=100, p=0.1),
        "permutation": case("permutation"),
        "choice": case("choice", abs(normal(2, 1, 5))),
    }


WITH_GRADIENTS = [elementwise, reductions, rows, products, scalars, empty]
FAMILIES = [*WITH_GRADIENTS, without_gradients, draws]
