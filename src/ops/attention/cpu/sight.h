/* Which keys of a block a few queries see, and their logits. */
#pragma once

#include "ops/attention/cpu/products.h"

#define HIDDEN (-(real)__builtin_inf())

typedef struct query {
    iso_attention_range seen;
    int64_t mask_offset;
} query;

static query query_at(const iso_attention_plan *plan, const iso_attention_sequence *sequence,
                      int64_t batch, int64_t head, int64_t index)
{
    return (query){attention_seen(plan, sequence, index),
                   attention_offset(&plan->mask, batch, head, index)};
}

/* The first slot of the aligned run of `size` places that a slot is in. */
static int64_t aligned_slot(const iso_attention_sequence *sequence, int64_t slot, int64_t size)
{
    return slot - ((slot - sequence->start) & (size - 1));
}

/* The slot that attention_mask_has_start speaks of. */
static int32_t first_shown(const iso_attention_plan *plan, int64_t batch)
{
    const iso_attention_view *mask = &plan->mask;
    int32_t first = mask->column ? plan->slots : 0;
    for (int64_t head = 0; first && head < (mask->head ? plan->heads : 1); head++) {
        for (int64_t i = 0; first && i < (mask->row ? plan->queries : 1); i++) {
            const int64_t offset = attention_offset(mask, batch, head, i);
            for (int32_t slot = 0; slot < first; slot++)
                if (attention_mask_shows(mask, offset + slot * mask->column))
                    first = slot;
        }
    }
    return first;
}

/* A range of keys in a block, from the start of the run that the first is in. Keys are numbered
 * from there. */
typedef struct block {
    source keys;
    bool lacks_pages;
    bool missing[BLOCK]; /* if it lacks pages: the keys in those */
} block;

/* `slot` starts a block that has keys in the range. */
static void open_block(block *b, const iso_attention_plan *plan, int64_t batch, int64_t key_head,
                       iso_attention_range range, int64_t slot)
{
    const iso_attention_range part = attention_within(range, slot, slot + BLOCK);
    const int64_t first = slot + (part.first - slot) / GRAIN * GRAIN;
    b->keys =
        (source){plan, batch, key_head, first, (int)(part.end - first), part, plan->page_size > 0};
    b->lacks_pages = false;
    if (!plan->page_size)
        return;
    memset(b->missing, 0, sizeof b->missing);
    for (int64_t at = part.first, end = 0; at < part.end; at = end) {
        end = min_i64(part.end, round_up(at + 1, plan->page_size));
        if (attention_page(plan, batch, (int32_t)at) < 0) {
            memset(b->missing + (at - first), true, (size_t)(end - at));
            b->lacks_pages = true;
        }
    }
}

/* The keys of a block that a query sees, but for the mask and the pages. */
static span seen_in(const block *b, const query *q)
{
    return (span){(int)attention_clamp(q->seen.first - b->keys.first, 0, b->keys.count),
                  (int)attention_clamp(q->seen.end - b->keys.first, 0, b->keys.count)};
}

static int64_t mask_offset(const block *b, const query *q, span seen)
{
    return q->mask_offset + (b->keys.first + seen.from) * b->keys.plan->mask.column;
}

/* Of the keys in `seen`, which is not empty, how many a bool mask shows. */
static int count_shown(const block *b, const query *q, span seen)
{
    const iso_attention_view *mask = &b->keys.plan->mask;
    const uint8_t *from = (const uint8_t *)mask->data + mask_offset(b, q, seen);
    uint8_t count = 0;
    if (mask->column == 1) /* on its own, this loop is vectorized */
        for (int j = 0; j < seen.to - seen.from; j++)
            count += from[j] != 0;
    else
        for (int j = 0; j < seen.to - seen.from; j++)
            count += from[j * mask->column] != 0;
    return count;
}

/* The value that follows a float dtype's lowest. */
static real least_shown(iso_dtype dtype)
{
    return (real)(dtype == ISO_F16                      ? -0x1.ff8p15
                  : dtype == ISO_BF16                   ? -0x1.fcp127
                  : dtype == ISO_F64 && REAL_BITS == 64 ? -0x1.ffffffffffffep1023
                                                        : -0x1.fffffcp127);
}

