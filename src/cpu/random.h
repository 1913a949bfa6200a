/* The CPU's generators: its table's entries of these names. */
#pragma once

#include "runtime/rng.h"

iso_status iso_cpu_rng_open(iso_rng *rng, iso_rng_state state);
iso_status iso_cpu_rng_close(iso_rng *rng);
iso_status iso_cpu_rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                              iso_rng_state *before);
iso_status iso_cpu_random(iso_stream *stream, const iso_random_plan *plan);
iso_status iso_cpu_xorwow_seed(iso_stream *stream, const iso_rng *rng);
iso_status iso_cpu_xorwow(iso_stream *stream, const iso_xorwow_plan *plan);
iso_status iso_cpu_xorwow_save(iso_stream *stream, const iso_xorwow *xorwow, void *to);
iso_status iso_cpu_xorwow_restore(iso_stream *stream, const iso_xorwow *xorwow, const void *from);
