"""One JAX primitive, which serves every row of the table of operators.

It is not a `custom_vjp`, since JAX would then sum with XLA's arithmetic for the gradient of an
argument that a vmap shares. Here vmap comes first, and leaves that sum to the operator's gradient.

An operator runs with 64-bit types on. So it may take and give them, whatever the program's setting.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import NamedSharding, PartitionSpec

from isobit._arrays import Array

Argument: TypeAlias = Any
"""An array, or a value that is fixed when JAX traces: None, a number, a string or a tuple."""
Result: TypeAlias = Any
"""An array, or a tuple of several. A gradient `dy` is likewise, with None for zeros in a tuple."""
AbstractValue: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class Operator:
    """Each function here ends its parameters with the operator's arguments."""

    name: str
    run: Callable[..., Sequence[Array]]
    """(*arguments): the results. Only here may XLA or the library be called directly."""
    batched: Callable[..., Result]
    """(op, is_batched, *arguments): vmap. The batch is the first axis, in the results too."""
    gradients: Callable[..., Iterable[Array]] | None = None
    """(places, dy, *arguments): those of the arguments at these places, made of operators."""
    kept: Sequence[int] | None = None
    """The places of the arrays whose values `gradients` needs, or None for all. For each other
    array it gets a ShapeDtypeStruct."""
    keeps_result: bool = False
    """`gradients` gets the result after dy."""

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Argument) -> Result:
        arrays = _placed_alike([x for x in arguments if is_array(x)])
        call = _Call(self, tuple(_ARRAY if is_array(x) else x for x in arguments))
        _outlines(call, *map(outline, arrays))  # vmap could make wrong shapes fit
        return _grouped(_OPERATOR.bind(*arrays, call=call))


def is_array(x: object) -> bool:
    return isinstance(x, jax.Array)


def outline(x: Array) -> Array:
    return jax.ShapeDtypeStruct(x.shape, x.dtype)


def each(gradient: Callable[..., Array]) -> Callable[..., Iterable[Array]]:
    """An operator's `gradients`, from gradient(place, dy, *arguments)."""
    return lambda places, *rest: [gradient(place, *rest) for place in places]


def _as_array(value: object) -> Array:
    """JAX may hand a rule a constant as a number or an array of NumPy."""
    return value if is_array(value) else jnp.asarray(value)


def _grouped(results: Sequence[Array]) -> Result:
    return results[0] if len(results) == 1 else tuple(results)


_ARRAY = ...


@dataclass(frozen=True, repr=False)
class _Call:
    """An operator and its fixed arguments. They compare as text, since 0, 0.0 and -0.0 differ."""

    operator: Operator
    arguments: tuple[Argument, ...] = field(compare=False)
    text: str = field(init=False)

    def __post_init__(self) -> None:
        words = ["_" if x is _ARRAY else repr(x) for x in self.arguments]
        object.__setattr__(self, "text", f"{self.operator}({', '.join(words)})")

    def __repr__(self) -> str:
        return self.text

    @property
    def places(self) -> list[int]:
        return [place for place, x in enumerate(self.arguments) if x is _ARRAY]

    def filled(self, arrays: Iterable[Array]) -> list[Argument]:
        remaining = iter(arrays)
        return [next(remaining) if x is _ARRAY else x for x in self.arguments]

    def run(self, *arrays: Array) -> list[Array]:
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            return list(self.operator.run(*self.filled(arrays)))


# ---- Types ----


def _placed_alike(arrays: list[Array]) -> list[Array]:
    """A call takes whole arrays. Within shard_map, they must vary over the same mesh axes."""
    types = [jax.typeof(x) for x in arrays]
    varying = frozenset().union(*(t.manual_axis_type.varying for t in types))
    placed = []
    for x, t in zip(arrays, types, strict=True):
        if any(t.sharding.spec):
            x = jax.sharding.reshard(x, NamedSharding(t.sharding.mesh, PartitionSpec()))
        if missing := varying - t.manual_axis_type.varying:
            x = jax.lax.pcast(x, tuple(sorted(missing, key=str)), to="varying")
        placed.append(x)
    return placed


@functools.lru_cache(maxsize=4096)
def _outlines(call: _Call, *arrays: Array) -> list[Array]:
    with jax.enable_x64(True):
        return list(jax.eval_shape(lambda *xs: call.run(*xs), *arrays))


