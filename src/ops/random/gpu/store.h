/* Stores the values of Philox blocks. `bytes` is one value's size. */
#pragma once

#include "gpu/kernels/port.h"
#include "ops/random/gpu/arguments.h"

DEVICE quad quad_of(vblock b)
{
    return {{v_float(b.v[0]), v_float(b.v[1]), v_float(b.v[2]), v_float(b.v[3])}};
}

/* `to` is aligned to the block's size. */
DEVICE void store_block(int bytes, char *to, vblock b)
{
    if (bytes == 1)
        *(uint32_t *)to = b.v[0] | b.v[1] << 16;
    else if (bytes == 2)
        *(uint64_t *)to = v_wide(b.v[0], b.v[1]);
    else
        store_quad((float *)to, quad_of(b));
}

DEVICE uint64_t value_of(int bytes, vblock b, int i)
{
    if (bytes == 8)
        return v_block_wide(b, i);
    return bytes == 4 ? b.v[i] : b.v[i / 2] >> i % 2 * 8 * bytes;
}

DEVICE void store_value(int bytes, char *to, uint64_t value)
{
    if (bytes == 1)
        *(uint8_t *)to = (uint8_t)value;
    else if (bytes == 2)
        *(uint16_t *)to = (uint16_t)value;
    else if (bytes == 4)
        *(uint32_t *)to = (uint32_t)value;
    else
        *(uint64_t *)to = value;
}
