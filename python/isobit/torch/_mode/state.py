"""The state of a thread that is inside the mode.

The mode is three dispatch keys that PyTorch leaves unused, switched on for the thread. PyTorch
carries such keys to the threads that work for it, such as autograd's.
"""

import functools
import operator
import threading
from collections import Counter
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch

from isobit.torch._mode.trace import Trace

KERNEL_KEY = "CustomRNGKeyId"  # just above the devices' own kernels
WHOLE_KEY = "TESTING_ONLY_GenericWrapper"  # above autograd
AUTOCAST_KEY = "TESTING_ONLY_GenericMode"  # above that, and on only while autocast is


@dataclass(frozen=True)
class Settings:
    order: str | None = None
    parts: int = 1
    trace: Trace | None = None
    missing: Counter[str] | None = None
    """Counts the operators that would be refused, which then run as PyTorch has them."""


key = functools.cache(torch._C._parse_dispatch_key)


def key_set(*names: str) -> Any:  # noqa: ANN401
    return functools.reduce(operator.or_, [torch._C.DispatchKeySet(key(name)) for name in names])


KEYS = key_set(KERNEL_KEY, WHOLE_KEY, AUTOCAST_KEY)
TORCH_AUTOCAST = key_set("AutocastCPU", "AutocastCUDA")

# These are switched off. Their kernels lie above the mode's, and would do their own arithmetic.
OTHER_LAYOUTS = ("Sparse", "SparseCsr", "NestedTensor", "MkldnnCPU")

# Those of all threads. While there are none, a kernel need not look for its own.
open_traces: list[Trace] = []

_settings: WeakKeyDictionary[threading.Thread, Settings] = WeakKeyDictionary()


class _Own(threading.local):
    settings: Settings | None = None  # as in _settings, and quicker to read


own = _Own()


def put_settings(new: Settings | None) -> None:
    own.settings = new
    if new:
        _settings[threading.current_thread()] = new
    else:
        del _settings[threading.current_thread()]


def settings() -> Settings:
    """One of PyTorch's own threads has none, and takes those of the thread that it works for."""
    if found := own.settings:
        return found
    others = [each for thread, each in list(_settings.items()) if thread.is_alive()]
    if not others or any(each != others[0] for each in others):
        raise RuntimeError("PyTorch's own threads need all threads in the mode to have one setting")
    return others[0]


outside = functools.partial(torch._C._ExcludeDispatchKeyGuard, KEYS)
"""Gives a context manager, in which operators are PyTorch's own."""


def is_on(name: str = KERNEL_KEY) -> bool:
    return bool(torch._C._dispatch_tls_is_dispatch_key_included(key(name)))


def switch(name: str, on: bool) -> None:
    torch._C._dispatch_tls_set_dispatch_key_included(key(name), on)
