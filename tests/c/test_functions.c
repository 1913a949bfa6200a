/* Faults that other libraries' functions have had, and what holds for all of ours. tests/accuracy
 * has the comparisons with MPFR. */
#include "values.h"

typedef iso_status unary(iso_stream *, const iso_tensor *, const iso_tensor *);
typedef iso_status binary(iso_stream *, const iso_tensor *, const iso_tensor *, const iso_tensor *);

static const iso_dtype floats[] = {ISO_F16, ISO_BF16, ISO_F32, ISO_F64};

/* The results are correctly rounded, by mpmath. An activation may give a neighbour. */
TEST(functions_hold_at_the_ends_of_their_ranges)
{
    static const struct {
        unary *f;
        float x;
        uint32_t want;
    } cases[] = {{iso_exp, 88.625F, 0x7f6823b4},
                 {iso_exp, -90, 0x0008ec28},
                 {iso_exp, -103, 1},
                 {iso_log1p, 0x1p-30F, 0x30800000},
                 {iso_log1p, 0x3p-14F, 0x393ffb80},
                 {iso_log1p, -0.0F, 0x80000000},
                 {iso_expm1, 0x1p-30F, 0x30800000},
                 {iso_expm1, 0x3p-14F, 0x39400480},
                 {iso_expm1, -0.0F, 0x80000000},
                 {iso_sin, 0x1p33F, 0x3f51c81c},
                 {iso_sin, 0x3p100F, 0x3d18f64a},
                 {iso_cos, 0x1p33F, 0x3f12b918},
                 {iso_cos, 0x3p100F, 0xbf7fd249},
                 {iso_gelu_tanh, 12, 0x41400000},
                 {iso_gelu_tanh, 300, 0x43960000},
                 {iso_gelu_tanh, -7, 0xa726d85f},
                 {iso_gelu_tanh, -14, 0x80000000},
                 {iso_tanh, 200, 0x3f800000},
                 {iso_tanh, -200, 0xbf800000},
                 {iso_gelu, -5.25F, 0xb4d659ef},
                 {iso_gelu, -7, 0xad1d9a58},
                 {iso_gelu, -12, 0x8add6065},
                 {iso_erf, 0x1p-30F, 0x30906ebb},
                 {iso_erf, -3.5F, 0xbf7ffff4},
                 {iso_softplus, 95, 0x42be0000},
                 {iso_softplus, 0, 0x3f317218},
                 {iso_softplus, -30, 0x29d2b706},
                 {iso_softplus, -100, 0x0000001b},
                 {iso_sigmoid, -95, 0x00000f64},
                 {iso_sigmoid, 95, 0x3f800000},
                 {iso_silu, -95, 0x8005b61a},
                 {iso_silu, 95, 0x42be0000}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %zu", i);
        array x = vector_of(t, 1, &cases[i].x);
        OK(cases[i].f(t->stream, &x.view, &x.view));
        unary *const f = cases[i].f;
        const int64_t slack = f == iso_gelu || f == iso_gelu_tanh || f == iso_softplus ||
                              f == iso_sigmoid || f == iso_silu;
        EXPECT(imaxabs((int64_t)bits_of(*array_read(&x)) - cases[i].want) <= slack);
    }

    array wide = dense_array_of(t, ISO_F64, 1, (int64_t[]){2}, 0);
    array_write(&wide, (double[]){709.75, -740});
    OK(iso_exp(t->stream, &wide.view, &wide.view));
    EXPECT_SAME(array_values(&wide), ((double[]){1.7398368732641606e308, 4.2e-322}), 2, 8);

    array dy = vector_of(t, 1, (float[]){1});
    const array x = vector_of(t, 1, (float[]){95});
    OK(iso_softplus_gradient(t->stream, &dy.view, &dy.view, &x.view));
    EXPECT_BITS(array_read(&dy), (float[]){1}, 1);
}

