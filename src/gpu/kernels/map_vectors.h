/* Map, where each operand can be moved a vector at a time. A thread uses only its own slots of
 * shared memory, so it waits for no other. */
#pragma once

#include "gpu/kernels/early.h"
#include "gpu/kernels/map_slots.h"

template <class Formula> inline constexpr bool IS_LONG = false;

/* One block's share of the vectors. */
template <class Word> struct vector_range {
    static constexpr uint32_t WIDTH = 16 / sizeof(Word);

    const gpu_map_vectors_args &args;
    int64_t start;
    uint32_t whole, rest; /* the vectors that are full, and the values after them */

    MEMBER explicit vector_range(const gpu_map_vectors_args &given) : args(given)
    {
        start = (args.common.first + block_id()) * args.block_vectors;
        const auto left = (uint64_t)(args.count - start * WIDTH);
        const auto values = (uint32_t)v_min(left, (uint64_t)args.block_vectors * WIDTH);
        whole = values / WIDTH;
        rest = values % WIDTH;
    }

    MEMBER uint32_t count() const { return whole + (rest != 0); }

    /* Whether this thread has a vector that is not full. Only a layout of one axis ends in one. */
    MEMBER bool has_rest() const { return rest && thread_id() == whole % GPU_THREADS; }

    MEMBER char *flat_address(const gpu_map_operand &operand, uint32_t vector) const
    {
        return operand.data + start * operand.strides[0] +
               (uint64_t)vector * (uint32_t)operand.strides[0];
    }

    MEMBER char *address(const gpu_map_operand &operand, uint32_t vector) const
    {
        char *at = operand.data;
        auto index = (uint32_t)start + vector;
        NO_UNROLL
        for (uint32_t d = 0; d + 1 < args.ndim; d++) {
            const gpu_map_extent &extent = args.extents[d];
            const auto outer =
                (uint32_t)(((uint64_t)v_mul_high(index, extent.multiplier) + index) >>
                           extent.shift);
            at += (index - outer * extent.size) * operand.strides[d];
            index = outer;
        }
        return at + index * operand.strides[args.ndim - 1];
    }

    template <class Visit> MEMBER void each_whole(const gpu_map_operand &operand, Visit visit) const
    {
        const uint32_t step = GPU_THREADS * (uint32_t)operand.strides[0];
        char *at = flat_address(operand, thread_id());
        NO_UNROLL
        for (uint32_t i = thread_id(); i < whole; i += GPU_THREADS, at += step)
            visit(i, in_global(operand.is_flat ? at : address(operand, i)));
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

/* Brings in 16 bytes from an even address, and reads none beside them. If they start halfway
 * through a word, it has to wait for them. */
template <class Word> DEVICE void fetch_unaligned(bytes16 *to, const char *from)
{
    if (sizeof(Word) == 4 || (uintptr_t)from % 4 == 0) {
        UNROLL
        for (int i = 0; i < 4; i++)
            fetch<4>(&to->v[i], (const uint32_t *)from + i);
        return;
    }
    const auto *words = (const uint32_t *)(from + 2);
    const uint32_t first = *(const uint16_t *)from;
    const uint32_t last = *(const uint16_t *)(words + 3);
    *to = {{first | words[0] << 16, words[0] >> 16 | words[1] << 16,
            words[1] >> 16 | words[2] << 16, words[2] >> 16 | last << 16}};
}

/* Starts the loads of one input, in its own dtype. */
template <class Formula>
DEVICE void fetch_input(const vector_range<typename Formula::Word> &range, uint32_t k,
                        bytes16 *slots)
{
    const gpu_map_operand &x = range.args.operands[k];
    const uint32_t size = Formula::CONVERTS ? range.args.common.sizes[k] : 16 / range.WIDTH;
    const uint32_t bytes = size * range.WIDTH;
    if (range.WIDTH % 4 == 0 && x.access == GPU_MAP_UNALIGNED) {
        if (range.WIDTH == 8 && !x.is_flat)
            range.each_whole(x, [](uint32_t /*i*/, const char *from) { prefetch(from); });
        range.each_whole(x, [&](uint32_t i, const char *from) {
            fetch_unaligned<typename Formula::Word>(slots + i, from);
        });
    } else {
        range.each_whole(x, [&](uint32_t i, const char *from) {
            if (bytes == 16 && x.is_shared)
                fetch<16, true>(slots + i, from);
            else if (bytes == 16)
                fetch<16>(slots + i, from);
            else if (bytes == 8)
                fetch<8>(slots + i, from);
            else if (bytes == 4)
                fetch<4>(slots + i, from);
            else
                *(uint16_t *)(slots + i) = *(const uint16_t *)from;
        });
    }
    if (range.has_rest()) {
        /* The first value fills the rest, where a zero might take a function's slow way. */
        const char *from = range.flat_address(x, range.whole);
        slots[range.whole] = both_halves(repeated(load_bits(from, size), size));
        copy_bytes(slots + range.whole, from, range.rest * size);
    }
}

template <class Formula>
DEVICE void repeat_input(const vector_range<typename Formula::Word> &range, uint32_t k,
                         bytes16 *slots)
{
    const gpu_map_operand &x = range.args.operands[k];
    const uint32_t size = range.args.common.sizes[k];
    NO_UNROLL
    for (uint32_t i = thread_id(); i < range.count(); i += GPU_THREADS)
        slots[i] = both_halves(x.access == GPU_MAP_SCALAR
                                   ? range.args.common.scalars[k]
                                   : repeated(load_bits(range.address(x, i), size), size));
}

template <class Formula>
DEVICE void convert_slots(const vector_range<typename Formula::Word> &range, bytes16 *slots,
                          iso_dtype to, iso_dtype from)
{
    const auto convert = [&](iso_dtype into, iso_dtype out_of) {
        NO_UNROLL
        for (uint32_t i = thread_id(); i < range.count(); i += GPU_THREADS)
            convert_slot<typename Formula::Word>(slots + i, into, out_of);
    };
    if (range.WIDTH == 4 && to == ISO_F32 && from == ISO_BF16)
        convert(ISO_F32, ISO_BF16);
    else if (range.WIDTH == 4 && to == ISO_BF16 && from == ISO_F32)
        convert(ISO_BF16, ISO_F32);
    else if (to != from)
        convert(to, from);
}

template <class Formula>
DEVICE void store_output(const vector_range<typename Formula::Word> &range, bytes16 *slots)
{
    const gpu_map_common &common = range.args.common;
    const gpu_map_operand &y = range.args.operands[0];
    const uint32_t size = Formula::CONVERTS ? common.sizes[0] : 16 / range.WIDTH;
    const uint32_t bytes = size * range.WIDTH;
    if constexpr (Formula::CONVERTS)
        convert_slots<Formula>(range, slots, common.dtypes[0], common.dtype);
    range.each_whole(y, [&](uint32_t i, char *to) {
        if (bytes == 16)
            *(bytes16 *)to = slots[i];
        else if (bytes == 8)
            *(uint64_t *)to = *(const uint64_t *)(slots + i);
        else
            store_bits(to, bytes, slots[i].v[0]);
    });
    if (range.has_rest())
        copy_bytes(range.flat_address(y, range.whole), slots + range.whole, range.rest * size);
}

/* Brings in inputs of any kind. */
template <class Formula, class Fetch>
DEVICE void stage_inputs(const vector_range<typename Formula::Word> &range, uint32_t inputs,
                         bytes16 *slots, Fetch fetch_direct)
{
    const gpu_map_vectors_args &args = range.args;
    const auto each_input = [&](auto visit) {
        NO_UNROLL
        for (uint32_t k = 1; k <= inputs; k++)
            visit(k, args.operands[k], slots + (size_t)(k - 1) * args.block_vectors);
    };
    each_input([&](uint32_t k, const gpu_map_operand &x, bytes16 *own) {
        if (x.access >= GPU_MAP_REPEAT)
            return;
        const uint32_t vector = thread_id() * (x.strides[0] < 16 ? 16 : 8); /* one in each line */
        if (vector < args.block_vectors && x.is_flat &&
            args.common.first + block_id() < args.prefetching)
            prefetch(range.flat_address(x, args.ahead * args.block_vectors + vector));
        if (x.access == GPU_MAP_DIRECT && range.whole == args.block_vectors)
            fetch_direct(k);
        else
            fetch_input<Formula>(range, k, own);
    });
    each_input([&](uint32_t k, const gpu_map_operand &x, bytes16 *own) {
        if (x.access >= GPU_MAP_REPEAT)
            repeat_input<Formula>(range, k, own);
    });
    if constexpr (Formula::CONVERTS) {
        fetch_wait();
        each_input([&](uint32_t k, const gpu_map_operand & /*x*/, bytes16 *own) {
            convert_slots<Formula>(range, own, args.common.dtype, args.common.dtypes[k]);
        });
    }
}

template <class Formula> DEVICE void map_vectors(const gpu_map_vectors_args &args)
{
    using range_type = vector_range<typename Formula::Word>;
    constexpr uint32_t MOST_INPUTS = Formula::MOST_INPUTS;
    constexpr uint32_t SLOTS =
        GPU_THREADS * GPU_MAP_VECTORS * (MOST_INPUTS > 1 || IS_LONG<Formula> ? 2 : 1);
    SHARED bytes16 slots[SLOTS];
    const gpu_map_common &common = args.common;
    const uint32_t inputs = MOST_INPUTS == 1 ? 1 : common.operands - 1;
    const uint32_t most = args.block_vectors;
    const int64_t block = common.first + block_id();
    const int64_t first = block * most + thread_id();
    const auto fetch_direct = [&](uint32_t k) {
        const bytes16 *from = (const bytes16 *)args.operands[k].data + first;
        bytes16 *to = slots + (size_t)(k - 1) * most + thread_id();
        UNROLL
        for (uint32_t i = 0; i < SLOTS; i += GPU_THREADS)
            fetch_if<16>(!i || i < most, to + i, from + i);
    };

    const Formula formula(common);
    follow_earlier_kernels();
    uint32_t count = most;
    bool direct = true; /* results go straight to y */
    if (block < args.direct_blocks) {
        fetch_direct(1);
        NO_UNROLL
        for (uint32_t k = 2; k <= inputs; k++)
            fetch_direct(k);
        if (block < args.prefetching && thread_id() * 8 < most)
            prefetch((const bytes16 *)args.operands[1].data + first +
                     (args.ahead * most + thread_id() * 7));
    } else {
        const range_type range(args);
        stage_inputs<Formula>(range, inputs, slots, fetch_direct);
        count = range.count();
        direct = args.operands[0].access == GPU_MAP_DIRECT && !range.rest;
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
        store_output<Formula>(range_type(args), slots);
}
