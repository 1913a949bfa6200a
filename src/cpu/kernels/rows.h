/* The Rows engine on the CPU. It cuts rows into tiles, has the operator make the totals of each
 * tile, and adds those up. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "cpu/rows.h"
#include "lanes/halves.h"

/* Vectors hold the bits of the operator's lanes, whatever their type. */
enum {
    ROW_BLOCK = 8, /* vectors */
    ROW_TILE_BYTES = 1 << 14,
    ROW_TILE_VECTORS = ROW_TILE_BYTES / sizeof(vf32),
    ROW_MOST_WIDTH = ROW_TILE_VECTORS / ROW_BLOCK /* vectors that have a lane for each row */
};

/* Where a tile's vectors lie, with the bytes from one line to the next, and from one step. */
typedef struct row_grid {
    uintptr_t at;
    int64_t line, step;
} row_grid;

typedef vf32 row_lanes[ROW_MOST_WIDTH];

/* A tile is `lines` lines of `steps` vectors. If they lie `along`, each line is part of one row.
 * Otherwise a line has a lane for each of several rows, and a step is one place in those. */
typedef struct row_tile {
    bool along, streams;
    bool halves; /* the inputs are bfloat16 */
    int64_t lines, steps;
    int last_words; /* of each line's last step if along; otherwise of the last line's steps */
    row_grid x[2 + ROW_RECORD], y;
    row_grid ahead[ROW_FIRST_EXTRA]; /* memory to prefetch for y and the inputs */
    int64_t first;                   /* the place of the first step in its row */
    const row_lanes *stats;
    const void *parameters;

    /* Along, each gets a vector for each line. Across, each is the levels of a total_stack that has
     * counted so many `blocks`. An operator that picks keeps each row's best key in a lane of the
     * first, and its place in the second. */
    vf32 *totals[ROW_TOTALS];
    int64_t blocks;
} row_tile;

typedef struct cpu_row_operator {
    const iso_row_steps *steps;
    bool is_float;
    void (*run)(int pass, const row_tile *tile);
    void (*finish)(int pass, row_lanes *stats, const row_lanes *totals, int64_t width,
                   const void *parameters);
} cpu_row_operator;

/* Whether a pass needs x[k]. No values are kept between passes, so it needs the earlier ones' too.
 */
ISO_MATH bool row_pass_reads(const iso_row_steps *steps, int pass, int k)
{
    if (k < 2 || steps->extras[0] == ROW_RECORDS)
        return k >= 2 || k < steps->inputs;
    return k < 2 + ROW_EXTRAS && steps->extras[k - 2] == ROW_WEIGHTS &&
           steps->weighted_passes % (2U << pass);
}

/* Of the passes that the engine runs, with the map. */
ISO_MATH int row_pass_count(const iso_row_steps *steps)
{
    return steps->passes + steps->maps - steps->picks;
}

/* Those that make totals, for most rows. */
ISO_MATH int row_reading_passes(const iso_row_steps *steps)
{
    return steps->passes - steps->may_skip - steps->picks;
}

/* Whether most rows have one input that is read once, and no map. */
ISO_MATH bool row_reads_once(const iso_row_steps *steps)
{
    return steps->inputs == 1 && row_reading_passes(steps) == 1 && !steps->maps;
}

/* Such an operator reads bfloat16 where it lies, and so do softmax's gradients. The others gain
 * more by converting it once. */
ISO_MATH bool row_takes_halves(__attribute__((unused)) const iso_row_steps *steps)
{
#ifdef LANES_HALVES
    return row_reads_once(steps) || (steps->inputs == 2 && steps->passes == 1 && !steps->extras[0]);
#else
    return false;
#endif
}

/* Whether the map asks for its share of the next inputs. Two are too much for the other passes. */
ISO_MATH bool row_map_prefetches(const iso_row_steps *steps)
{
    return steps->maps && steps->inputs == 2;
}

/* The passes that share the prefetching of the inputs. */
ISO_MATH int row_sharing_passes(const iso_row_steps *steps)
{
    return row_reading_passes(steps) + row_map_prefetches(steps);
}

ISO_MATH int row_total_count(const iso_row_steps *steps, int pass)
{
    return pass == steps->passes ? 0 : steps->totals[pass][1] ? 2 : 1;
}
