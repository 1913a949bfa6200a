/* A chunk's integers, masks, choices, swaps and truncated normals, a value at a time. */
#include "lanes/host.h"

#include "ops/random/cpu/chunk.h"
#include "ops/random/formulas/elements.h"

#define EACH(i) for (int64_t i = 0, count = c->count; (i) < count; (i)++)

static inline site site_of(const chunk *c, int64_t i)
{
    if (!c->is_run) {
        const sites *at = &c->sites;
        return (site){at->keys.u64[at->one_key ? 0 : i], at->positions.u64[i], at->slots.u32[i]};
    }
    const uint64_t index = c->index + (uint64_t)i;
    const int bits = c->wide ? 1 : 2;
    return (site){c->state.key, c->state.position + (index >> bits),
                  (uint32_t)index % (1U << bits)};
}

static inline uint64_t word_of(const chunk *c, const void *words, int64_t i)
{
    return c->wide ? ((const uint64_t *)words)[i] : ((const uint32_t *)words)[i];
}

void PER_ISA(iso_cpu_narrow_bounds)(chunk *c)
{
    lane_buffer *p = c->parameters;
    EACH(i)
    {
        const pair_f32 bounds = narrow_bounds(p[0].f64[i], p[1].f64[i]);
        p[2].f32[i] = bounds.first;
        p[3].f32[i] = bounds.second;
    }
}

/* The first loop is for the compiler to vectorize. */
static void draw_masks(chunk *restrict c, const uint32_t *restrict words)
{
    const double *p = c->parameters->f64;
    uint8_t ties = 0;
    EACH(i)
    {
        const double rest = bernoulli_rest(words[i], p[i]);
        c->values.u8[i] = rest >= 1;
        ties |= bernoulli_is_tied(rest);
    }
    if (ties) {
        EACH(i) c->values.u8[i] = bernoulli_value(site_of(c, i), words[i], p[i]);
    }
}

/* Likewise: a product whose low half reaches the span is never rejected. */
static void draw_swaps(chunk *restrict c, const uint32_t *restrict words)
{
    const uint64_t *steps = c->parameters->u64;
    const uint32_t length = (uint32_t)c->plan->length;
    EACH(i)
    {
        const uint32_t span = length - (uint32_t)steps[i];
        const uint64_t product = (uint64_t)words[i] * span;
        c->values.u32[i] =
            (uint32_t)product < span ? UINT32_MAX : (uint32_t)(steps[i] + (product >> 32));
    }
    for (int64_t first = 0; first < c->count; first += 32) {
        uint32_t all = 0;
        for (int64_t i = first; i < first + 32; i++)
            all |= c->values.u32[i];
        for (int64_t i = first; all == UINT32_MAX && i < first + 32 && i < c->count; i++)
            if (c->values.u32[i] == UINT32_MAX)
                c->values.u32[i] = swap_value(site_of(c, i), words[i], (uint32_t)steps[i], length);
    }
}

/* A recipe's values, for short keyed rows. */
static void follow_recipe(chunk *c, const void *words)
{
    const iso_distribution *d = &c->plan->base.distribution;
    if (d->formula == FORMULA_bernoulli) {
        EACH(i) c->parameters->f64[i] = (d->p.digit + d->p.rest) * 0x1p-32;
        draw_masks(c, words);
    } else if (d->formula == FORMULA_bits) {
        EACH(i) c->values.u64[i] = word_of(c, words, i);
    } else {
        EACH(i)
        c->values.u64[i] =
            integer_from(site_of(c, i), c->wide, word_of(c, words, i), d->range.low, d->range.span);
    }
}

static void draw_truncated(chunk *c, const void *words)
{
    const lane_buffer *p = c->parameters;
    EACH(i)
    {
        const double y = truncated_value(c->plan, word_of(c, words, i), p[0].f64[i], p[1].f64[i],
                                         p[2].f64[i], p[3].f64[i]);
        if (c->wide)
            c->values.f64[i] = y;
        else
            c->values.f32[i] = (float)y;
    }
}

void PER_ISA(iso_cpu_draw_elements)(chunk *c)
{
    const iso_draw_plan *plan = c->plan;
    const lane_buffer *p = c->parameters;
    const void *words = PER_ISA(iso_cpu_own_words)(c);
    if (!plan->dist) {
        follow_recipe(c, words);
    } else if (plan->dist == ISO_DIST_BERNOULLI) {
        draw_masks(c, words);
    } else if (plan->dist == ISO_DIST_PERMUTATION) {
        draw_swaps(c, words);
    } else if (plan->dist == ISO_DIST_TRUNCATED_NORMAL) {
        draw_truncated(c, words);
    } else if (plan->dist == ISO_DIST_CHOICE) {
        const uint64_t *sums = plan->base.layout.data[DRAW_FIRST];
        const int64_t length = plan->length;
        EACH(i)
        c->values.u64[i] =
            (uint64_t)choice_value(sums + p->u64[i], length, ((const uint64_t *)words)[i]);
    } else {
        EACH(i)
        c->values.u64[i] = integer_value(plan, c->wide, site_of(c, i), word_of(c, words, i),
                                         p[0].u64[i], p[1].u64[i]);
    }
}
