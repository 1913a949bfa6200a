/* Sums each segment and adds it to its slot. The includer defines what math/sum.h asks for.
 *
 * A pairwise sum is kept as a stack, with one entry for each set bit of the count so far. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/halves.h"
#include "cpu/kernels/prefetch.h"
#include "ops/index/cpu/elements.h"
#include "ops/index/cpu/work.h"

enum { LEVELS = 33, PIECE = 2048 / sizeof(sum), KEYS_AHEAD = 16 };

ISO_MATH int64_t segment_end(const iso_index_plan *plan, const index_share *share, int64_t at)
{
    const int64_t slot = key_slot(plan, share->keys[at]);
    do
        at++;
    while (at < share->end && key_slot(plan, share->keys[at]) == slot);
    return at;
}

/* ---- A column at a time ---- */

ISO_MATH sum value_of(iso_dtype dtype, const iso_index_plan *plan, const char *values, uint64_t key)
{
    return element(dtype, values, key_position(plan, key) * plan->position_stride);
}

ISO_MATH sum segment_sum(iso_dtype dtype, const iso_index_plan *plan, const char *values,
                         const uint64_t *keys, int64_t count)
{
    sum stack[LEVELS];
    int depth = 0;
    int64_t at = 0;
    for (; at + 4 <= count; at += 4) {
        sum four[4];
        UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = value_of(dtype, plan, values, keys[at + i]);
        sum total = (four[0] + four[1]) + (four[2] + four[3]);
        for (int64_t carry = at / 4; carry & 1; carry >>= 1)
            total += stack[--depth];
        stack[depth++] = total;
    }
    sum total = (sum)-0.0;
    for (; at < count; at++) /* up to three values are summed pairwise by adding them in turn */
        total += value_of(dtype, plan, values, keys[at]);
    while (depth)
        total += stack[--depth];
    return total;
}

ISO_MATH void add_columns(iso_dtype dtype, const iso_index_plan *given, const index_share *shared)
{
    const iso_index_plan plan = *given;
    const index_share share = *shared;
    const int64_t size = dtype_bytes(dtype);
    cursor c = cursor_at(&given->columns, share.first_column);
    for (int64_t column = 0; column < share.columns; column++, cursor_advance(&c, 1)) {
        char *x = (char *)plan.columns.y + c.y * size;
        const char *values = (const char *)plan.columns.x + c.x * size;
        for (int64_t at = share.begin, end; at < share.end; at = end) {
            const uint64_t later = share.keys[min_i64(at + KEYS_AHEAD, share.end - 1)];
            __builtin_prefetch(values + key_position(&plan, later) * plan.position_stride * size);
            end = segment_end(&plan, &share, at);
            add_to_element(dtype, x, key_slot(&plan, share.keys[at]) * plan.slot_stride,
                           segment_sum(dtype, &plan, values, share.keys + at, end - at));
        }
    }
}

/* ---- A row at a time, in pieces ---- */

typedef struct piece {
    const iso_index_plan *plan;
    cursor start;
    int64_t width;
    bool dense[2]; /* whether it lies together in x, and in `values` */
} piece;

/* Where the piece starts in x (operand 0) or in `values` (1). */
ISO_MATH char *piece_address(const piece *p, int operand, uint64_t key)
{
    const iso_index_plan *plan = p->plan;
    const int64_t row = operand ? key_position(plan, key) * plan->position_stride
                                : key_slot(plan, key) * plan->slot_stride;
    return (char *)plan->columns.data[operand] +
           (row + p->start.offsets[operand]) * dtype_bytes(plan->dtype);
}

/* Copies a piece with gaps to or from a buffer. */
static void move_piece(const piece *p, int operand, char *address, char *buffer, bool stores)
{
    const int64_t size = dtype_bytes(p->plan->dtype);
    const int64_t stride = p->plan->columns.dims[0].strides[operand];
    cursor c = p->start;
    for (int64_t at = 0, run; at < p->width; at += run, cursor_advance(&c, run)) {
        run = cursor_run(&c, p->width - at);
        char *own = address + (c.offsets[operand] - p->start.offsets[operand]) * size;
        if (stores)
            copy_elements(own, stride, buffer + at * size, 1, run, size);
        else
            copy_elements(buffer + at * size, 1, own, stride, run, size);
    }
}

