# Streams and generators are capsules. A device is (kind, index).

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

_Array: TypeAlias = Any
_Empty: TypeAlias = Callable[[_Array, tuple[int, ...] | None, str | None], _Array]

version: str

class Error(RuntimeError): ...

def wrap_stream(device: tuple[str, int], native: int, /) -> object: ...
def synchronize(stream: object, /) -> None: ...
def device_of(dlpack_capsule: object, /) -> tuple[str, int]: ...
def parse_device(name: str, /) -> tuple[str, int]: ...
def device_count(device: tuple[str, int], /) -> int: ...
def is_usable(device: tuple[str, int], /) -> bool: ...
def set_num_threads(count: int, /) -> None: ...
def get_num_threads() -> int: ...
def rng_create(device: tuple[str, int], engine: str, seed: int, options: object, /) -> object: ...
def rng_seed(stream: object, rng: object, seed: int, options: object, /) -> None: ...
def rng_skip(stream: object, rng: object, delta: int, /) -> None: ...
def rng_fold_in(stream: object, rng: object, data: int, /) -> None: ...
def rng_spawn(stream: object, rng: object, count: int, /) -> list[object]: ...
def rng_save(stream: object, rng: object, /) -> bytes: ...
def rng_restore(stream: object, rng: object, state: bytes, /) -> None: ...

# How the extension reaches the Python that it needs.

def set_checks(checks: ModuleType, /) -> None: ...
def set_operand(operand: Callable[[str, _Array, bool], object], /) -> None: ...
def set_numpy(array_type: type, empty: _Empty, wrapper: object, /) -> None: ...
def set_torch(
    tensor_type: type,
    parameter_type: type,
    empty: _Empty,
    empty_like: Callable[[_Array], _Array],
    new_empty: Callable[..., _Array],
    increment_version: Callable[[tuple[_Array]], None],
    is_grad_enabled: Callable[[], bool],
    forward_ad: ModuleType,
    modes: tuple[Callable[[], object], ...],
    exchange: object,
    /,
) -> None: ...

# The operators of extension/operators.c. Each checks all of its arguments, and gives its result.
# The module also has a function for each name in `elementwise`, with (out, dtype, *inputs), and
# for each in `reductions`, with (out, dtype, x, axis, keepdims).

elementwise: dict[str, int]
reductions: tuple[str, ...]

# The same operators, for kernels of PyTorch's dispatcher. They do not ask whether PyTorch is
# tracking a tensor, and leave its version counter alone.
kernels: ModuleType

