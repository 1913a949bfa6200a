/* Finds a row's highest ranks. REAL_BITS is the width of a key. */
#pragma once

#include "ops/sample/cpu/work.h"

#include "math/real.h"
#include "ops/sample/formulas.h"

/* An entry is a key above the inverted index. So no two are equal, and the greater ranks higher. */
#if REAL_BITS == 32
typedef uint32_t word;
typedef uint64_t entry;
#else
typedef uint64_t word;
typedef __uint128_t entry;
#endif

enum { WORDS = sizeof(vuint) / sizeof(word) };

ISO_MATH entry entry_of(word key, int64_t index) { return (entry)key << 32 | (uint32_t)~index; }
ISO_MATH uint32_t index_of(entry e) { return ~(uint32_t)e; }
ISO_MATH vuint load_words(const void *from) { return (vuint)v_load(from); }

ISO_MATH void widen_bits(word *restrict to, int64_t to_stride, const char *restrict from,
                         int64_t stride, int64_t count, int size)
{
    for (int64_t i = 0; i < count; i++, from += i < count ? stride * size : 0)
        to[i * to_stride] = size == 1   ? *(const uint8_t *)from
                            : size == 2 ? *(const uint16_t *)from
                                        : *(const word *)from;
}

/* Each of a row's elements from `first` on, as a word. */
static void read_bits(word *to, int64_t to_stride, const iso_row_form *form, const char *row,
                      int64_t first, int64_t count)
{
    const int size = REAL_BITS == 64 ? 8 : dtype_bytes(form->dtype);
    const char *from = row + first * form->stride * size;
    if (size == 2 && form->stride == 1 && to_stride == 1)
        for (int64_t i = 0; i < count; i++) /* on its own, this loop is vectorized */
            to[i] = ((const uint16_t *)from)[i];
    else if (size == 1)
        widen_bits(to, to_stride, from, form->stride, count, 1);
    else if (size == 2)
        widen_bits(to, to_stride, from, form->stride, count, 2);
    else
        widen_bits(to, to_stride, from, form->stride, count, sizeof(word));
}

ISO_MATH void merge(entry *to, const entry *a, const entry *middle, const entry *end)
{
    const entry *b = middle;
    while (a < middle && b < end) {
        const bool from_a = *a > *b;
        *to++ = from_a ? *a : *b;
        a += from_a;
        b += !from_a;
    }
    while (a < middle)
        *to++ = *a++;
    while (b < end)
        *to++ = *b++;
}

/* From the greatest down. The first `sorted` are already in order. `spare` has room for all. */
static void sort_entries(entry *list, entry *spare, int64_t sorted, int64_t count)
{
    entry *from = list + sorted;
    entry *to = spare + sorted;
    const int64_t rest = count - sorted;
    for (int64_t run = 1; run < rest; run *= 2) {
        for (int64_t i = 0; i < rest; i += 2 * run)
            merge(to + i, from + i, from + min_i64(i + run, rest),
                  from + min_i64(i + 2 * run, rest));
        entry *const written = to;
        to = from;
        from = written;
    }
    if (from == list + sorted && sorted)
        memcpy(to, from, (size_t)rest * sizeof(entry));
    if (from == list)
        return;
    memcpy(spare, list, (size_t)sorted * sizeof(entry));
    merge(list, spare, spare + sorted, spare + count);
}

/* The entries that select_best needs room for, in its list and in its spare. */
static int64_t select_room(int64_t length, int64_t k) { return min_i64(length, 2 * k + WORDS) + 1; }

/* Leaves the row's k highest entries at the start of `list`, in order.
 *
 * The list takes each value that is above the k-th best so far. Whenever it reaches 2 k entries, it
 * is sorted and cut back to k. In most rows, whole vectors soon fall below that bound. */
static void select_best(entry *list, entry *spare, const iso_row_form *form, const char *row,
                        iso_ranking ranking, int64_t k)
{
    word buffer[CHUNK];
    word bound = 0;
    int64_t count = 0;
    int64_t sorted = 0;
    for (int64_t first = 0; first < form->length; first += CHUNK) {
        const int64_t size = min_i64(CHUNK, form->length - first);
        const word *bits = buffer;
        if (form->stride == 1 && dtype_bytes(form->dtype) == sizeof(word) && size % WORDS == 0) {
            bits = (const word *)row + first;
        } else {
            v_store(buffer + (size - 1) / WORDS * WORDS, v_splat_f32(0));
            read_bits(buffer, 1, form, row, first, size);
        }
        for (int64_t i = 0; i < size; i += WORDS) {
            const vuint keys = v_rank_key(load_words(bits + i), ranking);
            if (sorted && !v_rare(v_greater(keys, bound)))
                continue;
            for (int64_t lane = 0; lane < min_i64(WORDS, size - i); lane++) {
                list[count] = entry_of(keys[lane], first + i + lane);
                count += keys[lane] > bound || !sorted;
            }
            if (count >= 2 * k) {
                sort_entries(list, spare, sorted, count);
                count = sorted = k;
                bound = (word)(list[k - 1] >> 32);
            }
        }
    }
    sort_entries(list, spare, sorted, count);
}
