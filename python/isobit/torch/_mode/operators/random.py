"""Random values. A draw takes one key from PyTorch's generator, and then is isobit's Philox.

The CPU's generator is the default on every device. So its state is all that a checkpoint needs,
and a program's draws come in one sequence wherever each of them runs.
"""

import threading
from typing import Any, TypeAlias

import torch
from torch import Tensor

import isobit
from isobit.torch._mode import state
from isobit.torch._mode.operators.common import FLOATS, Operand, is_integral, iso, require
from isobit.torch._mode.table import Unsupported, composed, kernel, whole

Source: TypeAlias = Any  # a torch.Generator, or None

_threads = threading.local()


def next_key(source: Source) -> int:
    """The next 64 bits of MT19937, and the half of the seed that MT19937 leaves out."""
    if source is None or any(source is each for each in torch.cuda.default_generators):
        source = torch.default_generator
    seed: int = source.initial_seed()
    if source.device.type == "cpu":
        with state.outside():
            word = torch.empty((), dtype=torch.int64, device="cpu")
            word.random_(-(2**63), None, generator=source)
    else:  # its offset counts the keys that a CPU's generator of that seed would have given
        taken = source.get_offset() // 4
        source.set_offset(4 * (taken + 1))
        twister = isobit.Generator(seed, "torch-cpu")
        word = twister.bits(1, dtype="int64", shard=((taken + 1,), (taken,)))
    return int(word.item() % 2**64) ^ (seed >> 32 << 32)


def _philox(like: Tensor, source: Source) -> isobit.Generator:
    """One is kept for each thread and stream, since making one waits for the GPU."""
    if like.is_meta:
        raise Unsupported("a meta tensor has no values")
    if like.is_cuda and torch.cuda.is_current_stream_capturing():
        raise Unsupported("each replay of a CUDA graph would draw the same values")
    place = like.device, like.is_cuda and torch.cuda.current_stream(like.device).cuda_stream
    generators: dict[object, isobit.Generator] = vars(_threads).setdefault("generators", {})
    if place not in generators:
        generators[place] = isobit.Generator(0, device=like.device)
    generators[place].seed(next_key(source))
    return generators[place]


def _draw(name: str, out: Tensor, source: Source, *parameters: Operand) -> Tensor:
    return getattr(iso, name)(out, None, None, None, _philox(out, source)._rng, None, *parameters)