def _result_types(*types: AbstractValue, call: _Call) -> list[AbstractValue]:
    meshes = [t.sharding.mesh for t in types if not t.sharding.mesh.empty]
    mesh = meshes[0] if meshes else jax.sharding.get_abstract_mesh()
    placement = {"sharding": NamedSharding(mesh, PartitionSpec())}
    if types:
        placement["manual_axis_type"] = types[0].manual_axis_type
    results = _outlines(call, *map(outline, types))
    return [jax.core.ShapedArray(y.shape, y.dtype, **placement) for y in results]


# ---- Running ----


@functools.lru_cache(maxsize=4096)
def _compiled(call: _Call) -> Callable[..., list[Array]]:
    function: Callable[..., list[Array]] = jax.jit(lambda *xs: _OPERATOR.bind(*xs, call=call))
    return function


def _run_now(*values: Array, call: _Call) -> list[Array]:
    """If JAX found a NaN in the compiled call, it would come back here to look for the cause."""
    arrays = list(map(_as_array, values))
    with jax.enable_x64(True), jax.disable_jit(False), jax.debug_nans(False), jax.debug_infs(False):
        results = _compiled(call)(*arrays)
    for kind, find in (("nan", np.isnan), ("inf", np.isinf)):
        if getattr(jax.config, f"jax_debug_{kind}s") and any(find(y).any() for y in results):
            raise FloatingPointError(f"isobit.jax met {kind} in the result of {call.operator}")
    return results


def _lowered(context: object, *values: object, call: _Call) -> object:
    with jax.enable_x64(True):
        return mlir.lower_fun(call.run, multiple_results=True)(context, *values)


def _batched(
    arrays: Sequence[Array], axes: Sequence[int | None], *, call: _Call
) -> tuple[list[Array], list[int]]:
    pairs = zip(map(_as_array, arrays), axes, strict=True)
    arguments = call.filled(x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs)
    places = [place for place, axis in zip(call.places, axes, strict=True) if axis is not None]
    is_batched = [place in places for place in range(len(arguments))]
    results = jax.tree.leaves(call.operator.batched(call.operator, is_batched, *arguments))
    return results, [0] * len(results)


# ---- Derivatives. The tangents are a second primitive, whose transpose is `gradients` ----


@dataclass(frozen=True)
class _Slope:
    """That primitive takes the kept results, the kept arrays, and the tangents at `places`."""

    call: _Call
    places: tuple[int, ...]
    arrays: tuple[Array, ...] = field(repr=False)
    """The outline of each of the call's arrays, or None if it is kept."""
    tangents: tuple[AbstractValue, ...] = field(repr=False)
    """The type of each result's tangent, or None for an integer."""


def _has_tangent(x: Array) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _zeros(of_type: AbstractValue) -> Array:
    return ad.instantiate_zeros(ad.Zero(of_type))


def _jvp(
    arrays: Sequence[Array], tangents: Sequence[Array], *, call: _Call
) -> tuple[list[Array], list[Array]]:
    arrays = list(map(_as_array, arrays))
    operator, results = call.operator, _OPERATOR.bind(*arrays, call=call)
    types = [jax.typeof(y).to_tangent_aval() for y in results]
    given = {
        place: dx
        for place, x, dx in zip(call.places, arrays, tangents, strict=True)
        if _has_tangent(x) and not isinstance(dx, ad.Zero)
    }
    if not given or not any(map(_has_tangent, results)):
        return results, [ad.Zero(t) for t in types]
    is_kept = [operator.kept is None or place in operator.kept for place in call.places]
    slope = _Slope(
        call,
        tuple(given),
        tuple(None if kept else outline(x) for x, kept in zip(arrays, is_kept, strict=True)),
        tuple(t if _has_tangent(y) else None for y, t in zip(results, types, strict=True)),
    )
    saved = list(results) if operator.keeps_result else []
    saved += [x for x, kept in zip(arrays, is_kept, strict=True) if kept]
    found = iter(_TANGENT.bind(*saved, *given.values(), slope=slope))
    pairs = zip(results, types, strict=True)
    return results, [next(found) if _has_tangent(y) else ad.Zero(t) for y, t in pairs]


