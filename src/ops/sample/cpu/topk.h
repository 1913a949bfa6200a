/* topk's rows. REAL_BITS is the width of a key. */
#pragma once

#include "ops/sample/cpu/select.h"
#include "ops/sample/host.h"

/* Short rows with a small k are taken side by side, one in each lane. */
enum { MOST_SHORT_LENGTH = 1024, MOST_SHORT_K = 32, SHORT_CHUNK = 64 };

static size_t topk_bytes(const iso_topk_plan *plan)
{
    return 2 * (size_t)select_room(plan->form.length, plan->k) * sizeof(entry);
}

static const char *topk_row(const iso_topk_plan *plan, const iso_dim *at)
{
    return operand_at(&plan->rows, TOPK_X, plan->form.dtype, at->x);
}

/* Puts a key into the first `count` of the sorted `best`, from which the last drops out. If
 * `grows`, that last place was empty. */
ISO_MATH void insert(vuint *best, vuint *places, int64_t count, bool grows, vuint key, vuint place)
{
    const int64_t last = count - 1;
    if (!grows && !v_any(v_greater(key, best[last])))
        return;
    vuint here = grows ? key : v_max(key, best[last]);
    vuint here_place = grows ? place : v_select(v_greater(key, best[last]), place, places[last]);
    for (int64_t j = last; j > 0; j--) {
        const vuint above = best[j - 1];
        const vuint above_place = places[j - 1];
        best[j] = v_min(above, here);
        places[j] = v_select(v_greater(key, above), above_place, here_place);
        here = v_max(key, above);
        here_place = v_select(v_greater(key, above), place, above_place);
    }
    best[0] = here;
    places[0] = here_place;
}

static void topk_side_by_side(const iso_topk_plan *plan, int64_t begin, int64_t rows)
{
    iso_dim at[WORDS];
    for (int64_t lane = 0; lane < rows; lane++)
        at[lane] = iso_layout_offsets(&plan->rows, TOPK_OPERANDS, begin + lane);
    vuint best[MOST_SHORT_K];
    vuint places[MOST_SHORT_K];
    word bits[SHORT_CHUNK * WORDS];
    if (rows < WORDS)
        memset(bits, 0, sizeof bits);
    for (int64_t first = 0; first < plan->form.length; first += SHORT_CHUNK) {
        const int64_t size = min_i64(SHORT_CHUNK, plan->form.length - first);
        for (int64_t lane = 0; lane < rows; lane++)
            read_bits(bits + lane, WORDS, &plan->form, topk_row(plan, at + lane), first, size);
        for (int64_t i = first; i < first + size; i++)
            insert(best, places, min_i64(i + 1, plan->k), i < plan->k,
                   v_rank_key(load_words(bits + (i - first) * WORDS), plan->ranking),
                   v_uint((word)i));
    }
    for (int64_t lane = 0; lane < rows; lane++) {
        uint32_t indices[MOST_SHORT_K];
        for (int64_t j = 0; j < plan->k; j++)
            indices[j] = (uint32_t)places[j][lane];
        iso_topk_store(plan, at + lane, indices);
    }
}

static void topk_rows(const iso_topk_plan *plan, int64_t begin, int64_t end, void *scratch)
{
    if (plan->form.length <= MOST_SHORT_LENGTH && plan->k <= MOST_SHORT_K)
        for (; end - begin > WORDS / 4; begin += WORDS)
            topk_side_by_side(plan, begin, min_i64(WORDS, end - begin));
    entry *list = scratch;
    entry *spare = list + select_room(plan->form.length, plan->k);
    for (; begin < end; begin++) {
        const iso_dim at = iso_layout_offsets(&plan->rows, TOPK_OPERANDS, begin);
        select_best(list, spare, &plan->form, topk_row(plan, &at), plan->ranking, plan->k);
        for (int64_t j = 0; j < plan->k; j++)
            memcpy((uint32_t *)spare + j, &(uint32_t){index_of(list[j])}, sizeof(uint32_t));
        iso_topk_store(plan, &at, (const uint32_t *)spare);
    }
}
