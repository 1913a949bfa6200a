/* Fortran's BLAS on top of iso_blas_*, so that Netlib's test programs can judge it. Each array is
 * copied to the device that ISOBIT_TEST_DEVICE names, and back. Any failure ends the program. */
#include <complex.h>
#include <ctype.h>
#include <isobit/isobit.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define API __attribute__((visibility("default")))

enum { MOST_ARRAYS = 6, ARRAY_BYTES = 1 << 18 };

static const iso_device cpu = {ISO_CPU, 0};
static iso_device device;
static iso_stream *stream;
static char *memory;

static struct staged {
    iso_tensor host, there, view;
} staged[MOST_ARRAYS];
static int count;

static void check(iso_status status)
{
    if (status != ISO_OK) {
        fprintf(stderr, "%s\n", iso_last_error());
        _Exit(EXIT_FAILURE);
    }
}

/* On first use: a driver cannot start from a library's constructor. */
static iso_stream *queue(void)
{
    if (!stream) {
        check(iso_device_parse(getenv("ISOBIT_TEST_DEVICE"), &device));
        check(iso_stream_create(&stream, device));
        check(iso_malloc((void **)&memory, device, ISO_MEMORY_DEVICE,
                         (size_t)MOST_ARRAYS * ARRAY_BYTES));
    }
    return stream;
}

static iso_tensor *stage(iso_dtype dtype, void *data, int64_t span)
{
    iso_stream *own = queue();
    struct staged *s = &staged[count];
    s->host = iso_tensor_dense(data, cpu, dtype, 1, &span);
    s->view = s->there =
        iso_tensor_dense(memory + (size_t)count++ * ARRAY_BYTES, device, dtype, 1, &span);
    check(iso_copy(own, &s->there, &s->host));
    return &s->view;
}

/* Inputs come back too, so that a change to one is seen. The programs hold some as constants. */
static void finish(iso_status status)
{
    static char back[ARRAY_BYTES];
    check(status);
    for (; count; count--) {
        iso_tensor copy = staged[count - 1].host;
        copy.data = back;
        check(iso_copy(stream, &copy, &staged[count - 1].there));
        check(iso_stream_synchronize(stream));
        const size_t bytes = (size_t)copy.shape[0] * iso_dtype_size(copy.dtype);
        if (memcmp(staged[count - 1].host.data, back, bytes) != 0)
            memcpy(staged[count - 1].host.data, back, bytes);
    }
}

static const iso_tensor *vector(iso_dtype dtype, void *x, int n, int increment)
{
    const int64_t last = n > 0 ? (int64_t)(n - 1) * abs(increment) : -1;
    iso_tensor *view = stage(dtype, x, last + 1);
    view->data =
        (char *)view->data + (increment < 0 && n > 0 ? (size_t)last * iso_dtype_size(dtype) : 0);
    view->shape[0] = n > 0 ? n : 0;
    view->strides[0] = increment;
    return view;
}

static bool is(const char *option, char letter) { return toupper(*option) == letter; }

/* `rows` and `columns` are those after `op`. */
static const iso_tensor *matrix(iso_dtype dtype, void *a, int rows, int columns, int leading,
                                const char *op)
{
    const bool as_stored = is(op, 'N');
    iso_tensor *view = stage(dtype, a, (int64_t)leading * (as_stored ? columns : rows));
    *view = (iso_tensor){view->data,      device,
                         dtype,           2,
                         {rows, columns}, {as_stored ? 1 : leading, as_stored ? leading : 1}};
    return view;
}

static iso_scalar scalar(iso_dtype dtype, const void *value)
{
    const float *floats = value;
    const double *doubles = value;
    if (dtype == ISO_F32 || dtype == ISO_C64)
        return iso_complex(floats[0], dtype == ISO_C64 ? floats[1] : 0);
    return iso_complex(doubles[0], dtype == ISO_C128 ? doubles[1] : 0);
}

static unsigned conjugate(const char *op, unsigned flag) { return is(op, 'C') ? flag : 0; }
static unsigned op_flags(const char *op)
{
    return is(op, 'N') ? 0 : ISO_BLAS_TRANSPOSE | conjugate(op, ISO_BLAS_CONJUGATE);
}
static unsigned lower(const char *uplo) { return is(uplo, 'L') ? ISO_BLAS_LOWER : 0; }
static unsigned right(const char *side) { return is(side, 'R') ? ISO_BLAS_RIGHT : 0; }

static unsigned triangle(const char *uplo, const char *op, const char *diag)
{
    return lower(uplo) | op_flags(op) | (is(diag, 'U') ? ISO_BLAS_UNIT : 0);
}

