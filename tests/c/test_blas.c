#include "arrays.h"

#include <math.h>

static void require_blas(const target *t)
{
    const char *name = NULL;
    if (iso_blas_library(t->device.kind, &name) != ISO_OK)
        test_skip(iso_last_error());
}

/* Small integers, so that every order of summation gives the same sums. */
static float *fill(array *a, bool with_nan)
{
    float *values = host_floats(a->count);
    for (int64_t i = 0; i < a->count; i++)
        values[i] = with_nan ? NAN : (float)(random_below(9) - 4);
    array_write(a, values);
    return array_read(a);
}

static iso_scalar somewhere(const target *t, float value)
{
    return random_below(3) ? iso_real(value) : iso_scalar_at(vector_of(t, 1, &value).view.data);
}

static int64_t random_extent(void)
{
    return random_below(4) ? 2 + random_below(40) : random_below(2);
}

static void check_product(const target *t, int ndim)
{
    const int64_t m = random_extent();
    const int64_t n = ndim == 2 ? random_extent() : 1;
    const int64_t k = random_extent();
    const float alpha = (float)(random_below(4) - 1);
    const float beta = (float)(random_below(4) - 1);
    array a = random_array(t, 2, (int64_t[]){m, k}, true);
    array b = random_array(t, ndim, (int64_t[]){k, n}, true);
    array c = random_array(t, ndim, (int64_t[]){m, n}, false);
    test_case("c %s = %g a %s b %s + %g c", describe_view(&c.view), alpha, describe_view(&a.view),
              describe_view(&b.view), beta);
    const float *left = fill(&a, false);
    const float *right = fill(&b, false);
    const float *before = fill(&c, beta == 0);

    size_t bytes = 0;
    OK((ndim == 2 ? iso_blas_gemm_workspace_size
                  : iso_blas_gemv_workspace_size)(t->stream, &c.view, &a.view, &b.view, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK((ndim == 2 ? iso_blas_gemm : iso_blas_gemv)(t->stream, &c.view, &a.view, &b.view,
                                                   somewhere(t, alpha), somewhere(t, beta)));
    const float *got = array_read(&c);
    for (int64_t i = 0; i < m * n; i++) {
        float sum = 0;
        for (int64_t l = 0; l < k; l++)
            sum += left[i / n * k + l] * right[l * n + i % n];
        EXPECT(got[i] == alpha * sum + (beta == 0 ? 0 : beta * before[i]));
    }
    test_free_all();
}

TEST(blas_gemm_takes_any_views_and_scalars)
{
    require_blas(t);
    for (int round = 0; round < 300; round++)
        check_product(t, 2);
}

TEST(blas_gemv_takes_any_views_and_scalars)
{
    require_blas(t);
    for (int round = 0; round < 300; round++)
        check_product(t, 1);
}

TEST(blas_gemm_keeps_all_of_float32s_bits)
{
    enum { N = 128 };
    require_blas(t);
    const int64_t shape[] = {N, N};
    array a = dense_array(t, 2, shape, 0);
    array identity = dense_array(t, 2, shape, 0);
    array c = dense_array(t, 2, shape, 0);
    float *values = host_floats(a.count);
    for (int i = 0; i < N * N; i++)
        values[i] = i % (N + 1) ? 0.0F : 1.0F;
    array_write(&identity, values);
    for (int i = 0; i < N * N; i++)
        values[i] = 1 + 0x1p-20F;
    array_write(&a, values);
    OK(iso_blas_gemm(t->stream, &c.view, &a.view, &identity.view, iso_real(1), iso_real(0)));
    EXPECT_BITS(array_read(&c), values, c.count);
}

TEST(blas_refuses_what_it_cannot_multiply)
{
    const iso_scalar one = iso_real(1);
    const array a = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array square = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    const array x = vector_of(t, 2, NULL);
    const array y = vector_of(t, 2, NULL);
    REFUSED(iso_blas_gemv(t->stream, &y.view, &a.view, &x.view, one, one), ISO_ERR_ARGUMENT,
            "a (2, 3), x (2) and y (2)");
    REFUSED(iso_blas_gemm(t->stream, &square.view, &a.view, &a.view, one, one), ISO_ERR_ARGUMENT,
            "a (2, 3), b (2, 3) and c (2, 2)");
    REFUSED(iso_blas_gemm(t->stream, &y.view, &square.view, &square.view, one, one),
            ISO_ERR_ARGUMENT, "c has shape (2); it must be a matrix");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &y.view, one, one), ISO_ERR_ARGUMENT,
            "y overlaps x");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &x.view, iso_real(1e39), one),
            ISO_ERR_ARGUMENT, "alpha is 1e+39");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &x.view, one, (iso_scalar){1, 2, NULL}),
            ISO_ERR_ARGUMENT, "beta is 1+2i");
    const iso_tensor wide = {a.view.data, t->device, ISO_F32, 2, {2, INT64_C(1) << 31}, {0, 0}};
    REFUSED(iso_blas_gemv(t->stream, &y.view, &wide, &x.view, one, one), ISO_ERR_ARGUMENT,
            "up to 2147483647");
    expect_untouched(&y);
    expect_untouched(&square);
}

static iso_status note_gemm(void *context, iso_stream *stream, const iso_gemm_call *call)
{
    *(iso_gemm_call *)context = *call;
    return stream && call->m == 4 ? ISO_OK : ISO_ERR_DEVICE;
}

TEST(blas_calls_a_registered_table_in_column_major_terms)
{
    static iso_gemm_call seen;
    static const iso_blas_table table = {offsetof(iso_blas_table, gemv), "notes", &seen, note_gemm,
                                         NULL};
    const array a = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array b = dense_array(t, 2, (int64_t[]){3, 4}, 0);
    const array c = dense_array(t, 2, (int64_t[]){2, 4}, 0);
    const array square = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    const iso_tensor turned = {a.view.data, t->device, ISO_F32, 2, {3, 2}, {1, 3}};
    const char *name = NULL;
    OK(iso_blas_register(t->device.kind, &table));
    OK(iso_blas_library(t->device.kind, &name));
    REFUSED(iso_blas_gemm(t->stream, &square.view, &a.view, &turned, iso_real(1), iso_real(0)),
            ISO_ERR_DEVICE, "iso_blas_gemm: the registered BLAS \"notes\" returned ISO_ERR_DEVICE");
    OK(iso_blas_gemm(t->stream, &c.view, &a.view, &b.view, iso_real(1), iso_real(0)));
    OK(iso_blas_register(t->device.kind, NULL));
    EXPECT(strcmp(name, "notes") == 0);
    EXPECT(seen.m == 4 && seen.n == 2 && seen.k == 3 && seen.lda == 4 && seen.ldb == 3 &&
           seen.ldc == 4);
    EXPECT(seen.a == b.view.data && seen.b == a.view.data && seen.c == c.view.data);
    EXPECT(!seen.transpose_a && !seen.transpose_b);
}
