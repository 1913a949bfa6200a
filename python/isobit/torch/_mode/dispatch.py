"""Registers the table with PyTorch's dispatcher. Outside the mode, nothing reaches its keys."""

import functools
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch._decomp import decomposition_table

from isobit import _arrays, _core
from isobit.torch._mode import autocast, calls, operators  # noqa: F401
from isobit.torch._mode.state import AUTOCAST_KEY, KERNEL_KEY, WHOLE_KEY
from isobit.torch._mode.table import NATIVE, ROWS, WHOLE, Argument, Kernel, Result, Route

_has = torch._C._dispatch_has_kernel_for_dispatch_key
_lock = threading.Lock()


@functools.cache
def _library(namespace: str) -> Any:  # noqa: ANN401
    """Its kernels stay registered while it lives."""
    return torch.library.Library(namespace, "IMPL")


def _register(name: str, kernel: Kernel, key: str) -> None:
    _library(name.partition("::")[0]).impl(name, kernel, key)


def _inputs(name: str) -> list[tuple[str, str]]:
    return [(a.name, str(a.type)) for a in calls.schema(name).arguments if not a.is_out]


def _functional_packet(packet: str) -> str:
    return packet[:-1] if packet.endswith("_") and not packet.endswith("__") else packet


def _own_row(name: str) -> Kernel | Route | None:
    return ROWS.get(name if "." in name else f"{name}.default")


def _row(name: str, overloads: dict[str, list[str]]) -> Kernel | Route | None:
    """The row of this overload, or that of its functional form made to fit."""
    if row := _own_row(name):
        return row
    packet = name.partition(".")[0]
    source = packet if packet in ROWS else _functional_packet(packet)
    row = ROWS.get(source)
    if row in (None, Route.DECOMPOSED):
        alike = (each for each in overloads.get(source, ()) if _inputs(each) == _inputs(name))
        functional = next((each for each in alike if not calls.schema(each).is_mutable), None)
        if functional is None:
            return None
        row = decomposition_table.get(calls.operator(functional)) if row else _own_row(functional)
    if not callable(row):
        return row
    if outs := [a.name for a in calls.schema(name).arguments if a.is_out]:
        return calls.out_form(row, outs)
    return row if source == packet else calls.in_place_form(row)


def _is_taken_apart(name: str) -> bool:
    """Such an operator has no kernel but one that calls other operators, above autograd."""
    return _has(name, "CompositeImplicitAutograd") and not (_has(name, "CPU") or _has(name, "CUDA"))


def _has_portable_kernel(name: str) -> bool:
    """The dispatcher would run it at the mode's key, in place of the fallback."""
    kinds = ("ExplicitAutograd", "ExplicitAutogradNonFunctional", "ImplicitAutograd")
    return any(_has(name, f"Composite{kind}") for kind in kinds)


def _kernels() -> Iterator[tuple[str, Kernel, str]]:
    listed = {name.partition(".")[0] for name in ROWS}
    overloads = defaultdict(list)
    for name in sorted(torch._C._dispatch_get_all_op_names()):
        overloads[name.partition(".")[0]].append(name)
    for packet, names in overloads.items():
        is_listed = packet in listed or _functional_packet(packet) in listed
        if not (is_listed or packet.startswith("aten::")):
            continue
        for name in names:
            if _is_taken_apart(name):
                continue
            row = _row(name, overloads) if is_listed else None
            is_factory = _has(name, "BackendSelect")  # it goes straight to the device's kernel
            if callable(row):
                yield name, calls.guarded(name, row), KERNEL_KEY
            elif row is Route.EXACT and not is_factory:
                yield name, torch.library.fallthrough_kernel, KERNEL_KEY
            elif row is None and (is_factory or _has_portable_kernel(name)):
                yield (
                    name,
                    calls.guarded(name, calls.refuse),
                    WHOLE_KEY if is_factory else KERNEL_KEY,
                )
    for overload, function in WHOLE.items():
        name = overload.removesuffix(".default")
        yield name, calls.guarded(name, function), WHOLE_KEY
    for name, function in autocast.kernels():
        yield name, function, AUTOCAST_KEY


def _fallback(op: Any, *args: Argument, **kwargs: Argument) -> Result:  # noqa: ANN401
    """An operator that has a row comes here if it was defined after the mode was first entered."""
    passes = op.namespace == "isobit" or ROWS.get(op.name().partition(".")[0]) is Route.EXACT
    kernel = (lambda *args, **kwargs: NATIVE) if passes else calls.refuse
    return calls.guarded(op.name(), kernel)(*args, **kwargs)


@functools.cache
def _install() -> None:
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        raise _core.Error(
            f"reproducible() needs PyTorch 2.10 or later; this is {torch.__version__}"
        )
    _arrays.operand("x", torch.empty(0, device="cpu"))  # so that the extension knows of tensors
    _library("_").fallback(_fallback, KERNEL_KEY)
    for key in (WHOLE_KEY, AUTOCAST_KEY):
        _library("_").fallback(torch.library.fallthrough_kernel, key)
    for registration in _kernels():
        _register(*registration)


def install() -> None:
    with _lock:
        _install()
