/* Adds up the terms of the Rows engine, or takes their maximum, in the order that runtime/rows.h
 * asks. */
#pragma once

#include "cpu/kernels/rows.h"

/* The vectors across a tile of columns. */
enum { ROW_MOST_WIDTH = 16 };

typedef struct total_kind {
    iso_row_total total;
    bool is_float;
    int size; /* of a lane, in bytes */
    bool
        along; /* a vector's lanes follow each other along one row, or else lie in different rows */
} total_kind;

/* A binary counter of blocks: a level holds the totals of 2^level of them if that bit of `count` is
 * set. With lanes along a row, each lane has the total of its share of those blocks. */
typedef struct total_stack {
    total_kind kind;
    int64_t width, count;
    vf32 levels[ROW_LENGTH_BITS][ROW_MOST_WIDTH];
} total_stack;

/* Takes `count` values along a row, or `count` steps of columns. Only the last call for a stack may
 * have a count that is not a multiple of 8 vectors or steps. */
void PER_ISA(iso_cpu_total_add)(total_stack *stack, const char *terms, int64_t count);

/* Takes the finished totals of a block that is as long as each one before it, or is the last. */
void PER_ISA(iso_cpu_total_push)(total_stack *stack, const vf32 *totals);

/* Gives `width` vectors. With lanes along a row, they are still to be folded. */
void PER_ISA(iso_cpu_total_finish)(const total_stack *stack, vf32 *totals);

/* Folds the lanes of each of `count` vectors, which it overwrites. Lane r gets the total of vector
 * r. */
vf32 PER_ISA(iso_cpu_total_fold)(total_kind kind, vf32 *rows, int64_t count);
