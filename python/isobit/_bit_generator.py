"""isobit's Philox, for NumPy and SciPy."""

from collections.abc import Mapping
from typing import Any, SupportsIndex

import numpy as np

from isobit import _checks, _core, _seeds

_NAME = "isobit.BitGenerator"


class BitGenerator(np.random.BitGenerator):
    """A NumPy bit generator that gives the words of `isobit.Generator(seed).bits`, in order.

    `np.random.Generator(isobit.BitGenerator(seed))` serves wherever SciPy takes `rng=`. NumPy then
    turns the words into values itself, and those are outside isobit's promise.
    """

    def __init__(self, seed: "SupportsIndex | np.random.SeedSequence") -> None:
        key = _checks.integer("seed", _seeds.plain(seed), 0, 2**64 - 1)
        super().__init__(seed if isinstance(seed, np.random.SeedSequence) else key)
        if not hasattr(self, "_words"):  # a numpy.random.Generator may point to them already
            self._words = _core.philox_words()
        _core.philox_attach(self._words, self.capsule)
        _core.philox_move(self._words, key, 0, 0)

    @property
    def state(self) -> Mapping[str, Any]:
        """The key, the position of the next word's block, and how many of its four are used."""
        with self.lock:
            key, position, used = _core.philox_place(self._words)
        return {"bit_generator": _NAME, "state": {"key": key, "position": position, "used": used}}

    @state.setter
    def state(self, saved: Mapping[str, Any]) -> None:
        if not isinstance(saved, Mapping) or saved.get("bit_generator") != _NAME:
            raise ValueError(f"the state is {saved!r}; it must be that of an {_NAME}")
        limits = {"key": 2**64 - 1, "position": 2**64 - 1, "used": 3}
        place = [
            _checks.integer(name, saved["state"][name], 0, top) for name, top in limits.items()
        ]
        with self.lock:
            _core.philox_move(self._words, *place)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.seed_seq,), self.state

    def __setstate__(self, saved: Any) -> None:  # noqa: ANN401
        self.state = saved
