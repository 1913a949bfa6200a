/* Draws from a generator: which values of the whole the output gets, and how far the state moves.
 */
#include "lanes/host.h"

#include "ops/random/formulas/distributions.h"
#include "ops/random/distribution.h"
#include "ops/random/generator.h"
#include "ops/random/torch.h"
#include "ops/random/xorwow.h"
#include "runtime/layout.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

/* Gives the number of elements in the whole. */
static iso_status check_shard(const iso_tensor *y, const iso_shard *shard, int64_t *whole)
{
    if (shard->ndim != y->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the shard has %d dimensions but y has shape %s",
                        shard->ndim, iso_shape_text(y).text);
    bool overflow = false;
    bool empty = false;
    *whole = 1;
    for (int d = 0; d < y->ndim; d++) {
        if (shard->offset[d] < 0 || shard->shape[d] < y->shape[d] ||
            shard->offset[d] > shard->shape[d] - y->shape[d])
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "a shard of shape %s at offset %s does not lie within %s",
                            iso_shape_text(y).text, iso_list_text(y->ndim, shard->offset).text,
                            iso_list_text(y->ndim, shard->shape).text);
        overflow |= __builtin_mul_overflow(*whole, shard->shape[d], whole);
        empty |= shard->shape[d] == 0;
    }
    if (overflow && !empty)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the whole has shape %s; its size overflows the limit of 2^63 - 1",
                        iso_list_text(y->ndim, shard->shape).text);
    return ISO_OK;
}

/* For a y that is not empty. */
static void place(iso_random_plan *plan, const iso_tensor *y, const iso_shard *shard)
{
    const iso_tensor whole =
        iso_tensor_dense(NULL, y->device, y->dtype, y->ndim, shard ? shard->shape : y->shape);
    for (int d = 0; shard && d < y->ndim; d++)
        plan->first += shard->offset[d] * whole.strides[d];
    plan->layout = iso_layout_by_index(2, (const iso_tensor *[]){y, &whole}, ISO_ALL_AXES);
}

static iso_status run_whole(iso_stream *stream, const iso_rng *rng, iso_random_plan *plan,
                            int64_t whole)
{
    if (iso_is_torch(rng->engine))
        return iso_draw_torch(stream, rng, plan, whole);
    if (iso_is_xorwow(rng->engine))
        return iso_draw_xorwow(stream, rng, plan, whole);
    /* A skip counts philox's blocks, and tensorflow's values. */
    const uint64_t step =
        rng->engine == ISO_PHILOX ? (uint64_t)block_values(plan->distribution.dtype) : 1;
    if (rng->engine == ISO_JAX)
        plan->advance.move = rng->setting ? ISO_ADVANCE : ISO_SPLIT;
    else
        plan->advance = iso_engine_skip(rng->engine, ((uint64_t)whole + step - 1) / step);
    return plan->layout.count ? rng->backend->draw(stream, plan)
                              : rng->backend->change(stream, plan->cell, plan->advance, NULL);
}

static iso_status draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                       const iso_shard *shard, iso_request *request)
{
    ISO_TRY(iso_check_generator(stream, rng));
    ISO_TRY(iso_check_view(stream, "y", y));
    request->count = iso_element_count(y);
    if (shard)
        ISO_TRY(check_shard(y, shard, &request->count));
    iso_random_plan plan = {.cell = rng->cell};
    ISO_TRY(iso_prepare_distribution(&plan.distribution, rng->engine, y->dtype, request));
    ISO_TRY(iso_check_output("y", y));
    if (!request->count && rng->engine != ISO_JAX) /* which splits its key even for an empty draw */
        return ISO_OK;
    if (iso_element_count(y))
        place(&plan, y, shard);
    iso_rng_lock(rng);
    return iso_rng_unlock(rng, run_whole(stream, rng, &plan, request->count));
}

iso_status iso_random_bits(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                           const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard, &(iso_request){.formula = FORMULA_bits});
}

iso_status iso_random_uniform(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double low,
                              double high, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard,
                &(iso_request){.formula = FORMULA_uniform, .low = low, .high = high});
}

iso_status iso_random_normal(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double mean,
                             double std, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard,
                &(iso_request){.formula = FORMULA_normal, .mean = mean, .std = std});
}

iso_status iso_random_truncated_normal(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                       double mean, double std, double low, double high,
                                       const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(
        stream, y, rng, shard,
        &(iso_request){
            .formula = FORMULA_truncated, .mean = mean, .std = std, .low = low, .high = high});
}

iso_status iso_random_integers(iso_stream *stream, const iso_tensor *y, iso_rng *rng, int64_t min,
                               int64_t max, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard,
                &(iso_request){.formula = FORMULA_integers, .min = min, .max = max});
}

iso_status iso_random_bernoulli(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double p,
                                const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard, &(iso_request){.formula = FORMULA_bernoulli, .p = p});
}

iso_status iso_random_workspace_size(const iso_rng *rng, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(rng);
    ISO_REQUIRE(bytes);
    *bytes = rng->backend->workspace;
    return ISO_OK;
}
