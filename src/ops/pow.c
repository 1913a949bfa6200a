#include <isobit/pow.h>

#include "math/host.h"
#include "math/pow.h"
#include "runtime/fpmode.h"
#include "runtime/layout.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

#include <math.h>

/* From here on, any base but +-1 overflows or underflows: |log2 x| > 2^-24. */
#define SATURATING_EXPONENT 0x1p40

static iso_pow_method method_for(double c)
{
    if (isnan(c))
        return POW_NAN;
    if (c == 0)
        return POW_ZERO;
    if (c == 1)
        return POW_ONE;
    if (c == 2)
        return POW_SQUARE;
    if (c == -1)
        return POW_RECIPROCAL;
    if (c == 0.5)
        return POW_ROOT;
    return fabs(c) <= POW_NEAR_LIMIT ? POW_NEAR : POW_FAR;
}

/* How far a base's bits may lie from those of 1 while |c log2 x| <= 125. At a
 * distance d * 2^23, |log2 x| is at most 1.45 d, and at most d + 0.09. */
static uint32_t plain_distance(double c)
{
    const double log_limit = 125 / fmax(fabs(c), 0.5);
    return (uint32_t)(0x1p23 * fmin(126, fmax(log_limit / 1.45, log_limit - 0.09)));
}

ISO_OPAQUE static void classify(iso_exponent *e, const double *exponent)
{
    double c = *exponent;
    *e = (iso_exponent){.method = method_for(c)};
    if (e->method != POW_NEAR && e->method != POW_FAR)
        return;
    const bool cube_root = fabs(c) == 1.0 / 3 || fabs(c) == (double)(float)(1.0 / 3);
    const bool integer = c == trunc(c);
    const bool odd = integer && c / 2 != trunc(c / 2);
    e->base_mask = integer || cube_root ? ~F32_SIGN : ~0U;
    e->sign_mask = odd || cube_root ? F32_SIGN : 0;

    c = copysign(cube_root ? 1.0 / 3 : fmin(fabs(c), SATURATING_EXPONENT), c);
    e->high = (float)c; /* keeps c's sign even if it underflows */
    e->low = (float)(c - e->high);
    const double series[] = {POW_NEAR_0, POW_NEAR_1, POW_NEAR_2, POW_NEAR_3};
    for (size_t i = 0; i < ISO_COUNT(series); i++)
        e->series[i] = (float)(c * series[i]);
    const uint32_t distance = plain_distance(c);
    e->plain_first = F32_ONE - distance;
    e->plain_count = 2 * distance + 1;
}

iso_status iso_powc(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, double exponent)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_dtype("x", x, ISO_F32));
    ISO_TRY(iso_check_dtype("y", y, ISO_F32));
    ISO_TRY(iso_check_same_shape(y, x));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    if (!iso_element_count(y))
        return ISO_OK;
    iso_pow_plan plan = {.layout = iso_layout_by_memory(y, x, -1)};
    const iso_fpmode saved = iso_fpmode_standard();
    classify(&plan.exponent, &exponent);
    iso_fpmode_set(saved);
    return stream->backend->pow(stream, &plan);
}
