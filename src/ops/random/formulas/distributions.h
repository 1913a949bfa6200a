/* The recipes of the philox and tensorflow engines: from a block of words to its values. */
#pragma once

#include "runtime/dtype.h"
#include "ops/random/formulas/bernoulli.h"
#include "ops/random/formulas/gauss.h"
#include "ops/random/formulas/integers.h"

#define REAL_BITS 32
#include "ops/random/formulas/floats.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "ops/random/formulas/floats.h"
#undef REAL_BITS

ISO_MATH int block_values(iso_dtype dtype) { return dtype_bytes(dtype) == 8 ? 2 : 4; }

/* How far apart the counters of neighbouring blocks of values lie. */
ISO_MATH uint32_t block_stride(iso_formula formula, iso_dtype dtype)
{
    const uint32_t values = (uint32_t)block_values(dtype);
    return formula == FORMULA_tf_truncated ? 64 * values : IS_JAX(formula) ? values : 1;
}

/* The counter `offset` blocks after a state's. The sum of their lowest words must not carry: then
 * three words, and two multiplies, are shared by all offsets. */
ISO_MATH philox_words block_counter(iso_rng_state state, uint32_t stride, vword offset)
{
    philox_words c = philox_counter(v_splat_u64(state.position), v_splat_u64(state.high));
    c.w[0] += offset * stride;
    return c;
}

/* The bits of the first normals within (-2, 2), from this block and those that follow. */
ISO_MATH vblock tf_kept(iso_dtype dtype, uint64_t key, philox_words counter, philox_words words)
{
    const int count = block_values(dtype);
    vu64 kept[5]; /* a queue, and the value that may join it */
    __builtin_memset(kept, 0, sizeof kept);
    vu64 missing = v_splat_u64((uint64_t)count);
    for (;;) {
        vu64 z[4];
        __builtin_memset(z, 0, sizeof z);
        if (dtype == ISO_F64) {
            const pair_f64 y =
                tf_normals_f64(v_wide(words.w[1], words.w[0]), v_wide(words.w[3], words.w[2]));
            z[0] = v_bits(y.first);
            z[1] = v_bits(y.second);
        } else {
            vblock b = philox_block(words);
            UNROLL
            for (int i = 0; i < BLOCK_VECTORS; i += 2) {
                const pair_f32 y = tf_normals_f32(b.v[i], b.v[i + 1]);
                b.v[i] = v_bits(y.first);
                b.v[i + 1] = v_bits(y.second);
            }
            UNROLL
            for (int i = 0; i < 4; i++)
                z[i] = v_block_word(b, i);
        }
        UNROLL
        for (int i = 0; i < count; i++) {
            /* The exponent's top bit is clear below 2. */
            const vu64 taken = ~z[i] >> (dtype == ISO_F64 ? 62 : 30) & (missing + 3) >> 2 & 1;
            kept[count] = z[i];
            UNROLL
            for (int k = 0; k < count; k++)
                kept[k] ^= (kept[k] ^ kept[k + 1]) & (0 - taken);
            missing -= taken;
        }
        if (!v_any(v_greater(missing, 0)))
            break;
        counter = philox_add(counter, v_splat_u64(1));
        words = philox(counter, key);
    }
    if (dtype == ISO_F64)
        return v_block_of_wide(kept[0], kept[1]);
    return v_block_of_words(v_low(kept[0]), v_low(kept[1]), v_low(kept[2]), v_low(kept[3]));
}

/* A block's floats, from one input for each. */
ISO_MATH vblock block_floats(iso_formula formula, iso_dtype dtype, const iso_distribution *d,
                             vblock b)
{
    if (dtype == ISO_F64) {
        const pair_f64 y =
            random_floats_f64(formula, dtype, v_block_wide(b, 0), v_block_wide(b, 1), d->f64);
        return v_block_of_wide(v_bits(y.first), v_bits(y.second));
    }
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i += 2) {
        const pair_f32 y = random_floats_f32(formula, dtype, b.v[i], b.v[i + 1], d->f32);
        if (dtype == ISO_F32) {
            b.v[i] = v_bits(y.first);
            b.v[i + 1] = v_bits(y.second);
        } else {
            b.v[i / 2] = half_pack(dtype, y.first, y.second);
        }
    }
    return b;
}

/* The values of the block `words`, which came from `key` and `counter`. Values of 1 or 2 bytes
 * come in pairs, in the first half of the vectors. The formula and dtype repeat those of `d`, so
 * that a kernel can make them constants. */
ISO_MATH vblock distribute(iso_formula formula, iso_dtype dtype, const iso_distribution *d,
                           uint64_t key, philox_words counter, philox_words words)
{
    const bool wide = dtype_bytes(dtype) == 8;
    if (formula == FORMULA_integers || formula == FORMULA_short_integers)
        return wide
                   ? integers_u64(&d->range, formula == FORMULA_short_integers, key, counter, words)
                   : block_narrowed(dtype_bytes(dtype),
                                    integers_u32(&d->range, key, counter, words));
    vblock b =
        wide ? v_block_of_wide(philox_half(words, 0), philox_half(words, 1)) : philox_block(words);
    if (formula == FORMULA_bits)
        return b;
    if (formula == FORMULA_bernoulli)
        return bernoulli(d->p, key, counter, b);
    if (formula == FORMULA_tf_integers)
        return block_plus(wide, block_remainders(wide, &d->range, b), d->range.low);
    if (formula == FORMULA_tf_truncated)
        b = tf_kept(dtype, key, counter, words);
    else if (wide && (formula == FORMULA_tf_uniform ||
                      formula == FORMULA_tf_normal)) /* the high word is first */
        b = v_block_of_wide(v_wide(words.w[1], words.w[0]), v_wide(words.w[3], words.w[2]));
    return block_floats(formula, dtype, d, b);
}
