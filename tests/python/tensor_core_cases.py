"""Run by test_tensor_cores.py. Prints a digest for each product, which the first card computes."""

import hashlib
import random

import torch

import isobit

DTYPES = {torch.float16: 10, torch.bfloat16: 7}  # with their fraction bits
generator = torch.Generator("cuda").manual_seed(0)
source = random.Random(0)


def show(case, c):
    print(case, hashlib.sha256(c.contiguous().view(torch.uint8).cpu().numpy()).hexdigest())


def integers(end, *shape):
    return torch.randint(end, shape, generator=generator, device="cuda", dtype=torch.int32)


def hard_factors(dtype, count, size):
    """Each row has its own range of exponents. Some hold subnormals, zeros, infinities and NaN."""
    fields, shape = 1 << 15 - DTYPES[dtype], (count, size, 32)
    below = integers(1 << 20, *shape) % (1 + integers(30, count, size, 1))
    field = (integers(fields, count, size, 1) - below).clamp(0)
    bits = (field << DTYPES[dtype] | integers(1 << DTYPES[dtype], *shape)) * (
        integers(16, *shape) > 0
    )
    return (bits - (integers(2, *shape) << 15)).to(torch.int16).view(dtype)


def hard_steps():
    """2 * 50 * 1024^2 chains of two steps. The first gives the second its addend."""
    for dtype in DTYPES:
        a, b = hard_factors(dtype, 50, 1024), hard_factors(dtype, 50, 1024)
        show(dtype, isobit.matmul(a, b.mT, order="tensor-core", dtype=torch.float32))


def normal(dtype, *shape):
    """Matrices by rows or by columns, and sometimes not aligned."""
    transposed, skipped = source.randrange(2), source.choice([0, 0, 0, 1])
    rows, columns = shape[:-3:-1] if transposed else shape[-2:]
    x = torch.randn(*shape[:-2], rows, columns + skipped, generator=generator, device="cuda")
    x = x.to(dtype)[..., skipped:]
    return x.mT if transposed else x


def large_products():
    """Their sizes lead to each shape of tile, and give a block several tiles."""
    for _ in range(150):
        m = source.choice([1, 12, 30, 64, 136, 256, 768, 2056])
        n = source.choice([72, 333, 768, 1024, 2304, 3072, 6144, 14336])
        k = source.choice([64, 320, 1088] + [16448] * (m * n < 2**20))
        dtype, kind = source.choice(list(DTYPES)), source.choice(["", "bias", "batch", "groups"])
        options = {"dtype": source.choice([dtype, dtype, torch.float32])}
        options["parts"] = source.choice([1, 1, 1, 2, 8, 32])
        if kind == "bias":
            options["bias"] = normal(dtype, 1, n)
        if kind == "groups":
            options["group_ends"] = integers(m + 1, 3).sort().values
        a, b = normal(dtype, m, k), normal(dtype, *[3] * (kind in ("batch", "groups")), k, n)
        show((m, n, k, kind, options["parts"]), isobit.matmul(a, b, order="tensor-core", **options))


if __name__ == "__main__":
    hard_steps()
    large_products()
