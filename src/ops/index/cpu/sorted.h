/* Sums each segment and adds it to its slot, a column at a time or by rows. The includer defines
 * what math/sum.h asks for.
 *
 * A pairwise sum is kept as a stack, with one entry for each set bit of the count so far. */
#pragma once

#include "ops/index/cpu/rows.h"

ISO_MATH int64_t segment_end(const iso_index_plan *plan, const index_share *share, int64_t at)
{
    const int64_t slot = key_slot(plan, share->keys[at]);
    do
        at++;
    while (at < share->end && key_slot(plan, share->keys[at]) == slot);
    return at;
}

ISO_MATH sum value_of(iso_dtype dtype, const iso_index_plan *plan, const char *values, uint64_t key)
{
    return element(dtype, values, key_position(plan, key) * plan->position_stride);
}

ISO_MATH sum segment_sum(iso_dtype dtype, const iso_index_plan *plan, const char *values,
                         const uint64_t *keys, int64_t count)
{
    sum stack[LEVELS];
    int depth = 0;
    int64_t at = 0;
    for (; at + 4 <= count; at += 4) {
        sum terms[4];
        UNROLL
        for (int i = 0; i < 4; i++)
            terms[i] = value_of(dtype, plan, values, keys[at + i]);
        sum total = (terms[0] + terms[1]) + (terms[2] + terms[3]);
        for (int64_t carry = at / 4; carry & 1; carry >>= 1)
            total += stack[--depth];
        stack[depth++] = total;
    }
    sum total = (sum)-0.0;
    for (; at < count; at++) /* up to three values are summed pairwise by adding them in turn */
        total += value_of(dtype, plan, values, keys[at]);
    while (depth)
        total += stack[--depth];
    return total;
}

/* Some segments, listed by their length, so that the loops over them can be predicted. */
enum { LENGTHS = 4, LISTED = 512 };

typedef struct segments {
    int counts[LENGTHS]; /* of those with 1, 2, 3, and more keys */
    struct {
        uint32_t begin, length;
    } lists[LENGTHS][LISTED];
} segments;

/* Lists those from key `at` on, and gives their end. It asks for the first column's elements. */
static int64_t list_segments(segments *s, const iso_index_plan *plan, const index_share *share,
                             int64_t at, const cursor *first)
{
    const int64_t size = dtype_bytes(plan->dtype);
    memset(s->counts, 0, sizeof s->counts);
    for (int listed = 0; listed < LISTED && at < share->end; listed++) {
        const uint64_t key = share->keys[at];
        prefetch_bytes(plan->columns.y, (first->y + key_slot(plan, key) * plan->slot_stride) * size,
                       1);
        const int64_t end = segment_end(plan, share, at);
        for (int64_t i = at; i < min_i64(end, at + KEYS_AHEAD); i++)
            prefetch_bytes(
                plan->columns.x,
                (first->x + key_position(plan, share->keys[i]) * plan->position_stride) * size, 1);
        const int64_t list = min_i64(end - at, LENGTHS) - 1;
        s->lists[list][s->counts[list]].begin = (uint32_t)at;
        s->lists[list][s->counts[list]++].length = (uint32_t)(end - at);
        at = end;
    }
    return at;
}

ISO_MATH void add_listed(iso_dtype dtype, const iso_index_plan *plan, const uint64_t *keys,
                         const segments *s, char *x, const char *values)
{
    UNROLL
    for (int list = 0; list < LENGTHS; list++) {
        for (int i = 0, count = s->counts[list]; i < count; i++) {
            const uint64_t *own = keys + s->lists[list][i].begin;
            const int64_t length =
                list < LENGTHS - 1 ? list + 1 : (int64_t)s->lists[list][i].length;
            add_to_element(dtype, x, key_slot(plan, *own) * plan->slot_stride,
                           segment_sum(dtype, plan, values, own, length));
        }
    }
}

ISO_MATH void add_columns(iso_dtype dtype, const iso_index_plan *given, const index_share *share)
{
    const iso_index_plan plan = *given;
    const int64_t size = dtype_bytes(dtype);
    const cursor first = cursor_at(&given->columns, share->first_column);
    segments s;
    for (int64_t at = share->begin; at < share->end;) {
        at = list_segments(&s, given, share, at, &first);
        cursor c = first;
        for (int64_t column = 0; column < share->columns; column++, cursor_advance(&c, 1))
            add_listed(dtype, &plan, share->keys, &s, (char *)plan.columns.y + c.y * size,
                       (const char *)plan.columns.x + c.x * size);
    }
}

static void add_sorted(const iso_index_plan *plan, const index_share *share)
{
    if (share->by_rows)
        add_rows(plan, share);
    else if (is_narrow(plan->dtype))
        add_columns(plan->dtype, plan, share);
    else
        add_columns(iso_unsigned_of(sizeof(sum)), plan, share);
}
