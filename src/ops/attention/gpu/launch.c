/* Chooses attention's kernels, cuts the work into their items, and lays out their scratch. */
#include "gpu/level.h"
#include "gpu/memory.h"
#include "ops/attention/backend.h"
#include "ops/attention/gpu/arguments.h"

#include <stdlib.h>

// clang-format off
#define PORTABLE(X, real)                                                                          \
    X(attention_##real, attention_forward_##real) X(attention_##real, attention_merge_##real)      \
    X(attention_##real, attention_records_##real) X(attention_##real, attention_backward_##real)
#define SM90_SIZES .threads = GPU_SM90_THREADS, .shared_bytes = GPU_SM90_SHARED_BYTES
#define SM90(X, shape)                                                                             \
    X(attention_decode_sm90, attention_decode_##shape, .shared_bytes = GPU_DECODE_SHARED_BYTES)    \
    X(attention_forward_sm90, attention_forward_##shape, SM90_SIZES)                               \
    X(attention_backward_sm90, attention_queries_##shape, SM90_SIZES)                              \
    X(attention_backward_sm90, attention_keys_##shape, SM90_SIZES)
#define KERNELS(X)                                                                                 \
    X(attention_mask, attention_mask_rows, .waits = true)                                          \
    X(attention_mask, attention_first_shown)                                                       \
    PORTABLE(X, f32) PORTABLE(X, f64)                                                              \
    X(attention_merge_sm90, attention_merge_few) X(attention_merge_sm90, attention_merge_many)     \
    SM90(X, F16_64) SM90(X, F16_128) SM90(X, F16_256)                                              \
    SM90(X, BF16_64) SM90(X, BF16_128) SM90(X, BF16_256)
// clang-format on

GPU_DEFINE_KERNELS(attention, KERNELS);

typedef struct portable_kernels {
    gpu_kernel *forward, *merge, *records, *backward;
} portable_kernels;

typedef struct sm90_kernels {
    gpu_kernel *decode, *forward, *queries, *keys;
} sm90_kernels;

enum { MOST_PARTIAL_BYTES = 1 << 28, SCRATCH_ALIGNMENT = 256 };
enum { MOST_DECODE_CLUSTER = 4 }; /* so that each block has at least 16 of 64 columns */

typedef struct work {
    gpu_attention_sm90_args args;
    iso_stream *stream;
    const portable_kernels *portable;
    const sm90_kernels *sm90; /* NULL if they cannot do the work */
    int64_t real_bytes, processors;
    bool backward, decodes;
} work;

static int64_t query_count(const iso_attention_plan *plan)
{
    return plan->batch * plan->heads * plan->queries;
}

static int64_t mask_row_count(const gpu_attention_args *args)
{
    return args->mask_batches * args->mask_heads * args->mask_queries;
}

/* Sets the tiles of a key head, and gives those of the whole call. */
static int64_t cut(gpu_attention_args *args, bool own_keys, int64_t tile_rows)
{
    const iso_attention_plan *plan = &args->plan;
    args->tiles = ceil_div(own_keys ? plan->slots : plan->queries * args->group, tile_rows);
    return args->tiles * plan->batch * plan->key_heads;
}

static iso_status choose_sm90(work *w)
{
    static const sm90_kernels kernels[2][3] = {{{SM90(GPU_KERNEL_ENTRY, F16_64)},
                                                {SM90(GPU_KERNEL_ENTRY, F16_128)},
                                                {SM90(GPU_KERNEL_ENTRY, F16_256)}},
                                               {{SM90(GPU_KERNEL_ENTRY, BF16_64)},
                                                {SM90(GPU_KERNEL_ENTRY, BF16_128)},
                                                {SM90(GPU_KERNEL_ENTRY, BF16_256)}}};
    gpu_attention_args *args = &w->args.shared;
    const iso_attention_plan *plan = &args->plan;
    const int64_t width = max_i64(plan->size, plan->value_size);
    /* They count rows, pages and items in 32 bits. */
    if (max_i64(plan->batch * plan->heads, plan->page_count) > INT32_MAX || !plan->tensor_core ||
        !plan->slots || !plan->queries || plan->queries * args->group > ATTENTION_MAX_LENGTH ||
        max_i64(cut(args, false, GPU_SM90_ROWS), cut(args, true, GPU_SM90_ROWS)) >
            ATTENTION_MAX_LENGTH / 2)
        return ISO_OK;
    gpu_level level = GPU_PORTABLE;
    ISO_TRY(iso_gpu_level(w->stream->device, &level));
    if (level == GPU_SM90)
        w->sm90 = &kernels[plan->q.dtype == ISO_BF16][(width > 64) + (width > 128)];
    return ISO_OK;
}

/* Whether whole rows would leave much of the device idle. Few rows have small partial sums, so they
 * are split sooner: also for a thin last wave, or if sequences may differ in length. */
static bool leaves_idle(work *w)
{
    gpu_attention_args *args = &w->args.shared;
    const iso_attention_plan *plan = &args->plan;
    const int64_t rows = w->sm90 ? GPU_SM90_ROWS : GPU_ATTENTION_TILE_BYTES / w->real_bytes;
    const int64_t items = cut(args, false, rows);
    if (plan->queries * args->group > rows / 2)
        return items < w->processors;
    const bool ragged = plan->starts.data || plan->lengths.data || args->mask_batches > 1;
    return items < 8 * w->processors &&
           (!w->sm90 || ragged || items < round_up(items, w->processors) * 7 / 8);
}

/* The decoding kernel counts a head's rows in pieces of 8 values, in 32 bits. */
static bool can_decode(const iso_attention_plan *plan, const iso_attention_view *view, int32_t size)
{
    const int64_t pages = plan->page_size ? plan->page_count : plan->batch;
    const int64_t rows = plan->page_size ? plan->page_size : plan->slots;
    return moves_in_eights(view, size) &&
           (llabs(view->batch) * (pages - 1) + llabs(view->row) * (rows - 1)) / 8 < INT32_MAX;
}

/* Gives each segment an item of its own, if that pays, as it always does for the decoding kernel.
 * That choice sets the scratch, so it does not depend on any alignment. */
static void choose_parts(work *w)
{
    gpu_attention_args *args = &w->args.shared;
    const iso_attention_plan *plan = &args->plan;
    /* A negative start can move the segments' edges. */
    const int64_t parts = ceil_div(plan->slots, ATTENTION_SEGMENT) + (plan->starts.data != NULL);
    const int64_t row = round_up(plan->value_size + 2, 8);
    const bool fits =
        parts <= 1 || query_count(plan) * row * w->real_bytes <= MOST_PARTIAL_BYTES / parts;
    const bool decodes = w->sm90 && fits && plan->queries == 1 && args->mask_heads <= 1;
    w->decodes = decodes && moves_in_eights(&plan->q, plan->size) &&
                 can_decode(plan, &plan->k, plan->size) &&
                 can_decode(plan, &plan->v, plan->value_size);
    const bool pays = decodes || (plan->slots > ATTENTION_SEGMENT && leaves_idle(w));
    if (!pays || !fits || parts <= 1)
        return;
    args->parts = (int32_t)parts;
    args->partials = (iso_attention_view){.batch = plan->heads * plan->queries * row,
                                          .head = plan->queries * row,
                                          .row = row,
                                          .column = 1,
                                          .dtype = iso_working_dtype(plan->q.dtype)};
}

static iso_status make_work(work *w, const iso_stream *stream, const iso_attention_plan *plan,
                            const iso_attention_backward_plan *gradients)
{
    static const portable_kernels kernels[] = {{PORTABLE(GPU_KERNEL_ENTRY, f32)},
                                               {PORTABLE(GPU_KERNEL_ENTRY, f64)}};
    const bool wide = plan->q.dtype == ISO_F64;
    *w = (work){.stream = (iso_stream *)stream,
                .args.shared = {.plan = *plan, .group = plan->heads / plan->key_heads, .parts = 1},
                .portable = &kernels[wide],
                .real_bytes = wide ? 8 : 4,
                .processors = iso_gpu_device(stream->device)->processors,
                .backward = gradients != NULL};
    gpu_attention_args *args = &w->args.shared;
    if (plan->mask.data) {
        args->mask_batches = plan->mask.batch ? plan->batch : 1;
        args->mask_heads = plan->mask.head ? plan->heads : 1;
        args->mask_queries = plan->mask.row ? plan->queries : 1;
    }
    ISO_TRY(choose_sm90(w));
    if (!gradients) {
        choose_parts(w);
        return ISO_OK;
    }
    args->dy = gradients->dy;
    args->dlse = gradients->dlse;
    args->outputs[GPU_DQ] = gradients->dq;
    args->outputs[GPU_DK] = gradients->dk;
    args->outputs[GPU_DV] = gradients->dv;
    args->outputs[GPU_DMASK] = gradients->dmask;
    return ISO_OK;
}

/* Without a base, it only counts. */
typedef struct scratch {
    char *base;
    size_t used;
} scratch;

static void *take(scratch *from, int64_t bytes)
{
    void *start = from->base && bytes ? from->base + from->used : NULL;
    from->used += (size_t)round_up(bytes, SCRATCH_ALIGNMENT);
    return start;
}

static size_t lay_out(work *w, void *base)
{
    gpu_attention_args *args = &w->args.shared;
    const iso_attention_plan *plan = &args->plan;
    const int64_t extent = sizeof(gpu_extent);
    scratch from = {base, 0};
    args->mask_rows = take(&from, mask_row_count(args) * extent);
    if (attention_mask_has_start(plan))
        args->first_shown = mask_row_count(args) == args->mask_batches
                                ? args->mask_rows
                                : take(&from, args->mask_batches * extent);
    args->partials.data =
        take(&from, args->parts * plan->batch * args->partials.batch * w->real_bytes);
    if (w->backward)
        args->records = take(&from, query_count(plan) * 4 * w->real_bytes);
    if (w->sm90) {
        w->args.ticket = take(&from, sizeof(uint64_t));
        args->alarms = take(&from, w->processors * GPU_SM90_WARPS);
        const bool outside = w->backward || max_i64(plan->size, plan->value_size) > 128;
        w->args.totals = take(&from, outside ? w->processors * GPU_SM90_TOTAL_BYTES : 0);
    }
    return from.used;
}

/* A block takes `together` items at a time. */
static iso_status launch(const work *w, gpu_kernel *kernel, gpu_attention_args args, int64_t items,
                         int64_t together)
{
    args.items = items;
    args.blocks = iso_gpu_grid(w->stream, items, together);
    return items ? iso_gpu_launch(w->stream, kernel, args.blocks, &args) : ISO_OK;
}

static iso_status search_mask(const work *w)
{
    gpu_attention_args args = w->args.shared;
    const int64_t rows = mask_row_count(&args);
    args.mask_row_threads = rows < 16 * w->processors && args.plan.slots > 512 ? GPU_THREADS : 32;
    ISO_TRY(launch(w, &iso_kernel_attention_mask_rows, args, rows,
                   GPU_THREADS / args.mask_row_threads));
    if (!args.first_shown || args.first_shown == args.mask_rows)
        return ISO_OK;
    return launch(w, &iso_kernel_attention_first_shown, args, args.mask_batches, 1);
}

/* For an sm_90 kernel. It may start before the last kernel has ended, which hides its launch. */
static iso_status launch_early(const work *w, gpu_kernel *kernel, uint32_t blocks, const void *args)
{
    const gpu_cluster_launch shape = {
        .blocks = blocks, .cluster = 1, .shared_bytes = kernel->shared_bytes, .early = true};
    return iso_gpu_launch_clusters(w->stream, kernel, shape, args);
}

/* After an sm_90 kernel, it most often only reads the alarms. So it takes few blocks. */
static iso_status launch_portable(const work *w, gpu_kernel *kernel, gpu_attention_args args,
                                  bool own_keys, int64_t columns)
{
    const int64_t items = cut(&args, own_keys, GPU_ATTENTION_TILE_BYTES / w->real_bytes) *
                          ceil_div(columns, GPU_ATTENTION_COLUMNS) * args.parts;
    return launch(w, kernel, args, items, args.alarms ? ceil_div(items, w->processors) : 1);
}

static bool can_map(const gpu_map_shape *shape)
{
    for (int d = 1; d < shape->rank; d++)
        if (shape->sizes[d] != 1 && (shape->sizes[d] == 0 || shape->strides[d] <= 0 ||
                                     shape->strides[d] * 2 % GPU_MAP_ALIGNMENT))
            return false;
    return shape->strides[0] == 1 && (uintptr_t)shape->data % GPU_MAP_ALIGNMENT == 0;
}

/* Describes the other rows to TMA, if it can take them. A box never crosses a page. */
static iso_status map_others(const work *w, bool own_keys, gpu_attention_sm90_args *args)
{
    const iso_attention_plan *plan = &args->shared.plan;
    const int32_t page = plan->page_size;
    const int32_t box_rows = 1 << __builtin_ctz((unsigned)page | 32);
    const iso_attention_view *views[2][2] = {{&plan->k, &plan->v}, {&plan->q, &args->shared.dy}};
    const int32_t keys = page ? page : plan->slots;
    for (int which = 0; which < 2; which++) {
        const iso_attention_view *view = views[own_keys][which];
        const gpu_map_shape shape = {.data = view->data,
                                     .element_bytes = 2,
                                     .rank = 4,
                                     .sizes = {which ? plan->value_size : plan->size,
                                               own_keys ? plan->queries : keys,
                                               own_keys ? plan->heads : plan->key_heads,
                                               page ? plan->page_count : plan->batch},
                                     .strides = {view->column, view->row, view->head, view->batch},
                                     .box = {64, (uint32_t)box_rows, 1, 1}};
        if (box_rows < 8 || !can_map(&shape))
            return ISO_OK;
        ISO_TRY(iso_gpu_tensor_map(w->stream->device, &shape, &args->maps[which]));
    }
    args->box_rows = box_rows;
    return ISO_OK;
}

static iso_status launch_sm90(work *w, gpu_kernel *kernel, bool own_keys, int64_t columns)
{
    gpu_attention_args *shared = &w->args.shared;
    w->args.across = (uint32_t)ceil_div(columns, GPU_ATTENTION_COLUMNS);
    shared->items = cut(shared, own_keys, GPU_SM90_ROWS) * shared->parts * w->args.across;
    shared->blocks = (uint32_t)min_i64(shared->items, w->processors);
    shared->alarm_count = shared->blocks * GPU_SM90_WARPS;
    gpu_attention_sm90_args args = w->args;
    args.section = (uint32_t)ceil_div(4 * w->processors, shared->tiles);
    ISO_TRY(map_others(w, own_keys, &args));
    if (shared->items > 2 * w->processors)
        ISO_TRY(iso_gpu_fill(w->stream, args.ticket, 0, 2));
    else
        args.ticket = NULL;
    return launch_early(w, kernel, shared->blocks, &args);
}

static gpu_kernel *merge_kernel(const work *w)
{
    if (!w->sm90)
        return w->portable->merge;
    return w->args.shared.parts > GPU_FEW_PARTS ? &iso_kernel_attention_merge_many
                                                : &iso_kernel_attention_merge_few;
}

static iso_status merge_parts(const work *w)
{
    gpu_attention_args args = w->args.shared;
    if (args.parts == 1)
        return ISO_OK;
    args.items = query_count(&args.plan);
    args.blocks = iso_gpu_grid(w->stream, args.items, 1);
    return w->sm90 ? launch_early(w, merge_kernel(w), args.blocks, &args)
                   : iso_gpu_launch(w->stream, merge_kernel(w), args.blocks, &args);
}

/* While there is room, each segment gets a cluster of blocks. A short last one needs little room.
 * Narrow heads gain less from a cluster, so they leave half of the device free. */
static iso_status launch_decode(work *w)
{
    gpu_attention_args *args = &w->args.shared;
    const iso_attention_plan *plan = &args->plan;
    const int64_t tiles = cut(args, false, GPU_DECODE_HEADS);
    const int64_t segments = max_i64((plan->slots + ATTENTION_SEGMENT / 2) / ATTENTION_SEGMENT, 1);
    const int64_t room = w->processors / (max_i64(plan->size, plan->value_size) > 64 ? 1 : 2);
    gpu_cluster_launch shape = {
        .cluster = 1, .shared_bytes = GPU_DECODE_SHARED_BYTES, .early = true};
    while (shape.cluster < MOST_DECODE_CLUSTER && 2 * tiles * segments * shape.cluster <= room)
        shape.cluster *= 2;
    shape.blocks = (uint32_t)(tiles * args->parts) * shape.cluster;
    return iso_gpu_launch_clusters(w->stream, w->sm90->decode, shape, args);
}

static iso_status run_forward(work *w)
{
    gpu_attention_args *args = &w->args.shared;
    const int32_t columns = args->plan.value_size;
    if (w->decodes) {
        ISO_TRY(launch_decode(w));
        return merge_parts(w);
    }
    ISO_TRY(w->sm90 ? launch_sm90(w, w->sm90->forward, false, columns)
                    : launch_portable(w, w->portable->forward, *args, false, columns));
    ISO_TRY(merge_parts(w));
    args->parts = 1; /* A tile that is made again has whole rows. */
    return w->sm90 ? launch_portable(w, w->portable->forward, *args, false, columns) : ISO_OK;
}

static iso_status run_backward(work *w)
{
    const gpu_attention_args *shared = &w->args.shared;
    const iso_attention_plan *plan = &shared->plan;
    const int32_t columns[] = {[GPU_DQ] = plan->size,
                               [GPU_DK] = plan->size,
                               [GPU_DV] = plan->value_size,
                               [GPU_DMASK] = plan->slots};
    ISO_TRY(launch(w, w->portable->records, *shared, query_count(plan), GPU_THREADS));
    bool made_keys = false;
    for (gpu_gradient gradient = GPU_DQ; gradient <= GPU_DMASK; gradient++) {
        if (!shared->outputs[gradient].data)
            continue;
        const bool own_keys = gradient == GPU_DK || gradient == GPU_DV;
        if (w->sm90 && gradient != GPU_DMASK && !made_keys)
            ISO_TRY(launch_sm90(w, own_keys ? w->sm90->keys : w->sm90->queries, own_keys,
                                max_i64(plan->size, own_keys ? plan->value_size : 0)));
        made_keys = own_keys;
        gpu_attention_args args = *shared;
        args.gradient = gradient;
        args.alarms = gradient == GPU_DMASK ? NULL : args.alarms;
        ISO_TRY(launch_portable(w, w->portable->backward, args, own_keys, columns[gradient]));
    }
    return ISO_OK;
}

/* The mask's kernels write only scratch, so they need not be loaded ahead. */
static iso_status load_kernels(const work *w)
{
    const sm90_kernels sm90 = w->sm90 ? *w->sm90 : (sm90_kernels){NULL, NULL, NULL, NULL};
    gpu_kernel *const kernels[2][3] = {
        {w->portable->forward, merge_kernel(w), w->decodes ? sm90.decode : sm90.forward},
        {w->portable->backward, sm90.queries, sm90.keys}};
    for (int i = 0; i < 3; i++)
        if (kernels[w->backward][i])
            ISO_TRY(iso_gpu_load(w->stream, kernels[w->backward][i], NULL));
    return ISO_OK;
}

static iso_status run_either(iso_stream *stream, const iso_attention_plan *plan,
                             const iso_attention_backward_plan *gradients)
{
    work w;
    ISO_TRY(make_work(&w, stream, plan, gradients));
    ISO_TRY(load_kernels(&w));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, lay_out(&w, NULL)));
    lay_out(&w, hold.scratch);
    iso_status status = search_mask(&w);
    if (status == ISO_OK)
        status = gradients ? run_backward(&w) : run_forward(&w);
    return iso_hold_end(&hold, status);
}

static iso_status measure(const iso_stream *stream, const iso_attention_plan *plan,
                          const iso_attention_backward_plan *gradients, size_t *bytes)
{
    work w;
    ISO_TRY(make_work(&w, stream, plan, gradients));
    *bytes = lay_out(&w, NULL);
    return ISO_OK;
}

static iso_status workspace(const iso_stream *stream, const iso_attention_plan *plan, size_t *bytes)
{
    return measure(stream, plan, NULL, bytes);
}

static iso_status run(iso_stream *stream, const iso_attention_plan *plan)
{
    return run_either(stream, plan, NULL);
}

static iso_status backward_workspace(const iso_stream *stream,
                                     const iso_attention_backward_plan *plan, size_t *bytes)
{
    return measure(stream, &plan->forward, plan, bytes);
}

static iso_status backward(iso_stream *stream, const iso_attention_backward_plan *plan)
{
    return run_either(stream, &plan->forward, plan);
}

const iso_attention_backend iso_attention_backend_gpu = {workspace, run, backward_workspace,
                                                         backward};
