#include "arrays.h"

#include <math.h>

/* Netlib's programs leave these out. With a = 3i and b = 4, c is 3/5, s is 4i/5 and r is 5i. */
TEST(blas_rotates_complex_values)
{
    require_blas(t);
    for (iso_dtype dtype = ISO_C64; dtype <= ISO_C128; dtype++) {
        const bool single = dtype == ISO_C64;
        array all = dense_array_of(t, dtype, 1, (int64_t[]){4}, 0);
        array_write(&all, single ? (void *)(float[8]){0, 3, 4} : (double[8]){0, 3, 4});
        iso_tensor v[4];
        for (size_t i = 0; i < COUNT(v); i++)
            v[i] = iso_tensor_dense((char *)all.view.data + i * iso_dtype_size(dtype), t->device,
                                    dtype, 1, (int64_t[]){1});
        v[2].dtype = single ? ISO_F32 : ISO_F64;
        OK(iso_blas_rotg(t->stream, &v[0], &v[1], &v[2], &v[3]));
        OK(iso_blas_rot(t->stream, &v[0], &v[3], iso_real(2), iso_real(1)));
        const void *got = array_values(&all);
        static const double want[] = {0, 10.8, 4, 0, 0.6, 0, 0, -3.4};
        for (size_t i = 0; i < COUNT(want); i++)
            EXPECT(fabs((single ? ((float *)got)[i] : ((double *)got)[i]) - want[i]) < 1e-5);
    }
}

/* On d1, d2, x1, y1 and five parameters. */
static void rotmg_on_the_cpu(const target *t, double values[9])
{
    require_blas(t);
    if (t->device.kind != ISO_CPU)
        test_skip("a GPU runs its vendor's rotmg");
    iso_tensor v[5];
    for (size_t i = 0; i < COUNT(v); i++)
        v[i] = iso_tensor_dense(values + i, cpu, ISO_F64, 1, (int64_t[]){i == 4 ? 5 : 1});
    OK(iso_blas_rotmg(t->stream, &v[0], &v[1], &v[2], &v[3], &v[4]));
}

TEST(blas_rotmg_returns_when_a_weight_is_or_becomes_infinite)
{
    /* Before and after. Negative weights that outweigh the other have no rotation. */
    static const double cases[][2][9] = {{{INFINITY, 1, 1, 1}, {INFINITY, 1, 1, 1, 0, 0, -1, 0, 0}},
                                         {{1, INFINITY, 1, 1}, {INFINITY, 1, 1, 1, 1, 0, 0, 0, 1}},
                                         {{1, -1e-100, 0, 1e-200}, {0, 0, 0, 1e-200, -1}},
                                         {{1, -INFINITY, 1, 1}, {0, 0, 0, 1, -1}}};
    double v[9];
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %zu", i);
        rotmg_on_the_cpu(t, memcpy(v, cases[i][0], sizeof v));
        EXPECT_BITS(v, cases[i][1], COUNT(v));
    }
    rotmg_on_the_cpu(t, memcpy(v, (double[9]){1e300, -1e300, 1, 1 - 1e-13}, sizeof v));
    EXPECT(v[0] == INFINITY && v[1] == -INFINITY);
}

/* By definition, H (x1, y1) is (x1', 0), and H^T D' H is D. */
TEST(blas_rotmg_keeps_weighted_lengths_at_any_scale)
{
    for (int round = 0; round < 500; round++) {
        test_case("round %d", round);
        double given[9] = {0};
        for (int i = 0; i < 4; i++)
            given[i] = ldexp((double)(1 + random_below(999)), (int)random_below(200) - 100) *
                       (i > 1 && random_below(2) ? -1 : 1);
        double v[9];
        rotmg_on_the_cpu(t, memcpy(v, given, sizeof v));
        const double h[2][2] = {{v[4] == 0 ? 1 : v[5], v[4] == 1 ? 1 : v[7]},
                                {v[4] == 1 ? -1 : v[6], v[4] == 0 ? 1 : v[8]}};
        for (int i = 0; i < 2; i++) {
            const double first = h[i][0] * given[2];
            const double want = i ? 0 : v[2];
            EXPECT(fabs(first + h[i][1] * given[3] - want) <= 1e-14 * fabs(i ? first : want));
            const double weight = v[0] * h[0][i] * h[0][i] + v[1] * h[1][i] * h[1][i];
            EXPECT(fabs(weight / given[i] - 1) < 1e-14 && v[i] > 0x1p-24 && v[i] < 0x1p24);
        }
    }
}