def _fresh(like: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.empty_like(like, dtype=dtype)


composed("rand rand_like randn randn_like randint randint_like randperm normal_functional")
composed(
    "uniform random exponential log_normal geometric normal.float_float normal.float_float_out"
)


@kernel("uniform_")
def uniform_(x: Tensor, low: float = 0, high: float = 1, *, generator: Source = None) -> Tensor:
    return _draw("uniform", x, generator, low, high)


@kernel("normal_")
def normal_(x: Tensor, mean: float = 0, std: float = 1, *, generator: Source = None) -> Tensor:
    return _draw("normal", x, generator, mean, std)


@kernel("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor")
def normal(mean: Operand, std: Operand = 1.0, *, generator: Source = None) -> Tensor:
    require(torch.as_tensor(std) >= 0, "std must be at least 0")
    like = torch.broadcast_tensors(*[x for x in (mean, std) if isinstance(x, Tensor)])[0]
    return _draw("normal", torch.empty_like(like), generator, mean, std)


@kernel("log_normal_")
def log_normal_(x: Tensor, mean: float = 1, std: float = 2, *, generator: Source = None) -> Tensor:
    return _draw("lognormal", x, generator, mean, std)


def _exponential(like: Tensor, source: Source) -> Tensor:
    return _draw("exponential", _fresh(like, torch.float64), source, 1)


@kernel("exponential_")
def exponential_(x: Tensor, rate: float = 1, *, generator: Source = None) -> Tensor:
    if not rate > 0:
        raise ValueError(f"lambd is {rate}; it must be above 0")
    return _draw("exponential", x, generator, 1 / rate)


@kernel("_standard_gamma")
def gamma(alpha: Tensor, generator: Source = None) -> Tensor:
    return _draw("gamma", torch.empty_like(alpha), generator, alpha, 1)


@kernel("_sample_dirichlet")
def dirichlet(alpha: Tensor, generator: Source = None) -> Tensor:
    """As in PyTorch, no share is 0 or 1."""
    parts, limits = gamma(alpha.double(), generator), torch.finfo(alpha.dtype)
    shares = (parts / parts.sum(-1, keepdim=True)).to(alpha.dtype)
    return shares.clamp(limits.smallest_normal, 1 - limits.eps / 2)


@kernel("poisson")
def poisson(rates: Tensor, generator: Source = None) -> Tensor:
    counts = _draw("poisson", _fresh(rates, torch.int64), generator, rates)
    require(counts >= 0, "each rate must be from 0 to 2**62")
    return counts.to(rates.dtype)


@kernel("binomial")
def binomial(trials: Tensor, p: Tensor, generator: Source = None) -> Tensor:
    trials, p = torch.broadcast_tensors(trials, p)
    counts = _draw("binomial", _fresh(p, torch.int64), generator, trials.long(), p)
    require(counts >= 0, "each count must be at least 0, and each probability from 0 to 1")
    return counts.to(trials.dtype)


@kernel("geometric_")
def geometric_(x: Tensor, p: float, *, generator: Source = None) -> Tensor:
    if not 0 < p < 1:
        raise ValueError(f"p is {p}; it must be between 0 and 1")
    rate = -torch.scalar_tensor(-p, dtype=torch.float64, device="cpu").log1p()
    return x.copy_((_exponential(x, generator) / rate).ceil())


def _integers(x: Tensor, low: int, high: int | None, source: Source) -> Tensor:
    """Without `high`, it goes as far as the dtype holds every integer."""
    if x.dtype in FLOATS:
        most = int(2 / torch.finfo(x.dtype).eps)
        least = -most
    else:
        least, most = (
            (0, 1)
            if x.dtype == torch.bool
            else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        )
    last = min(most, 2**63 - 1) if high is None else high - 1
    if low > last or (is_integral(x.dtype) and not least <= low <= last <= most):
        raise ValueError(f"{x.dtype} has no range from {low} to {last}")
    return x.copy_(_draw("integers", _fresh(x, torch.int64), source, low, last))


@kernel("random_.default random_.to")
def random_(x: Tensor, high: int | None = None, *, generator: Source = None) -> Tensor:
    return _integers(x, 0, high, generator)


@kernel("random_.from")
def random_from_(x: Tensor, low: int, high: int | None, *, generator: Source = None) -> Tensor:
    return _integers(x, low, high, generator)


@kernel("randperm.generator_out")
def randperm(count: int, *, generator: Source, out: Tensor) -> Tensor:
    order = _draw("permutation", out.new_empty(count, dtype=torch.int64), generator)
    return out.resize_(count).copy_(order)


def _mask(like: Tensor, p: Operand, source: Source) -> Tensor:
    if isinstance(p, Tensor):
        require((p >= 0) & (p <= 1), "each probability must be from 0 to 1")
        p = p.to(like.device)
    return _draw("bernoulli", _fresh(like, torch.bool), source, p)


@kernel("bernoulli_")
def bernoulli_(x: Tensor, p: Operand = 0.5, *, generator: Source = None) -> Tensor:
    return x.copy_(_mask(x, p, generator))


@kernel("bernoulli")
def bernoulli(x: Tensor, p: Operand = None, *, generator: Source = None) -> Tensor:
    return _mask(x, x if p is None else p, generator).to(x.dtype)


@kernel("multinomial")
def multinomial(
    weights: Tensor, count: int, replacement: bool = False, *, generator: Source = None
) -> Tensor:
    if weights.ndim not in (1, 2) or count < 1 or (count > weights.shape[-1] and not replacement):
        raise ValueError(f"it cannot draw {count} from weights of shape {list(weights.shape)}")
    sums = weights.cumsum(-1, dtype=torch.float64)
    total = sums[..., -1:]
    is_valid = (weights.amin(-1, keepdim=True) >= 0) & (total > 0) & (total < torch.inf)
    require(is_valid, "the weights must be finite and at least 0, with a sum above 0")
    if count > 1 and not replacement:  # the first to arrive, each at its own rate
        return (weights / _exponential(weights, generator)).topk(count).indices
    fractions = _draw("uniform", sums.new_empty(*sums.shape[:-1], count), generator, 0, 1)
    return torch.searchsorted(sums, fractions * total, right=True)


@whole("dropout")
def dropout(x: Tensor, p: float, train: bool) -> Tensor:
    if not 0 <= p <= 1:
        raise ValueError(f"p is {p}; it must be from 0 to 1")
    return torch.native_dropout(x, p, True)[0] if train and p else x


@kernel("native_dropout")
def native_dropout(x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = _mask(x, 1 - p, None)
    return native_dropout_backward(x, kept, 0 if p == 1 else 1 / (1 - p)), kept


@kernel("native_dropout_backward")
def native_dropout_backward(dy: Tensor, kept: Tensor, scale: float) -> Tensor:
    return (dy * scale).mul_(kept)
