/* Generators' states in a GPU's memory. */
#pragma once

#include "gpu/launch.h"
#include "ops/random/gpu/arguments.h"
#include "ops/random/gpu/draw_arguments.h"
#include "ops/random/rng.h"

#define GPU_FAMILY_KERNELS(X) GPU_RANDOM_KERNELS(X) GPU_DRAW_KERNELS(X)

GPU_FAMILY_KERNELS(GPU_DECLARE_KERNEL)

iso_status iso_gpu_rng_open(iso_rng *rng, iso_rng_state state);
iso_status iso_gpu_rng_close(iso_rng *rng);
iso_status iso_gpu_rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                              iso_rng_state *before);
iso_status iso_gpu_words_save(iso_stream *stream, const iso_rng *rng, void *to);
iso_status iso_gpu_words_restore(iso_stream *stream, const iso_rng *rng, const void *from);

/* Advances the plan's generator with a launch of one thread, which leaves the state that it found
 * in scratch, at *reserved. Unless it fails, the caller launches the kernel and ends the hold. */
iso_status iso_gpu_reserve(iso_hold *hold, iso_stream *stream, const iso_random_plan *plan,
                           gpu_kernel *kernel, const iso_rng_state **reserved);

/* All that, for one launch. `reserved` is a field of `args`. */
iso_status iso_gpu_launch_reserved(iso_stream *stream, const iso_random_plan *plan,
                                   gpu_kernel *kernel, uint32_t blocks, const void *args,
                                   const iso_rng_state **reserved);

iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan);
iso_status iso_gpu_load_job(iso_stream *stream, const iso_draw_job *job);
iso_status iso_gpu_run_job(iso_stream *stream, const iso_draw_job *job);
iso_status iso_gpu_xorwow_seed(iso_stream *stream, const iso_rng *rng);
iso_status iso_gpu_xorwow(iso_stream *stream, const iso_xorwow_plan *plan);
iso_status iso_gpu_torch_cuda(iso_stream *stream, const iso_torch_cuda_plan *plan);
iso_status iso_gpu_twister(iso_stream *stream, const iso_twister_plan *plan);
iso_status iso_gpu_twister_jump(iso_stream *stream, const iso_twister_jump *jump);
