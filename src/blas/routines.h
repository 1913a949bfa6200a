/* The name and arguments of each routine that a library runs. All the libraries share them. */
#pragma once

#include <isobit/blas_table.h>

#include "runtime/dtype.h"

/* The letters before a name, for float32, float64, complex64 and complex128. */
#define BLAS_SDCZ S, D, C, Z
#define BLAS_REAL_RESULT S, D, Sc, Dz
#define BLAS_REAL_FACTOR S, D, Cs, Zd

// clang-format off
/* A(name) for each argument, after a handle or an order. */
#define BLAS_A(A) A(a) A(lda)
#define BLAS_B(A) A(b) A(ldb)
#define BLAS_C(A) A(c) A(ldc)
#define BLAS_PRODUCT(A) A(alpha) BLAS_A(A) BLAS_B(A) A(beta) BLAS_C(A)
#define BLAS_TRIANGLE(A) A(uplo) A(op_a) A(diag) A(n)

#define BLAS_NORM(A) A(n) BLAS_A(A)
#define BLAS_DOT(A) A(n) BLAS_A(A) BLAS_B(A)
#define BLAS_AXPY(A) A(n) A(alpha) BLAS_A(A) BLAS_C(A)
#define BLAS_SCAL(A) A(n) A(alpha) BLAS_C(A)
#define BLAS_REAL_SCAL(A) A(n) A(real_alpha) BLAS_C(A)
#define BLAS_SWAP(A) A(n) BLAS_B(A) BLAS_C(A)
#define BLAS_ROT(A) BLAS_SWAP(A) A(real_alpha) A(real_beta)
#define BLAS_ROTM(A) BLAS_SWAP(A) A(a)
#define BLAS_GEMV(A) A(op_a) A(m) A(n) BLAS_PRODUCT(A)
#define BLAS_GBMV(A) A(op_a) A(m) A(n) A(kl) A(ku) BLAS_PRODUCT(A)
#define BLAS_HEMV(A) A(uplo) A(n) BLAS_PRODUCT(A)
#define BLAS_HBMV(A) A(uplo) A(n) A(k) BLAS_PRODUCT(A)
#define BLAS_HPMV(A) A(uplo) A(n) A(alpha) A(a) BLAS_B(A) A(beta) BLAS_C(A)
#define BLAS_TRMV(A) BLAS_TRIANGLE(A) BLAS_A(A) BLAS_C(A)
#define BLAS_TBMV(A) BLAS_TRIANGLE(A) A(k) BLAS_A(A) BLAS_C(A)
#define BLAS_TPMV(A) BLAS_TRIANGLE(A) A(a) BLAS_C(A)
#define BLAS_GER(A) A(m) A(n) A(alpha) BLAS_A(A) BLAS_B(A) BLAS_C(A)
#define BLAS_HPR(A) A(uplo) A(n) A(real_alpha) BLAS_A(A) A(c)
#define BLAS_HER(A) BLAS_HPR(A) A(ldc)
#define BLAS_HPR2(A) A(uplo) A(n) A(alpha) BLAS_A(A) BLAS_B(A) A(c)
#define BLAS_HER2(A) BLAS_HPR2(A) A(ldc)
#define BLAS_GEMM(A) A(op_a) A(op_b) A(m) A(n) A(k) BLAS_PRODUCT(A)
#define BLAS_SYMM(A) A(side) A(uplo) A(m) A(n) BLAS_PRODUCT(A)
#define BLAS_RANK(A) A(uplo) A(op_a) A(n) A(k)
#define BLAS_HERK(A) BLAS_RANK(A) A(real_alpha) BLAS_A(A) A(real_beta) BLAS_C(A)
#define BLAS_SYRK(A) BLAS_RANK(A) A(alpha) BLAS_A(A) A(beta) BLAS_C(A)
#define BLAS_HER2K(A) BLAS_RANK(A) A(alpha) BLAS_A(A) BLAS_B(A) A(real_beta) BLAS_C(A)
#define BLAS_SYR2K(A) BLAS_RANK(A) BLAS_PRODUCT(A)
#define BLAS_TRSM(A) A(side) A(uplo) A(op_a) A(diag) A(m) A(n) A(alpha) BLAS_A(A) BLAS_C(A)

