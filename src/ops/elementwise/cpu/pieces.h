/* First estimates of some float32 functions, for lanes that look up 32 values in one instruction.
 * Each is the sum of two float32s, from a table with a row for each piece of the domain. That takes
 * about two thirds of the work of an estimate in float64, but leaves more values in doubt.
 *
 * The error bounds rest on the sweep over every float32. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/elementwise/cpu/coefficients.h"
#include "ops/elementwise/rounding.h"

#define PIECE_ERROR 0x1p-35F /* where the table has none */

typedef struct short_sum {
    vf32 high, low;
    vf32 error; /* relative */
    vu32 scale; /* to add to the bits, after rounding */
} short_sum;

typedef const float (*piece_table)[32];

ISO_MATH vf32 entry(piece_table table, int column, vu32 index)
{
    return v_float(v_lookup((const uint32_t *)table[column], index));
}

/* The columns of tanh's and erf's tables. A long term has a low part. */
enum { CENTRE, ERROR, LOW_PARTS, LONG_TERMS = 3, TERMS = LOW_PARTS + LONG_TERMS };

/* Of |x|. Pieces are 1/8 wide at first, and then 1/slope. */
ISO_MATH short_sum by_polynomials(piece_table table, int columns, vf32 x, float top, float slope,
                                  float start)
{
    const vf32 a = v_cap(v_abs(x), top);
    const vf32 near = v_fma(a, 8, 0x1p23F);
    const vu32 index = v_bits(slope == 8 ? near : v_min(near, v_fma(a, slope, 0x1p23F + start)));
    const vf32 t = a - entry(table, CENTRE, index);
    short_sum y = {entry(table, columns - 1, index), .error = entry(table, ERROR, index)};
    UNROLL
    for (int i = columns - 2 - TERMS; i >= 0; i--) {
        const vf32 term = entry(table, TERMS + i, index);
        const vf32 high = v_fma(y.high, t, term);
        if (i < LONG_TERMS) {
            const vf32 low = entry(table, LOW_PARTS + i, index);
            y.low =
                v_fma(y.high, t, term - high) + (i == LONG_TERMS - 1 ? low : v_fma(y.low, t, low));
        }
        y.high = high;
    }
    return y;
}

/* ln x, or ln(1 + small) in the lanes of the mask, where x must be near 1. */
ISO_MATH short_sum log_by_pieces(vf32 x, vmask is_small, vf32 small)
{
    const float ln2_high = 0x1.62e4p-1F;
    const vu32 moved = v_bits(x) - LOG_PIECES_START;
    const vu32 index = moved >> 18;
    const vf32 k = v_from_i32((vi32)moved >> 23);
    const vf32 z = v_float(v_bits(x) - (moved & ~F32_FRACTION));
    const vf32 r = v_select(is_small, small, v_fma(z, entry(log_pieces, 0, index), -1));

    const vf32 half = -0.5F * r;
    const vf32 fine = v_fma(half, r, r);
    const vf32 fine_low =
        v_fma(r * r, r * POLYNOMIAL(log_piece_terms, r), v_fma(half, r, r - fine));
    const vf32 coarse = v_fma(k, ln2_high, entry(log_pieces, 1, index));
    const vf32 coarse_low = v_fma(k, (float)(F64_LN2 - ln2_high), entry(log_pieces, 2, index));
    const vf32 high = coarse + fine;
    return (short_sum){high, ((coarse - high) + fine) + (coarse_low + fine_low),
                       .error = v_splat_f32(PIECE_ERROR)};
}

/* Above 2^24, 1 + x would lose more than `lost` finds. */
ISO_MATH short_sum log1p_by_pieces(vf32 x)
{
    const vmask is_small = v_less(v_abs(x), 0x1p-7F);
    const vf32 sum = x + 1;
    const vf32 lost = x - (sum - 1);
    short_sum y = log_by_pieces(sum, is_small, x);
    y.low = v_select(is_small, y.low, y.low + lost / sum);
    return y;
}

