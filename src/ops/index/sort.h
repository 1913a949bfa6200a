/* Checks and sorts the keys of index_add on the CPU. */
#pragma once

#include "ops/index/plan.h"

/* Gives 1 + the position of the first index that is out of range, or 0. */
int64_t iso_index_check(const iso_index_plan *plan);

size_t iso_index_sort_bytes(const iso_index_plan *plan);

/* Gives the sorted keys, which lie in the scratch. Every index must be in range. */
const uint64_t *iso_index_sort(const iso_index_plan *plan, void *scratch);
