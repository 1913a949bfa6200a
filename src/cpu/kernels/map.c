/* An operand is used where it lies if it can be. Otherwise it goes through a buffer, a chunk at a
 * time. */
#include "cpu/kernels/map.h"

#include "cpu/cursor.h"
#include "cpu/kernels/convert.h"

#include <stdlib.h>

/* A chunk has this many bytes of its widest dtype. */
enum { CHUNK_BYTES = 4096 };

typedef struct job {
    const iso_map *map;
    map_formula *formula;
    const void *parameters;
    int64_t step, chunk; /* in values */
    int64_t widest;      /* in bytes */
} job;

/* One thread's way through part of a layout. */
typedef struct walk {
    const job *job;
    cursor at;
    bool streaming;
    bool flat[ISO_MAX_OPERANDS];
    const char *repeated[ISO_MAX_OPERANDS]; /* the value that a buffer holds a step of, if any */
    writer y;
    _Alignas(64) char buffers[ISO_MAX_OPERANDS][CHUNK_BYTES];
    _Alignas(64) char unconverted[CHUNK_BYTES];
} walk;

void PER_ISA(iso_cpu_identity)(map_run *run, const void *parameters)
{
    (void)parameters;
    map_run r = *run;
    for (; r.steps; r.steps--) {
        vf32 words[MAP_VECTORS];
        map_load(&r, 0, words);
        writer_put(&r.y, words, MAP_VECTORS);
    }
    run->y = r.y;
}

static char *address(const walk *w, int k)
{
    return (char *)w->at.layout->data[k] + w->at.offsets[k] * dtype_bytes(w->job->map->dtypes[k]);
}

/* Whether the next `count` values of an operand follow each other in memory. */
static bool is_contiguous(const walk *w, int k, int64_t count)
{
    return w->flat[k] ||
           (w->at.layout->dims[0].strides[k] == 1 && cursor_run(&w->at, count) == count);
}

static bool repeats(const walk *w, int k, int64_t count)
{
    const iso_layout *layout = w->at.layout;
    const int ndim = cursor_run(&w->at, count) == count ? 1 : layout->ndim;
    for (int d = 0; d < ndim; d++)
        if (layout->dims[d].strides[k])
            return false;
    return true;
}

static bool is_usable(const walk *w, int k, int64_t count)
{
    const iso_map *map = w->job->map;
    return map->dtypes[k] == map->dtype && count % w->job->step == 0 && is_contiguous(w, k, count);
}

/* The whole steps of this run, if they need no buffer. Otherwise a chunk, which goes on into the
 * next runs unless this one has much left. */
static int64_t next_count(const walk *w, int64_t left)
{
    const job *j = w->job;
    const int64_t run = cursor_run(&w->at, left) & -j->step;
    bool direct = run >= min_i64(4 * j->step, left & -j->step) && run;
    for (int k = 0; direct && k < w->at.layout->operands; k++)
        direct = is_usable(w, k, run) || repeats(w, k, run);
    return direct ? run : min_i64(j->chunk, 2 * run >= j->chunk ? run : left);
}

static void read_input(walk *w, int k, int64_t count, map_run *run)
{
    const iso_map *map = w->job->map;
    const int64_t size = dtype_bytes(map->dtype);
    const bool converts = map->dtypes[k] != map->dtype;
    const char *from = address(w, k);
    char *buffer = w->buffers[k];
    const bool repeated = repeats(w, k, count);
    const bool usable = !repeated && is_usable(w, k, count);
    run->x[k - 1] = usable ? from : buffer;
    run->advances[k - 1] = repeated ? 0 : MAP_STEP;
    if (usable || (repeated && w->repeated[k] == from))
        return;
    w->repeated[k] = repeated ? from : NULL;
    if (repeated) {
        if (converts)
            PER_ISA(iso_cpu_convert)(w->unconverted, map->dtype, from, map->dtypes[k], 1);
        copy_elements(buffer, 1, converts ? w->unconverted : from, 0, w->job->step, size);
        return;
    }
    const int64_t own_size = dtype_bytes(map->dtypes[k]);
    if (converts && is_contiguous(w, k, count)) {
        for (int64_t at = 0; at < count * own_size; at += 64)
            prefetch_bytes(from + at, CHUNK_BYTES, 64);
    } else {
        cursor_gather(w->at, k, converts ? w->unconverted : buffer, count, own_size);
        from = w->unconverted;
    }
    if (converts)
        PER_ISA(iso_cpu_convert)(buffer, map->dtype, from, map->dtypes[k], count);
    memset(buffer + count * size, 0, (size_t)(-count * size) % MAP_STEP);
}

