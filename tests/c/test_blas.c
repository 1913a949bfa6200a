#include "arrays.h"

#include <math.h>
#include <pthread.h>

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
    return random_below(3) ? iso_real(value)
                           : iso_scalar_at(vector_of(t, 1, &value).view.data, ISO_F32);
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
    OK(ndim == 2 ? iso_blas_gemm_workspace_size(t->stream, &c.view, &a.view, &b.view, NULL, &bytes)
                 : iso_blas_workspace_size(
                       t->stream, 3, (const iso_tensor *[]){&c.view, &a.view, &b.view}, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    const iso_scalar scalars[] = {somewhere(t, alpha), somewhere(t, beta)};
    OK(ndim == 2 ? iso_blas_gemm(t->stream, &c.view, &a.view, &b.view, scalars[0], scalars[1], NULL)
                 : iso_blas_gemv(t->stream, &c.view, &a.view, &b.view, scalars[0], scalars[1], 0));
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

TEST(blas_gemm_takes_int8_with_any_k)
{
    require_blas(t);
    for (int64_t k = 9; k >= 0; k--) {
        array a = random_array_of(t, ISO_I8, 2, (int64_t[]){37, k}, true);
        array b = random_array_of(t, ISO_I8, 2, (int64_t[]){k, 5}, true);
        array c = random_array_of(t, ISO_I32, 2, (int64_t[]){37, 5}, false);
        int8_t bytes[37 * 9];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (int8_t)test_random();
        array_write(&a, bytes);
        array_write(&b, bytes);
        const int8_t *left = array_values(&a);
        const int8_t *right = array_values(&b);
        OK(iso_blas_gemm(t->stream, &c.view, &a.view, &b.view, iso_real(1), iso_real(0), NULL));
        const int32_t *got = array_values(&c);
        for (int64_t i = 0; i < c.count; i++) {
            int32_t sum = 0;
            for (int64_t l = 0; l < k; l++)
                sum += left[i / 5 * k + l] * right[l * 5 + i % 5];
            EXPECT(got[i] == sum);
        }
    }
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
    OK(iso_blas_gemm(t->stream, &c.view, &a.view, &identity.view, iso_real(1), iso_real(0), NULL));
    EXPECT_BITS(array_read(&c), values, c.count);
}

TEST(blas_refuses_what_it_cannot_multiply)
{
    const iso_scalar one = iso_real(1);
    const array a = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array square = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    const array x = vector_of(t, 2, NULL);
    const array y = vector_of(t, 2, NULL);
    REFUSED(iso_blas_gemv(t->stream, &y.view, &a.view, &x.view, one, one, 0), ISO_ERR_ARGUMENT,
            "a (2, 3), x (2), y (2)");
    REFUSED(iso_blas_gemm(t->stream, &square.view, &a.view, &a.view, one, one, NULL),
            ISO_ERR_ARGUMENT, "a (2, 3), b (2, 3) and c (2, 2)");
    REFUSED(iso_blas_gemm(t->stream, &y.view, &square.view, &square.view, one, one, NULL),
            ISO_ERR_ARGUMENT, "c has shape (2); it must be a matrix");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &y.view, one, one, 0), ISO_ERR_ARGUMENT,
            "y overlaps x");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &x.view, iso_real(1e39), one, 0),
            ISO_ERR_ARGUMENT, "alpha is 1e+39");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &x.view, one, iso_complex(1, 2), 0),
            ISO_ERR_ARGUMENT, "beta is 1+2i");
    const iso_tensor wide = {a.view.data, t->device, ISO_F32, 2, {2, INT64_C(1) << 31}, {0, 0}};
    REFUSED(iso_blas_gemv(t->stream, &y.view, &wide, &x.view, one, one, 0), ISO_ERR_ARGUMENT,
            "up to 2147483647");
    REFUSED(iso_blas_gemv(t->stream, &y.view, &square.view, &x.view, one, one, ISO_BLAS_LOWER),
            ISO_ERR_ARGUMENT, "flags is 0x1");
    REFUSED(iso_blas_gbmv(t->stream, &y.view, &square.view, &x.view, one, one, -1, 2, 0),
            ISO_ERR_ARGUMENT, "kl is -1");
    REFUSED(iso_blas_axpy(t->stream, &y.view, &x.view, iso_scalar_at(a.view.data, ISO_F64)),
            ISO_ERR_DTYPE, "alpha is float64");
    REFUSED(iso_blas_asum(t->stream, &y.view, &x.view), ISO_ERR_ARGUMENT, "it must be one value");
    REFUSED(iso_blas_swap(t->stream, &y.view, &y.view), ISO_ERR_ARGUMENT, "y overlaps x");
    expect_untouched(&y);
    expect_untouched(&square);
}

/* Only C can reverse a vector on a GPU. */
TEST(blas_takes_vectors_that_run_backwards)
{
    require_blas(t);
    array x = vector_of(t, 3, (float[]){1, 2, 3});
    array y = vector_of(t, 3, (float[]){4, 5, 6});
    const iso_tensor backwards = {(float *)x.view.data + 2, t->device, ISO_F32, 1, {3}, {-1}};
    float sum = 0;
    int64_t index = 0;
    const iso_tensor result = iso_tensor_dense(&sum, cpu, ISO_F32, 0, NULL);
    const iso_tensor place = iso_tensor_dense(&index, cpu, ISO_I64, 0, NULL);
    OK(iso_blas_dot(t->stream, &result, &backwards, &y.view));
    EXPECT(sum == 28);
    OK(iso_blas_asum(t->stream, &result, &backwards));
    OK(iso_blas_iamin(t->stream, &place, &backwards));
    EXPECT(sum == 6 && index == 2);
    OK(iso_blas_scal(t->stream, &backwards, iso_real(2)));
    OK(iso_blas_axpy(t->stream, &y.view, &backwards, iso_real(1)));
    EXPECT_BITS(array_read(&y), ((float[]){10, 9, 8}), 3);
}

