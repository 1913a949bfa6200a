/* powc's gradient as a formula of the Map engine. The includer defines REAL_BITS. It has powc's own
 * formula raise a few steps at a time, within the first-level cache. */
#pragma once

#include "ops/pow/cpu/formulas.h"
#include "ops/pow/gradient.h"
#include "runtime/sizes.h"

enum { SLOPE_VECTORS = SLOPE_STEPS * MAP_VECTORS };

ISO_MATH void slope_run(iso_dtype dtype, map_formula *raise, map_run *run, const iso_slope *slope)
{
    const iso_slope_rest s = slope->rest;
    const vf32 base_mask = (vf32)v_splat_u64(s.base_mask);
    const vf32 sign_mask = (vf32)v_splat_u64(s.sign_mask);
    map_run r = *run;
    for (int64_t steps; (steps = min_i64(r.steps, SLOPE_STEPS)); r.steps -= steps) {
        const int64_t count = steps * MAP_VECTORS;
        vf32 x[SLOPE_VECTORS];
        vf32 d[SLOPE_VECTORS];
        vf32 powers[SLOPE_VECTORS];
        vf32 results[SLOPE_VECTORS];
        vuint left[SLOPE_VECTORS];
        for (int64_t at = 0; at < count; at += MAP_VECTORS) {
            map_load(&r, 0, x + at);
            map_load(&r, 1, d + at);
            UNROLL
            for (int i = 0; i < MAP_VECTORS; i++) {
                d[at + i] = v_float(v_bits(d[at + i]) ^ (v_bits(x[at + i]) & v_bits(sign_mask)));
                x[at + i] = v_float(v_bits(x[at + i]) & v_bits(base_mask));
            }
        }
        raise_steps(raise, powers, x, steps, &slope->power);
        vuint any_left = v_uint(0);
        NO_UNROLL
        for (int64_t i = 0; i < count; i++) {
            results[i] =
                (vf32)slope_words(dtype, (vuint)d[i], (vuint)x[i], (vuint)powers[i], &s, left + i);
            any_left |= left[i];
        }
        if (v_rare(v_greater(any_left, 0))) {
            vuint wide[SLOPE_VECTORS];
            PER_ISA(iso_cpu_wide_slopes)(dtype, wide, d, x, powers, steps, &slope->rest);
            NO_UNROLL
            for (int64_t i = 0; i < count; i++)
                results[i] = (vf32)(((vuint)results[i] & ~left[i]) | (wide[i] & left[i]));
        }
        NO_UNROLL
        for (int64_t at = 0; at < count; at += MAP_VECTORS)
            writer_put(&r.y, results + at, MAP_VECTORS);
    }
    run->y = r.y;
}

#define GRADIENT_FORMULA(dtype)                                                                    \
    void PER_ISA(iso_cpu_pow_gradient_##dtype)(map_run * run, const void *slope)                   \
    {                                                                                              \
        slope_run(ISO_##dtype, PER_ISA(iso_cpu_pow_##dtype), run, slope);                          \
    }
