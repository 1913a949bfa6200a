/* The inner loop of a matrix product in the fma order. The includer defines REAL_BITS (see
 * math/real.h). */
#pragma once

#include "lanes/simd.h"
#include "math/real.h"

/* A tile of sums fills the registers. */
enum {
    WIDTH = sizeof(vreal) / sizeof(real),
    VECTORS = 2,
    COLUMNS = VECTORS * WIDTH,
    ROWS = REGISTERS == 32 ? 12 : 6
};

/* Continues the chains of `height` rows. Element (i, k) of a is a[i * down + k * along], and b has
 * COLUMNS values for each k. `height`, `down` and `along` should be constants. */
ISO_MATH void continue_chains(int height, vreal run[ROWS][VECTORS], const real *a, int64_t down,
                              int64_t along, const real *b, int64_t depth)
{
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; k++, b += COLUMNS)
    {
        const vreal left = (vreal)v_load(b);
        const vreal right = (vreal)v_load(b + WIDTH);
        UNROLL
        for (int i = 0; i < height; i++) {
            run[i][0] = v_fma(v_real(a[i * down + k * along]), left, run[i][0]);
            run[i][1] = v_fma(v_real(a[i * down + k * along]), right, run[i][1]);
        }
    }
}
