/* x^c = 2^(c log2 x), in the arithmetic of one float type alone (see real.h).
 *
 * Method: the logarithm comes from a table of 32 intervals and a polynomial, as a `head` and a
 * small rest. c * head is never rounded: an fma takes the nearest multiple of 1/32 out of it, which
 * a second table turns into a power of two, and a polynomial covers what is left.
 *
 * Error: the last fma rounds once, for 1/2 ulp. What comes before it adds under 1/2 ulp, so a
 * result that the type can hold is exact. docs/powc.md has the worst cases.
 *
 * `bits` are a positive float's, but their exponent field may have gone below 1. */

/* c log2 x = e->high * head + rest */
typedef struct R(pow_log) {
    vreal head, rest;
} R(pow_log);

/* factor * part, and the share of c that a float32 cannot hold. */
ISO_MATH R(pow_log) R(pow_log_of)(vreal head, vreal factor, vreal part, const R(iso_exponent) * e)
{
    const R(pow_log)
        log = {head, REAL_BITS == 32 ? v_fma(factor, part, head * e->low) : factor * part};
    return log;
}

/* For |c| <= POW_NEAR_LIMIT, where a small absolute error in log2 x is enough. */
ISO_MATH R(pow_log) R(pow_log_near)(vuint bits, const R(iso_exponent) * e, pow_tables table)
{
    const vuint index = bits >> (REAL_DIGITS - 6);
    const vreal r = v_fma(v_one_and(bits), R(pow_long)(table, POW_NEAR_INVERSE, index), -1);
    const vreal head = R(pow_octaves)(bits, true) + R(pow_short)(table, POW_NEAR_LOG, index);
    return R(pow_log_of)(head, v_polynomial(r, e->series, (int)(sizeof e->series / sizeof(real))),
                         r, e);
}

/* For any c. x near 1 then needs a small relative error: 2^-34, or 2^-65 in float64. */
ISO_MATH R(pow_log) R(pow_log_far)(vuint bits, const R(iso_exponent) * e, pow_tables table)
{
    const vuint moved = bits - R(POW_FAR_START);
    const vuint index = moved >> (REAL_DIGITS - 6);
    const vreal z = v_float((moved & REAL(FRACTION)) + R(POW_FAR_START));
    const vreal r = v_fma(z, R(pow_short)(table, POW_FAR_INVERSE, index), -1);

    /* ln(1 + r) = ln_high + ln_low */
    const vreal minus_half_r = r * (real)-0.5;
    const vreal ln_high = v_fma(minus_half_r, r, r);
    const vreal ln_low =
        v_fma(r * r * r, POLYNOMIAL(R(pow_far_terms), r), v_fma(minus_half_r, r, r - ln_high));

    /* log2 x = head + low. `coarse` is exact unless the result is out of range anyway. */
    const vreal coarse =
        R(pow_octaves)(moved, false) + R(pow_short)(table, POW_FAR_LOG_HIGH, index);
    const vreal log2e = v_real(R(LOG2E_HIGH));
    const vreal head = v_fma(ln_high, log2e, coarse);
    vreal low = v_fma(ln_high, log2e, coarse - head);
    low = v_fma(ln_high, R(LOG2E_LOW), low) + R(pow_long)(table, POW_FAR_LOG_LOW, index);
    return R(pow_log_of)(head, v_fma(ln_low, log2e, low), v_real(e->high), e);
}

/* x^c = scale (1 + excess), where scale's exponent field may have wrapped. */
typedef struct R(pow_exp) {
    vreal y, excess; /* y is c log2 x, rounded */
    vuint scale;
} R(pow_exp);

ISO_MATH R(pow_exp) R(pow_exp_of)(R(pow_log) log, const R(iso_exponent) * e, pow_tables table)
{
    const real rounder = REAL_ROUNDER / 32;
    R(pow_exp) result;
    result.y = v_fma(log.head, e->high, log.rest);
    const vreal rounded = result.y + rounder;
    const vreal f = v_fma(log.head, e->high, rounder - rounded) + log.rest;
    const vuint steps = v_bits(rounded);
    result.excess =
        v_fma(POLYNOMIAL(R(pow_exp_terms), f), f, R(pow_short)(table, POW_EXP_LOW, steps));
    result.scale = v_bits(R(pow_long)(table, POW_EXP_HIGH, steps)) + (steps << (REAL_DIGITS - 6));
    return result;
}

ISO_MATH R(pow_exp) R(pow_general)(iso_pow_method method, bool brief, vuint bits,
                                   const R(iso_exponent) * e, pow_tables table)
{
#if REAL_BITS == 32
    /* A 16-bit result needs no table, and no more than float32's own precision. */
    if (brief) {
        const vi32 k = (vi32)(bits - F32_ROOT_HALF) >> 23;
        const vf32 m = v_float(bits - ((vu32)k << 23)) - 1.0F;
        const vf32 log = v_fma(POLYNOMIAL(R(pow_brief_log_terms), m), m, v_from_i32(k));
        const float rounder = REAL_ROUNDER + 127;
        const vf32 rounded = v_fma(log, v_splat_f32(e->high), rounder);
        const vf32 f = v_fma(log, e->high, rounder - rounded);
        const pow_exp_f32 result = {log * e->high, POLYNOMIAL(R(pow_brief_exp_terms), f) * f,
                                    v_bits(rounded) << 23};
        return result;
    }
#endif
    (void)brief;
    return R(pow_exp_of)(method == POW_NEAR ? R(pow_log_near)(bits, e, table)
                                            : R(pow_log_far)(bits, e, table),
                         e, table);
}

ISO_MATH vreal R(pow_general_plain)(iso_pow_method method, bool brief, vreal x,
                                    const R(iso_exponent) * e, pow_tables table)
{
    const R(pow_exp) p = R(pow_general)(method, brief, v_bits(x), e, table);
    return v_fma(v_float(p.scale), p.excess, v_float(p.scale));
}

/* For any finite x > 0. */
ISO_MATH vreal R(pow_general_careful)(bool brief, vreal x, const R(iso_exponent) * e,
                                      pow_tables table)
{
    const vuint normalized =
        v_bits(v_from_digits(v_bits(x))) - (REAL(ONE) + (REAL_DIGITS - 2) * (REAL(FRACTION) + 1));
    const vuint bits = v_select(v_less(v_bits(x), REAL(FRACTION) + 1), normalized, v_bits(x));
    const R(pow_exp) p = R(pow_general)(e->method, brief, bits, e, table);

    /* The power of two goes on in two halves, so that only the last step can leave the range. */
    const vuint half = v_bits(v_fma(p.y, 0.5F, REAL_ROUNDER)) << (REAL_DIGITS - 1);
    const vreal scale = v_float(p.scale - half);
    const vreal result = v_fma(scale, p.excess, scale) * v_float(REAL(ONE) + half);
    const real reach = (real)(REAL_BITS == 32 ? 200 : 1200);
    return v_select(v_greater(p.y, reach), v_float(v_uint(REAL(EXPONENT))),
                    v_select(v_less(p.y, -reach), v_real(0), result));
}
