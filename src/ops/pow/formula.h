/* Chooses the formula for x^c and handles special values, for one float type.
 *
 * A base is ordinary if its method's formula takes it as it is. Any other takes a longer path,
 * along with its neighbours, which gives the ordinary ones among them the same bits.
 *
 * If `half`, the values came from 16 bits and will be rounded to them, which also settles the
 * NaNs.
 *
 * This header and its parts have no guard, so that a C++ file can hold both types, in two
 * namespaces. */
#include "ops/pow/tables.h"

#include "ops/pow/algebraic.h"
#include "ops/pow/general.h"

/* A method that takes every base as it is. It may give any NaN. */
ISO_MATH vreal pow_direct(iso_pow_method method, vreal x)
{
    const vreal infinity = v_float(v_uint(REAL(EXPONENT)));
    switch (method) {
    case POW_ZERO:
        return v_real(1);
    case POW_NAN:
        return v_select(v_is_zero(x - 1), x, v_float(v_uint(REAL(NAN))));
    case POW_ONE:
        return x;
    case POW_SQUARE:
        return x * x;
    case POW_RECIPROCAL:
        return 1 / x;
    case POW_ROOT: /* unlike sqrt, pow takes -0 to +0 and -inf to +inf */
        return v_select(v_less(v_bits(x) ^ v_bits(-infinity), 1), infinity, v_sqrt(x + 0));
    default:
        return pow_integer(POW_INTEGER(method), true, x);
    }
}

ISO_MATH vreal pow_ordinary(iso_pow_method method, bool half, vreal x, const pow_exponent *e,
                            pow_tables table)
{
    switch (method) {
    case POW_INVERSE_ROOT:
        return pow_inverse_root(2, half, x);
    case POW_INVERSE_CUBE_ROOT:
        return pow_inverse_root(3, half, x);
    case POW_CUBE_ROOT:
        return pow_cube_root(half, x);
    case POW_NEAR:
    case POW_FAR:
        return pow_general_ordinary(method, half, x, e, table);
    default:
        return pow_integer(POW_INTEGER(method), false, x);
    }
}

/* Each case has a loop of its own, so that the values share one jump. */
#define POW_EACH(label, value)                                                                     \
    case label:                                                                                    \
        UNROLL                                                                                     \
        for (int i = 0; i < count; i++)                                                            \
            values[i] = value;                                                                     \
        return true;
#define POW_DIRECT(method)                                                                         \
    POW_EACH(method,                                                                               \
             half ? pow_direct(method, values[i]) : v_canonical(pow_direct(method, values[i])))
#define POW_ORDINARY(method) POW_EACH(method, pow_ordinary(method, half, values[i], e, table))

/* Each gives false if the method is not of its kind. */
ISO_MATH bool pow_all_direct(vreal *values, int count, bool half, iso_pow_method method)
{
    if (method < POW_CUBE) {
        switch (method) {
            ISO_POW_DIRECT_METHODS(POW_DIRECT)
        default:
            break;
        }
    }
    if (half) {
        switch (method) {
            ISO_POW_INTEGER_METHODS(POW_DIRECT)
        default:
            break;
        }
    }
    return false;
}

ISO_MATH bool pow_all_algebraic(vreal *values, int count, bool half, const pow_exponent *e)
{
    const pow_tables table = NULL;
    if (!half) {
        switch (e->method) {
            ISO_POW_INTEGER_METHODS(POW_ORDINARY)
        default:
            break;
        }
    }
    switch (e->method) {
        ISO_POW_ROOT_METHODS(POW_ORDINARY)
    default:
        return false;
    }
}

ISO_MATH bool pow_all_general(vreal *values, int count, bool half, const pow_exponent *e,
                              pow_tables table)
{
    switch (half ? POW_FAR : e->method) {
        POW_ORDINARY(POW_NEAR)
        POW_ORDINARY(POW_FAR)
    default:
        return false;
    }
}

#undef POW_EACH
#undef POW_DIRECT
#undef POW_ORDINARY

