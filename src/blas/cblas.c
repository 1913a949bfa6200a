/* Any CBLAS with 32-bit integers; OpenBLAS unless ISOBIT_BLAS names another. */
#include "blas/cblas.h"

#include "blas/routines.h"
#include "runtime/shared_library.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { COLUMN_MAJOR = 102 };

static const blas_codes codes = {{111, 112, 113}, {121, 122}, {131, 132}, {141, 142}};

static void spell(char symbol[BLAS_NAME_BYTES], const char *name)
{
    const bool complex_dot = !strncmp(name + 1, "dot", 3) && name[4];
    snprintf(symbol, BLAS_NAME_BYTES, "cblas_%c%s%s", tolower(name[0]), name + 1,
             complex_dot ? "_sub" : "");
}

static blas_functions functions = {.spell = spell};

/* Real scalars go by value, and complex ones by address. */
#define BY_VALUE(Real, address) ((address) ? *(const Real *)(address) : 0)
#define BY_ADDRESS(Real, address) (address)

#define REST(first, ...) __VA_ARGS__
#define WITHOUT_FIRST(...) REST(__VA_ARGS__)
#define CALL(Result, arguments)                                                                    \
    ((Result(*)(WITHOUT_FIRST(arguments(BLAS_TYPE))))function)(WITHOUT_FIRST(arguments(BLAS_VALUE)))
#define ON_VECTORS(routine, letters, real, complex, arguments, ...)                                \
    case ISO_BLAS_##routine:                                                                       \
        CALL(void, arguments);                                                                     \
        break;
#define ON_MATRICES(routine, letters, real, complex, arguments, ...)                               \
    case ISO_BLAS_##routine:                                                                       \
        ((void (*)(int arguments(BLAS_TYPE)))function)(COLUMN_MAJOR arguments(BLAS_VALUE));        \
        break;

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-branch-clone)
#define DEFINE_CALL(name, Real, Scalar, PASS)                                                      \
    static void name(blas_function function, const iso_blas_call *call)                            \
    {                                                                                              \
        const struct {                                                                             \
            BLAS_ARGUMENTS;                                                                        \
            Scalar alpha, beta;                                                                    \
            Real real_alpha, real_beta;                                                            \
        } v = {BLAS_ARGUMENTS_OF(call, codes), PASS(Real, call->alpha), PASS(Real, call->beta),    \
               BY_VALUE(Real, call->alpha), BY_VALUE(Real, call->beta)};                           \
        switch (call->routine) {                                                                   \
            BLAS_VECTOR_ROUTINES(ON_VECTORS)                                                       \
            BLAS_COMPLEX_VECTOR_ROUTINES(ON_VECTORS)                                               \
            BLAS_COMPLEX_MATRIX_ROUTINES(ON_MATRICES)                                              \
            BLAS_MATRIX_ROUTINES(ON_MATRICES)                                                      \
        case ISO_BLAS_ASUM:                                                                        \
        case ISO_BLAS_NRM2:                                                                        \
            *(Real *)v.result = CALL(Real, BLAS_NORM);                                             \
            break;                                                                                 \
        default:                                                                                   \
            if (blas_is_complex(call->dtype))                                                      \
                CALL(void, BLAS_DOT_RESULT);                                                       \
            else                                                                                   \
                *(Real *)v.result = CALL(Real, BLAS_DOT);                                          \
        }                                                                                          \
    }

typedef const void *address;

DEFINE_CALL(call_f32, float, float, BY_VALUE)
DEFINE_CALL(call_f64, double, double, BY_VALUE)
DEFINE_CALL(call_c64, float, address, BY_ADDRESS)
DEFINE_CALL(call_c128, double, address, BY_ADDRESS)
// NOLINTEND(bugprone-macro-parentheses,bugprone-branch-clone)

