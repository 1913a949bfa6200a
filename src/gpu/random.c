/* Launches the philox and tensorflow engines. */
#include "gpu/generator.h"
#include "gpu/operators.h"
#include "runtime/layout.h"

#include <stdlib.h>

/* Blocks of values for each thread. More spread the cost of starting; fewer suit memory. */
enum { LIGHT_BLOCKS = 8, HEAVY_BLOCKS = 16, STRIDED_BLOCKS = 4 };

#define ENTRY(X, formula, dtype)                                                                   \
    [ISO_RECIPE(FORMULA_##formula, ISO_##dtype)] = KERNEL_random_##formula##_##dtype,
static const gpu_kernel dense_kernels[] = {ISO_PHILOX_RECIPES(ENTRY, )};

/* A single block reserves the draw's counters itself, which saves a launch. */
static iso_status launch(iso_stream *stream, const iso_random_plan *plan, gpu_kernel kernel,
                         uint32_t blocks, const void *args, const iso_rng_state **reserved)
{
    if (blocks == 1 || !plan->cell)
        return iso_gpu_launch(stream, kernel, blocks, args);
    return iso_gpu_launch_reserved(stream, plan, kernel, blocks, args, reserved);
}

static bool is_dense(const iso_random_plan *plan, int64_t bytes, int64_t values)
{
    const iso_distribution *d = &plan->distribution;
    const bool tiny =
        d->formula == FORMULA_uniform && (bytes == 8 ? d->f64[REAL_UNIT] : d->f32[REAL_UNIT]) != 1;
    return plan->cell && iso_layout_is_dense(&plan->layout) && plan->first % values == 0 &&
           (uintptr_t)plan->layout.y % (uintptr_t)(values * bytes) == 0 && !tiny;
}

static iso_status run_dense(iso_stream *stream, const iso_random_plan *plan, int64_t bytes,
                            int64_t values)
{
    const iso_distribution *d = &plan->distribution;
    const bool light = bytes >= 4 && (d->formula == FORMULA_bits || d->formula == FORMULA_uniform);
    gpu_random_args args = {*plan, .piece = (light ? LIGHT_BLOCKS : HEAVY_BLOCKS) * GPU_THREADS};
    if (getenv("PIECE"))
        args.piece = (uint32_t)atoi(getenv("PIECE")) * GPU_THREADS; // TUNE
    args.blocks = gpu_blocks(plan->layout.count, args.piece * values, GPU_MAX_BLOCKS);
    return launch(stream, plan, dense_kernels[ISO_RECIPE(d->formula, d->dtype)], args.blocks, &args,
                  &args.reserved);
}

/* Keeps the axes in the order of y's memory, so that neighbouring threads store neighbours. */
static void add_axis(gpu_strided_random_args *args, int64_t *strides, iso_dim dim, int64_t stride)
{
    uint32_t at = args->ndim++;
    for (; at > 0 && strides[at - 1] > llabs(stride); at--) {
        args->dims[at] = args->dims[at - 1];
        strides[at] = strides[at - 1];
        args->block_dim += args->block_dim == at - 1;
    }
    args->dims[at] = dim;
    strides[at] = llabs(stride);
    args->count *= (uint64_t)dim.size;
}

static iso_status run_strided(iso_stream *stream, const iso_random_plan *plan, int64_t values)
{
    const iso_layout *layout = &plan->layout;
    const bool has_runs = layout->dims[0].x == 1;
    gpu_strided_random_args args = {*plan, .count = 1, .run = has_runs ? layout->dims[0].size : 1,
                                    .stride = layout->dims[0].y};
    bool aligned = plan->first % values == 0;
    for (int d = has_runs; d < layout->ndim; d++)
        aligned &= layout->dims[d].x % values == 0;
    /* Otherwise a run may start at a block's last value. */
    const int64_t blocks = (args.run + (aligned ? 1 : 2) * (values - 1)) / values;
    int64_t strides[ISO_MAX_DIMS + 1];
    add_axis(&args, strides, (iso_dim){blocks, 0, 0}, blocks > 1 ? args.stride : INT64_MAX);
    for (int d = has_runs; d < layout->ndim; d++)
        add_axis(&args, strides, layout->dims[d], layout->dims[d].y);
    int64_t per = STRIDED_BLOCKS;
    if (getenv("PIECE"))
        per = atoi(getenv("PIECE")); // TUNE
    args.blocks = gpu_blocks((int64_t)args.count, per * GPU_THREADS, GPU_MAX_BLOCKS);
    return launch(stream, plan, KERNEL_random_strided, args.blocks, &args, &args.reserved);
}

iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan)
{
    const int64_t bytes = (int64_t)iso_dtype_size(plan->distribution.dtype);
    const int64_t values = bytes == 8 ? 2 : 4;
    return is_dense(plan, bytes, values) ? run_dense(stream, plan, bytes, values)
                                         : run_strided(stream, plan, values);
}
