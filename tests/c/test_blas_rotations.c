#include "arrays.h"

#include <math.h>

/* Netlib's programs leave these out. With a = 3i and b = 4, c is 3/5, s is 4i/5 and r is 5i. */
TEST(blas_rotates_complex_values)
{
    require_blas(t);
    for (iso_dtype dtype = ISO_C64; dtype <= ISO_C128; dtype++) {
        const bool narrow = dtype == ISO_C64;
        array all = dense_array_of(t, dtype, 1, (int64_t[]){4}, 0);
        array_write(&all, narrow ? (void *)(float[8]){0, 3, 4} : (double[8]){0, 3, 4});
        iso_tensor v[4];
        for (size_t i = 0; i < COUNT(v); i++)
            v[i] = iso_tensor_dense((char *)all.view.data + i * iso_dtype_size(dtype), t->device,
                                    dtype, 1, (int64_t[]){1});
        v[2].dtype = narrow ? ISO_F32 : ISO_F64;
        OK(iso_blas_rotg(t->stream, &v[0], &v[1], &v[2], &v[3]));
        OK(iso_blas_rot(t->stream, &v[0], &v[3], iso_real(2), iso_real(1)));
        const void *got = array_values(&all);
        static const double want[] = {0, 10.8, 4, 0, 0.6, 0, 0, -3.4};
        for (size_t i = 0; i < COUNT(want); i++)
            EXPECT(fabs((narrow ? ((float *)got)[i] : ((double *)got)[i]) - want[i]) < 1e-5);
    }
}

/* Runs rotg on a, b, c and s, or rotmg on d1, d2, x1, y1 and five parameters. Each value has one
 * or two float64 parts. Every device must give the numbers that the CPU does, wherever they lie. */
static void construct(const target *t, iso_dtype dtype, bool modified, double values[9])
{
    require_blas(t);
    const bool narrow = dtype == ISO_F32 || dtype == ISO_C64;
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    const target *const runs[][2] = {{&host, &host}, {t, t}, {t, &host}}; /* stream, memory */
    float floats[9];
    double given[9];
    memcpy(given, values, sizeof given);
    for (int i = 0; i < 9; i++)
        floats[i] = (float)given[i];
    for (size_t run = 0; run < COUNT(runs); run++) {
        array all = dense_array_of(runs[run][1], narrow ? ISO_F32 : ISO_F64, 1, (int64_t[]){9}, 0);
        array_write(&all, narrow ? (void *)floats : given);
        iso_tensor v[5];
        for (size_t i = 0; i < COUNT(v); i++)
            v[i] =
                iso_tensor_dense((char *)all.view.data + i * iso_dtype_size(dtype), all.view.device,
                                 i == 2 ? all.view.dtype : dtype, 1, (int64_t[]){i == 4 ? 5 : 1});
        iso_stream *stream = runs[run][0]->stream;
        OK(modified ? iso_blas_rotmg(stream, &v[0], &v[1], &v[2], &v[3], &v[4])
                    : iso_blas_rotg(stream, &v[0], &v[1], &v[2], &v[3]));
        const void *got = array_values(&all);
        for (int i = 0; i < 9; i++) {
            const double value = narrow ? ((const float *)got)[i] : ((const double *)got)[i];
            if (run && !(isnan(value) && isnan(values[i])))
                EXPECT_SAME(&value, &values[i], 1, sizeof value);
            values[i] = value;
        }
    }
    test_free_all();
}

