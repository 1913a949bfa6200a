/* Finds segments and their groups in the sorted keys. */
#pragma once

#include "gpu/kernels/port.h"
#include "ops/index/gpu/arguments.h"

struct sorted_keys {
    const uint64_t *keys;
    uint32_t count, position_bits;

    MEMBER explicit sorted_keys(const gpu_index_add_args &args)
        : keys(args.keys), count((uint32_t)args.plan.count), position_bits(args.plan.position_bits)
    {
    }

    /* A place outside the keys, which may have wrapped below 0, has no slot. */
    MEMBER uint64_t slot(uint32_t at) const
    {
        const uint64_t key = keys[v_min_u32(at, count - 1)];
        return at < count ? key >> position_bits : UINT64_MAX;
    }

    /* The first place with this slot or a later one. It must be less than 2^bits after `from`. */
    MEMBER uint32_t search(uint64_t wanted, uint32_t from, uint32_t bits) const
    {
        NO_UNROLL
        for (uint32_t step = 1U << bits >> 1; step; step /= 2)
            from += slot(from + step - 1) < wanted ? step : 0;
        return from;
    }

    /* Where the segment that holds `at` starts. */
    MEMBER uint32_t start(uint64_t own, uint32_t at) const
    {
        if (slot(at - INDEX_GROUP) == own)
            return search(own, 0, position_bits);
        return search(own, at < INDEX_GROUP ? 0 : at - INDEX_GROUP + 1, INDEX_GROUP_BITS);
    }
};

/* As sorted_keys::start, by all the threads of a block. Each round, one of them finds the stretch
 * that holds the start. The stretches grow until they reach past it, and then shrink. */
DEVICE uint32_t start_by_block(const sorted_keys &sorted, uint32_t at, uint32_t *shared)
{
    const uint64_t own = sorted.slot(at);
    NO_UNROLL
    for (uint32_t stride = 1, widens = 1; stride;) {
        const uint64_t back = (uint64_t)stride * thread_id();
        const bool has_own = back <= at && sorted.slot(at - (uint32_t)back) == own;
        const bool goes_on =
            back + stride <= at && sorted.slot(at - (uint32_t)back - stride) == own;
        const bool is_last = has_own && (!goes_on || thread_id() == GPU_THREADS - 1);
        barrier();
        if (is_last)
            *shared = thread_id();
        barrier();
        at -= stride * *shared;
        widens = widens && *shared == GPU_THREADS - 1;
        stride = widens ? stride * GPU_THREADS : stride / GPU_THREADS;
    }
    return at;
}

/* The rows that one level sums together. Each row has threads of its own, and they take every
 * `size`th step along the columns, from step `rank` on. So a long group has many threads. */
struct row_group {
    uint64_t slot;
    uint32_t begin; /* its first key */
    uint32_t size, rank;
    bool is_first, is_whole; /* of its segment */
};

/* For the row that starts at key `at`, in a segment that starts at `start`. */
DEVICE row_group group_of(const sorted_keys &sorted, uint64_t slot, uint32_t start, uint32_t at,
                          uint32_t unit_bits, uint32_t group_bits)
{
    const uint32_t bits = v_min_u32(unit_bits + group_bits, 31);
    const uint32_t begin = start + ((at - start) >> bits << bits);
    const uint32_t end = sorted.search(slot + 1, begin + 1, v_min_u32(bits, sorted.position_bits));
    return {slot,
            begin,
            ((end - begin - 1) >> unit_bits) + 1,
            (at - begin) >> unit_bits,
            begin == start,
            begin == start && sorted.slot(end) != slot};
}

DEVICE int64_t scratch_row(uint32_t begin, uint32_t unit_bits, bool is_first)
{
    return 2 * (begin >> unit_bits) + is_first;
}
