/* What the computing warps of the sm_90 kernels share.
 *
 * A warp has 16 rows. A thread has two of them, its `halves`, and two neighbours of every eight
 * columns. In its arrays, value i is in half i / 2 % 2. */
#pragma once

#include "ops/attention/gpu/sm90_load.h"

DEVICE int half_of(int i) { return i / 2 % 2; }
DEVICE int row_in_warp(int half) { return lane() / 4 + 8 * half; }

/* A set of a thread's columns has a bit for each, in their order. */
DEVICE int bit_of(int i) { return i / 4 * 2 + i % 2; }

DEVICE uint32_t columns_before(int32_t slot, int32_t at)
{
    const int32_t column = least(greatest(slot, at), at + 128) - at;
    const int32_t count = column / 8 * 2 + least(greatest(column % 8 - lane() % 4 * 2, 0), 2);
    return __funnelshift_lc(~0U, 0, count);
}

DEVICE uint32_t columns_within(gpu_extent extent, int32_t at)
{
    return columns_before(extent.end, at) & ~columns_before(extent.first, at);
}

/* The slots that all rows of a warp see with no mask. */
DEVICE gpu_extent common_to_warp(const gpu_extent (&extents)[2])
{
    const bool plain = __all_sync(~0U, extents[0].plain && extents[1].plain);
    const int32_t end = __reduce_min_sync(~0U, least(extents[0].end, extents[1].end));
    return {__reduce_max_sync(~0U, greatest(extents[0].first, extents[1].first)), plain ? end : 0,
            plain};
}

/* sums = a b', for a warp group's rows of a. */
template <iso_dtype DTYPE, int COUNT, int WIDTH>
DEVICE void start_scores(float (&sums)[COUNT / 2], const matrix<ROWS, WIDTH> &a, int group,
                         const matrix<COUNT, WIDTH> &b)
{
    const uint64_t left = wgmma_operand(
        shared_address(&a) + group * GPU_SM90_GROUP_ROWS * BOX_ROW_BYTES, BOX_ROW_BYTES);
    const uint64_t right = wgmma_operand(shared_address(&b), BOX_ROW_BYTES);
    UNROLL
    for (int k = 0; k < WIDTH; k += 16) {
        const int box = k / BOX_COLUMNS;
        const int along = k % BOX_COLUMNS / 8;
        wgmma_step<DTYPE, false, false>(sums, left + box * a.BOX_BYTES / 16 + along,
                                        right + box * b.BOX_BYTES / 16 + along, k > 0);
    }
}

/* sums += weights b, for the item's columns of b. */
template <iso_dtype DTYPE, int COUNT, int WIDTH>
DEVICE void start_weighted(float (&sums)[MADE<WIDTH> / 2], const uint32_t (&weights)[COUNT / 4],
                           const matrix<COUNT, WIDTH> &b, const work_item &item)
{
    const int box = MADE<WIDTH> < WIDTH ? item.first_column / BOX_COLUMNS : 0;
    const uint64_t right =
        wgmma_operand(shared_address(&b) + box * b.BOX_BYTES, BOX_ROW_BYTES, b.BOX_BYTES);
    UNROLL
    for (int k = 0; k < COUNT; k += 16)
        wgmma_step<DTYPE, true>(sums, weights + k / 4, right + k * BOX_ROW_BYTES / 16, true);
}

/* Reads a mask of any dtype without a branch, so that a tile's loads overlap. */
struct mask_reader {
    uint32_t size, least_hidden, hidden_count, shift;
    bool is_f16;

    MEMBER explicit mask_reader(iso_dtype dtype)
        : size(dtype_bytes(dtype)), least_hidden(dtype == ISO_BOOL  ? 0
                                                 : dtype == ISO_F32 ? 0xff7fffff
                                                 : dtype == ISO_F16 ? 0xfbff
                                                                    : 0xff7f),
          hidden_count(dtype == ISO_BOOL ? 1 : 2), shift(dtype == ISO_BOOL ? 32 : 32 - 8 * size),
          is_f16(dtype == ISO_F16)
    {
    }

    MEMBER float logit(float score, float factor, const char *from, bool seen) const
    {
        uint32_t bits = least_hidden;
        asm("{ .reg .pred p; setp.eq.u32 p, %2, 1; @p ld.global.nc.u8 %0, [%1];"
            "setp.eq.u32 p, %2, 2; @p ld.global.nc.u16 %0, [%1];"
            "setp.eq.u32 p, %2, 4; @p ld.global.nc.u32 %0, [%1]; }"
            : "+r"(bits)
            : "l"(from), "r"(seen ? size : 0));
        const float value = is_f16 ? v_first_f16(bits) : v_float(__funnelshift_lc(0, bits, shift));
        const float sum = attention_masked_logit_f32(true, score, factor, value);
        return bits - least_hidden < hidden_count ? NO_LOGIT : sum;
    }
};

/* Turns scores into logits. `offsets` are the mask's, for each half's column 0. */
template <int COUNT>
DEVICE void read_mask(float (&scores)[COUNT], const iso_attention_view &mask, float factor,
                      const uint32_t (&seen)[2], const int64_t (&offsets)[2], int64_t stride)
{
    const mask_reader reader(mask.dtype);
    const int64_t step = stride * reader.size;
    UNROLL
    for (int half = 0; half < 2; half++) {
        const char *from =
            (const char *)mask.data + offsets[half] * reader.size + lane() % 4 * 2 * step;
        UNROLL
        for (int i = 2 * half; i < COUNT; i += 4, from += 8 * step) {
            scores[i] = reader.logit(scores[i], factor, from, seen[half] >> bit_of(i) & 1);
            scores[i + 1] =
                reader.logit(scores[i + 1], factor, from + step, seen[half] >> bit_of(i + 1) & 1);
        }
    }
}

