/* Adds the sums that gather.h describes.
 *
 * The panels of all parts are the leaves of one binary tree, once each part is padded with -0 to a
 * power of two of them. If c is small, several threads each take a slice of an element's tree. */
#include "ops/matmul/gpu/arguments.h"
#include "ops/matmul/gpu/result.h"

template <class Sum, int WIDTH>
DEVICE pack<Sum, WIDTH> operator+(pack<Sum, WIDTH> x, pack<Sum, WIDTH> y)
{
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        x.v[i] += y.v[i];
    return x;
}

template <class Sum, int WIDTH> struct tree {
    using Sums = pack<Sum, WIDTH>;
    const gpu_gather_args &args;
    Sum *first; /* of this thread's elements */

    MEMBER static Sums load_if(bool wanted, const Sum *from)
    {
        Sums sums;
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            sums.v[i] = sum_identity<Sum>;
        if (wanted)
            sums = load_global((const Sums *)from);
        return sums;
    }

    /* A leaf's first piece within its part, and where that lies. */
    MEMBER uint32_t piece(uint32_t leaf) const
    {
        return (leaf & ((1U << args.panel_bits) - 1)) * args.panel_pieces;
    }
    MEMBER bool has(uint32_t leaf) const { return piece(leaf) < args.pieces; }
    MEMBER Sum *at(uint32_t leaf) const
    {
        return first +
               (int64_t)((leaf >> args.panel_bits) * args.pieces + piece(leaf)) * args.count;
    }

    MEMBER Sums of_runs(uint32_t leaf) const
    {
        constexpr uint32_t BATCH = 32 / sizeof(Sums) * 4;
        const uint32_t runs =
            has(leaf) ? v_min_u32(args.pieces - piece(leaf), MATMUL_PANEL_RUNS) : 0;
        const Sum *from = at(has(leaf) ? leaf : 0);
        Sums sums = load_if(false, from);
        NO_UNROLL
        for (uint32_t run = 0; run < runs; run += BATCH) {
            Sums batch[BATCH];
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++, from += args.count)
                batch[i] = load_if(run + i < runs, from);
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++)
                sums = sums + batch[i];
        }
        return sums;
    }

    MEMBER Sums of_panels(uint32_t leaf, uint32_t count) const
    {
        Sums batch[GPU_GATHER_BATCH];
        UNROLL
        for (uint32_t i = 0; i < GPU_GATHER_BATCH; i++)
            batch[i] = load_if(i < count && has(leaf + i), at(leaf + i));
        return pairwise<GPU_GATHER_BATCH>(batch);
    }

    /* A subtree's total waits for its sibling in the place of its first leaf. */
    MEMBER Sums of_slice(uint32_t start) const
    {
        const bool by_runs = args.panel_pieces > 1;
        const uint32_t step = by_runs ? 1 : v_min_u32(args.leaves, GPU_GATHER_BATCH);
        for (uint32_t i = 0;; i += step) {
            Sums sums = by_runs ? of_runs(start + i) : of_panels(start + i, step);
            uint32_t leaf = start + i;
            for (uint32_t size = step; i & size; size *= 2) {
                leaf -= size;
                sums = load_if(has(leaf), at(leaf)) + sums;
            }
            if (i + step == args.leaves)
                return sums;
            if (has(leaf))
                store_global((Sums *)at(leaf), sums);
        }
    }
};

template <class Sum, int WIDTH>
DEVICE void store_results(const iso_matmul_plan &plan, int64_t index, pack<Sum, WIDTH> sums)
{
    const int64_t line = index / plan.b.size;
    const int64_t matrix = line < plan.a.size ? 0 : line / plan.a.size;
    const int64_t row = line - matrix * plan.a.size;
    const int64_t column = index - line * plan.b.size;
    const iso_dim at = iso_layout_offsets(&plan.batch, BATCH_OPERANDS, matrix);
    const int64_t offset = at.strides[BATCH_C] + row * plan.a.c_stride + column * plan.b.c_stride;
    const int64_t bias =
        at.strides[BATCH_BIAS] + row * plan.a.bias_stride + column * plan.b.bias_stride;
    const bool narrows = sizeof(Sum) == 4 && plan.c_dtype != ISO_F32;
    char *to = (char *)plan.c + offset * (narrows ? 2 : (int)sizeof(Sum));
    if (plan.b.c_stride != 1 || (uintptr_t)to & (narrows ? 7 : 15) || (narrows && WIDTH < 4)) {
        NO_UNROLL
        for (int i = 0; i < WIDTH; i++)
            store_result(plan, offset + i * plan.b.c_stride, bias + i * plan.b.bias_stride,
                         shift_in(sums, Sum(0)));
        return;
    }
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        sums.v[i] = v_canonical(with_bias(plan, bias + i * plan.b.bias_stride, sums.v[i]));
    if constexpr (WIDTH == 4) {
        if (narrows) {
            *(pack<uint32_t, 2> *)to = {{half_pack_canonical(plan.c_dtype, sums.v[0], sums.v[1]),
                                         half_pack_canonical(plan.c_dtype, sums.v[2], sums.v[3])}};
            return;
        }
    }
    store_global((pack<Sum, WIDTH> *)to, sums);
}

template <class Sum, int WIDTH> DEVICE void gather(const gpu_gather_args &args)
{
    SHARED pack<Sum, WIDTH> totals[GPU_THREADS];
    const uint32_t across = GPU_THREADS >> args.slice_bits;
    const uint32_t slice = (thread_id() << args.slice_bits) / GPU_THREADS;
    const int64_t index =
        ((args.first + block_id()) * across + (thread_id() & (across - 1))) * WIDTH;
    pack<Sum, WIDTH> sums = {};
    if (index < args.count)
        sums = tree<Sum, WIDTH>{args, (Sum *)args.sums + index}.of_slice(slice * args.leaves);
    for (uint32_t size = 1; size * across < GPU_THREADS; size *= 2) {
        if ((slice & (2 * size - 1)) == size)
            totals[thread_id()] = sums;
        barrier();
        if (!(slice & (2 * size - 1)))
            sums = sums + totals[thread_id() + size * across];
    }
    if (index < args.count && !slice)
        store_results(args.plan, index, sums);
}

KERNEL(matmul_gather_F32, gpu_gather_args, 4) { gather<float, 1>(args); }
KERNEL(matmul_gather_vectors_F32, gpu_gather_args, 4) { gather<float, 4>(args); }
KERNEL(matmul_gather_F64, gpu_gather_args, 4) { gather<double, 1>(args); }
KERNEL(matmul_gather_vectors_F64, gpu_gather_args, 4) { gather<double, 2>(args); }
