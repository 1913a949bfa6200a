"""The right digest for a line of tests/digests.txt, from an independent reference.

`make digests` runs this file. It adds lines for each elementwise function and reduction that has
none, and fills in each digest that is written as "?". It changes no other line.
"""

import re
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np

import attention_reference
import distribution_models
import functions
import index_reference
import isobit
import norm_reference
import powers
import reference
import sample_reference
import softmax_reference
import streams
import torch_jax_streams

ROOT = Path(__file__).parents[2]
FILE = ROOT / "tests/digests.txt"

# The bits that a moderate value keeps of a word, and those that it has set.
FLOATS = {
    "float16": (0xBFFF, 0),
    "bfloat16": (0x87FF, 0x3800),
    "float32": (0x87FFFFFF, 0x38000000),
    "float64": (0x80FFFFFFFFFFFFFF, 0x3F00000000000000),
}


def listed(family):
    """The entries of a family's list.h: each name, with its number of inputs."""
    text = re.sub(r"/\*.*?\*/", "", (ROOT / f"src/ops/{family}/list.h").read_text(), flags=re.S)
    return {name: int(count or 1) for name, count in re.findall(r"\bX\((\w+)(?:, (\d))?", text)}


ELEMENTWISE, REDUCTIONS = listed("elementwise"), listed("reduce")