def reduction_dtype(name: str, input_dtype: object, /) -> str: ...
def astype(out: _Array, dtype: object, x: _Array, /) -> _Array: ...
def cumsum(
    out: _Array, dtype: object, x: _Array, axis: int, exclusive: bool, reverse: bool, /
) -> _Array: ...
def partial_sum(
    stream: object, x: object, axis: int, start: int, stop: int, columns: int, wide: bool, /
) -> bytes: ...
def partial_merge(first: bytes, second: bytes, /) -> bytes: ...
def partial_finish(stream: object, y: object, partial: bytes, length: int, /) -> None: ...
def cumsum_resume(
    stream: object, y: object, x: object, axis: int, exclusive: bool, partial: bytes, /
) -> None: ...
def powc(out: _Array, dtype: object, x: _Array, exponent: float, /) -> _Array: ...
def powc_gradient(
    out: _Array, dtype: object, dy: _Array, x: _Array, exponent: float, order: int, /
) -> _Array: ...
def index_add(
    out: _Array,
    dtype: object,
    x: _Array,
    index: _Array,
    values: _Array,
    axis: int,
    status: _Array,
    /,
) -> _Array: ...
def attention(
    out: _Array,
    dtype: object,
    q: _Array,
    k: _Array,
    v: _Array,
    mask: _Array,
    causal: bool,
    window: int,
    scale: float | None,
    starts: _Array,
    lengths: _Array,
    pages: _Array,
    order: str | None,
    lse: _Array,
    /,
) -> _Array: ...
def attention_backward(
    out: _Array,
    dtype: object,
    q: _Array,
    k: _Array,
    v: _Array,
    mask: _Array,
    causal: bool,
    window: int,
    scale: float | None,
    starts: _Array,
    lengths: _Array,
    pages: _Array,
    order: str | None,
    lse: _Array,
    y: _Array,
    dy: _Array,
    dlse: _Array,
    dk: _Array,
    dv: _Array,
    dmask: _Array,
    /,
) -> _Array: ...
def matmul(
    out: _Array,
    dtype: object,
    a: _Array,
    b: _Array,
    bias: _Array,
    group_ends: _Array,
    order: str,
    parts: int,
    /,
) -> _Array: ...
def linear(
    out: _Array,
    dtype: object,
    a: _Array,
    transposed_b: _Array,
    bias: _Array,
    group_ends: _Array,
    order: str,
    parts: int,
    /,
) -> _Array: ...
def argmax(out: _Array, dtype: object, x: _Array, axis: object, keepdims: bool, /) -> _Array: ...
def argmin(out: _Array, dtype: object, x: _Array, axis: object, keepdims: bool, /) -> _Array: ...
def var(
    out: _Array, dtype: object, x: _Array, axis: object, keepdims: bool, ddof: float, /
) -> _Array: ...
def std(
    out: _Array, dtype: object, x: _Array, axis: object, keepdims: bool, ddof: float, /
) -> _Array: ...
def layer_norm(
    out: _Array, dtype: object, x: _Array, weight: _Array, eps: float, bias: _Array, /
) -> _Array: ...
def rms_norm(out: _Array, dtype: object, x: _Array, weight: _Array, eps: float, /) -> _Array: ...
def layer_norm_backward(
    out: _Array,
    dtype: object,
    x: _Array,
    weight: _Array,
    eps: float,
    dy: _Array,
    dweight: _Array,
    dbias: _Array,
    /,
) -> _Array: ...
def rms_norm_backward(
    out: _Array,
    dtype: object,
    x: _Array,
    weight: _Array,
    eps: float,
    dy: _Array,
    dweight: _Array,
    /,
) -> _Array: ...
def sample(
    out: _Array,
    dtype: object,
    logits: _Array,
    logprobs: _Array,
    keys: _Array,
    positions: _Array,
    temperature: _Array,
    top_k: _Array,
    top_p: _Array,
    min_p: _Array,
    /,
) -> _Array: ...
def sample_logprobs(out: _Array, dtype: object, logits: _Array, /) -> _Array: ...
def topk(
    out: _Array, dtype: object, x: _Array, k: int, axis: int, largest: bool, indices: _Array, /
) -> _Array: ...
def topk_indices(out: _Array, dtype: object, x: _Array, k: int, axis: int, /) -> _Array: ...
def softmax(out: _Array, dtype: object, x: _Array, axis: int, /) -> _Array: ...
def log_softmax(out: _Array, dtype: object, x: _Array, axis: int, /) -> _Array: ...
def logsumexp(out: _Array, dtype: object, x: _Array, axis: object, keepdims: bool, /) -> _Array: ...
def cross_entropy(
    out: _Array, dtype: object, logits: _Array, targets: _Array, axis: int, ignore_index: int, /
) -> _Array: ...
def softmax_backward(out: _Array, dtype: object, y: _Array, dy: _Array, axis: int, /) -> _Array: ...
def log_softmax_backward(
    out: _Array, dtype: object, y: _Array, dy: _Array, axis: int, /
) -> _Array: ...
def cross_entropy_backward(
    out: _Array,
    dtype: object,
    logits: _Array,
    targets: _Array,
    axis: int,
    ignore_index: int,
    dloss: _Array,
    /,
) -> _Array: ...
def bits(
    out: _Array, dtype: object, shape: object, model: _Array, rng: object, shard: object, /
) -> _Array: ...
def keyed_bits(
    out: _Array, dtype: object, shape: object, keys: _Array, positions: _Array, /
) -> _Array: ...

