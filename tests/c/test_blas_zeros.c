/* alpha = 0 hides the inputs and beta = 0 hides the output, as in the reference BLAS. */
#include "arrays.h"

#include <complex.h>
#include <math.h>

// clang-format off
typedef enum routine {
    AXPY, GERU, GERC, HER, HPR, HER2, HPR2,
    GEMV, GEMV_CONJUGATE, GBMV, HEMV, HBMV, HPMV, GEMM, HEMM, SYMM,
    SYRK, SYR2K, HERK, HER2K,
    TRMM, TRSM,
    ROUTINES
} routine;

/* Of the output and the two inputs. n and k are extents, 3 is a band's, and p is n (n + 1) / 2. */
static const char *const shapes[ROUTINES][3] = {
    [AXPY] = {"n", "n", "n"}, [GERU] = {"nk", "n", "k"}, [GERC] = {"nk", "n", "k"},
    [HER] = {"nn", "n", "n"}, [HPR] = {"p", "n", "n"},
    [HER2] = {"nn", "n", "n"}, [HPR2] = {"p", "n", "n"},
    [GEMV] = {"n", "nk", "k"}, [GEMV_CONJUGATE] = {"n", "nk", "k"}, [GBMV] = {"n", "3k", "k"},
    [HEMV] = {"n", "nn", "n"}, [HBMV] = {"n", "3n", "n"}, [HPMV] = {"n", "p", "n"},
    [GEMM] = {"nn", "nk", "kn"}, [HEMM] = {"nk", "nn", "nk"}, [SYMM] = {"nk", "nn", "nk"},
    [SYRK] = {"nn", "nk", "nk"}, [SYR2K] = {"nn", "nk", "nk"},
    [HERK] = {"nn", "nk", "nk"}, [HER2K] = {"nn", "nk", "nk"},
    [TRMM] = {"nk", "nn", "nk"}, [TRSM] = {"nk", "nn", "nk"}};

static iso_status call(routine r, iso_stream *s, const iso_tensor *c, const iso_tensor *a,
                       const iso_tensor *b, iso_scalar alpha, iso_scalar beta, unsigned lower)
{
    switch (r) {
    case AXPY: return iso_blas_axpy(s, c, a, alpha);
    case GERU: return iso_blas_geru(s, c, a, b, alpha);
    case GERC: return iso_blas_gerc(s, c, a, b, alpha);
    case HER: return iso_blas_her(s, c, a, alpha, lower);
    case HPR: return iso_blas_hpr(s, c, a, alpha, lower);
    case HER2: return iso_blas_her2(s, c, a, b, alpha, lower);
    case HPR2: return iso_blas_hpr2(s, c, a, b, alpha, lower);
    case GEMV: return iso_blas_gemv(s, c, a, b, alpha, beta, 0);
    case GEMV_CONJUGATE: return iso_blas_gemv(s, c, a, b, alpha, beta, ISO_BLAS_CONJUGATE);
    case GBMV: return iso_blas_gbmv(s, c, a, b, alpha, beta, 1, 1, 0);
    case HEMV: return iso_blas_hemv(s, c, a, b, alpha, beta, lower);
    case HBMV: return iso_blas_hbmv(s, c, a, b, alpha, beta, 2, lower);
    case HPMV: return iso_blas_hpmv(s, c, a, b, alpha, beta, lower);
    case GEMM: return iso_blas_gemm(s, c, a, b, alpha, beta, NULL);
    case HEMM: return iso_blas_hemm(s, c, a, b, alpha, beta, lower);
    case SYMM: return iso_blas_symm(s, c, a, b, alpha, beta, lower);
    case SYRK: return iso_blas_syrk(s, c, a, alpha, beta, lower);
    case SYR2K: return iso_blas_syr2k(s, c, a, b, alpha, beta, lower);
    case HERK: return iso_blas_herk(s, c, a, alpha, beta, lower);
    case HER2K: return iso_blas_her2k(s, c, a, b, alpha, beta, lower);
    case TRMM: return iso_blas_trmm(s, c, a, b, alpha, lower);
    default: return iso_blas_trsm(s, c, a, b, alpha, lower);
    }
}
// clang-format on

static bool is_complex(iso_dtype dtype) { return dtype == ISO_C64 || dtype == ISO_C128; }
static iso_dtype real_part(iso_dtype dtype)
{
    return dtype == ISO_F32 || dtype == ISO_C64 ? ISO_F32 : ISO_F64;
}

static void put(iso_dtype dtype, void *data, int64_t index, double complex value)
{
    const int parts = 1 + is_complex(dtype);
    for (int i = 0; i < parts; i++) {
        const double part = i ? cimag(value) : creal(value);
        if (real_part(dtype) == ISO_F32)
            ((float *)data)[index * parts + i] = (float)part;
        else
            ((double *)data)[index * parts + i] = part;
    }
}

static double complex get(iso_dtype dtype, const void *data, int64_t index)
{
    const int parts = 1 + is_complex(dtype);
    double value[2] = {0};
    for (int i = 0; i < parts; i++)
        value[i] = real_part(dtype) == ISO_F32 ? ((const float *)data)[index * parts + i]
                                               : ((const double *)data)[index * parts + i];
    return __builtin_complex(value[0], value[1]);
}

