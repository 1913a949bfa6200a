"""isobit within PyTorch: operators with derivatives, and weights that are alike on any mesh.

Importing it registers each operator as `torch.ops.isobit.NAME`.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from torch import Tensor

from isobit.torch._attention import attention
from isobit.torch._functions import LISTED, astype, cumsum, powc
from isobit.torch._index import index_add
from isobit.torch._mode import NotReproducibleError, missing_operators, reproducible
from isobit.torch._norms import layer_norm, rms_norm
from isobit.torch._products import matmul
from isobit.torch._reductions import argmax, argmin, std, var
from isobit.torch._shards import init_, init_flat_
from isobit.torch._softmax import cross_entropy, log_softmax, logsumexp, softmax

__all__ = ["astype", "cumsum", "index_add", "init_", "init_flat_", "matmul", "powc"]
__all__ += ["attention", "cross_entropy", "log_softmax", "logsumexp", "softmax"]
__all__ += ["argmax", "argmin", "layer_norm", "rms_norm", "std", "var"]
__all__ += ["NotReproducibleError", "missing_operators", "reproducible"]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Tensor]: ...
else:
    __all__ += LISTED
    globals().update(LISTED)

    def __getattr__(name: str) -> object:
        """isobit.torch.distributed is imported on first use, since it loads much of PyTorch."""
        if name != "distributed":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.{name}")