def _pulled(slope: _Slope, cotangents: Sequence[Array], values: Sequence[Array]) -> list[Array]:
    """The gradients, from those of the float results and from the kept values."""
    operator = slope.call.operator
    if operator.gradients is None:
        raise NotImplementedError(f"isobit.jax has no derivative of {operator.name}")
    given, saved = iter(cotangents), map(_as_array, values)
    dys = [None if t is None else next(given) for t in slope.tangents]
    leading = [_grouped([None if isinstance(d, ad.Zero | None) else _as_array(d) for d in dys])]
    if operator.keeps_result:
        leading.append(_grouped([next(saved) for _ in dys]))
    arguments = slope.call.filled([next(saved) if x is None else x for x in slope.arrays])
    with jax.numpy_rank_promotion("allow"):
        return list(operator.gradients(slope.places, *leading, *arguments))


def _transposed(cotangents: Sequence[Array], *values: Array, slope: _Slope) -> list[Array | None]:
    count = len(slope.places)
    if all(isinstance(d, ad.Zero) for d in cotangents):
        return [None] * len(values)
    pairs = zip(values[-count:], _pulled(slope, cotangents, values[:-count]), strict=True)
    return [None] * (len(values) - count) + [
        g if ad.is_undefined_primal(dx) else None for dx, g in pairs
    ]


def _pushed(*values: Array, slope: _Slope) -> list[Array]:
    """Forward mode. The gradients are linear in dy, so their own gradient by dy is the tangent."""
    count = len(slope.places)
    zeros = [_zeros(t) for t in slope.tangents if t is not None]
    _, transposed = jax.vjp(lambda *dys: _pulled(slope, dys, values[:-count]), *zeros)
    return list(transposed(list(map(_as_array, values[-count:]))))


def _batched_tangents(
    values: Sequence[Array], axes: Sequence[int | None], *, slope: _Slope
) -> tuple[list[Array], list[int]]:
    results = jax.vmap(functools.partial(_pushed, slope=slope), tuple(axes))(*values)
    return results, [0] * len(results)


def _of_some(
    function: Callable[..., Result], values: Sequence[Array], chosen: Iterable[int]
) -> Callable[..., Result]:
    """`function` as one of only the values at these places."""

    def of_chosen(*given: Array) -> Result:
        return function(*(dict(enumerate(values)) | dict(zip(chosen, given, strict=True))).values())

    return of_chosen


def _jvp_of_tangents(
    values: Sequence[Array], tangents: Sequence[Array], *, slope: _Slope
) -> Result:
    given = {i: d for i, d in enumerate(tangents) if not isinstance(d, ad.Zero)}
    function = _of_some(functools.partial(_pushed, slope=slope), values, given)
    return jax.jvp(function, [values[i] for i in given], list(given.values()))


def _transposed_operator(
    cotangents: Sequence[Array], *values: Array, call: _Call
) -> list[Array | None]:
    """JAX asks for this only of a call that is linear, such as one in a custom_jvp's rule."""
    linear = {i: _zeros(x.aval) for i, x in enumerate(values) if ad.is_undefined_primal(x)}
    function = _of_some(functools.partial(_OPERATOR.bind, call=call), values, linear)
    transposed = jax.vjp(function, *linear.values())[1]
    found = dict(zip(linear, transposed(list(map(ad.instantiate_zeros, cotangents))), strict=True))
    return [found.get(i) for i in range(len(values))]


_OPERATOR = Primitive("isobit")
_OPERATOR.multiple_results = True
_OPERATOR.def_impl(_run_now)
_OPERATOR.def_abstract_eval(_result_types)
mlir.register_lowering(_OPERATOR, _lowered)
batching.primitive_batchers[_OPERATOR] = _batched
ad.primitive_jvps[_OPERATOR] = _jvp
ad.primitive_transposes[_OPERATOR] = _transposed_operator

_TANGENT = Primitive("isobit_tangent")
_TANGENT.multiple_results = True
_TANGENT.def_impl(_pushed)
_TANGENT.def_abstract_eval(lambda *_, slope: [t for t in slope.tangents if t is not None])
mlir.register_lowering(_TANGENT, mlir.lower_fun(_pushed, multiple_results=True))
batching.primitive_batchers[_TANGENT] = _batched_tangents
ad.primitive_jvps[_TANGENT] = _jvp_of_tangents
ad.primitive_transposes[_TANGENT] = _transposed
