/* Computes MT19937's jumps, which each back end applies. */
#pragma once

#include "ops/random/torch_plan.h"

/* Sets the terms of a jump over one word or more. */
void iso_twister_jump_by(iso_twister_jump *jump, uint64_t words);
