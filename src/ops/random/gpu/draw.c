/* Launches the steps of a job: see draw.h and shuffle.cu. */
#include "gpu/memory.h"
#include "ops/random/gpu/generator.h"

enum {
    MOST_ITERATIONS = 64,
    LEAST_WARP_UNITS = 8,   /* in a shorter run, too few of a warp's threads would have work */
    BUSY_THREADS = 1 << 19, /* a draw is spread over so many before any takes a second block */
    MOST_SHORT_WEIGHTS = 32
};

#define ENTRY(X, dist, bits) [ISO_DIST_##dist][(bits) / 64] = &iso_kernel_draw_##dist##_##bits,
static gpu_kernel *const kernels[][2] = {GPU_DRAWS_32(ENTRY, ) GPU_DRAWS_64(ENTRY, )};

static iso_dist kernel_dist(const iso_draw_plan *plan)
{
    return plan->dist == ISO_DIST_INTEGERS_BELOW ? ISO_DIST_INTEGERS : plan->dist;
}

static gpu_kernel *kernel_for(const iso_draw_plan *plan)
{
    const iso_dist dist = kernel_dist(plan);
    return kernels[dist][iso_is_wide_draw(dist, plan->dtype) || dist == ISO_DIST_TRUNCATED_NORMAL];
}

/* Whether an operand's runs start at multiples of `values` elements in memory, and have no gaps. */
static bool is_aligned(const gpu_draw_args *args, int operand, int64_t values, iso_dtype dtype)
{
    const iso_layout *layout = &args->plan.base.layout;
    bool aligned = layout->dims[0].strides[operand] == 1 &&
                   (uintptr_t)layout->data[operand] % (uintptr_t)(values * dtype_bytes(dtype)) == 0;
    for (int d = args->run > 1; d < layout->ndim; d++)
        aligned &= layout->dims[d].strides[operand] % values == 0;
    return aligned;
}

/* Whether a float64 is 0, or a normal float32. This asks nothing of the floating-point mode. */
static bool is_float32(uint64_t bits)
{
    return !(bits << 1) || ((bits << 1 >> 53) - (1023 - 126) < 254 && !(bits << 35));
}

static bool is_plain(const gpu_draw_args *args, int64_t values)
{
    const iso_draw_plan *plan = &args->plan;
    const iso_dtype working = values == 2 ? ISO_F64 : ISO_F32;
    const bool takes_numbers = GPU_PLAIN_NUMBERS(plan->dist);
    bool plain = args->aligned && args->team > 1 && (takes_numbers || !iso_is_half(plan->dtype));
    for (int k = 0; k < 2; k++) {
        const iso_parameter *p = plan->parameters + k;
        if (p->is_array)
            plain &= !takes_numbers && p->dtype == working &&
                     is_aligned(args, DRAW_FIRST + k, values, working);
        else if (plan->dist == ISO_DIST_UNIFORM)
            plain &= working == ISO_F64 || is_float32(p->bits);
    }
    /* A scale of 2^-126 or more stays positive in either dtype. */
    return plain &&
           (plan->dist != ISO_DIST_EXPONENTIAL || plan->parameters->bits << 1 >> 53 >= 1023 - 126);
}

/* A unit is what a thread makes at once: a block's values, or one value. */
static void divide(const iso_stream *stream, gpu_draw_args *args)
{
    const iso_draw_plan *plan = &args->plan;
    const iso_layout *layout = &plan->base.layout;
    const iso_dist dist = kernel_dist(plan);
    const int64_t values = GPU_DRAWS_BLOCKS(dist) ? 1 << iso_position_bits(dist, plan->dtype) : 1;
    args->run = layout->dims[0].x == 1 ? layout->dims[0].size : 1;
    bool starts_blocks = plan->base.first % values == 0;
    for (int d = args->run > 1; d < layout->ndim; d++)
        starts_blocks &= layout->dims[d].x % values == 0;
    /* Otherwise a run may start at a block's last value. */
    const int64_t units = (args->run + (starts_blocks ? 1 : 2) * (values - 1)) / values;
    const int64_t runs = layout->count / args->run;
    args->aligned = starts_blocks && is_aligned(args, 0, values, plan->dtype);
    args->team = units < LEAST_WARP_UNITS ? 1 : 32;
    args->plain = is_plain(args, values);
    args->iterations = (uint32_t)min_i64(ceil_div(runs * units, BUSY_THREADS), MOST_ITERATIONS);
    if (args->plain && GPU_PLAIN_NUMBERS(dist))
        args->iterations = (uint32_t)round_up(args->iterations, GPU_PLAIN_BLOCKS);
    args->pieces = ceil_div(units, (int64_t)args->iterations * args->team);
    args->threads = runs * args->pieces * args->team;
    args->blocks = iso_gpu_grid(stream, args->threads, GPU_THREADS);
}

