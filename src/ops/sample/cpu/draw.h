/* sample's rows. REAL_BITS is the width that logits are compared in.
 *
 * One pass finds each chunk's peak. Then top-k and top-p become a cut: the last token that they
 * keep. A last pass sums each chunk's kept weights, and the draw picks a chunk and then a token. */
#pragma once

#include "cpu/elements.h"
#include "cpu/kernels/convert.h"
#include "ops/sample/cpu/select.h"
#include "ops/sample/host.h"

#include <math.h>

/* Up to here, sorting a whole row is quicker than a histogram. */
enum { MOST_SORTED_LENGTH = 64 };

typedef struct logit_row {
    const iso_row_form *form;
    const char *data;
    iso_sample_settings settings;
    real peak;
    int64_t chunks;
    entry *list, *spare;
    uint64_t *chunk_totals;
    real *chunk_peaks;
} logit_row;

/* A token is kept if its logit is above this one, or is equal and its index is no greater. */
typedef struct cut {
    real logit;
    int64_t index;
} cut;

static size_t sample_bytes(const iso_sample_plan *plan)
{
    const int64_t length = plan->form.length;
    return 2 * (size_t)select_room(length, length) * sizeof(entry) +
           (size_t)ceil_div(length, CHUNK) * (sizeof(uint64_t) + sizeof(real));
}

static int64_t chunk_size(const logit_row *r, int64_t chunk)
{
    return min_i64(CHUNK, r->form->length - chunk * CHUNK);
}

/* Dense logits, as reals in whole vectors. The rest of the last vector is -inf. */
static const real *widened(real *buffer, const void *from, iso_dtype dtype, int64_t count)
{
    if (iso_is_half(dtype))
        PER_ISA(iso_cpu_convert)(buffer, ISO_F32, from, dtype, count);
    else
        memmove(buffer, from, (size_t)count * sizeof(real));
    for (; count % LANES; count++)
        buffer[count] = -INFINITY;
    return buffer;
}

static const real *read_chunk(real *buffer, const logit_row *r, int64_t chunk)
{
    const iso_row_form *form = r->form;
    const int64_t size = dtype_bytes(form->dtype);
    const void *from = r->data + chunk * CHUNK * form->stride * size;
    if (form->stride == 1 && size == sizeof(real) && chunk_size(r, chunk) % LANES == 0)
        return from;
    uint16_t halves[CHUNK];
    if (form->stride != 1) {
        void *dense = size == 2 ? (void *)halves : buffer;
        copy_elements(dense, 1, from, form->stride, chunk_size(r, chunk), size);
        from = dense;
    }
    return widened(buffer, from, form->dtype, chunk_size(r, chunk));
}

/* The logits of up to CHUNK entries. */
static const real *read_listed(real *buffer, const logit_row *r, const entry *list, int64_t count)
{
    const bool is_half = iso_is_half(r->form->dtype);
    uint16_t halves[CHUNK];
    for (int64_t i = 0; i < count; i++) {
        const int64_t offset = index_of(list[i]) * r->form->stride;
        if (is_half)
            halves[i] = ((const uint16_t *)r->data)[offset];
        else
            buffer[i] = ((const real *)r->data)[offset];
    }
    return widened(buffer, is_half ? (void *)halves : buffer, r->form->dtype, count);
}

ISO_MATH vf32 log_weights(const logit_row *r, const real *x)
{
#if REAL_BITS == 32
    const vf32 gap = v_load(x) - r->peak;
#else
    const vf32 gap = v_narrow(
        (vf64[]){v_gap_f64((vf64)v_load(x), r->peak), v_gap_f64((vf64)v_load(x + WORDS), r->peak)});
#endif
    return v_log_weight(gap, r->settings.rate);
}

/* Gives the sum of the weights that are at least `least`. The others are stored as 0.
 *
 * A weight is split into two 32-bit integers, because AVX2 converts no wider ones. */
static uint64_t weigh(float *restrict weights, const logit_row *restrict r, const real *x,
                      int64_t count, uint64_t least)
{
    vi32 highs = {0};
    vi32 lows = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        vf32 weight = v_token_weight(log_weights(r, x + i));
        weight = v_select(v_less(weight, (float)least), v_splat_f32(0), weight);
        v_store(weights + i, weight);
        const vi32 high = __builtin_convertvector(weight * 0x1p-20F, vi32);
        highs += high;
        lows += __builtin_convertvector(weight - v_from_i32(high) * 0x1p20F, vi32);
    }
    uint32_t high = 0;
    uint32_t low = 0;
    for (int lane = 0; lane < LANES; lane++) {
        high += (uint32_t)highs[lane];
        low += (uint32_t)lows[lane];
    }
    return ((uint64_t)high << 20) + low;
}

