"""What surrounds a call of a kernel: errors, refusals, the trace, and in-place and out= forms."""

import functools
import inspect
import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from isobit import _checks
from isobit.torch._mode import state
from isobit.torch._mode.table import (
    NATIVE,
    Argument,
    Kernel,
    NotReproducibleError,
    Result,
    Unsupported,
)
from isobit.torch._mode.trace import tensors_in

_autocast_is_on = torch._C._is_any_autocast_enabled
_thread = threading.local()


@functools.cache
def operator(name: str) -> Kernel:
    namespace, _, rest = name.partition("::")
    packet, _, overload = rest.partition(".")
    found: Kernel = getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")
    return found


def schema(name: str) -> Any:  # noqa: ANN401
    return torch._C._get_schema(*name.partition(".")[::2])


def _native(name: str, args: Sequence[Argument], kwargs: dict[str, Argument]) -> Result:
    with state.outside():
        return operator(name)(*args, **kwargs)


def _recover(
    name: str, error: Exception, args: Sequence[Argument], kwargs: dict[str, Argument]
) -> Result:
    """isobit raises TypeError for a dtype that it lacks, and ValueError for a wrong argument."""
    tensors = list(tensors_in([*args, *kwargs.values()]))
    if any(x.is_meta for x in tensors) or str(kwargs.get("device")) == "meta":
        return _native(name, args, kwargs)
    if any(x.layout != torch.strided or x.is_nested for x in tensors):
        error = Unsupported("only dense tensors are supported")
    for dtype in {x.dtype for x in tensors}:
        if dtype.is_complex or str(dtype).removeprefix("torch.") not in _checks.DTYPES:
            error = Unsupported(f"it does not take {dtype}")
    if isinstance(error, ValueError):
        raise RuntimeError(f"{name}: {error}") from error
    if not isinstance(error, (Unsupported, TypeError)):
        raise error
    if (missing := state.settings().missing) is None:
        raise NotReproducibleError(
            f"{name} cannot run inside isobit.torch.reproducible(): {error}. "
            "isobit.torch.missing_operators lists all that a program lacks."
        ) from None
    missing[f"{name}: {error}"] += 1
    included = torch._C._dispatch_tls_local_include_set()
    excluded = torch._C._dispatch_tls_local_exclude_set()
    with torch._C._ForceDispatchKeyGuard(included, excluded - state.key_set(*state.OTHER_LAYOUTS)):
        return _native(name, args, kwargs)


def _is_traced(name: str, arguments: object) -> bool:
    """Each device makes its own conversions and integer calls within PyTorch's exact kernels."""
    has_floats = any(x.is_floating_point() for x in tensors_in(arguments))
    is_random = torch.Tag.nondeterministic_seeded in getattr(operator(name), "tags", ())
    return name != "aten::copy_" and (has_floats or is_random)


def _watched(name: str, function: Kernel, *args: Argument, **kwargs: Argument) -> Result:
    """Neither the trace nor autocast may see the operators that a kernel calls."""
    if _autocast_is_on() and not state.is_on(state.AUTOCAST_KEY):
        raise Unsupported("autocast was switched on by something other than torch.autocast")
    is_inner = getattr(_thread, "in_kernel", False)
    _thread.in_kernel = True
    try:
        with torch._C._ExcludeDispatchKeyGuard(state.TORCH_AUTOCAST):
            result = function(*args, **kwargs)
            result = _native(name, args, kwargs) if result is NATIVE else result
    finally:
        _thread.in_kernel = is_inner
    trace = state.settings().trace
    if trace and not is_inner and _is_traced(name, (args, result)):
        with state.outside():
            trace.record(name, args[0] if result is None else result)
    return result


def guarded(name: str, function: Kernel) -> Kernel:
    """What the dispatcher calls. A model makes hundreds of these calls for each token."""
    open_traces = state.open_traces

    def call(*args: Argument, **kwargs: Argument) -> Result:
        try:
            if open_traces or _autocast_is_on():
                return _watched(name, function, *args, **kwargs)
            result = function(*args, **kwargs)
        except Exception as error:
            return _recover(name, error, args, kwargs)
        return _native(name, args, kwargs) if result is NATIVE else result

    return call


def refuse(*args: Argument, **kwargs: Argument) -> Result:
    raise Unsupported("isobit has no kernel for it")


def _store(out: Tensor, result: Tensor) -> Tensor:
    if not torch.can_cast(result.dtype, out.dtype):
        raise ValueError(f"the result is {result.dtype}, which cannot be cast to {out.dtype}")
    return out.copy_(result)


def _has_parameter(function: Kernel, name: str) -> bool:
    is_ours = function.__module__.startswith("isobit.")
    return is_ours and name in inspect.signature(function).parameters


def in_place_form(function: Kernel) -> Kernel:
    takes_out = _has_parameter(function, "out")

    def call(x: Tensor, *args: Argument, **kwargs: Argument) -> Result:
        try:
            result = function(x, *args, out=x, **kwargs) if takes_out else None
        except (TypeError, ValueError):  # PyTorch takes more overlaps and dtypes than isobit
            result = None
        if result is None:
            result = function(x, *args, **kwargs)
        if result is x or result is NATIVE:
            return result
        if result.shape != x.shape:
            raise ValueError(f"the result has shape {list(result.shape)}, not {list(x.shape)}")
        return _store(x, result)

    return call


def out_form(function: Kernel, names: Sequence[str]) -> Kernel:
    has_dtype = _has_parameter(function, "dtype")

    def call(*args: Argument, **kwargs: Argument) -> Result:
        outs = [kwargs.pop(name) for name in names]
        if has_dtype and kwargs.get("dtype") is None:
            kwargs["dtype"] = outs[0].dtype  # a reduction is done in the dtype of its out
        results = function(*args, **kwargs)
        if results is NATIVE:
            return NATIVE
        for out, result in zip(outs, tensors_in(results), strict=True):
            _store(out if out.shape == result.shape else out.resize_(result.shape), result)
        return tuple(outs) if len(outs) > 1 else outs[0]

    return call
