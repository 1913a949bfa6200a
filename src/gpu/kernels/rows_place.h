/* Where a thread of the Rows engine works: its row, and its run of that row's values. */
#pragma once

#include "gpu/kernels/rows_totals.h"

/* Of element `index` of the axes from `first` on. */
DEVICE int64_t offset_of(const iso_layout &layout, int first, int operand, int64_t index)
{
    int64_t offset = 0;
    NO_UNROLL
    for (int d = first; d + 1 < layout.ndim; d++) {
        const int64_t outer = index / layout.dims[d].size;
        offset += (index - outer * layout.dims[d].size) * layout.dims[d].strides[operand];
        index = outer;
    }
    return offset + index * layout.dims[layout.ndim - 1].strides[operand];
}

struct row_block {
    char *lines[ISO_MAX_OPERANDS]; /* where the block's line of rows starts, if there are several */
};

struct row_place {
    const gpu_rows_args &args;
    row_block &block;
    uint32_t line, row_group, segment; /* the block's */
    int rows, length;                  /* of those that the block has room for, how many exist */
    uint32_t row, start;               /* the thread's row and its run's start, within the block */
    int count;                         /* of the run's values that exist */

    /* Blocks go along memory: along a row's segments, or else across columns. */
    MEMBER row_place(const gpu_rows_args &given, row_block &shared, int run)
        : args(given), block(shared), line(0), segment(0)
    {
        row_group = (uint32_t)args.first + block_id();
        prefetch_for(row_group);
        if (args.segments > 1) {
            const uint32_t inner = args.team_shift ? args.groups : args.segments;
            const uint32_t outer = row_group / inner;
            const uint32_t rest = row_group - outer * inner;
            segment = args.team_shift ? outer : rest;
            row_group = args.team_shift ? rest : outer;
        }
        if (args.plan.rows.ndim > 1) {
            line = row_group / args.line_groups;
            row_group -= line * args.line_groups;
            if (thread_id() < ISO_MAX_OPERANDS)
                block.lines[thread_id()] = (char *)args.plan.rows.data[thread_id()] +
                                           offset_of(args.plan.rows, 1, (int)thread_id(), line) *
                                               args.operands[thread_id()].size;
            barrier();
        }
        rows = row_group + 1 < args.line_groups ? (int)args.block_rows : args.last_rows;
        length = segment + 1 < args.segments ? (int)args.block_length : args.last_length;
        row = args.team_shift ? thread_id() & (args.block_rows - 1) : thread_id() >> args.team_bits;
        start = (thread_id() >> args.team_shift & args.members) * run;
        count = exists() ? within(length - (int)start, run) : 0;
    }

    /* Has the L2 cache fetch what a later block will read, so that memory is busy while blocks
     * compute. */
    MEMBER void prefetch_for(uint32_t number) const
    {
        const uint64_t at = (uint64_t)number * args.block_bytes + thread_id() * 128L;
        if (thread_id() * 128 < args.block_bytes && at < args.ahead_bytes) {
            prefetch(args.ahead[0] + at);
            if (args.ahead[1])
                prefetch(args.ahead[1] + at);
        }
    }

    MEMBER bool exists() const { return (int)row < rows; }
    MEMBER bool leads() const { return exists() && start == 0; }

    /* Where a place within the block lies along the whole row. */
    MEMBER int64_t position(uint32_t place) const
    {
        return (int64_t)((uint64_t)segment * args.block_length + place);
    }

    /* Of a row of the block, within its line. */
    MEMBER int64_t in_line(uint32_t of_row) const
    {
        return (int64_t)((uint64_t)row_group * args.block_rows + of_row);
    }

    /* The thread's row, among all rows. */
    MEMBER int64_t number() const { return line * args.plan.rows.dims[0].size + in_line(row); }

    MEMBER char *row_start(int k, uint32_t of_row) const
    {
        return in_global(args.plan.rows.ndim > 1 ? block.lines[k]
                                                 : (char *)args.plan.rows.data[k]) +
               in_line(of_row) * args.operands[k].pitch;
    }
};
