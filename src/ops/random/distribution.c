#include "ops/random/distribution.h"

#include "ops/random/distribution_floats.h"
#include "ops/random/engine.h"
#include "runtime/fpmode.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const distributions[] = {[FORMULA_bits] = "raw bits",
                                            [FORMULA_uniform] = "uniforms",
                                            [FORMULA_normal] = "normals",
                                            [FORMULA_truncated] = "truncated normals",
                                            [FORMULA_integers] = "integers in a range",
                                            [FORMULA_bernoulli] = "Bernoulli masks"};

/* The dtypes in which an engine draws a distribution, as a set of bits. */
static unsigned offered(iso_engine engine, iso_formula formula)
{
    const bool xorwow = iso_is_xorwow(engine);
    const bool torch = iso_is_torch(engine);
    switch (formula) {
    case FORMULA_bits:
        return xorwow  ? ISO_TYPE(I32) | ISO_TYPE(U32)
               : torch ? ISO_TYPE(I64) | ISO_TYPE(U64)
                       : ISO_WORD_TYPES;
    case FORMULA_truncated:
        return xorwow || torch ? 0 : ISO_FLOAT_TYPES;
    case FORMULA_integers:
        return xorwow ? 0 : engine == ISO_PHILOX ? ISO_INTEGER_TYPES : ISO_INDEX_TYPES;
    case FORMULA_bernoulli:
        return xorwow || engine == ISO_TENSORFLOW ? 0 : ISO_MASK_TYPES;
    default:
        return xorwow ? ISO_TYPE(F32) | ISO_TYPE(F64) : ISO_FLOAT_TYPES;
    }
}

iso_status iso_check_drawn_dtype(iso_engine engine, const char *values, unsigned dtypes,
                                 iso_dtype dtype)
{
    if (dtypes >> dtype & 1)
        return ISO_OK;
    char names[128] = "";
    for (iso_dtype each = 0; dtypes >> each; each++) {
        const size_t used = strlen(names);
        if (dtypes >> each & 1)
            snprintf(names + used, sizeof names - used, "%s%s",
                     !used                ? ""
                     : dtypes >> each > 1 ? ", "
                                          : " or ",
                     iso_dtype_name(each));
    }
    return ISO_FAIL(ISO_ERR_DTYPE, "y is %s; %s draws %s as %s", iso_dtype_name(dtype),
                    iso_engine_name(engine), values, names);
}

/* torch takes two words for a span from 2^28 on, even for int32. A span of 0 stands for 2^64. */
static void set_torch_range(iso_distribution *d, uint64_t low, uint64_t span)
{
    const bool one_word = span && span < 1 << 28;
    d->formula = one_word ? FORMULA_torch_integers : FORMULA_torch_long_integers;
    d->range = (iso_range){.span = span};
    if (span)
        d->range = (iso_range){low, span, .inverse = (one_word ? UINT32_MAX : UINT64_MAX) / span};
}

/* `all` has each bit of the dtype set. A span of 0 stands for the whole of it. */
static void set_jax_range(iso_distribution *d, uint64_t low, uint64_t span, uint64_t all)
{
    d->formula = FORMULA_jax_integers;
    d->range = (iso_range){.low = low};
    const uint64_t root = UINT64_C(1) << (all == UINT32_MAX ? 16 : 32);
    if (!span)
        return;
    const uint64_t weight = root % span;
    const uint64_t limit = (weight * weight & all) % span;
    d->range = (iso_range){
        low, span, limit, all / span, {(uint32_t)weight, (uint32_t)(weight * limit % span)}};
}

iso_text iso_integer_text(iso_integer value)
{
    iso_text text;
    snprintf(text.text, sizeof text.text, "%s%" PRIu64, value < 0 ? "-" : "",
             (uint64_t)(value < 0 ? -value : value));
    return text;
}

