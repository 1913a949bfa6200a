#include "cpu/kernels/entry.h"

const iso_cpu_kernels PER_ISA(iso_cpu_kernels) = {
    .random = PER_ISA(iso_cpu_random),
    .scan = PER_ISA(iso_cpu_scan),
    .pow = PER_ISA(iso_cpu_pow),
};
