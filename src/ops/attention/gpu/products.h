/* The matrix products of the portable kernels, on the type of math/real.h.
 *
 * A block's tile has ROWS of its own rows, and meets COLUMNS other rows at a time. A warp has
 * WARP_ROWS whole rows of the tile, and a thread every 32nd column of those. */
#pragma once

#include "math/tensor_core.h"
#include "ops/attention/gpu/rows.h"

#include "math/real.h"

enum {
    COLUMNS = GPU_ATTENTION_COLUMNS,
    ROWS = GPU_ATTENTION_TILE_BYTES / sizeof(real),
    WARPS = GPU_THREADS / 32,
    WARP_ROWS = ROWS / WARPS,
    SPREAD = COLUMNS / 32,
    HELD = WARP_ROWS * SPREAD,
    STEP = TENSOR_CORE_STEP,
};

#define ABSENT INT64_MIN /* for the offset of a row that counts as zeros */
#define NO_LOGIT (-(real)__builtin_inf())

/* A weight of -0 marks a hidden pair, whose product is left out. Every other zero is +0. */
#define HIDDEN ((real)-0.0)

using column_of_warp = pack<real, WARP_ROWS>;

/* A thread's share of a tile: value n is in row n / SPREAD. */
struct tile {
    real v[HELD];
};

struct stage {
    column_of_warp weights[WARPS][COLUMNS];
    column_of_warp left[WARPS][STEP];
    real right[STEP][COLUMNS + 1];
    int64_t own_at[2][ROWS], other_at[2][COLUMNS]; /* in q or k, and in dy or v */
    uint16_t terms[2][REAL_BITS == 32 ? STEP : 1][GPU_THREADS];
    bool flag;
};

DEVICE int lane() { return (int)thread_id() % 32; }
DEVICE int warp() { return (int)thread_id() / 32; }
DEVICE int row_of(int n) { return warp() * WARP_ROWS + n / SPREAD; }
DEVICE int column_of(int n) { return lane() + n % SPREAD * 32; }
DEVICE bool is_hidden(real weight) { return v_bits(weight) == REAL(SIGN); }
DEVICE bool by_steps(const iso_attention_plan &plan) { return REAL_BITS == 32 && plan.tensor_core; }

/* As shift_in: a loop that is not unrolled walks a tile this way. */
DEVICE void rotate(tile &values, real last)
{
    UNROLL
    for (int n = 1; n < HELD; n++)
        values.v[n - 1] = values.v[n];
    values.v[HELD - 1] = last;
}

DEVICE bool any_in_block(stage &s, bool mine)
{
    barrier();
    if (thread_id() == 0)
        s.flag = false;
    barrier();
    if (mine)
        s.flag = true;
    barrier();
    return s.flag;
}

/* Each of these two adds a step's products, or gives false and leaves the sums as they were. */
DEVICE bool quick_fmas(const stage &s, const column_of_warp *left, tile &sums)
{
    tile next = sums;
    UNROLL_FOUR
    for (int i = 0; i < STEP; i++) {
        const column_of_warp a = left[i];
        UNROLL
        for (int n = 0; n < HELD; n++)
            next.v[n] = v_fma(a.v[n / SPREAD], s.right[i][column_of(n)], next.v[n]);
    }
    bool spoilt = false;
    UNROLL
    for (int n = 0; n < HELD; n++)
        spoilt |= v_is_nan(next.v[n]) != 0;
    if (!spoilt)
        sums = next;
    return !spoilt;
}

DEVICE bool quick_step(const stage &s, iso_dtype dtype, const column_of_warp *left, tile &sums)
{
    int tops[HELD];
    UNROLL
    for (int n = 0; n < HELD; n++)
        tops[n] = tensor_core_exponent(ISO_F32, (float)sums.v[n]);
    NO_UNROLL
    for (int i = 0; i < STEP; i++) {
        const column_of_warp a = left[i];
        UNROLL
        for (int n = 0; n < HELD; n++)
            tops[n] =
                greatest(tops[n], tensor_core_exponent(dtype, (float)a.v[n / SPREAD]) +
                                      tensor_core_exponent(dtype, (float)s.right[i][column_of(n)]));
    }
    bool ordinary = true;
    UNROLL
    for (int n = 0; n < HELD; n++)
        ordinary &= tensor_core_is_ordinary(tops[n]);
    if (!ordinary)
        return false;

    int32_t products[HELD] = {};
    NO_UNROLL
    for (int i = 0; i < STEP; i++) {
        const column_of_warp a = left[i];
        UNROLL
        for (int n = 0; n < HELD; n++)
            products[n] +=
                tensor_core_cut((float)(a.v[n / SPREAD] * s.right[i][column_of(n)]), tops[n]);
    }
    UNROLL
    for (int n = 0; n < HELD; n++)
        sums.v[n] = tensor_core_finish(products[n], (float)sums.v[n], tops[n]);
    return true;
}

