"""Random generators."""

from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex, TypeAlias

from isobit import _arrays, _checks, _core, _devices
from isobit._arrays import Array

Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Shard: TypeAlias = tuple[Shape, Shape]

_UINT64_MAX = 2**64 - 1


def _extents(shape: Shape, name: str = "an extent") -> tuple[int, ...]:
    extents = (
        shape if isinstance(shape, Iterable) and getattr(shape, "ndim", None) != 0 else [shape]
    )
    return tuple(_checks.integer(name, extent, 0, 2**63 - 1) for extent in extents)  # type: ignore[arg-type]


def _axes(shard: Shard | None) -> tuple[tuple[int, int], ...] | None:
    if shard is None:
        return None
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard is {shard!r}; it must be (global_shape, offset)")
    whole, offset = _extents(shard[0]), _extents(shard[1], "an offset")
    if len(whole) != len(offset):
        raise ValueError(f"the shard's global shape is {whole} but its offset is {offset}")
    return tuple(zip(whole, offset, strict=True))


class Generator:
    """Random numbers for which a seed gives the same bits on every device.

    `seed` is from 0 to 2**64 - 1. The state lives on `device`, and is advanced by the work that
    draws, so each replay of a CUDA graph gives new numbers. Without `out=`, a draw is a NumPy
    array on the CPU and a PyTorch tensor on a GPU.

    With `shard=(global_shape, offset)`, a draw is that block of a larger one: it gets the values
    that the whole would hold there, and the generator advances as for the whole.
    """

    def __init__(self, seed: int, engine: str = "philox", device: object = "cpu") -> None:
        self._device = _devices.parse(device)
        self._rng = _core.rng_create(
            self._device, engine, _checks.integer("seed", seed, 0, _UINT64_MAX)
        )
        self._engine = engine.lower()

    @property
    def device(self) -> str:
        """Where it draws, such as "cpu" or "cuda:0"."""
        return _devices.name_of(self._device)

    @property
    def engine(self) -> str:
        return self._engine

    @property
    def state(self) -> bytes:
        """The position in the stream. It can be set, from a generator on any device."""
        return _core.rng_save(self._stream(), self._rng)

    @state.setter
    def state(self, state: bytes) -> None:
        _core.rng_restore(self._stream(), self._rng, memoryview(state).tobytes())

    def seed(self, seed: int) -> None:
        """Starts again from `seed`."""
        _core.rng_seed(self._stream(), self._rng, _checks.integer("seed", seed, 0, _UINT64_MAX))

    def skip(self, delta: int) -> None:
        """Jumps over `delta` blocks of four values."""
        _core.rng_skip(self._stream(), self._rng, _checks.integer("delta", delta, 0, _UINT64_MAX))

    def spawn(self, n: int) -> list["Generator"]:
        """`n` independent generators on this device. This one advances by `n` blocks."""
        children = []
        for rng in _core.rng_spawn(self._stream(), self._rng, _checks.integer("n", n, 0, 2**31)):
            child = object.__new__(Generator)
            vars(child).update(vars(self), _rng=rng)
            children.append(child)
        return children

    def uniform(
        self,
        shape: Shape | None = None,
        low: float = 0.0,
        high: float = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """float32 values in [low, high). With `out`, the shape and dtype come from it."""
        return self._draw(_core.uniform, shape, dtype, out, shard, low=low, high=high)

    def normal(
        self,
        shape: Shape | None = None,
        mean: float = 0.0,
        std: float = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Normal float32 values. With `out`, the shape and dtype come from it."""
        return self._draw(_core.normal, shape, dtype, out, shard, mean=mean, std=std)

    def _draw(
        self,
        function: Callable[..., None],
        shape: Shape | None,
        dtype: object,
        out: Array | None,
        shard: Shard | None,
        **parameters: float,
    ) -> Array:
        values = [_checks.real(name, value) for name, value in parameters.items()]
        if out is not None:
            result = _arrays.output(out, dtype)
            if shape is not None and _extents(shape) != result.shape:
                raise ValueError(f"shape is {_extents(shape)} but out has shape {result.shape}")
        elif shape is None:
            raise TypeError("give a shape, or an array as out")
        else:
            name = "float32" if dtype is None else _checks.dtype_name(dtype)
            result = _arrays.empty(self._device, _extents(shape), name)
        return result.write(function, self._rng, *values, _axes(shard))

    def _stream(self) -> object:
        return _devices.current_stream(self._device)

    def __getstate__(self) -> dict[str, Any]:
        return {"engine": self.engine, "device": self.device, "state": self.state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """A pickle from a GPU that this machine lacks opens on the CPU, with the same values."""
        device = saved["device"]
        present = device == "cpu" or device in _devices.devices()
        Generator.__init__(self, 0, saved["engine"], device if present else "cpu")
        self.state = saved["state"]

    def __repr__(self) -> str:
        return f"<isobit.Generator {self.engine} on {self.device}>"
