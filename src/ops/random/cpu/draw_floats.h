/* A chunk's floats, for the type that has DRAW_BITS bits. The 64-bit version also makes counts. */
#include "cpu/kernels/kernel.h"
#include "ops/random/cpu/chunk.h"
#include "ops/random/formulas/continuous.h"
#if DRAW_BITS == 64
#include "ops/random/formulas/counts.h"
#define WORDS u64
#define REALS f64
#else
#define WORDS u32
#define REALS f32
#endif

enum { REAL_LANES = LANES * 32 / REAL_BITS };

#define EACH_VECTOR(i, count) for (int64_t i = 0; (i) < (count); (i) += REAL_LANES)

ISO_MATH vreal reals_at(const void *from, int64_t i)
{
    return (vreal)v_load((const real *)from + i);
}
ISO_MATH vuint words_at(const void *from, int64_t i) { return v_bits(reals_at(from, i)); }
ISO_MATH void put(lane_buffer *to, int64_t i, vreal x) { v_store(to->REALS + i, (vf32)x); }

/* ---- One word for each value ---- */

static const void *standard_normals(chunk *c)
{
    if (c->is_run) {
        iso_distribution d = {FORMULA_normal, .dtype = REAL_BITS == 32 ? ISO_F32 : ISO_F64};
        d.REALS[REAL_SCALE] = 1;
        d.REALS[REAL_SHIFT] = -0.0F;
        return PER_ISA(iso_cpu_random_run)(&d, c->state, c->index, c->count, (char *)c->words);
    }
    PER_ISA(iso_cpu_paired_words)(c);
    const int64_t count = c->count;
    EACH_VECTOR(i, count)
    {
        const vreal_pair z = philox_normals(words_at(c->words, i), words_at(c->words + 1, i));
        put(c->words, i, z.first);
        put(c->words + 1, i, z.second);
    }
    for (int64_t i = 0; c->sites.last_slot && i < count; i++)
        c->words->WORDS[i] = c->words[c->sites.slots.u32[i] % 2].WORDS[i];
    return c->words;
}

/* A recipe's values, for short keyed rows. The bounds do no harm where the dtype needs none. */
static void follow_recipe(chunk *c)
{
    const iso_distribution *d = &c->plan->base.distribution;
    const int64_t count = c->count;
    real p[REAL_PARAMETERS];
    memcpy(p, d->REALS, sizeof p);
    const void *from =
        d->formula == FORMULA_normal ? standard_normals(c) : PER_ISA(iso_cpu_own_words)(c);
    if (d->formula == FORMULA_normal) {
        EACH_VECTOR(i, count) put(&c->values, i, scaled(reals_at(from, i), p));
    } else if (d->formula == FORMULA_uniform) {
        EACH_VECTOR(i, count) put(&c->values, i, philox_uniform(ISO_F16, words_at(from, i), p));
    } else {
        EACH_VECTOR(i, count)
        {
            const vuint word = words_at(from, i);
            put(&c->values, i, random_floats(FORMULA_truncated, d->dtype, word, word, p).first);
        }
    }
}

static void transform(chunk *c)
{
    const iso_dist dist = c->plan->dist;
    const iso_dtype dtype = c->plan->dtype;
    const int64_t count = c->count;
    const bool is_narrowed = dist == ISO_DIST_UNIFORM && REAL_BITS == 32;
    if (is_narrowed)
        PER_ISA(iso_cpu_narrow_bounds)(c);
    const lane_buffer *a = c->parameters + (is_narrowed ? 2 : 0);
    const lane_buffer *b = a + 1;
    const bool takes_normals = dist == ISO_DIST_NORMAL || dist == ISO_DIST_LOGNORMAL;
    const void *from = takes_normals ? standard_normals(c) : PER_ISA(iso_cpu_own_words)(c);
    lane_buffer *y = &c->values;
    if (dist == ISO_DIST_UNIFORM) {
        EACH_VECTOR(i, count)
        put(y, i, uniform_value(dtype, words_at(from, i), reals_at(a, i), reals_at(b, i)));
    } else if (dist == ISO_DIST_NORMAL) {
        EACH_VECTOR(i, count)
        put(y, i, normal_value(dtype, reals_at(from, i), reals_at(a, i), reals_at(b, i)));
    } else if (dist == ISO_DIST_LOGNORMAL) {
        EACH_VECTOR(i, count)
        put(y, i, lognormal_value(dtype, reals_at(from, i), reals_at(a, i), reals_at(b, i)));
    } else {
        EACH_VECTOR(i, count)
        put(y, i, exponential_value(dtype, words_at(from, i), reals_at(a, i)));
    }
}

/* ---- Attempts ---- */

/* Defines a function that makes an attempt for each of the first `count` sites. Parameters that are
 * numbers are prepared once. */
