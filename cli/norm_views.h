/* A row of the table has one output, but a norm's gradient has up to three. So a matrix that is
 * tall enough holds them all: dweight, then dbias if there is one, and then dx. The inputs leave
 * out as many of their own first rows. Any other output is dx alone. */
#pragma once

#include "operators.h"

static inline bool holds_all_gradients(const operator_arguments *a)
{
    bool holds = true;
    for (const iso_tensor *view = a->views; view < a->views + 3; view++)
        holds = holds && view->data && view->ndim == 2 && view->shape[0] > 2;
    return holds;
}

/* Makes `part` the rows of a view from `first` on. */
static inline iso_tensor *rows_from(iso_tensor *part, const operator_arguments *a, int view,
                                    int first)
{
    *part = a->views[view];
    if (holds_all_gradients(a)) {
        part->data =
            (char *)part->data + first * part->strides[0] * (int64_t)iso_dtype_size(part->dtype);
        part->shape[0] -= first;
    }
    return part;
}

static inline iso_tensor *output_row(iso_tensor *part, const operator_arguments *a, int row)
{
    rows_from(part, a, 0, row);
    part->ndim = 1;
    part->shape[0] = part->shape[1];
    part->strides[0] = part->strides[1];
    return holds_all_gradients(a) ? part : NULL;
}

#define ROWS_FROM(view, first) rows_from(&(iso_tensor){0}, a, view, first)
#define OUTPUT_ROW(row) output_row(&(iso_tensor){0}, a, row)

/* The views are the output, x, dy and the weight. */
#define LAYER_NORM_GRADIENT                                                                        \
    ROWS_FROM(0, 2), OUTPUT_ROW(0), OUTPUT_ROW(1), ROWS_FROM(2, 2), ROWS_FROM(1, 2), a->views + 3
#define RMS_NORM_GRADIENT                                                                          \
    ROWS_FROM(0, 1), OUTPUT_ROW(0), ROWS_FROM(2, 1), ROWS_FROM(1, 1), a->views + 3