static iso_status reserve(iso_stream *stream, const iso_draw_job *job)
{
    const iso_random_plan *base = &job->draw.base;
    const gpu_rng_change_args args = {base->cell, job->reserved, base->advance};
    return base->cell ? iso_gpu_launch(stream, &iso_kernel_rng_change, 1, &args) : ISO_OK;
}

static iso_status draw(iso_stream *stream, const iso_draw_job *job)
{
    gpu_draw_args args = {.plan = job->draw};
    divide(stream, &args);
    /* A grid of one block reserves the draw's counters itself, which saves a launch. */
    if (args.blocks > 1) {
        ISO_TRY(reserve(stream, job));
        args.reserved = job->reserved;
    }
    return iso_gpu_launch(stream, kernel_for(&job->draw), args.blocks, &args);
}

static iso_status sum_weights(iso_stream *stream, const iso_weights_plan *plan)
{
    gpu_kernel *kernel = &iso_kernel_sum_weights;
    const int64_t rows = plan->rows.count;
    gpu_weights_args args = {*plan, .tiles = (uint32_t)iso_weight_tiles(plan->length)};
    if (plan->length <= MOST_SHORT_WEIGHTS)
        return iso_gpu_launch_all(stream, kernel, ceil_div(rows, GPU_THREADS), &args, &args.first);
    args.share = ceil_div(plan->length, (int64_t)args.tiles * GPU_THREADS);
    args.step = args.tiles == 1 ? WEIGHTS_SUMS : plan->dtype ? WEIGHTS_GREATEST : WEIGHTS_TOTALS;
    for (; args.step <= WEIGHTS_SUMS; args.step++)
        ISO_TRY(iso_gpu_launch_all(stream, kernel, rows * args.tiles, &args, &args.first));
    return ISO_OK;
}

static iso_status shuffle_step(iso_stream *stream, const iso_draw_job *job, gpu_shuffle_step step,
                               int64_t threads)
{
    gpu_shuffle_args args = {job->shuffle, job->reserved, .threads = threads, .step = step};
    return iso_gpu_launch_all(stream, &iso_kernel_shuffle, ceil_div(threads, GPU_THREADS), &args,
                              &args.first);
}

static iso_status sort_keys(iso_stream *stream, const iso_draw_job *job)
{
    const iso_shuffle_plan *plan = &job->shuffle;
    const int64_t buckets = INT64_C(1) << (plan->key_bits - plan->low_bits);
    /* The entries' memory is free until they are dealt. */
    const iso_weights_plan counts = {
        {.count = 1}, .length = buckets, .sums = plan->buckets, .tiles = plan->words};
    ISO_TRY(iso_gpu_fill(stream, plan->buckets, 0, 2 * (size_t)buckets));
    ISO_TRY(shuffle_step(stream, job, SHUFFLE_COUNT, plan->length));
    ISO_TRY(sum_weights(stream, &counts));
    ISO_TRY(shuffle_step(stream, job, SHUFFLE_DEAL, plan->length));
    return shuffle_step(stream, job, SHUFFLE_SORT, buckets);
}

static iso_status link_swaps(iso_stream *stream, const iso_draw_job *job)
{
    const int64_t elements = job->shuffle.rows * job->shuffle.length;
    ISO_TRY(iso_gpu_fill(stream, job->shuffle.words, 0, 2 * (size_t)iso_list_words(elements)));
    return shuffle_step(stream, job, SHUFFLE_LINK, elements);
}

iso_status iso_gpu_load_job(iso_stream *stream, const iso_draw_job *job)
{
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_rng_change, NULL));
    if (job->weights.rows.count || job->shuffle.layout.count) {
        ISO_TRY(iso_gpu_load(stream, &iso_kernel_sum_weights, NULL));
        ISO_TRY(iso_gpu_load(stream, &iso_kernel_shuffle, NULL));
    }
    return job->draw.base.layout.count ? iso_gpu_load(stream, kernel_for(&job->draw), NULL)
                                       : ISO_OK;
}

iso_status iso_gpu_run_job(iso_stream *stream, const iso_draw_job *job)
{
    if (job->weights.rows.count)
        ISO_TRY(sum_weights(stream, &job->weights));
    ISO_TRY((job->draw.base.layout.count ? draw : reserve)(stream, job));
    if (!job->shuffle.layout.count)
        return ISO_OK;
    ISO_TRY((job->shuffle.method == ISO_SORT_KEYS ? sort_keys : link_swaps)(stream, job));
    return shuffle_step(stream, job, SHUFFLE_WRITE, job->shuffle.layout.count);
}
