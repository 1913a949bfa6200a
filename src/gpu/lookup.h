/* A long formula of one 16-bit input is quicker to look up than to compute, in a large array. The
 * formula runs once on each 16-bit value. Its results are kept at the start of y, which is computed
 * last. So this needs no scratch, and cannot work in place. */
#pragma once

#include "gpu/map.h"

/* As iso_gpu_map. It looks up if the card and the views allow that, and if there are `least` values
 * for each multiprocessor. */
iso_status iso_gpu_map_or_look_up(iso_stream *stream, const iso_map *map,
                                  const gpu_map_kernels *kernels, const void *parameters,
                                  size_t parameter_bytes, int64_t least);
