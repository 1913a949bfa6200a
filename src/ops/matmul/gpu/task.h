/* Finds a task's operands from its number, and stores its sums. */
#pragma once

#include "ops/matmul/gpu/arguments.h"
#include "ops/matmul/gpu/result.h"

#define UNROLL_BY_2 _Pragma("unroll 2")
#define UNROLL_BY_8 _Pragma("unroll 8")

using element_halves = uint16_t;
using element_F32 = float;
using element_F64 = double;

struct task {
    int64_t a, b, bias; /* the offsets of its corner */
    int64_t out;        /* likewise, in the scratch if there is any, and otherwise in c */
    int rows, columns;  /* there are no rows if the task is a spare */
    int depth;
    bool is_past_end; /* of a group, so that its sums are -0 */
};

/* A stretch of the rows or of k. */
struct stretch {
    int64_t start, end;
};

/* Each group has tiles of its own, and the rows after the last group count as one more. Gives the
 * rows from the top of this tile to the end of its group. */
template <int HEIGHT>
DEVICE stretch rows_of_tile(const iso_matmul_plan &plan, int64_t tile, int64_t &group)
{
    int64_t start = 0;
    NO_UNROLL
    for (group = 0; group < plan.batch.count; group++) {
        const int64_t end = iso_matmul_group_end(&plan, group, start);
        if (start + tile * HEIGHT < end)
            return {start + tile * HEIGHT, end};
        tile -= (int64_t)((uint64_t)(end - start + HEIGHT - 1) / HEIGHT);
        start = end;
    }
    return {start + tile * HEIGHT, plan.a.size};
}

DEVICE stretch steps_of_group(const iso_matmul_plan &plan, int64_t group)
{
    stretch steps = {0, 0};
    NO_UNROLL
    for (int64_t g = 0; g <= group; g++)
        steps = {steps.end, iso_matmul_group_end(&plan, g, steps.end)};
    return steps;
}

DEVICE int length_within(int64_t start, int64_t end, int most)
{
    return end - start > most ? most : end > start ? (int)(end - start) : 0;
}

/* Takes the remainder off a number. Most divisors here are 1, or above the number. */
DEVICE uint32_t take_digit(uint32_t &number, uint32_t base)
{
    const uint32_t whole = number;
    number = base <= 1 ? whole : whole < base ? 0 : whole / base;
    return whole - number * base;
}

/* Tiles go down a band before they go across, so that those running together share their inputs. */
template <int HEIGHT, int WIDTH, uint32_t BAND = 8>
DEVICE task find_task(const gpu_matmul_args &args, uint32_t number)
{
    const iso_matmul_plan &plan = args.plan;
    if (number >= args.tasks)
        return {};
    const uint32_t tile = take_digit(number, args.tiles_down * args.tiles_across);
    const uint32_t matrix = take_digit(number, args.matrices);
    const uint32_t layer = number;
    const uint32_t piece = take_digit(number, args.pieces);
    const uint32_t part = number;
    const uint32_t top = args.tiles_down <= BAND ? 0 : tile / args.tiles_across / BAND * BAND;
    uint32_t across = tile - top * args.tiles_across;
    const int64_t down = top + take_digit(across, v_min_u32(args.tiles_down - top, BAND));
    const int64_t column = (int64_t)across * WIDTH;

    int64_t source = matrix;
    stretch rows = {down * HEIGHT, plan.a.size};
    stretch steps = {part * args.part_depth, (part + 1) * args.part_depth};
    if (plan.groups.cut == MATMUL_CUTS_ROWS)
        rows = rows_of_tile<HEIGHT>(plan, down, source);
    if (plan.groups.cut == MATMUL_CUTS_K)
        steps = steps_of_group(plan, matrix);
    if (rows.start >= rows.end)
        return {};
    if (source == plan.batch.count)
        source = steps.end = 0;

    const iso_dim at = iso_layout_offsets(&plan.batch, BATCH_OPERANDS, source);
    const int64_t start = steps.start + (int64_t)piece * args.piece_depth;
    const int depth = length_within(start, steps.end, (int)args.piece_depth);
    const int64_t k = depth ? start : 0;
    const int64_t row = rows.start;
    return {at.strides[BATCH_A] + row * plan.a.stride + k * plan.a.k_stride,
            at.strides[BATCH_B] + column * plan.b.stride + k * plan.b.k_stride,
            at.strides[BATCH_BIAS] + row * plan.a.bias_stride + column * plan.b.bias_stride,
            args.sums
                ? (((int64_t)layer * args.matrices + matrix) * plan.a.size + row) * plan.b.size +
                      column
                : at.strides[BATCH_C] + row * plan.a.c_stride + column * plan.b.c_stride,
            length_within(row, rows.end, HEIGHT),
            length_within(column, plan.b.size, WIDTH),
            depth,
            piece && !depth};
}

/* The most steps of k in any task. */
DEVICE int greatest_depth(const gpu_matmul_args &args)
{
    return length_within(0, args.part_depth, (int)args.piece_depth);
}

/* Where a task's sums go. */
template <class Sum> struct target {
    Sum *corner;
    int64_t down, across;
    int rows, columns;
};

/* Where there is no scratch, c must have the sums' type. */
template <class Sum> DEVICE target<Sum> target_of(const gpu_matmul_args &args, const task &t)
{
    const iso_matmul_plan &plan = args.plan;
    if (args.sums)
        return {(Sum *)args.sums + t.out, plan.b.size, 1, t.rows, t.columns};
    return {(Sum *)plan.c + t.out, plan.a.c_stride, plan.b.c_stride, t.rows, t.columns};
}

/* Whether every task stores its sums as they are, so that it needs no store_sum. */
DEVICE bool keeps_sums(const gpu_matmul_args &args)
{
    const iso_matmul_plan &plan = args.plan;
    return args.sums ? plan.groups.cut != MATMUL_CUTS_K : !plan.bias && !iso_is_half(plan.c_dtype);
}

/* For an element within the task's tile. */
template <class Sum>
DEVICE void store_sum(const gpu_matmul_args &args, const task &t, int row, int column, Sum sum)
{
    const iso_matmul_plan &plan = args.plan;
    if (args.sums)
        ((Sum *)args.sums)[t.out + row * plan.b.size + column] =
            t.is_past_end ? sum_identity<Sum> : sum;
    else
        store_result(plan, t.out + row * plan.a.c_stride + column * plan.b.c_stride,
                     t.bias + row * plan.a.bias_stride + column * plan.b.bias_stride, sum);
}
