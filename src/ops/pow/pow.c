#include <isobit/pow.h>

#include "lanes/host.h"
#include "ops/pow/coefficients.h"
#include "runtime/fpmode.h"
#include "ops/pow/backend.h"
#include "runtime/tensor.h"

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

ISO_OPAQUE static void classify(iso_exponent *exponent, iso_dtype dtype, const double *c)
{
    if (dtype == ISO_F64) {
        exponent->f64 = describe(*c, &float64);
        for (size_t i = 0; i < ISO_COUNT(exponent->f64.series); i++)
            exponent->f64.series[i] = exponent->f64.high * pow_near_terms_f64[i];
        return;
    }
    const bool cube_root = fabs(*c) == (double)(float)(1.0 / 3);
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
