/* Sums each segment a row at a time, in pieces. The includer defines what math/sum.h asks for.
 *
 * Rows are added in fours. The sums of those wait on a stack, with one entry for each set bit of
 * their count. Elements keep their places in a vector, so none is shuffled. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/prefetch.h"
#include "ops/index/cpu/elements.h"
#include "ops/index/cpu/work.h"

enum {
    FOUR = 4,
    AHEAD_WORDS = 512,
    PIECE = 4096 / sizeof(sum),
    PIECE_VECTORS = 4096 / sizeof(vsum)
};

/* ---- A vector of elements ---- */

/* 16-bit floats have their even elements in `first`, and their odd ones in `second`. */
typedef struct sums {
    vsum first, second;
} sums;

ISO_MATH bool has_pairs(iso_dtype dtype) { return SUM_FLOAT && is_narrow(dtype); }

/* With four lanes, a part of a vector moves as floats, and narrow elements may lack their
 * alignment. */
ISO_MATH bool copies_part(iso_dtype dtype, int words)
{
    return LANES == 4 && is_narrow(dtype) && words < LANES;
}

ISO_MATH sums load_sums(iso_dtype dtype, const char *from, int words)
{
    vf32 bits = {0};
    if (copies_part(dtype, words))
        memcpy(&bits, from, 4 * (size_t)words);
    else
        bits = words < LANES ? v_load_part((const float *)from, words) : v_load(from);
    if (has_pairs(dtype))
        return (sums){(vsum)half_first(dtype, (vu32)bits), (vsum)half_second(dtype, (vu32)bits)};
    return (sums){.first = (vsum)bits};
}

ISO_MATH sums plus(iso_dtype dtype, sums a, sums b)
{
#if !SUM_FLOAT && SUM_BITS == 32
    if (is_narrow(dtype)) { /* no carry may pass an element's top bit */
        const uint32_t tops = dtype == ISO_U8 ? 0x80808080U : 0x80008000U;
        return (sums){.first =
                          ((a.first & ~tops) + (b.first & ~tops)) ^ ((a.first ^ b.first) & tops)};
    }
#endif
    return (sums){a.first + b.first, has_pairs(dtype) ? a.second + b.second : a.second};
}

ISO_MATH void store_sums(iso_dtype dtype, char *to, sums a, int words)
{
#if SUM_FLOAT
    a.first = has_pairs(dtype) ? (vsum)half_pack_canonical(dtype, (vf32)a.first, (vf32)a.second)
                               : v_canonical(a.first);
#endif
    if (copies_part(dtype, words))
        memcpy(to, &a.first, 4 * (size_t)words);
    else if (words < LANES)
        v_store_part((float *)to, (vf32)a.first, words);
    else
        v_store(to, (vf32)a.first);
}

/* ---- Up to four rows of a piece ---- */

typedef vsum stack_row[PIECE_VECTORS];

typedef struct four {
    const char *rows[FOUR];
    const char *later[FOUR], *later_x; /* to prefetch */
    char *x;                           /* NULL unless the segment ends here */
    stack_row *top;                    /* the lowest entry that is merged, and the sum's place */
    int count, merges;
} four;

/* The vector that starts `at` bytes into the piece. */
ISO_MATH void add_vector(iso_dtype dtype, const four *f, int count, int64_t at, int words)
{
    sums terms[FOUR];
    UNROLL
    for (int i = 0; i < count; i++) {
        prefetch_bytes(f->later[i], at, 1);
        terms[i] = load_sums(dtype, f->rows[i] + at, words);
    }
    sums total = count > 1 ? plus(dtype, terms[0], terms[1]) : terms[0];
    if (count > 2)
        total = plus(dtype, total, count > 3 ? plus(dtype, terms[2], terms[3]) : terms[2]);
    const int pair = has_pairs(dtype);
    const int64_t place = (int64_t)((uint64_t)at / sizeof(vsum)) << pair;
    NO_UNROLL
    for (int i = f->merges - 1; i >= 0; i--)
        total = plus(dtype, total, (sums){f->top[i][place], f->top[i][place + pair]});
    if (f->x) {
        prefetch_bytes(f->later_x, at, 1);
        store_sums(dtype, f->x + at, plus(dtype, load_sums(dtype, f->x + at, words), total), words);
    } else {
        f->top[0][place + pair] = total.second;
        f->top[0][place] = total.first;
    }
}

ISO_MATH void add_vectors(iso_dtype dtype, const four *given, int count, int64_t words)
{
    const four f = *given;
    int64_t at = 0;
    for (; at + LANES <= words; at += LANES)
        add_vector(dtype, &f, count, 4 * at, LANES);
    if (at < words)
        add_vector(dtype, &f, count, 4 * at, (int)(words - at));
}

