"""Turns a seed and an engine's options into the words that C takes."""

from collections.abc import Iterable
from typing import SupportsIndex, TypeAlias

from isobit import _checks

Seed: TypeAlias = SupportsIndex | Iterable[SupportsIndex] | None

_TENSORFLOW_WORDS = ("counter_lo", "counter_hi", "key")
_OPTIONS = ("offset", *_TENSORFLOW_WORDS)


def _word(name: str, value: SupportsIndex) -> int:
    """TensorFlow holds its words as int64, so they may be negative."""
    return _checks.integer(name, value, -(2**63), 2**64 - 1) % 2**64


def _from_seed(seed: Seed) -> list[int]:
    if isinstance(seed, Iterable) and getattr(seed, "ndim", None) != 0:
        words = [_word("a word of the seed", word) for word in seed]
        if len(words) > 3:
            raise ValueError(f"the seed has {len(words)} words; tensorflow's state has 3")
        return [0] * (3 - len(words)) + words
    number = _checks.integer("seed", seed, -(2**191), 2**192 - 1)  # type: ignore[arg-type]
    return [(number >> shift) % 2**64 for shift in (0, 64, 128)]


def start(engine: str, seed: Seed, options: dict[str, int]) -> tuple[int, tuple[int, ...] | None]:
    """The seed, and the fields of iso_rng_options if there are any."""
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(f"there is no option {name!r}; the engines have {', '.join(_OPTIONS)}")
    offset = _checks.integer("offset", options.get("offset", 0), 0, 2**64 - 1)
    words = [_word(name, options.get(name, 0)) for name in _TENSORFLOW_WORDS]
    if engine != "tensorflow":
        number = _checks.integer("seed", seed, 0, 2**64 - 1)  # type: ignore[arg-type]
        return number, (offset, *words) if options else None
    if not options.keys() & _TENSORFLOW_WORDS:
        words = _from_seed(seed)
    elif seed is not None and any(_from_seed(seed)):
        raise ValueError("give tensorflow a seed, or a key and a counter, but not both")
    return 0, (offset, *words)
