#include "cpu/kernels/entry.h"

const iso_cpu_kernels PER_ISA(iso_cpu_kernels) = {
    .random = PER_ISA(iso_cpu_random),
    .xorwow = PER_ISA(iso_cpu_xorwow),
    .xorwow_build = PER_ISA(iso_cpu_xorwow_build),
    .torch_cuda = PER_ISA(iso_cpu_torch_cuda),
    .twister = PER_ISA(iso_cpu_twister),
    .scan = {[ISO_U32] = PER_ISA(iso_cpu_scan_u32),
             [ISO_U64] = PER_ISA(iso_cpu_scan_u64),
             [ISO_F32] = PER_ISA(iso_cpu_scan_f32),
             [ISO_F64] = PER_ISA(iso_cpu_scan_f64)},
    .pow = PER_ISA(iso_cpu_pow),
    .matmul = {PER_ISA(iso_cpu_matmul_f32), PER_ISA(iso_cpu_matmul_f64)},
    .matmul_block_bytes = MATMUL_BLOCK_BYTES,
    .extreme = PER_ISA(iso_cpu_extreme),
};