TEST(blas_rotg_gives_known_answers_at_the_ends_of_the_range)
{
    /* a and b, and then r, z, c and s. */
    static const double cases[][6] = {{0x3p700, 0x4p700, 0x5p700, 1 / 0.6, 0.6, 0.8},
                                      {-0x4p-700, 0x3p-700, -0x5p-700, -0.6, 0.8, -0.6},
                                      {0x4p-1074, 0x3p-1074, 0x5p-1074, 0.6, 0.8, 0.6},
                                      {0x1.cp1023, 0x1.5p1023, INFINITY, 0.6, 0.8, 0.6},
                                      {0x1p900, 0x1p-100, 0x1p900, 0x1p-1000, 1, 0x1p-1000},
                                      {-7, 0, -7, 0, 1, 0},
                                      {0, -7, -7, 1, 0, 1},
                                      {0, 0, 0, 0, 1, 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %zu", i);
        double v[9] = {cases[i][0], cases[i][1]};
        construct(t, ISO_F64, false, v);
        EXPECT_SAME(v, &cases[i][2], 4, sizeof *v);
    }
}

/* The reference is the definition in long double, whose range holds every square. */
TEST(blas_rotg_is_accurate_at_any_scale)
{
    for (int round = 0; round < 400; round++) {
        test_case("round %d", round);
        const iso_dtype dtype = (iso_dtype[]){ISO_F32, ISO_F64, ISO_C64, ISO_C128}[round % 4];
        const bool narrow = round % 2 == 0;
        const int64_t parts = 1 + round % 4 / 2;
        const int least = narrow ? -149 : -1074;
        const int span = narrow ? 250 : 2070;
        const int common = (int)random_below(span);
        double v[9] = {0};
        for (int i = 0; i < 2 * parts; i++)
            v[i] = ldexp((double)(2 * random_below(1 << 23) + 1 - (1 << 23)),
                         least + (random_below(3) ? common : (int)random_below(span)));
        const long double a[] = {v[0], parts == 2 ? v[1] : 0};
        const long double b[] = {v[parts], parts == 2 ? v[3] : 0};
        const long double size = sqrtl(a[0] * a[0] + a[1] * a[1]);
        const long double norm = sqrtl(size * size + b[0] * b[0] + b[1] * b[1]);
        const int sign = parts == 1 && size <= fabsl(b[0]) && a[0] * b[0] < 0 ? -1 : 1;
        const long double u[] = {sign * a[0] / size, a[1] / size};
        const long double s[] = {(u[0] * b[0] + u[1] * b[1]) / norm,
                                 (u[1] * b[0] - u[0] * b[1]) / norm};
        construct(t, dtype, false, v);
        const long double share = narrow ? 0x1p-23 : 0x1p-50;
        const long double step = ldexpl(1, least + 1);
        EXPECT(fabsl(v[2 * parts] - sign * size / norm) <= share * size / norm + step);
        for (int i = 0; i < parts; i++) {
            EXPECT(fabsl(v[i] - u[i] * norm) <= share * norm + step);
            EXPECT(fabsl(v[3 * parts + i] - s[i]) <= share * hypotl(s[0], s[1]) + step);
        }
    }
}

TEST(blas_rotations_return_alike_on_every_device_for_any_input)
{
    static const double edges[] = {0,        -0.0,      1,   -1,   0x1p-1074, 0x1p-140,
                                   INFINITY, -INFINITY, NAN, 3e38, 1.7e308,   -1e300};
    for (int round = 0; round < 600; round++) {
        test_case("round %d", round);
        double v[9] = {0};
        for (int i = 0; i < 4; i++)
            v[i] = edges[random_below(COUNT(edges))];
        construct(t, (iso_dtype[]){ISO_F32, ISO_F64, ISO_C64, ISO_C128}[round % 6 % 4],
                  round % 6 >= 4, v);
    }
}

TEST(blas_rotmg_survives_products_that_leave_the_range)
{
    /* Before and after. In the first, both d x^2 overflow. In the second, both d x vanish. */
    static const double cases[][2][9] = {
        {{1, 1, 0x1p1020, 0x1p520}, {1, 1, 0x1p1020, 0x1p520, 0, 0, -0x1p-500, 0x1p-500, 0}},
        {{0x1p-20, 0x1p-20, 0x1p-1060, 0x1p-1060},
         {0x1p-21, 0x1p-21, 0x1p-1059, 0x1p-1060, 1, 1, 0, 0, 1}}};
    double v[9];
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %zu", i);
        construct(t, ISO_F64, true, memcpy(v, cases[i][0], sizeof v));
        EXPECT_SAME(v, cases[i][1], COUNT(v), sizeof *v);
    }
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
        construct(t, ISO_F64, true, memcpy(v, cases[i][0], sizeof v));
        EXPECT_SAME(v, cases[i][1], COUNT(v), sizeof *v);
    }
    construct(t, ISO_F64, true, memcpy(v, (double[9]){1e300, -1e300, 1, 1 - 1e-13}, sizeof v));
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
        construct(t, ISO_F64, true, memcpy(v, given, sizeof v));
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
