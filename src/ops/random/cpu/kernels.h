/* The CPU's kernels for each engine. */
#pragma once

#include "cpu/isa.h"
#include "ops/random/torch_plan.h"

void PER_ISA(iso_cpu_random)(const iso_random_plan *plan, iso_rng_state state);
void PER_ISA(iso_cpu_xorwow)(const iso_xorwow_plan *plan, uint64_t position);
/* Builds the tiles that no draw has needed yet. */
void PER_ISA(iso_cpu_xorwow_build)(const iso_xorwow *generator);
void PER_ISA(iso_cpu_torch_cuda)(const iso_torch_cuda_plan *plan, iso_rng_state state);
/* The one task of an iso_twister_plan. */
void PER_ISA(iso_cpu_twister)(void *context, int64_t task);
void PER_ISA(iso_cpu_twister_jump)(const iso_twister_jump *jump);
