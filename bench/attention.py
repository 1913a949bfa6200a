"""Attention's prefill, gradients and decode, beside each of torch's kernels."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import isobit
from bench.measure import Work, as_graph, measure
from bench.setting import Setting, name_of
from isobit._attention import gradients

HEADS, KEY_HEADS = 32, 8
SIZES = (128, 64)
PAGE = 16
CACHE_BYTES = 1 << 29  # a decode goes round caches of this size in all, so that it misses L2

FLASH = {"flash": SDPBackend.FLASH_ATTENTION}
PEERS = FLASH | {"cuDNN": SDPBackend.CUDNN_ATTENTION}


def _inputs(
    s: Setting, dtype: torch.dtype, batch: int, queries: int, keys: int, size: int
) -> list[Tensor]:
    shapes = ((HEADS, queries), (KEY_HEADS, keys), (KEY_HEADS, keys))
    return [torch.randn(batch, *shape, size, dtype=dtype, device=s.device) for shape in shapes]


def _peer(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(backend):
        return scaled_dot_product_attention(q, k, v, is_causal=q.shape[2] > 1, enable_gqa=True)


def _check(ours: object, theirs: object) -> None:
    assert isinstance(ours, Tensor)
    assert isinstance(theirs, Tensor)
    limit = max(1e-4, 2 * torch.finfo(ours.dtype).eps)
    assert (ours.float() - theirs.float()).norm() <= limit * theirs.float().norm()


def _print_rates(s: Setting, case: str, q: Tensor, products: int, works: dict[str, Work]) -> None:
    """A causal product has half of the square's multiplications, and as many additions."""
    operations = products * q.numel() * q.shape[2]
    unit, name = (1e12, "TFLOP/s") if s.gpu else (1e9, "GFLOP/s")
    seconds = measure(works, s.gpu, rounds=5)
    rates = ", ".join(f"{who} {operations / time / unit:.1f}" for who, time in seconds.items())
    shape = f"{len(q)} x {q.shape[2]}, size {q.shape[3]}"
    print(f"{case} {name_of(q)} {shape}: {name} of {rates}", flush=True)


def _causal_inputs(s: Setting, size: int) -> list[Tensor]:
    if s.gpu:
        return _inputs(s, torch.bfloat16, 4, 4096, 4096, size)
    return _inputs(s, torch.float32, 1, 1024, 1024, size)


def prefill(s: Setting) -> None:
    for size in SIZES:
        q, k, v = _causal_inputs(s, size)
        ours = partial(isobit.attention, q, k, v, out=torch.empty_like(q))
        length = q.shape[2]
        mask = torch.ones(len(q), 1, length, length, dtype=torch.bool, device=s.device).tril()
        works: dict[str, Work] = {
            "isobit": partial(ours, causal=True),
            "with a mask": partial(ours, mask=mask),
        }
        for name, backend in (PEERS if s.gpu else FLASH).items():
            works[name] = partial(_peer, backend, q, k, v)
        _check(works["isobit"](), works["flash"]())
        _print_rates(s, "prefill", q, 2, works)


def _peer_gradients(backend: SDPBackend, inputs: list[Tensor], dy: Tensor, fixed: bool) -> Work:
    leaves = [x.detach().requires_grad_() for x in inputs]
    y = _peer(backend, *leaves)

    def work() -> Tensor:
        torch.use_deterministic_algorithms(fixed)
        try:
            return torch.autograd.grad(y, leaves, dy, retain_graph=True)[0]
        finally:
            torch.use_deterministic_algorithms(False)

    return work


def backward(s: Setting) -> None:
    for size in SIZES:
        q, k, v = inputs = _causal_inputs(s, size)
        y, lse = isobit.attention(q, k, v, causal=True, return_lse=True)
        dy = torch.randn_like(y)
        dq, dk, dv = (torch.empty_like(x) for x in inputs)
        works: dict[str, Work] = {
            "isobit": partial(gradients, dy, y, lse, q, k, v, causal=True, dq=dq, dk=dk, dv=dv)
        }
        for name, backend in (PEERS if s.gpu else FLASH).items():
            works[name] = _peer_gradients(backend, inputs, dy, fixed=False)
        if s.gpu:
            works["deterministic flash"] = _peer_gradients(FLASH["flash"], inputs, dy, fixed=True)
        _check(works["isobit"](), works["flash"]())
        _print_rates(s, "gradients", q, 5, works)


def _in_turn(s: Setting, call: Callable[..., object], sets: list[list[Tensor]]) -> Work:
    """A graph leaves out the host's time."""

    def calls() -> None:
        for inputs in sets:
            call(*inputs)

    return as_graph(calls) if s.gpu else calls


