"""Tensor operators that give the same bits on a CPU and a GPU.

They take arrays of NumPy, PyTorch, CuPy and JAX without a copy, and queue GPU work on the
framework's current stream. `isobit.torch` has them with gradients.
"""

from isobit import _listed, blas, keyed
from isobit._attention import attention
from isobit._bit_generator import BitGenerator
from isobit._core import Error
from isobit._core import version as __version__
from isobit._devices import devices, get_num_threads, set_num_threads
from isobit._generator import Generator
from isobit._index import index_add
from isobit._listed import *  # noqa: F403
from isobit._norms import layer_norm, rms_norm
from isobit._operators import astype, cumsum, matmul, powc
from isobit._partial import PartialSum, merge_sums, partial_sum
from isobit._reductions import argmax, argmin, std, var
from isobit._sample import sample, topk
from isobit._softmax import cross_entropy, log_softmax, logsumexp, softmax

__all__ = [
    "BitGenerator",
    "Error",
    "Generator",
    "PartialSum",
    "__version__",
    "argmax",
    "argmin",
    "astype",
    "attention",
    "blas",
    "cross_entropy",
    "cumsum",
    "devices",
    "get_num_threads",
    "index_add",
    "keyed",
    "layer_norm",
    "log_softmax",
    "logsumexp",
    "matmul",
    "merge_sums",
    "partial_sum",
    "powc",
    "rms_norm",
    "sample",
    "set_num_threads",
    "softmax",
    "std",
    "topk",
    "var",
]
__all__ += _listed.__all__