/* e^x / 2^k, where x = (k + index / 32) ln 2 + r. */
ISO_MATH short_sum exp_by_pieces(vf32 x)
{
    const vf32 rounded = v_fma(x, 32 * F32_LOG2E, 0x1.8p23F);
    const vf32 r = v_fma(rounded - 0x1.8p23F, -F32_LN2 / 32, x);
    const vf32 r_low = (rounded - 0x1.8p23F) * (-F32_LN2_LOW / 32);
    const vf32 whole = r + r_low;
    const vf32 rest = v_fma(whole * whole, POLYNOMIAL(exp_piece_terms, whole), r_low);
    const vf32 power = entry(exp_pieces, 0, v_bits(rounded));
    const vf32 power_low = entry(exp_pieces, 1, v_bits(rounded));
    const vf32 high = v_fma(power, r, power);
    const vf32 low = v_fma(power, r, power - high) + v_fma(power_low, whole, power_low);
    return (short_sum){high, v_fma(power, rest, low), v_splat_f32(PIECE_ERROR),
                       v_bits(rounded) >> 5 << 23};
}

ISO_MATH short_sum by_pieces(iso_function function, vf32 x)
{
    switch (function) {
    case FUNCTION_exp:
        return exp_by_pieces(x);
    case FUNCTION_log:
        return log_by_pieces(x, 0, x);
    case FUNCTION_log1p:
        return log1p_by_pieces(x);
    case FUNCTION_tanh:
        return by_polynomials(tanh_pieces, ISO_COUNT(tanh_pieces), x, 9.125F, 2, 13);
    default:
        return by_polynomials(erf_pieces, ISO_COUNT(erf_pieces), x, 3.9296875F, 8, 0);
    }
}

/* The pieces cover x if this is no more than *top. They leave out results that are not normal. For
 * tanh and erf, they leave out those whose low part would underflow, but not 0. */
ISO_MATH vu32 piece_rank(iso_function function, vf32 x, vu32 *top)
{
    const uint32_t least = F32_FRACTION + 1;
    switch (function) {
    case FUNCTION_exp:
        *top = v_bits(v_splat_f32(87));
        return v_bits(v_abs(x));
    case FUNCTION_log:
        *top = v_splat_u32(F32_EXPONENT - 1 - least);
        return v_bits(x) - least;
    case FUNCTION_log1p:
        *top = v_bits(v_splat_f32(0x1p23F)) - least;
        return v_bits(x + 1) - least;
    default:
        *top = -v_bits(v_splat_f32(0x1p-80F));
        return -v_bits(v_abs(x));
    }
}

/* Replaces a step's inputs by their results. If any is in doubt, it gives false and leaves them. */
ISO_MATH bool round_by_pieces(iso_function function, vf32 *words)
{
    const bool keeps_sign =
        function == FUNCTION_log1p || function == FUNCTION_tanh || function == FUNCTION_erf;
    if (!keeps_sign && function != FUNCTION_exp && function != FUNCTION_log)
        return false;
    vu32 top;
    vu32 rank = piece_rank(function, words[0], &top);
    UNROLL
    for (int i = 1; i < MAP_VECTORS; i++)
        rank = v_max(rank, piece_rank(function, words[i], &top));
    if (v_rare(v_greater(rank, top)))
        return false;

    vf32 results[MAP_VECTORS];
    vmask doubt = 0;
    UNROLL
    for (int i = 0; i < MAP_VECTORS; i++) {
        const short_sum y = by_pieces(function, words[i]);
        const vf32 outer = y.high + v_fma(y.high, y.error, y.low);
        doubt |= v_differ(outer, y.high + v_fma(y.high, -y.error, y.low));
        results[i] = v_float(v_bits(outer) + y.scale);
    }
    if (v_rare(doubt))
        return false;
    UNROLL
    for (int i = 0; i < MAP_VECTORS; i++)
        words[i] = keeps_sign ? v_copy_sign(results[i], words[i]) : results[i];
    return true;
}
