/* The draws of iso_dist. */
#include "ops/random/job.h"
#include "ops/random/random.h"
#include "runtime/tensor.h"

static iso_status draw(iso_stream *stream, const iso_tensor *y, const iso_source *source,
                       const iso_draw_call *call)
{
    int64_t whole = 0;
    ISO_TRY(iso_check_source(stream, y, source, &whole));
    ISO_TRY(iso_check_call(stream, y, iso_source_engine(source), call));
    ISO_TRY(iso_check_lengths(y, source, iso_source_engine(source), call));
    iso_draw_job job = {0};
    iso_request request;
    ISO_TRY(iso_read_parameters(&job.draw, &request, y, call));
    if (!job.draw.dist)
        return iso_draw_recipe(stream, y, source, &request);
    return whole ? iso_run_job(stream, &job, y, source, call, whole) : ISO_OK;
}

iso_status iso_random_draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng, iso_dist dist,
                           const iso_tensor *parameters, int count, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, &(iso_source){.rng = rng, .shard = shard},
                &(iso_draw_call){dist, parameters, count});
}

iso_status iso_random_keyed_draw(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                                 const iso_tensor *positions, iso_dist dist,
                                 const iso_tensor *parameters, int count)
{
    iso_begin(__func__);
    return draw(stream, y, &(iso_source){true, .keys = keys, positions},
                &(iso_draw_call){dist, parameters, count});
}

iso_status iso_random_draw_workspace_size(iso_stream *stream, const iso_tensor *y, iso_dist dist,
                                          const iso_tensor *parameters, int count,
                                          const iso_shard *shard, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    ISO_REQUIRE(bytes);
    const iso_source source = {.shard = shard};
    const iso_draw_call call = {dist, parameters, count};
    int64_t whole = 0;
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_shard(y, shard, &whole));
    ISO_TRY(iso_check_call(stream, y, ISO_PHILOX, &call));
    ISO_TRY(iso_check_lengths(y, &source, ISO_PHILOX, &call));
    size_t own = 0;
    size_t sorted = 0;
    ISO_TRY(iso_job_scratch(y, &source, ISO_PHILOX, &call, &own));
    if (dist == ISO_DIST_PERMUTATION && whole <= ISO_MOST_SORTED &&
        whole == (shard ? shard->shape : y->shape)[y->ndim - 1])
        ISO_TRY(iso_job_scratch(y, &source, ISO_TORCH_CUDA, &call, &sorted));
    *bytes = own > sorted ? own : sorted;
    return ISO_OK;
}

/* ---- With numbers ---- */

static iso_status draw_with(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                            const iso_shard *shard, iso_dist dist, int count, double *numbers)
{
    const iso_tensor parameters[] = {{.data = numbers, .dtype = ISO_F64},
                                     {.data = numbers + 1, .dtype = ISO_F64}};
    return draw(stream, y, &(iso_source){.rng = rng, .shard = shard},
                &(iso_draw_call){dist, parameters, count});
}

iso_status iso_random_exponential(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                  double scale, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw_with(stream, y, rng, shard, ISO_DIST_EXPONENTIAL, 1, &scale);
}

iso_status iso_random_lognormal(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double mean,
                                double sigma, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw_with(stream, y, rng, shard, ISO_DIST_LOGNORMAL, 2, (double[]){mean, sigma});
}

iso_status iso_random_gamma(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double alpha,
                            double scale, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw_with(stream, y, rng, shard, ISO_DIST_GAMMA, 2, (double[]){alpha, scale});
}

iso_status iso_random_beta(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double a,
                           double b, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw_with(stream, y, rng, shard, ISO_DIST_BETA, 2, (double[]){a, b});
}

iso_status iso_random_poisson(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double lam,
                              const iso_shard *shard)
{
    iso_begin(__func__);
    return draw_with(stream, y, rng, shard, ISO_DIST_POISSON, 1, &lam);
}

iso_status iso_random_binomial(iso_stream *stream, const iso_tensor *y, iso_rng *rng, int64_t n,
                               double p, const iso_shard *shard)
{
    iso_begin(__func__);
    const iso_tensor parameters[] = {{.data = &n, .dtype = ISO_I64},
                                     {.data = &p, .dtype = ISO_F64}};
    return draw(stream, y, &(iso_source){.rng = rng, .shard = shard},
                &(iso_draw_call){ISO_DIST_BINOMIAL, parameters, 2});
}

iso_status iso_random_permutation(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                  const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, &(iso_source){.rng = rng, .shard = shard},
                &(iso_draw_call){ISO_DIST_PERMUTATION, NULL, 0});
}

iso_status iso_random_choice(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                             const iso_tensor *p, const iso_shard *shard)
{
    iso_begin(__func__);
    ISO_REQUIRE(p);
    return draw(stream, y, &(iso_source){.rng = rng, .shard = shard},
                &(iso_draw_call){ISO_DIST_CHOICE, p, 1});
}
