/* The Map engine on the CPU. It hands a formula runs of whole vectors, in the plan's dtype:
 *
 *     static void formula(map_run *run, const void *parameters)
 *     {
 *         map_run r = *run;
 *         for (; r.steps; r.steps--) {
 *             vf32 x[MAP_VECTORS];
 *             map_load(&r, 0, x);
 *             ...
 *             writer_put(&r.y, x, MAP_VECTORS);
 *         }
 *         run->y = r.y;
 *     }
 */
#pragma once

#include "cpu/kernels/kernel.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/writer.h"
#include "runtime/map.h"

enum { MAP_VECTORS = 4, MAP_STEP = MAP_VECTORS * sizeof(vf32) /* bytes */ };

typedef struct map_run {
    writer y;
    const char *x[ISO_MAX_INPUTS];
    int64_t advances[ISO_MAX_INPUTS]; /* MAP_STEP, or 0 for a value that repeats */
    int64_t steps;
} map_run;

typedef void map_formula(map_run *run, const void *parameters);

/* Takes a step's vectors of one input. They hold the dtype's bits, whatever it is. */
ISO_MATH void map_load(map_run *run, int input, vf32 *words)
{
    prefetch(run->x[input], 4096, MAP_STEP);
    UNROLL
    for (int64_t i = 0; i < MAP_VECTORS; i++)
        words[i] = v_load(run->x[input] + i * sizeof(vf32));
    run->x[input] += run->advances[input];
}

void PER_ISA(iso_cpu_map)(const iso_map *map, map_formula *formula, const void *parameters);

/* The formula y = x. */
map_formula PER_ISA(iso_cpu_identity);
