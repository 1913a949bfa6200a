"""Switches the mode on and off."""

import contextlib
import dataclasses
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.utils._contextlib import context_decorator

from isobit import _checks
from isobit.torch._mode import autocast, dispatch, state
from isobit.torch._mode.trace import Trace

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _change(
    undo: contextlib.ExitStack, put: Callable[[Any], object], old: object, new: object
) -> None:
    undo.callback(put, old)
    put(new)


def _align(module: torch.nn.Module, name: str, weight: torch.Tensor) -> None:
    """A file may map a weight at any address. Each kernel would then make its own copy."""
    is_plain = type(weight) is torch.nn.Parameter and weight.layout == torch.strided
    if is_plain and weight.is_cpu and weight.data_ptr() % weight.element_size():
        weight.data = weight.data.clone()


class _ProcessSettings:
    """PyTorch's settings that hold for all threads. They are changed while any is in the mode."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                # Compiled code, and MultiheadAttention's fused kernels, bypass the dispatcher.
                self.undo.enter_context(torch.compiler.set_stance("force_eager"))
                mha = torch.backends.mha
                _change(self.undo, mha.set_fastpath_enabled, mha.get_fastpath_enabled(), False)
                put = partial(setattr, torch, "set_autocast_enabled")
                _change(self.undo, put, torch.set_autocast_enabled, autocast.set_enabled)
                self.undo.enter_context(register_module_parameter_registration_hook(_align))
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.undo.close()


_process_settings = _ProcessSettings()


def _enter_on_this_thread(undo: contextlib.ExitStack, settings: state.Settings) -> None:
    _change(undo, state.put_settings, state.own.settings, settings)
    if state.is_on():
        return
    c = torch._C
    undo.callback(autocast.follow)
    for name in (state.KERNEL_KEY, state.WHOLE_KEY):
        _change(undo, partial(state.switch, name), False, True)
    for key in map(state.key, state.OTHER_LAYOUTS):
        _change(undo, partial(c._dispatch_tls_set_dispatch_key_excluded, key), False, True)
    # A GPU's own thread would add some gradients in another order than the CPU does.
    _change(undo, c._set_multithreading_enabled, c._is_multithreading_enabled(), False)
    # TorchScript would fuse operators into kernels of its own.
    _change(undo, c._set_graph_executor_optimize, c._get_graph_executor_optimize(), False)
    if not torch.is_autocast_enabled("cuda"):  # its default becomes the CPU's
        put_dtype = partial(torch.set_autocast_dtype, "cuda")
        _change(undo, put_dtype, torch.get_autocast_dtype("cuda"), torch.bfloat16)
    autocast.follow()


def _enter(undo: contextlib.ExitStack, settings: state.Settings) -> None:
    dispatch.install()
    undo.enter_context(_process_settings)
    _enter_on_this_thread(undo, settings)


def _current() -> state.Settings:
    return state.settings() if state.is_on() else state.Settings()


class reproducible:
    """Inside, a PyTorch program gives the same bits on every device.

    Each operator runs on isobit, or is exact as PyTorch has it, or raises NotReproducibleError.
    Use it in a `with` statement, as a decorator, or for the whole process with `enable`.

    `order` is that of 16-bit products and attention: "tensor-core", the default, or "fma". `parts`
    cuts the sums of linear layers as `isobit.matmul` does. `trace` names a file, which gets a
    digest of each result. `python -m isobit.torch` compares two such files.
    """

    def __init__(
        self,
        order: str | None = None,
        parts: int = 1,
        *,
        trace: str | os.PathLike[str] | None = None,
    ) -> None:
        if callable(order):
            raise TypeError("as a decorator, write @reproducible() with its parentheses")
        self.order = None if order is None else ("fma", "tensor-core")[_checks.order(order)]
        self.parts = _checks.integer("parts", parts, 1, 2**16)
        if self.parts & (self.parts - 1):
            raise ValueError(f"parts is {parts}; it must be a power of two")
        self.trace = None if trace is None else os.fspath(trace)
        self._threads = threading.local()

    def _entered(self) -> list[contextlib.ExitStack]:
        entered: list[contextlib.ExitStack] = vars(self._threads).setdefault("entered", [])
        return entered

    def __enter__(self) -> "reproducible":
        settings = dataclasses.replace(_current(), order=self.order, parts=self.parts)
        with contextlib.ExitStack() as undo:
            if self.trace is not None:
                trace = Trace(self.trace)
                undo.enter_context(trace.file)
                state.open_traces.append(trace)
                undo.callback(state.open_traces.remove, trace)
                settings = dataclasses.replace(settings, trace=trace)
            _enter(undo, settings)
            self._entered().append(undo.pop_all())
        return self

    def __exit__(self, *error: object) -> None:
        self._entered().pop().close()

    def __call__(self, function: Callable[_P, _R]) -> Callable[_P, _R]:
        """A generator function is inside the mode each time that it resumes."""
        inside: Callable[_P, _R] = context_decorator(lambda: self, function)
        return inside

    def enable(self) -> "reproducible":
        """Enters the mode on this thread, and on each that starts before `disable`."""
        self.__enter__()
        settings = dataclasses.replace(state.settings(), trace=None)
        profiler = threading.getprofile()

        def start_thread(*event: object) -> None:
            sys.setprofile(profiler)
            _enter_on_this_thread(contextlib.ExitStack(), settings)

        _change(self._entered()[-1], threading.setprofile, profiler, start_thread)
        return self

    def disable(self) -> None:
        """Undoes `enable`. A thread that has started since stays in the mode until it ends."""
        if not self._entered():
            raise RuntimeError("this thread has not enabled this mode")
        self.__exit__()


def missing_operators(
    program: Callable[_P, object], *args: _P.args, **kwargs: _P.kwargs
) -> dict[str, int]:
    """Runs `program` in the mode, and counts the calls of each operator that it would refuse.

    Each key has an operator's name and the reason. Those calls run as PyTorch has them.
    """
    missing: Counter[str] = Counter()
    with contextlib.ExitStack() as undo:
        _enter(undo, dataclasses.replace(_current(), missing=missing))
        program(*args, **kwargs)
    return dict(missing)
