/* Draws and stores one block of the philox or tensorflow engine. */
#pragma once

#include "gpu/kernels/rng_cell.h"
#include "math/distributions.h"

/* The values' bytes, in order. */
DEVICE vblock draw(iso_formula formula, iso_dtype dtype, const iso_distribution &d, uint64_t key,
                   philox_words counter, philox_words words)
{
    vblock b = distribute(formula, dtype, &d, key, counter, words);
    if (dtype_bytes(dtype) == 1)
        b.v[0] |= b.v[1] << 16;
    return b;
}

/* `to` is aligned to the block's size. */
DEVICE void store_block(int bytes, char *to, vblock b)
{
    if (bytes == 1)
        *(uint32_t *)to = b.v[0];
    else if (bytes == 2)
        *(uint64_t *)to = v_wide(b.v[0], b.v[1]);
    else
        store_quad((float *)to,
                   {{v_float(b.v[0]), v_float(b.v[1]), v_float(b.v[2]), v_float(b.v[3])}});
}

/* Value i of the block goes to y[(at + i) * stride], if at + i is from 0 to below `count`. */
DEVICE void store_values(int bytes, char *y, int64_t at, int64_t count, int64_t stride, vblock b)
{
    UNROLL
    for (int i = 0; i < (bytes == 8 ? 2 : 4); i++) {
        if ((uint64_t)(at + i) >= (uint64_t)count)
            continue;
        const int64_t offset = (at + i) * stride;
        if (bytes == 1)
            ((uint8_t *)y)[offset] = (uint8_t)(b.v[0] >> 8 * i);
        else if (bytes == 2)
            ((uint16_t *)y)[offset] = (uint16_t)(b.v[i / 2] >> i % 2 * 16);
        else if (bytes == 4)
            ((uint32_t *)y)[offset] = b.v[i];
        else
            ((uint64_t *)y)[offset] = v_block_wide(b, i);
    }
}
