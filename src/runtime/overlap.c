/* Both questions come down to one: can sum(step[i] * k[i]) equal a target, with
 * each k[i] in 0..most[i]? The search takes the largest step first, and prunes
 * by what the smaller ones can reach and by their common divisor. For slices of
 * one array, that leaves a choice or two at each step. */
#include "runtime/overlap.h"

#include "runtime/dtype.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 2 * ISO_MAX_DIMS + 1, MAX_TRIES = 1 << 20 };

typedef struct term {
    int64_t step, most;
    int64_t reach, divisor; /* of this term and the smaller ones */
} term;

typedef struct sum {
    term terms[MAX_TERMS]; /* by ascending step */
    int count;
    int64_t reach;
} sum;

static int64_t gcd(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void add_term(sum *s, int64_t step, int64_t most)
{
    if (!step || !most)
        return;
    s->reach += step * most;
    int at = 0;
    while (at < s->count && s->terms[at].step < step)
        at++;
    if (at == s->count || s->terms[at].step != step) {
        memmove(s->terms + at + 1, s->terms + at, (size_t)(s->count++ - at) * sizeof(term));
        s->terms[at] = (term){.step = step};
    }
    s->terms[at].most += most;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_TERMS deep
static iso_overlap search(const term *terms, int count, int64_t target, int *tries)
{
    const term *t = &terms[count - 1];
    if (target % t->divisor)
        return ISO_OVERLAP_NO;
    if (count == 1)
        return ISO_OVERLAP_YES;
    const int64_t excess = target - terms[count - 2].reach;
    const int64_t last = target / t->step < t->most ? target / t->step : t->most;
    for (int64_t k = excess > 0 ? (excess + t->step - 1) / t->step : 0; k <= last; k++) {
        if (++*tries > MAX_TRIES)
            return ISO_OVERLAP_UNKNOWN;
        const iso_overlap found = search(terms, count - 1, target - k * t->step, tries);
        if (found != ISO_OVERLAP_NO)
            return found;
    }
    return ISO_OVERLAP_NO;
}

static iso_overlap solve(sum *s, int64_t target)
{
    if (target < 0 || target > s->reach)
        return ISO_OVERLAP_NO;
    if (target == 0)
        return ISO_OVERLAP_YES;
    for (int i = 0; i < s->count; i++) {
        term *t = &s->terms[i];
        t->reach = t->step * t->most + (i ? t[-1].reach : 0);
        t->divisor = gcd(t->step, i ? t[-1].divisor : 0);
    }
    int tries = 0;
    return search(s->terms, s->count, target, &tries);
}

/* Two indices collide if their difference d has sum(stride * d) = 0. In the order
 * of descending strides, its first nonzero part can be taken as positive. */
iso_overlap iso_self_overlap(const iso_tensor *tensor)
{
    sum axes;
    axes.count = 0;
    axes.reach = 0;
    for (int d = 0; d < tensor->ndim; d++) {
        if (tensor->shape[d] == 1)
            continue;
        const int before = axes.count;
        add_term(&axes, llabs(tensor->strides[d]), tensor->shape[d] - 1);
        if (axes.count == before) /* a zero stride, or two equal ones */
            return ISO_OVERLAP_YES;
    }
    int64_t below = 0;
    for (int first = 0; first < axes.count; first++) {
        const term *t = &axes.terms[first];
        if (t->step <= below) {
            sum s = {0};
            add_term(&s, t->step, t->most - 1);
            for (int i = 0; i < first; i++)
                add_term(&s, axes.terms[i].step, 2 * axes.terms[i].most);
            const iso_overlap found = solve(&s, below - t->step);
            if (found != ISO_OVERLAP_NO)
                return found;
        }
        below += t->step * t->most;
    }
    return ISO_OVERLAP_NO;
}

/* Adds a view's axes in bytes. Gives the addresses of its lowest and highest elements. */
static void add_view(sum *s, const iso_tensor *tensor, uint64_t *lowest, uint64_t *highest)
{
    const int64_t size = (int64_t)dtype_bytes(tensor->dtype);
    *lowest = *highest = (uintptr_t)tensor->data;
    for (int d = 0; d < tensor->ndim; d++) {
        if (tensor->shape[d] == 1)
            continue;
        const int64_t step = tensor->strides[d] * size;
        *(step < 0 ? lowest : highest) += (uint64_t)(step * (tensor->shape[d] - 1));
        add_term(s, llabs(step), tensor->shape[d] - 1);
    }
}

/* Counts up from a's lowest byte and down from b's highest, to see if they can meet. */
iso_overlap iso_mutual_overlap(const iso_tensor *a, const iso_tensor *b)
{
    sum s;
    s.count = 0;
    s.reach = 0;
    uint64_t a_low = 0;
    uint64_t a_high = 0;
    uint64_t b_low = 0;
    uint64_t b_high = 0;
    add_view(&s, a, &a_low, &a_high);
    add_view(&s, b, &b_low, &b_high);
    const int64_t a_size = (int64_t)dtype_bytes(a->dtype);
    const int64_t b_size = (int64_t)dtype_bytes(b->dtype);
    if (a_high + (uint64_t)a_size <= b_low || b_high + (uint64_t)b_size <= a_low)
        return ISO_OVERLAP_NO;

    /* Within elements, count in the largest unit that divides every address. A
     * term of single bytes would leave the search no divisor to prune by. */
    const int64_t gap = (int64_t)(b_high - a_low);
    const int64_t unit = gcd(gcd(a_size, b_size), llabs(gap));
    add_term(&s, unit, (a_size + b_size) / unit - 2);
    return solve(&s, gap + b_size - unit);
}