# These take the arguments of bits or keyed_bits, and then their distribution's parameters.
uniform: Callable[..., _Array]
keyed_uniform: Callable[..., _Array]
normal: Callable[..., _Array]
keyed_normal: Callable[..., _Array]
truncated_normal: Callable[..., _Array]
keyed_truncated_normal: Callable[..., _Array]
integers: Callable[..., _Array]
keyed_integers: Callable[..., _Array]
integers_below: Callable[..., _Array]
keyed_integers_below: Callable[..., _Array]
bernoulli: Callable[..., _Array]
keyed_bernoulli: Callable[..., _Array]
exponential: Callable[..., _Array]
keyed_exponential: Callable[..., _Array]
lognormal: Callable[..., _Array]
keyed_lognormal: Callable[..., _Array]
gamma: Callable[..., _Array]
keyed_gamma: Callable[..., _Array]
beta: Callable[..., _Array]
keyed_beta: Callable[..., _Array]
poisson: Callable[..., _Array]
keyed_poisson: Callable[..., _Array]
binomial: Callable[..., _Array]
keyed_binomial: Callable[..., _Array]
permutation: Callable[..., _Array]
keyed_permutation: Callable[..., _Array]
choice: Callable[..., _Array]
keyed_choice: Callable[..., _Array]

# For isobit.jax. An array among the arguments is (its source, its dtype, its shape).

def xla_plan(
    name: str, dtype: object, arguments: tuple[object, ...], /
) -> tuple[tuple[int, ...], str, bytes]: ...
def xla_handlers() -> dict[str, object]: ...

# For BitGenerator.

def philox_words() -> object: ...
def philox_attach(words: object, bit_generator: object, /) -> None: ...
def philox_place(words: object, /) -> tuple[int, int, int]: ...
def philox_move(words: object, key: int, position: int, used: int, /) -> None: ...

# The routines of extension/blas.c. Each takes a stream, and then C's arguments in C's order.

_Routine: TypeAlias = Callable[..., None]

blas_asum: _Routine
blas_nrm2: _Routine
blas_iamax: _Routine
blas_iamin: _Routine
blas_dot: _Routine
blas_dotu: _Routine
blas_dotc: _Routine
blas_axpy: _Routine
blas_scal: _Routine
blas_copy: _Routine
blas_swap: _Routine
blas_rot: _Routine
blas_rotm: _Routine
blas_rotg: _Routine
blas_rotmg: _Routine
blas_gemv: _Routine
blas_hemv: _Routine
blas_symv: _Routine
blas_hpmv: _Routine
blas_spmv: _Routine
blas_gbmv: _Routine
blas_hbmv: _Routine
blas_sbmv: _Routine
blas_trmv: _Routine
blas_trsv: _Routine
blas_tpmv: _Routine
blas_tpsv: _Routine
blas_tbmv: _Routine
blas_tbsv: _Routine
blas_ger: _Routine
blas_geru: _Routine
blas_gerc: _Routine
blas_her: _Routine
blas_syr: _Routine
blas_hpr: _Routine
blas_spr: _Routine
blas_her2: _Routine
blas_syr2: _Routine
blas_hpr2: _Routine
blas_spr2: _Routine
blas_hemm: _Routine
blas_symm: _Routine
blas_her2k: _Routine
blas_syr2k: _Routine
blas_herk: _Routine
blas_syrk: _Routine
blas_trmm: _Routine
blas_trsm: _Routine
blas_gemm: _Routine
blas_gemm_pointers: _Routine
blas_gemm_algorithms: Callable[..., bytes]
blas_gemm_tune: Callable[..., bytes]
blas_gemm_time: Callable[..., float | None]
blas_gemv_time: Callable[..., float]