/* One sum's step, for any values. */
DEVICE real careful_step(stage &s, const iso_attention_plan &plan, const column_of_warp *left,
                         int n, real sum)
{
    const iso_dtype dtype = plan.q.dtype;
    NO_UNROLL
    for (int i = 0; i < STEP; i++) {
        const real a = left[i].v[n / SPREAD];
        const real b = is_hidden(a) ? 0 : s.right[i][column_of(n)];
        if (by_steps(plan)) {
            const uint32_t pair = half_pack_canonical(dtype, (float)a, (float)b);
            s.terms[0][i][thread_id()] = (uint16_t)pair;
            s.terms[1][i][thread_id()] = (uint16_t)(pair >> 16);
        } else {
            sum = v_fma(a, b, sum);
        }
    }
    if (!by_steps(plan))
        return sum;
    const uint16_t *terms = (const uint16_t *)s.terms + thread_id();
    return tensor_core_step(dtype, terms, GPU_THREADS, terms + sizeof s.terms[0] / 2, GPU_THREADS,
                            (float)sum);
}

DEVICE void take_step(stage &s, const iso_attention_plan &plan, const column_of_warp *left,
                      tile &sums)
{
    if (by_steps(plan) ? quick_step(s, plan.q.dtype, left, sums) : quick_fmas(s, left, sums))
        return;
    NO_UNROLL
    for (int n = 0; n < HELD; n++)
        rotate(sums, careful_step(s, plan, left, n, sums.v[0]));
}

/* Addresses that come from this are made where they are used. Otherwise the compiler keeps dozens
 * of them in registers throughout. */
DEVICE int fresh_thread_id()
{
    uint32_t id = thread_id();
#if defined(__HIP__)
    asm volatile("" : "+v"(id));
#else
    asm volatile("" : "+r"(id));
#endif
    return (int)(id % GPU_THREADS);
}

/* A thread's share of a step's right factor, on its way to shared memory. */
struct loaded {
    unsigned_of<sizeof(real)> bits[STEP * COLUMNS / GPU_THREADS];
};

/* Step `at` runs along the other rows if `along`, and otherwise down them, at `first_column`. */
struct right_factor {
    const iso_attention_view &view;
    const int64_t *rows;
    int32_t size, first_column;
    bool along;

    MEMBER int term(int e) const { return along ? e % STEP : e / COLUMNS; }
    MEMBER int place(int e) const { return along ? e / STEP : e % COLUMNS; }

    MEMBER loaded load(int at) const
    {
        const int t = fresh_thread_id();
        loaded values;
        UNROLL
        for (int j = 0; j < STEP * COLUMNS / GPU_THREADS; j++) {
            const int e = j * GPU_THREADS + t;
            const int64_t row = rows[along ? place(e) : at + term(e)];
            const int column = along ? at + term(e) : first_column + place(e);
            values.bits[j] = 0;
            if (row == ABSENT || column >= size)
                continue;
            if (REAL_BITS == 32 && view.dtype != ISO_F32)
                values.bits[j] = ((const uint16_t *)view.data)[row + column * view.column];
            else
                values.bits[j] = v_bits(((const real *)view.data)[row + column * view.column]);
        }
        return values;
    }

    MEMBER void put(stage &s, const loaded &values) const
    {
        const int t = fresh_thread_id();
        UNROLL
        for (int j = 0; j < STEP * COLUMNS / GPU_THREADS; j++) {
            const int e = j * GPU_THREADS + t;
            s.right[term(e)][place(e)] = REAL_BITS == 32 && view.dtype != ISO_F32
                                             ? half_first(view.dtype, (uint32_t)values.bits[j])
                                             : v_float(values.bits[j]);
        }
    }
};

