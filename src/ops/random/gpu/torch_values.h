/* The values of torch's engines, as the bits to store. */
#pragma once

#include "ops/random/gpu/store.h"
#include "ops/random/formulas/torch.h"

struct two_values {
    uint64_t v[2];
};

DEVICE two_values torch_values(iso_formula formula, iso_dtype dtype, const iso_distribution &d,
                               uint64_t a, uint64_t b)
{
    if (TORCH_IS_WIDE(formula, dtype)) {
        const pair_f64 y = torch_wide(formula, &d, a, b);
        return {{v_bits(y.first), v_bits(y.second)}};
    }
    const pair_f32 y = torch_narrow(formula, dtype, &d, (uint32_t)a, (uint32_t)b);
    if (dtype_bytes(dtype) == 2) {
        const uint32_t pair = half_pack(dtype, y.first, y.second);
        return {{pair, pair >> 16}};
    }
    const uint64_t low = dtype == ISO_U64 ? d.range.low : 0;
    return {{low + v_bits(y.first), low + v_bits(y.second)}};
}
