/* Chooses the instruction set. This file is compiled for the baseline alone. */
#include "cpu/isa.h"
#include "cpu/isa_support.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NAME(isa, unused) #isa,
#define RUNS(isa, unused) RUNS_##isa,

static const char *const names[] = {ISO_ISAS(NAME, )};
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int chosen = -1;
static char wanted[32];
static char usable[64];

static void choose(void)
{
    const char *setting = getenv("ISOBIT_CPU");
    snprintf(wanted, sizeof wanted, "%s", setting ? setting : "");
    const bool runs[] = {ISO_ISAS(RUNS, )};
    for (int isa = 0; isa < (int)ISO_COUNT(names); isa++) {
        if (!runs[isa])
            continue;
        const size_t used = strlen(usable);
        snprintf(usable + used, sizeof usable - used, "%s%s", used ? ", " : "", names[isa]);
        if (chosen < 0 && (!*wanted || strcasecmp(wanted, names[isa]) == 0))
            chosen = isa;
    }
}

iso_status iso_cpu_choose(void)
{
    pthread_once(&once, choose);
    if (!*usable)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "this CPU runs none of the build's ISOBIT_ISAS");
    if (chosen < 0)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "ISOBIT_CPU is \"%s\"; this CPU runs %s", wanted,
                        usable);
    return ISO_OK;
}

int iso_cpu_isa(void) { return chosen; }

const char *iso_cpu_isa_name(void) { return names[chosen]; }
