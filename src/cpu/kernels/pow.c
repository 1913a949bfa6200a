#include "cpu/cursor.h"
#include "cpu/kernels/entry.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/writer.h"
#include "cpu/pool.h"
#include "math/pow.h"

enum { VECTORS = 4, STEP = VECTORS * LANES, BUFFER = 512, AHEAD = 1024 };

ISO_MATH void raise_steps(iso_pow_method method, const iso_exponent *exponent, writer w,
                          const float *x, int64_t steps)
{
    const iso_exponent e = *exponent;
    for (; steps; steps--, x += STEP) {
        prefetch(x, AHEAD, STEP);
        vf32 values[VECTORS];
        UNROLL
        for (int64_t i = 0; i < VECTORS; i++)
            values[i] = v_load(x + i * LANES);
        pow_f32(method, values, VECTORS, &e, pow_table);
        writer_put(&w, values, VECTORS);
    }
    writer_close(&w);
}

static void raise_run(const iso_exponent *e, float *y, bool streaming, const float *x,
                      int64_t steps)
{
    switch (e->method) {
#define X(method)                                                                                  \
    case method:                                                                                   \
        raise_steps(method, e, writer_open(y, streaming), x, steps);                               \
        break;
        ISO_POW_METHODS(X)
#undef X
    }
}

static void run_task(void *context, int64_t task)
{
    const iso_pow_plan *plan = context;
    const iso_layout *layout = &plan->layout;
    const bool unit_strides = layout->dims[0].y == 1 && layout->dims[0].x == 1;
    cursor c = cursor_at(layout, task * TASK_VALUES);
    for (int64_t left = min_i64(TASK_VALUES, layout->count - task * TASK_VALUES); left;) {
        int64_t count = unit_strides ? cursor_run(&c, left) / STEP * STEP : 0;
        if (count) {
            raise_run(&plan->exponent, (float *)layout->y + c.y,
                      should_stream(layout, 4 * layout->count, 4 * count),
                      (const float *)layout->x + c.x, count / STEP);
            cursor_advance(&c, count);
        } else {
            float buffer[BUFFER];
            count = min_i64(BUFFER, left);
            cursor_gather(c, buffer, count);
            for (int64_t i = count; i % STEP; i++)
                buffer[i] = 1;
            raise_run(&plan->exponent, buffer, false, buffer, ceil_div(count, STEP));
            cursor_scatter(&c, buffer, count, sizeof *buffer);
        }
        left -= count;
    }
}

void PER_ISA(iso_cpu_pow)(const iso_pow_plan *plan)
{
    iso_parallel(ceil_div(plan->layout.count, TASK_VALUES), run_task, (void *)plan);
}
