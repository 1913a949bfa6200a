"""Takes the arguments that users give, and settles the dtype of what they get."""

import jax
import jax.numpy as jnp
import numpy as np

from isobit import _checks
from isobit._arrays import Array
from isobit.jax._basics import by_broadcasting, converted
from isobit.jax._primitive import Argument, Operator, is_array


def array(name: str, x: object) -> Array:
    """NumPy's arrays and Python's numbers are converted as JAX converts them."""
    if not isinstance(x, jax.Array | np.ndarray | np.generic | int | float | complex):
        raise TypeError(f"{name} is a {type(x).__name__}; pass an array of JAX or NumPy")
    result: Array = x if is_array(x) else jnp.asarray(x)
    if result.dtype.name not in _checks.DTYPES:
        raise TypeError(f"{name} is {result.dtype}, which isobit cannot take")
    if any(map(jax.export.is_symbolic_dim, result.shape)):
        raise TypeError(f"{name} has the symbolic shape {result.shape}; isobit needs its sizes")
    return result


def array_or_none(name: str, x: object) -> Array:
    return None if x is None else array(name, x)


def axis_of(x: Array, axis: int) -> int:
    """Counted from 0. As in NumPy, a scalar may be given 0 or -1."""
    count = max(x.ndim, 1)
    return int(_checks.integer("axis", axis, -count, count - 1) % count)


def _run_joined(low: Array, high: Array, dtype: str) -> list[Array]:
    word = high.astype(np.uint64) << 32 | low.astype(np.uint64)
    return [jax.lax.bitcast_convert_type(word, dtype)]


joined = Operator("joined", _run_joined, by_broadcasting)
"""(low, high, dtype): 64-bit values from their uint32 halves, also without jax_enable_x64."""


def exact(name: str, x: object) -> Array:
    """An array that keeps all 64 bits of a list or of NumPy's values, whatever JAX's setting."""
    if isinstance(x, list | tuple | range | np.ndarray | np.generic):
        x = np.asarray(x)
        if x.dtype.kind not in "biuf" and x.dtype != jnp.bfloat16:
            raise TypeError(f"{name} is {x.dtype}; it must hold only real numbers")
        if x.dtype.itemsize == 8 and not jax.config.jax_enable_x64:
            bits = x.astype(x.dtype.name).view(np.uint64)
            halves = [
                jnp.asarray(np.asarray(each).astype(np.uint32)) for each in (bits, bits >> 32)
            ]
            return joined(*halves, x.dtype.name)
    return array(name, x)


def parameter(name: str, x: object) -> Argument:
    """One number that is not JAX's stays a number, so that it is checked when JAX traces."""
    if isinstance(x, np.generic | np.ndarray) and not x.ndim:
        x = x.item()
    if isinstance(x, int | float):
        return x if isinstance(x, int) else float(x)
    return exact(name, x)


def is_key(x: Argument) -> bool:
    return is_array(x) and bool(jnp.issubdtype(x.dtype, jax.dtypes.prng_key))


def words(name: str, x: Argument) -> Array:
    """Keys or positions, as an array of integers. A key of jax.random gives its two words."""
    if is_key(x):
        halves = jax.random.key_data(x)
        if halves.shape[x.ndim :] != (2,):
            raise TypeError(f"{name} is {x.dtype}; a key of jax.random must have two words")
        return joined(halves[..., 1], halves[..., 0], "uint64")
    if isinstance(x, int):
        x = np.uint64(_checks.integer(name, x, -(2**63), 2**64 - 1) % 2**64)
    x = exact(name, x)
    if x.dtype.kind not in "iu":
        raise TypeError(f"{name} is {x.dtype}; it must be integers, or keys of jax.random")
    return x


def asked(dtype: object) -> str | None:
    """The name of the dtype that a caller asks for."""
    if dtype is None:
        return None
    name = _checks.dtype_name(dtype)
    if (narrow := jax.dtypes.canonicalize_dtype(name)) != name:
        raise TypeError(
            f"dtype is {name}, which JAX would narrow to {narrow}; "
            "set jax_enable_x64, or ask for a narrower dtype"
        )
    return name


def narrowed(y: Array) -> Array:
    """Without jax_enable_x64, a result that has 64 bits by default is converted to 32."""
    return converted(y, jax.dtypes.canonicalize_dtype(y.dtype))
