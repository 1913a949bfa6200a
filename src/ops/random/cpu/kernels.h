/* The CPU's kernels for each engine. */
#pragma once

#include "cpu/isa.h"
#include "ops/random/draw_plan.h"
#include "ops/random/torch_plan.h"

/* In rows of fewer than 2 to this power values, a block for each value is quicker than a recipe. */
enum { SHORT_ROW_BITS = 5 };

void PER_ISA(iso_cpu_random)(const iso_random_plan *plan, iso_rng_state state);
/* Elements `first` to `end` of the plan's layout, on this thread. */
void PER_ISA(iso_cpu_random_part)(const iso_random_plan *plan, iso_rng_state state, int64_t first,
                                  int64_t end);
/* The values of a recipe from number `index` on, for a state whose counter has no carry into
 * `high`. Gives where they start in `buffer`, which has room for RUN_SLACK bytes more than they
 * take. */
enum { RUN_SLACK = 16 * 33 };
char *PER_ISA(iso_cpu_random_run)(const iso_distribution *d, iso_rng_state state, uint64_t index,
                                  int64_t count, char *buffer);
void PER_ISA(iso_cpu_draw)(const iso_draw_plan *plan, iso_rng_state state);
void PER_ISA(iso_cpu_sum_weights)(const iso_weights_plan *plan);
void PER_ISA(iso_cpu_shuffle)(const iso_shuffle_plan *plan, iso_rng_state state);
void PER_ISA(iso_cpu_xorwow)(const iso_xorwow_plan *plan, uint64_t position);
/* Builds the tiles that no draw has needed yet. */
void PER_ISA(iso_cpu_xorwow_build)(const iso_xorwow *generator);
void PER_ISA(iso_cpu_torch_cuda)(const iso_torch_cuda_plan *plan, iso_rng_state state);
/* The one task of an iso_twister_plan. */
void PER_ISA(iso_cpu_twister)(void *context, int64_t task);
void PER_ISA(iso_cpu_twister_jump)(const iso_twister_jump *jump);
