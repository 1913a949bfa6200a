/* The parameters of philox's uniform, normal and truncated normal floats. */
#include "ops/random/distribution_floats.h"

#include "math/float_format.h"
#include "ops/random/normal_cdf.h"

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

/* line[0] + word * line[1] runs from `from` to `to`, half a step inside each. */
static void set_line(double *line, iso_dtype dtype, double from, double to)
{
    line[1] = (to - from) * (dtype == ISO_F64 ? 0x1p-64 : 0x1p-32);
    line[0] = from + 0.5 * line[1];
}

/* Sets what philox_truncated in formulas/floats.h takes, for the cuts a < b. */
static void set_cuts(double *p, iso_dtype dtype, double a, double b)
{
    /* So far out, every value rounds to the cut, which the bounds then supply. */
    a = fmin(fmax(a, -0x1p30), 0x1p30);
    b = fmin(fmax(b, -0x1p30), 0x1p30);
    /* So near 0 the density is flat, and the steps would underflow. */
    const int shortfall = -40 - ilogb(fmax(fabs(a), fabs(b)));
    if (shortfall > 0) {
        a = ldexp(a, shortfall);
        b = ldexp(b, shortfall);
        p[REAL_SCALE] = ldexp(p[REAL_SCALE], -shortfall);
    }
    const double below_b = iso_log_upper_mass(-b);
    const double above_a = iso_log_upper_mass(a);
    set_line(p + REAL_BELOW, dtype, iso_portable_exp(fmin(iso_log_upper_mass(-a) - below_b, 0)), 1);
    set_line(p + REAL_ABOVE, dtype, iso_portable_exp(fmin(iso_log_upper_mass(b) - above_a, 0)), 1);
    set_line(p + REAL_ERF, dtype, iso_central_mass(a), iso_central_mass(b));
    p[REAL_LOG] = -2 * (below_b + above_a + 2 * M_LN2);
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
