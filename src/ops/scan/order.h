/* Steps of cumsum's order, on `count` consecutive positions held in registers. In C, the includer
 * defines vsum, the lanes of the type that sums are kept in. */
#pragma once

#ifdef __cplusplus
#define SCAN_MATH template <class vsum> ISO_MATH
#else
#define SCAN_MATH ISO_MATH
#endif

/* One level of the order, where each lane is a line of its own. */
SCAN_MATH void scan_level(vsum *v, int count, int level)
{
    UNROLL
    for (int i = 0; i < count; i++)
        if (i >> level & 1)
            v[i] += v[(i >> level << level) - 1];
}

/* Adds the total of an earlier block. */
SCAN_MATH void add_to_all(vsum *v, int count, vsum carry)
{
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] += carry;
}