template <int COUNT>
DEVICE void scale_seen(float (&scores)[COUNT], float factor, const uint32_t (&seen)[2])
{
    UNROLL
    for (int i = 0; i < COUNT; i++)
        scores[i] = seen[half_of(i)] >> bit_of(i) & 1 ? scores[i] * factor : NO_LOGIT;
}

/* For a tile whose rows are queries, and whose columns are the slots from `at`. */
template <int COUNT>
DEVICE void mask_queries(float (&scores)[COUNT], const gpu_attention_args &args, float factor,
                         const work_item &item, int first_row, const gpu_extent (&extents)[2],
                         bool plain, int32_t at, uint32_t present)
{
    const uint32_t seen[2] = {columns_within(extents[0], at) & present,
                              columns_within(extents[1], at) & present};
    if (plain)
        return scale_seen(scores, factor, seen);
    const iso_attention_view &mask = args.plan.mask;
    int64_t offsets[2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        const query_place place = place_of(args, item, first_row + row_in_warp(half));
        offsets[half] =
            attention_offset(&mask, item.batch, place.head, place.query) + at * mask.column;
    }
    read_mask(scores, mask, factor, seen, offsets, mask.column);
}

/* A warp's totals over its segments. They are touched too seldom to be worth registers. */
template <int WIDTH> struct warp_totals {
    quad quads[WIDTH / 8][32];

    /* The XOR spreads the reads of `write` over the banks. */
    MEMBER quad &at(int eight, int owner) { return quads[eight][owner ^ eight % 8]; }

    MEMBER void set(const float (&sums)[WIDTH / 2])
    {
        UNROLL
        for (int i = 0; i < WIDTH / 2; i += 4)
            at(i / 4, lane()) = {{sums[i], sums[i + 1], sums[i + 2], sums[i + 3]}};
    }

    /* It loads so many quads together. */
    template <int BATCH>
    MEMBER void merge(const float (&weights)[2], const float (&sums)[WIDTH / 2],
                      const float (&sum_weights)[2])
    {
        UNROLL
        for (int first = 0; first < WIDTH / 8; first += BATCH) {
            quad batch[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; i++)
                batch[i] = at(first + i, lane());
            UNROLL
            for (int i = 0; i < 4 * BATCH; i++)
                batch[i / 4].v[i % 4] =
                    attention_merged_f32(batch[i / 4].v[i % 4], weights[half_of(i)],
                                         sums[4 * first + i], sum_weights[half_of(i)]);
            UNROLL
            for (int i = 0; i < BATCH; i++)
                at(first + i, lane()) = batch[i];
        }
    }

    /* Writes the first `rows`, each times its factor. Gives whether it wrote a NaN. */
    template <iso_dtype DTYPE>
    MEMBER bool write(const iso_attention_view &to, int32_t size, int32_t first_column, int rows,
                      const int64_t (&offsets)[2], const float (&factors)[2])
    {
        constexpr int PIECES = WIDTH / 8;
        const int column = first_column + lane() % PIECES * 8;
        const bool whole = moves_in_eights(&to, size);
        bool spoilt = false;
        warp_barrier();
        NO_UNROLL
        for (int first = 0; first < least(rows, 16); first += 32 / PIECES) {
            const int row = first + lane() / PIECES;
            const int owner = row % 8 * 4;
            const int64_t offset = __shfl_sync(~0U, first < 8 ? offsets[0] : offsets[1], owner);
            const float factor = __shfl_sync(~0U, first < 8 ? factors[0] : factors[1], owner);
            if (row >= rows || column >= size)
                continue;
            pack<float, 8> values;
            UNROLL
            for (int i = 0; i < 8; i += 2) {
                const auto pair =
                    ((const pack<float, 2> *)&at(lane() % PIECES, owner + i / 2))[first / 8];
                values.v[i] = attention_output_f32(pair.v[0], factor);
                values.v[i + 1] = attention_output_f32(pair.v[1], factor);
                spoilt |= v_is_nan(values.v[i]) || v_is_nan(values.v[i + 1]);
            }
            if (!whole) {
                NO_UNROLL
                for (int i = column; i < least(column + 8, size); i++)
                    store_at(to, offset + i * to.column, shift_in(values, 0.0F));
            } else if (to.dtype == ISO_F32) {
                auto *out = (quad *)((float *)to.data + offset + column);
                out[0] = {{values.v[0], values.v[1], values.v[2], values.v[3]}};
                out[1] = {{values.v[4], values.v[5], values.v[6], values.v[7]}};
            } else {
                bytes16 pairs;
                UNROLL
                for (int i = 0; i < 4; i++)
                    pairs.v[i] = half_pack(DTYPE, values.v[2 * i], values.v[2 * i + 1]);
                *(bytes16 *)((uint16_t *)to.data + offset + column) = pairs;
            }
        }
        warp_barrier();
        return spoilt;
    }
};

/* A warp has two of these. */
template <int WIDTH>
DEVICE warp_totals<WIDTH> *totals_in_scratch(const gpu_attention_sm90_args &args,
                                             int computing_warp)
{
    return (warp_totals<WIDTH> *)args.totals + (block_id() * GPU_SM90_WARPS + computing_warp) * 2;
}

DEVICE void set_alarm(const gpu_attention_args &args, int computing_warp, bool raised)
{
    args.alarms[block_id() * GPU_SM90_WARPS + computing_warp] = __any_sync(~0U, raised);
}
