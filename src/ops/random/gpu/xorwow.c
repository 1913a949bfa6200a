/* Launches XORWOW: see xorwow.cu. */
#include "lanes/host.h"

#include "ops/random/gpu/generator.h"
#include "ops/random/formulas/xorwow.h"
#include "ops/random/jump.h"
#include "runtime/layout.h"

/* A jump costs about as much as this many steps with their stores. */
enum { LEAST_SEGMENT_STEPS = 256 };

#define ENTRY(X, formula, dtype)                                                                   \
    [ISO_RECIPE(FORMULA_##formula, ISO_##dtype)] = &iso_kernel_xorwow_##formula##_##dtype,
static gpu_kernel *const kernels[] = {ISO_XORWOW_RECIPES(ENTRY, )};

static void set_segments(gpu_xorwow_args *args, uint64_t words)
{
    const iso_xorwow_plan *plan = &args->plan;
    const uint64_t rounds = plan->end_round - plan->first_round;
    const uint64_t most = GPU_THREADS / XORWOW_GPU_TILE(plan->xorwow.engines);
    const uint64_t worthwhile = rounds * words / LEAST_SEGMENT_STEPS;
    args->segments = (uint32_t)(worthwhile > most ? most : worthwhile ? worthwhile : 1);
    args->segment_rounds = rounds / args->segments;
    args->starts[0] = iso_jump_by(plan->first_round * words);
    if (args->segments > 1) {
        const iso_jump segment = iso_jump_by(args->segment_rounds * words);
        for (uint32_t s = 1; s < args->segments; s++)
            args->starts[s] = iso_jump_sum(args->starts[s - 1], segment);
    }
    const uint64_t whole_rounds = plan->draw.advance.value.position / plan->xorwow.engines;
    if (whole_rounds > plan->end_round)
        args->rest = iso_jump_by((whole_rounds - plan->end_round) * words);
}

iso_status iso_gpu_xorwow(iso_stream *stream, const iso_xorwow_plan *plan)
{
    const iso_random_plan *draw = &plan->draw;
    const iso_distribution *d = &draw->distribution;
    const uint64_t bytes = iso_dtype_size(d->dtype);
    const uint64_t values = (uint64_t)item_values(d->formula);
    gpu_xorwow_args args = {.plan = *plan};
    set_segments(&args, (uint64_t)item_words(d->formula, d->dtype));
    const uint64_t first = (uint64_t)draw->first;
    if (iso_layout_is_dense(&draw->layout) &&
        ((uintptr_t)draw->layout.y - first * bytes) % (values * bytes) == 0) {
        args.dense_first = (first + values - 1) / values;
        args.dense_end = (first + (uint64_t)draw->layout.count) / values;
    }
    /* The items may start at a tile's last engine. */
    const uint32_t engines = plan->xorwow.engines;
    const uint32_t tile = XORWOW_GPU_TILE(engines);
    const uint64_t items = draw->advance.value.position;
    const uint32_t blocks =
        gpu_blocks((int64_t)(items < engines ? items : engines) + tile - 1, tile, engines / tile);
    return iso_gpu_launch_reserved(stream, draw, kernels[ISO_RECIPE(d->formula, d->dtype)], blocks,
                                   &args, &args.reserved);
}
