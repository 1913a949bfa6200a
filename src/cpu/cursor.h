/* Walks a layout in order, a run along its fastest axis at a time. */
#pragma once

#include "cpu/elements.h"
#include "runtime/layout.h"
#include "runtime/sizes.h"

typedef struct cursor {
    const iso_layout *layout;
    union { /* in elements */
        struct {
            int64_t y, x;
        };
        int64_t offsets[ISO_MAX_OPERANDS];
    };
    int64_t index[ISO_MAX_DIMS + 1];
} cursor;

static inline void cursor_step(cursor *c, int d, int64_t step)
{
    const iso_dim *dim = &c->layout->dims[d];
    c->index[d] += step;
    c->y += step * dim->y;
    c->x += step * dim->x;
    for (int k = 2; k < c->layout->operands; k++)
        c->offsets[k] += step * dim->strides[k];
}

static inline cursor cursor_at(const iso_layout *layout, int64_t element)
{
    cursor c = {.layout = layout};
    for (int d = 0; d < layout->ndim && element; d++) {
        cursor_step(&c, d, element % layout->dims[d].size);
        element /= layout->dims[d].size;
    }
    return c;
}

/* The elements left in this run, or `most` if that is fewer. */
static inline int64_t cursor_run(const cursor *c, int64_t most)
{
    return min_i64(most, c->layout->dims[0].size - c->index[0]);
}

/* Moves on by at most the rest of the run. */
static inline void cursor_advance(cursor *c, int64_t count)
{
    for (int d = 0; d < c->layout->ndim; d++, count = 1) {
        const int64_t step = c->index[d] + count < c->layout->dims[d].size ? count : -c->index[d];
        cursor_step(c, d, step);
        if (step > 0)
            return;
    }
}

/* Reads `count` values of an operand, each of `size` bytes, from the cursor on, without moving it.
 */
static inline void cursor_gather(cursor c, int operand, void *values, int64_t count, int64_t size)
{
    for (char *to = values; count;) {
        const int64_t run = cursor_run(&c, count);
        copy_elements(to, 1, (const char *)c.layout->data[operand] + c.offsets[operand] * size,
                      c.layout->dims[0].strides[operand], run, size);
        to += run * size;
        cursor_advance(&c, run);
        count -= run;
    }
}

/* Writes `count` values of y, each of `size` bytes, and moves past them. */
static inline void cursor_scatter(cursor *c, const void *values, int64_t count, int64_t size)
{
    for (const char *from = values; count;) {
        const int64_t run = cursor_run(c, count);
        copy_elements((char *)c->layout->y + c->y * size, c->layout->dims[0].y, from, 1, run, size);
        from += run * size;
        cursor_advance(c, run);
        count -= run;
    }
}
