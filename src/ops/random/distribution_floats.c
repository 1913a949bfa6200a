/* The parameters of philox's uniform, normal and truncated normal floats. */
#include "ops/random/distribution_floats.h"

#include "lanes/host.h"

#include "math/float_format.h"
#include "ops/random/formulas/cuts.h"

static void set_constant(iso_distribution *d, double *p, double value)
{
    d->formula = FORMULA_uniform;
    p[REAL_SCALE] = 0;
    p[REAL_SHIFT] = value;
    set_bounds(p, -INFINITY, INFINITY);
}

iso_status iso_check_bounds(iso_dtype dtype, double low, double high)
{
    const double max = format_of(dtype).max;
    if (!(fabs(low) <= max && fabs(high) <= max))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "low is %g and high is %g; %s holds finite bounds up to +-%g", low, high,
                        iso_dtype_name(dtype), max);
    if (low > high)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "low is %.17g, above high, %.17g", low, high);
    return ISO_OK;
}

/* The values lie in [low, high) whether a user compares in the dtype or in double. */
static iso_status prepare_uniform(iso_distribution *d, double *p, double low, double high)
{
    if (low == high) {
        set_constant(d, p, low);
        return ISO_OK;
    }
    set_bounds(p, round_toward(d->dtype, low, ceil),
               round_toward(d->dtype, nextafter(round_nearest(d->dtype, high), -INFINITY), floor));
    if (p[REAL_TOP] < p[REAL_BOTTOM])
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "low is %.17g and high is %.17g; %s cannot tell them apart", low, high,
                        iso_dtype_name(d->dtype));
    const iso_dtype working = working_dtype(d->dtype);
    const float_format format = format_of(working);
    const double first = round_toward(working, low, ceil);
    const double end = round_nearest(working, high);
    const double unit = ldexp(1, -format.digits);
    const double span = end - first;
    /* The unit goes into the scale, unless that would leave it subnormal. */
    const bool tiny = span < ldexp(1, format.least_exponent + format.digits);
    p[REAL_SHIFT] = first;
    p[REAL_SCALE] = tiny ? span : isinf(span) ? end * unit - first * unit : span * unit;
    p[REAL_UNIT] = tiny ? unit : 1;
    return ISO_OK;
}

iso_status iso_check_reach(iso_dtype dtype, const iso_request *r, double least, double most)
{
    if (!(r->std >= 0))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "std is %g; it must be 0 or more", r->std);
    const double max = format_of(dtype).max;
    if (!(fabs(r->mean) <= max && r->std <= max && fma(least, r->std, r->mean) >= -max &&
          fma(most, r->std, r->mean) <= max))
        return ISO_FAIL(
            ISO_ERR_ARGUMENT,
            "mean is %g and std is %g; %s needs both, and the values from %g to %g std, "
            "within +-%g",
            r->mean, r->std, iso_dtype_name(dtype), least, most, max);
    return ISO_OK;
}

static iso_status prepare_truncated(iso_distribution *d, double *p, const iso_request *r)
{
    const double a = r->low;
    const double b = r->high;
    if (!(a <= b))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the cuts are at %.17g and %.17g std; they must be "
                        "numbers, the lower first",
                        a, b);
    const int reach = normal_reach(d->dtype);
    ISO_TRY(iso_check_reach(d->dtype, r, fmax(a, fmin(b, 0) - reach), fmin(b, fmax(a, 0) + reach)));
    if (a == b || r->std == 0) {
        set_constant(d, p, r->std == 0 ? r->mean : fma(a, r->std, r->mean));
        return ISO_OK;
    }
    const double max = format_of(d->dtype).max;
    const double low = fmax(fma(a, r->std, r->mean), -max);
    const double high = fmin(fma(b, r->std, r->mean), max);
    set_bounds(p, round_toward(d->dtype, low, ceil), round_toward(d->dtype, high, floor));
    if (p[REAL_TOP] < p[REAL_BOTTOM])
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the cuts are at %.17g and %.17g; %s has no value between", low, high,
                        iso_dtype_name(d->dtype));
    set_cuts(p, d->dtype, a, b);
    return ISO_OK;
}

iso_status iso_prepare_philox_floats(iso_distribution *d, double *p, const iso_request *r)
{
    if (r->formula == FORMULA_uniform) {
        ISO_TRY(iso_check_bounds(d->dtype, r->low, r->high));
        return prepare_uniform(d, p, r->low, r->high);
    }
    if (r->formula == FORMULA_truncated)
        return prepare_truncated(d, p, r);
    return iso_check_reach(d->dtype, r, -normal_reach(d->dtype), normal_reach(d->dtype));
}
