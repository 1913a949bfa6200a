// Compiles only if src/blas's declarations and constants agree with rocBLAS's headers.
#define __HIP_PLATFORM_AMD__
#define ROCBLAS_BETA_FEATURES_API
#define ROCBLAS_NO_DEPRECATED_WARNINGS
#include <rocblas/rocblas.h>

#include "alike.h"
#include "blas/vendors/rocblas_calls.h"
#include "blas/routines.h"
#include "standin/rocblas_names.h"

ROCBLAS_CALLS(ASSERT_CALL)
ROCBLAS_OPTIONAL_CALLS(ASSERT_CALL)

// The arguments as they are passed, and with a type for each option, which checks their order.
static struct {
    BLAS_ARGUMENTS, *out, *alpha, *beta, *real_alpha, *real_beta;
    int ldout;
} v;

static struct {
    rocblas_operation op_a, op_b;
    rocblas_fill uplo;
    rocblas_diagonal diag;
    rocblas_side side;
    rocblas_int m, n, k, kl, ku, lda, ldb, ldc, ldout;
    std::nullptr_t a, b, c, out, result, alpha, beta, real_alpha, real_beta;
} typed;

#define TYPED(name) , typed.name
#define ASSERT_ROUTINE(name, list)                                                                 \
    ASSERT_DECLARED(name, int(void *list(BLAS_TYPE)))                                              \
    static_assert(sizeof name(nullptr list(TYPED)));
#define ASSERT_REALS(s, d, c, z, name, list)                                                       \
    ASSERT_ROUTINE(ROCBLAS_NAME(s, name), list) ASSERT_ROUTINE(ROCBLAS_NAME(d, name), list)
#define ASSERT_COMPLEXES(s, d, c, z, name, list)                                                   \
    ASSERT_ROUTINE(ROCBLAS_NAME(c, name), list) ASSERT_ROUTINE(ROCBLAS_NAME(z, name), list)
#define REALS(which, letters, real, complex, on_cpu, list) ASSERT_REALS(letters, real, list)
#define COMPLEXES(which, letters, real, complex, on_cpu, list)                                     \
    ASSERT_COMPLEXES(letters, complex, list)

// These have no complex forms, and are never called on complex values.
#define rocblas_crotm rocblas_srotm
#define rocblas_zrotm rocblas_drotm
#define rocblas_crotmg rocblas_srotmg
#define rocblas_zrotmg rocblas_drotmg

BLAS_ROUTINES(REALS)
BLAS_ROUTINES(COMPLEXES)
BLAS_COMPLEX_ROUTINES(COMPLEXES)

constexpr blas_codes codes = BLAS_CBLAS_CODES;
ASSERT_EQUAL(codes.op[0], rocblas_operation_none);
ASSERT_EQUAL(codes.op[1], rocblas_operation_transpose);
ASSERT_EQUAL(codes.op[2], rocblas_operation_conjugate_transpose);
ASSERT_EQUAL(codes.uplo[0], rocblas_fill_upper);
ASSERT_EQUAL(codes.uplo[1], rocblas_fill_lower);
ASSERT_EQUAL(codes.diag[0], rocblas_diagonal_non_unit);
ASSERT_EQUAL(codes.diag[1], rocblas_diagonal_unit);
ASSERT_EQUAL(codes.side[0], rocblas_side_left);
ASSERT_EQUAL(codes.side[1], rocblas_side_right);
ASSERT_EQUAL(ROC_NOT_IMPLEMENTED, rocblas_status_not_implemented);
ASSERT_EQUAL(ROC_NO_MEMORY, rocblas_status_memory_error);
ASSERT_EQUAL(ROC_DONE_SLOWLY, rocblas_status_perf_degraded);
ASSERT_EQUAL(ROC_SIZE_INCREASED, rocblas_status_size_increased);
ASSERT_EQUAL(ROC_SIZE_UNCHANGED, rocblas_status_size_unchanged);
ASSERT_EQUAL(ROC_INVALID_VALUE, rocblas_status_invalid_value);
ASSERT_EQUAL(ROC_NOT_BUILT, rocblas_status_excluded_from_build);
ASSERT_EQUAL(ROC_WRONG_CARD, rocblas_status_arch_mismatch);
ASSERT_EQUAL(ROC_F16, rocblas_datatype_f16_r);
ASSERT_EQUAL(ROC_F32, rocblas_datatype_f32_r);
ASSERT_EQUAL(ROC_F64, rocblas_datatype_f64_r);
ASSERT_EQUAL(ROC_C64, rocblas_datatype_f32_c);
ASSERT_EQUAL(ROC_C128, rocblas_datatype_f64_c);
ASSERT_EQUAL(ROC_I8, rocblas_datatype_i8_r);
ASSERT_EQUAL(ROC_I32, rocblas_datatype_i32_r);
ASSERT_EQUAL(ROC_BF16, rocblas_datatype_bf16_r);
ASSERT_EQUAL(ROC_NO_ATOMICS, rocblas_atomics_not_allowed);
ASSERT_EQUAL(ROC_STANDARD, rocblas_gemm_algo_standard);
ASSERT_EQUAL(ROC_BY_SOLUTION, rocblas_gemm_algo_solution_index);
ASSERT_EQUAL(false, rocblas_pointer_mode_host);
ASSERT_EQUAL(true, rocblas_pointer_mode_device);
