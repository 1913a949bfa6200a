#include "ops/random/gpu/boxes.h"

#include "runtime/sizes.h"

#include <stdlib.h>

enum {
    MOST_BYTES = 32 << 10,
    MOST_VALUES = 1 << 14,
    BUSY_BOXES = 512,      /* a draw is cut into so many before they grow, */
    LEAST_VALUES = 4096,   /* but not into boxes smaller than this: a single one saves a launch */
    KEYED_VALUES = 1024,   /* likewise for a keyed draw, which has no launch to save */
    SIDE = 64,             /* values that lie side by side in y, where there are many more */
    WHOLE_SIDE = 2 * SIDE, /* or so many, if that takes in a whole axis */
    SHORT_LINE = 16        /* values */
};

_Static_assert(MOST_BYTES + WHOLE_SIDE * (2 * GPU_BOX_MARGIN + 1) * 8 <= GPU_BOX_BYTES,
               "the lines across y's fastest axes need room for their margins");

typedef struct box {
    const iso_layout *layout;
    int order[ISO_MAX_DIMS]; /* of the axes in y's memory */
    int64_t extents[ISO_MAX_DIMS];
    int64_t values;
    int joined;     /* so many of the first axes make up a line of consecutive indices */
    int64_t length; /* of that line */
} box;

/* Cuts an axis evenly, such that the box holds at most `most` values. */
static void stretch(box *b, int d, int64_t most)
{
    const int64_t size = b->layout->dims[d].size;
    const int64_t others = b->values / b->extents[d];
    const int64_t limit = most / others;
    /* Whole warps of stores, or else whole blocks of the draw, if that costs little room. */
    const int64_t unit = limit >= 512 ? 32 : limit >= 16 ? 4 : 1;
    if (limit <= b->extents[d])
        return;
    b->extents[d] =
        size <= limit ? size : round_up(ceil_div(size, ceil_div(size, limit / unit * unit)), unit);
    b->values = others * b->extents[d];
}

static bool is_whole(const box *b, int d) { return b->extents[d] == b->layout->dims[d].size; }

/* It is odd, so that neighbouring lines start in different banks of shared memory. */
static int64_t pitch_of(const box *b) { return (b->length + GPU_BOX_MARGIN + GPU_BOX_MARGIN) | 1; }

/* First along y's memory, then along the indices, and then along y's memory again. A line does not
 * go on into the next axis if that would put a warp's values in few banks. */
static void shape_box(box *b, int64_t bytes, bool is_keyed)
{
    const iso_layout *layout = b->layout;
    const int64_t spread =
        max_i64(layout->count / BUSY_BOXES, is_keyed ? KEYED_VALUES : LEAST_VALUES);
    const int64_t most = min_i64(min_i64(MOST_BYTES / bytes, MOST_VALUES), spread);
    for (int i = 0; i < layout->ndim && (!i || is_whole(b, b->order[i - 1])); i++) {
        const int d = b->order[i];
        stretch(b, d, layout->dims[d].size <= WHOLE_SIDE / b->values ? WHOLE_SIDE : SIDE);
    }
    for (int d = 0; d < layout->ndim && layout->dims[d].x == b->length; d++) {
        if (d && (!is_whole(b, d - 1) || (b->length >= SHORT_LINE && b->length % 4 == 0)))
            break;
        stretch(b, d, most);
        b->length *= b->extents[d];
        b->joined++;
    }
    const int64_t lines = GPU_BOX_BYTES / bytes / pitch_of(b);
    for (int i = 0; i < layout->ndim; i++)
        if (b->order[i] >= b->joined)
            stretch(b, b->order[i], min_i64(most, lines * b->length));
}

static void add_axis(gpu_box_walk *walk, int64_t size, int64_t stride, int64_t slots)
{
    walk->axes[walk->ndim++] = (gpu_box_axis){gpu_radix_of(size), stride, (uint32_t)slots};
    walk->starts *= (uint32_t)size;
}

/* Gives each axis its stride in shared memory. */
static gpu_box_walk plan_draw(const box *b, int64_t *slots)
{
    gpu_box_walk walk = {.starts = 1, .length = (uint32_t)b->length};
    for (int i = 0; i < b->layout->ndim; i++) {
        const int d = b->order[i];
        const int64_t x = b->layout->dims[d].x;
        slots[d] = d < b->joined ? x : walk.starts * pitch_of(b);
        if (d >= b->joined && b->extents[d] > 1)
            add_axis(&walk, b->extents[d], x, slots[d]);
    }
    walk.shared = walk.ndim;
    walk.mates = (uint32_t)max_i64(min_i64(GPU_THREADS / walk.starts, ceil_div(b->length, 4)), 1);
    if (walk.mates > 1)
        add_axis(&walk, walk.mates, 0, 0);
    return walk;
}

/* Its lines go along the axis that gives a thread most values, while a warp stores neighbours. */
static gpu_box_walk plan_store(const box *b, const int64_t *slots)
{
    gpu_box_walk walk = {.starts = 1, .mates = 1};
    int along = 0;
    int64_t faster = 1;
    for (int i = 0; i < b->layout->ndim; faster *= b->extents[b->order[i++]]) {
        const int64_t extent = b->extents[b->order[i]];
        int64_t mates = max_i64(GPU_THREADS * extent / b->values, ceil_div(32, faster));
        mates = min_i64(mates > 32 ? mates / 32 * 32 : mates, extent);
        if (extent * walk.mates > walk.length * mates) {
            along = i;
            walk.length = (uint32_t)extent;
            walk.mates = (uint32_t)mates;
        }
    }
    for (int i = 0; i < b->layout->ndim; i++) {
        const int d = b->order[i];
        if (i == along)
            walk.shared = walk.ndim;
        if (i == along || b->extents[d] > 1)
            add_axis(&walk, i == along ? walk.mates : b->extents[d], b->layout->dims[d].y,
                     slots[d]);
    }
    return walk;
}

void iso_gpu_order_axes(const iso_layout *layout, int *order)
{
    for (int d = 0; d < layout->ndim; d++) {
        int at = d;
        for (; at && llabs(layout->dims[order[at - 1]].y) > llabs(layout->dims[d].y); at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
}

void iso_gpu_cut_boxes(gpu_box_args *args)
{
    const iso_layout whole = args->plan.layout;
    box b = {&whole, .values = 1, .length = 1};
    iso_gpu_order_axes(&whole, b.order);
    for (int d = 0; d < whole.ndim; d++)
        b.extents[d] = 1;
    shape_box(&b, dtype_bytes(args->plan.distribution.dtype), !args->plan.cell);
    int64_t slots[ISO_MAX_DIMS];
    args->draw = plan_draw(&b, slots);
    args->store = plan_store(&b, slots);

    iso_layout *layout = &args->plan.layout;
    layout->ndim = 0;
    layout->count = 1;
    for (int i = 0; i < whole.ndim; i++) {
        const iso_dim *dim = &whole.dims[b.order[i]];
        const int64_t extent = b.extents[b.order[i]];
        if (extent == dim->size)
            continue;
        args->extents[layout->ndim] = (uint32_t)extent;
        args->boxes[layout->ndim] = gpu_radix_of(ceil_div(dim->size, extent));
        layout->count *= args->boxes[layout->ndim].size;
        layout->dims[layout->ndim++] = iso_dim_of(dim->size - extent, dim->y, dim->x);
    }
}
