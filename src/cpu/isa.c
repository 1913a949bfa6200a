/* Chooses the instruction set. This file is compiled for the baseline alone. */
#include "cpu/kernels.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Best first, each with its test. */
#if defined(__x86_64__)
#define HAS __builtin_cpu_supports
#define ISAS(X)                                                                                    \
    X(avx512, HAS("avx512f") && HAS("avx512dq"))                                                   \
    X(avx2, HAS("avx2") && HAS("fma")) /* every such CPU has F16C */                               \
    X(generic, true)
#else
#define ISAS(X) X(neon, true) X(generic, true)
#endif

#define X(name, test) extern const iso_cpu_kernels iso_cpu_kernels_##name;
ISAS(X)
#undef X

static pthread_once_t once = PTHREAD_ONCE_INIT;
static iso_cpu_isa chosen;
static char wanted[32];
static char usable[64];

static void consider(const char *name, const iso_cpu_kernels *kernels, bool runs)
{
    if (!runs)
        return;
    const size_t used = strlen(usable);
    snprintf(usable + used, sizeof usable - used, "%s%s", used ? ", " : "", name);
    if (!chosen.name && (!*wanted || strcasecmp(wanted, name) == 0))
        chosen = (iso_cpu_isa){name, kernels};
}

static void choose(void)
{
    const char *setting = getenv("ISOBIT_CPU");
    snprintf(wanted, sizeof wanted, "%s", setting ? setting : "");
#define X(name, test) consider(#name, &iso_cpu_kernels_##name, test);
    ISAS(X)
#undef X
}

iso_status iso_cpu_choose(const iso_cpu_isa **isa)
{
    pthread_once(&once, choose);
    if (!chosen.name)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "ISOBIT_CPU is \"%s\"; this CPU runs %s", wanted,
                        usable);
    *isa = &chosen;
    return ISO_OK;
}