/* On a GPU, a result is an argument, and trmm names its input and its output. */
#define BLAS_NORM_RESULT(A) BLAS_NORM(A) A(result)
#define BLAS_DOT_RESULT(A) BLAS_DOT(A) A(result)
#define BLAS_TRMM_APART(A) BLAS_TRSM(A) A(out) A(ldout)

/* X(routine, letters, real name, complex name, arguments in CBLAS, arguments on a GPU) */
#define BLAS_REDUCTIONS(X)                                                                         \
    X(ASUM, BLAS_REAL_RESULT, asum, asum, BLAS_NORM, BLAS_NORM_RESULT)                             \
    X(NRM2, BLAS_REAL_RESULT, nrm2, nrm2, BLAS_NORM, BLAS_NORM_RESULT)                             \
    X(DOTU, BLAS_SDCZ, dot, dotu, BLAS_DOT, BLAS_DOT_RESULT)

#define BLAS_ALIKE(X, routine, real, complex, arguments)                                           \
    X(routine, BLAS_SDCZ, real, complex, arguments, arguments)

#define BLAS_VECTOR_ROUTINES(X)                                                                    \
    BLAS_ALIKE(X, AXPY, axpy, axpy, BLAS_AXPY)                                                     \
    BLAS_ALIKE(X, SCAL, scal, scal, BLAS_SCAL)                                                     \
    BLAS_ALIKE(X, SWAP, swap, swap, BLAS_SWAP)                                                     \
    X(ROT, BLAS_REAL_FACTOR, rot, rot, BLAS_ROT, BLAS_ROT)                                         \
    BLAS_ALIKE(X, ROTM, rotm, rotm, BLAS_ROTM)

#define BLAS_MATRIX_ROUTINES(X)                                                                    \
    BLAS_ALIKE(X, GEMV, gemv, gemv, BLAS_GEMV)                                                     \
    BLAS_ALIKE(X, GBMV, gbmv, gbmv, BLAS_GBMV)                                                     \
    BLAS_ALIKE(X, HEMV, symv, hemv, BLAS_HEMV)                                                     \
    BLAS_ALIKE(X, HBMV, sbmv, hbmv, BLAS_HBMV)                                                     \
    BLAS_ALIKE(X, HPMV, spmv, hpmv, BLAS_HPMV)                                                     \
    BLAS_ALIKE(X, TRMV, trmv, trmv, BLAS_TRMV)                                                     \
    BLAS_ALIKE(X, TRSV, trsv, trsv, BLAS_TRMV)                                                     \
    BLAS_ALIKE(X, TBMV, tbmv, tbmv, BLAS_TBMV)                                                     \
    BLAS_ALIKE(X, TBSV, tbsv, tbsv, BLAS_TBMV)                                                     \
    BLAS_ALIKE(X, TPMV, tpmv, tpmv, BLAS_TPMV)                                                     \
    BLAS_ALIKE(X, TPSV, tpsv, tpsv, BLAS_TPMV)                                                     \
    BLAS_ALIKE(X, GERU, ger, geru, BLAS_GER)                                                       \
    BLAS_ALIKE(X, HER, syr, her, BLAS_HER)                                                         \
    BLAS_ALIKE(X, HPR, spr, hpr, BLAS_HPR)                                                         \
    BLAS_ALIKE(X, HER2, syr2, her2, BLAS_HER2)                                                     \
    BLAS_ALIKE(X, HPR2, spr2, hpr2, BLAS_HPR2)                                                     \
    BLAS_ALIKE(X, GEMM, gemm, gemm, BLAS_GEMM)                                                     \
    BLAS_ALIKE(X, SYMM, symm, symm, BLAS_SYMM)                                                     \
    BLAS_ALIKE(X, SYRK, syrk, syrk, BLAS_SYRK)                                                     \
    BLAS_ALIKE(X, SYR2K, syr2k, syr2k, BLAS_SYR2K)                                                 \
    X(TRMM, BLAS_SDCZ, trmm, trmm, BLAS_TRSM, BLAS_TRMM_APART)                                     \
    BLAS_ALIKE(X, TRSM, trsm, trsm, BLAS_TRSM)