/* The chains of the tile's own rows with the other rows. `which` picks their offsets. Only a warp
 * that is `live` has rows. */
DEVICE tile scores_of(stage &s, const iso_attention_plan &plan, const iso_attention_view &own,
                      const iso_attention_view &other, int which, int32_t size, bool live)
{
    const right_factor right = {other, s.other_at[which], size, 0, true};
    tile sums = {};
    loaded next = right.load(0);
    NO_UNROLL
    for (int at = 0; at < size; at += STEP) {
        barrier();
        right.put(s, next);
        for (int e = lane(); e < STEP * WARP_ROWS; e += 32) {
            const int64_t row = s.own_at[which][warp() * WARP_ROWS + e / STEP];
            const int column = at + e % STEP;
            s.left[warp()][e % STEP].v[e / STEP] =
                row != ABSENT && column < size ? value_at<real>(own, row + column * own.column) + 0
                                               : 0;
        }
        barrier();
        next = right.load(at + STEP);
        if (live)
            take_step(s, plan, s.left[warp()], sums);
    }
    return sums;
}

DEVICE real &weight_at(stage &s, int n) { return s.weights[warp()][column_of(n)].v[n / SPREAD]; }

/* A seen pair's weight, as a factor. */
DEVICE real factor_of(const iso_attention_plan &plan, real weight)
{
    return (by_steps(plan) ? v_rounded(plan.q.dtype, v_canonical(weight)) : weight) + 0;
}

/* Goes on with the chains of s.weights with the other rows from `first` up to `end`. */
DEVICE void add_weighted(stage &s, const iso_attention_plan &plan, const right_factor &right,
                         int first, int end, bool live, tile &sums)
{
    first = greatest(first, 0) / STEP * STEP;
    end = least<int>(end, COLUMNS);
    loaded next = right.load(first);
    NO_UNROLL
    for (int at = first; at < end; at += STEP) {
        barrier();
        right.put(s, next);
        barrier();
        if (at + STEP < end)
            next = right.load(at + STEP);
        if (live)
            take_step(s, plan, s.weights[warp()] + at, sums);
    }
}

/* Gives false if the mask hides a slot of the extent. */
DEVICE bool make_logit(const iso_attention_plan &plan, bool plain, int64_t mask_offset, real &score)
{
    const real factor = R(attention_factor)(by_steps(plan), plan.scale);
    if (!plain && !attention_mask_shows(&plan.mask, mask_offset))
        return false;
    score = plain || plan.mask.dtype == ISO_BOOL
                ? score * factor
                : R(attention_masked_logit)(by_steps(plan), score, factor,
                                            value_at<real>(plan.mask, mask_offset));
    return true;
}

/* False if the tiles are there already, and none needs to be made again. */
DEVICE bool has_work(stage &s, const gpu_attention_args &args)
{
    if (!args.alarms)
        return true;
    bool raised = false;
    for (uint32_t i = thread_id(); i < args.alarm_count; i += GPU_THREADS)
        raised |= args.alarms[i] != 0;
    return any_in_block(s, raised);
}

/* A tile of an output. `rows` are offsets. */
struct output_tile {
    const iso_attention_view &view;
    const int64_t *rows;
    int32_t size, first_column;

    MEMBER int64_t offset(int n) const
    {
        const int column = first_column + column_of(n);
        const int64_t row = rows[row_of(n)];
        return row != ABSENT && column < size ? row + column * view.column : ABSENT;
    }

    MEMBER bool has_nan(stage &s) const
    {
        bool found = false;
        NO_UNROLL
        for (int n = 0; n < HELD; n++)
            found |= offset(n) != ABSENT && v_is_nan(value_at<real>(view, offset(n)));
        return any_in_block(s, found);
    }

    MEMBER void store(tile values) const
    {
        NO_UNROLL
        for (int n = 0; n < HELD; n++) {
            if (offset(n) != ABSENT)
                store_at(view, offset(n), values.v[0]);
            rotate(values, 0);
        }
    }
};
