#include "ops/random/cpu/torch_convert.h"

#include "cpu/elements.h"
#include "cpu/kernels/halves.h"
#include "ops/random/formulas/torch.h"

ISO_MATH void convert(iso_formula formula, iso_dtype dtype, const iso_distribution *distribution,
                      char *a, char *b, int64_t count)
{
    const iso_distribution d = *distribution;
    const bool wide = TORCH_IS_WIDE(formula, dtype);
    for (int64_t at = 0; at < count * (wide ? 8 : 4); at += sizeof(vf32)) {
        pair_f32 y = {v_load(a + at), v_load(b + at)};
        if (wide) {
            const pair_f64 z = torch_wide(formula, &d, (vu64)y.first, (vu64)y.second);
            y = (pair_f32){(vf32)z.first, (vf32)z.second};
        } else {
            y = torch_narrow(formula, dtype, &d, v_bits(y.first), v_bits(y.second));
        }
        v_store(a + at, y.first);
        v_store(b + at, y.second);
    }
}

void PER_ISA(iso_cpu_torch_convert)(const iso_distribution *d, char *a, char *b, int64_t count)
{
#define CASE(X, formula, dtype)                                                                    \
    case ISO_RECIPE(FORMULA_##formula, ISO_##dtype):                                               \
        convert(FORMULA_##formula, ISO_##dtype, d, a, b, count);                                   \
        return;

    switch (ISO_RECIPE(d->formula, d->dtype)) {
        ISO_TORCH_CUDA_RECIPES(CASE, )
        ISO_FLOAT_RECIPES(CASE, , twister_uniform)
        ISO_FLOAT_RECIPES(CASE, , twister_normal)
        CASE(, twister_bernoulli, U8)
    default:
        convert(FORMULA_twister_scalar_normal, ISO_F64, d, a, b, count);
    }
}

void PER_ISA(iso_cpu_torch_store)(const iso_distribution *d, const iso_layout *layout,
                                  int64_t offset, char *values, int64_t count)
{
    const int64_t size = dtype_bytes(d->dtype);
    uint64_t widened[TORCH_BUFFER];
    if (size == 2) {
        convert_halves(values, values, d->dtype, false, count);
    } else if (size > torch_input_bytes(d)) {
        for (int64_t i = 0; i < count; i++)
            widened[i] = d->range.low + ((const uint32_t *)values)[i];
        values = (char *)widened;
    }
    copy_elements((char *)layout->y + offset * size, layout->dims[0].y, values,
                  size == 1 || size == 4 ? torch_input_bytes(d) / size : 1, count, size);
}
