/* Philox and the values made from it, written from their definitions in docs/random.md. */
#pragma once

#include "harness.h"

/* Word `index` of the stream that starts at block `position`. */
uint32_t reference_word(uint64_t seed, uint64_t position, uint64_t index);

void reference_block(uint64_t key, uint64_t counter_low, uint64_t counter_high, uint32_t words[4]);

/* `count` uniforms on [0, 1). */
float *reference_uniforms(uint64_t seed, uint64_t position, int64_t count);

/* The exact standard normal at `index`. */
double reference_normal(uint64_t seed, uint64_t position, uint64_t index);

/* Whether the Bernoulli value at `index` is 1. */
bool reference_bernoulli(uint64_t seed, uint64_t position, uint64_t index, double p);

/* Checks where a generator stands by drawing from it, which moves it on by two blocks. */
void expect_next(const target *t, iso_rng *rng, uint64_t seed, uint64_t position);