/* The first weight at which the running sum reaches `need`. */
static int64_t reaching(const float *weights, uint64_t need)
{
    int64_t i = 0;
    for (uint64_t sum = 0; (sum += (uint64_t)(int64_t)weights[i]) < need;)
        i++;
    return i;
}

/* False if the row has a NaN, or nothing above -inf. */
static bool find_peaks(logit_row *r)
{
    vuint size = v_uint(0);
    r->peak = -INFINITY;
    for (int64_t chunk = 0; chunk < r->chunks; chunk++) {
        real buffer[CHUNK];
        const real *x = read_chunk(buffer, r, chunk);
        vreal peaks = v_real(-INFINITY);
        for (int64_t i = 0; i < chunk_size(r, chunk); i += WORDS) {
            peaks = v_max((vreal)v_load(x + i), peaks);
            size = v_max(size, v_bits(v_abs((vreal)v_load(x + i))));
        }
        real peak = peaks[0];
        for (int lane = 1; lane < WORDS; lane++)
            peak = peaks[lane] > peak ? peaks[lane] : peak;
        r->chunk_peaks[chunk] = peak;
        r->peak = peak > r->peak ? peak : r->peak;
    }
    return !v_any(v_is_nan(v_float(size))) && r->peak > -INFINITY;
}

/* Finds the bin where top-p cuts, and lists its tokens in order. Gives their count, and the weight
 * that top-p needs of them. */
static int64_t list_cut_bin(const logit_row *r, uint64_t *need)
{
    /* Each lane has its own bin for weights of 0, so that their additions do not form a chain. */
    const vf32 empty_bins = v_from_i32((vi32)v_lane_numbers() + SAMPLE_USED_BINS);
    uint64_t histogram[SAMPLE_BINS] = {0};
    uint64_t total = 0;
    real buffer[CHUNK];
    for (int64_t chunk = 0; chunk < r->chunks; chunk++) {
        const real *x = read_chunk(buffer, r, chunk);
        const int64_t size = chunk_size(r, chunk);
        float weights[CHUNK];
        uint32_t bins[CHUNK];
        total += weigh(weights, r, x, size, 1);
        for (int64_t i = 0; i < size; i += LANES)
            v_store_u32(bins + i, (vu32) __builtin_convertvector(
                                      v_min(v_bin(log_weights(r, x + i)), empty_bins), vi32));
        for (int64_t i = 0; i < size; i++)
            histogram[bins[i]] += (uint64_t)(int64_t)weights[i];
    }
    *need = fraction_of(r->settings.fraction, total) + 1;
    int bin = 0;
    for (; histogram[bin] < *need; bin++)
        *need -= histogram[bin];

    const iso_ranking ranking = ranking_of(REAL_BITS == 32 ? ISO_F32 : ISO_F64, false);
    int64_t count = 0;
    for (int64_t chunk = 0; chunk < r->chunks; chunk++) {
        const real *x = read_chunk(buffer, r, chunk);
        const int64_t size = chunk_size(r, chunk);
        for (int64_t i = 0; i < size; i += LANES) {
            const vu32 bins = (vu32) __builtin_convertvector(
                v_min(v_bin(log_weights(r, x + i)), empty_bins), vi32);
            if (!v_rare(v_equal(bins, (uint32_t)bin)))
                continue;
            word keys[LANES];
            for (int j = 0; j < LANES; j += WORDS)
                v_store(keys + j, (vf32)v_rank_key(load_words(x + i + j), ranking));
            for (int lane = 0; lane < LANES; lane++) {
                r->list[count] = entry_of(keys[lane], chunk * CHUNK + i + lane);
                count += bins[lane] == (uint32_t)bin;
            }
        }
    }
    sort_entries(r->list, r->spare, 0, count);
    return count;
}

/* The length of the list's shortest prefix that weighs `need`. A need of 0 stands for top-p's
 * share of the whole list. */
