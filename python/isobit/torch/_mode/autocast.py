"""Autocast with one set of rules. PyTorch's differ by device, and these follow CUDA's."""

from collections.abc import Iterator

import torch
from torch import Tensor

from isobit.torch._mode import calls, state
from isobit.torch._mode.table import Argument, Kernel, Result

_KEYS = state.TORCH_AUTOCAST | state.key_set(state.AUTOCAST_KEY)
_set_enabled = torch.set_autocast_enabled

_RULES = {
    # Floats take autocast's dtype.
    "narrow": """_convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d
        conv_transpose3d convolution prelu addmm addmv addr matmul einsum mm mv linalg_vecdot linear
        addbmm baddbmm bmm chain_matmul linalg_multi_dot lstm_cell gru_cell rnn_tanh_cell
        rnn_relu_cell lstm gru rnn_tanh rnn_relu scaled_dot_product_attention""",
    # Floats become float32.
    "float32": """acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow
        softplus layer_norm native_layer_norm rms_norm group_norm frobenius_norm nuclear_norm
        cosine_similarity poisson_nll_loss cosine_embedding_loss nll_loss nll_loss2d
        hinge_embedding_loss kl_div l1_loss smooth_l1_loss huber_loss mse_loss margin_ranking_loss
        multilabel_margin_loss soft_margin_loss triplet_margin_loss multi_margin_loss
        binary_cross_entropy binary_cross_entropy_with_logits cross_entropy_loss dist pdist cdist
        renorm logsumexp upsample_nearest1d upsample_nearest2d upsample_nearest3d
        _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
        upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d
        prod softmax log_softmax cumprod cumsum linalg_vector_norm linalg_matrix_norm sum norm""",
    # Floats become float32 if one of them is.
    "widest": """addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot
        scatter_add""",
}
_RULE_OF = {f"aten::{name}": rule for rule, names in _RULES.items() for name in names.split()}


def _is_cast(x: Argument) -> bool:
    return (
        isinstance(x, Tensor)
        and x.dtype in (torch.float16, torch.bfloat16, torch.float32)
        and (x.is_cpu or x.is_cuda)
        and torch.is_autocast_enabled(x.device.type)
    )


def _cast(x: Argument, rule: str) -> Argument:
    if isinstance(x, list):
        return [_cast(each, rule) for each in x]
    if not _is_cast(x):
        return x
    return x.to(torch.get_autocast_dtype(x.device.type) if rule == "narrow" else torch.float32)


def _kernel(name: str, rule: str | None) -> Kernel:
    def call(*args: Argument, **kwargs: Argument) -> Result:
        has_float32 = any(_is_cast(x) and x.dtype == torch.float32 for x in args)
        if rule and (rule != "widest" or has_float32):
            args = tuple(_cast(x, rule) for x in args)
        with torch._C._ExcludeDispatchKeyGuard(_KEYS):
            return calls.operator(name)(*args, **kwargs)

    return call


def kernels() -> Iterator[tuple[str, Kernel]]:
    """An operator that has only a rule of PyTorch's gets a kernel that passes that rule by."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    theirs = {*registered("AutocastCPU"), *registered("AutocastCUDA")}
    for name in torch._C._dispatch_get_all_op_names():
        rule = _RULE_OF.get(name.partition(".")[0])
        is_theirs = name in theirs and name.startswith("aten::")
        if is_theirs or (rule and not calls.schema(name).is_mutable):
            yield name, _kernel(name, rule)


def follow() -> None:
    """The kernels above take time, so their key is on only while autocast is."""
    state.switch(state.AUTOCAST_KEY, state.is_on() and torch._C._is_any_autocast_enabled())


def set_enabled(*args: Argument) -> None:
    """Stands in for torch.set_autocast_enabled, which torch.autocast calls."""
    _set_enabled(*args)
    follow()
