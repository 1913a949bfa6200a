#include <isobit/pow.h>

#include "lanes/host.h"
#include "ops/pow/coefficients.h"
#include "runtime/fpmode.h"
#include "ops/pow/backend.h"
#include "runtime/tensor.h"

#include <float.h>
#include <math.h>

/* The type that a power is worked out in. */
typedef struct format {
    int fraction_bits, bias;
    int reach;         /* of ops/pow/algebraic.h, in octaves; a multiple of 12 */
    double saturating; /* from this exponent on, any base but +-1 overflows or underflows */
} format;

static const format float32 = {23, 127, 96, 0x1p40};
static const format float64 = {52, 1023, 960, 0x1p70};

static iso_pow_method method_for(double c)
{
    static const double exponents[] = {[POW_ZERO] = 0,
                                       [POW_NAN] = NAN,
                                       [POW_ONE] = 1,
                                       [POW_SQUARE] = 2,
                                       [POW_RECIPROCAL] = -1,
                                       [POW_ROOT] = 0.5,
                                       [POW_CUBE] = 3,
                                       [POW_FOURTH] = 4,
                                       [POW_MINUS_2] = -2,
                                       [POW_MINUS_3] = -3,
                                       [POW_MINUS_4] = -4,
                                       [POW_INVERSE_ROOT] = -0.5,
                                       [POW_CUBE_ROOT] = 1.0 / 3,
                                       [POW_INVERSE_CUBE_ROOT] = -1.0 / 3};
    for (size_t method = 0; method < ISO_COUNT(exponents); method++)
        if (c == exponents[method])
            return (iso_pow_method)method;
    return isnan(c) ? POW_NAN : fabs(c) <= POW_NEAR_LIMIT ? POW_NEAR : POW_FAR;
}

/* How many octaves' worth a base's bits may lie from those of 1, while it and its power are
 * normal. At a distance of d, |log2 x| is at most 1.45 d, and at most d + 0.09. */
static double general_distance(double c, const format *f)
{
    const double log_limit = (f->bias - 2) / fmax(fabs(c), 0.5);
    return fmin(f->bias - 1, fmax(log_limit / 1.45, log_limit - 0.09));
}

/* All but the series. Fields of bits are in the format's, and numbers are not yet rounded to it. */
static iso_exponent_f64 describe(double c, const format *f)
{
    iso_exponent_f64 e = {.method = method_for(c)};
    if (e.method < POW_CUBE)
        return e;
    const uint64_t one = (uint64_t)f->bias << f->fraction_bits;
    const uint64_t sign = (uint64_t)(2 * f->bias + 2) << f->fraction_bits;
    const bool cube_root = fabs(c) == 1.0 / 3;
    const bool integer = c == trunc(c);
    e.base_mask = integer || cube_root ? ~sign : UINT64_MAX;
    e.sign_mask = (integer && c / 2 != trunc(c / 2)) || cube_root ? sign : 0;
    e.at_zero = c > 0 ? 0 : sign - (UINT64_C(1) << f->fraction_bits);
    e.high = copysign(fmin(fabs(c), f->saturating), c);

    double octaves = general_distance(e.high, f);
    if (e.method < POW_NEAR) {
        octaves = f->reach / fmax(fabs(c), 1);
        e.most = ldexp(1, (int)octaves);
        e.least = 1 / e.most;
        e.at_most = ldexp(1, (int)round(octaves * c));
        e.at_least = 1 / e.at_most;
    }
    const uint64_t distance = (uint64_t)ldexp(octaves, f->fraction_bits);
    e.ordinary_first = one - distance;
    e.ordinary_span = 2 * distance;
    return e;
}

static bool is_cube_root(iso_dtype dtype, double c)
{
    return fabs(c) == 1.0 / 3 || (dtype != ISO_F64 && fabs(c) == (double)(float)(1.0 / 3));
}

ISO_OPAQUE static void classify(iso_exponent *exponent, iso_dtype dtype, const double *c)
{
    if (dtype == ISO_F64) {
        exponent->f64 = describe(*c, &float64);
        for (size_t i = 0; i < ISO_COUNT(exponent->f64.series); i++)
            exponent->f64.series[i] = exponent->f64.high * pow_near_terms_f64[i];
        return;
    }
    const bool cube_root = is_cube_root(dtype, *c);
    const iso_exponent_f64 e = describe(cube_root ? copysign(1.0 / 3, *c) : *c, &float32);
    exponent->f32 = (iso_exponent_f32){.method = e.method,
                                       .base_mask = (uint32_t)e.base_mask,
                                       .sign_mask = (uint32_t)e.sign_mask,
                                       .ordinary_first = (uint32_t)e.ordinary_first,
                                       .ordinary_span = (uint32_t)e.ordinary_span,
                                       .at_zero = (uint32_t)e.at_zero,
                                       .high = (float)e.high,
                                       .low = (float)(e.high - (float)e.high),
                                       .least = (float)e.least,
                                       .most = (float)e.most,
                                       .at_least = (float)e.at_least,
                                       .at_most = (float)e.at_most};
    for (size_t i = 0; i < ISO_COUNT(exponent->f32.series); i++)
        exponent->f32.series[i] = (float)(e.high * pow_near_short_terms[i]);
}