typedef const char *option;
typedef const int *number;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ONE(T, x) stage(T, x, 1)
#define X(T, n) vector(T, x, n, *incx)
#define Y(T, n) vector(T, y, n, *incy)
#define FULL(T, a, rows, columns) matrix(T, a, rows, columns, *ld##a, "N")
#define PACKED(T) stage(T, a, *n *(*n + 1) / 2)
#define SCALARS(T) scalar(T, alpha), scalar(T, beta)
#define COPIED (*incx || *incy || !*n ? *n : 1) /* an output cannot have an increment of 0 */
#define ARRAY(name) void *name, number ld##name
#define VECTOR(name) void *name, number inc##name
#define PRODUCT void *alpha, ARRAY(a), VECTOR(x), void *beta, VECTOR(y)

#define ROUTINE(symbol, parameters, call)                                                          \
    API void symbol##_ parameters { finish(call); }
#define FUNCTION(Result, dtype, symbol, parameters, routine, ...)                                  \
    API Result symbol##_ parameters                                                                \
    {                                                                                              \
        Result result = 0;                                                                         \
        finish(iso_blas_##routine(queue(), ONE(dtype, &result), __VA_ARGS__));                     \
        return result;                                                                             \
    }

/* The reference returns at once if a has no elements, where isobit scales y. */
#define GENERAL(T, routine, rows, ...)                                                             \
    !*m || !*n ? ISO_OK                                                                            \
               : iso_blas_##routine(queue(), Y(T, is(op, 'N') ? *m : *n), FULL(T, a, rows, *n),    \
                                    X(T, is(op, 'N') ? *n : *m), SCALARS(T), __VA_ARGS__)

#define TRIANGULAR(p, T, what)                                                                     \
    API void p##tr##what##_(option uplo, option op, option diag, number n, ARRAY(a), VECTOR(x))    \
    {                                                                                              \
        const iso_tensor *v = X(T, *n);                                                            \
        finish(iso_blas_tr##what(queue(), v, FULL(T, a, *n, *n), v, triangle(uplo, op, diag)));    \
    }                                                                                              \
    API void p##tb##what##_(option uplo, option op, option diag, number n, number k, ARRAY(a),     \
                            VECTOR(x))                                                             \
    {                                                                                              \
        const iso_tensor *v = X(T, *n);                                                            \
        finish(iso_blas_tb##what(queue(), v, FULL(T, a, *k + 1, *n), v, *k,                        \
                                 triangle(uplo, op, diag)));                                       \
    }                                                                                              \
    API void p##tp##what##_(option uplo, option op, option diag, number n, void *a, VECTOR(x))     \
    {                                                                                              \
        const iso_tensor *v = X(T, *n);                                                            \
        finish(iso_blas_tp##what(queue(), v, PACKED(T), v, triangle(uplo, op, diag)));             \
    }

#define TRIANGULAR_MATRIX(p, T, name)                                                              \
    API void p##name##_(option side, option uplo, option op, option diag, number m, number n,      \
                        void *alpha, ARRAY(a), ARRAY(b))                                           \
    {                                                                                              \
        const iso_tensor *v = FULL(T, b, *m, *n);                                                  \
        const int order = right(side) ? *n : *m;                                                   \
        finish(iso_blas_##name(queue(), v, FULL(T, a, order, order), v, scalar(T, alpha),          \
                               triangle(uplo, op, diag) | right(side)));                           \
    }

#define OUTER(p, T, name)                                                                          \
    ROUTINE(p##name, (number m, number n, void *alpha, VECTOR(x), VECTOR(y), ARRAY(a)),            \
            iso_blas_##name(queue(), FULL(T, a, *m, *n), X(T, *m), Y(T, *n), scalar(T, alpha)))

/* With `he` as he or sy. R is the dtype of the scalars that are real for a Hermitian matrix. */
#define SQUARE_MATRIX(p, T, R, he, CONJUGATE)                                                      \
    ROUTINE(p##he##mm,                                                                             \
            (option side, option uplo, number m, number n, void *alpha, ARRAY(a), ARRAY(b),        \
             void *beta, ARRAY(c)),                                                                \
            iso_blas_##he##mm(queue(), FULL(T, c, *m, *n),                                         \
                              FULL(T, a, right(side) ? *n : *m, right(side) ? *n : *m),            \
                              FULL(T, b, *m, *n), SCALARS(T), lower(uplo) | right(side)))          \
    ROUTINE(                                                                                       \
        p##he##rk,                                                                                 \
        (option uplo, option op, number n, number k, void *alpha, ARRAY(a), void *beta, ARRAY(c)), \
        iso_blas_##he##rk(queue(), FULL(T, c, *n, *n), matrix(T, a, *n, *k, *lda, op), SCALARS(R), \
                          lower(uplo) | conjugate(op, CONJUGATE)))                                 \
    ROUTINE(p##he##r2k,                                                                            \
            (option uplo, option op, number n, number k, void *alpha, ARRAY(a), ARRAY(b),          \
             void *beta, ARRAY(c)),                                                                \
            iso_blas_##he##r2k(queue(), FULL(T, c, *n, *n), matrix(T, a, *n, *k, *lda, op),        \
                               matrix(T, b, *n, *k, *ldb, op), scalar(T, alpha), scalar(R, beta),  \
                               lower(uplo) | conjugate(op, CONJUGATE)))

