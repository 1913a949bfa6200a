"""Random generators."""

import copy
from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any, SupportsIndex

from isobit import _arrays, _checks, _core, _devices, _parameters, _seeds, _torch_state
from isobit._arrays import Array
from isobit._checks import Shape, Shard, shape_first
from isobit._parameters import Parameter
from isobit._seeds import Option, Seed
from isobit._torch_state import TorchGenerator

_OWN_ATTRIBUTES = ("_device", "_engine", "_gives_tensors", "_rng")


class Generator:
    """Random numbers for which a seed gives the same bits on every device.

    `seed` is from 0 to 2**64 - 1, a NumPy SeedSequence, or whatever else the engine's library
    takes. The engines, with their options:

    - "philox", isobit's own.
    - "tensorflow": `key`, `counter_lo` and `counter_hi`, in place of a seed.
    - "curand-xorwow" and "rocrand-xorwow": `offset`.
    - "torch-cuda": `offset`, and it needs `card`, or `sm_count` and `threads_per_sm`.
    - "torch-cpu".
    - "jax": `fold_in` and `reuse`. A draw takes `sub` of `key, sub = split(key)`, or with `reuse`
      the key itself.

    The state lives on `device`, and is advanced by the work that draws, so each replay of a CUDA
    graph gives new numbers. Without `out=`, a draw is a NumPy array on the CPU and a PyTorch tensor
    on a GPU. A dtype or device of PyTorch's gives a tensor on the CPU too. With `out=`, the shape
    and dtype come from it. Floats are float32 (the default), float16, bfloat16 or float64.

    For philox, a distribution's parameter may be a list, or an array on the generator's device. It
    broadcasts to the shape, which it can also stand in for. An invalid number is refused. An
    invalid element of an array gives NaN among floats, and -1 among counts and choices.

    With `shard=(global_shape, offset)`, a draw is that block of a larger one: it gets the values
    that the whole would hold there, and the generator advances as for the whole.
    """

    def __init__(
        self, seed: Seed = None, engine: str = "philox", device: object = "cpu", **options: Option
    ) -> None:
        if not isinstance(engine, str):
            raise TypeError(f"engine is {engine!r}; it must be a name, such as 'philox'")
        self._device = _devices.parse(device)
        self._gives_tensors = _arrays.is_torch(device, "device")
        self._engine = engine.lower()
        number, fields, data = _seeds.start(self._engine, seed, options)
        self._rng = _core.rng_create(self._device, engine, number, fields)
        self._fold(data)

    @classmethod
    def from_torch(cls, generator: TorchGenerator, device: object = None) -> "Generator":
        """One that goes on where a torch.Generator stands, by default on its device."""
        engine = _torch_state.engine_of(generator)
        given, device = device, generator.device if device is None else device
        options = _torch_state.cuda_options(generator) if engine == "torch-cuda" else {}
        ours = cls(generator.initial_seed(), engine, device, **options)
        ours._gives_tensors &= given is not None
        if engine == "torch-cpu":
            ours.state = _torch_state.cpu_state(generator, ours.state)
        return ours

    def to_torch(self, generator: TorchGenerator) -> TorchGenerator:
        """Makes a torch.Generator go on where this one stands, and gives it."""
        if (theirs := _torch_state.engine_of(generator)) != self._engine:
            raise ValueError(f"this engine is {self._engine}, but that generator's is {theirs}")
        _torch_state.hand_over(self.state, generator)
        return generator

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

    def seed(self, seed: Seed = None, **options: Option) -> None:
        """Starts again, as a new generator would.

        Without `offset=`, XORWOW does as its library does: rocRAND restarts at the offset last
        set, and cuRAND at that offset plus all items made since. torch-cuda keeps its card, and jax
        `reuse`, unless they are given.
        """
        number, fields, data = _seeds.start(self._engine, seed, options)
        _core.rng_seed(self._stream(), self._rng, number, fields)
        self._fold(data)

    def fold_in(self, data: SupportsIndex) -> "Generator":
        """A new jax generator, whose key is `fold_in(key, data)`."""
        number = _seeds.fold_data(self._engine, data)
        child = copy.copy(self)
        child._fold(number)
        return child

    def _fold(self, data: int | None) -> None:
        if data is not None:
            _core.rng_fold_in(self._stream(), self._rng, data)

    def skip(self, delta: int) -> None:
        """Jumps over `delta` blocks of four words for philox, or else 32-bit values.

        For torch-cuda, it adds to the offset. torch-cpu and jax cannot skip.
        """
        _core.rng_skip(self._stream(), self._rng, _checks.integer("delta", delta, 0, 2**64 - 1))

    def spawn(self, n: int) -> list["Generator"]:
        """`n` independent generators on this device. This one moves as by `skip(n)`.

        For tensorflow and jax, this is `split`. jax goes on with the next child, unless it reuses
        its key.
        """
        children, attributes = [], self._attributes()
        for rng in _core.rng_spawn(self._stream(), self._rng, _checks.integer("n", n, 0, 2**31)):
            child = object.__new__(type(self))
            child._device, child._engine, child._rng = self._device, self._engine, rng
            child._gives_tensors = self._gives_tensors
            child._set_attributes(attributes)
            children.append(child)
        return children

    def make_seeds(self, count: int = 1) -> Array:
        """TensorFlow's seeds for stateless operators: `count` int64 draws, above a row of zeros."""
        shape = (2, _checks.integer("count", count, 0, 2**63 - 1))
        seeds = _arrays.empty(self._device, shape, "int64", self._gives_tensors)
        self.bits(out=seeds[0])
        seeds[1] ^= seeds[1]  # zeros, with no value from the host to spoil a capture
        return seeds

    def bits(
        self,
        shape: Shape | None = None,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Raw words, as uint32 (the default), int32, uint64 or int64."""
        return _core.bits(out, dtype, shape, self._model(out, dtype), self._rng, shard)

    @shape_first
    def uniform(
        self,
        shape: Shape | None = None,
        low: Parameter = 0.0,
        high: Parameter = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Floats in [low, high)."""
        if type(low) is type(high) is float:  # the usual small call saves a microsecond
            model = self._model(out, dtype)
            return _core.uniform(out, dtype, shape, model, self._rng, shard, low, high)
        return self._draw(_core.uniform, out, dtype, shape, shard, {"low": low, "high": high})

    @shape_first
    def normal(
        self,
        shape: Shape | None = None,
        mean: Parameter = 0.0,
        std: Parameter = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Normal floats, all finite."""
        if type(mean) is type(std) is float:
            model = self._model(out, dtype)
            return _core.normal(out, dtype, shape, model, self._rng, shard, mean, std)
        return self._draw(_core.normal, out, dtype, shape, shard, {"mean": mean, "std": std})

    @shape_first
    def truncated_normal(
        self,
        shape: Shape | None = None,
        mean: Parameter = 0.0,
        std: Parameter = 1.0,
        *,
        sigmas: tuple[Parameter, Parameter] = (-2.0, 2.0),
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Normal floats, conditioned on lying between mean + sigmas[i] * std.

        The cuts count standard deviations. They may be infinite, or far out in one tail.
        """
        given = {"mean": mean, "std": std} | _parameters.cuts(sigmas)
        return self._draw(_core.truncated_normal, out, dtype, shape, shard, given)

    @shape_first
    def integers(
        self,
        shape: Shape | None = None,
        low: Parameter = 0,
        high: Parameter = None,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Integers in [low, high), as int64 (the default) or any integer type, up to its top.

        The libraries' engines give int32 and int64. The jax engine has no default, since JAX's
        depends on `jax_enable_x64`.
        """
        if self._engine == "jax" and dtype is None and out is None:
            raise TypeError(
                "the jax engine's integers depend on their dtype; give dtype='int32' for "
                "JAX's default, or dtype='int64' for that of jax_enable_x64"
            )
        includes_high, given = _parameters.bounds(low, high, may_be_empty=self._engine == "jax")
        function = _core.integers if includes_high else _core.integers_below
        return self._draw(function, out, dtype, shape, shard, given, ("low", "high"))

    @shape_first
    def bernoulli(
        self,
        shape: Shape | None = None,
        p: Parameter = 0.5,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """A mask that is true with probability `p`, as bool (the default) or uint8."""
        return self._draw(_core.bernoulli, out, dtype, shape, shard, {"p": p})

    @shape_first
    def exponential(
        self,
        shape: Shape | None = None,
        scale: Parameter = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Positive floats with the mean `scale`."""
        return self._draw(_core.exponential, out, dtype, shape, shard, {"scale": scale})

    @shape_first
    def lognormal(
        self,
        shape: Shape | None = None,
        mean: Parameter = 0.0,
        sigma: Parameter = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Positive floats, whose logarithms are normal with this mean and deviation."""
        return self._draw(_core.lognormal, out, dtype, shape, shard, {"mean": mean, "sigma": sigma})

    @shape_first
    def gamma(
        self,
        shape: Shape | None = None,
        alpha: Parameter = None,
        scale: Parameter = 1.0,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Positive floats with the mean alpha * scale. NumPy calls `alpha` the shape."""
        return self._draw(_core.gamma, out, dtype, shape, shard, {"alpha": alpha, "scale": scale})

    @shape_first
    def beta(
        self,
        shape: Shape | None = None,
        a: Parameter = None,
        b: Parameter = None,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Floats strictly between 0 and 1, with the mean a / (a + b)."""
        return self._draw(_core.beta, out, dtype, shape, shard, {"a": a, "b": b})

    @shape_first
    def poisson(
        self,
        shape: Shape | None = None,
        lam: Parameter = None,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """int64 counts with the mean `lam`, which is from 0 to 2**62."""
        return self._draw(_core.poisson, out, dtype, shape, shard, {"lam": lam})

    @shape_first
    def binomial(
        self,
        shape: Shape | None = None,
        n: Parameter = None,
        p: Parameter = None,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """int64 counts of the successes in `n` trials that each have the probability `p`."""
        return self._draw(_core.binomial, out, dtype, shape, shard, {"n": n, "p": p}, ("n",))

    def permutation(
        self,
        n: Shape | None = None,
        *,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """The integers from 0 to n - 1 in a random order, as int64 (the default) or int32.

        `n` may also be a shape, as a tuple. Each row along its last axis is then a permutation.
        """
        shape = _parameters.permuted(n)
        return self._draw(_core.permutation, out, dtype, shape, shard, {})

    def choice(
        self,
        shape: Shape | None = None,
        *,
        p: Parameter,
        dtype: object = None,
        out: Array | None = None,
        shard: Shard | None = None,
    ) -> Array:
        """Indices into the last axis of `p`, drawn with replacement, as int64 or int32.

        The weights in `p` need not add up to 1. Its other axes broadcast to the shape.
        """
        model = self._model(out, dtype)
        shape, p = _parameters.weights(shape, out, model, p)
        return _core.choice(out, dtype, shape, model, self._rng, shard, p)

    def _draw(
        self,
        function: Callable[..., Array],
        out: Array | None,
        dtype: object,
        shape: Shape | None,
        shard: Shard | None,
        given: dict[str, Parameter],
        integers: tuple[str, ...] = (),
    ) -> Array:
        model = self._model(out, dtype)
        shape, values = _parameters.read(
            shape, out, model, given, integers, self._engine == "philox"
        )
        return function(out, dtype, shape, model, self._rng, shard, *values)

    def _model(self, out: Array | None, dtype: object) -> Array | None:
        if out is not None:
            return None
        tensor = self._gives_tensors or (dtype is not None and _arrays.is_torch(dtype, "dtype"))
        return _arrays.model(self._device, tensor)

    def _stream(self) -> object:
        return _devices.current_stream(self._device)

    def _attributes(self) -> dict[str, Any]:
        """What a subclass or a user has added, in slots too."""
        slots = {
            name: getattr(self, name)
            for cls in type(self).__mro__
            for name, member in vars(cls).items()
            if isinstance(member, MemberDescriptorType) and hasattr(self, name)
        }
        return {name: v for name, v in (vars(self) | slots).items() if name not in _OWN_ATTRIBUTES}

    def _set_attributes(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        saved: dict[str, Any] = {"engine": self.engine, "device": self.device, "state": self.state}
        if self._gives_tensors:
            saved["tensors"] = True
        return saved | {"attributes": added} if (added := self._attributes()) else saved

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """A pickle from a GPU that this machine lacks opens on the CPU, with the same values."""
        device = saved["device"]
        present = device == "cpu" or device in _devices.devices()
        any_card = {"card": "A100"} if saved["engine"] == "torch-cuda" else {}
        Generator.__init__(self, 0, saved["engine"], device if present else "cpu", **any_card)
        self.state = saved["state"]
        self._gives_tensors = saved.get("tensors", False)
        self._set_attributes(saved.get("attributes", {}))

    def __repr__(self) -> str:
        return f"<isobit.Generator {self.engine} on {self.device}>"
