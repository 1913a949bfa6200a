/* torch's floats, for one float type (see real.h). */
#include "math/real.h"

ISO_MATH vreal R(twister_unit)(vuint input)
{
    const vuint digits =
        R(torch_number)(input) << (REAL_BITS - REAL_DIGITS) >> (REAL_BITS - REAL_DIGITS);
    return v_from_digits(digits) * (real)(REAL_BITS == 32 ? 0x1p-24 : 0x1p-53);
}

/* A value that rounds to the upper bound becomes the lower. */
ISO_MATH vreal R(torch_uniform)(iso_formula formula, iso_dtype dtype, vuint input, const real *p)
{
    const vreal u = formula == FORMULA_cuda_uniform
                        ? R(curand)(FORMULA_uniform, input, input, p).first
                        : R(twister_unit)(input);
    const vreal y = v_rounded(dtype, R(scaled)(u, p));
    return v_select(v_is_zero(y - p[REAL_TOP]), v_real(p[REAL_BOTTOM]), y);
}

/* torch-cpu's normals come cosine first. The few of a small draw are left unscaled, for its cache.
 */
ISO_MATH R(pair)
    R(torch_floats)(iso_formula formula, iso_dtype dtype, vuint a, vuint b, const real *p)
{
    if (formula == FORMULA_cuda_normal)
        return R(curand)(FORMULA_normal, a, b, p);
    if (formula == FORMULA_cuda_uniform || formula == FORMULA_twister_uniform) {
        const R(pair)
            y = {R(torch_uniform)(formula, dtype, a, p), R(torch_uniform)(formula, dtype, b, p)};
        return y;
    }
    const bool few = formula == FORMULA_twister_few;
    const vuint turn = R(torch_number)(few ? a : b) << (REAL_BITS - REAL_DIGITS);
    const R(pair) z = R(box_muller_turn)(1 - R(twister_unit)(few ? b : a), turn, 0);
    const R(pair)
        y = {few ? z.second : R(scaled)(z.second, p), few ? z.first : R(scaled)(z.first, p)};
    return y;
}