static int64_t shortest_prefix(const logit_row *r, int64_t count, uint64_t need)
{
    real buffer[CHUNK];
    float weights[CHUNK];
    if (!need) {
        for (int64_t first = 0; first < count; first += CHUNK) {
            const int64_t size = min_i64(CHUNK, count - first);
            need += weigh(weights, r, read_listed(buffer, r, r->list + first, size), size, 1);
        }
        need = fraction_of(r->settings.fraction, need) + 1;
    }
    for (int64_t first = 0;; first += CHUNK) {
        const int64_t size = min_i64(CHUNK, count - first);
        const uint64_t sum =
            weigh(weights, r, read_listed(buffer, r, r->list + first, size), size, 1);
        if (sum >= need)
            return first + reaching(weights, need) + 1;
        need -= sum;
    }
}

static cut find_cut(const logit_row *r)
{
    const iso_sample_settings *s = &r->settings;
    if (!s->top_k && !s->fraction)
        return (cut){s->greedy ? r->peak : -INFINITY, r->form->length};
    uint64_t need = 0;
    int64_t count = s->top_k ? s->top_k : r->form->length;
    if (s->top_k || count <= MOST_SORTED_LENGTH)
        select_best(r->list, r->spare, r->form, r->data, ranking_of(r->form->dtype, false), count);
    else
        count = list_cut_bin(r, &need);
    const entry *last = r->list + (s->fraction ? shortest_prefix(r, count, need) : count) - 1;
    real buffer[LANES];
    return (cut){*read_listed(buffer, r, last, 1), index_of(*last)};
}

/* Leaves the chunk's logits in `kept`, with -inf for those that are cut. Gives their weight. */
static uint64_t weigh_kept(float *weights, real *kept, const logit_row *r, cut c, int64_t chunk)
{
    real buffer[CHUNK];
    const real *x = read_chunk(buffer, r, chunk);
    const int64_t size = round_up(chunk_size(r, chunk), LANES);
    const int64_t ties = min_i64(max_i64(c.index + 1 - chunk * CHUNK, 0), size);
    for (int64_t i = 0; i < size; i += WORDS) {
        const vreal logits = (vreal)v_load(x + i);
        const vreal none = v_real(-INFINITY);
        v_store(kept + i, (vf32)(i < ties ? v_select(v_less(logits, c.logit), none, logits)
                                          : v_select(v_greater(logits, c.logit), logits, none)));
    }
    for (int64_t i = ties; i % WORDS; i++)
        kept[i] = x[i] > c.logit ? x[i] : -INFINITY;
    return weigh(weights, r, kept, size, r->settings.least);
}

static void draw(const iso_sample_plan *plan, int64_t row, const logit_row *r)
{
    const cut c = find_cut(r);
    real kept[CHUNK];
    float weights[CHUNK];
    uint64_t total = 0;
    for (int64_t chunk = 0; chunk < r->chunks; chunk++) {
        r->chunk_totals[chunk] =
            r->chunk_peaks[chunk] < c.logit ? 0 : weigh_kept(weights, kept, r, c, chunk);
        total += r->chunk_totals[chunk];
    }
    uint64_t need = fraction_of(r->settings.draw, total) + 1;
    int64_t chunk = 0;
    for (; r->chunk_totals[chunk] < need; chunk++)
        need -= r->chunk_totals[chunk];
    if (r->chunks != 1)
        weigh_kept(weights, kept, r, c, chunk);
    const int64_t i = reaching(weights, need);
    iso_sample_store(plan, row, (int32_t)(chunk * CHUNK + i), r->settings.greedy,
                     log_weights(r, kept + i / LANES * LANES)[i % LANES], total);
}

static void sample_rows(const iso_sample_plan *plan, int64_t begin, int64_t end, void *scratch)
{
    const iso_layout *rows = &plan->rows.layout;
    const int64_t length = plan->form.length;
    logit_row r = {.form = &plan->form, .chunks = ceil_div(length, CHUNK), .list = scratch};
    r.spare = r.list + select_room(length, length);
    r.chunk_totals = (uint64_t *)(r.spare + select_room(length, length));
    r.chunk_peaks = (real *)(r.chunk_totals + r.chunks);
    for (int64_t row = begin; row < end; row++) {
        r.settings = iso_sample_settings_of(plan, row);
        if (length)
            r.data = operand_at(rows, SAMPLE_LOGITS, plan->form.dtype,
                                iso_layout_offsets(rows, SAMPLE_LOGITS + 1, row).x);
        if (r.settings.valid && find_peaks(&r))
            draw(plan, row, &r);
        else
            iso_sample_store(plan, row, -1, false, 0, 0);
    }
}
