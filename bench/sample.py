"""sample and topk, in microseconds for a call, beside torch."""

from functools import partial

import torch

import isobit
from bench.measure import Work, as_graph, measure
from bench.setting import DTYPES, Setting, name_of

VOCABULARY = 128256
CUTS: dict[str, dict[str, float]] = {
    "top_p 0.9": {"top_p": 0.9},
    "top_k 50, top_p 0.9": {"top_k": 50, "top_p": 0.9},
    "no cut": {},
}


def _normals(s: Setting, shape: tuple[int, int], dtype: torch.dtype, std: float) -> torch.Tensor:
    return s.generator.normal(std=std, out=torch.empty(shape, dtype=dtype, device=s.device))


def _torch_sample(logits: torch.Tensor, top_k: float = 0, top_p: float = 1) -> torch.Tensor:
    """The usual way: rank, cut, and take the greatest ratio to exponential noise."""
    indices = None
    if top_k or top_p < 1:
        logits, indices = logits.topk(int(top_k)) if top_k else logits.sort(descending=True)
    p = logits.softmax(-1, dtype=torch.float32)
    if top_p < 1:
        p.masked_fill_(p.cumsum(-1) - p >= top_p, 0)
    choice = p.div_(torch.empty_like(p).exponential_()).argmax(-1, keepdim=True)
    return choice if indices is None else indices.gather(-1, choice)


def _compare(s: Setting, case: str, contenders: dict[str, Work]) -> None:
    if s.gpu:
        contenders["isobit in a graph"] = as_graph(contenders["isobit"])
    seconds = measure(contenders, s.gpu)
    print(f"{case:52}", ", ".join(f"{k} {v * 1e6:.1f} us" for k, v in seconds.items()), flush=True)


def tokens(s: Setting) -> None:
    """Logits of deviation 1 put most tokens in the nucleus; those of 4 put a few hundred there."""
    for rows in (1, 64) if s.gpu or s.threads > 1 else (1,):
        keys = torch.arange(rows, device=s.device)
        for dtype, std in [(torch.float32, 1), (torch.float32, 4), (torch.bfloat16, 4)]:
            x = _normals(s, (rows, VOCABULARY), dtype, std)
            for name, cuts in CUTS.items():
                contenders: dict[str, Work] = {
                    "isobit": partial(isobit.sample, x, keys=keys, **cuts),  # type: ignore[arg-type]
                    "torch": partial(_torch_sample, x, **cuts),
                }
                if list(cuts) == ["top_p"]:
                    contenders["torch's sort alone"] = partial(x.sort, descending=True)
                _compare(s, f"{name_of(x)} {rows} rows, deviation {std}, {name}", contenders)


def actions(s: Setting) -> None:
    """Many short rows, as a policy has."""
    for rows, length in [(100000, 16), (10000, 1000)]:
        x, keys = _normals(s, (rows, length), torch.float32, 1), torch.arange(rows, device=s.device)
        contenders: dict[str, Work] = {
            "isobit": partial(isobit.sample, x, keys=keys),
            "torch": partial(_torch_sample, x),
        }
        _compare(s, f"{rows} rows of {length}, no cut", contenders)


def topk(s: Setting) -> None:
    many = 1 << 18 if s.gpu else 1 << 13
    shapes = [(16, 64, 8), (many, 64, 8), (many, 256, 8), (many // 4, 512, 10)]
    shapes += [(rows, VOCABULARY, k) for rows in (1, 64 if s.gpu else 4) for k in (50, 1000, 20000)]
    for dtype in DTYPES:
        for rows, length, k in shapes:
            x = _normals(s, (rows, length), dtype, 1)
            assert torch.equal(isobit.topk(x, k)[0], x.topk(k)[0])
            contenders: dict[str, Work] = {
                "isobit": partial(isobit.topk, x, k),
                "torch": partial(x.topk, k),
            }
            _compare(s, f"{name_of(x)} {k} of {length}, {rows} rows", contenders)