typedef enum filling { ZEROS, INTEGERS, NOT_FINITE } filling;

static array operand(const target *t, iso_dtype dtype, const char *letters, int64_t n, int64_t k,
                     int64_t batch, filling with)
{
    int64_t shape[3] = {batch};
    int ndim = batch > 1;
    for (; *letters; letters++)
        shape[ndim++] = *letters == 'n'   ? n
                        : *letters == 'k' ? k
                        : *letters == '3' ? 3
                                          : n * (n + 1) / 2;
    array a = random_array_of(t, dtype, ndim, shape, false);
    void *values = host_floats(4 * a.count);
    for (int64_t i = 0; i < a.count; i++) {
        const double spoiled = random_below(2) ? NAN : INFINITY;
        put(dtype, values, i,
            with == ZEROS ? 0
            : with == INTEGERS
                ? __builtin_complex((double)random_below(9) - 4, (double)random_below(5))
                : __builtin_complex(spoiled, spoiled));
    }
    array_write(&a, values);
    return a;
}

static iso_scalar scalar(const target *t, iso_dtype dtype, double complex value, bool on_device)
{
    if (!on_device)
        return iso_complex(creal(value), cimag(value));
    double parts[2];
    array there = dense_array_of(t, dtype, 0, NULL, 0);
    put(dtype, parts, 0, value);
    array_write(&there, parts);
    return iso_scalar_at(there.view.data, dtype);
}

static void use_least_workspace(const target *t, routine r, const array *c, const array *a,
                                const array *b)
{
    const iso_tensor *const views[] = {&c->view, &a->view, &b->view};
    size_t bytes = 0;
    OK(r == GEMM
           ? iso_blas_gemm_workspace_size(t->stream, views[0], views[1], views[2], NULL, &bytes)
           : iso_blas_workspace_size(t->stream, 3, views, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
}

/* The product is zero, because of alpha, of k or of the inputs. So the output must be
 * beta times what it was. */
static void check(const target *t, routine r, iso_dtype dtype, double alpha, int64_t k,
                  filling inputs, double complex beta, bool alpha_on_device)
{
    const bool hermitian = r == HERK || r == HER2K;
    const bool triangle = r >= SYRK && r <= HER2K;
    const bool lower = random_below(2);
    const int64_t n = 1 + random_below(random_below(4) ? 9 : 70);
    const int64_t batch = r == AXPY ? 1 : 1 + random_below(2);
    beta = r < GEMV ? 1 : r >= TRMM ? 0 : hermitian || !is_complex(dtype) ? creal(beta) : beta;
    array c = operand(t, dtype, shapes[r][0], n, k, batch, beta == 0 ? NOT_FINITE : INTEGERS);
    const array a = operand(t, dtype, shapes[r][1], n, k, batch, inputs);
    const array b = operand(t, dtype, shapes[r][2], n, k, batch, inputs);
    test_case("routine %d, alpha %g on the %s, beta %g, k %d, c %s", r, alpha,
              alpha_on_device ? "device" : "host", creal(beta), (int)k, describe_view(&c.view));
    const void *before = array_values(&c);
    const iso_dtype alpha_dtype = r == HER || r == HPR || r == HERK ? real_part(dtype) : dtype;
    use_least_workspace(t, r, &c, &a, &b);
    OK(call(r, t->stream, &c.view, &a.view, &b.view, scalar(t, alpha_dtype, alpha, alpha_on_device),
            scalar(t, hermitian ? real_part(dtype) : dtype, beta, random_below(2)),
            lower ? ISO_BLAS_LOWER : 0));
    const char *got = array_values(&c);
    const size_t size = iso_dtype_size(dtype);
    for (int64_t i = 0; i < c.count; i++) {
        const int64_t below = i / n % n - i % n;
        const double complex want = beta == 0 ? 0 : beta * get(dtype, before, i);
        if (beta == 1 || (triangle && (lower ? below < 0 : below > 0)))
            EXPECT_SAME(got + (size_t)i * size, (const char *)before + (size_t)i * size, 1, size);
        else
            EXPECT(get(dtype, got, i) == (hermitian && !below ? creal(want) : want));
    }
    test_free_all();
}

static const double complex betas[] = {0, 1, -2 + 3 * I};

static void check_zero_alpha(const target *t, bool on_device)
{
    require_blas(t);
    for (routine r = 0; r < ROUTINES; r++)
        for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++)
            for (size_t i = 0; i < COUNT(betas); i++)
                check(t, r, dtype, random_below(2) ? 0.0 : -0.0, 1 + random_below(40), NOT_FINITE,
                      betas[i], on_device);
}

TEST(blas_alpha_of_zero_hides_the_inputs) { check_zero_alpha(t, false); }
TEST(blas_alpha_of_zero_on_the_device_hides_the_inputs) { check_zero_alpha(t, true); }

TEST(blas_beta_of_zero_hides_the_output)
{
    require_blas(t);
    for (routine r = GEMV; r <= HER2K; r++)
        for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++)
            for (int on_device = 0; on_device < 2; on_device++)
                check(t, r, dtype, 2, 1 + random_below(40), ZEROS, 0, on_device);
}

