/* Narrow types, batches and algorithms. Python's tests have these too, but not on a stand-in. */
#include "arrays.h"

enum { M = 5, N = 3, K = 8, BATCH = 4, SLOT = 64 };

static void put(iso_dtype dtype, void *data, int64_t index, int value)
{
    const uint32_t bits = bits_of((float)value);
    const uint32_t half = (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - (112 << 10));
    const union {
        int8_t i8;
        int32_t i32;
        uint16_t narrow;
        float f32[2];
        double f64[2];
        char bytes[16];
    } as[] = {[ISO_I8] = {.i8 = (int8_t)value},
              [ISO_I32] = {.i32 = value},
              [ISO_F16] = {.narrow = (uint16_t)(value ? half : 0)},
              [ISO_BF16] = {.narrow = (uint16_t)(bits >> 16)},
              [ISO_F32] = {.f32 = {(float)value}},
              [ISO_F64] = {.f64 = {value}},
              [ISO_C64] = {.f32 = {(float)value}},
              [ISO_C128] = {.f64 = {value}}};
    memcpy((char *)data + (size_t)index * iso_dtype_size(dtype), &as[dtype], iso_dtype_size(dtype));
}

/* Batches of matrices by rows, each in a slot of its own. The values are from 1 to 3, so every
 * sum is exact in any type. */
typedef struct product {
    array arrays[3]; /* c, a and the transpose of b */
    iso_tensor c, a, b;
    void *before, *want; /* of c, for 2 a b + c */
} product;

static product make_product(const target *t, iso_dtype in, iso_dtype out)
{
    int values[3][BATCH][SLOT];
    product p = {.want = test_memory(cpu, iso_dtype_size(out) * BATCH * SLOT)};
    for (int which = 2; which >= 0; which--) {
        const iso_dtype dtype = which ? in : out;
        p.arrays[which] = dense_array_of(t, dtype, 2, (int64_t[]){BATCH, SLOT}, 0);
        p.before = test_memory(cpu, iso_dtype_size(dtype) * BATCH * SLOT);
        for (int i = 0; i < BATCH * SLOT; i++)
            put(dtype, p.before, i, values[which][i / SLOT][i % SLOT] = 1 + (int)random_below(3));
        array_write(&p.arrays[which], p.before);
    }
    for (int i = 0; i < BATCH * SLOT; i++) {
        const int at = i % SLOT;
        int sum = values[0][i / SLOT][at];
        for (int l = 0; l < K && at < M * N; l++)
            sum += 2 * values[1][i / SLOT][at / N * K + l] * values[2][i / SLOT][at % N * K + l];
        put(out, p.want, i, sum);
    }
    p.c = (iso_tensor){p.arrays[0].view.data, t->device, out, 3, {BATCH, M, N}, {SLOT, N, 1}};
    p.a = (iso_tensor){p.arrays[1].view.data, t->device, in, 3, {BATCH, M, K}, {SLOT, K, 1}};
    p.b = (iso_tensor){p.arrays[2].view.data, t->device, in, 3, {BATCH, K, N}, {SLOT, 1, K}};
    return p;
}

static void expect_product(product *p)
{
    EXPECT_SAME(array_values(&p->arrays[0]), p->want,
                p->arrays[0].count * (int64_t)iso_dtype_size(p->c.dtype), 1);
    array_write(&p->arrays[0], p->before);
}

static iso_tensor matrix_of(const iso_tensor *batch, int64_t index)
{
    return (iso_tensor){(char *)batch->data + (size_t)index * SLOT * iso_dtype_size(batch->dtype),
                        batch->device,
                        batch->dtype,
                        2,
                        {batch->shape[1], batch->shape[2]},
                        {batch->strides[1], batch->strides[2]}};
}

static void check_pointers(const target *t, product *p, const iso_gemm_options *options)
{
    const iso_tensor *const batches[] = {&p->c, &p->a, &p->b};
    iso_tensor first[3];
    void *list[3][BATCH];
    for (int which = 0; which < 3; which++) {
        for (int i = 0; i < BATCH; i++) {
            first[which] = matrix_of(batches[which], BATCH - 1 - i);
            list[which][i] = first[which].data;
        }
    }
    array addresses = dense_array_of(t, ISO_U64, 2, (int64_t[]){3, BATCH}, 0);
    array_write(&addresses, list);
    OK(iso_blas_gemm_pointers(t->stream, &addresses.view, &first[0], &first[1], &first[2],
                              iso_real(2), iso_real(1), options));
    expect_product(p);
}