#define DEFINE_ATTEMPTS(name, Setup, prepared, attempt)                                            \
    static void name(const chunk *c, int64_t count, lane_buffer *y)                                \
    {                                                                                              \
        const iso_draw_plan *plan = c->plan;                                                       \
        const bool varies = plan->parameters[0].is_array || plan->parameters[1].is_array;          \
        Setup s;                                                                                   \
        __builtin_memset(&s, 0, sizeof s);                                                         \
        EACH_VECTOR(i, count)                                                                      \
        {                                                                                          \
            const vreal a = reals_at(c->parameters, i);                                            \
            const vreal b __attribute__((unused)) = reals_at(c->parameters + 1, i);                \
            if (varies || !i)                                                                      \
                s = prepared;                                                                      \
            const vuint words[] = {words_at(c->words, i), words_at(c->words + 1, i),               \
                                   words_at(c->words + 2, i), words_at(c->words + 3, i)};          \
            put(y, i, attempt);                                                                    \
        }                                                                                          \
    }

DEFINE_ATTEMPTS(attempt_gammas, gamma_setup, prepare_gamma(a, b),
                attempt_gamma(plan->dtype, &s, words))
DEFINE_ATTEMPTS(attempt_betas, beta_setup, prepare_beta(a, b), attempt_beta(plan->dtype, &s, words))
#if DRAW_BITS == 64
DEFINE_ATTEMPTS(attempt_poissons, count_setup, prepare_poisson(a),
                v_float(attempt_count(false, &s, words)))
DEFINE_ATTEMPTS(attempt_binomials, count_setup, prepare_binomial(v_bits(a), b),
                v_float(attempt_count(true, &s, words)))
#endif

static void attempt(chunk *c, int64_t count, uint64_t number, lane_buffer *y)
{
    const iso_dist dist = c->plan->dist;
    const bool wide = REAL_BITS == 64;
    const bool is_beta = dist == ISO_DIST_BETA;
    const uint64_t blocks = is_beta && wide ? 2 : 1;
    for (uint64_t k = 0; k < blocks; k++)
        PER_ISA(iso_cpu_block_words)
    (&c->sites, count, number * blocks + k, wide, is_beta && !wide ? 4 : 2, c->words + 2 * k);
#if DRAW_BITS == 64
    if (dist == ISO_DIST_POISSON || dist == ISO_DIST_BINOMIAL) {
        (dist == ISO_DIST_POISSON ? attempt_poissons : attempt_binomials)(c, count, y);
        return;
    }
#endif
    (is_beta ? attempt_betas : attempt_gammas)(c, count, y);
}

/* Bit i is set if lane i of the mask is. */
ISO_MATH uint64_t lane_bits(vcondition mask)
{
#ifdef ISA_avx512
    return mask;
#elif defined(ISA_avx2)
    return (uint64_t)(REAL_BITS == 32 ? _mm256_movemask_ps((vf32)mask)
                                      : _mm256_movemask_pd((vf64)mask));
#else
    uint64_t bits = 0;
    for (int i = 0; i < REAL_LANES; i++)
        bits |= (uint64_t)(mask[i] < 0) << i;
    return bits;
#endif
}

/* Lists the values that are rejected, and counts them. */
static int64_t list_rejected(const chunk *c, const lane_buffer *values, int64_t count,
                             uint16_t *list)
{
    vuint rejected = v_bits(v_real(REJECTED));
#if DRAW_BITS == 64
    if (c->plan->dtype == ISO_I64)
        rejected = v_uint(REJECTED_COUNT);
#endif
    (void)c;
    int64_t listed = 0;
    for (int64_t first = 0; first < count; first += 64) {
        uint64_t found = 0;
        for (int64_t i = 0; i < 64; i += REAL_LANES)
            found |= lane_bits(v_equal(words_at(values, first + i), rejected)) << i;
        found &= count - first < 64 ? (UINT64_C(1) << (count - first)) - 1 : UINT64_MAX;
        for (; found; found &= found - 1)
            list[listed++] = (uint16_t)(first + count_trailing_zeros64(found));
    }
    return listed;
}

/* After each round, the sites and parameters of the rejected values move to the front. */
static void attempt_all(chunk *c)
{
    uint16_t places[CHUNK];
    uint16_t rejected[CHUNK];
    lane_buffer *tried = c->parameters + 2;
    attempt(c, c->count, 0, &c->values);
    int64_t count = list_rejected(c, &c->values, c->count, rejected);
    for (uint64_t number = 1; count; number++) {
        for (int64_t i = 0; i < count; i++) {
            places[i] = number > 1 ? places[rejected[i]] : rejected[i];
            c->sites.positions.u64[i] = c->sites.positions.u64[rejected[i]];
        }
        for (int64_t i = 0; !c->sites.one_key && i < count; i++)
            c->sites.keys.u64[i] = c->sites.keys.u64[rejected[i]];
        for (int k = 0; k < 2; k++)
            for (int64_t i = 0; c->plan->parameters[k].is_array && i < count; i++)
                c->parameters[k].WORDS[i] = c->parameters[k].WORDS[rejected[i]];
        attempt(c, count, number, tried);
        for (int64_t i = 0; i < count; i++)
            c->values.WORDS[places[i]] = tried->WORDS[i];
        count = list_rejected(c, tried, count, rejected);
    }
}

void PER_ISA(DRAW_FLOATS)(chunk *c)
{
    if (!c->plan->dist)
        follow_recipe(c);
    else if (ISO_OWNS_POSITION(c->plan->dist))
        attempt_all(c);
    else
        transform(c);
}
