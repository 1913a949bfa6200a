/* A family does its work through a struct of functions. Its cpu/ folder defines one for each
 * instruction set, as PER_ISA(type), and its gpu/ folder defines type##_gpu. */
#pragma once

#include "cpu/isa.h"

#define ISO_BACKEND_NAME(isa, type) type##_##isa,
#define ISO_BACKEND_ADDRESS(isa, type) &type##_##isa,

#define ISO_DECLARE_BACKENDS(type) extern const type ISO_ISAS(ISO_BACKEND_NAME, type) type##_gpu

/* The one for a device that exists. */
#define ISO_BACKEND(type, device)                                                                  \
    ((device).kind == ISO_CPU                                                                      \
         ? (const type *[]){ISO_ISAS(ISO_BACKEND_ADDRESS, type)}[iso_cpu_isa()]                    \
         : &type##_gpu)
