#include "ops/random/distribution.h"

#include "ops/random/distribution_floats.h"
#include "ops/random/engine.h"
#include "runtime/fpmode.h"

#include <stdio.h>
#include <string.h>

#define TYPE(name) (1U << ISO_##name)
#define WORDS (TYPE(I32) | TYPE(U32) | TYPE(I64) | TYPE(U64))
#define FLOATS (TYPE(F16) | TYPE(BF16) | TYPE(F32) | TYPE(F64))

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
        return xorwow ? TYPE(I32) | TYPE(U32) : torch ? TYPE(I64) | TYPE(U64) : WORDS;
    case FORMULA_truncated:
        return xorwow || torch ? 0 : FLOATS;
    case FORMULA_integers:
        return xorwow ? 0 : TYPE(I32) | TYPE(I64);
    case FORMULA_bernoulli:
        return engine == ISO_PHILOX ? TYPE(BOOL) | TYPE(U8) : 0;
    default:
        return xorwow ? TYPE(F32) | TYPE(F64) : FLOATS;
    }
}

static iso_status check_offered(iso_engine engine, iso_formula formula, iso_dtype dtype)
{
    const unsigned dtypes = offered(engine, formula);
    if (!dtypes && formula == FORMULA_bernoulli && (iso_is_torch(engine) || engine == ISO_JAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s does not reproduce its library's Bernoulli masks; philox has its own",
                        iso_engine_name(engine));
    if (!dtypes)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has no %s, as its library has none; philox has",
                        iso_engine_name(engine), distributions[formula]);
    if (dtypes >> dtype & 1)
        return ISO_OK;
    char names[64] = "";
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
                    iso_engine_name(engine), distributions[formula], names);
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

static iso_status prepare_integers(iso_distribution *d, iso_engine engine, int64_t min, int64_t max)
{
    if (engine == ISO_JAX && min > max)
        max = min;
    if (min > max)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the range is empty: min is %" PRId64 ", above max, %" PRId64, min, max);
    if (d->dtype == ISO_U32 && (min < INT32_MIN || max > INT32_MAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the range is %" PRId64 " to %" PRId64 "; int32 holds %d to %d", min, max,
                        INT32_MIN, INT32_MAX);
    const uint64_t all = d->dtype == ISO_U32 ? UINT32_MAX : UINT64_MAX;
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

ISO_OPAQUE static iso_status prepare_bernoulli(iso_distribution *d, const double *p)
{
    if (!(*p >= 0 && *p <= 1))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "p is %.17g; it must be from 0 to 1", *p);
    d->p = iso_probability_of(*p);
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
    ISO_TRY(check_offered(engine, request->formula, dtype));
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
        return prepare_integers(d, engine, request->min, request->max);
    const iso_fpmode saved = iso_fpmode_standard();
    const iso_status status = d->formula == FORMULA_bernoulli ? prepare_bernoulli(d, &request->p)
                                                              : prepare_floats(d, engine, request);
    iso_fpmode_set(saved);
    return status;
}
