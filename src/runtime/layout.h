/* A layout matches up the elements of several views, with as few axes as it can. The views must
 * have passed their checks. GPU kernels take these structs as they are. */
#pragma once

#include "runtime/dtype.h"

/* Operand 0 is the output, y. The first input is x. */
enum { ISO_MAX_INPUTS = 4, ISO_MAX_OPERANDS = 1 + ISO_MAX_INPUTS };

/* One axis. Strides count elements. */
typedef struct iso_dim {
    int64_t size;
    union {
        struct {
            int64_t y, x;
        };
        int64_t strides[ISO_MAX_OPERANDS];
    };
} iso_dim;

typedef struct iso_layout {
    union {
        struct {
            void *y;
            const void *x;
        };
        void *data[ISO_MAX_OPERANDS];
    };
    int64_t count;
    int32_t operands;
    int32_t ndim; /* at least 1 */
    /* dims[0] varies fastest. There is room for one more axis, such as a complex value's parts. */
    iso_dim dims[ISO_MAX_DIMS + 1];
} iso_layout;

/* An axis of y and x alone. */
ISO_INLINE iso_dim iso_dim_of(int64_t size, int64_t y, int64_t x)
{
    iso_dim dim;
    __builtin_memset(&dim, 0, sizeof dim);
    dim.size = size;
    dim.y = y;
    dim.x = x;
    return dim;
}

/* How far each of the first `operands` operands has moved at element number `index`. */
ISO_INLINE iso_dim iso_layout_offsets(const iso_layout *layout, int operands, int64_t index)
{
    iso_dim at = iso_dim_of(0, 0, 0);
    ISO_KEEP_LOOP
    for (int d = 0; index; d++) {
        const iso_dim *dim = &layout->dims[d];
        const int64_t outer = index < dim->size ? 0 : index / dim->size;
        for (int k = 0; k < operands; k++)
            at.strides[k] += (index - outer * dim->size) * dim->strides[k];
        index = outer;
    }
    return at;
}

#define ISO_ALL_AXES (~0U)

/* The first view gives the shape, and the others broadcast to it. Bit d of `axes` says whether
 * axis d is included. This one keeps the elements in row-major order. */
iso_layout iso_layout_by_index(int operands, const iso_tensor *const *views, unsigned axes);

/* This one puts them in the order of the first view's memory, upwards. */
iso_layout iso_layout_by_memory(int operands, const iso_tensor *const *views, unsigned axes);

/* Reverses an axis, and moves the layout's pointers to its far end. */
void iso_layout_flip(iso_layout *layout, iso_dim *dim, const iso_tensor *const *views);

/* Sees each element as `parts` smaller ones, along a new fastest axis. */
void iso_layout_split(iso_layout *layout, int64_t parts);

/* One past the offset of x's last element, or 0 if there is none. x's strides must be positive. */
int64_t iso_layout_reach(const iso_layout *layout);

/* Whether an operand's elements follow each other in memory, in the layout's order. */
bool iso_layout_is_flat(const iso_layout *layout, int operand);

/* Whether that holds for both y and x. */
ISO_INLINE bool iso_layout_is_dense(const iso_layout *layout)
{
    return layout->ndim == 1 && layout->dims[0].y == 1 && layout->dims[0].x == 1;
}
