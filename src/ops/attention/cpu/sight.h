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

/* The mask's values for the keys in `seen`, which is not empty. False gives HIDDEN, and true 0. */
static void read_mask(real *restrict to, const block *b, const query *q, span seen)
{
    const iso_attention_view *mask = &b->keys.plan->mask;
    const int count = seen.to - seen.from;
    const void *from = address_of(mask, mask_offset(b, q, seen));
    vreal line[BLOCK / WIDTH];
    if (mask->column != 1 || iso_is_half(mask->dtype)) {
        if (mask->dtype == ISO_BOOL)
            copy_each((char *)line, 1, from, mask->column, count, 1);
        else
            read_matrix((real *)line, 0, view_rows(mask, mask_offset(b, q, seen), 1, count));
        from = line;
    }
    if (mask->dtype == ISO_BOOL) {
        const __typeof__(v_uint(0)[0]) hidden = REAL(SIGN) | REAL(EXPONENT);
        for (int j = 0; j < count; j++) {
            const __auto_type bits = hidden * (((const uint8_t *)from)[j] == 0);
            memcpy(to + j, &bits, sizeof bits);
        }
    } else if (mask->dtype == ISO_F64 || REAL_BITS == 32) {
        memcpy(to, from, (size_t)count * sizeof(real));
    } else {
        for (int j = 0; j < count; j++)
            to[j] = ((const float *)from)[j];
    }
}

/* What is added to a query's scores: the mask's values or zeros, and HIDDEN. */
static void fill_bias(real *bias, const block *b, const query *q, span keys)
{
    const iso_attention_view *mask = &b->keys.plan->mask;
    const span seen = seen_in(b, q);
    for (int j = keys.from; seen.to - seen.from < keys.to - keys.from && j < keys.to; j += WIDTH)
        store(bias + j, v_real(HIDDEN));
    if (seen.from == seen.to)
        return;
    if (mask->data)
        read_mask(bias + seen.from, b, q, seen);
    else
        clear(bias + seen.from, seen.to - seen.from);
    const real least = least_shown(mask->dtype);
    for (int j = keys.from; mask->data && mask->dtype != ISO_BOOL && j < keys.to; j += WIDTH)
        store(bias + j, v_select(v_less(load(bias + j), least), v_real(HIDDEN), load(bias + j)));
    for (int j = seen.from; b->lacks_pages && j < seen.to; j++)
        if (b->missing[j])
            bias[j] = HIDDEN;
}

/* The heads of one query mostly share its row of the mask. */
static bool repeats(const query *queries, int64_t i)
{
    return i && !memcmp(queries + i, queries + i - 1, sizeof *queries);
}

typedef struct sight {
    span keys;        /* whole runs; `to` is 0 if the queries see none */
    span present;     /* those that the block has. The others are hidden, whatever their scores */
    const real *bias; /* a row of PITCH for each query; NULL if it would be all zeros */
    bool hides;       /* whether the bias has a HIDDEN */
} sight;

/* Leaves out the runs at either end that the bias hides from all. */
static sight sight_of_bias(const real *bias, const block *b, span keys, int count)
{
    span shown = {keys.to, 0};
    vuint any_bits = v_uint(0);
    vreal least = v_real(0);
    for (int run = keys.from; run < keys.to; run += GRAIN) {
        vuint unlike_hidden = v_uint(0);
        for (int64_t i = 0; i < count; i++) {
            UNROLL
            for (int j = 0; j < GRAIN; j += WIDTH) {
                const vreal x = load(bias + i * PITCH + run + j);
                unlike_hidden |= v_bits(x) ^ v_bits(v_real(HIDDEN));
                any_bits |= v_bits(x);
                least = v_min(x, least); /* NaN leaves it */
            }
        }
        if (v_any(v_greater(unlike_hidden, 0)))
            shown = (span){(int)min_i64(shown.from, run), run + GRAIN};
    }
    return (sight){shown,
                   {shown.from, (int)min_i64(shown.to, b->keys.count)},
                   v_any(v_greater(any_bits, 0)) ? bias : NULL,
                   v_any(v_less(least, R(attention_first_top)()))};
}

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
        for (int i = 0, own = 0; i < count; i++, shown += own) {
            const span seen = seen_in(b, queries + i);
            if (!repeats(queries, i))
                own = seen.from < seen.to ? count_shown(b, queries + i, seen) : 0;
        }
        if (!shown)
            return (sight){0};
        plain = shown == count * (keys.to - keys.from);
    }
    if (plain && !b->lacks_pages)
        return (sight){keys, keys, NULL, false};
    for (int64_t i = 0; i < count; i++) {
        real *row = bias + i * PITCH;
        if (repeats(queries, i))
            memcpy(row + keys.from, row - PITCH + keys.from,
                   (size_t)(keys.to - keys.from) * sizeof *row);
        else
            fill_bias(row, b, queries + i, keys);
    }
    return sight_of_bias(bias, b, keys, count);
}

/* Gives x, or `instead` where the bias hides the key. */
ISO_MATH vreal unless_hidden(vreal bias, vreal x, real instead)
{
    return v_select(v_less(bias, R(attention_first_top)()), v_real(instead), x);
}
