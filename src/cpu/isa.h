/* The CPU's instruction sets. The build defines ISO_ISAS(X, argument) as X(name, argument) for each
 * set that it compiles, best first. */
#pragma once

#include "runtime/status.h"

/* In a file that is compiled once for each set: the name, with that set's after it. */
#define PER_ISA(name) ISA_PASTE(name, ISA)
#define ISA_PASTE(name, isa) ISA_PASTE_NOW(name, isa)
#define ISA_PASTE_NOW(name, isa) name##_##isa

/* Chooses the best set, or the one that ISOBIT_CPU names. The choice is made once. */
iso_status iso_cpu_choose(void);

/* After that has succeeded: the set's place in ISO_ISAS, and its name. */
int iso_cpu_isa(void);
const char *iso_cpu_isa_name(void);
