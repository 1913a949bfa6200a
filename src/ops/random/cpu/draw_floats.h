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

/* Writes y[i] = value, for `count` values or more. `value` reads its inputs at i. A formula is a
 * long chain of operations, so `WAYS` of them may go side by side. */
#define MAP(WAYS, y, count, value)                                                                 \
    for (int64_t first = 0; first < (count); first += (int64_t)(WAYS)*REAL_LANES) {                \
        vreal made[WAYS];                                                                          \
        UNROLL                                                                                     \
        for (int way = 0; way < (WAYS); way++) {                                                   \
            const int64_t i = first + (int64_t)way * REAL_LANES;                                   \
            made[way] = (value);                                                                   \
        }                                                                                          \
        __builtin_memcpy((real *)(y) + first, made, sizeof made);                                  \
    }

/* Where that gains enough to be worth the time to build. */
enum { PAIRS = LANES > 4 ? 2 : 1 };

ISO_MATH vreal reals_at(const void *from, int64_t i)
{
    return (vreal)v_load((const real *)from + i);
}
ISO_MATH vuint words_at(const void *from, int64_t i) { return v_bits(reals_at(from, i)); }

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
    for (int64_t i = 0; i < count; i += REAL_LANES) {
        const vreal_pair z = philox_normals(words_at(c->words, i), words_at(c->words + 1, i));
        v_store(c->words[0].REALS + i, (vf32)z.first);
        v_store(c->words[1].REALS + i, (vf32)z.second);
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
    void *y = c->y;
    if (d->formula == FORMULA_normal) {
        MAP(1, y, count, scaled(reals_at(from, i), p))
    } else if (d->formula == FORMULA_uniform) {
        MAP(1, y, count, philox_uniform(ISO_F16, words_at(from, i), p))
    } else {
        MAP(1, y, count,
            random_floats(FORMULA_truncated, d->dtype, words_at(from, i), words_at(from, i), p)
                .first)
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
    const void *a = is_narrowed ? c->parameters + 2 : c->given[0];
    const void *b = is_narrowed ? c->parameters + 3 : c->given[1];
    const bool takes_normals = dist == ISO_DIST_NORMAL || dist == ISO_DIST_LOGNORMAL;
    const void *from = takes_normals ? standard_normals(c) : PER_ISA(iso_cpu_own_words)(c);
    void *y = c->y;
    if (dist == ISO_DIST_UNIFORM) {
        MAP(1, y, count, uniform_value(dtype, words_at(from, i), reals_at(a, i), reals_at(b, i)))
    } else if (dist == ISO_DIST_NORMAL) {
        MAP(1, y, count, normal_value(dtype, reals_at(from, i), reals_at(a, i), reals_at(b, i)))
    } else if (dist == ISO_DIST_LOGNORMAL) {
        MAP(PAIRS, y, count,
            lognormal_value(dtype, reals_at(from, i), reals_at(a, i), reals_at(b, i)))
    } else {
        MAP(PAIRS, y, count, exponential_value(dtype, words_at(from, i), reals_at(a, i)))
    }
}

/* ---- Attempts ----
 *
 * Each of these makes one for each of the first `count` sites, from the words in the chunk.
 * Parameters that are numbers are prepared once. */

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
static int64_t list_rejected(const chunk *c, const void *values, int64_t count, uint16_t *list)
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

/* Gives `to`, which gets the listed elements of `from`. Those may be the same. */
ISO_MATH void *packed(void *to, const void *from, size_t size, const uint16_t *list, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        __builtin_memmove((char *)to + (size_t)i * size, (const char *)from + list[i] * size, size);
    return to;
}

static bool has_arrays(const chunk *c)
{
    return c->plan->parameters[0].is_array || c->plan->parameters[1].is_array;
}

/* The proposals for shape k replace their two words. Short passes overlap better than a long one.
 */
static void propose_gammas(chunk *c, int64_t count, int64_t k)
{
    lane_buffer *words = c->words + 2 * k;
    lane_buffer *normals = c->parameters + 3;
    MAP(PAIRS, normals, count, quantile_depth(words_at(words, i)))
    MAP(1, normals, count, quantile_of(words_at(words, i), reals_at(normals, i)))
    const bool varies = c->plan->parameters[k].is_array;
    const void *alphas = c->given[k];
    gamma_shape shape;
    for (int64_t i = 0; i < count; i += REAL_LANES) {
        if (varies || !i)
            shape = gamma_shape_of(reals_at(alphas, i));
        const gamma_proposal g = propose_gamma(shape, reals_at(normals, i), words_at(words + 1, i));
        v_store(words[0].REALS + i, (vf32)g.value);
        v_store(words[1].REALS + i, (vf32)g.margin);
    }
}

ISO_MATH gamma_proposal proposal_at(const lane_buffer *words, int64_t i)
{
    return (gamma_proposal){reals_at(words, i), reals_at(words + 1, i)};
}

static void attempt_gammas(chunk *c, int64_t count, real *y)
{
    const bool varies = has_arrays(c);
    const iso_dtype dtype = c->plan->dtype;
    propose_gammas(c, count, 0);
    gamma_setup s;
    for (int64_t i = 0; i < count; i += REAL_LANES) {
        if (varies || !i)
            s = prepare_gamma(reals_at(c->given[0], i), reals_at(c->given[1], i));
        v_store(y + i, (vf32)gamma_value(dtype, &s, proposal_at(c->words, i)));
    }
}

static void attempt_betas(chunk *c, int64_t count, real *y)
{
    const bool varies = has_arrays(c);
    const iso_dtype dtype = c->plan->dtype;
    propose_gammas(c, count, 0);
    propose_gammas(c, count, 1);
    beta_setup s;
    for (int64_t i = 0; i < count; i += REAL_LANES) {
        if (varies || !i)
            s = prepare_beta(reals_at(c->given[0], i), reals_at(c->given[1], i));
        v_store(y + i, (vf32)beta_value(dtype, &s, proposal_at(c->words, i),
                                        proposal_at(c->words + 2, i)));
    }
}

#if DRAW_BITS == 64
#define WORDS_AT(i)                                                                                \
    (const vu64[]) { words_at(c->words, i), words_at(c->words + 1, i) }

/* For numbers that call for rejection. Only what the squeeze leaves takes the whole test. */
ISO_MATH void propose_counts(bool binomial, chunk *c, const count_setup *s, int64_t count,
                             uint64_t *y)
{
    const vf64 bound = squeeze_bound(s);
    MAP(1, y, count, v_float(asked_count(binomial, s, squeezed_count(s, bound, WORDS_AT(i)))))
    uint16_t open[CHUNK];
    const int64_t left = list_rejected(c, y, count, open);
    for (int k = 0; k < 2; k++)
        packed(c->words + k, c->words + k, sizeof *y, open, left);
    uint64_t *tested = c->parameters[3].u64;
    MAP(PAIRS, tested, left,
        v_float(asked_count(binomial, s, propose_count(binomial, s, WORDS_AT(i)))))
    for (int64_t i = 0; i < left; i++)
        y[open[i]] = tested[i];
}

ISO_MATH void attempt_counts(bool binomial, chunk *c, int64_t count, uint64_t *y)
{
    const bool varies = has_arrays(c);
    count_setup s;
    for (int64_t i = 0; i < count; i += REAL_LANES) {
        if (varies || !i)
            s = binomial ? prepare_binomial(words_at(c->given[0], i), reals_at(c->given[1], i))
                         : prepare_poisson(reals_at(c->given[0], i));
        if (!varies && v_any(v_less(s.start, 0))) {
            propose_counts(binomial, c, &s, count, y);
            return;
        }
        v_store(y + i, (vf32)attempt_count(binomial, &s, WORDS_AT(i)));
    }
}
#endif

static void attempt(chunk *c, int64_t count, uint64_t number, void *y)
{
    const iso_dist dist = c->plan->dist;
    const bool wide = REAL_BITS == 64;
    const bool is_beta = dist == ISO_DIST_BETA;
    const uint64_t blocks = is_beta && wide ? 2 : 1;
    const int kept = is_beta && !wide ? 4 : 2;
    for (uint64_t k = 0; k < blocks; k++) {
        lane_buffer *words = c->words + 2 * k;
        PER_ISA(iso_cpu_block_words)(&c->sites, count, number * blocks + k, wide, kept, words);
    }
    if (is_beta || dist == ISO_DIST_GAMMA)
        (is_beta ? attempt_betas : attempt_gammas)(c, count, y);
#if DRAW_BITS == 64
    if (dist == ISO_DIST_POISSON)
        attempt_counts(false, c, count, y);
    if (dist == ISO_DIST_BINOMIAL)
        attempt_counts(true, c, count, y);
#endif
}

/* After each round, the sites and parameters of the rejected values move to the front of their
 * buffers. */
static void attempt_all(chunk *c)
{
    uint16_t places[CHUNK];
    uint16_t rejected[CHUNK];
    sites *at = &c->sites;
    lane_buffer *tried = c->parameters + 2;
    attempt(c, c->count, 0, c->y);
    int64_t count = list_rejected(c, c->y, c->count, rejected);
    for (uint64_t number = 1; count; number++) {
        for (int64_t i = 0; i < count; i++)
            places[i] = number > 1 ? places[rejected[i]] : rejected[i];
        at->positions =
            packed(&at->position_buffer, at->positions, sizeof(uint64_t), rejected, count);
        if (!at->one_key)
            at->keys = packed(&at->key_buffer, at->keys, sizeof(uint64_t), rejected, count);
        for (int k = 0; k < 2; k++)
            if (c->plan->parameters[k].is_array)
                c->given[k] = packed(c->parameters + k, c->given[k], sizeof(real), rejected, count);
        attempt(c, count, number, tried);
        for (int64_t i = 0; i < count; i++)
            __builtin_memcpy((real *)c->y + places[i], tried->WORDS + i, sizeof(real));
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
