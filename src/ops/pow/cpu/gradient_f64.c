#define REAL_BITS 64
#include "ops/pow/cpu/gradient.h"

#include "cpu/kernels/convert.h"

GRADIENT_FORMULA(F64)

void PER_ISA(iso_cpu_wide_slopes)(iso_dtype dtype, void *results, const void *d, const void *x,
                                  const void *powers, int64_t steps, const iso_slope_rest *s)
{
    const int64_t values = steps * MAP_STEP / dtype_bytes(dtype);
    const int64_t count = values / (LANES / 2);
    vf64 roots[4 * SLOPE_VECTORS];
    vf64 widened[4 * SLOPE_VECTORS];
    if (dtype == ISO_F64) {
        for (int64_t i = 0; i < count; i++)
            roots[i] = v_abs(((const vf64 *)x)[i]);
    } else {
        PER_ISA(iso_cpu_convert)(roots, ISO_F64, x, dtype, values);
        PER_ISA(iso_cpu_convert)(widened, ISO_F64, d, dtype, values);
        d = powers = widened;
    }
    raise_steps(PER_ISA(iso_cpu_pow_F64), roots, roots, count / MAP_VECTORS, &s->wide_power);
    vf64 *products = dtype == ISO_F64 ? results : roots;
    for (int64_t i = 0; i < count; i++)
        products[i] = v_canonical(
            slope_wide(dtype, ((const vf64 *)d)[i], roots[i], ((const vf64 *)powers)[i], s));
    if (dtype != ISO_F64)
        PER_ISA(iso_cpu_convert)(results, dtype, products, ISO_F64, values);
}
