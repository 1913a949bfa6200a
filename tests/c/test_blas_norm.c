/* nrm2 where the squares leave the dtype's range. */
#include "arrays.h"

#include <float.h>
#include <math.h>

static bool has_f32_parts(iso_dtype dtype) { return dtype == ISO_F32 || dtype == ISO_C64; }

/* Of `count` parts, in any layout, with the result on either side. */
static double norm_of(const target *t, iso_dtype dtype, const double *parts, int64_t count)
{
    const bool is_f32 = has_f32_parts(dtype);
    array x = random_array_of(t, dtype, 1, &(int64_t){dtype < ISO_C64 ? count : count / 2}, false);
    float *narrow = host_floats(count);
    for (int64_t i = 0; is_f32 && i < count; i++)
        narrow[i] = (float)parts[i];
    array_write(&x, is_f32 ? (const void *)narrow : parts);
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    array result =
        dense_array_of(random_below(2) ? t : &host, is_f32 ? ISO_F32 : ISO_F64, 0, NULL, 0);
    size_t bytes = 0;
    OK(iso_blas_workspace_size(t->stream, 1, (const iso_tensor *[]){&x.view}, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK(iso_blas_nrm2(t->stream, &result.view, &x.view));
    const void *got = array_values(&result);
    return is_f32 ? *(const float *)got : *(const double *)got;
}

static bool is_near(iso_dtype dtype, double got, double want)
{
    return fabs(got - want) <= 4 * (has_f32_parts(dtype) ? FLT_EPSILON : DBL_EPSILON) * want;
}

/* At 478, 479 and -482, the values straddle a bound of src/blas/gpu/norm.cu. */
TEST(blas_nrm2_neither_overflows_nor_underflows)
{
    static const int powers[][7] = {{0, 70, -80, 125, -126, 62, -65},
                                    {600, -700, 1021, -1022, 478, 479, -482}};
    require_blas(t);
    for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++) {
        for (size_t i = 0; i < COUNT(*powers); i++) {
            const double unit = ldexp(1, powers[!has_f32_parts(dtype)][i]);
            test_case("%s times %a", iso_dtype_name(dtype), unit);
            EXPECT(is_near(dtype, norm_of(t, dtype, (double[]){3 * unit, -4 * unit}, 2), 5 * unit));
            EXPECT(is_near(dtype,
                           norm_of(t, dtype, (double[]){0, 5 * unit, 3 * unit, -unit, unit, 0}, 6),
                           6 * unit));
        }
    }
}

TEST(blas_nrm2_takes_each_value_of_a_long_vector_once)
{
    enum { PARTS = 40006 };
    require_blas(t);
    double *parts = test_memory(cpu, PARTS * sizeof *parts);
    for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++) {
        const double unit = has_f32_parts(dtype) ? 0x1p90 : 0x1p-900;
        int64_t squares = 0;
        for (int i = 0; i < PARTS; i++) {
            const int64_t value = 1 + random_below(9);
            parts[i] = (double)value * unit;
            squares += value * value;
        }
        test_case("%s", iso_dtype_name(dtype));
        const double want = sqrt((double)squares) * unit;
        const double error = fabs(norm_of(t, dtype, parts, PARTS) - want);
        EXPECT(error < (has_f32_parts(dtype) ? 1e-5 : 1e-13) * want);
    }
}

TEST(blas_nrm2_of_nothing_and_of_special_values)
{
    require_blas(t);
    for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++) {
        const double large = has_f32_parts(dtype) ? 0x1p120 : 0x1p1000;
        test_case("%s", iso_dtype_name(dtype));
        EXPECT(norm_of(t, dtype, NULL, 0) == 0);
        EXPECT(norm_of(t, dtype, (double[]){0, -0.0}, 2) == 0);
        EXPECT(is_near(dtype, norm_of(t, dtype, (double[]){1 / large, 1, large, 0}, 4), large));
        EXPECT(isnan(norm_of(t, dtype, (double[]){1 / large, NAN, large, 0}, 4)));
    }
}
