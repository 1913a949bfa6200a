/* Attention's gradients on any GPU, one for each launch. For dq and dmask, a tile's own rows are
 * queries, and the other rows are keys. For dk and dv it is the reverse. */
#pragma once

#include "ops/attention/gpu/products.h"

using record = attention_record<real>;

struct backward_stage : stage {
    record records[COLUMNS];
    int64_t mask_at[COLUMNS], out_at[ROWS];
};

DEVICE real delta_of(const gpu_attention_args &args, int64_t batch, int64_t head, int64_t query)
{
    const iso_attention_view &y = args.plan.y;
    const iso_attention_view &dy = args.dy;
    const int32_t size = args.plan.value_size;
    const int64_t y_at = attention_offset(&y, batch, head, query);
    const int64_t dy_at = attention_offset(&dy, batch, head, query);
    real delta = 0;
    if (REAL_BITS == 32 && iso_is_half(y.dtype) && moves_in_eights(&y, size) &&
        moves_in_eights(&dy, size)) {
        UNROLL_FOUR
        for (int32_t d = 0; d < size; d += 8) {
            const auto a = *(const bytes16 *)((const uint16_t *)dy.data + dy_at + d);
            const auto b = *(const bytes16 *)((const uint16_t *)y.data + y_at + d);
            UNROLL
            for (int i = 0; i < 4; i++) {
                delta = v_fma((real)half_first(y.dtype, a.v[i]), (real)half_first(y.dtype, b.v[i]),
                              delta);
                delta = v_fma((real)half_second(y.dtype, a.v[i]),
                              (real)half_second(y.dtype, b.v[i]), delta);
            }
        }
    } else {
        NO_UNROLL
        for (int32_t d = 0; d < size; d++)
            delta = v_fma(value_at<real>(dy, dy_at + d * dy.column),
                          value_at<real>(y, y_at + d * y.column), delta);
    }
    if (args.dlse.data)
        delta -= ((const real *)args.dlse.data)[attention_offset(&args.dlse, batch, head, query)];
    return delta;
}

DEVICE void make_records(const gpu_attention_args &args)
{
    const iso_attention_plan &plan = args.plan;
    for (int64_t i = (int64_t)block_id() * GPU_THREADS + thread_id(); i < args.items;
         i += (int64_t)args.blocks * GPU_THREADS) {
        const int64_t query = i % plan.queries;
        const int64_t head = i / plan.queries % plan.heads;
        const int64_t batch = i / plan.queries / plan.heads;
        const gpu_extent extent = extent_of(args, sequence_of(args, batch), batch, head, query);
        const real lse =
            ((const real *)plan.lse.data)[attention_offset(&plan.lse, batch, head, query)];
        ((record *)args.records)[i] = {R(attention_top_of_lse)(by_steps(plan), lse),
                                       delta_of(args, batch, head, query), extent.first,
                                       marked_end(extent)};
    }
}

/* Each of these fills entry thread_id() of the offsets `at`, which are own_at or other_at. */
template <int COUNT>
DEVICE void place_query(backward_stage &s, int64_t (&at)[2][COUNT], const gpu_attention_args &args,
                        int64_t batch, int64_t head, int64_t query)
{
    const iso_attention_plan &plan = args.plan;
    const uint32_t t = thread_id();
    const bool exists = query < plan.queries;
    at[0][t] = exists ? attention_offset(&plan.q, batch, head, query) : ABSENT;
    at[1][t] = exists ? attention_offset(&args.dy, batch, head, query) : ABSENT;
    s.mask_at[t] = exists ? attention_offset(&plan.mask, batch, head, query) : 0;
    s.records[t] = {0, 0, INT32_MAX, 0};
    if (exists)
        s.records[t] = ((const record *)args.records)[record_index(plan, batch, head, query)];
}