/* What is added to a query's scores: the mask's values or zeros, and HIDDEN. */
static void fill_bias(real *bias, const block *b, const query *q, span keys)
{
    const iso_attention_view *mask = &b->keys.plan->mask;
    const span seen = seen_in(b, q);
    const int count = seen.to - seen.from;
    for (int j = keys.from; j < keys.to; j += WIDTH)
        store(bias + j, v_real(HIDDEN));
    if (!count)
        return;
    if (!mask->data) {
        clear(bias + seen.from, count);
    } else if (mask->dtype == ISO_BOOL) {
        static const real values[] = {HIDDEN, 0};
        const uint8_t *from = (const uint8_t *)mask->data + mask_offset(b, q, seen);
        for (int j = 0; j < count; j++)
            bias[seen.from + j] = values[from[j * mask->column] != 0];
    } else {
        const real least = least_shown(mask->dtype);
        vreal line[BLOCK / WIDTH];
        read_matrix((real *)line, 0, view_rows(mask, mask_offset(b, q, seen), 1, count));
        if (mask->dtype == ISO_F64 || REAL_BITS == 32)
            memcpy(bias + seen.from, line, (size_t)count * sizeof(real));
        else
            for (int j = 0; j < count; j++)
                bias[seen.from + j] = ((const float *)line)[j];
        for (int j = keys.from; j < keys.to; j += WIDTH)
            store(bias + j,
                  v_select(v_less(load(bias + j), least), v_real(HIDDEN), load(bias + j)));
    }
    for (int j = seen.from; b->lacks_pages && j < seen.to; j++)
        if (b->missing[j])
            bias[j] = HIDDEN;
}

typedef struct sight {
    span keys;        /* whole runs; empty if the queries see none */
    span present;     /* those that the block has. The others are hidden, whatever their scores */
    const real *bias; /* a row of PITCH for each query; NULL if it would be all zeros */
    bool hides;       /* whether the bias has a HIDDEN */
} sight;

/* The queries are in ascending order. */
static sight look(real *bias, const block *b, const query *queries, int count)
{
    const iso_attention_view *mask = &b->keys.plan->mask;
    const span first = seen_in(b, queries);
    const span last = seen_in(b, queries + count - 1);
    const span keys = {first.from / GRAIN * GRAIN, (int)round_up(last.to, GRAIN)};
    if (first.from >= last.to)
        return (sight){0};
    bool plain = !mask->data && last.from == keys.from && first.to == keys.to;
    if (mask->data && mask->dtype == ISO_BOOL) {
        int shown = 0;
        for (const query *q = queries; q < queries + count; q++) {
            const span seen = seen_in(b, q);
            shown += seen.from < seen.to ? count_shown(b, q, seen) : 0;
        }
        if (!shown)
            return (sight){0};
        plain = shown == count * (keys.to - keys.from);
    }
    if (plain && !b->lacks_pages)
        return (sight){keys, keys, NULL, false};
    vreal most = v_real(HIDDEN);
    vreal least = v_real(0);
    for (int64_t i = 0; i < count; i++) {
        fill_bias(bias + i * PITCH, b, queries + i, keys);
        for (int j = keys.from; j < keys.to; j += WIDTH) {
            const vreal x = v_min(load(bias + i * PITCH + j), 0); /* NaN gives 0 */
            most = v_max(most, x);
            least = v_min(least, x);
        }
    }
    if (!v_any(v_greater(most, HIDDEN)))
        return (sight){0};
    return (sight){keys,
                   {keys.from, (int)min_i64(keys.to, b->keys.count)},
                   bias,
                   v_any(v_less(least, R(attention_first_top)()))};
}

/* Gives x, or `instead` where the bias hides the key. */
ISO_MATH vreal unless_hidden(vreal bias, vreal x, real instead)
{
    return v_select(v_less(bias, R(attention_first_top)()), v_real(instead), x);
}
