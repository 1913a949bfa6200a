"""The operators that run as PyTorch has them."""

import torch

from isobit.torch._mode.table import composed, exact

_VIEWS = """alias as_strided detach diagonal expand permute select slice split split_with_sizes
    squeeze t transpose unbind unfold unsqueeze view view_as_complex view_as_real _reshape_alias
    _conj _neg_view _fw_primal _make_dual lift_fresh"""
exact(_VIEWS)
exact(" ".join(f"{name}_copy" for name in _VIEWS.split()))
exact(
    "_unsafe_view unsafe_split unsafe_split_with_sizes slice_inverse lift narrow_copy _reshape_copy"
)

# Allocating and filling
exact("""empty empty_like empty_strided empty_permuted new_empty new_empty_strided full full_like
    new_full ones ones_like new_ones zeros zeros_like new_zeros scalar_tensor eye fill zero resize
    resize_as set _resize_output _efficientzerotensor _new_zeros_with_same_feature_meta from_file
    tril_indices triu_indices _pin_memory _lazy_clone shallow_copy_data_""")

# Moving values, each to a place of its own
exact("""clone cat stack _stack _chunk_cat block_diag flip roll rot90 repeat repeat_interleave tril
    triu diag_embed gather index _unsafe_index _unsafe_masked_index index_select embedding take
    where masked_select masked_fill masked_scatter index_fill scatter.value constant_pad_nd
    reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d
    replication_pad3d im2col pixel_shuffle pixel_unshuffle channel_shuffle native_channel_shuffle
    complex select_scatter slice_scatter diagonal_scatter as_strided_scatter _pack_padded_sequence
    select_backward slice_backward diagonal_backward masked_scatter_backward""")

# Comparing, and the arithmetic that only integers have
exact("""eq ne lt le gt ge equal isnan isinf isneginf isposinf signbit bucketize searchsorted
    all any _is_all_true _is_any_true nonzero nonzero_static count_nonzero
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not
    bitwise_left_shift bitwise_right_shift __lshift__ __rshift__ __ilshift__ __irshift__ gcd lcm""")

# Asking and checking
exact("""_local_scalar_dense is_pinned is_same_size is_set_to _has_same_storage_numel record_stream
    dense_dim sparse_dim _assert_async _assert_scalar _assert_tensor_metadata sym_constrain_range
    sym_constrain_range_for_size _print""")

exact("conj_physical _conj_physical")
composed("allclose _to_copy copy")

# Their portable kernels take one tensor at a time.
_NAMES = {name.partition(".")[0] for name in torch._C._dispatch_get_all_op_names()}
composed(" ".join(name for name in _NAMES if name.startswith("aten::_foreach_")))