/* For a finite x > 0. One step by a power of two brings in any base whose power is in range. */
ISO_MATH vreal pow_algebraic_any(bool half, vreal x, const pow_exponent *e)
{
    const vreal one = v_real(1);
    const vreal least = v_real(e->least);
    const vreal most = v_real(e->most);
    vreal z = x * v_select(v_less(x, least), most, v_select(v_less(most, x), least, one));
    z = v_at_most(v_at_least(z, least), most);
    pow_all_algebraic(&z, 1, half, e);
    return z * v_select(v_less(x, least), v_real(e->at_least),
                        v_select(v_less(most, x), v_real(e->at_most), one));
}

/* For any base. */
ISO_MATH vreal pow_any(bool half, vreal x, const pow_exponent *e, pow_tables table)
{
    const vuint size = v_bits(x) & ~REAL(SIGN);
    const vuint infinity = v_uint(REAL(EXPONENT));
    vuint result = v_bits(e->method >= POW_NEAR ? pow_general_any(half, v_float(size), e, table)
                                                : pow_algebraic_any(half, v_float(size), e));
    result = v_select(v_less(size, 1), v_uint(e->at_zero), result);
    result = v_select(v_less(size, infinity), result, infinity ^ e->at_zero);
    result |= v_bits(x) & e->sign_mask;

    /* Negative, finite and not zero, with no real power */
    const vuint past_minus_zero = (v_bits(x) & e->base_mask) - (REAL(SIGN) + 1);
    result = v_select(v_less(past_minus_zero, infinity - 1), v_uint(REAL(NAN)), result);
    return v_float(v_select(v_is_nan(x), v_uint(REAL(NAN)), result));
}

ISO_MATH bool pow_all_are_ordinary(const vreal *bases, int count, const pow_exponent *e)
{
    vuint rank = v_bits(bases[0]) - e->ordinary_first;
    UNROLL
    for (int i = 1; i < count; i++)
        rank = v_max(rank, v_bits(bases[i]) - e->ordinary_first);
    return __builtin_expect(!v_any(v_greater(rank, e->ordinary_span)), 1);
}

/* Raises up to 8 values in place. Zeros are common in data, so they need no longer path.
 * Gives false if no result is a NaN. */
ISO_MATH bool pow_values(vreal *values, int count, bool half, const pow_exponent *e,
                         pow_tables table)
{
    if (pow_all_direct(values, count, half, e->method))
        return true;
    vreal powers[8] = {values[0]};
    UNROLL
    for (int i = 0; i < count; i++)
        powers[i] = v_float(v_bits(values[i]) & e->base_mask);
    const bool ordinary = pow_all_are_ordinary(powers, count, e);
    if (!ordinary) {
        UNROLL
        for (int i = 0; i < count; i++)
            powers[i] = v_select(v_is_zero(values[i]), v_real(1), powers[i]);
        if (!pow_all_are_ordinary(powers, count, e)) {
            UNROLL
            for (int i = 0; i < count; i++)
                values[i] = pow_any(half, values[i], e, table);
            return true;
        }
    }
    if (e->method >= POW_NEAR)
        pow_all_general(powers, count, half, e, table);
    else
        pow_all_algebraic(powers, count, half, e);
    if (!ordinary) {
        UNROLL
        for (int i = 0; i < count; i++)
            powers[i] = v_select(v_is_zero(values[i]), v_float(v_uint(e->at_zero)), powers[i]);
    }
    UNROLL
    for (int i = 0; i < count; i++)
        values[i] = v_float(v_bits(powers[i]) | (v_bits(values[i]) & e->sign_mask));
    return false;
}

/* Raises `count` lanes of words in place. Each word is one value, or a pair of 16-bit floats. */
ISO_MATH void pow_words(iso_dtype dtype, vreal *words, int count, const pow_exponent *e,
                        pow_tables table)
{
    if (!iso_is_half(dtype)) {
        pow_values(words, count, false, e, table);
        return;
    }
#if REAL_BITS == 32
    vf32 values[8];
    UNROLL
    for (int i = 0; i < count; i++) {
        values[i] = half_first(dtype, v_bits(words[i]));
        values[i + count] = half_second(dtype, v_bits(words[i]));
    }
    if (pow_values(values, 2 * count, true, e, table)) {
        UNROLL
        for (int i = 0; i < count; i++)
            words[i] = v_float(half_pack_canonical(dtype, values[i], values[i + count]));
    } else {
        UNROLL
        for (int i = 0; i < count; i++)
            words[i] = v_float(half_pack(dtype, values[i], values[i + count]));
    }
#endif
}