template <int COUNT>
DEVICE void place_key(int64_t (&at)[2][COUNT], const iso_attention_plan &plan, gpu_extent keys,
                      int64_t batch, int64_t key_head, int32_t slot)
{
    const bool exists = holds(keys, slot);
    at[0][thread_id()] = exists ? attention_offset(&plan.k, batch, key_head, slot) : ABSENT;
    at[1][thread_id()] = exists ? attention_offset(&plan.v, batch, key_head, slot) : ABSENT;
}

/* Fills s.weights with each pair's probability for dv, and otherwise with its logit's gradient. The
 * pairs' keys start at slot `at`. */
DEVICE void weigh_pairs(backward_stage &s, const gpu_attention_args &args, bool own_keys,
                        int32_t at, bool live)
{
    const iso_attention_plan &plan = args.plan;
    tile scores = {};
    tile slopes = {};
    NO_UNROLL
    for (int which = args.gradient == GPU_DV ? 0 : 1; which >= 0; which--) {
        const iso_attention_view &of_query = which ? args.dy : plan.q;
        const iso_attention_view &of_key = which ? plan.v : plan.k;
        slopes = scores;
        scores = scores_of(s, plan, own_keys ? of_key : of_query, own_keys ? of_query : of_key,
                           which, which ? plan.value_size : plan.size, live);
    }
    NO_UNROLL
    for (int n = 0; n < HELD && live; n++) {
        const int query = own_keys ? column_of(n) : row_of(n);
        const int32_t slot = at + (own_keys ? row_of(n) : column_of(n));
        const record &of = s.records[query];
        const gpu_extent extent = extent_of_marked(of.first, of.end);
        real logit = scores.v[0];
        real weight = HIDDEN;
        if (holds(extent, slot) &&
            make_logit(plan, extent.plain, s.mask_at[query] + slot * plan.mask.column, logit)) {
            weight = R(attention_probability)(by_steps(plan), logit, of.top);
            weight = args.gradient == GPU_DV ? weight : weight * (slopes.v[0] - of.delta);
            weight = args.gradient == GPU_DMASK ? weight : factor_of(plan, weight);
        }
        weight_at(s, n) = weight;
        rotate(scores, 0);
        rotate(slopes, 0);
    }
}

struct backward_item {
    int64_t batch, key_head, first_row;
    int32_t first_column;
    bool own_keys;
};

DEVICE void place_own_rows(backward_stage &s, const gpu_attention_args &args,
                           const backward_item &item, const iso_attention_sequence &sequence)
{
    const iso_attention_plan &plan = args.plan;
    const int64_t row = item.first_row + thread_id();
    const int64_t index = item.own_keys ? row : row / args.group;
    const int64_t head =
        item.own_keys ? item.key_head : item.key_head * args.group + row % args.group;
    if (item.own_keys)
        place_key(s.own_at, plan, {sequence.keys.first, sequence.keys.end, 0}, item.batch, head,
                  (int32_t)index);
    else
        place_query(s, s.own_at, args, item.batch, head, index);
    s.out_at[thread_id()] =
        index < (item.own_keys ? plan.slots : plan.queries)
            ? attention_offset(&args.outputs[args.gradient], item.batch, head, index)
            : ABSENT;
}

/* Gives false if no pair is seen. */
DEVICE bool place_other_rows(backward_stage &s, const gpu_attention_args &args,
                             const backward_item &item, gpu_extent others, int64_t head, int32_t at)
{
    const uint32_t t = thread_id();
    bool meets = !item.own_keys;
    barrier();
    if (t < COLUMNS && item.own_keys) {
        place_query(s, s.other_at, args, item.batch, item.key_head * args.group + head, at + t);
        const gpu_extent extent = extent_of_marked(s.records[t].first, s.records[t].end);
        meets = extent.first < item.first_row + ROWS && extent.end > item.first_row;
    } else if (t < COLUMNS) {
        place_key(s.other_at, args.plan, others, item.batch, item.key_head, at + (int32_t)t);
    }
    return any_in_block(s, meets);
}

