/* d k x^p from x^p, for one float type. The includer defines REAL_BITS. Like formula.h, this header
 * has no guard.
 *
 * The quick formula is two multiplies, each rounded to the dtype. It leaves to the wide one each
 * value for which x^p or k x^p is not a normal number, since the product may still be in range. */
#include "math/real.h"
#include "ops/pow/plan.h"
#include "runtime/dtype.h"

/* Sets *left to all ones or to 0. NaNs and zero bases are common, and need no wide formula. */
ISO_MATH vreal slope_quick(iso_dtype dtype, vreal d, vreal x, vreal power, real factor, vuint *left)
{
    const vreal slope = v_rounded(dtype, power * factor);
    const vreal size = v_abs(slope);
    const vreal least = dtype == ISO_F16 ? v_real(0x1p-14F) : v_float(v_uint(REAL(FRACTION) + 1));
    const vuint is_small =
        v_select(v_less(v_min(v_abs(power), size), least), ~v_uint(0), v_uint(0));
    *left = v_select(v_not_finite(size), ~v_uint(0), is_small);
    *left = v_select(v_is_nan(power) | (v_is_zero(x) & v_less(v_real(-1), size)), v_uint(0), *left);
    return d * slope;
}

/* The same for words, each of which is one value or a pair of 16-bit floats. */
ISO_MATH vuint slope_words(iso_dtype dtype, vuint d, vuint x, vuint power, const iso_slope_rest *s,
                           vuint *left)
{
#if REAL_BITS == 32
    const float factor = s->factor.f32;
    if (iso_is_half(dtype)) {
        vu32 second_left;
        const vf32 first = slope_quick(dtype, half_first(dtype, d), half_first(dtype, x),
                                       half_first(dtype, power), factor, left);
        const vf32 second = slope_quick(dtype, half_second(dtype, d), half_second(dtype, x),
                                        half_second(dtype, power), factor, &second_left);
        *left = (*left & 0xffff) | second_left << 16;
        return half_pack_canonical(dtype, first, second) & (uint32_t)s->result_mask;
    }
#else
    const double factor = s->factor.f64;
#endif
    const vreal product = slope_quick(dtype, v_float(d), v_float(x), v_float(power), factor, left);
    return v_bits(v_canonical(product)) & (__typeof__(REAL(SIGN)))s->result_mask;
}

#if REAL_BITS == 64
/* `root` is a base raised to s->wide_power. For a narrower dtype, that is x^p, and nothing leaves
 * float64's range. For float64, it is |x|^(p/4), and `power` gives the sign of x^p. Four nearly
 * equal factors then lead evenly from d to the product. */
ISO_MATH vf64 slope_wide(iso_dtype dtype, vf64 d, vf64 root, vf64 power, const iso_slope_rest *s)
{
    if (dtype != ISO_F64)
        return root * s->wide_factor * d;
    root *= s->scale;
    const vf64 with_sign = v_float(v_bits(root) | (v_bits(power) & F64_SIGN));
    return d * root * (with_sign * s->wide_factor) * root * root;
}
#endif