/* Gives the piece as sums, where it lies or else in the buffer. */
static sum *read_piece(const piece *p, int operand, uint64_t key, sum *buffer)
{
    const iso_dtype dtype = p->plan->dtype;
    const int64_t width = p->width;
    sum gathered[PIECE];
    char *from = piece_address(p, operand, key);
    if (!p->dense[operand]) {
        char *to = (char *)(is_narrow(dtype) ? gathered : buffer);
        move_piece(p, operand, from, to, false);
        from = to;
    }
    if (!is_narrow(dtype))
        return (sum *)from;
    if (SUM_FLOAT && dtype == ISO_BF16)
        for (int64_t i = 0; i < width; i++)
            ((uint32_t *)buffer)[i] = (uint32_t)((const uint16_t *)from)[i] << 16;
    else if (SUM_FLOAT)
        convert_halves((char *)buffer, from, ISO_F16, true, width);
    else
        for (int64_t i = 0; i < width; i++)
            buffer[i] = element(dtype, from, i);
    return buffer;
}

static void add_to_piece(const piece *p, uint64_t key, const sum *totals)
{
    const iso_dtype dtype = p->plan->dtype;
    const int64_t width = p->width;
    sum buffer[PIECE];
    sum *row = read_piece(p, 0, key, buffer);
    int64_t done = 0;
#if SUM_FLOAT
    enum { STEP = sizeof(vsum) / sizeof(sum) };
    for (; done + STEP <= width; done += STEP)
        v_store(row + done,
                (vf32)v_canonical((vsum)v_load(row + done) + (vsum)v_load(totals + done)));
#endif
    for (; done < width; done++)
        row[done] = canonical(row[done] + totals[done]);
    char *x = piece_address(p, 0, key);
    char *narrow = p->dense[0] ? x : (char *)buffer;
    if (is_narrow(dtype) && SUM_FLOAT)
        convert_halves(narrow, (const char *)buffer, dtype, false, width);
    else if (is_narrow(dtype) && dtype == ISO_U8)
        for (int64_t i = 0; i < width; i++)
            ((uint8_t *)narrow)[i] = (uint8_t)buffer[i];
    else if (is_narrow(dtype))
        for (int64_t i = 0; i < width; i++)
            ((uint16_t *)narrow)[i] = (uint16_t)buffer[i];
    if (!p->dense[0])
        move_piece(p, 0, x, narrow, true);
}

static void prefetch_piece(const piece *p, int operand, uint64_t key)
{
    const char *from = piece_address(p, operand, key);
    const int64_t bytes = p->dense[operand] ? p->width * dtype_bytes(p->plan->dtype) : 1;
    for (int64_t i = 0; i < bytes; i += 64)
        prefetch_bytes(from, i, 64);
}

static void add_segment(const piece *p, const index_share *share, int64_t begin, int64_t end)
{
    const int64_t width = p->width;
    const int64_t ahead = min_i64(ceil_div(PIECE, width), KEYS_AHEAD);
    sum buffers[LEVELS][PIECE] __attribute__((aligned(64)));
    const sum *stack[LEVELS] = {buffers[0]};
    int depth = 0;
    for (int64_t at = begin; at < end; at++) {
        const uint64_t later = share->keys[min_i64(at + ahead, share->end - 1)];
        prefetch_piece(p, 1, later);
        if (at + ahead >= end)
            prefetch_piece(p, 0, later);
        stack[depth] = read_piece(p, 1, share->keys[at], buffers[depth]);
        int merges = at + 1 == end ? depth : __builtin_ctzll(~(uint64_t)(at - begin));
        for (depth++; merges--; depth--) {
            const sum *left = stack[depth - 2];
            const sum *right = stack[depth - 1];
            sum *to = buffers[depth - 2];
            for (int64_t i = 0; i < width; i++)
                to[i] = left[i] + right[i];
            stack[depth - 2] = to;
        }
    }
    add_to_piece(p, share->keys[begin], stack[0]);
}

static void add_rows(const iso_index_plan *plan, const index_share *share)
{
    const int64_t width = round_up(ceil_div(share->columns, ceil_div(share->columns, PIECE)), 32);
    for (int64_t done = 0; done < share->columns; done += width) {
        piece p = {.plan = plan,
                   .start = cursor_at(&plan->columns, share->first_column + done),
                   .width = min_i64(width, share->columns - done)};
        for (int k = 0; k < 2; k++)
            p.dense[k] =
                plan->columns.dims[0].strides[k] == 1 && cursor_run(&p.start, p.width) == p.width;
        for (int64_t at = share->begin, end; at < share->end; at = end) {
            end = segment_end(plan, share, at);
            add_segment(&p, share, at, end);
        }
    }
}

static void add_sorted(const iso_index_plan *plan, const index_share *share)
{
    if (share->by_rows)
        add_rows(plan, share);
    else if (is_narrow(plan->dtype))
        add_columns(plan->dtype, plan, share);
    else
        add_columns(iso_unsigned_of(sizeof(sum)), plan, share);
}
