/* Merges the partial sums of a query's segments. A block takes a query, and a thread a column.
 *
 * A short call spends much of its time here, and all of that in waiting. So the loads of many
 * segments overlap, and their weights are made side by side. */
#pragma once

#include "ops/attention/gpu/rows.h"

#include "math/real.h"

static_assert((int)ATTENTION_MAX_SIZE <= (int)GPU_THREADS, "each column has a thread");

template <int AT_ONCE> struct merge_stage {
    real tops[AT_ONCE];
    /* For each segment: the weights of the total and of its sums, its sum of weights, the new top.
     */
    pack<real, 4> steps[AT_ONCE];
};

/* The partial sums are few enough to count in 32 bits. */
template <int AT_ONCE, class Wait>
DEVICE void merge_query(merge_stage<AT_ONCE> &s, const gpu_attention_args &args, uint32_t index,
                        Wait wait)
{
    const iso_attention_plan &plan = args.plan;
    const bool tensor_core = REAL_BITS == 32 && plan.tensor_core;
    const uint32_t query = index % (uint32_t)plan.queries;
    const uint32_t head = index / (uint32_t)plan.queries % (uint32_t)plan.heads;
    const uint32_t batch = index / (uint32_t)plan.queries / (uint32_t)plan.heads;
    const iso_attention_sequence sequence = sequence_of(args, batch);
    const gpu_extent extent = extent_of(args, sequence, batch, head, query);
    const int32_t origin = origin_of(sequence);
    const int32_t first = extent.end ? (extent.first - origin) / ATTENTION_SEGMENT : 0;
    const int32_t end = extent.end ? (extent.end - 1 - origin) / ATTENTION_SEGMENT + 1 : 0;
    const auto t = (int32_t)thread_id();
    const int64_t stride = plan.batch * args.partials.batch;
    const real *row = (const real *)args.partials.data + index * args.partials.row;
    real top = R(attention_first_top)();
    real weights = 0;
    real total = 0;
    wait();
    for (int32_t at = first; at < end; at += AT_ONCE) {
        const int32_t count = least<int32_t>(end - at, AT_ONCE);
        pack<real, 2> mine = {{R(attention_first_top)(), 0}};
        if (t < count)
            mine = *(const pack<real, 2> *)&row[(at + t) * stride + args.partials.row - 2];
        real sums[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            sums[i] = i < count && t < plan.value_size ? row[(at + i) * stride + t] : 0;

        barrier();
        if (t < AT_ONCE)
            s.tops[t] = mine.v[0];
        barrier();
        if (t < AT_ONCE) {
            real before = top;
            for (int i = 0; i < t; i++)
                before = R(attention_higher)(before, s.tops[i]);
            top = R(attention_higher)(before, mine.v[0]);
            s.steps[t] = {{R(attention_weight)(tensor_core, before, top),
                           R(attention_weight)(tensor_core, mine.v[0], top), mine.v[1], top}};
        }
        barrier();
        /* Past the count, a step adds 0 to 1 times the total. */
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const pack<real, 4> step = s.steps[i];
            total = R(attention_merged)(total, step.v[0], sums[i], step.v[1]);
            weights = R(attention_merged)(weights, step.v[0], step.v[2], step.v[1]);
            top = step.v[3];
        }
    }
    if (t < plan.value_size)
        store_at(plan.y, attention_offset(&plan.y, batch, head, query) + t * plan.y.column,
                 R(attention_output)(total, R(attention_inverse)(top, weights)));
    if (t == GPU_THREADS - 1 && plan.lse.data)
        ((real *)plan.lse.data)[attention_offset(&plan.lse, batch, head, query)] =
            R(attention_lse)(tensor_core, top, weights);
}

/* It reads no partial sum, and writes nothing, before it calls `wait`. */
template <int AT_ONCE, class Wait> DEVICE void merge(const gpu_attention_args &args, Wait wait)
{
    SHARED merge_stage<AT_ONCE> s;
    for (uint32_t index = block_id(); index < args.items; index += args.blocks)
        merge_query(s, args, index, wait);
}