iso_status iso_cblas_call(const iso_blas_call *call)
{
    static void (*const calls[])(blas_function, const iso_blas_call *) = {call_f32, call_f64,
                                                                          call_c64, call_c128};
    blas_function function = NULL;
    ISO_TRY(iso_blas_function(&functions, call, &function));
    calls[call->dtype - ISO_F32](function, call);
    return ISO_OK;
}

/* ---- Where libraries differ ---- */

static double part_of(iso_dtype dtype, const void *data, int64_t index)
{
    return blas_real_part(dtype) == ISO_F32 ? ((const float *)data)[index]
                                            : ((const double *)data)[index];
}

static bool is_zero(iso_dtype dtype, const void *scalar)
{
    return part_of(dtype, scalar, 0) == 0 && part_of(dtype, scalar, blas_is_complex(dtype)) == 0;
}

/* Some libraries store zeros instead. */
static void multiply_by_zero(const iso_blas_call *call)
{
    const int parts = 1 + blas_is_complex(call->dtype);
    const double real = part_of(call->dtype, call->alpha, 0);
    const bool mixes = parts == 2 && call->routine == ISO_BLAS_SCAL;
    const double imag = mixes ? part_of(call->dtype, call->alpha, 1) : 0;
    for (int64_t at = 0; at < call->n * call->c.leading * parts; at += call->c.leading * parts) {
        const double x[] = {part_of(call->dtype, call->c.data, at),
                            part_of(call->dtype, call->c.data, at + parts - 1)};
        for (int i = 0; i < parts; i++) {
            const double y = mixes ? real * x[i] + (i ? imag : -imag) * x[!i] : real * x[i];
            if (blas_real_part(call->dtype) == ISO_F32)
                ((float *)call->c.data)[at + i] = (float)y;
            else
                ((double *)call->c.data)[at + i] = y;
        }
    }
}

/* And some multiply a vector by a beta of 0, which keeps its NaNs. */
static void clear_vector(const iso_blas_call *call)
{
    const size_t size = iso_dtype_size(call->dtype);
    const int64_t step = call->c.leading < 0 ? -call->c.leading : call->c.leading;
    const int64_t count = call->routine <= ISO_BLAS_GBMV && !call->op_a ? call->m : call->n;
    for (int64_t i = 0; i < count; i++)
        memset((char *)call->c.data + (size_t)(i * step) * size, 0, size);
}

static iso_status run(iso_stream *stream, const iso_blas_call *call)
{
    (void)stream;
    if (call->routine == ISO_BLAS_GEMM)
        return iso_cblas_gemm(call);
    if ((call->routine == ISO_BLAS_SCAL && is_zero(call->dtype, call->alpha)) ||
        (call->routine == ISO_BLAS_REAL_SCAL &&
         is_zero(blas_real_part(call->dtype), call->alpha))) {
        multiply_by_zero(call);
        return ISO_OK;
    }
    if (call->routine >= ISO_BLAS_GEMV && call->routine <= ISO_BLAS_HPMV &&
        is_zero(call->dtype, call->beta))
        clear_vector(call);
    return iso_cblas_call(call);
}

static const char *open_cblas(char why[ISO_MESSAGE_BYTES])
{
    static const char *const files[] = {"libopenblas.so.0", NULL};
    static const iso_symbol needed = {"cblas_sgemm", 0};
    static const iso_library library = {
        "ISOBIT_BLAS", files, "install OpenBLAS (Debian and Ubuntu: libopenblas0)", &needed, 1};
    static char name[256];
    void *gemm = NULL;
    void *handle = iso_library_open(&library, &gemm, why);
    if (!handle)
        return NULL;
    iso_blas_resolve(&functions, handle);
    const char *(*configuration)(void) = NULL;
    void *found = dlsym(handle, "openblas_get_config");
    memcpy(&configuration, &found, sizeof found);
    Dl_info file = {0};
    dladdr(gemm, &file);
    snprintf(name, sizeof name, "%s", configuration ? configuration() : file.dli_fname);
    return name;
}

const iso_blas_vendor iso_cblas = {
    .open = open_cblas, .run = run, .workspace = iso_cblas_gemm_workspace};
