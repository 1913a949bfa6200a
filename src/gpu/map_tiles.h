/* Plans the Map engine's kernel that takes any views. */
#pragma once

#include "gpu/map_args.h"
#include "runtime/map.h"

/* Fills in what follows args->common. Fails if the tiles are too many. */
iso_status iso_gpu_plan_map_tiles(gpu_map_tiles_args *args, const iso_map *map, int most_inputs,
                                  int64_t processors);
