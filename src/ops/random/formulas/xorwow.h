/* XORWOW (Marsaglia, 2003) as cuRAND and rocRAND seed it, and the values that they make from it.
 * A lane is one engine. An item is one value, or a pair of normals. */
#pragma once

#include "ops/random/formulas/distributions.h"

#define XORWOW_WEYL 362437U

typedef struct xorwow {
    vu32 x[XORWOW_WORDS];
    vu32 d;
} xorwow;

ISO_MATH vu32 xorwow_next(xorwow *s)
{
    const vu32 t = s->x[0] ^ s->x[0] >> 2;
    const vu32 last = s->x[4];
    UNROLL
    for (int i = 0; i < XORWOW_WORDS - 1; i++)
        s->x[i] = s->x[i + 1];
    s->x[4] = (t ^ t << 1) ^ last ^ last << 4;
    s->d += XORWOW_WEYL;
    return s->x[4] + s->d;
}

/* A step is linear in x, so any later x is the sum of some of the next 160. */
ISO_MATH xorwow xorwow_jump(xorwow s, const iso_jump *jump)
{
    xorwow sum;
    UNROLL
    for (int i = 0; i < XORWOW_WORDS; i++)
        sum.x[i] = v_splat_u32(0);
    sum.d = s.d + XORWOW_WEYL * jump->steps;
    NO_UNROLL
    for (int part = 0; part < 2 * XORWOW_WORDS; part++) {
        const uint32_t terms = jump->terms[part / 2] >> part % 2 * 16;
        UNROLL
        for (int bit = 0; bit < 16; bit++) {
            const uint32_t present = 0 - (terms >> bit & 1);
            UNROLL
            for (int i = 0; i < XORWOW_WORDS; i++)
                sum.x[i] ^= s.x[i] & present;
            xorwow_next(&s);
        }
    }
    return sum;
}

/* Engine number `engine`, in every lane, after the whole rounds that the position holds. Those
 * before the position's remainder need one step more. */
ISO_MATH xorwow xorwow_seeded(iso_rng_state state, uint32_t engines, uint32_t engine,
                              const iso_jump_table *table)
{
    const bool amd = engines == XORWOW_ROCRAND_ENGINES;
    const uint32_t low = (uint32_t)state.key;
    const uint32_t high = (uint32_t)(state.key >> 32);
    const vu32 a =
        v_splat_u32(amd ? 1228688033U * (low ^ 0x2c7f967fU) : 1099087573U * (low ^ 0xaad26b49U));
    const vu32 b =
        v_splat_u32(amd ? 2073658381U * (high ^ 0xa03697cbU) : 2591861531U * (high ^ 0xf7dcefddU));
    xorwow s = {{123456789U + a, 362436069U ^ a, 521288629U + b, 88675123U ^ b, 5783321U + a},
                6615241U + a + b};
    uint64_t rounds = state.position / engines;
    NO_UNROLL
    while (rounds || engine) {
        const int power = rounds ? count_trailing_zeros64(rounds)
                                 : XORWOW_SPACING + count_trailing_zeros64(engine);
        s = xorwow_jump(s, table->powers + power);
        engine &= rounds ? engine : engine - 1;
        rounds &= rounds - 1;
    }
    return s;
}

/* Word k of an engine lies at words[k * stride]. */
ISO_MATH xorwow xorwow_load(const uint32_t *words, size_t stride)
{
    xorwow s;
    UNROLL
    for (size_t i = 0; i < XORWOW_WORDS; i++)
        s.x[i] = v_load_u32(words + i * stride);
    s.d = v_load_u32(words + XORWOW_WORDS * stride);
    return s;
}

ISO_MATH void xorwow_store(uint32_t *words, size_t stride, xorwow s)
{
    UNROLL
    for (size_t i = 0; i < XORWOW_WORDS; i++)
        v_store_u32(words + i * stride, s.x[i]);
    v_store_u32(words + XORWOW_WORDS * stride, s.d);
}

ISO_MATH int item_values(iso_formula formula) { return formula == FORMULA_normal ? 2 : 1; }

ISO_MATH int item_words(iso_formula formula, iso_dtype dtype)
{
    return item_values(formula) * dtype_bytes(dtype) / 4;
}

/* Uniforms lie in (0, 1]: `amd` adds a whole step to each, and otherwise half of one. */
ISO_MATH pair_f32 xorwow_item_f32(iso_formula formula, bool amd, const vu32 *w, const float *p)
{
    pair_f32 y = {v_float(w[0]), v_float(w[0])};
    if (formula == FORMULA_bits)
        return y;
    y.first = v_fma(v_from_uint(w[0]), v_splat_f32(0x1p-32F), amd ? 0x1p-32F : 0x1p-33F);
    if (formula == FORMULA_normal) {
        y = box_muller_phase_f32(y.first, w[1], 0); /* the step is lost in the angle's rounding */
        y.first = scaled_f32(y.first, p);
        y.second = scaled_f32(y.second, p);
    }
    return y;
}

ISO_MATH vu64 xorwow_digits(const vword *w)
{
    return v_wide(w[0] ^ v_low(v_mul_wide(w[1], 1U << 21)), v_high(v_mul_wide(w[1], 1U << 21)));
}

ISO_MATH pair_f64 xorwow_item_f64(iso_formula formula, bool amd, const vword *w, const double *p)
{
    const double step = amd ? 0x1p-53 : 0x1p-54;
    const vu64 digits = amd && formula == FORMULA_uniform
                            ? v_wide(w[0], v_high(v_mul_wide(w[1], 1U << 21)))
                            : xorwow_digits(w);
    const vf64 u = v_fma(v_from_digits(digits), 0x1p-53, step);
    pair_f64 y = {u, u};
    if (formula == FORMULA_normal) {
        y = box_muller_phase_f64(u, xorwow_digits(w + 2) << 11, 2 * step);
        y.first = scaled_f64(y.first, p);
        y.second = scaled_f64(y.second, p);
    }
    return y;
}

/* Whether an index of the whole draw is one of the output's, and if so at which offset, and how far
 * along the fastest axis. */
ISO_MATH bool output_holds(const iso_random_plan *plan, uint64_t index, int64_t *offset,
                           int64_t *along)
{
    uint64_t rest = index - (uint64_t)plan->first;
    *offset = 0;
    for (int d = plan->layout.ndim - 1; d >= 0; d--) {
        const iso_dim *dim = &plan->layout.dims[d];
        const uint64_t at = dim->x == 1 ? rest : rest / (uint64_t)dim->x;
        if (at >= (uint64_t)dim->size)
            return false;
        rest -= at * (uint64_t)dim->x;
        *along = (int64_t)at;
        *offset += *along * dim->y;
    }
    return !rest;
}
