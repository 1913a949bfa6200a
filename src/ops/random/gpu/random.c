/* Launches the philox, tensorflow and jax engines: see random.cu, random_columns.cu and
 * random_boxes.cu. */
#include "lanes/host.h"

#include "ops/random/gpu/boxes.h"
#include "ops/random/gpu/generator.h"
#include "ops/random/formulas/distributions.h"

#include <stdlib.h>

enum {
    LEAST_RUN_BLOCKS = 96, /* a warp would take longer to find a shorter run than boxes do */
    LEAST_BATCHES = 2,     /* in a warp's piece */
    MOST_BATCHES = 4,
    MOST_BOXES = 4,       /* for one block of threads */
    BUSY_WARPS = 1 << 14, /* a draw is spread over so many before any takes more than the least */
    BUSY_BLOCKS = BUSY_WARPS / (GPU_THREADS / 32),
    LEAST_COLUMNS = 32, /* a warp */
    NEVER_BITS = 20,    /* a limit below 2 to this power rejects too few words to cost time */
    RARE_BITS = 6 /* a span may reject one word in 2 to this power, and need no list of retries */
};

#define ENTRY(X, formula, dtype)                                                                   \
    [ISO_RECIPE(FORMULA_##formula, ISO_##dtype)] = {&iso_kernel_random_##formula##_##dtype,        \
                                                    GPU_RECIPE_##formula##_##dtype},
static const struct recipe {
    gpu_kernel *kernel;
    gpu_recipe number;
} recipes[] = {ISO_BLOCK_RECIPES(ENTRY, )};

/* A grid of one block reserves the draw's counters itself, which saves a launch. */
static iso_status launch(iso_stream *stream, const iso_random_plan *plan, gpu_kernel *kernel,
                         uint32_t blocks, const void *args, const iso_rng_state **reserved)
{
    if (blocks == 1 || !plan->cell)
        return iso_gpu_launch(stream, kernel, blocks, args);
    return iso_gpu_launch_reserved(stream, plan, kernel, blocks, args, reserved);
}

static iso_status draw_boxes(iso_stream *stream, const iso_random_plan *plan)
{
    static gpu_kernel *const kernels[] = {[1] = &iso_kernel_random_boxes_1,
                                          [2] = &iso_kernel_random_boxes_2,
                                          [4] = &iso_kernel_random_boxes_4,
                                          [8] = &iso_kernel_random_boxes_8};
    const iso_distribution *d = &plan->distribution;
    gpu_box_args args = {*plan, .recipe = recipes[ISO_RECIPE(d->formula, d->dtype)].number,
                         .stride = block_stride(d->formula, d->dtype)};
    iso_gpu_cut_boxes(&args);
    const int64_t boxes = args.plan.layout.count;
    args.blocks = iso_gpu_grid(stream, boxes, min_i64(ceil_div(boxes, BUSY_BLOCKS), MOST_BOXES));
    return launch(stream, plan, kernels[dtype_bytes(d->dtype)], args.blocks, &args, &args.reserved);
}

/* Columns that start at different places in their blocks would scatter a warp's stores. */
static bool has_columns(const iso_random_plan *plan)
{
    const iso_dim *dims = plan->layout.dims;
    const int64_t values = block_values(plan->distribution.dtype);
    int64_t columns = 1;
    for (int d = 1; d < plan->layout.ndim; d++) {
        if (dims[d].x % values)
            return false;
        columns *= llabs(dims[d].y) < llabs(dims[0].y) ? dims[d].size : 1;
    }
    return dtype_bytes(plan->distribution.dtype) >= 4 && dims[0].x == 1 &&
           dims[0].size >= GPU_COLUMN_BLOCKS * values && columns >= LEAST_COLUMNS;
}

static iso_status draw_columns(iso_stream *stream, const iso_random_plan *plan)
{
    const iso_distribution *d = &plan->distribution;
    const iso_dim column = plan->layout.dims[0];
    gpu_column_args args = {*plan, .length = column.size, .step = column.y,
                            .recipe = recipes[ISO_RECIPE(d->formula, d->dtype)].number,
                            .stride = block_stride(d->formula, d->dtype)};
    const int64_t values = block_values(d->dtype);
    const int64_t piece = GPU_COLUMN_BLOCKS * values;
    const int64_t pieces = ceil_div(plan->first % values + column.size, piece);
    iso_layout *layout = &args.plan.layout;
    int order[ISO_MAX_DIMS];
    iso_gpu_order_axes(layout, order);
    for (int i = 0; i < layout->ndim; i++) {
        layout->dims[i] =
            order[i] ? plan->layout.dims[order[i]] : iso_dim_of(pieces, piece * column.y, piece);
        args.digits[i] = gpu_radix_of(layout->dims[i].size);
        args.along = order[i] ? args.along : (uint32_t)i;
    }
    layout->count = layout->count / column.size * pieces;
    args.blocks = iso_gpu_grid(stream, layout->count, GPU_THREADS);
    gpu_kernel *kernel =
        dtype_bytes(d->dtype) == 8 ? &iso_kernel_random_columns_8 : &iso_kernel_random_columns_4;
    return launch(stream, plan, kernel, args.blocks, &args, &args.reserved);
}

/* Memory takes short pieces faster. Long ones save instructions, if those set the pace. */
static bool waits_for_memory(const iso_random_plan *plan)
{
    const iso_distribution *d = &plan->distribution;
    const bool is_cheap = d->formula == FORMULA_bits || d->formula == FORMULA_uniform ||
                          d->formula == FORMULA_tf_uniform ||
                          d->formula == FORMULA_short_integers ||
                          (d->formula == FORMULA_integers && d->range.limit >> NEVER_BITS == 0);
    return is_cheap && dtype_bytes(d->dtype) >= 4 && plan->layout.ndim == 1;
}

static gpu_kernel *run_kernel(const iso_distribution *d)
{
    const bool wide = d->dtype == ISO_U64;
    if (d->formula == FORMULA_integers && d->range.limit >> ((wide ? 64 : 32) - RARE_BITS))
        return wide ? &iso_kernel_random_retried_U64 : &iso_kernel_random_retried_U32;
    return recipes[ISO_RECIPE(d->formula, d->dtype)].kernel;
}

static iso_status draw_runs(iso_stream *stream, const iso_random_plan *plan)
{
    gpu_random_args args = {*plan, .run = plan->layout.dims[0].size};
    const iso_layout *layout = &plan->layout;
    const int64_t batch = (int64_t)GPU_BATCH_BLOCKS * block_values(plan->distribution.dtype);
    const int64_t spread = layout->count / (batch * BUSY_WARPS);
    const int64_t batches =
        spread < MOST_BATCHES || waits_for_memory(plan) ? LEAST_BATCHES : MOST_BATCHES;
    const int64_t pieces = max_i64((args.run + batches * batch / 2) / (batches * batch), 1);
    args.piece = (uint32_t)batches * GPU_BATCH_BLOCKS;
    args.warps = (uint32_t)(layout->count / args.run * pieces);
    args.plan.layout.dims[0] = iso_dim_of(pieces, 0, 0);
    for (int d = 0; d < layout->ndim; d++)
        args.digits[d] = gpu_radix_of(args.plan.layout.dims[d].size);
    args.blocks = iso_gpu_grid(stream, args.warps, GPU_THREADS / 32);
    return launch(stream, plan, run_kernel(&plan->distribution), args.blocks, &args,
                  &args.reserved);
}

/* The kernels for runs leave out the multiply that such a range needs. */
static bool is_tiny(const iso_distribution *d)
{
    return d->formula == FORMULA_uniform &&
           (d->dtype == ISO_F64 ? d->f64[REAL_UNIT] : d->f32[REAL_UNIT]) != 1;
}

iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan)
{
    const iso_dim *run = plan->layout.dims;
    const int64_t least = (int64_t)LEAST_RUN_BLOCKS * block_values(plan->distribution.dtype);
    const bool has_runs =
        run->x == 1 && run->y == 1 && (run->size >= least || plan->layout.ndim == 1);
    if (has_runs && !is_tiny(&plan->distribution))
        return draw_runs(stream, plan);
    return (has_columns(plan) ? draw_columns : draw_boxes)(stream, plan);
}
