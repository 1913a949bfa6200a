#include "ops/random/job.h"

#include "ops/random/generator.h"
#include "ops/random/torch.h"
#include "runtime/sizes.h"
#include "runtime/tensor.h"

/* ---- Rows ---- */

static int64_t whole_length(const iso_tensor *y, const iso_source *source)
{
    return (source->shard ? source->shard->shape : y->shape)[y->ndim - 1];
}

/* torch-cpu changes its method beyond its limit, and torch-cuda draws its keys in pieces. */
static iso_status check_permutation(const iso_tensor *y, const iso_source *source,
                                    iso_engine engine)
{
    const int least = source->is_keyed ? 2 : 1;
    bool has_rows = false;
    for (int d = 0; d < y->ndim - 1; d++)
        has_rows |= (source->shard ? source->shard->shape : y->shape)[d] != 1;
    if (y->ndim < least || (engine != ISO_PHILOX && has_rows))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "y has shape %s; %s", iso_shape_text(y).text,
                        engine != ISO_PHILOX ? "torch's permutation has one row"
                        : source->is_keyed
                            ? "a keyed permutation needs an axis after that of the keys"
                            : "a permutation needs an axis");
    const int64_t most = engine == ISO_TORCH_CPU    ? UINT32_MAX / 20 - 1
                         : engine == ISO_TORCH_CUDA ? ISO_MOST_SORTED
                                                    : INT64_C(1) << 31;
    if (whole_length(y, source) > most)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the permutation has %" PRId64 " values; %s's limit is %" PRId64,
                        whole_length(y, source), iso_engine_name(engine), most);
    return ISO_OK;
}

