/* Moves the Rows engine's operands between memory and its tiles. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/rows_totals.h"
#include "cpu/kernels/writer.h"

enum { ROW_TILE_VECTORS = 8 * ROW_MOST_WIDTH };

/* A line is `count` values of one operand, `stride` apart from `offset` on. In a tile they follow
 * each other, as the operator sees them. */
void PER_ISA(iso_cpu_read_line)(const iso_rows *plan, int k, void *to, int64_t offset,
                                int64_t stride, int64_t count);

/* Lines that follow each other in memory share the writer, which the caller closes. */
void PER_ISA(iso_cpu_write_line)(const iso_rows *plan, int k, writer *w, void *from, int64_t offset,
                                 int64_t stride, int64_t count);
