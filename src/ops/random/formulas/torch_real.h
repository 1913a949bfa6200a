/* torch's floats, for one float type (see names.h). */
#include "math/real.h"
#include "ops/random/formulas/names.h"

ISO_MATH vreal twister_unit(vuint input)
{
    const vuint digits =
        torch_number(input) << (REAL_BITS - REAL_DIGITS) >> (REAL_BITS - REAL_DIGITS);
    return v_from_digits(digits) * (real)(REAL_BITS == 32 ? 0x1p-24 : 0x1p-53);
}

/* A value that rounds to the upper bound becomes the lower. */
ISO_MATH vreal torch_uniform(iso_formula formula, iso_dtype dtype, vuint input, const real *p)
{
    const vreal u = formula == FORMULA_cuda_uniform
                        ? curand_item(FORMULA_uniform, input, input, p).first
                        : twister_unit(input);
    const vreal y = v_rounded(dtype, scaled(u, p));
    return v_select(v_is_zero(y - p[REAL_TOP]), v_real(p[REAL_BOTTOM]), y);
}

/* torch-cpu's normals come cosine first. The scalar ones are left unscaled, for its cache. */
ISO_MATH vreal_pair torch_floats(iso_formula formula, iso_dtype dtype, vuint a, vuint b,
                                 const real *p)
{
    if (formula == FORMULA_cuda_normal)
        return curand_item(FORMULA_normal, a, b, p);
    if (formula == FORMULA_cuda_uniform || formula == FORMULA_twister_uniform) {
        const vreal_pair y = {torch_uniform(formula, dtype, a, p),
                              torch_uniform(formula, dtype, b, p)};
        return y;
    }
    const bool scalar = formula == FORMULA_twister_scalar_normal;
    const vuint phase = torch_number(scalar ? a : b) << (REAL_BITS - REAL_DIGITS);
    const vreal_pair z = box_muller_phase(1 - twister_unit(scalar ? b : a), phase, 0);
    const vreal_pair y = {scalar ? z.second : scaled(z.second, p),
                          scalar ? z.first : scaled(z.first, p)};
    return y;
}
