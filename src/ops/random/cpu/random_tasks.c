/* Shares a draw of philox, tensorflow or jax among the threads.
 *
 * Where y's fastest axis is not that of the indices, it goes a patch at a time. A patch's rows are
 * drawn into a buffer, and its columns are then copied to y, where they fill whole cache lines. */
#include "cpu/cursor.h"
#include "cpu/kernels/kernel.h"
#include "cpu/kernels/prefetch.h"
#include "ops/random/cpu/kernels.h"

#include <stdlib.h>

enum {
    PATCH_BYTES = 64 << 10,
    COLUMN_BYTES = 128,
    PADDING = 64,         /* after a long row, so that a column is not all in one cache set */
    LONG_ROW_BYTES = 512, /* shorter rows are drawn as one run, if their indices allow */
    SHORT_SIDE = 16,      /* values */
    SHORT_ROW = 32,       /* values */
    COLUMNS_AHEAD = 16
};

typedef struct job {
    const iso_random_plan *plan;
    iso_rng_state state;
    iso_layout corners;   /* of the patches. Its first axes go down and across */
    iso_dim across, down; /* the fastest axes of the indices and of y */
    int64_t width, height, pitch;
    int64_t per_task;
} job;

static void draw_in_order(void *context, int64_t task)
{
    const job *j = context;
    const int64_t first = task * TASK_VALUES;
    const int64_t end = min_i64(first + TASK_VALUES, j->plan->layout.count);
    PER_ISA(iso_cpu_random_part)(j->plan, j->state, first, end);
}

static void copy_patch(const job *j, char *y, const char *buffer, int64_t width, int64_t height)
{
    const int64_t size = dtype_bytes(j->plan->distribution.dtype);
    if (height < SHORT_SIDE && llabs(j->across.y) < SHORT_SIDE) {
        for (int64_t row = 0; row < height; row++)
            copy_elements(y + row * j->down.y * size, j->across.y, buffer + row * j->pitch * size,
                          1, width, size);
        return;
    }
    for (int64_t column = 0; column < width; column++) {
        char *to = y + column * j->across.y * size;
        prefetch_bytes(to, COLUMNS_AHEAD * j->across.y * size, COLUMN_BYTES + 64);
        copy_elements(to, j->down.y, buffer + column * size, j->pitch, height, size);
    }
}

static void draw_patches(void *context, int64_t task)
{
    const job *j = context;
    const int64_t size = dtype_bytes(j->plan->distribution.dtype);
    _Alignas(64) char buffer[PATCH_BYTES + PATCH_BYTES / LONG_ROW_BYTES * PADDING];
    iso_random_plan patch = *j->plan;
    iso_layout *layout = &patch.layout;
    layout->y = buffer;
    cursor corner = cursor_at(&j->corners, task * j->per_task);
    for (int64_t left = min_i64(j->per_task, j->corners.count - task * j->per_task); left; left--) {
        const int64_t height = min_i64(j->height, j->down.size - corner.index[0] * j->height);
        const int64_t width = min_i64(j->width, j->across.size - corner.index[1] * j->width);
        const bool is_one_run = j->pitch == width && j->down.x == width;
        patch.first = j->plan->first + corner.x;
        layout->count = width * height;
        layout->ndim = is_one_run ? 1 : 2;
        layout->dims[0] = iso_dim_of(is_one_run ? layout->count : width, 1, 1);
        layout->dims[1] = iso_dim_of(height, j->pitch, j->down.x);
        PER_ISA(iso_cpu_random_part)(&patch, j->state, 0, layout->count);
        copy_patch(j, (char *)j->plan->layout.y + corner.y * size, buffer, width, height);
        cursor_advance(&corner, 1);
    }
}

/* y's fastest axis, or 0 if patches would not help. Short rows that do not follow each other in
 * the draw would waste most of their blocks. */
static int axis_down(const iso_layout *layout)
{
    const iso_dim *dims = layout->dims;
    int down = 0;
    for (int d = 1; d < layout->ndim; d++)
        down = llabs(dims[d].y) < llabs(dims[down].y) ? d : down;
    const bool cuts_runs = down > 1 && dims[1].x == dims[0].size;
    return dims[0].x != 1 || (cuts_runs && dims[0].size < SHORT_ROW) ? 0 : down;
}

static iso_dim in_pieces(iso_dim dim, int64_t piece)
{
    return dim.size > piece ? iso_dim_of(ceil_div(dim.size, piece), dim.y * piece, dim.x * piece)
                            : iso_dim_of(1, 0, 0);
}

void PER_ISA(iso_cpu_random)(const iso_random_plan *plan, iso_rng_state state)
{
    const iso_layout *layout = &plan->layout;
    const int down = axis_down(layout);
    job j;
    j.plan = plan;
    j.state = state;
    if (!down) {
        iso_parallel(ceil_div(layout->count, TASK_VALUES), draw_in_order, &j);
        return;
    }
    const int64_t size = dtype_bytes(plan->distribution.dtype);
    const int64_t most = PATCH_BYTES / size;
    j.across = layout->dims[0];
    j.down = layout->dims[down];
    const int64_t widest = most / min_i64(j.down.size, COLUMN_BYTES / size) / 64 * 64;
    j.width = min_i64(j.across.size, widest);
    j.height = min_i64(j.down.size, most / j.width);
    j.pitch = j.width + (j.width * size < LONG_ROW_BYTES ? 0 : PADDING / size);
    j.per_task = ceil_div(TASK_VALUES, j.width * j.height);

    j.corners = *layout;
    j.corners.dims[down] = layout->dims[1];
    j.corners.dims[0] = in_pieces(j.down, j.height);
    j.corners.dims[1] = in_pieces(j.across, j.width);
    j.corners.count = 1;
    for (int d = 0; d < layout->ndim; d++)
        j.corners.count *= j.corners.dims[d].size;
    iso_parallel(ceil_div(j.corners.count, j.per_task), draw_patches, &j);
}
