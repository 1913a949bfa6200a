"""Draws without a generator, for a batch of requests that each have a seed.

Row b of the result is what `Generator(keys[b])` gives after `skip(positions[b])`. `keys` and
`positions` are int64 or uint64 vectors, as long as the first axis of `shape`; without `positions`,
all are 0. The result is of their kind and on their device. A parameter may be an array there too.
"""

from collections.abc import Callable

from isobit import _core, _parameters
from isobit._arrays import Array
from isobit._checks import Shape, shape_first
from isobit._parameters import Parameter

__all__ = [
    "bernoulli",
    "beta",
    "binomial",
    "bits",
    "choice",
    "exponential",
    "gamma",
    "integers",
    "lognormal",
    "normal",
    "permutation",
    "poisson",
    "truncated_normal",
    "uniform",
]


def bits(
    shape: Shape | None = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Raw words, as uint32 (the default), int32, uint64 or int64."""
    return _core.keyed_bits(out, dtype, shape, keys, positions)


@shape_first
def uniform(
    shape: Shape | None = None,
    low: Parameter = 0.0,
    high: Parameter = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.uniform`."""
    return _draw(
        _core.keyed_uniform, out, dtype, shape, keys, positions, {"low": low, "high": high}
    )


@shape_first
def normal(
    shape: Shape | None = None,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.normal`."""
    return _draw(_core.keyed_normal, out, dtype, shape, keys, positions, {"mean": mean, "std": std})


@shape_first
def truncated_normal(
    shape: Shape | None = None,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    *,
    sigmas: tuple[Parameter, Parameter] = (-2.0, 2.0),
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.truncated_normal`."""
    given = {"mean": mean, "std": std} | _parameters.cuts(sigmas)
    return _draw(_core.keyed_truncated_normal, out, dtype, shape, keys, positions, given)


@shape_first
def integers(
    shape: Shape | None = None,
    low: Parameter = 0,
    high: Parameter = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.integers`."""
    includes_high, given = _parameters.bounds(low, high, may_be_empty=False)
    function = _core.keyed_integers if includes_high else _core.keyed_integers_below
    return _draw(function, out, dtype, shape, keys, positions, given, ("low", "high"))


@shape_first
def bernoulli(
    shape: Shape | None = None,
    p: Parameter = 0.5,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.bernoulli`."""
    return _draw(_core.keyed_bernoulli, out, dtype, shape, keys, positions, {"p": p})


@shape_first
def exponential(
    shape: Shape | None = None,
    scale: Parameter = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.exponential`."""
    return _draw(_core.keyed_exponential, out, dtype, shape, keys, positions, {"scale": scale})


@shape_first
def lognormal(
    shape: Shape | None = None,
    mean: Parameter = 0.0,
    sigma: Parameter = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.lognormal`."""
    return _draw(
        _core.keyed_lognormal, out, dtype, shape, keys, positions, {"mean": mean, "sigma": sigma}
    )


@shape_first
def gamma(
    shape: Shape | None = None,
    alpha: Parameter = None,
    scale: Parameter = 1.0,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.gamma`."""
    return _draw(
        _core.keyed_gamma, out, dtype, shape, keys, positions, {"alpha": alpha, "scale": scale}
    )


@shape_first
def beta(
    shape: Shape | None = None,
    a: Parameter = None,
    b: Parameter = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.beta`."""
    return _draw(_core.keyed_beta, out, dtype, shape, keys, positions, {"a": a, "b": b})


@shape_first
def poisson(
    shape: Shape | None = None,
    lam: Parameter = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.poisson`."""
    return _draw(_core.keyed_poisson, out, dtype, shape, keys, positions, {"lam": lam})


@shape_first
def binomial(
    shape: Shape | None = None,
    n: Parameter = None,
    p: Parameter = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.binomial`."""
    return _draw(
        _core.keyed_binomial,
        out,
        dtype,
        shape,
        keys,
        positions,
        {"n": n, "p": p},
        ("n",),
    )


def permutation(
    shape: Shape | None = None,
    *,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.permutation`. The shape has the keys' axis, and one or more after it."""
    shape = _parameters.permuted(shape)
    return _draw(_core.keyed_permutation, out, dtype, shape, keys, positions, {})


def choice(
    shape: Shape | None = None,
    *,
    p: Parameter,
    keys: Array,
    positions: Array | None = None,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """As `Generator.choice`."""
    shape, p = _parameters.weights(shape, out, keys, p)
    return _core.keyed_choice(out, dtype, shape, keys, positions, p)


def _draw(
    function: Callable[..., Array],
    out: Array | None,
    dtype: object,
    shape: Shape | None,
    keys: Array,
    positions: Array | None,
    given: dict[str, Parameter],
    integers: tuple[str, ...] = (),
) -> Array:
    shape, values = _parameters.read(shape, out, keys, given, integers, True)
    return function(out, dtype, shape, keys, positions, *values)