/* Runs a formula into y's own memory. Runs that follow each other there share one writer. */
static void write_in_place(walk *w, map_formula *formula, map_run *run)
{
    char *y = address(w, 0);
    if (w->y.at != y) {
        writer_close(&w->y);
        w->y = writer_open(y, w->streaming && (uintptr_t)y % 4 == 0);
    }
    run->y = w->y;
    formula(run, w->job->parameters);
    w->y = run->y;
}

static void write_output(walk *w, int64_t count, map_run *run)
{
    const iso_map *map = w->job->map;
    if (is_usable(w, 0, count)) {
        write_in_place(w, w->job->formula, run);
        return;
    }
    const char *values = w->buffers[0];
    run->y = writer_open(w->buffers[0], false);
    w->job->formula(run, w->job->parameters);
    if (map->dtypes[0] != map->dtype) {
        PER_ISA(iso_cpu_convert)(w->unconverted, map->dtypes[0], values, map->dtype, count);
        values = w->unconverted;
    }
    const int64_t size = dtype_bytes(map->dtypes[0]);
    if (count * size % MAP_STEP == 0 && is_contiguous(w, 0, count)) {
        map_run copy = {.x = {values}, .advances = {MAP_STEP}, .steps = count * size / MAP_STEP};
        write_in_place(w, PER_ISA(iso_cpu_identity), &copy);
    } else {
        cursor at = w->at;
        cursor_scatter(&at, values, count, size);
    }
}

static void map_elements(const job *j, const iso_layout *layout, int64_t first, int64_t left,
                         bool streaming)
{
    walk w;
    w.job = j;
    w.at = cursor_at(layout, first);
    w.streaming = streaming;
    w.y = writer_open(NULL, false);
    for (int k = 0; k < ISO_MAX_OPERANDS; k++) {
        w.flat[k] = k < layout->operands && iso_layout_is_flat(layout, k);
        w.repeated[k] = NULL;
    }
    while (left) {
        const int64_t count = next_count(&w, left);
        map_run run;
        run.steps = ceil_div(count, j->step);
        for (int k = 1; k < layout->operands; k++)
            read_input(&w, k, count, &run);
        write_output(&w, count, &run);
        first += count;
        left -= count;
        if (cursor_run(&w.at, count) == count)
            cursor_advance(&w.at, count);
        else
            w.at = cursor_at(layout, first);
    }
    writer_close(&w.y);
}

static void map_in_order(void *context, int64_t task)
{
    const job *j = context;
    const iso_layout *layout = &j->map->layout;
    const int64_t size = dtype_bytes(j->map->dtypes[0]);
    const int64_t run = iso_layout_is_flat(layout, 0) ? layout->count : layout->dims[0].size;
    const int64_t first = task * TASK_VALUES;
    map_elements(j, layout, first, min_i64(TASK_VALUES, layout->count - first),
                 should_stream(layout, layout->count * size, run * size));
}

/* Where an input's fastest axis is not y's, a task takes a patch that is whole cache lines of both.
 * It first copies such inputs into y's order. */
enum { PATCH_ROWS = 32, PATCH_ROW_BYTES = 1024 };

/* With padding, so that a column is not all in one cache set. */
enum { PATCH_PITCH = PATCH_ROW_BYTES + 64 };

typedef struct patches {
    const job *job;
    iso_layout corners;
    int down; /* that input's fastest axis */
} patches;

