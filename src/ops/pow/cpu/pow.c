#include "cpu/cursor.h"
#include "cpu/kernels/kernel.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/writer.h"
#include "cpu/pool.h"
#include "runtime/dtype.h"
#include "ops/pow/backend.h"
#include "ops/pow/formula.h"

#include <stdlib.h>

/* In bytes, but for VECTORS. */
enum { VECTORS = 4, STEP = VECTORS * sizeof(vf32), BUFFER = 2048, AHEAD = 4096 };

ISO_MATH void raise_steps(iso_dtype dtype, const iso_exponent *exponent, writer w, const char *x,
                          int64_t steps)
{
    const iso_exponent e = *exponent;
    for (; steps; steps--, x += STEP) {
        prefetch(x, AHEAD, STEP);
        vf32 words[VECTORS];
        vf64 doubles[VECTORS];
        UNROLL
        for (int64_t i = 0; i < VECTORS; i++) {
            words[i] = v_load(x + i * sizeof(vf32));
            doubles[i] = (vf64)words[i];
        }
        if (dtype == ISO_F64) {
            pow_values_f64(doubles, VECTORS, false, &e.f64, pow_table_f64);
            UNROLL
            for (int i = 0; i < VECTORS; i++)
                words[i] = (vf32)doubles[i];
        } else {
            pow_words(dtype, words, &e.f32, pow_table_f32);
        }
        writer_put(&w, words, VECTORS);
    }
    writer_close(&w);
}

static void raise_run(const iso_pow_plan *plan, void *y, bool streaming, const void *x,
                      int64_t steps)
{
    const writer w = writer_open(y, streaming);
    if (plan->dtype == ISO_F16)
        raise_steps(ISO_F16, &plan->exponent, w, x, steps);
    else if (plan->dtype == ISO_BF16)
        raise_steps(ISO_BF16, &plan->exponent, w, x, steps);
    else if (plan->dtype == ISO_F32)
        raise_steps(ISO_F32, &plan->exponent, w, x, steps);
    else
        raise_steps(ISO_F64, &plan->exponent, w, x, steps);
}

/* In place, with zeros up to a whole step. */
static void raise_buffer(const iso_pow_plan *plan, char *buffer, int64_t bytes)
{
    memset(buffer + bytes, 0, (size_t)-bytes % STEP);
    raise_run(plan, buffer, false, buffer, ceil_div(bytes, STEP));
}

static void raise_in_order(void *context, int64_t task)
{
    const iso_pow_plan *plan = context;
    const iso_layout *layout = &plan->layout;
    const int64_t size = dtype_bytes(plan->dtype);
    const bool unit_strides = layout->dims[0].y == 1 && layout->dims[0].x == 1;
    cursor c = cursor_at(layout, task * TASK_VALUES);
    for (int64_t left = min_i64(TASK_VALUES, layout->count - task * TASK_VALUES); left;) {
        const int64_t steps = unit_strides ? cursor_run(&c, left) * size / STEP : 0;
        const int64_t count = steps ? steps * STEP / size : min_i64(BUFFER / size, left);
        if (steps) {
            char *y = (char *)layout->y + c.y * size;
            const bool streaming =
                (uintptr_t)y % 4 == 0 && should_stream(layout, size * layout->count, steps * STEP);
            raise_run(plan, y, streaming, (const char *)layout->x + c.x * size, steps);
            cursor_advance(&c, count);
        } else {
            char buffer[BUFFER];
            cursor_gather(c, buffer, count, size);
            raise_buffer(plan, buffer, count * size);
            cursor_scatter(&c, buffer, count, size);
        }
        left -= count;
    }
}

/* Where x's fastest axis is not y's, a task takes a patch that is whole cache lines of both. */
enum { PATCH_ROWS = 32, PATCH_ROW_BYTES = 1024 };

typedef struct patches {
    const iso_pow_plan *plan;
    iso_layout corners;
    int down; /* x's fastest axis */
} patches;

static void raise_patch(void *context, int64_t task)
{
    const patches *p = context;
    const iso_layout *layout = &p->plan->layout;
    const int64_t size = dtype_bytes(p->plan->dtype);
    const iso_dim across = layout->dims[0];
    const iso_dim down = layout->dims[p->down];
    const cursor c = cursor_at(&p->corners, task);
    const int64_t width =
        min_i64(PATCH_ROW_BYTES / size, across.size - c.index[0] * (PATCH_ROW_BYTES / size));
    const int64_t rows = min_i64(PATCH_ROWS, down.size - c.index[p->down] * PATCH_ROWS);
    char buffer[PATCH_ROWS]
               [PATCH_ROW_BYTES + 64]; /* so that a column is not all in one cache set */
    for (int64_t i = 0; i < width; i++) {
        const char *x = (const char *)layout->x + (c.x + i * across.x) * size;
        prefetch_bytes(x, 8 * across.x * size, 192);
        copy_elements(buffer[0] + i * size, (int64_t)sizeof *buffer / size, x, down.x, rows, size);
    }
    for (int64_t i = 0; i < rows; i++) {
        char *y = (char *)layout->y + (c.y + i * down.y) * size;
        prefetch_bytes(y, down.y * size, PATCH_ROW_BYTES);
        raise_buffer(p->plan, buffer[i], width * size);
        copy_elements(y, across.y, buffer[i], 1, width, size);
    }
}

static iso_dim in_pieces(iso_dim dim, int64_t piece)
{
    return dim.size > piece ? iso_dim_of(ceil_div(dim.size, piece), dim.y * piece, dim.x * piece)
                            : iso_dim_of(1, 0, 0);
}

static iso_status run(iso_stream *stream, const iso_pow_plan *plan)
{
    (void)stream;
    const iso_layout *layout = &plan->layout;
    patches p = {plan, *layout, 0};
    for (int d = 1; d < layout->ndim; d++)
        if (layout->dims[d].x && llabs(layout->dims[d].x) < llabs(layout->dims[p.down].x))
            p.down = d;
    if (!p.down || layout->dims[0].size < 64) {
        iso_parallel(ceil_div(layout->count, TASK_VALUES), raise_in_order, (void *)plan);
        return ISO_OK;
    }
    p.corners.dims[0] = in_pieces(layout->dims[0], PATCH_ROW_BYTES / dtype_bytes(plan->dtype));
    p.corners.dims[p.down] = in_pieces(layout->dims[p.down], PATCH_ROWS);
    int64_t count = 1;
    for (int d = 0; d < layout->ndim; d++)
        count *= p.corners.dims[d].size;
    iso_parallel(count, raise_patch, &p);
    return ISO_OK;
}

const iso_pow_backend PER_ISA(iso_pow_backend) = {run};
