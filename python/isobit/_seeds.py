"""Turns a seed and an engine's options into what C takes."""

from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from isobit import _checks

Seed: TypeAlias = "SupportsIndex | Iterable[SupportsIndex] | np.random.SeedSequence | None"
Option: TypeAlias = SupportsIndex | np.bool_ | str

_TENSORFLOW_WORDS = ("counter_lo", "counter_hi", "key")
_COUNTS = ("offset", "sm_count", "threads_per_sm")
_OPTIONS = (*_TENSORFLOW_WORDS, *_COUNTS, "reuse", "card", "fold_in")


def _word(name: str, value: SupportsIndex) -> int:
    """The libraries take these as int64, so they may be negative."""
    return _checks.integer(name, value, -(2**63), 2**64 - 1) % 2**64


def _tensorflow_words(seed: Any) -> list[int]:  # noqa: ANN401
    if _checks.is_sequence(seed):
        words = [_word("a word of the seed", word) for word in seed]
        if len(words) > 3:
            raise ValueError(f"the seed has {len(words)} words; tensorflow's state has 3")
        return [0] * (3 - len(words)) + words
    number = _checks.integer("seed", seed, -(2**191), 2**192 - 1)
    return [(number >> shift) % 2**64 for shift in (0, 64, 128)]


def _jax_key(seed: Any) -> int:  # noqa: ANN401
    if str(getattr(seed, "dtype", "")).startswith("key<"):
        raise TypeError(f"seed is a {seed.dtype}; pass jax.random.key_data(seed)")
    if not _checks.is_sequence(seed):
        return _word("seed", seed)
    words = [_checks.integer("a word of the key", word, 0, 2**32 - 1) for word in seed]
    if len(words) != 2:
        raise ValueError(f"the key has {len(words)} words; Threefry's has 2")
    return words[0] << 32 | words[1]


def _number(engine: str, seed: Any) -> int:  # noqa: ANN401
    if engine == "jax":
        return _jax_key(seed)
    if engine.startswith("torch"):
        return _word("seed", seed)
    return _checks.integer("seed", seed, 0, 2**64 - 1)


def plain(seed: Any) -> Any:  # noqa: ANN401
    """A SeedSequence stands for the first 64-bit word that it generates."""
    return int(seed.generate_state(1, np.uint64)[0]) if hasattr(seed, "generate_state") else seed


def fold_data(engine: str, data: SupportsIndex) -> int:
    if engine != "jax":
        raise ValueError(f"{engine} has no fold_in; only jax has")
    return _checks.integer("fold_in", data, 0, 2**32 - 1)


def start(engine: str, seed: Seed, options: dict[str, Any]) -> tuple[int, object, int | None]:
    """The seed, the fields of iso_rng_options if there are any, and any data to fold in."""
    seed = plain(seed)
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(f"there is no option {name!r}; the engines have {', '.join(_OPTIONS)}")
    counts = [_checks.integer(name, options.get(name, 0), 0, 2**64 - 1) for name in _COUNTS]
    counts.append(_checks.flag("reuse", options.get("reuse", False)))
    words = [_word(name, options.get(name, 0)) for name in _TENSORFLOW_WORDS]
    card = options.get("card")
    if not isinstance(card, str | None):
        raise TypeError(f"card is {card!r}; it must be a name, such as 'RTX 4090'")
    data = fold_data(engine, options["fold_in"]) if "fold_in" in options else None
    if engine != "tensorflow":
        given = options.keys() - {"fold_in"}
        return _number(engine, seed), (*words, *counts, card) if given else None, data
    if not options.keys() & _TENSORFLOW_WORDS:
        words = _tensorflow_words(seed)
    elif seed is not None and any(_tensorflow_words(seed)):
        raise ValueError("give tensorflow a seed, or a key and a counter, but not both")
    return 0, (*words, *counts, card), None