#define BLAS_ROUTINES(X) BLAS_REDUCTIONS(X) BLAS_VECTOR_ROUTINES(X) BLAS_MATRIX_ROUTINES(X)

/* The rest have only complex forms of their own: their real names are among those above. */
#define BLAS_COMPLEX_VECTOR_ROUTINES(X)                                                            \
    X(REAL_SCAL, BLAS_REAL_FACTOR, scal, scal, BLAS_REAL_SCAL, BLAS_REAL_SCAL)

#define BLAS_COMPLEX_MATRIX_ROUTINES(X)                                                            \
    BLAS_ALIKE(X, GERC, ger, gerc, BLAS_GER)                                                       \
    BLAS_ALIKE(X, HEMM, symm, hemm, BLAS_SYMM)                                                     \
    BLAS_ALIKE(X, HERK, syrk, herk, BLAS_HERK)                                                     \
    BLAS_ALIKE(X, HER2K, syr2k, her2k, BLAS_HER2K)

#define BLAS_COMPLEX_ROUTINES(X)                                                                   \
    X(DOTC, BLAS_SDCZ, dot, dotc, BLAS_DOT, BLAS_DOT_RESULT)                                       \
    BLAS_COMPLEX_VECTOR_ROUTINES(X) BLAS_COMPLEX_MATRIX_ROUTINES(X)
// clang-format on

enum { BLAS_ROUTINE_LIMIT = ISO_BLAS_TRSM + 1, BLAS_NAME_BYTES = 32 };

/* For a struct `v` of the arguments, these list their types and their values, each after a comma.
 */
#define BLAS_TYPE(name) , __typeof__(v.name)
#define BLAS_VALUE(name) , v.name

/* The arguments but for the scalars, whose types vary. */
#define BLAS_ARGUMENTS                                                                             \
    int op_a, op_b, uplo, diag, side, m, n, k, kl, ku, lda, ldb, ldc;                              \
    void *a, *b, *c, *result

/* A library's numbers for the options, in the order of iso_blas_call's. */
typedef struct blas_codes {
    int op[3], uplo[2], diag[2], side[2];
} blas_codes;

/* CBLAS's, which are rocBLAS's too. */
// clang-format off
#define BLAS_CBLAS_CODES {{111, 112, 113}, {121, 122}, {131, 132}, {141, 142}}
// clang-format on
static const blas_codes iso_cblas_codes = BLAS_CBLAS_CODES;

#define BLAS_ARGUMENTS_OF(call, codes)                                                             \
    (codes).op[(call)->op_a], (codes).op[(call)->op_b], (codes).uplo[(call)->lower],               \
        (codes).diag[(call)->unit], (codes).side[(call)->right], (int)(call)->m, (int)(call)->n,   \
        (int)(call)->k, (int)(call)->kl, (int)(call)->ku, (int)(call)->a.leading,                  \
        (int)(call)->b.leading, (int)(call)->c.leading, (call)->a.data, (call)->b.data,            \
        (call)->c.data, (call)->result

typedef void (*blas_function)(void);

/* A dtype's place among the letters S, D, C and Z. */
static inline int blas_letter(iso_dtype dtype)
{
    return 2 * iso_is_complex(dtype) + (iso_real_part(dtype) == ISO_F64);
}

/* A library's routines, by routine and by letter. One that it lacks is NULL. */
typedef struct blas_functions {
    /* Makes a symbol from a name such as "Scnrm2". */
    void (*spell)(char symbol[BLAS_NAME_BYTES], const char *name);
    blas_function each[BLAS_ROUTINE_LIMIT][4];
} blas_functions;

void iso_blas_resolve(blas_functions *functions, void *library);

/* Gives the call's function, or else says which symbol is missing. */
iso_status iso_blas_function(const blas_functions *functions, const iso_blas_call *call,
                             blas_function *function);

/* Turns a GPU library's code into a status, and a message with the call's name. */
typedef iso_status blas_checker(const char *call, int code);

/* Calls a GPU's library, for all but batches and narrow types. */
iso_status iso_blas_invoke(const blas_functions *functions, const blas_codes *codes, void *handle,
                           const iso_blas_call *call, blas_checker *check);
