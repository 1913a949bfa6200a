/* Attention on any GPU. An item has a tile of rows, and up to COLUMNS of their values. */
#pragma once

#include "ops/attention/gpu/products.h"

struct forward_stage : stage {
    gpu_extent extents[ROWS];
    int64_t mask_at[ROWS], out_at[ROWS], lse_at[ROWS];
    real weight_sums[ROWS][ATTENTION_SUMS];
};

/* For a warp's rows. */
struct softmax_state {
    tile sums;
    real tops[WARP_ROWS], weights[WARP_ROWS];
};

DEVICE softmax_state fresh_state()
{
    softmax_state state = {};
    UNROLL
    for (real &top : state.tops)
        top = R(attention_first_top)();
    return state;
}

DEVICE real highest_in_warp(real value)
{
    using words = pack<float, sizeof(real) / 4>;
    NO_UNROLL
    for (uint32_t mask = 1; mask < 32; mask *= 2) {
        auto other = same_bits<words>(value);
        UNROLL
        for (float &word : other.v)
            word = shuffle_xor(word, mask);
        value = R(attention_higher)(value, same_bits<real>(other));
    }
    return value;
}

DEVICE void place_rows(forward_stage &s, const gpu_attention_args &args,
                       const iso_attention_sequence &sequence, int64_t batch, int64_t key_head,
                       int64_t first_row, int32_t part)
{
    const iso_attention_plan &plan = args.plan;
    const uint32_t t = thread_id();
    if (t >= ROWS)
        return;
    const int64_t query = (first_row + t) / args.group;
    const int64_t head = key_head * args.group + (first_row + t) % args.group;
    s.own_at[0][t] = s.out_at[t] = ABSENT;
    s.extents[t] = no_extent();
    if (query >= plan.queries)
        return;
    s.extents[t] = extent_of(args, sequence, batch, head, query);
    s.own_at[0][t] = attention_offset(&plan.q, batch, head, query);
    s.mask_at[t] = attention_offset(&plan.mask, batch, head, query);
    s.lse_at[t] = attention_offset(&plan.lse, batch, head, query);
    s.out_at[t] = args.parts > 1
                      ? attention_offset(&args.partials, part * plan.batch + batch, head, query)
                      : attention_offset(&plan.y, batch, head, query);
}

DEVICE void place_keys(stage &s, const iso_attention_plan &plan, gpu_extent keys, int64_t batch,
                       int64_t key_head, int32_t at)
{
    const uint32_t t = thread_id();
    barrier();
    if (t < COLUMNS) {
        const int32_t slot = at + (int32_t)t;
        const int64_t page = !holds(keys, slot) ? -1
                             : plan.page_size   ? attention_page(&plan, batch, slot)
                                                : batch;
        const int32_t row = plan.page_size ? slot % plan.page_size : slot;
        s.other_at[0][t] = page < 0 ? ABSENT : attention_offset(&plan.k, page, key_head, row);
        s.other_at[1][t] = page < 0 ? ABSENT : attention_offset(&plan.v, page, key_head, row);
    }
    barrier();
}

/* Turns a block's scores into s.weights, and brings the segment's state to the new tops. */
DEVICE void weigh(forward_stage &s, const iso_attention_plan &plan, int32_t at, tile logits,
                  softmax_state &state)
{
    const bool steps = by_steps(plan);
    uint32_t seen = 0;
    NO_UNROLL
    for (int n = 0; n < HELD; n++) {
        const int32_t slot = at + column_of(n);
        const gpu_extent extent = s.extents[row_of(n)];
        real logit = logits.v[0];
        const bool sees =
            holds(extent, slot) && s.other_at[0][column_of(n)] != ABSENT &&
            make_logit(plan, extent.plain, s.mask_at[row_of(n)] + slot * plan.mask.column, logit);
        seen |= (uint32_t)sees << n;
        rotate(logits, sees ? logit : NO_LOGIT);
    }

    real kept = 0;
    UNROLL
    for (int r = 0; r < WARP_ROWS; r++) {
        real top = state.tops[r];
        UNROLL
        for (int n = r * SPREAD; n < (r + 1) * SPREAD; n++)
            top = R(attention_higher)(top, logits.v[n]);
        top = highest_in_warp(top);
        const real keep = R(attention_weight)(steps, state.tops[r], top);
        kept = r == lane() / ATTENTION_SUMS ? keep : kept;
        state.tops[r] = top;
        UNROLL
        for (int n = r * SPREAD; n < (r + 1) * SPREAD; n++) {
            state.sums.v[n] *= keep;
            weight_at(s, n) = R(attention_weight)(steps, logits.v[n], top);
        }
    }

    warp_barrier();
    if (const int r = lane() / ATTENTION_SUMS; r < WARP_ROWS) {
        real &sum = s.weight_sums[warp() * WARP_ROWS + r][lane() % ATTENTION_SUMS];
        real next = sum * kept;
        for (int column = lane() % ATTENTION_SUMS; column < COLUMNS; column += ATTENTION_SUMS)
            next += s.weights[warp()][column].v[r];
        sum = next;
    }
    warp_barrier();
    NO_UNROLL
    for (int n = 0; n < HELD; n++)
        weight_at(s, n) = seen >> n & 1 ? factor_of(plan, weight_at(s, n)) : HIDDEN;
}

