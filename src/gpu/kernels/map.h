/* The Map engine's kernels. A block brings its inputs into shared memory, runs the formula over
 * them 16 bytes at a time, and stores the results. So many loads are in flight, and the formula
 * need not be unrolled over them.
 *
 * map_vectors.h takes views with whole rows, where those of y are aligned, and map_tiles.h all
 * others. A formula is a struct:
 *
 *   Word                      the unsigned type of the dtype's size
 *   MOST_INPUTS, CONVERTS     what the kernels must be ready for
 *   HAS_TABLES                whether the constructor fetches into shared memory
 *   Formula(common)           for each thread, before any input is read
 *   run(common, each)         calls each(f) once, where f(input) gives 16 bytes of results, and
 *                             input(i) the same 16 bytes of input i. It may choose among several f
 *
 * A call of one input that spends many instructions on each value may say that it is long. The
 * formula must then set IS_LONG<Formula>, or have more inputs at other times.
 */
#pragma once

#include "gpu/kernels/map_tiles.h"
#include "gpu/kernels/map_vectors.h"

/* The last argument is the formula's type. `resident` blocks should fit a multiprocessor. */
#define MAP_KERNELS(name, resident, tiles_resident, ...)                                           \
    KERNEL(name##_vectors, gpu_map_vectors_args, resident) { map_vectors<__VA_ARGS__>(args); }     \
    KERNEL(name##_tiles, gpu_map_tiles_args, tiles_resident) { map_tiles<__VA_ARGS__>(args); }
