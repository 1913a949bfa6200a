#include "blas/routines.h"

#include "runtime/status.h"

#include <dlfcn.h>
#include <string.h>

#define NAMES(s, d, c, z, real, complex)                                                           \
    {                                                                                              \
#s #real, #d #real, #c #complex, #z #complex                                               \
    }
#define X(routine, letters, real, complex, ...)                                                    \
    [ISO_BLAS_##routine] = NAMES(letters, real, complex),
static const char *const names[BLAS_ROUTINE_LIMIT][4] = {BLAS_ROUTINES(X) BLAS_COMPLEX_ROUTINES(X)};

static const char *name_of(const iso_blas_call *call)
{
    return names[call->routine][blas_letter(call->dtype)];
}

void iso_blas_resolve(blas_functions *functions, void *library)
{
    for (int routine = ISO_BLAS_ASUM; routine < BLAS_ROUTINE_LIMIT; routine++)
        for (int type = 0; type < 4 && names[routine][type]; type++) {
            char symbol[BLAS_NAME_BYTES];
            functions->spell(symbol, names[routine][type]);
            void *address = dlsym(library, symbol);
            memcpy(&functions->each[routine][type], &address, sizeof address);
        }
}

iso_status iso_blas_function(const blas_functions *functions, const iso_blas_call *call,
                             blas_function *function)
{
    *function = functions->each[call->routine][blas_letter(call->dtype)];
    if (*function)
        return ISO_OK;
    char symbol[BLAS_NAME_BYTES];
    functions->spell(symbol, name_of(call));
    return ISO_FAIL(ISO_ERR_UNAVAILABLE, "this BLAS has no %s; install a newer one", symbol);
}

static int invoke(blas_function function, const blas_codes *codes, void *handle,
                  const iso_blas_call *call)
{
    const struct {
        BLAS_ARGUMENTS;
        const void *alpha, *beta, *real_alpha, *real_beta;
        void *out;
        int ldout;
    } v = {BLAS_ARGUMENTS_OF(call, *codes),
           call->alpha,
           call->beta,
           call->alpha,
           call->beta,
           call->c.data,
           (int)call->c.leading};
#define CASE(routine, letters, real, complex, on_cpu, arguments)                                   \
    case ISO_BLAS_##routine:                                                                       \
        return ((int (*)(void *arguments(BLAS_TYPE)))function)(handle arguments(BLAS_VALUE));
    switch (call->routine) {
        BLAS_COMPLEX_ROUTINES(CASE)
        BLAS_ROUTINES(CASE) // NOLINT(bugprone-branch-clone)
    default:
        __builtin_unreachable();
    }
}

iso_status iso_blas_invoke(const blas_functions *functions, const blas_codes *codes, void *handle,
                           const iso_blas_call *call, blas_checker *check)
{
    blas_function function = NULL;
    ISO_TRY(iso_blas_function(functions, call, &function));
    const int code = invoke(function, codes, handle, call);
    if (!code)
        return ISO_OK;
    char symbol[BLAS_NAME_BYTES];
    functions->spell(symbol, name_of(call));
    return check(symbol, code);
}
