/* torch halves a tensor until 32 bits can address each piece, and draws those in order. */
#pragma once

#include "ops/random/torch_plan.h"

/* Moves a piece, which starts as zeros, to the next that holds any of the output. After the last,
 * gives false, and leaves the whole draw's rounds. */
bool iso_torch_next_piece(const iso_torch_cuda_plan *plan, iso_torch_piece *piece);

static inline uint32_t iso_torch_rows(const iso_distribution *d)
{
    return TORCH_IS_WIDE(d->formula, d->dtype) ? 2 : 4;
}
