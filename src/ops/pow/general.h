/* x^c = 2^(c log2 x), in the arithmetic of one float type alone.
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
typedef struct pow_log {
    vreal head, rest;
} pow_log;

/* factor * part, and the share of c that a float32 cannot hold. */
ISO_MATH pow_log pow_log_of(vreal head, vreal factor, vreal part, const pow_exponent *e)
{
    const pow_log log = {head,
                         REAL_BITS == 32 ? v_fma(factor, part, head * e->low) : factor * part};
    return log;
}

/* For |c| <= POW_NEAR_LIMIT, where a small absolute error in log2 x is enough. */
ISO_MATH pow_log pow_log_near(vuint bits, const pow_exponent *e, pow_tables table)
{
    const vuint index = bits >> (REAL_DIGITS - 6);
    const vreal r = v_fma(v_one_and(bits), pow_long(table, POW_NEAR_INVERSE, index), -1);
    const vreal head = pow_octaves(bits, true) + pow_short(table, POW_NEAR_LOG, index);
    return pow_log_of(head, v_polynomial(r, e->series, (int)(sizeof e->series / sizeof(real))), r,
                      e);
}

/* For any c. x near 1 then needs a small relative error: 2^-34, or 2^-65 in float64. */
ISO_MATH pow_log pow_log_far(vuint bits, const pow_exponent *e, pow_tables table)
{
    const vuint moved = bits - POW_FAR_START;
    const vuint index = moved >> (REAL_DIGITS - 6);
    const vreal z = v_float((moved & REAL(FRACTION)) + POW_FAR_START);
    const vreal r = v_fma(z, pow_short(table, POW_FAR_INVERSE, index), -1);

    /* ln(1 + r) = ln_high + ln_low */
    const vreal minus_half_r = r * (real)-0.5;
    const vreal ln_high = v_fma(minus_half_r, r, r);
    const vreal ln_low =
        v_fma(r * r * r, POLYNOMIAL(pow_far_terms, r), v_fma(minus_half_r, r, r - ln_high));

    /* log2 x = head + low. `coarse` is exact unless the result is out of range anyway. */
    const vreal coarse = pow_octaves(moved, false) + pow_short(table, POW_FAR_LOG_HIGH, index);
    const vreal log2e = v_real(LOG2E_HIGH);
    const vreal head = v_fma(ln_high, log2e, coarse);
    vreal low = v_fma(ln_high, log2e, coarse - head);
    low = v_fma(ln_high, LOG2E_LOW, low) + pow_long(table, POW_FAR_LOG_LOW, index);
    return pow_log_of(head, v_fma(ln_low, log2e, low), v_real(e->high), e);
}

/* x^c = scale (1 + excess), where scale's exponent field may have wrapped. */
typedef struct pow_exp {
    vreal y, excess; /* y is c log2 x, rounded */
    vuint scale;
} pow_exp;

ISO_MATH pow_exp pow_exp_of(pow_log log, const pow_exponent *e, pow_tables table)
{
    const real rounder = REAL_ROUNDER / 32;
    pow_exp result;
    result.y = v_fma(log.head, e->high, log.rest);
    const vreal rounded = result.y + rounder;
    const vreal f = v_fma(log.head, e->high, rounder - rounded) + log.rest;
    const vuint steps = v_bits(rounded);
    result.excess = v_fma(POLYNOMIAL(pow_exp_terms, f), f, pow_short(table, POW_EXP_LOW, steps));
    result.scale = v_bits(pow_long(table, POW_EXP_HIGH, steps)) + (steps << (REAL_DIGITS - 6));
    return result;
}

ISO_MATH pow_exp pow_general(iso_pow_method method, bool half, vuint bits, const pow_exponent *e,
                             pow_tables table)
{
#if REAL_BITS == 32
    /* A 16-bit result needs no table, and no more than float32's own precision. */
    if (half) {
        const vi32 k = (vi32)(bits - F32_ROOT_HALF) >> 23;
        const vf32 m = v_float(bits - ((vu32)k << 23)) - 1.0F;
        const vf32 log = v_fma(POLYNOMIAL(pow_half_log_terms, m), m, v_from_i32(k));
        const float rounder = REAL_ROUNDER + 127;
        const vf32 rounded = v_fma(log, v_splat_f32(e->high), rounder);
        const vf32 f = v_fma(log, e->high, rounder - rounded);
        const pow_exp result = {log * e->high, POLYNOMIAL(pow_half_exp_terms, f) * f,
                                v_bits(rounded) << 23};
        return result;
    }
#endif
    (void)half;
    return pow_exp_of(
        method == POW_NEAR ? pow_log_near(bits, e, table) : pow_log_far(bits, e, table), e, table);
}

ISO_MATH vreal pow_general_ordinary(iso_pow_method method, bool half, vreal x,
                                    const pow_exponent *e, pow_tables table)
{
    const pow_exp p = pow_general(method, half, v_bits(x), e, table);
    return v_fma(v_float(p.scale), p.excess, v_float(p.scale));
}

/* For any finite x > 0. */
ISO_MATH vreal pow_general_any(bool half, vreal x, const pow_exponent *e, pow_tables table)
{
    const vuint normalized =
        v_bits(v_from_digits(v_bits(x))) - (REAL(ONE) + (REAL_DIGITS - 2) * (REAL(FRACTION) + 1));
    const vuint bits = v_select(v_less(v_bits(x), REAL(FRACTION) + 1), normalized, v_bits(x));
    const pow_exp p = pow_general(e->method, half, bits, e, table);

    /* The power of two goes on in two halves, so that only the last step can leave the range. */
    const vuint first = v_bits(v_fma(p.y, 0.5F, REAL_ROUNDER)) << (REAL_DIGITS - 1);
    const vreal scale = v_float(p.scale - first);
    const vreal result = v_fma(scale, p.excess, scale) * v_float(REAL(ONE) + first);
    const real reach = (real)(REAL_BITS == 32 ? 200 : 1200);
    return v_select(v_greater(p.y, reach), v_float(v_uint(REAL(EXPONENT))),
                    v_select(v_less(p.y, -reach), v_real(0), result));
}