static iso_status prepare_integers(iso_distribution *d, iso_engine engine, iso_dtype dtype,
                                   iso_integer min, iso_integer max)
{
    if (engine == ISO_JAX && min > max)
        max = min;
    if (min > max)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the range is empty: min is %s, above max, %s",
                        iso_integer_text(min).text, iso_integer_text(max).text);
    const iso_integer least = iso_least_integer(dtype);
    const iso_integer greatest = iso_greatest_integer(dtype);
    if (min < least || max > greatest)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the range is %s to %s; %s holds %s to %s",
                        iso_integer_text(min).text, iso_integer_text(max).text,
                        iso_dtype_name(dtype), iso_integer_text(least).text,
                        iso_integer_text(greatest).text);
    const uint64_t all = d->dtype == ISO_U64 ? UINT64_MAX : UINT32_MAX;
    const uint64_t span = ((uint64_t)max - (uint64_t)min + 1) & all;
    if (iso_is_torch(engine)) {
        set_torch_range(d, (uint64_t)min, (uint64_t)max - (uint64_t)min + 1);
    } else if (engine == ISO_JAX) {
        set_jax_range(d, (uint64_t)min, span, all);
    } else if (!span) {
        d->formula = FORMULA_bits;
    } else {
        d->range = (iso_range){(uint64_t)min, span, (all - span + 1) % span, .inverse = all / span};
        if (engine == ISO_TENSORFLOW)
            d->formula = FORMULA_tf_integers;
        else if (d->dtype == ISO_U64 && span <= UINT32_MAX)
            d->formula = FORMULA_short_integers;
    }
    return ISO_OK;
}

ISO_OPAQUE static iso_status prepare_bernoulli(iso_distribution *d, iso_engine engine,
                                               const double *p)
{
    if (!(*p >= 0 && *p <= 1))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "p is %.17g; it must be from 0 to 1", *p);
    /* The libraries ask whether one of their uniforms is below p. */
    if (engine == ISO_TORCH_CUDA) {
        d->formula = FORMULA_cuda_bernoulli;
        d->f32[REAL_TOP] = (float)*p;
    } else if (engine == ISO_TORCH_CPU) {
        d->formula = FORMULA_twister_bernoulli;
        d->f64[REAL_TOP] = *p;
    } else if (engine == ISO_JAX) {
        d->formula = FORMULA_jax_bernoulli;
        d->p.digit = (uint32_t)ceilf((float)*p * 0x1p23F);
    } else {
        d->p = iso_probability_of(*p);
    }
    return ISO_OK;
}

ISO_OPAQUE static iso_status prepare_floats(iso_distribution *d, iso_engine engine,
                                            const iso_request *request)
{
    double p[REAL_PARAMETERS] = {
        [REAL_SCALE] = request->std, [REAL_SHIFT] = request->mean, [REAL_UNIT] = 1};
    ISO_TRY(engine == ISO_PHILOX ? iso_prepare_philox_floats(d, p, request)
                                 : iso_prepare_library_floats(d, p, engine, request));
    for (int i = 0; i < REAL_PARAMETERS; i++) {
        if (d->dtype == ISO_F64 || d->formula == FORMULA_twister_scalar_normal)
            d->f64[i] = p[i];
        else
            d->f32[i] = (float)p[i];
    }
    return ISO_OK;
}

iso_status iso_prepare_distribution(iso_distribution *d, iso_engine engine, iso_dtype dtype,
                                    const iso_request *request)
{
    const unsigned dtypes = offered(engine, request->formula);
    const char *values = distributions[request->formula];
    if (!dtypes)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has no %s, as its library has none; philox has",
                        iso_engine_name(engine), values);
    ISO_TRY(iso_check_drawn_dtype(engine, values, dtypes, dtype));
    *d = (iso_distribution){.formula = request->formula,
                            .dtype =
                                iso_is_float(dtype) ? dtype : iso_unsigned_of(dtype_bytes(dtype))};
    if (d->formula == FORMULA_bits) {
        if (iso_is_torch(engine))
            set_torch_range(d, 0, 0);
        else if (engine == ISO_JAX)
            d->formula = FORMULA_jax_bits;
        return ISO_OK;
    }
    if (d->formula == FORMULA_integers)
        return prepare_integers(d, engine, dtype, request->min, request->max);
    const iso_fpmode saved = iso_fpmode_standard();
    const iso_status status = d->formula == FORMULA_bernoulli
                                  ? prepare_bernoulli(d, engine, &request->p)
                                  : prepare_floats(d, engine, request);
    iso_fpmode_set(saved);
    return status;
}
