/* The CPU's generators: its table's entries of these names. */
#pragma once

#include "ops/random/rng.h"

iso_status iso_cpu_rng_open(iso_rng *rng, iso_rng_state state);
iso_status iso_cpu_rng_close(iso_rng *rng);
iso_status iso_cpu_rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                              iso_rng_state *before);
iso_status iso_cpu_random(iso_stream *stream, const iso_random_plan *plan);
iso_status iso_cpu_xorwow_seed(iso_stream *stream, const iso_rng *rng);
iso_status iso_cpu_xorwow(iso_stream *stream, const iso_xorwow_plan *plan);
iso_status iso_cpu_torch_cuda(iso_stream *stream, const iso_torch_cuda_plan *plan);
iso_status iso_cpu_twister(iso_stream *stream, const iso_twister_plan *plan);
iso_status iso_cpu_words_save(iso_stream *stream, const iso_rng *rng, void *to);
iso_status iso_cpu_words_restore(iso_stream *stream, const iso_rng *rng, const void *from);
