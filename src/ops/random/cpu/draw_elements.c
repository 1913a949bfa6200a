/* A chunk's integers, masks, choices, swaps and truncated normals, a value at a time. */
#include "lanes/host.h"

#include "ops/random/cpu/chunk.h"
#include "ops/random/formulas/elements.h"
#include "runtime/sizes.h"

static inline site site_of(const chunk *c, int64_t i)
{
    if (!c->is_run) {
        const sites *at = &c->sites;
        return (site){at->keys[at->one_key ? 0 : i], at->positions[i],
                      at->last_slot ? at->slots.u32[i] : 0};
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

/* Loops without a branch, such as this one, are for the compiler to vectorize. */
void PER_ISA(iso_cpu_narrow_bounds)(chunk *c)
{
    const double *low = c->given[0];
    const double *high = c->given[1];
    for (int64_t i = 0, count = c->count; i < count; i++) {
        const pair_f32 bounds = narrow_bounds(low[i], high[i]);
        c->parameters[2].f32[i] = bounds.first;
        c->parameters[3].f32[i] = bounds.second;
    }
}

static void draw_masks(const chunk *c, const uint32_t *words, const double *p, uint8_t *restrict y)
{
    const int64_t count = c->count;
    uint8_t ties = 0;
    for (int64_t i = 0; i < count; i++) {
        const double rest = bernoulli_rest(words[i], p[i]);
        y[i] = rest >= 1;
        ties |= bernoulli_is_tied(rest);
    }
    for (int64_t i = 0; ties && i < count; i++)
        y[i] = bernoulli_value(site_of(c, i), words[i], p[i]);
}

static void draw_short_masks(const chunk *c, const uint32_t *words, const float *p,
                             uint8_t *restrict y)
{
    const int64_t count = c->count;
    uint32_t ties = 0;
    for (int64_t i = 0; i < count; i++) {
        const float rest = short_rest(words[i], p[i]);
        y[i] = rest >= 1;
        ties |= (rest > 0) & (rest < 1);
    }
    for (int64_t i = 0; ties && i < count; i++)
        y[i] = bernoulli_value(site_of(c, i), words[i], p[i]);
}

/* A product whose low half reaches the span is never rejected. Any other is marked. */
static void draw_swaps(const chunk *c, const uint32_t *words, uint32_t *restrict y)
{
    enum { GROUP = 64 };
    const uint64_t *steps = c->given[0];
    const uint32_t length = (uint32_t)c->plan->length;
    for (int64_t first = 0; first < c->count; first += GROUP) {
        const int64_t end = min_i64(first + GROUP, c->count);
        uint32_t marks = 0;
        for (int64_t i = first; i < end; i++) {
            const uint32_t span = length - (uint32_t)steps[i];
            const uint32_t mark = 0 - (uint32_t)(words[i] * span < span);
            y[i] = ((uint32_t)steps[i] + v_mul_high(words[i], span)) | mark;
            marks |= mark;
        }
        for (int64_t i = first; marks && i < end; i++)
            if (y[i] == UINT32_MAX)
                y[i] = swap_value(site_of(c, i), words[i], (uint32_t)steps[i], length);
    }
}

/* All the searches go in step, so their loads overlap. */
static void draw_choices(chunk *c, const uint64_t *words, uint64_t *restrict y)
{
    const uint64_t *sums = c->plan->base.layout.data[DRAW_FIRST];
    const uint64_t length = (uint64_t)c->plan->length;
    const uint64_t *rows = c->given[0];
    uint64_t *restrict shares = c->parameters[2].u64;
    const int64_t count = c->count;
    for (int64_t i = 0; i < count; i++) {
        shares[i] = choice_share(sums[rows[i] + length - 1], words[i]);
        y[i] = rows[i];
    }
    for (uint64_t left = length; left > 1; left -= left / 2)
        for (int64_t i = 0; i < count; i++)
            y[i] = choice_step(sums, y[i], left, shares[i]);
    for (int64_t i = 0; i < count; i++)
        y[i] = (y[i] - rows[i]) | (0 - (uint64_t)!sums[rows[i] + length - 1]);
}

static void draw_integers(const chunk *c, const void *words, uint64_t *y)
{
    const uint64_t *low = c->given[0];
    const uint64_t *high = c->given[1];
    for (int64_t i = 0; i < c->count; i++)
        y[i] =
            integer_value(c->plan, c->wide, site_of(c, i), word_of(c, words, i), low[i], high[i]);
}

static void draw_truncated(const chunk *c, const void *words)
{
    const double *const p[] = {c->given[0], c->given[1], c->given[2], c->given[3]};
    for (int64_t i = 0; i < c->count; i++) {
        const double y =
            truncated_value(c->plan, word_of(c, words, i), p[0][i], p[1][i], p[2][i], p[3][i]);
        if (c->wide)
            ((double *)c->y)[i] = y;
        else
            ((float *)c->y)[i] = (float)y;
    }
}

/* A recipe's values, for short keyed rows. */
static void follow_recipe(chunk *c, const void *words, uint64_t *y)
{
    const iso_distribution *d = &c->plan->base.distribution;
    if (d->formula == FORMULA_bernoulli) {
        for (int64_t i = 0; i < c->count; i++)
            c->parameters->f64[i] = (d->p.digit + d->p.rest) * 0x1p-32;
        draw_masks(c, words, c->parameters->f64, c->y);
        return;
    }
    const uint64_t span = d->formula == FORMULA_bits ? 0 : d->range.span;
    for (int64_t i = 0; i < c->count; i++)
        y[i] = integer_from(site_of(c, i), c->wide, word_of(c, words, i), d->range.low, span);
}

void PER_ISA(iso_cpu_draw_elements)(chunk *c)
{
    const iso_dist dist = c->plan->dist;
    const void *words = PER_ISA(iso_cpu_own_words)(c);
    if (!dist)
        follow_recipe(c, words, c->y);
    else if (has_short_chances(c->plan))
        draw_short_masks(c, words, c->given[0], c->y);
    else if (dist == ISO_DIST_BERNOULLI)
        draw_masks(c, words, c->given[0], c->y);
    else if (dist == ISO_DIST_PERMUTATION)
        draw_swaps(c, words, c->y);
    else if (dist == ISO_DIST_TRUNCATED_NORMAL)
        draw_truncated(c, words);
    else if (dist == ISO_DIST_CHOICE)
        draw_choices(c, words, c->y);
    else
        draw_integers(c, words, c->y);
}
