/* Philox for values that each need a block of their own. A 64-bit lane computes one. */
#include "cpu/kernels/kernel.h"
#include "ops/random/cpu/chunk.h"
#include "ops/random/formulas/philox.h"

enum { WIDE_LANES = LANES / 2, CHAINS = REGISTERS > 16 ? 4 : 2 };

typedef uint32_t half_vector __attribute__((vector_size(2 * LANES)));

ISO_MATH void store_word(lane_buffer *to, int64_t at, bool wide, vu64 word)
{
    const half_vector narrow = __builtin_convertvector(word, half_vector);
    if (wide)
        memcpy(to->u64 + at, &word, sizeof word);
    else
        memcpy(to->u32 + at, &narrow, sizeof narrow);
}

ISO_MATH vu64 load_wide(const uint64_t *from, int64_t at) { return (vu64)v_load(from + at); }

/* The blocks of the sites from number `first` on, side by side. */
ISO_MATH void blocks_at(const sites *at, bool one_key, int64_t first, uint64_t high,
                        philox_words *blocks)
{
    vu64 keys[CHAINS];
    UNROLL
    for (int64_t i = 0; i < CHAINS; i++) {
        blocks[i] =
            philox_counter(load_wide(at->positions, first + i * WIDE_LANES), v_splat_u64(high));
        keys[i] = one_key ? v_splat_u64(*at->keys) : load_wide(at->keys, first + i * WIDE_LANES);
    }
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            blocks[i] =
                philox_round_of(blocks[i], v_low(keys[i]) + (uint64_t)round * PHILOX_LOW_STEP,
                                v_high(keys[i]) + (uint64_t)round * PHILOX_HIGH_STEP);
    }
}

ISO_MATH void block_words(const sites *at, bool one_key, int64_t count, uint64_t high, bool wide,
                          int kept, lane_buffer *restrict words)
{
    for (int64_t first = 0; first < count; first += (int64_t)CHAINS * WIDE_LANES) {
        philox_words blocks[CHAINS];
        blocks_at(at, one_key, first, high, blocks);
        UNROLL
        for (int64_t i = 0; i < CHAINS; i++) {
            UNROLL
            for (int k = 0; k < 4; k++)
                if (k < kept)
                    store_word(words + k, first + i * WIDE_LANES, wide,
                               wide ? philox_half(blocks[i], k) : blocks[i].w[k]);
        }
    }
}

void PER_ISA(iso_cpu_block_words)(const sites *at, int64_t count, uint64_t high, bool wide,
                                  int kept, lane_buffer *words)
{
    if (at->one_key)
        block_words(at, true, count, high, wide, kept, words);
    else if (kept == 1 &&
             !high) /* one value for each request, which spares a part of three rounds */
        block_words(at, false, count, 0, wide, 1, words);
    else
        block_words(at, false, count, high, wide, kept, words);
}

/* Word `to` becomes the one that `bit` of its value's slot picks: word `first`, or `first + bit`.
 */
static void pick_words(chunk *c, int to, int first, uint32_t bit)
{
    const lane_buffer *a = c->words + first;
    const lane_buffer *b = a + bit;
    for (int64_t i = 0; i < c->count; i += LANES) {
        const vmask is_first = v_equal(v_load_u32(c->sites.slots.u32 + i) & bit, 0);
        v_store_u32(c->words[to].u32 + i,
                    v_select(is_first, v_load_u32(a->u32 + i), v_load_u32(b->u32 + i)));
    }
}

void PER_ISA(iso_cpu_paired_words)(chunk *c)
{
    const bool picks = !c->wide && c->sites.last_slot >= 2;
    PER_ISA(iso_cpu_block_words)(&c->sites, c->count, 0, c->wide, picks ? 4 : 2, c->words);
    for (int k = 0; picks && k < 2; k++)
        pick_words(c, k, k, 2);
}

const void *PER_ISA(iso_cpu_own_words)(chunk *c)
{
    if (c->is_run) {
        const iso_distribution bits = {FORMULA_bits, .dtype = c->wide ? ISO_U64 : ISO_U32};
        return PER_ISA(iso_cpu_random_run)(&bits, c->state, c->index, c->count, (char *)c->words);
    }
    if (!c->sites.last_slot) {
        PER_ISA(iso_cpu_block_words)(&c->sites, c->count, 0, c->wide, 1, c->words);
        return c->words;
    }
    PER_ISA(iso_cpu_paired_words)(c);
    if (!c->wide)
        pick_words(c, 0, 0, 1);
    for (int64_t i = 0; c->wide && i < c->count; i++)
        c->words[0].u64[i] = c->words[c->sites.slots.u32[i]].u64[i];
    return c->words;
}
