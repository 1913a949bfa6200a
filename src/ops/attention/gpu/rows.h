/* Which query a row is, which keys it sees, and how its values are read and written. */
#pragma once

#include "gpu/kernels/elements.h"
#include "ops/attention/formulas.h"
#include "ops/attention/gpu/arguments.h"

#define UNROLL_FOUR _Pragma("unroll 4")

template <class T> DEVICE T least(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T greatest(T a, T b) { return a > b ? a : b; }

/* All that the gradients need to know of a query. `end` is complemented if it is not plain. */
template <class Real> struct alignas(16) attention_record {
    Real top, delta;
    int32_t first, end;
};

DEVICE int32_t marked_end(gpu_extent extent) { return extent.plain ? extent.end : ~extent.end; }

DEVICE gpu_extent extent_of_marked(int32_t first, int32_t end)
{
    return {first, end < 0 ? ~end : end, end >= 0};
}

DEVICE bool holds(gpu_extent extent, int32_t slot)
{
    return slot >= extent.first && slot < extent.end;
}

/* An empty extent starts at INT32_MAX and ends at 0, so this needs no test for one. */
DEVICE gpu_extent joined(gpu_extent a, gpu_extent b)
{
    return {least(a.first, b.first), greatest(a.end, b.end), 0};
}

DEVICE gpu_extent no_extent() { return {INT32_MAX, 0, 1}; }

DEVICE iso_attention_sequence sequence_of(const gpu_attention_args &args, int64_t batch)
{
    const int32_t shown =
        args.first_shown ? args.first_shown[args.mask_batches > 1 ? batch : 0].first : 0;
    return attention_sequence(&args.plan, batch, shown == INT32_MAX ? 0 : shown);
}

/* The slot where the first segment that has a key starts. It may be negative. */
DEVICE int32_t origin_of(const iso_attention_sequence &sequence)
{
    const int32_t first = sequence.keys.first;
    return first - (int32_t)((uint64_t)(first - sequence.start) % ATTENTION_SEGMENT);
}

DEVICE gpu_extent extent_of(const gpu_attention_args &args, const iso_attention_sequence &sequence,
                            int64_t batch, int64_t head, int64_t query)
{
    const iso_attention_range seen = attention_seen(&args.plan, &sequence, query);
    gpu_extent extent = {seen.first, seen.end, 1};
    if (args.mask_rows) {
        const int64_t matrix = (args.mask_batches > 1 ? batch : 0) * args.mask_heads +
                               (args.mask_heads > 1 ? head : 0);
        const gpu_extent row =
            args.mask_rows[matrix * args.mask_queries + (args.mask_queries > 1 ? query : 0)];
        extent = {greatest(seen.first, row.first), least(seen.end, row.end), row.plain};
    }
    return extent.first < extent.end ? extent : no_extent();
}

/* Where the aligned run of `length` that has the extent's first starts. If it is empty, its end. */
DEVICE int32_t first_block(gpu_extent extent, int32_t origin, int32_t length)
{
    return extent.first < extent.end ? extent.first - (extent.first - origin) % length : extent.end;
}

/* What lies in one segment. */
DEVICE gpu_extent part_of(gpu_extent extent, int32_t origin, int32_t part)
{
    const int32_t first = origin + part * ATTENTION_SEGMENT;
    return {greatest(extent.first, first), least(extent.end, first + ATTENTION_SEGMENT), 0};
}

/* The queries that may see a slot from `first` up to `end`, whatever the mask. */
DEVICE gpu_extent queries_of(const iso_attention_plan &plan, const iso_attention_sequence &sequence,
                             int32_t first, int32_t end)
{
    const iso_attention_range keys = attention_within(sequence.keys, first, end);
    const int64_t reach = plan.window < ATTENTION_FAR ? plan.window : 4 * ATTENTION_FAR;
    const iso_attention_range queries = attention_within(
        {0, plan.queries}, keys.first - sequence.own - (plan.causal ? 0 : reach - 1),
        keys.end - 1 - sequence.own + reach);
    const bool any = keys.first < keys.end && queries.first < queries.end;
    return any ? gpu_extent{queries.first, queries.end, 0} : no_extent();
}

DEVICE int64_t record_index(const iso_attention_plan &plan, int64_t batch, int64_t head,
                            int64_t query)
{
    return (batch * plan.heads + head) * plan.queries + query;
}

template <class Real> DEVICE Real value_at(const iso_attention_view &view, int64_t offset)
{
    if (sizeof(Real) == 8 && view.dtype == ISO_F64)
        return (Real)((const double *)view.data)[offset];
    if (view.dtype == ISO_F32)
        return ((const float *)view.data)[offset];
    return half_first(view.dtype, ((const uint16_t *)view.data)[offset]);
}

DEVICE void store_at(const iso_attention_view &view, int64_t offset, double value)
{
    ((double *)view.data)[offset] = v_canonical(value);
}

DEVICE void store_at(const iso_attention_view &view, int64_t offset, float value)
{
    if (view.dtype == ISO_F32)
        ((float *)view.data)[offset] = v_canonical(value);
    else
        ((uint16_t *)view.data)[offset] = (uint16_t)half_pack_canonical(view.dtype, value, 0);
}
