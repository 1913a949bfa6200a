"""isobit within JAX: operators that work under jit, vmap and grad.

Each is a call of XLA's foreign function interface, on XLA's stream.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from isobit._arrays import Array
from isobit.jax import keyed
from isobit.jax._attention import attention
from isobit.jax._index import index_add
from isobit.jax._listed import FUNCTIONS
from isobit.jax._norms import layer_norm, rms_norm
from isobit.jax._operators import astype, cumsum, powc
from isobit.jax._products import matmul
from isobit.jax._sample import sample, topk
from isobit.jax._softmax import cross_entropy, log_softmax, logsumexp, softmax

__all__ = ["astype", "cumsum", "index_add", "keyed", "matmul", "powc", "sample", "topk"]
__all__ += ["attention", "cross_entropy", "log_softmax", "logsumexp", "softmax"]
__all__ += ["layer_norm", "rms_norm"]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Array]: ...
else:
    __all__ += FUNCTIONS
    globals().update(FUNCTIONS)
