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

const char *iso_blas_name(const iso_blas_call *call)
{
    return names[call->routine][call->dtype - ISO_F32];
}

void iso_blas_resolve(blas_functions *functions, void *library)
{
    for (int routine = ISO_BLAS_ASUM; routine < BLAS_ROUTINE_LIMIT; routine++)
        for (int type = 0; type < 4; type++) {
            char symbol[BLAS_NAME_BYTES];
            functions->spell(symbol, names[routine][type]);
            void *address = dlsym(library, symbol);
            memcpy(&functions->each[routine][type], &address, sizeof address);
        }
}

iso_status iso_blas_function(const blas_functions *functions, const iso_blas_call *call,
                             blas_function *function)
{
    *function = functions->each[call->routine][call->dtype - ISO_F32];
    if (*function)
        return ISO_OK;
    char symbol[BLAS_NAME_BYTES];
    functions->spell(symbol, iso_blas_name(call));
    return ISO_FAIL(ISO_ERR_UNAVAILABLE, "this BLAS has no %s; install a newer one", symbol);
}