TEST(functions_give_exact_powers_exactly)
{
    const float bases[] = {3, -3, 10, 0.25F, 81, 7, -2, 1.5F};
    const float exponents[] = {5, 3, 2, -0.5F, 0.75F, 1, -7, 4};
    const float want[] = {243, -27, 100, 2, 27, 7, -0x1p-7F, 5.0625F};
    for (size_t d = 0; d < COUNT(floats); d++) {
        array a = vector_of(t, 8, bases);
        const array b = vector_of(t, 8, exponents);
        const array x = dense_array_of(t, floats[d], 1, a.view.shape, 0);
        const array y = dense_array_of(t, floats[d], 1, a.view.shape, 0);
        OK(iso_copy(t->stream, &x.view, &a.view));
        OK(iso_copy(t->stream, &y.view, &b.view));
        OK(iso_power(t->stream, &y.view, &x.view, &y.view));
        OK(iso_copy(t->stream, &a.view, &y.view));
        EXPECT_BITS(array_read(&a), want, 8);
    }
}

TEST(functions_scale_a_slope_by_the_gradient_that_comes_in)
{
    static binary *const gradients[] = {iso_tanh_gradient, iso_sigmoid_gradient,
                                        iso_silu_gradient, iso_softplus_gradient,
                                        iso_gelu_gradient, iso_gelu_tanh_gradient};
    const int64_t count = 999;
    const iso_tensor one = iso_tensor_dense(&(float){1}, cpu, ISO_F32, 0, NULL);
    for (size_t round = 0; round < 2 * COUNT(gradients); round++) {
        binary *const gradient = gradients[round / 2];
        const iso_dtype dtype = round % 2 ? ISO_F64 : ISO_F32;
        array dy = dense_array_of(t, dtype, 1, &count, 0);
        array x = dense_array_of(t, dtype, 1, &count, 0);
        array want = dense_array_of(t, dtype, 1, &count, 0);
        const array slope = dense_array_of(t, dtype, 1, &count, 0);
        array_write(&dy, hard_values(dtype, count));
        array_write(&x, hard_values(dtype, count));
        OK(gradient(t->stream, &slope.view, &one, &x.view));
        OK(iso_multiply(t->stream, &want.view, &dy.view, &slope.view));
        OK(gradient(t->stream, &dy.view, &dy.view, &x.view));
        EXPECT_SAME(array_values(&dy), array_values(&want), count, iso_dtype_size(dtype));
        test_free_all();
    }
}

/* Neighbours differ between the two layouts, and with them the lanes that take a longer path. */
TEST(functions_give_the_same_bits_in_any_view)
{
    static unary *const some[] = {iso_sin, iso_log1p, iso_gelu, iso_erf, iso_sqrt};
    for (size_t round = 0; round < 2 * COUNT(some) * COUNT(floats); round++) {
        const iso_dtype dtype = floats[round % 4];
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, 1 << 12);
        array x = random_array_of(t, dtype, ndim, shape, true);
        array y = random_array_of(t, dtype, ndim, shape, false);
        array dense = dense_array_of(t, dtype, ndim, shape, 0);
        array_write(&x, hard_values(dtype, x.count));
        array_write(&dense, array_values(&x));
        OK(some[round / 8](t->stream, &y.view, &x.view));
        OK(some[round / 8](t->stream, &dense.view, &dense.view));
        EXPECT_SAME(array_values(&y), array_values(&dense), y.count, iso_dtype_size(dtype));
        test_free_all();
    }
}

TEST(functions_work_in_float32_beside_a_scalar)
{
    static binary *const some[] = {iso_power, iso_gelu_gradient, iso_divide, iso_maximum};
    const int64_t count = 999;
    const iso_tensor scalar = iso_tensor_dense(&(double){1.1}, cpu, ISO_F64, 0, NULL);
    for (size_t round = 0; round < 2 * COUNT(some); round++) {
        array x = dense_array_of(t, floats[round % 2], 1, &count, 0);
        array want = dense_array_of(t, x.view.dtype, 1, &count, 0);
        const array wide = dense_array(t, 1, &count, 0);
        array_write(&x, hard_values(x.view.dtype, count));
        OK(some[round / 2](t->stream, &wide.view, &scalar, &x.view));
        OK(iso_copy(t->stream, &want.view, &wide.view));
        OK(some[round / 2](t->stream, &x.view, &scalar, &x.view));
        EXPECT_SAME(array_values(&x), array_values(&want), count, 2);
    }
}
