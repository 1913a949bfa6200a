"""The elementwise functions and the reductions, made from the library's lists of them.

The build writes _listed.pyi from the same lists, so type checkers know each function.
"""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING

from isobit import _core
from isobit._arrays import Array
from isobit._checks import Axes, gelu_form

_ELEMENTWISE = """The elementwise {}, with the same bits on every device.

The inputs are real arrays or Python numbers, and they broadcast. The result is a float whose dtype
follows PyTorch's promotion, or else that of `out`. `out` may be one of the inputs.
"""
_REDUCTION = """The {} of `x` over `axis`, with the same bits on every device.

`axis` is an integer, a tuple of them, or None for all axes. With `keepdims`, those axes stay in the
result with a length of 1. The result's dtype defaults as in NumPy.
"""


def _elementwise(name: str, count: int) -> Callable[..., Array]:
    operator = getattr(_core, name)

    def function(*inputs: Array | float, out: Array | None = None) -> Array:
        return operator(out, None, *inputs)

    signature = inspect.signature(function)
    inputs, out = signature.parameters.values()
    letters = "abcd"[:count] if count > 1 else "x"
    each = [inputs.replace(name=letter, kind=inputs.POSITIONAL_ONLY) for letter in letters]
    vars(function)["__signature__"] = signature.replace(parameters=[*each, out])
    return _named(function, name, _ELEMENTWISE)


def _gelu(x: Array | float, /, *, approximate: str = "none", out: Array | None = None) -> Array:
    return getattr(_core, gelu_form(approximate))(out, None, x)


def _reduction(name: str) -> Callable[..., Array]:
    operator = getattr(_core, name)

    def function(
        x: Array,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        dtype: object = None,
        out: Array | None = None,
    ) -> Array:
        return operator(out, dtype, x, axis, keepdims)

    return _named(function, name, _REDUCTION)


def _named(function: Callable[..., Array], name: str, doc: str) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc.format(name)
    return function


if TYPE_CHECKING:  # in the source tree, which has no stub
    __all__ = ["__getattr__"]

    def __getattr__(name: str) -> Callable[..., Array]: ...
else:
    __all__ = [*_core.elementwise, *_core.reductions]
    globals().update({name: _elementwise(name, n) for name, n in _core.elementwise.items()})
    gelu = _named(_gelu, "gelu", _ELEMENTWISE + '\n`approximate="tanh"` gives `gelu_tanh`.\n')
    globals().update({name: _reduction(name) for name in _core.reductions})
