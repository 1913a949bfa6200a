/* Which tiles of c a block computes, and over which stretch of k. */
#pragma once

#include "gpu/kernels/port.h"
#include "ops/matmul/gpu/tensor_core/arguments.h"

struct tile {
    int64_t row, column;
    int64_t k; /* within the part */
    int rows, columns, depth;
    uint32_t matrix, piece, part;
};

DEVICE int at_most(int64_t count, uint32_t most) { return count < most ? (int)count : (int)most; }

/* Tiles are numbered by matrix, piece, band, column and row. */
class tile_walk
{
    const gpu_tensor_args &args;
    uint32_t number;            /* of the next tile; within the group, if the rows are cut */
    uint32_t groups = 0;        /* whose ends have been read */
    int64_t start = 0, end = 0; /* of the last of those */

    /* The rows after the last group count as one more. */
    MEMBER void next_group()
    {
        const iso_matmul_plan &plan = args.plan;
        start = end;
        end = groups < plan.batch.count ? iso_matmul_group_end(&plan, groups, start) : plan.a.size;
        groups++;
    }

    MEMBER uint32_t tiles_down(int64_t rows) const
    {
        return (uint32_t)((rows + args.height - 1) >> count_trailing_zeros(args.height));
    }

    /* Finds the tile numbered `index` in a matrix that has these rows. */
    MEMBER void place(tile &t, uint32_t index, int64_t first_row, int64_t end_row) const
    {
        const uint32_t down = tiles_down(end_row - first_row);
        const uint32_t count = down * args.tiles_across;
        t.piece = index < count ? 0 : index / count;
        index -= t.piece * count;
        const uint32_t top = index / (args.tiles_across * args.band) * args.band;
        const uint32_t band = v_min_u32(down - top, args.band);
        index -= top * args.tiles_across;
        t.row = first_row + (int64_t)(top + index % band) * args.height;
        t.column = (int64_t)(index / band) * args.width;
        t.rows = at_most(end_row - t.row, args.height);
        t.columns = at_most(args.plan.b.size - t.column, args.width);
        t.part = args.panels == 1 ? t.piece : t.piece / args.panels;
        t.k = (int64_t)(t.piece - t.part * args.panels) * MATMUL_PANEL;
        t.depth = at_most(args.part_k - t.k, MATMUL_PANEL);
    }

    MEMBER bool find_in_rows(tile &t)
    {
        const uint32_t per_row = args.tiles_across * args.pieces;
        while (number >= tiles_down(end - start) * per_row) {
            if (groups > args.plan.batch.count)
                return false;
            number -= tiles_down(end - start) * per_row;
            next_group();
        }
        place(t, number, start, end);
        const bool after_last = groups > args.plan.batch.count;
        t.matrix = after_last ? 0 : groups - 1;
        t.depth = after_last ? 0 : t.depth;
        return true;
    }

    MEMBER bool find_in_batch(tile &t)
    {
        const uint32_t count = tiles_down(args.plan.a.size) * args.tiles_across * args.pieces;
        t.matrix = number < count ? 0 : number / count;
        if (t.matrix >= args.plan.batch.count)
            return false;
        place(t, number - t.matrix * count, 0, args.plan.a.size);
        if (args.plan.groups.cut == MATMUL_CUTS_K) {
            while (groups <= t.matrix)
                next_group();
            t.k += start;
            t.depth = t.k < end ? at_most(end - t.k, MATMUL_PANEL) : 0;
        }
        return true;
    }

  public:
    MEMBER tile_walk(const gpu_tensor_args &given, uint32_t walker) : args(given), number(walker) {}

    MEMBER bool next(tile &t)
    {
        const bool found =
            args.plan.groups.cut == MATMUL_CUTS_ROWS ? find_in_rows(t) : find_in_batch(t);
        number += args.walkers;
        return found;
    }
};

/* Where a tile's first element of each operand lies. */
DEVICE iso_dim tile_offsets(const gpu_tensor_args &args, const tile &t)
{
    const iso_matmul_side &a = args.plan.a;
    const iso_matmul_side &b = args.plan.b;
    iso_dim at = iso_layout_offsets(&args.plan.batch, BATCH_OPERANDS, t.matrix);
    at.strides[BATCH_A] += t.row * a.stride + t.part * args.a_part_stride + t.k * a.k_stride;
    at.strides[BATCH_B] += t.column * b.stride + t.part * args.b_part_stride + t.k * b.k_stride;
    at.strides[BATCH_C] +=
        t.row * a.c_stride + t.column * b.c_stride + t.piece * args.c_piece_stride;
    at.strides[BATCH_BIAS] += t.row * a.bias_stride + t.column * b.bias_stride;
    return at;
}
