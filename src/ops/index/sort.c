/* A radix sort by slot, from the lowest digit up. Each pass is stable, so the positions stay in
 * order. A task counts and then moves its own part of the keys. */
#include "ops/index/sort.h"

#include "cpu/pool.h"
#include "runtime/sizes.h"

#include <string.h>

enum { MOST_DIGIT_BITS = 11, LEAST_PART = 1 << 16, MOST_PARTS = 64 };

static int64_t part_count(const iso_index_plan *plan)
{
    return min_i64(ceil_div(plan->count, LEAST_PART), MOST_PARTS);
}

static int64_t part_start(const iso_index_plan *plan, int64_t part)
{
    return plan->count * part / part_count(plan);
}

typedef struct search {
    const iso_index_plan *plan;
    int64_t statuses[MOST_PARTS];
} search;

static void search_part(void *context, int64_t part)
{
    search *s = context;
    const iso_index_plan plan = *s->plan;
    const int64_t end = part_start(&plan, part + 1);
    int64_t at = part_start(&plan, part);
    while (at < end && (uint64_t)index_at(&plan, at) < (uint64_t)plan.slots)
        at++;
    s->statuses[part] = at < end ? at + 1 : 0;
}

int64_t iso_index_check(const iso_index_plan *plan)
{
    search s = {.plan = plan};
    iso_parallel(part_count(plan), search_part, &s);
    for (int64_t part = 0; part < part_count(plan); part++)
        if (s.statuses[part])
            return s.statuses[part];
    return 0;
}

typedef struct pass {
    iso_index_plan plan;
    const uint64_t *from; /* NULL in the first pass, which reads the index */
    uint64_t *to;
    uint32_t *places; /* for each part and digit: a count, and then where its next key goes */
    uint32_t shift, digits;
} pass;

static inline uint64_t key_at(const pass *p, int64_t at)
{
    return p->from ? p->from[at] : index_key(&p->plan, at);
}

static void count_part(void *context, int64_t part)
{
    const pass p = *(const pass *)context;
    uint32_t *counts = memset(p.places + part * p.digits, 0, p.digits * sizeof *counts);
    const int64_t end = part_start(&p.plan, part + 1);
    for (int64_t at = part_start(&p.plan, part); at < end; at++)
        counts[key_at(&p, at) >> p.shift & (p.digits - 1)]++;
}

static void move_part(void *context, int64_t part)
{
    const pass p = *(const pass *)context;
    uint32_t *places = p.places + part * p.digits;
    const int64_t end = part_start(&p.plan, part + 1);
    for (int64_t at = part_start(&p.plan, part); at < end; at++) {
        const uint64_t key = key_at(&p, at);
        uint64_t *to = p.to + places[key >> p.shift & (p.digits - 1)]++;
        __builtin_prefetch((const void *)((uintptr_t)to + 64), 1);
        *to = key;
    }
}

static void counts_to_places(const pass *p, int64_t parts)
{
    uint32_t place = 0;
    for (uint32_t digit = 0; digit < p->digits; digit++) {
        for (int64_t part = 0; part < parts; part++) {
            uint32_t *entry = p->places + part * p->digits + digit;
            const uint32_t count = *entry;
            *entry = place;
            place += count;
        }
    }
}

size_t iso_index_sort_bytes(const iso_index_plan *plan)
{
    return (size_t)plan->count * 2 * sizeof(uint64_t) +
           ((size_t)part_count(plan) << MOST_DIGIT_BITS) * sizeof(uint32_t);
}

const uint64_t *iso_index_sort(const iso_index_plan *plan, void *scratch)
{
    const int64_t bits = 64 - __builtin_clzll((uint64_t)(plan->slots - 1) | 1);
    const int64_t passes =
        ceil_div(bits, min_i64(max_i64(plan->position_bits, 4), MOST_DIGIT_BITS));
    const uint32_t digit_bits = (uint32_t)ceil_div(bits, passes);
    const int64_t parts = part_count(plan);
    uint64_t *keys = scratch;
    pass p = {.plan = *plan,
              .places = (uint32_t *)(keys + 2 * plan->count),
              .shift = plan->position_bits,
              .digits = 1U << digit_bits};
    for (int64_t i = 0; i < passes; i++, p.shift += digit_bits) {
        p.from = p.to;
        p.to = keys + i % 2 * plan->count;
        iso_parallel(parts, count_part, &p);
        counts_to_places(&p, parts);
        iso_parallel(parts, move_part, &p);
    }
    return p.to;
}