def cases(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def near(z, exact, units):
    """Gives z if it is within so many units in the last place of 1, or of itself."""
    assert (
        abs(z - exact) <= units * float(ml_dtypes.finfo(z.dtype).eps) * np.maximum(abs(exact), 1)
    ).all()
    return z


def philox(name, dtype, count, seed, a, b):
    generator, kind = isobit.Generator(seed), streams.working(dtype)
    if name == "uniform":
        return streams.uniform(seed, count, a, b, dtype=dtype)
    if name == "integers":
        wide = dtype if np.dtype(dtype).itemsize >= 4 else "int32"
        return streams.integers(seed, count, int(a), int(b), wide).astype(dtype)
    if name in ("exponential", "lognormal", "gamma", "beta"):
        y = getattr(generator, name)((count,), *[a, b][: 2 - (name == "exponential")], dtype=kind)
        model = getattr(distribution_models, name)(seed, count, dtype, a, b)
        distribution_models.assert_near(y, *model, name)
        return distribution_models.narrowed(y, dtype, name)
    if name == "poisson":
        return distribution_models.poisson(seed, count, a)
    if name == "binomial":
        return distribution_models.binomial(seed, count, int(a), b)
    if name == "normal":
        z = near(generator.normal(count, dtype=kind), streams.normal(seed, count, dtype), 10)
        return (streams.fma if kind is np.float32 else streams.fma64)(z, kind(b), kind(a)).astype(
            dtype
        )
    if name == "truncated_normal":
        z = generator.truncated_normal(count, sigmas=(a, b), dtype=kind)
        return near(z, streams.truncated_normal(seed, count, a, b, dtype), 6).astype(dtype)
    if name == "bernoulli":
        return streams.bernoulli(seed, count, a)
    return streams.words(seed, count, wide=dtype.endswith("64"))


def tensorflow(name, dtype, count, seed, a, b):
    if name == "uniform":
        return streams.tf_uniform(seed, count, a, b, dtype)
    if name == "integers":
        return streams.tf_integers(seed, count, int(a), int(b), dtype)
    z = getattr(isobit.Generator(seed, "tensorflow"), name)(count, dtype=streams.working(dtype))
    near(z, getattr(streams, f"tf_{name}")(seed, count, dtype), 10)
    return streams.tf_scaled(z, *((b, a) if name == "normal" else (1, 0)), dtype)


def xorwow(engine, name, dtype, count, seed):
    amd = engine.startswith("rocrand")
    if name == "bits":
        return streams.xorwow_items(amd, seed, count, 1)
    if name == "uniform":
        return streams.xorwow_uniform(amd, seed, count, dtype)
    z = isobit.Generator(seed, engine).normal(count, dtype=dtype)
    return near(z, streams.xorwow_normal(amd, seed, count, dtype), 16)


def torch(engine, name, dtype, count, seed, a, b):
    card = {"sm_count": 2, "threads_per_sm": 512} if engine == "torch-cuda" else {}
    stream = partial(torch_jax_streams.torch_cuda, capacity=1024)
    want = (stream if card else torch_jax_streams.torch_cpu)(name, dtype, count, seed, a, b)
    if name != "normal":
        return want
    kind = streams.working(dtype)
    z = near(isobit.Generator(seed, engine, **card).normal(count, dtype=kind), want, 16)
    return torch_jax_streams.fused(z, kind(b), kind(a)).astype(dtype)


def jax(name, dtype, count, seed, a, b):
    want = torch_jax_streams.jax(name, dtype, count, seed, a, b)
    if not name.endswith("normal"):
        return want
    cuts = {"sigmas": (a, b)} if name != "normal" else {}
    z = getattr(isobit.Generator(seed, "jax"), name)(count, dtype=dtype, **cuts)
    return near(z, want, 2 if z.itemsize == 2 else 8)


def draw(engine, name, dtype, count, seed, a, b):
    if engine.endswith("xorwow"):
        return xorwow(engine, name, dtype, count, seed)
    if engine.startswith("torch"):
        return torch(engine, name, dtype, count, seed, a, b)
    stream = {"philox": philox, "tensorflow": tensorflow, "jax": jax}[engine]
    return stream(name, dtype, count, seed, a, b)


def input_words(shape, seed):
    return mix(np.arange(np.prod(shape, dtype=int), dtype=np.uint64) | seed << 32)


def moderate(dtype, shape, seed):
    words = input_words(shape, seed).astype(f"u{np.dtype(dtype).itemsize}")
    kept, fixed = FLOATS.get(dtype, (words, 0))
    return (words & kept | fixed).view(dtype).reshape(shape)


def mixed(dtype, shape, seed):
    usual = reference.bits_of(moderate(dtype, shape, seed).ravel())
    if dtype in FLOATS:
        words = input_words(shape, seed)
        kind, words = mix(words) % 8, words.astype(usual.dtype)
        sign, infinity = reference.bits_of(np.array([-0.0, np.inf], dtype))
        special = words & sign | (words & 1) * infinity
        usual = np.select([kind == 0, kind < 3], [special, words], usual)
    return usual.view(dtype).reshape(shape)


def mixed_inputs(count, dtype, shape, seed, layout):
    rows, columns = shape
    last = [shape, (1, columns), (rows, 1), (), (columns, rows)][layout]
    *others, x = [mixed(dtype, s, seed + j) for j, s in enumerate([shape] * (count - 1) + [last])]
    return [np.broadcast_to(y, shape) for y in [*others, x.T if layout == 4 else x]]


def near_one(dtype, shape, seed, shift):
    signed = f"i{np.dtype(dtype).itemsize}"
    steps = input_words(shape, seed).astype(signed) >> shift
    return (steps + np.ones(1, dtype).view(signed)).view(dtype)


def power(dtype, shape, seed, exponent, shift):
    return powers.checked_power(near_one(dtype, shape, seed, shift), exponent)


def working_dtype(dtype, out_dtype):
    if out_dtype not in FLOATS:
        return out_dtype
    return "float64" if "float64" in (dtype, out_dtype) else "float32"


def elementwise(name, inputs, out_dtype):
    """Where the reference allows an error, gives isobit's result if that is near enough."""
    if name.endswith("_gradient"):
        y = getattr(isobit, name)(*inputs, out=np.empty(inputs[0].shape, out_dtype))
        with np.errstate(all="ignore"):
            functions.assert_gradient(name.removesuffix("_gradient"), y, *inputs)
        return y
    function, ulps = functions.ELEMENTWISE[name]
    dtype = inputs[0].dtype.name
    working = working_dtype(dtype, out_dtype)
    with np.errstate(all="ignore"):
        exact = function(*(reference.astype(x, working) for x in inputs))
    exact = reference.astype(exact, working) if dtype != out_dtype else exact
    if out_dtype not in ulps:
        return reference.astype(exact, out_dtype)
    y = getattr(isobit, name)(*inputs, out=np.empty(exact.shape, out_dtype))
    reference.assert_within_ulps(y, exact, ulps[out_dtype])
    return y


def of_softmax_family(name, dtype, out_dtype, shape, seed, a, make):
    def floats(shape, j):
        return reference.astype(make(dtype, shape, seed + j), working_dtype(dtype, out_dtype))

    function, x = getattr(softmax_reference, name), floats(shape, 0)
    if name.startswith("cross_entropy"):
        targets = (input_words(shape[:1], seed + 1) % (shape[1] + 1)).astype(np.int64)
        dloss = [floats(shape[:1], 2)] if name.endswith("backward") else []
        return function(*dloss, x, targets, ignore_index=a)
    if name == "logsumexp":
        return function(x, tuple(d for d in (0, 1) if a >> d & 1))
    return function(x, floats(shape, 1), a) if name.endswith("backward") else function(x, a)


def sampled(dtype, shape, seed, top_p, top_k):
    """Each token and its log-probability, side by side in 64 bits."""
    keys = moderate(dtype, (shape[0] * 8 // np.dtype(dtype).itemsize,), seed + 1).view(np.int64)
    options = {"temperature": 0.3, "top_k": top_k, "top_p": top_p, "min_p": 1e-4}
    logits = moderate(dtype, shape, seed)
    tokens, logprobs = sample_reference.sample(logits, keys=keys, positions=keys, **options)
    return np.stack([tokens.astype(np.int32), logprobs.view(np.int32)], axis=1).view(np.int64)


def with_arrays(dist, dtype, out_dtype, count, seed):
    """Each element is what its numbers give. The other lines hold those to their references."""
    name, taken, invalid = {
        1: ("uniform", 2, np.nan),
        2: ("normal", 2, np.nan),
        3: ("truncated_normal", 4, np.nan),
        4: ("integers", 2, None),
        6: ("bernoulli", 1, None),
        9: ("gamma", 2, np.nan),
        11: ("poisson", 1, -1),
    }[dist]
    y = np.empty(count, out_dtype)
    inputs = [moderate(dtype, count, seed + j).tolist() for j in range(taken)]
    for i, given in enumerate(zip(*inputs, strict=True)):
        options = {"sigmas": given[2:]} if given[2:] else {}
        first = (given[0], given[1] + 1) if name == "integers" else given[:2]
        try:
            function = getattr(isobit.Generator(seed), name)
            function(None, *first, out=y[i : i + 1], shard=(count, i), **options)
        except ValueError:
            y[i] = {"integers": given[0], "bernoulli": given[0] > 1}.get(name, invalid)
    return y


def checked_result(operator, dtypes, shape, seed, a, b):
    dtype, _, out_dtype = dtypes.partition(">")
    out_dtype = out_dtype or dtype
    if operator == "philox.permutation":
        return distribution_models.permutation(seed, *shape).astype(dtype)
    if operator == "philox.choice":
        return distribution_models.choice(seed, shape[0], moderate(dtype, shape[1], seed))
    if operator == "philox.draw":
        return with_arrays(int(b), dtype, out_dtype, shape[0] * shape[1], seed)
    if "." in operator:
        return draw(*operator.split("."), dtype, shape[0] * shape[1], seed, a, b)
    if operator == "powc":
        return power(dtype, shape, seed, a, int(b))
    if operator == "powc_gradient":
        return powers.gradient(*(near_one(dtype, shape, seed + j, int(b)) for j in (0, 1)), a)
    if operator == "index_add":
        index = (input_words(shape[:1], seed) % int(b)).astype(np.int64)
        values, x = (moderate(dtype, shape, seed + j) for j in (1, 2))
        return index_reference.index_add(x, index, values, int(a))
    if operator == "sample":
        return sampled(dtype, shape, seed, a, int(b))
    if operator == "topk":
        k, y = 8 + int(b) // 2, np.full((*shape, np.dtype(out_dtype).itemsize), 0xA5, np.uint8)
        both = sample_reference.topk(moderate(dtype, shape, seed), k, largest=not b % 2)
        y.view(out_dtype)[:, :k, 0] = both[out_dtype != dtype]
        return y.view(out_dtype)
    if operator.startswith("attention"):
        inputs = [moderate(dtype, shape, seed + j) for j in range(3)]
        lse = moderate(dtype, (shape[0] * 2,), seed + 3).view(working_dtype(dtype, dtype))
        return attention_reference.digested(operator, *inputs, lse, int(a), int(b), out_dtype)
    if operator == "copy":
        return reference.astype(*mixed_inputs(1, dtype, shape, seed, int(a)), out_dtype)
    if operator in ELEMENTWISE:
        inputs = mixed_inputs(ELEMENTWISE[operator], dtype, shape, seed, int(a))
        return elementwise(operator, inputs, out_dtype)
    if operator in softmax_reference.OPERATORS:
        make = mixed if b else moderate
        y = of_softmax_family(operator, dtype, out_dtype, shape, seed, int(a), make)
        return reference.astype(y, out_dtype)
    if operator.startswith(("layer_norm", "rms_norm")):

        def make(shape, j):
            return moderate(dtype, shape, seed + j).astype(working_dtype(dtype, dtype))

        return reference.astype(norm_reference.digested(operator, make, shape, b), out_dtype)
    x = moderate(dtype, shape, seed)
    if function := (reference.REDUCTIONS | norm_reference.REDUCTIONS).get(operator):
        axes = tuple(d for d in (0, 1) if int(a) >> d & 1)
        x = reference.astype(x, working_dtype(dtype, out_dtype))
        y = function(x, axes, **({"ddof": b} if b else {}))
        return y if operator.startswith("arg") else reference.astype(y, out_dtype)
    if operator == "cumsum":
        return reference.cumsum(reference.astype(x, out_dtype), int(a), int(b) & 1, int(b) & 2)
    if operator == "matmul":
        return reference.matmul(x, x.T)
    if operator == "matmul_with":
        bias, order = x.flat[: len(x)] if int(b) & 2 else None, ("fma", "tensor-core")[int(b) & 1]
        return reference.matmul(x, x.T, bias, order, int(a), out_dtype)
    raise ValueError(f"tests/python/digests.py has no reference for {operator}")


def right_digest(line):
    operator, dtypes, rows, columns, seed, a, b, _ = line.split()
    y = checked_result(operator, dtypes, (int(rows), int(columns)), int(seed), float(a), float(b))
    index = np.arange(y.size, dtype=np.uint64)
    return f"{mix(index << 32 ^ reference.bits_of(y.ravel())).sum():016x}"


def missing_cases(text):
    """Lines for each listed function that has none for a float dtype."""
    present = {tuple(line.split()[:2]) for line in cases(text)}
    shapes = dict.fromkeys(ELEMENTWISE, (("1 10007", 0),))
    shapes |= dict.fromkeys(REDUCTIONS, (("3 20011", 3), ("67 768", 2), ("1031 37", 1)))
    return [
        f"{name} {dtype} {shape} {seed} {a} 0 ?"
        for name in shapes
        for seed, dtype in enumerate(FLOATS)
        for shape, a in shapes[name]
        if (name, dtype) not in present
    ]


def completed(text):
    text += "".join(f"{line}\n" for line in missing_cases(text))
    return re.sub(r"(?m)^(\w.* )\?$", lambda line: line[1] + right_digest(line[0]), text)


if __name__ == "__main__":
    FILE.write_text(completed(FILE.read_text()))
