"""Cumsum: beside its peers, in each dtype and direction, and on random shapes."""

import math
import statistics
from functools import cache, partial

import numpy as np
import torch

import isobit
from bench import nvidia, optional, plots
from bench.measure import Work, measure
from bench.setting import Setting

# (shape, axis); -1 fills the buffer, to within 0.1%.
CASES = [
    ((-1,), 0),
    ((-1, 131072), 1),
    ((64, 131072), 1),
    ((-1, 1024), 1),
    ((-1, 16), 1),
    ((-1, 16384), 0),
    ((-1, 64), 0),
    ((-1, 4), 0),
    ((-1, 9), 0),
    ((-1, 4096, 1024), 1),
    ((-1, 50257), 1),
    ((-1, 3), 0),
    ((9000001, 7), 0),
    ((9000001, 7), 1),
    ((10**6, 2, 2), 1),
]

# A column's name, the dtypes of x and y, and any flag.
VARIANTS = [
    ("f32", "float32", "float32", None),
    ("exclusive", "float32", "float32", "exclusive"),
    ("reverse", "float32", "float32", "reverse"),
    ("f64", "float64", "float64", None),
    ("i32", "int32", "int32", None),
    ("bf16", "bfloat16", "bfloat16", None),
    ("f16", "float16", "float16", None),
    ("bool>i64", "bool", "int64", None),
]


def _shaped(flat: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    rest = abs(math.prod(shape))
    return flat[: len(flat) // rest * rest if -1 in shape else rest].view(shape)


def _copy_seconds(s: Setting, moved_bytes: int) -> float:
    return min(measure(s.copies(moved_bytes // 8192 * 1024), s.gpu).values())


def _libraries(s: Setting, y: torch.Tensor, x: torch.Tensor, axis: int) -> dict[str, Work]:
    found: dict[str, Work] = {"isobit": partial(isobit.cumsum, x, axis, out=y)}
    # torch gives a GPU thread each column, and so takes many seconds over a few.
    if not s.gpu or x.numel() // x.shape[axis] >= 64 or axis == x.ndim - 1:
        found["torch"] = partial(torch.cumsum, x, axis, out=y)
    if not s.gpu and s.threads == 1:
        found["NumPy"] = partial(np.cumsum, x.numpy(), axis, out=y.numpy())
    if s.gpu and x.ndim == 1:
        found["CUB"] = nvidia.cub_sum(y, x)
    if s.gpu and (cupy := optional.cupy()):
        found["CuPy"] = partial(cupy.cumsum, cupy.from_dlpack(x), axis)
    if s.gpu and (jax := optional.jax(s.gpu)):
        found["JAX"] = partial(
            jax.jit(partial(jax.numpy.cumsum, axis=axis)), jax.dlpack.from_dlpack(x)
        )
    return found


def _errors(s: Setting) -> dict[str, float]:
    """The worst relative error of each library on one line, whose sums float64 holds."""
    x, y = s.x[: 1 << 24].mul(2**20).ceil(), s.y[: 1 << 24]
    exact = x.double().cumsum(0)
    errors = {}
    for name, work in _libraries(s, y, x, 0).items():
        result = work()
        sums = torch.from_dlpack(result) if name in ("CuPy", "JAX") else y
        errors[name] = (sums / exact - 1).abs().max().item()
    print("error on 2^24 values:", ", ".join(f"{name} {e:.1e}" for name, e in errors.items()))
    return errors


def peers(s: Setting) -> None:
    shares = {}
    for shape, axis in CASES:
        x, y = _shaped(s.x, shape), _shaped(s.y, shape)
        libraries = _libraries(s, y, x, axis)
        libraries["isobit"]()
        torch.testing.assert_close(
            y.select(axis, -1), x.sum(axis, dtype=torch.float64).float(), rtol=1e-5, atol=0
        )
        case = f"{tuple(x.shape)}, {axis}"
        shares[case] = s.against_copy(f"cumsum {case}", libraries, x.numel() // 1024 * 1024)
    errors = _errors(s)
    if s.gpu and s.plots:
        plots.cumsum(s.plots / "cumsum.svg", shares, errors)


def variants(s: Setting) -> None:
    """Shares of a copy that moves as many bytes."""
    rows: list[list[float]] = [[] for _ in CASES]
    for _, x_dtype, y_dtype, flag in VARIANTS:
        flat_y = s.y.view(getattr(torch, y_dtype))
        flat_x = s.x.repeat(2)[: len(flat_y)] if len(flat_y) > len(s.x) else s.x[: len(flat_y)]
        flat_x = (flat_x > 2 if x_dtype == "bool" else flat_x).to(getattr(torch, x_dtype))
        copy = cache(partial(_copy_seconds, s))
        for row, (shape, axis) in zip(rows, CASES, strict=True):
            x, y = _shaped(flat_x, shape), _shaped(flat_y, shape)
            work = partial(
                isobit.cumsum,
                x,
                axis,
                out=y,
                exclusive=flag == "exclusive",
                reverse=flag == "reverse",
            )
            moved = x.nbytes + y.nbytes
            rounded = 1 << round(math.log2(moved))
            row.append(copy(rounded) * moved / rounded / measure({"": work}, s.gpu)[""])
    print(f"{'cumsum':24}" + "".join(f"{variant[0]:>10}" for variant in VARIANTS))
    for row, (shape, axis) in zip(rows, CASES, strict=True):
        print(f"{f'{shape}, {axis}':24}" + "".join(f"{share:10.0%}" for share in row), flush=True)


def sweep(s: Setting) -> None:
    """200 shapes of 256 MiB or more, with up to 4 axes whose sizes are log-uniform."""
    if not s.gpu:
        return
    source = np.random.default_rng(0)
    per_value = _copy_seconds(s, 2 * s.y.nbytes) / len(s.y)
    found = []
    for _ in range(200):
        sizes = 2 ** (source.dirichlet(np.ones(source.integers(1, 5))) * source.uniform(26, 27.5))
        shape = np.maximum(sizes.round(), 1).astype(int)
        shape[shape.argmax()] *= sizes.prod() / shape.prod() * 1.001
        axis = int(source.integers(len(shape)))
        x, y = (_shaped(flat, tuple(shape.tolist())) for flat in (s.x, s.y))
        seconds = measure({"": partial(isobit.cumsum, x, axis, out=y)}, s.gpu, rounds=1)[""]
        found.append((per_value * x.numel() / seconds, tuple(x.shape), axis))
    found.sort()
    print(
        f"random shapes: median {statistics.median(share for share, _, _ in found):.0%} of a copy,"
        f" {sum(share < 0.55 for share, _, _ in found)} below 55%; the worst:"
    )
    for share, worst, axis in found[:5]:
        print(f"  {share:.0%} {worst}, {axis}")
