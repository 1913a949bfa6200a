#include "ops/distribution.h"

#include "ops/engine.h"
#include "runtime/fpmode.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define TYPE(name) (1U << ISO_##name)
#define WORDS (TYPE(I32) | TYPE(U32) | TYPE(I64) | TYPE(U64))
#define FLOATS (TYPE(F16) | TYPE(BF16) | TYPE(F32) | TYPE(F64))

/* The dtypes that philox, tensorflow and XORWOW have of each distribution. */
static const struct {
    const char *name;
    unsigned dtypes[3];
} offered[] = {
    [FORMULA_bits] = {"raw bits", {WORDS, WORDS, TYPE(I32) | TYPE(U32)}},
    [FORMULA_uniform] = {"uniforms", {FLOATS, FLOATS, TYPE(F32) | TYPE(F64)}},
    [FORMULA_normal] = {"normals", {FLOATS, FLOATS, TYPE(F32) | TYPE(F64)}},
    [FORMULA_truncated] = {"truncated normals", {FLOATS, FLOATS}},
    [FORMULA_integers] = {"integers in a range", {TYPE(I32) | TYPE(I64), TYPE(I32) | TYPE(I64)}},
    [FORMULA_bernoulli] = {"Bernoulli masks", {TYPE(BOOL) | TYPE(U8)}},
};

static iso_status check_offered(iso_engine engine, iso_formula formula, iso_dtype dtype)
{
    const unsigned dtypes = offered[formula].dtypes[iso_is_xorwow(engine) ? 2 : engine];
    if (!dtypes)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has no %s, as its library has none; philox has",
                        iso_engine_name(engine), offered[formula].name);
    if (dtypes >> dtype & 1)
        return ISO_OK;
    char names[64] = "";
    for (iso_dtype each = ISO_BOOL; iso_dtype_name(each); each++) {
        const size_t used = strlen(names);
        if (dtypes >> each & 1)
            snprintf(names + used, sizeof names - used, "%s%s",
                     !used                ? ""
                     : dtypes >> each > 1 ? ", "
                                          : " or ",
                     iso_dtype_name(each));
    }
    return ISO_FAIL(ISO_ERR_DTYPE, "y is %s; %s draws %s as %s", iso_dtype_name(dtype),
                    iso_engine_name(engine), offered[formula].name, names);
}

static iso_status prepare_integers(iso_distribution *d, iso_engine engine, int64_t min, int64_t max)
{
    if (min > max)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the range is empty: min is %" PRId64 ", above max, %" PRId64, min, max);
    if (d->dtype == ISO_U32 && (min < INT32_MIN || max > INT32_MAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the range is %" PRId64 " to %" PRId64 "; int32 holds %d to %d", min, max,
                        INT32_MIN, INT32_MAX);
    const uint64_t all = d->dtype == ISO_U32 ? UINT32_MAX : UINT64_MAX;
    const uint64_t span = ((uint64_t)max - (uint64_t)min + 1) & all;
    if (!span) {
        d->formula = FORMULA_bits;
        return ISO_OK;
    }
    d->range = (iso_range){(uint64_t)min, span, (all - span + 1) % span, all / span};
    if (engine == ISO_TENSORFLOW)
        d->formula = FORMULA_tf_integers;
    else if (d->dtype == ISO_U64 && span <= UINT32_MAX)
        d->formula = FORMULA_short_integers;
    return ISO_OK;
}

ISO_OPAQUE static iso_status prepare_bernoulli(iso_distribution *d, const double *p)
{
    if (!(*p >= 0 && *p <= 1))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "p is %.17g; it must be from 0 to 1", *p);
    d->range.limit = (uint64_t)rint(*p * 0x1p32);
    d->range.low = d->range.limit >> 32;
    return ISO_OK;
}

iso_status iso_prepare_distribution(iso_distribution *d, iso_engine engine, iso_dtype dtype,
                                    const iso_request *request)
{
    ISO_TRY(check_offered(engine, request->formula, dtype));
    const size_t bytes = iso_dtype_size(dtype);
    const iso_dtype as_unsigned = bytes == 1 ? ISO_U8 : bytes == 4 ? ISO_U32 : ISO_U64;
    *d = (iso_distribution){.formula = request->formula,
                            .dtype = FLOATS >> dtype & 1 ? dtype : as_unsigned};
    if (d->formula == FORMULA_bits)
        return ISO_OK;
    if (d->formula == FORMULA_integers)
        return prepare_integers(d, engine, request->min, request->max);
    const iso_fpmode saved = iso_fpmode_standard();
    const iso_status status = d->formula == FORMULA_bernoulli
                                  ? prepare_bernoulli(d, &request->p)
                                  : iso_prepare_floats(d, engine, request);
    iso_fpmode_set(saved);
    return status;
}
