/* Adds up the terms of the Rows engine, or takes their maximum, in the order that runtime/rows.h
 * asks. */
#pragma once

#include "cpu/kernels/rows.h"
#include "lanes/sums.h"
#include "math/floats.h"

typedef struct total_kind {
    iso_row_total total;
    bool is_float;
    int size; /* of a lane, in bytes */
} total_kind;

ISO_MATH vf32 total_identity(total_kind kind)
{
    const float value = !kind.is_float ? 0 : kind.total == ROW_SUM ? -0.0F : -__builtin_inff();
    return kind.size == 4 ? v_splat_f32(value) : (vf32)v_splat_f64(value);
}

/* Lane by lane. In a maximum of floats, only a may be NaN. */
ISO_MATH vf32 total_combine(total_kind kind, vf32 a, vf32 b)
{
    const bool adds = kind.total == ROW_SUM;
    if (kind.is_float && kind.size == 4)
        return adds ? a + b : v_at_least(a, b);
    if (kind.is_float)
        return (vf32)(adds ? (vf64)a + (vf64)b : v_at_least((vf64)a, (vf64)b));
    if (kind.size == 4)
        return (vf32)(adds ? (vu32)a + (vu32)b : v_max((vu32)a, (vu32)b));
    return (vf32)(adds ? (vu64)a + (vu64)b : v_max((vu64)a, (vu64)b));
}

/* Combines neighbouring lanes: those of a, and then those of b. */
ISO_MATH vf32 total_pairs(total_kind kind, vf32 a, vf32 b)
{
    if (kind.is_float && kind.size == 4 && kind.total == ROW_SUM)
        return v_pair_sums(a, b);
    const uint32_t words = (uint32_t)kind.size / 4;
    const vu32 word = v_lane_numbers();
    const vmask odd = v_equal(word & words, words);
    const vf32 mixed =
        total_combine(kind, v_select(odd, b, a), v_pick(v_select(odd, a, b), word ^ words));
    return v_pick(mixed,
                  word / words * 2 * words % LANES + word / (LANES / 2) * words + word % words);
}

ISO_MATH bool total_has_order(total_kind kind) { return kind.is_float && kind.total == ROW_SUM; }

/* The totals of two equal stretches of a line, which follow each other. Along a row, each lane then
 * has the total of its share of both. */
ISO_MATH vf32 total_join(total_kind kind, bool along, vf32 earlier, vf32 later)
{
    return along && total_has_order(kind) ? total_pairs(kind, earlier, later)
                                          : total_combine(kind, earlier, later);
}

/* Of 1, 2, 4 or 8 terms. */
ISO_MATH vf32 total_of_terms(total_kind kind, bool along, const vf32 *terms, int count)
{
#ifdef LANES_EIGHT_SUMS
    if (along && total_has_order(kind) && kind.size == 4 && count == 8)
        return v_eight_sums(terms);
#endif
    vf32 v[ROW_BLOCK];
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] = terms[i];
    if (kind.is_float && kind.total == ROW_MAX) {
        vf32 total = total_identity(kind);
        UNROLL
        for (int i = 0; i < count; i++)
            total = total_combine(kind, v[i], total);
        return total;
    }
    UNROLL
    for (int i = 0; i < count - 1; i++) {
        const int span = i < count / 2 ? 1 : i < count / 2 + count / 4 ? 2 : 4;
        const int first = (i - (count - count / span)) * 2 * span;
        v[first] = total_join(kind, along, v[first], v[first + span]);
    }
    return v[0];
}

/* Room for the levels of a stack, times its width. */
enum { TOTAL_STACK_VECTORS = 16 * ROW_MOST_WIDTH };

/* A binary counter of equal stretches: a level holds the totals of 2^level of them if that bit of
 * `count` is set. Each level has `width` vectors, with a lane for each row. */
typedef struct total_stack {
    total_kind kind;
    int64_t width, count;
    vf32 levels[TOTAL_STACK_VECTORS];
} total_stack;

/* For one vector of a stack whose first `full` levels are in use. */
ISO_MATH void total_push(total_kind kind, vf32 *level, int64_t width, int64_t full, vf32 total)
{
    for (; full; full--, level += width)
        total = total_combine(kind, *level, total);
    *level = total;
}

/* Makes a vector for each line into a lane for each, in `to`. It overwrites `totals`. */
void PER_ISA(iso_cpu_total_fold)(total_kind kind, vf32 *to, vf32 *totals, int64_t lines);

/* Takes the totals of a stretch that is as long as each one before it, or is the last. */
void PER_ISA(iso_cpu_total_push)(total_stack *stack, const vf32 *totals);

void PER_ISA(iso_cpu_total_finish)(const total_stack *stack, vf32 *totals);
