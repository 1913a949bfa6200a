/* Map, where each operand can be moved a vector at a time. A thread uses only its own slots of
 * shared memory, so it waits for no other. */
#pragma once

#include "gpu/kernels/early.h"
#include "gpu/kernels/elements.h"
#include "gpu/map_args.h"

template <class Formula> inline constexpr bool IS_LONG = false;

/* One block's share of the vectors. */
template <class Word> struct vector_range {
    static constexpr uint32_t WIDTH = 16 / sizeof(Word);

    const gpu_map_vectors_args &args;
    int64_t start;
    uint32_t values;
    uint32_t whole, count; /* the vectors that are full, and all of them */

    MEMBER vector_range(const gpu_map_vectors_args &given, uint32_t most) : args(given)
    {
        start = (args.common.first + block_id()) * most;
        const int64_t left = args.count - start * WIDTH;
        values = left < (int64_t)most * WIDTH ? (uint32_t)left : most * WIDTH;
        whole = values / WIDTH;
        count = (values + WIDTH - 1) / WIDTH;
    }

    MEMBER char *address(const gpu_map_operand &operand, uint32_t vector) const
    {
        if (args.ndim == 1 || operand.access == GPU_MAP_DIRECT || operand.access == GPU_MAP_FLAT)
            return operand.data + (start + vector) * operand.strides[0];
        char *at = operand.data;
        auto index = (uint32_t)start + vector;
        NO_UNROLL
        for (uint32_t d = 0; d + 1 < args.ndim; d++) {
            const uint32_t outer = index / args.extents[d];
            at += (index - outer * args.extents[d]) * operand.strides[d];
            index = outer;
        }
        return at + index * operand.strides[args.ndim - 1];
    }

    /* The bytes that a vector has in an operand whose values are `size` bytes each. */
    MEMBER uint32_t bytes(uint32_t vector, uint32_t size) const
    {
        return (vector < whole ? WIDTH : values % WIDTH) * size;
    }
};

DEVICE void copy_bytes(void *to, const void *from, uint32_t bytes)
{
    NO_UNROLL
    for (uint32_t i = 0; i < bytes; i++)
        ((char *)to)[i] = ((const char *)from)[i];
}

/* A value of `size` bytes, in every place. */
DEVICE uint64_t repeated(uint64_t bits, uint32_t size)
{
    return bits * (size == 8   ? 1
                   : size == 4 ? 0x100000001
                   : size == 2 ? 0x1000100010001
                               : 0x101010101010101);
}

DEVICE bytes16 both_halves(uint64_t word)
{
    return same_bits<bytes16>(pack<uint64_t, 2>{{word, word}});
}

/* Starts the loads of one input, in its own dtype. */
template <class Word>
DEVICE void fetch_input(const vector_range<Word> &range, uint32_t k, bytes16 *slots)
{
    const gpu_map_operand &x = range.args.operands[k];
    const uint32_t size = range.args.common.sizes[k];
    NO_UNROLL
    for (uint32_t i = thread_id(); i < range.count; i += GPU_THREADS) {
        const char *from = range.address(x, i);
        const uint32_t bytes = range.bytes(i, size);
        if (i == range.whole || bytes < 4) {
            /* The first value fills the rest, where a zero might take a function's slow way. */
            slots[i] = both_halves(repeated(load_bits(from, size), size));
            copy_bytes((char *)(slots + i) + size, from + size, bytes - size);
        } else if (bytes == 16 && x.is_shared) {
            fetch<16, true>(slots + i, from);
        } else if (bytes == 16) {
            fetch<16>(slots + i, from);
        } else if (bytes == 8) {
            fetch<8>(slots + i, from);
        } else {
            fetch<4>(slots + i, from);
        }
    }
}

template <class Word>
DEVICE void repeat_input(const vector_range<Word> &range, uint32_t k, bytes16 *slots)
{
    const gpu_map_operand &x = range.args.operands[k];
    const uint32_t size = range.args.common.sizes[k];
    NO_UNROLL
    for (uint32_t i = thread_id(); i < range.count; i += GPU_THREADS)
        slots[i] = both_halves(x.access == GPU_MAP_SCALAR
                                   ? range.args.common.scalars[k]
                                   : repeated(load_bits(range.address(x, i), size), size));
}

template <class Formula>
DEVICE void store_output(const vector_range<typename Formula::Word> &range, bytes16 *slots)
{
    const gpu_map_common &common = range.args.common;
    NO_UNROLL
    for (uint32_t i = thread_id(); i < range.count; i += GPU_THREADS) {
        if (Formula::CONVERTS && common.dtypes[0] != common.dtype)
            convert_slot<typename Formula::Word>(slots + i, common.dtypes[0], common.dtype);
        char *to = range.address(range.args.operands[0], i);
        const uint32_t bytes = range.bytes(i, common.sizes[0]);
        if (i == range.whole || bytes < 4)
            copy_bytes(to, slots + i, bytes);
        else if (bytes == 16)
            *(bytes16 *)to = slots[i];
        else if (bytes == 8)
            *(uint64_t *)to = *(const uint64_t *)(slots + i);
        else
            *(uint32_t *)to = slots[i].v[0];
    }
}

