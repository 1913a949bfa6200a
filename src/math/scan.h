/* Steps of cumsum's order, on `count` consecutive positions held in registers. */
#pragma once

/* One level of the order, where each lane is a line of its own. */
ISO_MATH void scan_level(vf32 *v, int count, int level)
{
    UNROLL
    for (int i = 0; i < count; i++)
        if (i >> level & 1)
            v[i] += v[(i >> level << level) - 1];
}

/* Adds the total of an earlier block. */
ISO_MATH void add_to_all(vf32 *v, int count, vf32 carry)
{
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] += carry;
}
