/* Launches the philox, tensorflow and jax engines: see random.cu. */
#include "lanes/host.h"

#include "ops/random/gpu/generator.h"
#include "ops/random/formulas/distributions.h"

#include <stdlib.h>

/* In a shorter run, too few of a warp's threads would have a block. */
enum { LEAST_WARP_BLOCKS = 8 };

/* So long a run fills any card even in larger pieces, which spread the cost of finding one. */
enum { LONG_RUN_BLOCKS = 1 << 24 };

#define ENTRY(X, formula, dtype)                                                                   \
    [ISO_RECIPE(FORMULA_##formula, ISO_##dtype)] = &iso_kernel_random_##formula##_##dtype,
static gpu_kernel *const kernels[] = {ISO_BLOCK_RECIPES(ENTRY, )};

/* Lists the axes of the runs in the order of y's memory, so that neighbouring teams store
 * neighbours. Among them goes the axis of a run's pieces, whose size is left to the caller. */
static void order_axes(gpu_random_args *args, bool has_runs)
{
    const iso_layout *layout = &args->plan.layout;
    for (int d = has_runs; d < layout->ndim; d++) {
        uint32_t at = args->ndim++;
        for (; at > 0 && llabs(args->dims[at - 1].y) > llabs(layout->dims[d].y); at--)
            args->dims[at] = args->dims[at - 1];
        args->dims[at] = layout->dims[d];
    }
    uint32_t at = args->ndim++;
    for (; at > 0 && llabs(args->dims[at - 1].y) > llabs(args->stride); at--)
        args->dims[at] = args->dims[at - 1];
    args->dims[at] = (iso_dim){0};
    args->piece_dim = at;
}

static bool is_tiny(const iso_distribution *d)
{
    return d->formula == FORMULA_uniform &&
           (d->dtype == ISO_F64 ? d->f64[REAL_UNIT] : d->f32[REAL_UNIT]) != 1;
}

static void divide(const iso_stream *stream, gpu_random_args *args)
{
    const iso_random_plan *plan = &args->plan;
    const iso_layout *layout = &plan->layout;
    const int64_t bytes = (int64_t)iso_dtype_size(plan->distribution.dtype);
    const int64_t values = block_values(plan->distribution.dtype);
    const bool has_runs = layout->dims[0].x == 1;
    args->run = has_runs ? layout->dims[0].size : 1;
    args->stride = layout->dims[0].y;
    order_axes(args, has_runs);

    bool starts_blocks = plan->first % values == 0;
    bool aligned = (uintptr_t)layout->y % (uintptr_t)(values * bytes) == 0 && args->stride == 1;
    for (uint32_t d = 0; d < args->ndim; d++) {
        starts_blocks &= args->dims[d].x % values == 0;
        aligned &= args->dims[d].y % values == 0;
    }
    /* Otherwise a run may start at a block's last value. */
    const int64_t blocks = (args->run + (starts_blocks ? 1 : 2) * (values - 1)) / values;
    const bool across = args->piece_dim > 0 && layout->count / args->run >= 32;
    args->team = blocks < LEAST_WARP_BLOCKS || across ? 1 : 32;
    args->aligned = starts_blocks && aligned && args->team > 1 && !is_tiny(&plan->distribution);
    const iso_formula formula = plan->distribution.formula;
    const bool costly = formula == FORMULA_normal || formula == FORMULA_truncated;
    args->iterations = GPU_RANDOM_ITERATIONS * (costly && blocks >= LONG_RUN_BLOCKS ? 2 : 1);
    const int64_t pieces = (blocks - 1) / ((int64_t)args->iterations * args->team) + 1;
    args->dims[args->piece_dim].size = pieces;
    args->threads = (uint64_t)(layout->count / args->run * pieces) * args->team;
    args->blocks = iso_gpu_grid(stream, (int64_t)args->threads, GPU_THREADS);
}

iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan)
{
    gpu_kernel *kernel = kernels[ISO_RECIPE(plan->distribution.formula, plan->distribution.dtype)];
    gpu_random_args args = {.plan = *plan};
    divide(stream, &args);
    /* A grid of one block reserves the draw's counters itself, which saves a launch. */
    if (args.blocks == 1 || !plan->cell)
        return iso_gpu_launch(stream, kernel, args.blocks, &args);
    return iso_gpu_launch_reserved(stream, plan, kernel, args.blocks, &args, &args.reserved);
}