TEST(blas_gemm_takes_every_type_alone_and_in_both_kinds_of_batch)
{
    static const struct {
        iso_dtype in, out;
        iso_blas_compute compute;
    } rows[] = {{ISO_F16, ISO_F16, 0},  {ISO_F16, ISO_F16, ISO_COMPUTE_F16},
                {ISO_F16, ISO_F32, 0},  {ISO_BF16, ISO_BF16, 0},
                {ISO_BF16, ISO_F32, 0}, {ISO_I8, ISO_I32, 0},
                {ISO_F32, ISO_F32, 0},  {ISO_F32, ISO_F32, ISO_COMPUTE_TF32},
                {ISO_F64, ISO_F64, 0},  {ISO_C64, ISO_C64, 0},
                {ISO_C128, ISO_C128, 0}};
    require_blas(t);
    for (size_t r = 0; r < COUNT(rows); r++) {
        test_case("row %zu", r);
        product p = make_product(t, rows[r].in, rows[r].out);
        const iso_gemm_options options = {sizeof options, .compute = rows[r].compute};
        OK(iso_blas_gemm(t->stream, &p.c, &p.a, &p.b, iso_real(2), iso_real(1), &options));
        expect_product(&p);
        for (int i = 0; i < BATCH; i++) {
            const iso_tensor one[] = {matrix_of(&p.c, i), matrix_of(&p.a, i), matrix_of(&p.b, i)};
            OK(iso_blas_gemm(t->stream, one, one + 1, one + 2, iso_real(2), iso_real(1), &options));
        }
        expect_product(&p);
        if (rows[r].in != ISO_I8)
            check_pointers(t, &p, &options);
    }
}

TEST(blas_gemm_takes_int8_to_float32_but_on_amd)
{
    require_blas(t);
    product p = make_product(t, ISO_I8, ISO_F32);
    const iso_status status =
        iso_blas_gemm(t->stream, &p.c, &p.a, &p.b, iso_real(2), iso_real(1), NULL);
    if (t->device.kind == ISO_HIP) {
        REFUSED(status, ISO_ERR_UNSUPPORTED, "c is float32; rocBLAS needs int32");
        expect_untouched(&p.arrays[0]);
    } else {
        OK(status);
        expect_product(&p);
    }
}

TEST(blas_gemm_gives_the_product_by_each_algorithm_that_runs)
{
    require_blas(t);
    product p = make_product(t, ISO_BF16, ISO_F32);
    iso_gemm_algorithm list[8];
    size_t count = COUNT(list);
    size_t ran = 0;
    OK(iso_blas_gemm_algorithms(t->stream, &p.c, &p.a, &p.b, NULL, list, &count));
    for (size_t i = 0; i < count; i++) {
        const iso_gemm_options options = {sizeof options, .algorithm = list[i]};
        const iso_status status =
            iso_blas_gemm(t->stream, &p.c, &p.a, &p.b, iso_real(2), iso_real(1), &options);
        if (status == ISO_ERR_UNSUPPORTED)
            continue;
        OK(status);
        expect_product(&p);
        ran++;
    }
    EXPECT(t->emulated ? ran == 3 : ran > 0);
    const iso_gemm_options foreign = {sizeof foreign, .algorithm = {{7, 7}}};
    REFUSED(iso_blas_gemm(t->stream, &p.c, &p.a, &p.b, iso_real(2), iso_real(1), &foreign),
            ISO_ERR_UNSUPPORTED, "another library's");
    expect_untouched(&p.arrays[0]);
}

TEST(blas_gemm_takes_a_batch_past_65535)
{
    enum { LONG = 65538 };
    require_blas(t);
    float *values = host_floats(LONG);
    array a = dense_array(t, 3, (int64_t[]){LONG, 1, 1}, 0);
    array c = dense_array(t, 3, a.view.shape, 0);
    for (int i = 0; i < LONG; i++)
        values[i] = (float)(i % 1000);
    array_write(&a, values);
    OK(iso_blas_gemm(t->stream, &c.view, &a.view, &a.view, iso_real(1), iso_real(0), NULL));
    const float *got = array_read(&c);
    for (int i = 0; i < LONG; i++)
        EXPECT(got[i] == values[i] * values[i]);
}