iso_status iso_check_lengths(const iso_tensor *y, const iso_source *source, iso_engine engine,
                             const iso_draw_call *call)
{
    if (call->dist == ISO_DIST_PERMUTATION)
        return check_permutation(y, source, engine);
    const iso_tensor *p = call->parameters;
    if (call->dist == ISO_DIST_CHOICE && p->shape[p->ndim - 1] - 1 > iso_greatest_integer(y->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "p has shape %s; %s cannot hold its last index",
                        iso_shape_text(p).text, iso_dtype_name(y->dtype));
    return ISO_OK;
}

/* A view of the running sums. Rows of weights that repeat in memory share theirs. */
static iso_tensor sums_of(const iso_tensor *p)
{
    iso_tensor sums = *p;
    for (int d = 0; d < p->ndim - 1; d++)
        sums.shape[d] = p->strides[d] ? p->shape[d] : 1;
    return iso_tensor_dense(NULL, p->device, ISO_U64, p->ndim, sums.shape);
}

static int bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

/* torch takes the fewest bits for which all keys differ with a chance of 0.9. */
static void size_keys(iso_shuffle_plan *plan, int64_t length)
{
    const double n = (double)length;
    const double keys = n - (6 * n * n + 1) / -1.2643261878939154; /* 12 ln 0.9 */
    plan->key_bits = (uint32_t)bit_length((uint64_t)keys);
    plan->low_bits = plan->key_bits - (uint32_t)bit_length((uint64_t)length / 4);
}

/* ---- Scratch ---- */

/* Hands out the scratch, or only counts it if `base` is null. */
typedef struct pile {
    char *base;
    iso_integer used;
} pile;

static void *take(pile *from, iso_integer count, size_t size)
{
    void *taken = from->base && count ? from->base + (size_t)from->used : NULL;
    from->used += (count * (iso_integer)size + 15) / 16 * 16;
    return taken;
}

static iso_integer lay_out_scratch(iso_draw_job *job, char *base, const iso_tensor *y,
                                   const iso_source *source, iso_engine engine,
                                   const iso_draw_call *call)
{
    pile scratch = {base, 0};
    const bool on_gpu = y->device.kind != ISO_CPU;
    if (call->dist == ISO_DIST_CHOICE && iso_element_count(y)) {
        const iso_tensor sums = sums_of(call->parameters);
        const int64_t length = sums.shape[sums.ndim - 1];
        const int64_t tiles = iso_weight_tiles(length);
        job->weights.sums = take(&scratch, iso_element_count(&sums), sizeof(uint64_t));
        job->weights.tiles =
            take(&scratch, on_gpu && tiles > 1 ? iso_element_count(&sums) / length * 2 * tiles : 0,
                 sizeof(uint64_t));
    } else if (call->dist == ISO_DIST_PERMUTATION && iso_element_count(y)) {
        iso_shuffle_plan *plan = &job->shuffle;
        const int64_t length = whole_length(y, source);
        const iso_integer count =
            (iso_integer)(iso_element_count(y) / y->shape[y->ndim - 1]) * length;
        const bool sorts = engine == ISO_TORCH_CUDA;
        if (sorts)
            size_keys(plan, length);
        plan->swaps = take(&scratch, count, sizeof(uint32_t));
        plan->links = take(&scratch, sorts ? 0 : count, sizeof(uint32_t));
        plan->words = take(&scratch,
                           sorts    ? count
                           : on_gpu ? iso_list_words(count)
                                    : 0,
                           sizeof(uint64_t));
        plan->buckets =
            take(&scratch, sorts ? 1 << (plan->key_bits - plan->low_bits) : 0, sizeof(uint64_t));
    }
    if (!on_gpu || source->is_keyed)
        return scratch.used;
    job->reserved = base ? (iso_rng_state *)(base + (size_t)scratch.used) : NULL;
    return scratch.used + (iso_integer)sizeof(iso_rng_state);
}

iso_status iso_job_scratch(const iso_tensor *y, const iso_source *source, iso_engine engine,
                           const iso_draw_call *call, size_t *bytes)
{
    iso_draw_job unused;
    const iso_integer needed = lay_out_scratch(&unused, NULL, y, source, engine, call);
    if (needed > INT64_MAX)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the draw's rows need more than 2^63 bytes of scratch");
    *bytes = (size_t)needed;
    return ISO_OK;
}

/* ---- Plans, for a y that is not empty ---- */

/* `operands` stand for the first two parameters. */
static void plan_draw(iso_draw_plan *plan, const iso_tensor *y, const iso_source *source,
                      const iso_tensor *operands)
{
    const iso_tensor indices = iso_place(&plan->base, y, source);
    const iso_tensor numbers = iso_tensor_dense(NULL, y->device, y->dtype, y->ndim, y->shape);
    const iso_tensor *views[] = {y, &indices, operands, operands + 1, &numbers};
    plan->base.layout = iso_layout_by_index(ISO_MAX_OPERANDS, views, ISO_ALL_AXES);
}

/* The view with y's shape. */
static iso_tensor expanded(const iso_tensor *x, const iso_tensor *y)
{
    iso_tensor view = *y;
    view.data = x->data;
    for (int d = y->ndim - 1, own = x->ndim - 1; d >= 0; d--, own--)
        view.strides[d] = own >= 0 && x->shape[own] > 1 ? x->strides[own] : 0;
    return view;
}

static void plan_values(iso_draw_plan *plan, const iso_tensor *y, const iso_source *source,
                        const iso_draw_call *call)
{
    iso_tensor views[DRAW_PARAMETERS] = {0};
    for (int k = 0; k < call->count; k++)
        if (plan->parameters[k].is_array)
            views[k] = call->parameters[k];
    plan_draw(plan, y, source, views);
    if (!plan->parameters[2].is_array && !plan->parameters[3].is_array)
        return;
    const iso_tensor lower = expanded(views + 2, y);
    plan->cuts = iso_layout_by_index(2, (const iso_tensor *[]){&lower, views + 3}, ISO_ALL_AXES);
}

static void plan_choice(iso_draw_job *job, const iso_tensor *y, const iso_source *source,
                        const iso_tensor *p)
{
    iso_weights_plan *weights = &job->weights;
    iso_tensor sums[2] = {sums_of(p)};
    sums->data = weights->sums;
    const int last = --sums->ndim;
    iso_tensor rows = *sums;
    rows.data = p->data;
    for (int d = 0; d < last; d++)
        rows.strides[d] = p->strides[d];
    weights->rows = iso_layout_by_index(1, (const iso_tensor *[]){&rows}, ISO_ALL_AXES);
    weights->dtype = p->dtype;
    weights->length = job->draw.length = p->shape[last];
    weights->stride = p->strides[last];
    weights->unit = (double)(UINT64_C(1) << (63 - bit_length((uint64_t)weights->length)));
    plan_draw(&job->draw, y, source, sums);
}

/* The swaps are drawn for whole rows. */
static void plan_permutation(iso_draw_job *job, const iso_tensor *y, const iso_source *source)
{
    iso_shuffle_plan *plan = &job->shuffle;
    const int last = y->ndim - 1;
    iso_tensor swaps = *y;
    swaps.shape[last] = job->draw.length = whole_length(y, source);
    swaps = iso_tensor_dense(plan->swaps, y->device, ISO_U32, y->ndim, swaps.shape);
    plan->layout = iso_layout_by_index(2, (const iso_tensor *[]){y, &swaps}, ISO_ALL_AXES);
    plan->first = source->shard ? source->shard->offset[last] : 0;
    plan->rows = iso_element_count(y) / y->shape[last];
    plan->dtype = y->dtype;
    plan->length = (uint32_t)job->draw.length;
    if (iso_source_engine(source) != ISO_PHILOX)
        return;
    const iso_tensor steps[2] = {iso_tensor_dense(NULL, y->device, ISO_U32, 1, &job->draw.length)};
    plan_draw(&job->draw, &swaps, source, steps);
    job->draw.base.first -= plan->first;
    job->draw.dtype = ISO_U32;
}

/* ---- Running ---- */

/* torch-cpu takes a word for each step but the last. */
static iso_status draw_twister_words(iso_stream *stream, const iso_rng *rng, uint32_t *words,
                                     int64_t count)
{
    iso_random_plan plan = {.cell = rng->cell,
                            .distribution = {FORMULA_torch_integers, .dtype = ISO_U32}};
    const iso_tensor view = iso_tensor_dense(words, stream->device, ISO_U32, 1, &count);
    if (words)
        plan.layout = iso_layout_by_index(2, (const iso_tensor *[]){&view, &view}, ISO_ALL_AXES);
    return count ? iso_draw_torch(stream, rng, &plan, count) : ISO_OK;
}

static iso_status run_in(iso_stream *stream, iso_draw_job *job, char *scratch, const iso_tensor *y,
                         const iso_source *source, const iso_draw_call *call, int64_t whole)
{
    const iso_engine engine = iso_source_engine(source);
    const iso_random_backend *backend = ISO_BACKEND(iso_random_backend, stream->device);
    lay_out_scratch(job, scratch, y, source, engine, call);
    if (iso_element_count(y) && call->dist == ISO_DIST_PERMUTATION)
        plan_permutation(job, y, source);
    else if (iso_element_count(y) && call->dist == ISO_DIST_CHOICE)
        plan_choice(job, y, source, call->parameters);
    else if (iso_element_count(y))
        plan_values(&job->draw, y, source, call);
    ISO_TRY(backend->load_job(stream, job));
    if (source->is_keyed)
        return backend->run_job(stream, job);
    if (engine == ISO_TORCH_CPU) {
        job->shuffle.method = ISO_SWAP_WORDS;
        ISO_TRY(draw_twister_words(stream, source->rng, job->shuffle.swaps, whole - 1));
        return backend->run_job(stream, job);
    }
    const iso_dtype drawn = call->dist == ISO_DIST_PERMUTATION ? ISO_U32 : y->dtype;
    int64_t skip = ((whole - 1) >> iso_position_bits(call->dist, drawn)) + 1;
    if (engine == ISO_TORCH_CUDA) { /* its keys, and then a word for each index */
        const int64_t threads =
            min_i64(round_up(whole, TORCH_BLOCK), (int64_t)source->rng->setting);
        job->shuffle.method = ISO_SORT_KEYS;
        job->shuffle.threads = (uint32_t)threads;
        skip = 4 * ceil_div(whole, 2 * threads) + round_up(whole, 4);
    }
    job->draw.base.cell = source->rng->cell;
    job->draw.base.advance = iso_engine_skip(engine, (uint64_t)skip);
    return backend->run_job(stream, job);
}

/* On a GPU, every draw locks its generator before it holds its stream. On the CPU that lock delays
 * fork, so a program's allocator may not run within it. */
iso_status iso_run_job(iso_stream *stream, iso_draw_job *job, const iso_tensor *y,
                       const iso_source *source, const iso_draw_call *call, int64_t whole)
{
    size_t bytes = 0;
    ISO_TRY(iso_job_scratch(y, source, iso_source_engine(source), call, &bytes));
    iso_rng *outer = stream->device.kind != ISO_CPU ? source->rng : NULL;
    iso_rng *inner = outer ? NULL : source->rng;
    if (outer)
        iso_rng_lock(outer);
    iso_hold hold;
    iso_status status = iso_hold_begin(&hold, stream, bytes);
    if (status == ISO_OK) {
        if (inner)
            iso_rng_lock(inner);
        status = run_in(stream, job, hold.scratch, y, source, call, whole);
        status = iso_hold_end(&hold, inner ? iso_rng_unlock(inner, status) : status);
    }
    return outer ? iso_rng_unlock(outer, status) : status;
}
