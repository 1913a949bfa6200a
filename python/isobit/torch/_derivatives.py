"""The derivatives of the library's elementwise functions and reductions.

A function that has no row here still runs, but refuses to give a gradient or a tangent.
"""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from isobit.torch import _pointwise, _reduction_partials


class Derivative(NamedTuple):
    """A partial gives d times the result's derivative by one input, element by element.

    It serves forward and reverse mode. For an elementwise function, it takes (d, *inputs), and d
    has the result's shape. For a reduction, it takes (d, x, axes), and d has the shape of x. Build
    it from torch.ops.isobit, so that it has the same bits on every device.
    """

    partials: tuple[Callable[..., Tensor], ...]
    linear: bool = False
    """The partials read only the shapes and dtypes of the inputs."""


DERIVATIVES = {
    **{name: Derivative(each, linear=True) for name, each in _pointwise.LINEAR.items()},
    **{name: Derivative(each) for name, each in _pointwise.PARTIALS.items()},
    "sum": Derivative((lambda d, x, axes: d,), linear=True),
    "mean": Derivative((_reduction_partials.of_mean,), linear=True),
    **{name: Derivative((each,)) for name, each in _reduction_partials.PARTIALS.items()},
}


def derivative_of(name: str, count: int) -> Derivative:
    def refuse(*_: object) -> Tensor:
        raise NotImplementedError(f"isobit.torch.{name} has no derivative")

    return DERIVATIVES.get(name, Derivative((refuse,) * count, linear=True))
