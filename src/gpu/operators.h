/* The launch code of each operator, shared by both vendors. */
#pragma once

#include "gpu/launch.h"

iso_status iso_gpu_copy(iso_stream *stream, const iso_copy_plan *plan);
iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan);
iso_status iso_gpu_xorwow_seed(iso_stream *stream, const iso_rng *rng);
iso_status iso_gpu_xorwow(iso_stream *stream, const iso_xorwow_plan *plan);
iso_status iso_gpu_torch_cuda(iso_stream *stream, const iso_torch_cuda_plan *plan);
iso_status iso_gpu_twister(iso_stream *stream, const iso_twister_plan *plan);
iso_status iso_gpu_scan_workspace(const iso_scan_plan *plan, size_t *bytes);
iso_status iso_gpu_scan(iso_stream *stream, const iso_scan_plan *plan);
iso_status iso_gpu_pow(iso_stream *stream, const iso_pow_plan *plan);
iso_status iso_gpu_matmul_workspace(const iso_stream *stream, const iso_matmul_plan *plan,
                                    size_t *bytes);
iso_status iso_gpu_matmul(iso_stream *stream, const iso_matmul_plan *plan);
iso_status iso_gpu_extreme(iso_stream *stream, const iso_extreme_plan *plan);
