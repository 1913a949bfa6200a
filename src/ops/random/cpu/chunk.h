/* The CPU makes a draw that has no recipe a chunk at a time, in passes over small buffers. It finds
 * each value's block, makes the random words, gathers the parameters, and applies the formula. */
#pragma once

#include "ops/random/cpu/kernels.h"

enum { CHUNK = 512, CHUNK_ROOM = CHUNK + 80 };

/* A vector, or a step of a recipe, may pass the last value. */
typedef union lane_buffer {
    _Alignas(64) uint64_t u64[CHUNK_ROOM];
    uint32_t u32[CHUNK_ROOM];
    double f64[CHUNK_ROOM];
    float f32[CHUNK_ROOM];
    uint8_t u8[CHUNK_ROOM];
} lane_buffer;

/* The block of each value, and its slot there. With `one_key`, only the first key is set. */
typedef struct sites {
    bool one_key;
    uint32_t last_slot;               /* none is greater */
    const uint64_t *keys, *positions; /* in the buffers, or in the caller's arrays */
    lane_buffer key_buffer, position_buffer, slots;
} sites;

typedef struct chunk {
    const iso_draw_plan *plan;
    int64_t count;
    bool wide;
    /* A run's values have consecutive indices from `index` on, and need no sites. */
    bool is_run;
    iso_rng_state state;
    uint64_t index;
    sites sites;
    /* A whole chunk may be read and written where it lies, which spreads out the cache misses.
     * Otherwise these point to the buffers. A number fills its buffer. */
    const void *given[DRAW_PARAMETERS];
    void *y; /* floats of the working dtype, masks as bytes, swaps as 32 bits, or else 64 bits */
    lane_buffer parameters[DRAW_PARAMETERS], words[4], values;
} chunk;

/* Whether a mask takes its probabilities as float32, which then holds them. */
static inline bool has_short_chances(const iso_draw_plan *plan)
{
    return plan->dist == ISO_DIST_BERNOULLI &&
           iso_working_dtype(plan->parameters->dtype) == ISO_F32;
}

/* ---- draw_words.c ---- */

/* Writes the first `kept` random integers, of 32 or 64 bits, of each site's block whose counter has
 * `high` as its high half. Each goes to a buffer of its own. */
void PER_ISA(iso_cpu_block_words)(const sites *at, int64_t count, uint64_t high, bool wide,
                                  int kept, lane_buffer *words);

/* Gives each value's own random integer. */
const void *PER_ISA(iso_cpu_own_words)(chunk *c);

/* For a chunk that is no run, leaves the pair of random integers that each value belongs to in the
 * first two buffers of words. */
void PER_ISA(iso_cpu_paired_words)(chunk *c);

/* ---- The formulas, which write `y` ---- */

void PER_ISA(iso_cpu_draw_floats_32)(chunk *c);
void PER_ISA(iso_cpu_draw_floats_64)(chunk *c);
void PER_ISA(iso_cpu_draw_elements)(chunk *c);
/* From a uniform's float64 parameters, writes its float32 bounds as the last two parameters. */
void PER_ISA(iso_cpu_narrow_bounds)(chunk *c);
