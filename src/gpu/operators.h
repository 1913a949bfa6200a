/* The launch code of each operator, shared by both vendors. */
#pragma once

#include "gpu/launch.h"

iso_status iso_gpu_copy(iso_stream *stream, const iso_copy_plan *plan);
iso_status iso_gpu_rng_change(iso_stream *stream, iso_rng_state *state, iso_rng_change change,
                              iso_rng_state *before);
iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan);
iso_status iso_gpu_scan_workspace(const iso_scan_plan *plan, size_t *bytes);
iso_status iso_gpu_scan(iso_stream *stream, const iso_scan_plan *plan);
iso_status iso_gpu_pow(iso_stream *stream, const iso_pow_plan *plan);