/* The other rows that the item's own may meet. */
DEVICE gpu_extent others_of(const backward_stage &s, const gpu_attention_args &args,
                            const backward_item &item, const iso_attention_sequence &sequence)
{
    if (item.own_keys)
        return queries_of(args.plan, sequence, (int32_t)item.first_row,
                          (int32_t)item.first_row + ROWS);
    gpu_extent keys = no_extent();
    NO_UNROLL
    for (int row = 0; row < ROWS; row++)
        keys = joined(keys, extent_of_marked(s.records[row].first, s.records[row].end));
    if (args.gradient != GPU_DMASK)
        return keys;
    return {greatest(keys.first, item.first_column), least(keys.end, item.first_column + COLUMNS),
            0};
}

/* Adds the other rows from `at` to the chains. For dmask, the weights are the result. */
DEVICE void meet_others(backward_stage &s, const gpu_attention_args &args,
                        const backward_item &item, const right_factor &right, gpu_extent others,
                        int32_t at, tile &chain)
{
    const bool live = s.out_at[row_of(0)] != ABSENT;
    weigh_pairs(s, args, item.own_keys, item.own_keys ? (int32_t)item.first_row : at, live);
    if (args.gradient != GPU_DMASK) {
        add_weighted(s, args.plan, right, others.first - at, others.end - at, live, chain);
    } else if (live) {
        UNROLL
        for (int n = 0; n < HELD; n++)
            chain.v[n] = weight_at(s, n);
    }
}

DEVICE void make_gradient(backward_stage &s, const gpu_attention_args &args,
                          const backward_item &item, int32_t size)
{
    const iso_attention_plan &plan = args.plan;
    const iso_attention_sequence sequence = sequence_of(args, item.batch);
    barrier();
    if (thread_id() < ROWS)
        place_own_rows(s, args, item, sequence);
    barrier();
    const output_tile out = {args.outputs[args.gradient], s.out_at, size, item.first_column};
    if (args.alarms && !out.has_nan(s))
        return;

    const gpu_extent others = others_of(s, args, item, sequence);
    const bool of_mask = args.gradient == GPU_DMASK;
    const int32_t origin = item.own_keys || of_mask ? 0 : origin_of(sequence);
    const bool of_v = args.gradient == GPU_DV;
    const iso_attention_view &scored = item.own_keys ? plan.q : plan.k;
    const right_factor right = {of_v ? args.dy : scored, s.other_at[of_v], size, item.first_column,
                                false};
    tile total = {};
    tile chain = {};
    for (int64_t head = 0; head < (item.own_keys ? args.group : 1); head++) {
        for (int32_t at = first_block(others, origin, COLUMNS); at < others.end; at += COLUMNS) {
            if (place_other_rows(s, args, item, others, head, at)) {
                meet_others(s, args, item, right, others, at, chain);
            }
            if (at + COLUMNS < others.end && (at + COLUMNS - origin) % ATTENTION_SEGMENT)
                continue;
            UNROLL
            for (int n = 0; n < HELD; n++)
                total.v[n] += chain.v[n];
            chain = {};
        }
    }
    UNROLL
    for (real &value : total.v)
        value = R(attention_output)(value, of_v || of_mask ? 1 : (real)plan.scale);
    out.store(total);
}

DEVICE void backward(const gpu_attention_args &args)
{
    SHARED backward_stage s;
    if (!has_work(s, args))
        return;
    const iso_attention_plan &plan = args.plan;
    const bool own_keys = args.gradient == GPU_DK || args.gradient == GPU_DV;
    const int32_t size = args.gradient == GPU_DMASK ? plan.slots
                         : args.gradient == GPU_DV  ? plan.value_size
                                                    : plan.size;
    const int32_t across = (size + COLUMNS - 1) / COLUMNS;
    for (int64_t i = block_id(); i < args.items; i += args.blocks) {
        const int64_t matrix = i / across / args.tiles;
        const int64_t index = i / across % args.tiles;
        const backward_item item = {matrix / plan.key_heads, matrix % plan.key_heads,
                                    (own_keys ? index : args.tiles - 1 - index) * ROWS,
                                    (int32_t)(i % across) * COLUMNS, own_keys};
        make_gradient(s, args, item, size);
    }
}