#define SQUARE_VECTOR(p, T, R, he, h)                                                              \
    ROUTINE(p##he##mv, (option uplo, number n, PRODUCT),                                           \
            iso_blas_##he##mv(queue(), Y(T, *n), FULL(T, a, *n, *n), X(T, *n), SCALARS(T),         \
                              lower(uplo)))                                                        \
    ROUTINE(p##h##bmv, (option uplo, number n, number k, PRODUCT),                                 \
            iso_blas_##h##bmv(queue(), Y(T, *n), FULL(T, a, *k + 1, *n), X(T, *n), SCALARS(T), *k, \
                              lower(uplo)))                                                        \
    ROUTINE(p##h##pmv,                                                                             \
            (option uplo, number n, void *alpha, void *a, VECTOR(x), void *beta, VECTOR(y)),       \
            iso_blas_##h##pmv(queue(), Y(T, *n), PACKED(T), X(T, *n), SCALARS(T), lower(uplo)))    \
    ROUTINE(                                                                                       \
        p##he##r, (option uplo, number n, void *alpha, VECTOR(x), ARRAY(a)),                       \
        iso_blas_##he##r(queue(), FULL(T, a, *n, *n), X(T, *n), scalar(R, alpha), lower(uplo)))    \
    ROUTINE(p##h##pr, (option uplo, number n, void *alpha, VECTOR(x), void *a),                    \
            iso_blas_##h##pr(queue(), PACKED(T), X(T, *n), scalar(R, alpha), lower(uplo)))         \
    ROUTINE(p##he##r2, (option uplo, number n, void *alpha, VECTOR(x), VECTOR(y), ARRAY(a)),       \
            iso_blas_##he##r2(queue(), FULL(T, a, *n, *n), X(T, *n), Y(T, *n), scalar(T, alpha),   \
                              lower(uplo)))                                                        \
    ROUTINE(                                                                                       \
        p##h##pr2, (option uplo, number n, void *alpha, VECTOR(x), VECTOR(y), void *a),            \
        iso_blas_##h##pr2(queue(), PACKED(T), X(T, *n), Y(T, *n), scalar(T, alpha), lower(uplo)))

/* `r` starts the names of the functions with a real result. */
#define EVERY_TYPE(p, r, T, R, Real)                                                               \
    FUNCTION(Real, R, r##asum, (number n, VECTOR(x)), asum, X(T, *n))                              \
    FUNCTION(Real, R, r##nrm2, (number n, VECTOR(x)), nrm2, X(T, *n))                              \
    API int i##p##amax_(number n, VECTOR(x))                                                       \
    {                                                                                              \
        int64_t index = 0;                                                                         \
        finish(iso_blas_iamax(queue(), ONE(ISO_I64, &index), X(T, *n)));                           \
        return (int)index + 1;                                                                     \
    }                                                                                              \
    ROUTINE(p##axpy, (number n, void *alpha, VECTOR(x), VECTOR(y)),                                \
            iso_blas_axpy(queue(), Y(T, *n), X(T, *n), scalar(T, alpha)))                          \
    ROUTINE(p##copy, (number n, VECTOR(x), VECTOR(y)),                                             \
            iso_blas_copy(queue(), Y(T, COPIED), X(T, COPIED)))                                    \
    ROUTINE(p##swap, (number n, VECTOR(x), VECTOR(y)), iso_blas_swap(queue(), X(T, *n), Y(T, *n))) \
    ROUTINE(p##scal, (number n, void *alpha, VECTOR(x)),                                           \
            iso_blas_scal(queue(), X(T, *n), scalar(T, alpha)))                                    \
    ROUTINE(p##gemv, (option op, number m, number n, PRODUCT), GENERAL(T, gemv, *m, op_flags(op))) \
    ROUTINE(p##gbmv, (option op, number m, number n, number kl, number ku, PRODUCT),               \
            GENERAL(T, gbmv, *kl + *ku + 1, *kl, *ku, op_flags(op)))                               \
    ROUTINE(p##gemm,                                                                               \
            (option op_a, option op_b, number m, number n, number k, void *alpha, ARRAY(a),        \
             ARRAY(b), void *beta, ARRAY(c)),                                                      \
            iso_blas_gemm(queue(), FULL(T, c, *m, *n), matrix(T, a, *m, *k, *lda, op_a),           \
                          matrix(T, b, *k, *n, *ldb, op_b), SCALARS(T),                            \
                          &(iso_gemm_options){sizeof(iso_gemm_options),                            \
                                              .flags = conjugate(op_a, ISO_BLAS_CONJUGATE) |       \
                                                       conjugate(op_b, ISO_BLAS_CONJUGATE_B)}))    \
    TRIANGULAR(p, T, mv)                                                                           \
    TRIANGULAR(p, T, sv)                                                                           \
    TRIANGULAR_MATRIX(p, T, trmm)                                                                  \
    TRIANGULAR_MATRIX(p, T, trsm)                                                                  \
    SQUARE_MATRIX(p, T, T, sy, 0)

#define REAL_TYPE(p, T, Real)                                                                      \
    EVERY_TYPE(p, p, T, T, Real)                                                                   \
    FUNCTION(Real, T, p##dot, (number n, VECTOR(x), VECTOR(y)), dot, X(T, *n), Y(T, *n))           \
    ROUTINE(p##rot, (number n, VECTOR(x), VECTOR(y), void *c, void *s),                            \
            iso_blas_rot(queue(), X(T, *n), Y(T, *n), scalar(T, c), scalar(T, s)))                 \
    ROUTINE(p##rotm, (number n, VECTOR(x), VECTOR(y), void *h),                                    \
            iso_blas_rotm(queue(), X(T, *n), Y(T, *n), stage(T, h, 5)))                            \
    ROUTINE(p##rotg, (void *a, void *b, void *c, void *s),                                         \
            iso_blas_rotg(queue(), ONE(T, a), ONE(T, b), ONE(T, c), ONE(T, s)))                    \
    ROUTINE(                                                                                       \
        p##rotmg, (void *d1, void *d2, void *x1, void *y1, void *h),                               \
        iso_blas_rotmg(queue(), ONE(T, d1), ONE(T, d2), ONE(T, x1), ONE(T, y1), stage(T, h, 5)))   \
    OUTER(p, T, ger)                                                                               \
    SQUARE_VECTOR(p, T, T, sy, s)

#define COMPLEX_TYPE(p, r, T, R, Real)                                                             \
    EVERY_TYPE(p, r##p, T, R, Real)                                                                \
    FUNCTION(Real complex, T, p##dotu, (number n, VECTOR(x), VECTOR(y)), dotu, X(T, *n), Y(T, *n)) \
    FUNCTION(Real complex, T, p##dotc, (number n, VECTOR(x), VECTOR(y)), dotc, X(T, *n), Y(T, *n)) \
    ROUTINE(p##r##scal, (number n, void *alpha, VECTOR(x)),                                        \
            iso_blas_scal(queue(), X(T, *n), scalar(R, alpha)))                                    \
    OUTER(p, T, geru)                                                                              \
    OUTER(p, T, gerc)                                                                              \
    SQUARE_VECTOR(p, T, R, he, h)                                                                  \
    SQUARE_MATRIX(p, T, R, he, ISO_BLAS_CONJUGATE)
// NOLINTEND(bugprone-macro-parentheses)

REAL_TYPE(s, ISO_F32, float)
REAL_TYPE(d, ISO_F64, double)
COMPLEX_TYPE(c, s, ISO_C64, ISO_F32, float)
COMPLEX_TYPE(z, d, ISO_C128, ISO_F64, double)

/* isobit has no dot that widens, so these two widen first. */
API double dsdot_(number n, const float *x, number incx, const float *y, number incy)
{
    double wide[2][64];
    for (int i = 0; *n && i <= (*n - 1) * abs(*incx); i++)
        wide[0][i] = x[i];
    for (int i = 0; *n && i <= (*n - 1) * abs(*incy); i++)
        wide[1][i] = y[i];
    return ddot_(n, wide[0], incx, wide[1], incy);
}

API float sdsdot_(number n, const float *start, const float *x, number incx, const float *y,
                  number incy)
{
    return (float)(*start + dsdot_(n, x, incx, y, incy));
}
