/* Computes XORWOW's jumps, which formulas/xorwow.h applies. */
#pragma once

#include "ops/random/plan.h"

const iso_jump_table *iso_jump_powers(void);
iso_jump iso_jump_by(uint64_t steps);

/* One jump after the other. */
iso_jump iso_jump_sum(iso_jump a, iso_jump b);
