/* Reduces views that are valid and not empty to the fewest axes. */
#pragma once

#include "runtime/plan.h"

/* Pairs the elements of y and x in the order of y's memory, upwards. The axis
 * `skip` is left out; -1 keeps all. */
iso_layout iso_layout_by_memory(const iso_tensor *y, const iso_tensor *x, int skip);

/* Pairs them in row-major order. */
iso_layout iso_layout_by_index(const iso_tensor *y, const iso_tensor *x);

/* Turns an axis around, and moves the layout's pointers to its far end. */
void iso_layout_flip(iso_layout *layout, iso_dim *dim, size_t y_bytes, size_t x_bytes);

/* One past the offset of the last element of an x whose strides are positive, or 0 if it is empty.
 */
int64_t iso_layout_reach(const iso_layout *layout);

static inline bool iso_layout_is_dense(const iso_layout *layout)
{
    return layout->ndim == 1 && layout->dims[0].y == 1 && layout->dims[0].x == 1;
}
