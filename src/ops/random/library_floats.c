/* The parameters of floats, rounded as each library rounds them. */
#include "ops/random/distribution_floats.h"
#include "ops/random/engine.h"

#include "lanes/host.h"

#include "math/float_format.h"
#include "ops/random/formulas/cuts.h"
#include "ops/random/torch_plan.h"

/* The bounds and their difference, each rounded to `dtype`. */
static iso_status set_span(double *p, iso_engine engine, iso_dtype dtype, double low, double high)
{
    p[REAL_SHIFT] = round_nearest(dtype, low);
    p[REAL_SCALE] = round_nearest(dtype, round_nearest(dtype, high) - p[REAL_SHIFT]);
    if (p[REAL_SCALE] > format_of(dtype).max)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "low is %g and high is %g; %s needs %s to hold high - low", low, high,
                        iso_engine_name(engine), iso_dtype_name(dtype));
    return ISO_OK;
}

static iso_status prepare_uniform(iso_distribution *d, double *p, iso_engine engine, double low,
                                  double high)
{
    static const iso_formula formulas[] = {[ISO_TENSORFLOW] = FORMULA_tf_uniform,
                                           [ISO_TORCH_CUDA] = FORMULA_cuda_uniform,
                                           [ISO_TORCH_CPU] = FORMULA_twister_uniform,
                                           [ISO_JAX] = FORMULA_jax_uniform};
    if (iso_is_xorwow(engine))
        return low == 0 && high == 1
                   ? ISO_OK
                   : ISO_FAIL(
                         ISO_ERR_ARGUMENT,
                         "low is %g and high is %g; %s takes 0 and 1 alone, as its library does",
                         low, high, iso_engine_name(engine));
    ISO_TRY(iso_check_bounds(d->dtype, low, high));
    d->formula = formulas[engine];
    p[REAL_BOTTOM] = round_nearest(d->dtype, low);
    p[REAL_TOP] = round_nearest(d->dtype, high);
    return set_span(p, engine, engine == ISO_TORCH_CPU ? working_dtype(d->dtype) : d->dtype, low,
                    high);
}

static iso_status prepare_tf_normal(iso_distribution *d, double *p, const iso_request *r)
{
    const bool truncated = r->formula == FORMULA_truncated;
    if (truncated && !(r->low == -2 && r->high == 2))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the cuts are at %g and %g std; tensorflow cuts at -2 and 2 alone, and "
                        "philox anywhere",
                        r->low, r->high);
    const int reach = truncated ? 2 : normal_reach(d->dtype);
    ISO_TRY(iso_check_reach(d->dtype, r, -reach, reach));
    d->formula = truncated ? FORMULA_tf_truncated : FORMULA_tf_normal;
    p[REAL_SCALE] = round_nearest(d->dtype, r->std);
    p[REAL_SHIFT] = round_nearest(d->dtype, r->mean);
    return ISO_OK;
}

/* The dtype's next value above x, and its lowest for any x below that. */
static double next_above(iso_dtype dtype, double x)
{
    return fmax(round_toward(dtype, nextafter(x, INFINITY), ceil), -format_of(dtype).max);
}

/* erf(cut / sqrt(2)), with each step rounded to the dtype. But for bfloat16, XLA divides by
 * multiplying with the reciprocal. */
static double jax_mass(iso_dtype dtype, double cut)
{
    const double root = round_nearest(dtype, M_SQRT2);
    cut = fmin(fmax(cut, -16), 16);
    const double x = dtype == ISO_BF16 ? cut / root : cut * round_nearest(dtype, 1 / root);
    return central_mass(round_nearest(dtype, x) * M_SQRT2);
}

static iso_status prepare_jax_normal(iso_distribution *d, double *p, const iso_request *r)
{
    if (r->mean != 0 || r->std != 1)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "mean is %g and std is %g; jax takes 0 and 1 alone, as its library does",
                        r->mean, r->std);
    d->formula = FORMULA_jax_normal;
    set_bounds(p, -INFINITY, INFINITY);
    if (r->formula == FORMULA_normal)
        return set_span(p, ISO_JAX, d->dtype, next_above(d->dtype, -1), 1);
    const double low = round_nearest(d->dtype, r->low);
    const double high = round_nearest(d->dtype, r->high);
    set_bounds(p, next_above(d->dtype, low), -next_above(d->dtype, -high));
    if (!(low < high && p[REAL_BOTTOM] <= p[REAL_TOP]))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the cuts are at %.17g and %.17g; they must be numbers, the lower first, "
                        "with a value of %s between",
                        r->low, r->high, iso_dtype_name(d->dtype));
    return set_span(p, ISO_JAX, d->dtype, jax_mass(d->dtype, low), jax_mass(d->dtype, high));
}

iso_status iso_prepare_library_floats(iso_distribution *d, double *p, iso_engine engine,
                                      const iso_request *r)
{
    if (r->formula == FORMULA_uniform)
        return prepare_uniform(d, p, engine, r->low, r->high);
    if (engine == ISO_TENSORFLOW)
        return prepare_tf_normal(d, p, r);
    if (engine == ISO_JAX)
        return prepare_jax_normal(d, p, r);
    if (engine == ISO_TORCH_CUDA)
        d->formula = FORMULA_cuda_normal;
    if (engine == ISO_TORCH_CPU)
        d->formula =
            r->count < TWISTER_GROUP ? FORMULA_twister_scalar_normal : FORMULA_twister_normal;
    return iso_check_reach(d->dtype, r, -normal_reach(d->dtype), normal_reach(d->dtype));
}
