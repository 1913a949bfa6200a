/* One number of any of BLAS's dtypes, held exactly in float64. For the host and for GPUs. */
#pragma once

#include "math/floats.h"
#include "runtime/dtype.h"

typedef struct blas_value {
    double real, imag;
} blas_value;

ISO_MATH blas_value value_of(double real, double imag)
{
    const blas_value value = {real, imag};
    return value;
}

ISO_MATH bool is_zero(blas_value x) { return x.real == 0 && x.imag == 0; }
ISO_MATH bool is_one(blas_value x) { return x.real == 1 && x.imag == 0; }

ISO_MATH blas_value product(blas_value x, blas_value y)
{
    return value_of(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real);
}

/* `index` counts parts: a complex element has two. */
ISO_MATH double load_part(iso_dtype dtype, const void *data, int64_t index)
{
    if (iso_real_part(dtype) == ISO_F32)
        return ((const float *)data)[index];
    if (iso_real_part(dtype) == ISO_F64)
        return ((const double *)data)[index];
    if (dtype == ISO_I32)
        return ((const int32_t *)data)[index];
    return half_first(dtype, ((const uint16_t *)data)[index]);
}

/* For the float and complex dtypes. */
ISO_MATH void store_part(iso_dtype dtype, void *data, int64_t index, double part)
{
    if (iso_real_part(dtype) == ISO_F32)
        ((float *)data)[index] = (float)part;
    else if (iso_real_part(dtype) == ISO_F64)
        ((double *)data)[index] = part;
    else
        ((uint16_t *)data)[index] = (uint16_t)half_pack_canonical(dtype, (float)part, 0);
}

ISO_MATH blas_value load_value(iso_dtype dtype, const void *data)
{
    return value_of(load_part(dtype, data, 0),
                    iso_is_complex(dtype) ? load_part(dtype, data, 1) : 0);
}

ISO_MATH void store_value(iso_dtype dtype, void *data, blas_value value)
{
    store_part(dtype, data, 0, value.real);
    if (iso_is_complex(dtype))
        store_part(dtype, data, 1, value.imag);
}
