/* Moves the Rows engine's operands between memory and its tiles. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/rows.h"

/* The elements of a tile: `count` places from the cursor on, in each of `rows` rows. */
typedef struct row_patch {
    const iso_rows *plan;
    bool along;
    bool halves;           /* the inputs are bfloat16, and the operator takes that */
    const int64_t *origin; /* each operand's offset at the start of the first row */
    cursor at;
    int64_t rows, count;
} row_patch;

/* A tile's worth of values, and room to read a whole vector from the last one on. */
typedef vf32 row_buffer[ROW_TILE_VECTORS + 1];

/* Where an operand's elements lie, if the patch has no break in them. It is in the manner of a tile
 * whose vectors are as many elements. */
row_grid PER_ISA(iso_cpu_locate_patch)(const row_patch *patch, int k);

/* Whether the operator can read an input where it lies. */
bool PER_ISA(iso_cpu_reads_in_place)(const row_patch *patch, int k);

/* Gives an input as the operator sees it: where it lies if it can, or else in the buffer. `field`
 * is the place in a record. */
row_grid PER_ISA(iso_cpu_read_patch)(const row_patch *patch, int k, int field, vf32 *buffer);

/* Gives the place for the operator to put y. If that is the buffer, iso_cpu_write_patch follows. */
row_grid PER_ISA(iso_cpu_place_patch)(const row_patch *patch, vf32 *buffer);
void PER_ISA(iso_cpu_write_patch)(const row_patch *patch, const vf32 *buffer);

/* Between `count` lanes and an operand that has one value for each row, from `offset` on. */
void PER_ISA(iso_cpu_read_stat)(const iso_rows *plan, int k, int64_t offset, int64_t count,
                                vf32 *to);
void PER_ISA(iso_cpu_write_stat)(const iso_rows *plan, int k, int64_t offset, int64_t count,
                                 vf32 *from);
