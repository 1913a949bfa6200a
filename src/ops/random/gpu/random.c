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

/* Adds an axis to a layout that is in the order of y's memory, where `stride` puts it. */
static iso_dim *insert_axis(iso_layout *layout, iso_dim dim, int64_t stride)
{
    iso_dim *at = layout->dims + layout->ndim++;
    for (; at > layout->dims && llabs(at[-1].y) > llabs(stride); at--)
        *at = at[-1];
    *at = dim;
    return at;
}

/* Puts the axes of the runs in the order of y's memory, so that neighbouring teams store
 * neighbours. Among them goes the axis of a run's pieces, whose size is left to the caller. */
static iso_dim *order_axes(iso_layout *layout, bool has_runs, int64_t stride)
{
    const int ndim = layout->ndim;
    layout->ndim = 0;
    for (int d = has_runs; d < ndim; d++)
        insert_axis(layout, layout->dims[d], layout->dims[d].y);
    return insert_axis(layout, (iso_dim){.strides[GPU_RANDOM_PIECE] = 1}, stride);
}

static bool is_tiny(const iso_distribution *d)
{
    return d->formula == FORMULA_uniform &&
           (d->dtype == ISO_F64 ? d->f64[REAL_UNIT] : d->f32[REAL_UNIT]) != 1;
}

static void divide(const iso_stream *stream, gpu_random_args *args)
{
    const iso_random_plan *plan = &args->plan;
    iso_layout *layout = &args->plan.layout;
    const int64_t bytes = (int64_t)iso_dtype_size(plan->distribution.dtype);
    const int64_t values = block_values(plan->distribution.dtype);
    const bool has_runs = layout->dims[0].x == 1;
    args->run = has_runs ? layout->dims[0].size : 1;
    args->stride = layout->dims[0].y;
    const int64_t runs = layout->count / args->run;
    iso_dim *pieces = order_axes(layout, has_runs, args->stride);

    bool starts_blocks = plan->first % values == 0;
    bool aligned = (uintptr_t)layout->y % (uintptr_t)(values * bytes) == 0 && args->stride == 1;
    for (int d = 0; d < layout->ndim; d++) {
        starts_blocks &= layout->dims[d].x % values == 0;
        aligned &= layout->dims[d].y % values == 0;
    }
    /* Otherwise a run may start at a block's last value. */
    const int64_t blocks = (args->run + (starts_blocks ? 1 : 2) * (values - 1)) / values;
    const bool across = pieces > layout->dims && runs >= 32;
    args->team = blocks < LEAST_WARP_BLOCKS || across ? 1 : 32;
    args->aligned = starts_blocks && aligned && args->team > 1 && !is_tiny(&plan->distribution);
    const iso_formula formula = plan->distribution.formula;
    const bool costly = formula == FORMULA_normal || formula == FORMULA_truncated;
    args->iterations = GPU_RANDOM_ITERATIONS * (costly && blocks >= LONG_RUN_BLOCKS ? 2 : 1);
    pieces->size = (blocks - 1) / ((int64_t)args->iterations * args->team) + 1;
    layout->count = runs * pieces->size;
    args->blocks = iso_gpu_grid(stream, layout->count * args->team, GPU_THREADS);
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