static bool crosses(const iso_layout *layout, int k, int down)
{
    const int64_t stride = llabs(layout->dims[down].strides[k]);
    return stride && stride < llabs(layout->dims[0].strides[k]);
}

static void map_patch(void *context, int64_t task)
{
    const patches *p = context;
    const iso_map *map = p->job->map;
    const iso_layout *layout = &map->layout;
    const cursor corner = cursor_at(&p->corners, task);
    const int64_t most = PATCH_ROW_BYTES / p->job->widest;
    iso_layout patch = {.operands = layout->operands, .ndim = 1, .dims = {layout->dims[0]}};
    iso_dim *across = &patch.dims[0];
    iso_dim down = layout->dims[p->down];
    patch.count = across->size = min_i64(most, across->size - corner.index[0] * most);
    down.size = min_i64(PATCH_ROWS, down.size - corner.index[p->down] * PATCH_ROWS);

    char copies[ISO_MAX_INPUTS][PATCH_ROWS * PATCH_PITCH];
    for (int k = 0; k < layout->operands; k++) {
        const int64_t size = dtype_bytes(map->dtypes[k]);
        patch.data[k] = (char *)layout->data[k] + corner.offsets[k] * size;
        if (!crosses(layout, k, p->down))
            continue;
        for (int64_t i = 0; i < across->size; i++) {
            const char *x = (const char *)patch.data[k] + i * across->strides[k] * size;
            prefetch_bytes(x, 8 * across->strides[k] * size, 192);
            copy_elements(copies[k - 1] + i * size, PATCH_PITCH / size, x, down.strides[k],
                          down.size, size);
        }
        patch.data[k] = copies[k - 1];
        across->strides[k] = 1;
        down.strides[k] = PATCH_PITCH / size;
    }
    for (int64_t row = 0; row < down.size; row++) {
        prefetch_bytes(patch.y, down.y * dtype_bytes(map->dtypes[0]), PATCH_ROW_BYTES);
        map_elements(p->job, &patch, 0, patch.count, false);
        for (int k = 0; k < layout->operands; k++)
            patch.data[k] =
                (void *)address_ahead(patch.data[k], down.strides[k] * dtype_bytes(map->dtypes[k]));
    }
}

static void cut_into_pieces(iso_dim *dim, int64_t piece)
{
    for (int k = 0; k < ISO_MAX_OPERANDS; k++)
        dim->strides[k] = dim->size > piece ? dim->strides[k] * piece : 0;
    dim->size = ceil_div(dim->size, piece);
}

/* The fastest axis of the first input that has another than y. If none has, 0. */
static int crossing_axis(const iso_layout *layout)
{
    int down = 0;
    for (int k = 1; k < layout->operands && !down; k++)
        for (int d = 1; d < layout->ndim; d++)
            if (layout->dims[d].strides[k] &&
                llabs(layout->dims[d].strides[k]) < llabs(layout->dims[down].strides[k]))
                down = d;
    return down;
}

void PER_ISA(iso_cpu_map)(const iso_map *map, map_formula *formula, const void *parameters)
{
    const iso_layout *layout = &map->layout;
    job j = {
        map, formula, parameters, MAP_STEP / dtype_bytes(map->dtype), 0, dtype_bytes(map->dtype)};
    for (int k = 0; k < layout->operands; k++)
        j.widest = max_i64(j.widest, dtype_bytes(map->dtypes[k]));
    j.chunk = CHUNK_BYTES / j.widest;
    const int down = crossing_axis(layout);
    if (!down || layout->dims[0].size < 64) {
        iso_parallel(ceil_div(layout->count, TASK_VALUES), map_in_order, &j);
        return;
    }
    patches p = {&j, *layout, down};
    cut_into_pieces(&p.corners.dims[0], PATCH_ROW_BYTES / j.widest);
    cut_into_pieces(&p.corners.dims[down], PATCH_ROWS);
    int64_t count = 1;
    for (int d = 0; d < layout->ndim; d++)
        count *= p.corners.dims[d].size;
    iso_parallel(count, map_patch, &p);
}
