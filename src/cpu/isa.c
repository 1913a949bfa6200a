/* Chooses the instruction set. This file is compiled for the baseline alone. */
#include "cpu/kernels.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The build defines ISAS as X(name) for each set that it compiles, best first. */
#define HAS __builtin_cpu_supports
#define RUNS_avx512 (HAS("avx512f") && HAS("avx512dq"))
#define RUNS_avx2 (HAS("avx2") && HAS("fma")) /* every such CPU has F16C */
#define RUNS_neon true
#define RUNS_generic true

#define X(name) extern const iso_cpu_kernels iso_cpu_kernels_##name;
ISAS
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
#define X(name) consider(#name, &iso_cpu_kernels_##name, RUNS_##name);
    ISAS
#undef X
}

iso_status iso_cpu_choose(const iso_cpu_isa **isa)
{
    pthread_once(&once, choose);
    if (!*usable)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "this CPU runs none of the build's ISOBIT_ISAS");
    if (!chosen.name)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "ISOBIT_CPU is \"%s\"; this CPU runs %s", wanted,
                        usable);
    *isa = &chosen;
    return ISO_OK;
}