def _paged(pages: Tensor, q: Tensor, k: Tensor, v: Tensor) -> object:
    k, v = (x.view(-1, KEY_HEADS, PAGE, x.shape[3]) for x in (k, v))
    return isobit.attention(q, k, v, pages=pages)


def decode(s: Setting) -> None:
    """As a share of the rate at which a copy reads and writes."""
    per_byte = min(measure(s.copies(), s.gpu).values()) / (2 * s.y.nbytes)
    dtype = torch.bfloat16 if s.gpu else torch.float32
    for size in SIZES:
        for batch, length in ((32 if s.gpu else 4, 4096), (1, 32768)):
            cache_bytes = 2 * batch * KEY_HEADS * length * size * dtype.itemsize
            count = max(CACHE_BYTES // cache_bytes, 1)
            sets = [_inputs(s, dtype, batch, 1, length, size) for _ in range(count)]
            pages = torch.randperm(batch * length // PAGE, device=s.device).view(batch, -1)
            shown = torch.ones(batch, 1, 1, length, dtype=torch.bool, device=s.device)
            calls: dict[str, Callable[..., object]] = {
                "isobit": isobit.attention,
                "paged": partial(_paged, pages),
                "with a mask": partial(isobit.attention, mask=shown),
            }
            for name, backend in (PEERS if s.gpu else FLASH).items():
                calls[name] = partial(_peer, backend)
            _check(calls["isobit"](*sets[0]), calls["flash"](*sets[0]))
            works = {name: _in_turn(s, call, sets) for name, call in calls.items()}
            shares = ", ".join(
                f"{name} {per_byte * cache_bytes * count / time:.0%} ({time / count * 1e6:.1f} us)"
                for name, time in measure(works, s.gpu, rounds=5).items()
            )
            print(f"decode {name_of(sets[0][0])} {batch} x {length}, size {size}: {shares}")


def wide(s: Setting) -> None:
    """Prefill in the wider types, and with the widest heads."""
    for dtype, size in ((torch.float32, 128), (torch.float64, 128), (torch.bfloat16, 256)):
        length = 2048 if s.gpu else 256
        q, k, v = _inputs(s, dtype, 1, length, length, size)
        wide_k, wide_v = (x.repeat_interleave(HEADS // KEY_HEADS, 1) for x in (k, v))
        works: dict[str, Work] = {
            "isobit": partial(isobit.attention, q, k, v, causal=True),
            "torch": partial(scaled_dot_product_attention, q, wide_k, wide_v, is_causal=True),
        }
        _check(works["isobit"](), works["torch"]())
        _print_rates(s, "prefill", q, 2, works)


def on_the_cpu(s: Setting) -> None:
    """The tensor-core order in software beside matmul's, and decodes whose heads share no keys."""
    if s.gpu:
        return
    length = 1024
    for size in SIZES:
        q, k, v = _inputs(s, torch.bfloat16, 1, length, length, size)
        if s.threads == 1:  # one key head is enough
            q, k, v = q[:, : HEADS // KEY_HEADS], k[:, :1], v[:, :1]
        y, lse = isobit.attention(q, k, v, causal=True, return_lse=True)
        dq, dk, dv = (torch.empty_like(x) for x in (q, k, v))
        a, b = q.view(-1, length), torch.randn(length, length, dtype=q.dtype)
        works: dict[str, Work] = {
            "prefill": partial(isobit.attention, q, k, v, causal=True, out=y),
            "gradients": partial(gradients, q, y, lse, q, k, v, causal=True, dq=dq, dk=dk, dv=dv),
            "matmul": partial(isobit.matmul, a, b.T, order="tensor-core"),
        }
        operations = {"prefill": 2, "gradients": 5, "matmul": 2}
        rates = ", ".join(
            f"{name} {operations[name] * q.numel() * q.shape[2] / time / 1e9:.1f}"
            for name, time in measure(works, False, rounds=3).items()
        )
        print(f"tensor-core order, 1 x {q.shape[2]}, size {size}: GFLOP/s of {rates}", flush=True)
    for heads, keys, size in ((12, 200, 64), (12, 1000, 64), (32, 4096, 128)):
        q, k, v = (torch.randn(1, heads, count, size) for count in (1, keys, keys))
        works = {
            "isobit": partial(isobit.attention, q, k, v),
            "torch": partial(scaled_dot_product_attention, q, k, v),
        }
        _check(works["isobit"](), works["torch"]())
        times = ", ".join(f"{who} {t * 1e6:.1f}" for who, t in measure(works, False).items())
        print(f"decode, {heads} heads of {size}, {keys} keys: microseconds of {times}", flush=True)
