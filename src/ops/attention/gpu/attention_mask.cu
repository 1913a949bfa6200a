/* Finds the extent of each row of a mask. Padding, causality and windows all leave plain rows, so
 * the other kernels follow such a mask without reading it. */
#include "gpu/kernels/early.h"
#include "ops/attention/gpu/rows.h"

/* Here `plain` counts the slots that are shown with nothing added. */
DEVICE gpu_extent both(gpu_extent a, gpu_extent b)
{
    gpu_extent sum = joined(a, b);
    sum.plain = a.plain + b.plain;
    return sum;
}

DEVICE int32_t shuffled(int32_t value, uint32_t mask)
{
    return same_bits<int32_t>(shuffle_xor(same_bits<float>(value), mask));
}

/* Over each `threads` of the block: a warp, or all. */
DEVICE gpu_extent gathered(gpu_extent found, uint32_t threads)
{
    SHARED gpu_extent warps[GPU_THREADS / 32];
    for (uint32_t mask = 1; mask < 32; mask *= 2)
        found = both(found, {shuffled(found.first, mask), shuffled(found.end, mask),
                             shuffled(found.plain, mask)});
    if (threads == 32)
        return found;
    barrier();
    if (thread_id() % 32 == 0)
        warps[thread_id() / 32] = found;
    barrier();
    found = no_extent();
    found.plain = 0;
    for (const gpu_extent &warp : warps)
        found = both(found, warp);
    return found;
}

/* For `count` slots that hold the value at `offset`. */
DEVICE gpu_extent run_of(const iso_attention_view &mask, int64_t offset, int32_t slot,
                         int32_t count)
{
    if (!attention_mask_shows(&mask, offset))
        return {INT32_MAX, 0, 0};
    const auto size = (uint32_t)dtype_bytes(mask.dtype);
    const uint64_t bits = load_bits((const char *)mask.data + offset * size, size);
    const bool adds = mask.dtype != ISO_BOOL && bits << (65 - 8 * size) != 0;
    return {slot, slot + count, adds ? 0 : count};
}

DEVICE bool is_uniform(bytes16 piece, int32_t size)
{
    const uint32_t word = piece.v[0];
    const uint32_t turned = size == 1 ? word << 8 | word >> 24 : word << 16 | word >> 16;
    return word == piece.v[2] && piece.v[1] == piece.v[3] && (size == 8 || word == piece.v[1]) &&
           (size >= 4 || word == turned);
}

/* For 16 bools, from this slot on. */
DEVICE gpu_extent bools_of(bytes16 piece, int32_t slot)
{
    gpu_extent found = {INT32_MAX, 0, 0};
    UNROLL
    for (int i = 0; i < 16; i++)
        if (piece.v[i / 4] >> i % 4 * 8 & 0xff)
            found = both(found, {slot + i, slot + i + 1, 1});
    return found;
}

/* A thread takes aligned pieces of 16 bytes. Most hold one value throughout. */
DEVICE gpu_extent search(const gpu_attention_args &args, int64_t row)
{
    const iso_attention_view &mask = args.plan.mask;
    const int64_t matrix = row / args.mask_queries;
    const int64_t offset = attention_offset(&mask, matrix / args.mask_heads,
                                            matrix % args.mask_heads, row % args.mask_queries);
    const int32_t size = dtype_bytes(mask.dtype);
    const int32_t count = 16 / size;
    const int32_t slots = args.plan.slots;
    const char *data = (const char *)mask.data + offset * size;
    const auto before = (int32_t)((uintptr_t)data % 16) / size;
    gpu_extent found = {INT32_MAX, 0, 0};
    for (int32_t at = (int32_t)(thread_id() % args.mask_row_threads) * count - before; at < slots;
         at += (int32_t)args.mask_row_threads * count) {
        const bool is_whole = mask.column == 1 && at >= 0 && at + count <= slots;
        const bytes16 piece = is_whole ? *(const bytes16 *)(data + (int64_t)at * size) : bytes16{};
        const bool uniform = is_whole && is_uniform(piece, size);
        if (is_whole && !uniform && size == 1) {
            found = both(found, bools_of(piece, at));
            continue;
        }
        const int32_t step = uniform ? count : 1;
        NO_UNROLL
        for (int32_t slot = greatest(at, 0); slot < least(at + count, slots); slot += step)
            found = both(found, run_of(mask, offset + slot * mask.column, slot, step));
    }
    return found;
}

KERNEL(attention_mask_rows, gpu_attention_args, 6)
{
    const uint32_t threads = args.mask_row_threads;
    const int64_t together = GPU_THREADS / threads;
    follow_earlier_kernels();
    for (int64_t row = block_id() * together + thread_id() / threads; row < args.items;
         row += args.blocks * together) {
        gpu_extent found = gathered(search(args, row), threads);
        found.plain = found.plain == found.end - found.first;
        if (thread_id() % threads == 0)
            args.mask_rows[row] = found;
    }
}

KERNEL(attention_first_shown, gpu_attention_args, 1)
{
    const int64_t rows = args.mask_heads * args.mask_queries;
    for (int64_t batch = block_id(); batch < args.mask_batches; batch += args.blocks) {
        gpu_extent found = {INT32_MAX, 0, 0};
        for (int64_t row = thread_id(); row < rows; row += GPU_THREADS)
            found = joined(found, args.mask_rows[batch * rows + row]);
        found = gathered(found, GPU_THREADS);
        if (thread_id() == 0)
            args.first_shown[batch] = found;
    }
}
