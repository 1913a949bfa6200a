/* The Rows engine on the CPU. It reads tiles of rows into vectors, has the operator make their
 * terms, and adds those up. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "cpu/rows.h"

/* Vectors hold the bits of the operator's lanes, whatever their type. */
typedef struct row_stats {
    vf32 each[ROW_STATS];
} row_stats;

/* `height` steps along a row, each of `width` vectors. */
typedef struct row_tile {
    const char *x[2 + ROW_RECORD];
    vf32 *terms[ROW_TOTALS];
    const row_stats *stats; /* for each vector of a step */
    int64_t height, width;
    vf32 position,
        step; /* unsigned lanes: the first step's places in the row, and what each adds */
    const void *parameters;
} row_tile;

typedef struct cpu_row_operator {
    const iso_row_steps *steps;
    bool is_float;
    void (*terms)(int pass, const row_tile *tile);
    void (*finish)(int pass, row_stats *stats, const vf32 *totals, const void *parameters);
} cpu_row_operator;
