#include "cpu/cursor.h"
#include "cpu/kernels/entry.h"
#include "cpu/kernels/writer.h"
#include "cpu/pool.h"
#include "math/distributions.h"
#include "math/philox.h"

enum {
    CHAINS = 4, /* Philox computations side by side, to hide the multiplier's delay */
    STEP = CHAINS * 2 * LANES, /* values per turn of the loop */
    BUFFER = 1024
};

typedef struct job {
    const iso_random_plan *plan;
    iso_rng_state state;
} job;

/* Each 64-bit lane computes one block. Even lanes take the first half of the
 * blocks and odd lanes the second, so that two zips put the values in order. */
ISO_MATH vu64 block_numbers(void)
{
    vu64 numbers;
    for (uint64_t lane = 0; lane < LANES / 2; lane++)
        numbers[lane] = lane / 2 + lane % 2 * (LANES / 4);
    return numbers;
}

ISO_MATH void draw_steps(iso_distribution_kind kind, const job *j, writer w, int64_t first,
                         int64_t steps)
{
    const iso_distribution d = j->plan->distribution;
    const uint64_t key = j->state.key;
    vu64 position = block_numbers() + (j->state.position + (uint64_t)first / 4);
    for (; steps; steps--) {
        philox_words words[CHAINS];
        UNROLL
        for (int i = 0; i < CHAINS; i++, position += LANES / 2)
            words[i] = philox_counter(position, 0);
        UNROLL
        for (int round = 0; round < PHILOX_ROUNDS; round++) {
            UNROLL
            for (int i = 0; i < CHAINS; i++)
                words[i] = philox_round(words[i], key, round);
        }
        vf32 values[2 * CHAINS];
        UNROLL
        for (size_t i = 0; i < CHAINS; i++) {
            const vword *r = words[i].w;
            const value_pair y =
                distribute_f32(kind, &d, v_low_words(r[0], r[2]), v_low_words(r[1], r[3]));
            values[2 * i] = v_zip_low(y.first, y.second);
            values[2 * i + 1] = v_zip_high(y.first, y.second);
        }
        writer_put(&w, values, 2 * CHAINS);
    }
    writer_close(&w);
}

/* Draws whole steps, from the value `first` on: a multiple of 4. */
static void draw(const job *j, float *y, bool streaming, int64_t first, int64_t steps)
{
    if (j->plan->distribution.kind == ISO_UNIFORM)
        draw_steps(ISO_UNIFORM, j, writer_open(y, streaming), first, steps);
    else
        draw_steps(ISO_NORMAL, j, writer_open(y, streaming), first, steps);
}

static void run_task(void *context, int64_t task)
{
    const job *j = context;
    const iso_layout *layout = &j->plan->layout;
    int64_t at = task * TASK_VALUES;
    const int64_t end = min_i64(at + TASK_VALUES, layout->count);
    cursor c = cursor_at(layout, at);
    while (at < end) {
        const int64_t index = j->plan->first + c.x;
        const int64_t skip = index % 4;
        const int64_t left = min_i64(end - at, j->plan->run - at % j->plan->run);
        int64_t count = layout->dims[0].y == 1 && !skip ? cursor_run(&c, left) / STEP * STEP : 0;
        if (count) {
            const bool streaming = should_stream(layout, layout->count, count);
            draw(j, (float *)layout->y + c.y, streaming, index, count / STEP);
            cursor_advance(&c, count);
        } else {
            float buffer[BUFFER];
            count = min_i64(BUFFER - skip, left);
            draw(j, buffer, false, index - skip, ceil_div(skip + count, STEP));
            cursor_scatter(&c, buffer + skip, count);
        }
        at += count;
    }
}

void PER_ISA(iso_cpu_random)(const iso_random_plan *plan, iso_rng_state state)
{
    job j = {plan, state};
    iso_parallel(ceil_div(plan->layout.count, TASK_VALUES), run_task, &j);
}
