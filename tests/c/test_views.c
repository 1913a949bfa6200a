/* What every operator checks about its tensors. */
#include "arrays.h"

typedef iso_status operation(iso_stream *, const iso_tensor *y, const iso_tensor *x);

static iso_status cumsum(iso_stream *s, const iso_tensor *y, const iso_tensor *x)
{
    return iso_cumsum(s, y, x, 0, 0);
}
static iso_status powc(iso_stream *s, const iso_tensor *y, const iso_tensor *x)
{
    return iso_powc(s, y, x, 1);
}

static iso_status gemm(iso_stream *s, const iso_tensor *y, const iso_tensor *x)
{
    return iso_blas_gemm(s, y, x, x, iso_real(1), iso_real(0), NULL);
}

static iso_rng *rng;

static iso_status uniform(iso_stream *s, const iso_tensor *y, const iso_tensor *x)
{
    (void)x;
    return iso_random_uniform(s, y, rng, 0, 1, NULL);
}

TEST(views_that_are_malformed_are_refused_and_nothing_is_written)
{
    operation *const operations[] = {cumsum, powc, iso_copy, gemm, uniform};
    const array y = dense_array(t, 2, (int64_t[]){4, 4}, 0);
    const array x = dense_array(t, 2, (int64_t[]){4, 4}, 0);
    const iso_device here = t->device;
    void *data = test_memory(here, 256);
    const int64_t big = INT64_C(1) << 40;
    const struct {
        iso_tensor view;
        iso_status status;
        const char *words;
    } cases[] = {
        {{NULL, here, ISO_F32, 2, {4, 4}, {4, 1}}, ISO_ERR_ARGUMENT, "its data is null"},
        {{(char *)data + 2, here, ISO_F32, 2, {4, 4}, {4, 1}}, ISO_ERR_ARGUMENT, "is unaligned"},
        {{data, here, ISO_I32, 2, {4, 4}, {4, 1}}, ISO_ERR_DTYPE, "int32"},
        {{data, here, (iso_dtype)99, 2, {4, 4}, {4, 1}}, ISO_ERR_DTYPE, "has dtype 99"},
        {{data, here, ISO_F32, 9, {4, 4}, {4, 1}}, ISO_ERR_ARGUMENT, "has 9 dimensions"},
        {{data, here, ISO_F32, -1, {4, 4}, {4, 1}}, ISO_ERR_ARGUMENT, "has -1 dimensions"},
        {{data, here, ISO_F32, 2, {4, -4}, {4, 1}}, ISO_ERR_ARGUMENT, "shape (4, -4)"},
        {{data, here, ISO_F32, 2, {big, big}, {0, 0}}, ISO_ERR_ARGUMENT, "overflows"},
        {{data, here, ISO_F32, 2, {4, 4}, {INT64_MIN, 1}}, ISO_ERR_ARGUMENT, "overflows"},
        {iso_tensor_dense(data, here, ISO_F32, 3, (int64_t[]){big, big, big}), ISO_ERR_ARGUMENT,
         "overflows"},
        {{data, {here.kind, 70}, ISO_F32, 2, {4, 4}, {4, 1}}, ISO_ERR_ARGUMENT, ":70"},
        {{data, {(iso_device_kind)7, 0}, ISO_F32, 2, {4, 4}, {4, 1}},
         ISO_ERR_ARGUMENT,
         "device kind 7"},
    };
    const iso_tensor repeated = {y.view.data, here, ISO_F32, 2, {4, 4}, {2, 1}};
    const iso_tensor narrow = {x.view.data, here, ISO_F32, 2, {4, 3}, {4, 1}};
    const iso_tensor turned = {y.view.data, here, ISO_F32, 2, {4, 4}, {1, 4}};
    rng = test_rng(here, 0);
    for (size_t o = 0; o < COUNT(operations); o++) {
        operation *const run = operations[o];
        for (size_t i = 0; i < COUNT(cases); i++) {
            if (run == iso_copy && cases[i].view.dtype == ISO_I32) /* which it converts */
                continue;
            test_case("operation %zu, case %zu", o, i);
            REFUSED(run(t->stream, &cases[i].view, &x.view), cases[i].status, cases[i].words);
            if (run != uniform)
                REFUSED(run(t->stream, &y.view, &cases[i].view), cases[i].status, cases[i].words);
        }
        REFUSED(run(NULL, &y.view, &x.view), ISO_ERR_ARGUMENT, "stream is null");
        REFUSED(run(t->stream, NULL, &x.view), ISO_ERR_ARGUMENT, "is null");
        REFUSED(run(t->stream, &repeated, &x.view), ISO_ERR_ARGUMENT, "overlaps itself");
        if (run == uniform)
            continue;
        REFUSED(run(t->stream, &y.view, NULL), ISO_ERR_ARGUMENT, "is null");
        REFUSED(run(t->stream, &y.view, &narrow), ISO_ERR_ARGUMENT, "(4, 3)");
        REFUSED(run(t->stream, &y.view, &turned), ISO_ERR_ARGUMENT, "overlaps");
    }
    expect_untouched(&y);

    array after = vector_of(t, 2, (float[]){1, 2});
    OK(cumsum(t->stream, &after.view, &after.view));
    EXPECT_BITS(array_read(&after), ((float[]){1, 3}), 2);
}

