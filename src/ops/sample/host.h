/* scalars.h for the CPU's kernels, whose own lanes are vectors. */
#pragma once

#include "ops/sample/plan.h"

iso_sample_settings iso_sample_settings_of(const iso_sample_plan *plan, int64_t row);
void iso_sample_store(const iso_sample_plan *plan, int64_t row, int32_t token, bool greedy,
                      float log_weight, uint64_t total);

/* Writes a whole row of topk, from its k indices. */
void iso_topk_store(const iso_topk_plan *plan, const iso_dim *at, const uint32_t *indices);
