/* The functions that one instruction set's table is made of. */
#pragma once

#include "cpu/kernels.h"
#include "lanes/simd.h"

/* The values in one task of a kernel that needs no order: tens of microseconds of work. */
enum { TASK_VALUES = 1 << 16 };

/* Across a block of a product. A run of it fills half of the smallest second-level cache that
 * comes with the instruction set. */
enum { MATMUL_BLOCK_BYTES = LANES == 16 ? 2048 : 1024 };

void PER_ISA(iso_cpu_random)(const iso_random_plan *plan, iso_rng_state state);
void PER_ISA(iso_cpu_xorwow)(const iso_xorwow_plan *plan, uint64_t position);
void PER_ISA(iso_cpu_xorwow_build)(const iso_xorwow *generator);
void PER_ISA(iso_cpu_torch_cuda)(const iso_torch_cuda_plan *plan, iso_rng_state state);
void PER_ISA(iso_cpu_twister)(void *context, int64_t task);
void PER_ISA(iso_cpu_scan_f32)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_scan_f64)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_scan_u32)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_scan_u64)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_pow)(const iso_pow_plan *plan);
void PER_ISA(iso_cpu_matmul_f32)(void *context, int64_t worker);
void PER_ISA(iso_cpu_matmul_f64)(void *context, int64_t worker);
void PER_ISA(iso_cpu_extreme)(void *context, int64_t task);
