/* What the stand-in's cuBLAS and rocBLAS share: both hand their calls to the CPU's BLAS, in the
 * order of a stream. */
#pragma once

#include "blas/library.h"
#include "blas/routines.h"
#include "fibers.h"

/* A gemm with this many rows is slow by default, so that a tuner has something to find. Of the
 * three other algorithms, one is slower still and one never runs. */
enum { SLOW_ROWS = 77, SLOW_MICROSECONDS = 20000 };
enum { SLOW, BROKEN, FAST, ALGORITHMS };

typedef struct arguments {
    BLAS_ARGUMENTS, *out;
    int ldout;
    const void *alpha, *beta, *real_alpha, *real_beta;
} arguments;

void standin_blas_open(void);

/* Gives false if an option is not among the library's codes. */
bool standin_blas_decode(iso_blas_call *call, const blas_codes *codes, const arguments *v);

/* Whether the extents, increments and leading dimensions are valid. */
bool standin_blas_sizes_fit(const iso_blas_call *call);

/* What a library does with an alpha of 0. rocBLAS's source skips the inputs. cuBLAS does not
 * promise that, so its stand-in does the worst. */
typedef enum at_zero_alpha { SKIPS_INPUTS, SPOILS_OUTPUT } at_zero_alpha;

/* Scalars on the host are read at once, and results there are waited for. The work first sleeps
 * for `microseconds`. Gives a driver's code. */
int standin_blas_submit(void *stream, const iso_blas_call *call, unsigned microseconds,
                        at_zero_alpha behaviour);

/* Queues a store to a workspace, which must still be the device's memory then. */
void standin_blas_use(void *stream, void *workspace, size_t bytes);

/* These define each routine of routines.h, named by the library's SYMBOL(letter, name). It calls
 * the library's routine(), with `absent` for the arguments that it does not have. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PARAMETER(name) , __typeof__(((arguments *)0)->name) name
#define ASSIGN(name) v.name = name;
#define DEFINE(symbol, which, dtype, list)                                                         \
    STANDIN_API int symbol(handle *h list(PARAMETER))                                              \
    {                                                                                              \
        arguments v = absent;                                                                      \
        list(ASSIGN) return routine(h, __func__, ISO_BLAS_##which, dtype, &v);                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define DEFINE_REALS(which, s, d, c, z, real, list)                                                \
    DEFINE(SYMBOL(s, real), which, ISO_F32, list)                                                  \
    DEFINE(SYMBOL(d, real), which, ISO_F64, list)
#define DEFINE_COMPLEXES(which, s, d, c, z, complex, list)                                         \
    DEFINE(SYMBOL(c, complex), which, ISO_C64, list)                                               \
    DEFINE(SYMBOL(z, complex), which, ISO_C128, list)
#define REALS(which, letters, real, complex, on_cpu, list) DEFINE_REALS(which, letters, real, list)
#define COMPLEXES(which, letters, real, complex, on_cpu, list)                                     \
    DEFINE_COMPLEXES(which, letters, complex, list)

#define DEFINE_ROUTINES                                                                            \
    BLAS_ROUTINES(REALS) BLAS_ROUTINES(COMPLEXES) BLAS_COMPLEX_ROUTINES(COMPLEXES)
