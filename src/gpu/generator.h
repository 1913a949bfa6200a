/* Generators' states in a GPU's memory. */
#pragma once

#include "gpu/launch.h"
#include "runtime/rng.h"

iso_status iso_gpu_rng_open(iso_rng *rng, iso_rng_state state);
iso_status iso_gpu_rng_close(iso_rng *rng);
iso_status iso_gpu_rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                              iso_rng_state *before);

/* Advances the plan's generator with a launch of one thread, which leaves the state that it found
 * in scratch. Then launches the kernel, with *reserved, a field of `args`, pointing there. */
iso_status iso_gpu_launch_reserved(iso_stream *stream, const iso_random_plan *plan,
                                   gpu_kernel kernel, uint32_t blocks, const void *args,
                                   const iso_rng_state **reserved);