iso_status iso_powc(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, double exponent)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_real_float("x", x));
    ISO_TRY(iso_check_dtype("y", y, x->dtype));
    ISO_TRY(iso_check_same_shape(y, x));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    if (!iso_element_count(y))
        return ISO_OK;
    const iso_map map = iso_map_plan(x->dtype, 2, (const iso_tensor *[]){y, x});
    iso_exponent classified = {0};
    const iso_fpmode saved = iso_fpmode_standard();
    classify(&classified, x->dtype, &exponent);
    iso_fpmode_set(saved);
    return ISO_BACKEND(iso_pow_backend, stream->device)->run(stream, &map, &classified);
}

enum { MOST_ORDER = 1024 };

static void classify_wide(iso_slope_rest *rest, iso_dtype dtype, double k, double p)
{
    int octaves = 0;
    if (dtype == ISO_F64 && isfinite(k))
        frexp(k, &octaves);
    const int quarter = (int)floor(octaves / 4.0);
    rest->wide_factor = ldexp(k, -4 * quarter);
    rest->scale = ldexp(1, quarter);
    iso_exponent power = {0};
    classify(&power, ISO_F64, &(double){dtype == ISO_F64 ? p / 4 : p});
    rest->wide_power = power.f64;
}

ISO_OPAQUE static void classify_slope(iso_slope *slope, iso_dtype dtype, const double *exponent,
                                      int order)
{
    const bool cube_root = is_cube_root(dtype, *exponent);
    const double c = cube_root ? copysign(1.0 / 3, *exponent) : *exponent;
    double k = 1;
    for (int i = 0; i < order && k != 0; i++)
        k *= c - i;
    double p = c - order;
    iso_slope_rest *rest = &slope->rest;
    rest->result_mask = k != 0 ? UINT64_MAX : 0;
    if (k == 0) { /* any quick formula will do */
        k = 1;
        p = 0;
    }

    const int bits = 8 * dtype_bytes(dtype);
    const uint64_t signs = UINT64_MAX / (UINT64_MAX >> (64 - bits)) << (bits - 1);
    const bool hides_parity = cube_root || fabs(c) >= 0x1p53; /* all such doubles are even */
    rest->base_mask = hides_parity ? ~signs : UINT64_MAX;
    rest->sign_mask = hides_parity && cube_root != order % 2 ? signs : 0;
    if (dtype == ISO_F64)
        rest->factor.f64 = isnormal(k) ? k : NAN;
    else
        rest->factor.f32 = fabs(k) >= FLT_MIN && isfinite((float)k) ? (float)k : NAN;
    classify(&slope->power, dtype, &p);
    classify_wide(rest, dtype, k, p);
}

iso_status iso_powc_gradient(iso_stream *stream, const iso_tensor *dx, const iso_tensor *dy,
                             const iso_tensor *x, double exponent, int order)
{
    iso_begin(__func__);
    const iso_tensor *const views[] = {dx, x, dy};
    ISO_TRY(iso_check_view(stream, "dx", dx));
    ISO_TRY(iso_check_output("dx", dx));
    ISO_TRY(iso_check_map(stream, 3, views, (const char *[]){"x", "dy"}));
    ISO_TRY(iso_check_real_float("x", x));
    ISO_TRY(iso_check_dtype("dy", dy, x->dtype));
    ISO_TRY(iso_check_dtype("dx", dx, x->dtype));
    if (order < 0 || order > MOST_ORDER)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "order is %d; it must be from 0 to %d", order,
                        MOST_ORDER);
    if (!iso_element_count(dx))
        return ISO_OK;
    const iso_map map = iso_map_plan(x->dtype, 3, views);
    iso_slope slope = {0};
    const iso_fpmode saved = iso_fpmode_standard();
    classify_slope(&slope, x->dtype, &exponent, order);
    iso_fpmode_set(saved);
    return ISO_BACKEND(iso_pow_backend, stream->device)->gradient(stream, &map, &slope);
}
