/* The draws that have recipes: raw words, uniforms, normals, integers and masks, whose parameters
 * are numbers. */
#include "ops/random/random.h"

#include "lanes/host.h"

#include "ops/random/formulas/distributions.h"
#include "ops/random/generator.h"
#include "ops/random/torch.h"
#include "ops/random/xorwow.h"
#include "runtime/layout.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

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

iso_status iso_draw_recipe(iso_stream *stream, const iso_tensor *y, const iso_source *source,
                           iso_request *request)
{
    ISO_TRY(iso_check_source(stream, y, source, &request->count));
    const iso_engine engine = iso_source_engine(source);
    iso_random_plan plan = {0};
    ISO_TRY(iso_prepare_distribution(&plan.distribution, engine, y->dtype, request));
    if (!request->count && engine != ISO_JAX) /* which splits its key even for an empty draw */
        return ISO_OK;
    if (iso_element_count(y)) {
        const iso_tensor indices = iso_place(&plan, y, source);
        plan.layout = iso_layout_by_index(2, (const iso_tensor *[]){y, &indices}, ISO_ALL_AXES);
    }
    if (source->is_keyed)
        return ISO_BACKEND(iso_random_backend, stream->device)->draw(stream, &plan);
    iso_rng *rng = source->rng;
    plan.cell = rng->cell;
    iso_rng_lock(rng);
    return iso_rng_unlock(rng, run_whole(stream, rng, &plan, request->count));
}

static iso_status draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                       const iso_shard *shard, iso_request *request)
{
    return iso_draw_recipe(stream, y, &(iso_source){.rng = rng, .shard = shard}, request);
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