ISO_MATH void add_four_as(iso_dtype dtype, const four *f, int64_t words)
{
    if (f->count == 1)
        add_vectors(dtype, f, 1, words);
    else if (f->count == 2)
        add_vectors(dtype, f, 2, words);
    else if (f->count == 3)
        add_vectors(dtype, f, 3, words);
    else
        add_vectors(dtype, f, FOUR, words);
}

ISO_MATH void add_four(iso_dtype dtype, const four *f, int64_t words)
{
    if (!is_narrow(dtype))
        add_four_as(iso_unsigned_of(sizeof(sum)), f, words);
    else if (!SUM_FLOAT)
        add_four_as(dtype, f, words);
    else if (dtype == ISO_F16)
        add_four_as(ISO_F16, f, words);
    else
        add_four_as(ISO_BF16, f, words);
}

/* ---- Pieces ---- */

/* A piece goes on past the end of a shorter run of columns. */
enum { LEAST_RUN_BYTES = 64 };

typedef struct piece {
    const iso_index_plan *plan;
    cursor start;
    int64_t width;
    bool dense[2]; /* whether it is whole words that lie together, in x and in `values` */
} piece;

/* Copies a piece that is not dense to or from a buffer. */
static void move_piece(const piece *p, int operand, char *address, char *buffer, bool stores)
{
    const int64_t size = dtype_bytes(p->plan->dtype);
    const int64_t stride = p->plan->columns.dims[0].strides[operand];
    if (!stores)
        memset(buffer + p->width * size, 0, 4);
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

static void add_piece(const piece *p, const index_share *share)
{
    const iso_index_plan plan = *p->plan;
    const int64_t size = dtype_bytes(plan.dtype);
    const int64_t words = ceil_div(p->width * size, 4);
    const int64_t ahead = min_i64(ceil_div(AHEAD_WORDS, words), KEYS_AHEAD);
    char *x = (char *)plan.columns.y + p->start.y * size;
    char *values = (char *)plan.columns.x + p->start.x * size;
    stack_row stack[LEVELS];
    vsum buffers[FOUR + 1][PIECE_VECTORS + 1];
    uint64_t fours = 0; /* of this segment, so far */
    int depth = 0;
    for (int64_t at = share->begin; at < share->end;) {
        const uint64_t *keys = share->keys + at;
        const int64_t left = share->end - at;
        const int64_t slot = key_slot(&plan, keys[0]);
        four f;
        for (f.count = 1; f.count < min_i64(left, FOUR) && key_slot(&plan, keys[f.count]) == slot;)
            f.count++;
        const uint64_t *later = keys + min_i64(max_i64(ahead, f.count), plan.count - at - f.count);
        for (int i = 0; i < f.count; i++) {
            char *row = values + key_position(&plan, keys[i]) * plan.position_stride * size;
            if (!p->dense[1])
                move_piece(p, 1, row, (char *)buffers[i], false);
            f.rows[i] = p->dense[1] ? row : (char *)buffers[i];
            f.later[i] = values + key_position(&plan, later[i]) * plan.position_stride * size;
        }
        f.later_x = x + key_slot(&plan, later[0]) * plan.slot_stride * size;
        const bool ends = f.count == left || key_slot(&plan, keys[f.count]) != slot;
        f.merges = ends ? depth : __builtin_ctzll(~fours);
        f.top = stack + depth - f.merges;
        char *own = x + slot * plan.slot_stride * size;
        f.x = ends ? own : NULL;
        const bool is_buffered = ends && !p->dense[0];
        if (is_buffered) {
            f.x = (char *)buffers[FOUR];
            move_piece(p, 0, own, f.x, false);
        }
        add_four(plan.dtype, &f, words);
        if (is_buffered)
            move_piece(p, 0, own, f.x, true);
        depth += !ends - f.merges;
        fours = ends ? 0 : fours + 1;
        at += f.count;
    }
}

static void add_rows(const iso_index_plan *plan, const index_share *share)
{
    const int64_t size = dtype_bytes(plan->dtype);
    const bool has_long_runs = plan->columns.dims[0].size * size >= LEAST_RUN_BYTES;
    piece p = {.plan = plan};
    for (int64_t done = 0; done < share->columns; done += p.width) {
        p.start = cursor_at(&plan->columns, share->first_column + done);
        p.width = min_i64(PIECE, share->columns - done);
        p.width = has_long_runs ? cursor_run(&p.start, p.width) : p.width;
        for (int k = 0; k < 2; k++)
            p.dense[k] = plan->columns.dims[0].strides[k] == 1 &&
                         cursor_run(&p.start, p.width) == p.width && p.width * size % 4 == 0;
        add_piece(&p, share);
    }
}
