/* The recipes of torch-cuda and torch-cpu: from two inputs to two values. An input is one word, or
 * two with the earlier in its low half. */
#pragma once

#include "ops/random/formulas/xorwow.h"

/* cuRAND's uniform of a, or its normals of a and b. */
ISO_MATH pair_f32 curand_item_f32(iso_formula formula, vu32 a, vu32 b, const float *p)
{
    const vu32 words[] = {a, b};
    return xorwow_item_f32(formula, false, words, p);
}

ISO_MATH pair_f64 curand_item_f64(iso_formula formula, vu64 a, vu64 b, const double *p)
{
    const vword words[] = {v_low(a), v_high(a), v_low(b), v_high(b)};
    return xorwow_item_f64(formula, false, words, p);
}

/* torch itself takes the earlier word as the high half. */
ISO_MATH vu32 torch_number_f32(vu32 input) { return input; }
ISO_MATH vu64 torch_number_f64(vu64 input) { return v_wide(v_high(input), v_low(input)); }

#define REAL_BITS 32
#include "ops/random/formulas/torch_real.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "ops/random/formulas/torch_real.h"
#undef REAL_BITS

/* For one word each. Masks and integers come as bits, and for ISO_U64 still lack the range's low
 * end. */
ISO_MATH pair_f32 torch_narrow(iso_formula formula, iso_dtype dtype, const iso_distribution *d,
                               vu32 a, vu32 b)
{
    if (formula == FORMULA_cuda_bernoulli) {
        const vf32 one = v_float(v_splat_u32(1));
        const float p = d->f32[REAL_TOP];
        const pair_f32 y = {
            v_select(v_less(curand_item_f32(FORMULA_uniform, a, a, d->f32).first, p), one, 0),
            v_select(v_less(curand_item_f32(FORMULA_uniform, b, b, d->f32).first, p), one, 0)};
        return y;
    }
    if (formula != FORMULA_torch_integers)
        return torch_floats_f32(formula, dtype, a, b, d->f32);
    const uint32_t low = dtype == ISO_U32 ? (uint32_t)d->range.low : 0;
    const pair_f32 y = {v_float(remainder_u32(&d->range, a) + low),
                        v_float(remainder_u32(&d->range, b) + low)};
    return y;
}

/* For two words each. Masks and integers come as 64 bits. */
ISO_MATH pair_f64 torch_wide(iso_formula formula, const iso_distribution *d, vu64 a, vu64 b)
{
    if (formula == FORMULA_twister_bernoulli) {
        const vf64 one = v_float(v_splat_u64(1));
        const pair_f64 y = {v_select(v_less(twister_unit_f64(a), d->f64[REAL_TOP]), one, 0),
                            v_select(v_less(twister_unit_f64(b), d->f64[REAL_TOP]), one, 0)};
        return y;
    }
    if (formula != FORMULA_torch_long_integers)
        return torch_floats_f64(formula, ISO_F64, a, b, d->f64);
    const pair_f64 y = {v_float(remainder_u64(&d->range, torch_number_f64(a)) + d->range.low),
                        v_float(remainder_u64(&d->range, torch_number_f64(b)) + d->range.low)};
    return y;
}
