/* Cumsum within a vector that holds several short rows, as they follow each other in memory. */
#pragma once

#include "ops/scan/cpu/lanes.h"

enum { MOST_PACKED_LEVELS = 4 };

/* The lanes are groups of `rows` rows, and each group is scanned on its own. */
typedef struct packing {
    vu32 above; /* the lane of each one's column in the row above */
    vu32 last;  /* and in the first group's last row */
    vu32 from[MOST_PACKED_LEVELS];
    vmask adds[MOST_PACKED_LEVELS], is_first;
    int rows, levels;
    bool is_one_line; /* no other group fits, and a row is one value */
} packing;

static void pack_rows(packing *p, int rows, int width)
{
    const vu32 lane = s_lane_numbers();
    const uint32_t step = (uint32_t)width;
    const vu32 number = lane * (256 / step + 1) >> 8; /* lane / step */
    const vu32 row = number - (number * (256 / (uint32_t)rows + 1) >> 8) * (uint32_t)rows;
    p->above = lane - step;
    p->last = lane + ((uint32_t)rows - 1 - number) * step;
    p->is_first = v_equal(row, 0);
    p->rows = rows;
    p->is_one_line = width == 1 && 2 * rows > SUM_LANES;
    for (p->levels = 0; 1 << p->levels < rows; p->levels++) {
        const uint32_t bit = 1U << p->levels;
        p->from[p->levels] = lane - ((row & (bit - 1)) + 1) * step;
        p->adds[p->levels] = v_equal(row & bit, bit);
    }
}

/* Scans each vector by itself. */
ISO_MATH void scan_within(const packing *p, vsum *v, int count)
{
    if (p->is_one_line) {
        UNROLL
        for (int i = 0; i < count; i++)
            v[i] = s_prefix(v[i]);
        return;
    }
    for (int level = 0; level < p->levels; level++) {
        UNROLL
        for (int i = 0; i < count; i++)
            v[i] = s_select(p->adds[level], v[i] + s_pick(v[i], p->from[level]), v[i]);
    }
}

/* Moves each row down by one, and puts `first` at the top. */
ISO_MATH vsum lowered(const packing *p, vsum v, vsum first)
{
    return s_select(p->is_first, first, s_pick(v, p->above));
}