/* Brings in inputs of any kind. */
template <class Formula, class Fetch>
DEVICE void stage_inputs(const vector_range<typename Formula::Word> &range, uint32_t inputs,
                         bytes16 *slots, Fetch fetch_whole)
{
    const gpu_map_common &common = range.args.common;
    const auto each_input = [&](auto visit) {
        NO_UNROLL
        for (uint32_t k = 1; k <= inputs; k++)
            visit(k, range.args.operands[k].access,
                  slots +
                      (size_t)(k - 1) * GPU_THREADS * GPU_MAP_VECTORS(inputs, IS_LONG<Formula>));
    };
    each_input([&](uint32_t k, gpu_map_access access, bytes16 *own) {
        if (access == GPU_MAP_DIRECT &&
            range.whole == GPU_MAP_VECTORS(1, IS_LONG<Formula>) * GPU_THREADS)
            fetch_whole(k);
        else if (access != GPU_MAP_REPEAT && access != GPU_MAP_SCALAR)
            fetch_input(range, k, own);
    });
    each_input([&](uint32_t k, gpu_map_access access, bytes16 *own) {
        if (access == GPU_MAP_REPEAT || access == GPU_MAP_SCALAR)
            repeat_input(range, k, own);
    });
    if constexpr (Formula::CONVERTS) {
        fetch_wait();
        each_input([&](uint32_t k, gpu_map_access /*access*/, bytes16 *own) {
            if (common.dtypes[k] == common.dtype)
                return;
            NO_UNROLL
            for (uint32_t i = thread_id(); i < range.count; i += GPU_THREADS)
                convert_slot<typename Formula::Word>(own + i, common.dtype, common.dtypes[k]);
        });
    }
}

template <class Formula> DEVICE void map_vectors(const gpu_map_vectors_args &args)
{
    using range_type = vector_range<typename Formula::Word>;
    constexpr uint32_t MOST_INPUTS = Formula::MOST_INPUTS;
    constexpr uint32_t WHOLE = GPU_MAP_VECTORS(1, IS_LONG<Formula>) * GPU_THREADS;
    SHARED bytes16 slots[WHOLE * (MOST_INPUTS > 1 ? 2 : 1)];
    const gpu_map_common &common = args.common;
    const uint32_t inputs = MOST_INPUTS == 1 ? 1 : common.operands - 1;
    const uint32_t most = GPU_THREADS * GPU_MAP_VECTORS(inputs, IS_LONG<Formula>);
    const int64_t block = common.first + block_id();
    const int64_t first = block * most + thread_id();
    const auto fetch_whole = [&](uint32_t k) {
        const bytes16 *from = (const bytes16 *)args.operands[k].data + first;
        UNROLL
        for (uint32_t i = 0; i < WHOLE; i += GPU_THREADS)
            fetch<16>(slots + (size_t)(k - 1) * WHOLE + thread_id() + i, from + i);
    };

    const Formula formula(common);
    follow_earlier_kernels();
    uint32_t count = WHOLE;
    bool direct = true; /* results go straight to y */
    if (block < args.direct_blocks) {
        fetch_whole(1);
        if (inputs > 1)
            fetch_whole(2);
        if (args.ahead && block + args.ahead < args.direct_blocks && thread_id() * 8 < WHOLE)
            prefetch((const bytes16 *)args.operands[1].data + (block + args.ahead) * WHOLE +
                     thread_id() * 8L);
    } else {
        const range_type range(args, most);
        stage_inputs<Formula>(range, inputs, slots, fetch_whole);
        count = range.count;
        direct = args.operands[0].access == GPU_MAP_DIRECT && range.whole == count;
    }
    fetch_wait();
    if (Formula::HAS_TABLES)
        barrier();
    formula.run(common, [&](auto compute) {
        bytes16 *y = (bytes16 *)args.operands[0].data + (direct ? first : 0);
        NO_UNROLL
        for (bytes16 *slot = slots + thread_id(); slot < slots + count;
             slot += GPU_THREADS, y += GPU_THREADS) {
            const bytes16 result =
                compute([&](uint32_t input) { return slot[(size_t)input * most]; });
            if (direct)
                store_global(y, result);
            else
                *slot = result;
        }
    });
    if (!direct)
        store_output<Formula>(range_type(args, most), slots);
}
