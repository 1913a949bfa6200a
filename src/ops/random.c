/* Drawing: checks a distribution's parameters and rounds them to the dtype. */
#include "ops/generator.h"
#include "runtime/fpmode.h"
#include "runtime/layout.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

#include <float.h>
#include <math.h>

/* No normal lies further out: its radius is at most sqrt(-2 ln 2^-33) = 6.77. */
#define NORMAL_REACH 7

typedef iso_status prepare_function(iso_distribution *d, const double *parameters);

ISO_OPAQUE static iso_status prepare_uniform(iso_distribution *d, const double *parameters)
{
    const double low = parameters[0];
    const double high = parameters[1];
    if (!(fabs(low) <= FLT_MAX && fabs(high) <= FLT_MAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "low is %g and high is %g; float32 holds finite bounds up to +-%g", low,
                        high, FLT_MAX);
    if (low > high)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "low is %.17g, above high, %.17g", low, high);
    *d = (iso_distribution){.kind = ISO_UNIFORM, .shift = (float)low, .unit = 1, .top = INFINITY};
    if (low == high)
        return ISO_OK;

    /* The values lie in [low, high) whether a user compares in float or in double. */
    if (d->shift < low)
        d->shift = nextafterf(d->shift, INFINITY);
    d->top = nextafterf((float)high, -INFINITY);
    if (d->top < d->shift)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "low is %.17g and high is %.17g; float32 cannot tell them apart", low,
                        high);
    if (d->top == 0) /* the one zero for which every device's minimum agrees */
        d->top = -0.0F;
    const double span = (double)(float)high - d->shift;
    /* The 2^-24 goes into the scale, unless that would leave it subnormal. */
    const bool tiny = span < 0x1p24 * FLT_MIN;
    d->scale = (float)(tiny ? span : span * 0x1p-24);
    d->unit = tiny ? 0x1p-24F : 1;
    return ISO_OK;
}

ISO_OPAQUE static iso_status prepare_normal(iso_distribution *d, const double *parameters)
{
    const double mean = parameters[0];
    const double std = parameters[1];
    if (!(std >= 0))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "std is %g; it must be 0 or more", std);
    if (!(fabs(mean) + NORMAL_REACH * std <= FLT_MAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "mean is %g and std is %g; float32 needs |mean| + %d std within %g", mean,
                        std, NORMAL_REACH, FLT_MAX);
    *d = (iso_distribution){
        .kind = ISO_NORMAL, .scale = (float)std, .shift = (float)mean, .unit = 1};
    return ISO_OK;
}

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

static void place(iso_random_plan *plan, const iso_tensor *y, const iso_shard *shard)
{
    const iso_tensor whole =
        iso_tensor_dense(NULL, y->device, y->dtype, y->ndim, shard ? shard->shape : y->shape);
    for (int d = 0; shard && d < y->ndim; d++)
        plan->first += shard->offset[d] * whole.strides[d];
    plan->layout = iso_layout_by_index(y, &whole);
    plan->run = 1;
    for (int d = 0; d < plan->layout.ndim && plan->layout.dims[d].x == plan->run; d++)
        plan->run *= plan->layout.dims[d].size;
}

static iso_status draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                       const iso_shard *shard, prepare_function *prepare, const double *parameters)
{
    ISO_TRY(iso_check_generator(stream, rng));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_dtype("y", y, ISO_F32));
    ISO_TRY(iso_check_output("y", y));
    int64_t whole = iso_element_count(y);
    if (shard)
        ISO_TRY(check_shard(y, shard, &whole));
    iso_random_plan plan = {.state = rng->state, .blocks = ((uint64_t)whole + 3) / 4};
    const iso_fpmode saved = iso_fpmode_standard();
    const iso_status status = prepare(&plan.distribution, parameters);
    iso_fpmode_set(saved);
    if (status != ISO_OK || !whole)
        return status;
    if (!iso_element_count(y))
        return iso_rng_advance(stream, rng, plan.blocks, NULL);
    place(&plan, y, shard);
    return stream->backend->random(stream, &plan);
}

iso_status iso_random_uniform(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double low,
                              double high, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard, prepare_uniform, (double[]){low, high});
}

iso_status iso_random_normal(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double mean,
                             double std, const iso_shard *shard)
{
    iso_begin(__func__);
    return draw(stream, y, rng, shard, prepare_normal, (double[]){mean, std});
}

iso_status iso_random_workspace_size(const iso_rng *rng, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(rng);
    ISO_REQUIRE(bytes);
    *bytes = rng->backend->random_workspace;
    return ISO_OK;
}