TEST(views_overlap_exactly_when_they_share_an_element)
{
    enum { SIZE = 512 };
    float *data = test_memory(t->device, SIZE * sizeof(float));
    int accepted = 0;
    for (int round = 0; round < (t->device.kind == ISO_CPU ? 20000 : 300); round++) {
        iso_tensor y = {data + 240 + random_below(32), t->device, ISO_F32, 3, {0}, {0}};
        iso_tensor x = {data + 240 + random_below(32), t->device, ISO_F32, 3, {0}, {0}};
        int64_t count = 1;
        bool same = y.data == x.data;
        for (int d = 0; d < 3; d++) {
            count *= y.shape[d] = x.shape[d] = 1 + random_below(4);
            y.strides[d] = random_below(41) - 20;
            x.strides[d] = random_below(2) ? y.strides[d] : random_below(41) - 20;
            same &= y.shape[d] == 1 || y.strides[d] == x.strides[d];
        }
        bool written[SIZE] = {false};
        bool overlap = false;
        for (int64_t i = 0; i < count; i++) {
            bool *cell = &written[(float *)y.data - data + offset_of(&y, i)];
            overlap |= *cell;
            *cell = true;
        }
        for (int64_t i = 0; i < count && !same; i++)
            overlap |= written[(float *)x.data - data + offset_of(&x, i)];
        test_case("y %s, x %s", describe_view(&y), describe_view(&x));
        REFUSED(powc(t->stream, &y, &x), overlap ? ISO_ERR_ARGUMENT : ISO_OK,
                overlap ? "overlaps" : "");
        accepted += !overlap;
    }
    EXPECT(accepted > 50);
}

TEST(views_of_large_interleaved_halves_are_accepted)
{
    if (t->device.kind != ISO_CPU)
        test_skip("the check is the same for every device");
    const int64_t rows = 3000000;
    float *data = memset(host_floats(4 * rows), 0, (size_t)rows * 4 * sizeof(float));
    data[4 * rows - 1] = 5;
    const iso_tensor left = {data, cpu, ISO_F32, 2, {rows, 2}, {4, 1}};
    const iso_tensor right = {data + 2, cpu, ISO_F32, 2, {rows, 2}, {4, 1}};
    const iso_tensor even = {data, cpu, ISO_F32, 1, {rows}, {4}};
    const iso_tensor odd = {data + 2 * rows - 1, cpu, ISO_F32, 1, {rows}, {-2}};
    OK(powc(t->stream, &left, &right));
    EXPECT(data[4 * rows - 3] == 5);
    OK(powc(t->stream, &even, &odd));
}

TEST(a_product_ignores_the_data_and_strides_of_empty_factors)
{
    const int64_t far = INT64_MAX;
    const iso_tensor a = {NULL, t->device, ISO_F32, 4, {2, 3, 2, 0}, {far, far, far, far}};
    const iso_tensor b = {NULL, t->device, ISO_F32, 4, {2, 3, 0, 2}, {-far, far, -far, far}};
    static const float zeros[24];
    array c = dense_array(t, 4, (int64_t[]){2, 3, 2, 2}, 0);
    OK(iso_matmul(t->stream, &c.view, &a, &b));
    EXPECT_BITS(array_read(&c), zeros, c.count);
    require_blas(t);
    c = dense_array(t, 4, c.view.shape, 0);
    OK(iso_blas_gemm(t->stream, &c.view, &a, &b, iso_real(1), iso_real(0), NULL));
    EXPECT_BITS(array_read(&c), zeros, c.count);
}

TEST(a_workspace_query_takes_the_widest_view)
{
    if (t->device.kind != ISO_CPU)
        test_skip("a GPU refuses so many tiles");
    const iso_tensor x = iso_tensor_dense(NULL, cpu, ISO_F32, 2, (int64_t[]){2, INT64_C(1) << 56});
    size_t bytes = 1;
    OK(iso_cumsum_workspace_size(t->stream, &x, &x, 0, 0, &bytes));
    EXPECT(bytes == 0);
}

TEST(gemms_workspace_size_never_wraps)
{
    const int64_t most = INT32_MAX;
    const iso_tensor a = {NULL, t->device, ISO_I8, 2, {1 << 29, most}, {0, 0}};
    const iso_tensor b = {NULL, t->device, ISO_I8, 2, {most, 1 << 29}, {0, 0}};
    const iso_tensor c =
        iso_tensor_dense(NULL, t->device, ISO_I32, 2, (int64_t[]){1 << 29, 1 << 29});
    size_t bytes = 1;
    REFUSED(iso_blas_gemm_workspace_size(t->stream, &c, &a, &b, NULL, &bytes), ISO_ERR_ARGUMENT,
            "up to 2^56 values");
    const iso_tensor empty = {NULL, t->device, ISO_F16, 4, {0, INT64_MAX, most, most}, {0}};
    OK(iso_blas_gemm_workspace_size(t->stream, &empty, &empty, &empty, NULL, &bytes));
    EXPECT(bytes == 0);
}
