#include "cpu/kernels/entry.h"

const iso_cpu_kernels PER_ISA(iso_cpu_kernels) = {
    .random = PER_ISA(iso_cpu_random),
    .xorwow = PER_ISA(iso_cpu_xorwow),
    .xorwow_build = PER_ISA(iso_cpu_xorwow_build),
    .scan = PER_ISA(iso_cpu_scan),
    .pow = PER_ISA(iso_cpu_pow),
};