DEVICE void clear_weight_sums(forward_stage &s)
{
    if (lane() < WARP_ROWS * ATTENTION_SUMS)
        s.weight_sums[warp() * WARP_ROWS + lane() / ATTENTION_SUMS][lane() % ATTENTION_SUMS] = 0;
}

DEVICE void merge_segment(forward_stage &s, bool steps, const softmax_state &segment,
                          softmax_state &total)
{
    UNROLL
    for (int r = 0; r < WARP_ROWS; r++) {
        const real *l = s.weight_sums[warp() * WARP_ROWS + r];
        const real weights = ((l[0] + l[1]) + (l[2] + l[3])) + ((l[4] + l[5]) + (l[6] + l[7]));
        const real top = R(attention_higher)(total.tops[r], segment.tops[r]);
        const real a = R(attention_weight)(steps, total.tops[r], top);
        const real b = R(attention_weight)(steps, segment.tops[r], top);
        total.tops[r] = top;
        total.weights[r] = R(attention_merged)(total.weights[r], a, weights, b);
        UNROLL
        for (int n = r * SPREAD; n < (r + 1) * SPREAD; n++)
            total.sums.v[n] = R(attention_merged)(total.sums.v[n], a, segment.sums.v[n], b);
    }
    warp_barrier();
    clear_weight_sums(s);
}

DEVICE void finish_rows(const forward_stage &s, const gpu_attention_args &args,
                        const output_tile &out, softmax_state &total)
{
    const iso_attention_plan &plan = args.plan;
    real top = 0;
    real weights = 0;
    UNROLL
    for (int r = 0; r < WARP_ROWS; r++) {
        top = r == lane() ? total.tops[r] : top;
        weights = r == lane() ? total.weights[r] : weights;
        if (args.parts > 1)
            continue;
        const real inverse = R(attention_inverse)(total.tops[r], total.weights[r]);
        UNROLL
        for (int n = r * SPREAD; n < (r + 1) * SPREAD; n++)
            total.sums.v[n] = R(attention_output)(total.sums.v[n], inverse);
    }
    out.store(total.sums);

    const int row = warp() * WARP_ROWS + lane();
    if (lane() >= WARP_ROWS || out.first_column || s.out_at[row] == ABSENT)
        return;
    if (args.parts > 1) {
        real *end = (real *)args.partials.data + s.out_at[row] + args.partials.row;
        end[-2] = top;
        end[-1] = weights;
    } else if (plan.lse.data) {
        ((real *)plan.lse.data)[s.lse_at[row]] = R(attention_lse)(by_steps(plan), top, weights);
    }
}

DEVICE void forward_item(forward_stage &s, const gpu_attention_args &args, int64_t item)
{
    const iso_attention_plan &plan = args.plan;
    const int32_t first_column = plan.value_size > COLUMNS ? (int32_t)(item % 2) * COLUMNS : 0;
    item = plan.value_size > COLUMNS ? item / 2 : item;
    const int64_t first_row = (args.tiles - 1 - item % args.tiles) * ROWS;
    const int64_t key_head = item / args.tiles % plan.key_heads;
    const int64_t batch = item / args.tiles / plan.key_heads % plan.batch;
    const auto part = (int32_t)(item / args.tiles / plan.key_heads / plan.batch);
    const iso_attention_sequence sequence = sequence_of(args, batch);
    const int32_t origin = origin_of(sequence);

    barrier();
    place_rows(s, args, sequence, batch, key_head, first_row, part);
    clear_weight_sums(s);
    barrier();
    const output_tile out = {args.parts > 1 ? args.partials : plan.y, s.out_at, plan.value_size,
                             first_column};
    if (args.alarms && !out.has_nan(s))
        return;
    gpu_extent keys = no_extent();
    NO_UNROLL
    for (const gpu_extent &extent : s.extents)
        keys = joined(keys, extent);
    keys = args.parts > 1 ? part_of(keys, origin, part) : keys;
    if (args.parts > 1 && keys.first >= keys.end)
        return;

    const bool live = s.out_at[row_of(0)] != ABSENT;
    const right_factor values = {plan.v, s.other_at[1], plan.value_size, first_column, false};
    softmax_state total = fresh_state();
    softmax_state segment = fresh_state();
    for (int32_t at = first_block(keys, origin, COLUMNS); at < keys.end; at += COLUMNS) {
        place_keys(s, plan, keys, batch, key_head, at);
        const tile scores = scores_of(s, plan, plan.q, plan.k, 0, plan.size, live);
        if (live)
            weigh(s, plan, at, scores, segment);
        add_weighted(s, plan, values, keys.first - at, keys.end - at, live, segment.sums);
        if (live &&
            (at + COLUMNS >= keys.end || (at + COLUMNS - origin) % ATTENTION_SEGMENT == 0)) {
            merge_segment(s, by_steps(plan), segment, total);
            segment = fresh_state();
        }
    }
    finish_rows(s, args, out, total);
}

DEVICE void forward(const gpu_attention_args &args)
{
    SHARED forward_stage s;
    if (!has_work(s, args))
        return;
    for (int64_t item = block_id(); item < args.items; item += args.blocks)
        forward_item(s, args, item);
}