TEST(blas_empty_sum_only_scales_the_output_whatever_alpha_is)
{
    static const routine sums[] = {GEMV, GEMV_CONJUGATE, GBMV, GEMM, SYRK, SYR2K, HERK, HER2K};
    require_blas(t);
    for (size_t r = 0; r < COUNT(sums); r++)
        for (iso_dtype dtype = ISO_F32; dtype <= ISO_C128; dtype++)
            for (size_t i = 0; i < COUNT(betas); i++)
                check(t, sums[r], dtype, NAN, 0, NOT_FINITE, betas[i], random_below(2));
}

TEST(blas_axpy_with_alpha_on_the_device_reaches_every_element)
{
    require_blas(t);
    for (int round = 0; round < 16; round++) {
        const iso_dtype dtype = round % 2 ? ISO_F32 : ISO_F64;
        const int64_t n = 1 + random_below(round < 4 ? 30000 : 2000);
        array x = operand(t, dtype, "n", n, 0, 1, INTEGERS);
        array y = operand(t, dtype, "n", n, 0, 1, INTEGERS);
        const void *given[] = {array_values(&x), array_values(&y)};
        OK(iso_blas_axpy(t->stream, &y.view, &x.view, scalar(t, dtype, -3, true)));
        const void *got = array_values(&y);
        for (int64_t i = 0; i < n; i++)
            EXPECT(get(dtype, got, i) == get(dtype, given[1], i) - 3 * get(dtype, given[0], i));
    }
}

/* Two matrices of one element, as a strided batch or through pointers. Each goes from 3 to -6. */
TEST(blas_alpha_of_zero_hides_the_inputs_of_narrow_and_indirect_gemm)
{
    static const struct {
        iso_dtype in, out, scalar;
        iso_blas_compute compute;
        uint32_t three, beta, want;
    } cases[] = {{ISO_F16, ISO_F16, ISO_F16, ISO_COMPUTE_F16, 0x4200, 0xc000, 0xc600},
                 {ISO_F16, ISO_F16, ISO_F32, 0, 0x4200, 0xc0000000, 0xc600},
                 {ISO_BF16, ISO_BF16, ISO_F32, 0, 0x4040, 0xc0000000, 0xc0c0},
                 {ISO_BF16, ISO_F32, ISO_F32, 0, 0x40400000, 0xc0000000, 0xc0c00000},
                 {ISO_F32, ISO_F32, ISO_F32, 0, 0x40400000, 0xc0000000, 0xc0c00000},
                 {ISO_I8, ISO_I32, ISO_I32, 0, 3, (uint32_t)-2, (uint32_t)-6}};
    require_blas(t);
    for (size_t i = 0; i < 8 * COUNT(cases); i++) {
        const bool on_device = i & 1;
        const bool indirect = i & 2;
        const bool least_workspace = i & 4;
        const __typeof__(*cases) *p = &cases[i / 8];
        test_case("case %zu, variant %zu", i / 8, i % 8);
        /* Two outputs, beta, alpha and the factors, 16 bytes apart. All ones are a NaN. */
        uint32_t words[5][4] = {{p->three}, {p->three}, {p->beta}, {0}, {~0U, ~0U, ~0U, ~0U}};
        array all = dense_array_of(t, ISO_U32, 2, (int64_t[]){5, 4}, 0);
        array table = dense_array_of(t, ISO_U64, 2, (int64_t[]){3, 2}, 0);
        char *data = all.view.data;
        array_write(&all, words);
        array_write(&table,
                    (void *[]){data, data + 16, data + 64, data + 64, data + 64, data + 64});
        const int64_t step = 16 / (int64_t)iso_dtype_size(p->out);
        const iso_tensor batch = {data, t->device, p->out, 3, {2, 1, 1}, {step, 1, 1}};
        const iso_tensor c = {data, t->device, p->out, 2, {1, 1}, {1, 1}};
        const iso_tensor a = {data + 64, t->device, p->in, 2, {1, 4}, {4, 1}};
        const iso_tensor b = {data + 64, t->device, p->in, 2, {4, 1}, {1, 4}};
        const iso_gemm_options options = {sizeof options, .compute = p->compute};
        const iso_scalar alpha = on_device ? iso_scalar_at(data + 48, p->scalar) : iso_real(0);
        const iso_scalar beta = iso_scalar_at(data + 32, p->scalar);
        size_t bytes = 0;
        OK(iso_blas_gemm_workspace_size(t->stream, indirect ? &c : &batch, &a, &b, &options,
                                        &bytes));
        OK(least_workspace
               ? iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes)
               : iso_stream_set_allocator(t->stream, NULL));
        OK(indirect
               ? iso_blas_gemm_pointers(t->stream, &table.view, &c, &a, &b, alpha, beta, &options)
               : iso_blas_gemm(t->stream, &batch, &a, &b, alpha, beta, &options));
        words[0][0] = words[1][0] = p->want;
        EXPECT_BITS(array_values(&all), words, all.count);
    }
}
