/* Known answers for BLAS. They are small integers, so every library must give them exactly.
 * Between them they use each kind of constant that a vendor numbers in its own way. */
#include "commands.h"

#include <stdio.h>
#include <string.h>

typedef enum routine { AXPY, DOT, GEMV, GEMM, SYRK, TRSM } routine;

enum { OPERANDS = 3, PARTS = 8 };

#define REALS ISO_F32, ISO_F64
#define COMPLEXES ISO_C64, ISO_C128

/* Matrices are 2 by 2 and go by rows, and vectors have 2 elements. A complex element takes two
 * numbers. alpha is 2 and beta is 3. */
static const struct answer {
    const char *name;
    routine routine;
    unsigned flags;
    iso_dtype dtypes[3];
    float operands[OPERANDS][PARTS]; /* the output, a and b */
    float want[PARTS];
} answers[] = {
    // clang-format off
    {"axpy", AXPY, 0, {REALS}, {{1, 2}, {3, 5}}, {7, 12}},
    {"dot", DOT, 0, {REALS}, {{0}, {3, 5}, {7, 2}}, {31}},
    {"dotc", DOT, 0, {COMPLEXES}, {{0}, {1, 2, 3, 4}, {5, 6, 7, 8}}, {70, -8}},
    {"gemv", GEMV, 0, {REALS}, {{1, 2}, {1, 2, 3, 4}, {5, 6}}, {37, 84}},
    {"gemv, transposed", GEMV, ISO_BLAS_TRANSPOSE, {REALS},
     {{1, 2}, {1, 2, 3, 4}, {5, 6}}, {49, 74}},
    {"gemv, adjoint", GEMV, ISO_BLAS_TRANSPOSE | ISO_BLAS_CONJUGATE, {COMPLEXES},
     {{1, 0, 0, 1}, {1, 1, 2, 0, 0, 3, 4, 0}, {1, 0, 2, 1}}, {11, -14, 20, 11}},
    {"gemm", GEMM, 0, {REALS, ISO_BF16},
     {{1, 2, 3, 4}, {1, 2, 3, 4}, {5, 6, 7, 8}}, {41, 50, 95, 112}},
    {"syrk, lower", SYRK, ISO_BLAS_LOWER, {REALS}, {{1, 2, 3, 4}, {1, 2, 3, 4}}, {13, 2, 31, 62}},
    {"trsm, upper", TRSM, 0, {REALS}, {{0}, {2, 1, 9, 4}, {5, 8, 4, 8}}, {4, 6, 2, 4}},
    {"trsm, lower, unit, right", TRSM, ISO_BLAS_LOWER | ISO_BLAS_UNIT | ISO_BLAS_RIGHT, {REALS},
     {{0}, {2, 9, 3, 4}, {5, 1, 7, 2}}, {4, 2, 2, 4}},
    // clang-format on
};

static void convert(char *to, iso_dtype dtype, const float *parts)
{
    for (size_t i = 0; i < PARTS; i++) {
        if (dtype == ISO_BF16)
            memcpy(to + 2 * i, (const char *)(parts + i) + 2, 2);
        else if (dtype == ISO_F32 || dtype == ISO_C64)
            memcpy(to + 4 * i, parts + i, 4);
        else
            memcpy(to + 8 * i, &(double){parts[i]}, 8);
    }
}

/* `m` has the operands as matrices, and `v` as vectors. */
static iso_status call(iso_stream *stream, const struct answer *a, const iso_tensor *m,
                       const iso_tensor *v)
{
    const iso_tensor result = iso_tensor_dense(v->data, v->device, v->dtype, 0, NULL);
    const iso_scalar alpha = iso_real(2);
    const iso_scalar beta = iso_real(3);
    switch (a->routine) {
    case AXPY:
        return iso_blas_axpy(stream, v, v + 1, alpha);
    case DOT:
        return iso_blas_dotc(stream, &result, v + 1, v + 2);
    case GEMV:
        return iso_blas_gemv(stream, v, m + 1, v + 2, alpha, beta, a->flags);
    case GEMM:
        return iso_blas_gemm(stream, m, m + 1, m + 2, alpha, beta, NULL);
    case SYRK:
        return iso_blas_syrk(stream, m, m + 1, alpha, beta, a->flags);
    default:
        return iso_blas_trsm(stream, m, m + 1, m + 2, alpha, a->flags);
    }
}

static bool check(const target *t, const struct answer *a, iso_dtype dtype)
{
    char host[OPERANDS][PARTS * sizeof(double)] = {0};
    char want[sizeof *host] = {0};
    const int64_t bytes = sizeof host;
    const iso_tensor here = iso_tensor_dense(host, (iso_device){ISO_CPU, 0}, ISO_U8, 1, &bytes);
    iso_tensor there = iso_tensor_dense(NULL, t->device, ISO_U8, 1, &bytes);
    iso_status status = iso_malloc(&there.data, t->device, ISO_MEMORY_DEVICE, sizeof host);
    iso_tensor matrices[OPERANDS];
    iso_tensor vectors[OPERANDS];
    for (size_t i = 0; !status && i < OPERANDS; i++) {
        char *data = (char *)there.data + i * sizeof *host;
        matrices[i] = iso_tensor_dense(data, t->device, dtype, 2, (int64_t[]){2, 2});
        vectors[i] = iso_tensor_dense(data, t->device, dtype, 1, (int64_t[]){2});
        convert(host[i], dtype, a->operands[i]);
    }
    convert(want, dtype, a->want);
    status = status ? status : iso_copy(t->stream, &there, &here);
    status = status ? status : call(t->stream, a, matrices, vectors);
    status = status ? status : iso_copy(t->stream, &here, &there);
    status = status ? status : iso_stream_synchronize(t->stream);
    const bool right = !status && memcmp(host[0], want, sizeof want) == 0;
    if (!right)
        printf("%-8s%s %s: %s\n", t->info.name, iso_dtype_name(dtype), a->name,
               status ? iso_last_error() : "got a wrong answer");
    iso_free(there.data, t->device, ISO_MEMORY_DEVICE);
    return right;
}

bool verify_blas(const target *t)
{
    const char *library = NULL;
    if (iso_blas_library(t->device.kind, &library) != ISO_OK) {
        printf("%-8sskipped: BLAS, which has no library\n", t->info.name);
        return true;
    }
    int cases = 0;
    int matches = 0;
    for (const struct answer *a = answers; a < answers + sizeof answers / sizeof *a; a++)
        for (size_t i = 0; i < sizeof a->dtypes / sizeof *a->dtypes && a->dtypes[i]; i++, cases++)
            matches += check(t, a, a->dtypes[i]);
    printf("%-8s%s: %d of %d BLAS answers match\n", t->info.name,
           matches == cases ? "ok" : "FAILED", matches, cases);
    return matches == cases;
}
