/* The running sums of a choice's weights, and the rows of a permutation. */
#include "lanes/host.h"

#include "cpu/cursor.h"
#include "cpu/kernels/convert.h"
#include "cpu/pool.h"
#include "ops/random/cpu/kernels.h"
#include "ops/random/formulas/shuffle.h"
#include "ops/random/formulas/weights.h"

enum { TASK_ELEMENTS = 1 << 15, SWAPS_AHEAD = 32, CACHED_VALUES = 1 << 14 };

static int64_t task_rows(int64_t length) { return ceil_div(TASK_ELEMENTS, length); }

static void sum_rows(void *context, int64_t task)
{
    const iso_weights_plan plan = *(const iso_weights_plan *)context;
    const int64_t rows = task_rows(plan.length);
    for (int64_t row = task * rows; row < min_i64((task + 1) * rows, plan.rows.count); row++)
        sum_row(&plan, row);
}

void PER_ISA(iso_cpu_sum_weights)(const iso_weights_plan *plan)
{
    iso_parallel(ceil_div(plan->rows.count, task_rows(plan->length)), sum_rows, (void *)plan);
}

/* A step's value is final, so it takes the place of the step's swap. */
static inline void swap(uint32_t *restrict swaps, uint32_t *restrict values, uint32_t step)
{
    uint32_t *other = values + swaps[step];
    swaps[step] = *other;
    *other = values[step];
}

static void shuffle_row(const iso_shuffle_plan *plan, uint32_t *restrict swaps,
                        uint32_t *restrict values)
{
    const uint32_t length = plan->length;
    for (uint32_t i = 0; plan->method == ISO_SWAP_WORDS && i < length; i++)
        swaps[i] = swap_place(plan, swaps, i);
    for (uint32_t i = 0; i < length; i++)
        values[i] = i;
    uint32_t step = 0;
    for (; length - step > CACHED_VALUES; step++) {
        __builtin_prefetch(values + swaps[step + SWAPS_AHEAD], 1);
        swap(swaps, values, step);
    }
    for (; step < length; step++)
        swap(swaps, values, step);
}

static void shuffle_rows(void *context, int64_t task)
{
    const iso_shuffle_plan *plan = context;
    const int64_t rows = task_rows(plan->length);
    for (int64_t row = task * rows; row < min_i64((task + 1) * rows, plan->rows); row++)
        shuffle_row(plan, plan->swaps + row * plan->length,
                    plan->links + task * rows * plan->length);
}

static void sort_keys(const iso_shuffle_plan *plan, iso_rng_state state)
{
    const uint32_t buckets = bucket_count(plan);
    memset(plan->buckets, 0, buckets * sizeof *plan->buckets);
    for (uint32_t i = 0; i < plan->length; i++)
        plan->buckets[sort_key(plan, state, i) >> plan->low_bits]++;
    for (uint32_t i = 1; i < buckets; i++)
        plan->buckets[i] += plan->buckets[i - 1];
    for (uint32_t i = 0; i < plan->length; i++) {
        const uint64_t key = sort_key(plan, state, i);
        plan->words[--plan->buckets[key >> plan->low_bits]] = sort_entry(plan, key, i);
    }
    for (uint32_t i = 0; i < buckets; i++)
        sort_bucket(plan, state, i);
}

static void write_values(void *context, int64_t task)
{
    const iso_shuffle_plan *plan = context;
    const iso_layout *layout = &plan->layout;
    const iso_dim step = layout->dims[0];
    cursor c = cursor_at(layout, task * TASK_ELEMENTS);
    for (int64_t left = min_i64(TASK_ELEMENTS, layout->count - task * TASK_ELEMENTS); left;) {
        const int64_t count = cursor_run(&c, left);
        const uint32_t *from = plan->swaps + plan->first + c.x;
        if (plan->dtype == ISO_I32) {
            copy_elements((int32_t *)layout->y + c.y, step.y, from, step.x, count, 4);
        } else if (step.y == 1 && step.x == 1) {
            PER_ISA(iso_cpu_convert)((int64_t *)layout->y + c.y, ISO_I64, from, ISO_U32, count);
        } else {
            int64_t *y = (int64_t *)layout->y + c.y;
            for (int64_t i = 0; i < count; i++)
                y[i * step.y] = from[i * step.x];
        }
        cursor_advance(&c, count);
        left -= count;
    }
}

void PER_ISA(iso_cpu_shuffle)(const iso_shuffle_plan *plan, iso_rng_state state)
{
    if (plan->method == ISO_SORT_KEYS)
        sort_keys(plan, state);
    else
        iso_parallel(ceil_div(plan->rows, task_rows(plan->length)), shuffle_rows, (void *)plan);
    iso_parallel(ceil_div(plan->layout.count, TASK_ELEMENTS), write_values, (void *)plan);
}