TEST(blas_asum_of_an_empty_vector_at_no_address_is_zero)
{
    require_blas(t);
    for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++) {
        const bool narrow = dtype == ISO_F32 || dtype == ISO_C64;
        array sum = dense_array_of(t, narrow ? ISO_F32 : ISO_F64, 0, NULL, 0);
        const iso_tensor x = iso_tensor_dense(NULL, t->device, dtype, 1, (int64_t[]){0});
        OK(iso_blas_asum(t->stream, &sum.view, &x));
        EXPECT((narrow ? *array_read(&sum) : *(double *)array_values(&sum)) == 0);
    }
}

TEST(blas_iamax_finds_the_first_of_equals_anywhere)
{
    for (int round = 0; round < 20; round++) {
        const int64_t count = 1 + random_below(round % 2 ? 30000 : 300);
        const int64_t first = random_below(count);
        array x = random_array(t, 1, &count, false);
        float *values = host_floats(count);
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)(i == first ? -9 : random_below(i < first ? 9 : 10));
        array_write(&x, values);
        array index = dense_array_of(t, ISO_I64, 0, NULL, 0);
        OK(iso_blas_iamax(t->stream, &index.view, &x.view));
        EXPECT_SAME(array_values(&index), &first, 1, sizeof first);
    }
}

enum { DOT_COUNT = 1 << 20, DOT_CALLS = 20, DOT_THREADS = 4 };

typedef struct dots {
    iso_stream *stream;
    const iso_tensor *x, *y;
    array results;
    iso_status status;
} dots;

static void *run_dots(void *context)
{
    dots *d = context;
    for (int i = 0; i < DOT_CALLS && d->status == ISO_OK; i++) {
        const iso_tensor result =
            iso_tensor_dense((float *)d->results.view.data + i, d->x->device, ISO_F32, 0, NULL);
        d->status = iso_blas_dot(d->stream, &result, d->x, d->y);
    }
    return NULL;
}

TEST(blas_streams_and_threads_share_no_workspace)
{
    require_blas(t);
    array vectors[2];
    float *values = host_floats(DOT_COUNT);
    for (int v = 0; v < 2; v++) {
        for (int i = 0; i < DOT_COUNT; i++)
            values[i] = (float)(1 + v);
        vectors[v] = vector_of(t, DOT_COUNT, values);
    }
    const target streams[] = {*t, {t->device, test_stream(t->device), t->emulated}};
    dots work[DOT_THREADS];
    pthread_t threads[DOT_THREADS];
    for (int i = 0; i < DOT_THREADS; i++)
        work[i] = (dots){streams[i / 2].stream, &vectors[0].view, &vectors[i % 2].view,
                         vector_of(&streams[i / 2], DOT_CALLS, NULL), ISO_OK};
    OK(iso_stream_synchronize(t->stream));
    for (int i = 0; i < DOT_THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, run_dots, &work[i]) == 0);
    for (int i = 0; i < DOT_THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < DOT_THREADS; i++) {
        OK(work[i].status);
        const float *got = array_read(&work[i].results);
        for (int call = 0; call < DOT_CALLS; call++)
            EXPECT(got[call] == (float)(DOT_COUNT << i % 2));
    }
}

static iso_status note_gemm(void *context, iso_stream *stream, const iso_blas_call *call)
{
    if (call->routine != ISO_BLAS_GEMM)
        return ISO_ERR_UNSUPPORTED;
    *(iso_blas_call *)context = *call;
    return stream && call->m == 4 ? ISO_OK : ISO_ERR_DEVICE;
}

TEST(blas_calls_a_registered_table_in_column_major_terms)
{
    static iso_blas_call seen;
    static const iso_blas_table table = {sizeof table, "notes", &seen, note_gemm};
    const array a = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array b = dense_array(t, 2, (int64_t[]){3, 4}, 0);
    const array c = dense_array(t, 2, (int64_t[]){2, 4}, 0);
    const array square = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    array x = vector_of(t, 1, &(float){3});
    const iso_tensor transposed = {a.view.data, t->device, ISO_F32, 2, {3, 2}, {1, 3}};
    const char *name = NULL;
    const iso_status built_in = iso_blas_library(t->device.kind, &name);
    OK(iso_blas_register(t->device.kind, &table));
    OK(iso_blas_library(t->device.kind, &name));
    REFUSED(iso_blas_gemm(t->stream, &square.view, &a.view, &transposed, iso_real(1), iso_real(0),
                          NULL),
            ISO_ERR_DEVICE, "iso_blas_gemm: the registered BLAS \"notes\" returned ISO_ERR_DEVICE");
    OK(iso_blas_gemm(t->stream, &c.view, &a.view, &b.view, iso_real(1), iso_real(0), NULL));
    EXPECT(iso_blas_scal(t->stream, &x.view, iso_real(2)) == built_in);
    OK(iso_blas_register(t->device.kind, NULL));
    EXPECT(strcmp(name, "notes") == 0 && *array_read(&x) == (built_in == ISO_OK ? 6 : 3));
    EXPECT(seen.m == 4 && seen.n == 2 && seen.k == 3 && seen.a.leading == 4 &&
           seen.b.leading == 3 && seen.c.leading == 4);
    EXPECT(seen.a.data == b.view.data && seen.b.data == a.view.data && seen.c.data == c.view.data);
    EXPECT(!seen.op_a && !seen.op_b && seen.batch == 1);
}
