/* Attention's gradients on sm_90's tensor cores.
 *
 * One kernel owns tiles of queries, and makes dq. Another owns tiles of keys, and makes dk and dv.
 * Both work out the scores, which takes seven products where five would do. In return each sum
 * stays within one warp, so its order is fixed and no block waits for another. */
#include "ops/attention/gpu/sm90_tiles.h"

enum { OTHERS = 64 }; /* other rows in a step */

using record = attention_record<float>;

/* Of each pair of matrices, the first is from q or k, and the second from dy or v. */
template <int WIDTH, bool OWN_KEYS> struct backward_stage {
    static constexpr int BUFFERS = WIDTH > 128 ? 1 : OWN_KEYS || WIDTH == 64 ? 4 : 3;
    static constexpr bool HAS_TOTALS = !OWN_KEYS && WIDTH <= 128;
    matrix<ROWS, WIDTH> own[2];
    matrix<OTHERS, WIDTH> ring[BUFFERS][2];
    warp_totals<MADE<WIDTH>> totals[HAS_TOTALS ? GPU_SM90_WARPS : 1];
    record records[OWN_KEYS ? BUFFERS * OTHERS : ROWS];
    handover handovers[BUFFERS];
    mailbox box;
};

DEVICE const iso_attention_view &view_of(const gpu_attention_args &args, bool of_key, int which)
{
    return of_key ? (which ? args.plan.v : args.plan.k) : (which ? args.dy : args.plan.q);
}

DEVICE int32_t size_of(const gpu_attention_args &args, int which)
{
    return which ? args.plan.value_size : args.plan.size;
}

DEVICE const record *record_at(const gpu_attention_args &args, int64_t batch, query_place place)
{
    return (const record *)args.records + record_index(args.plan, batch, place.head, place.query);
}

/* Of the queries that see a key of the item, a loader finds the first and the last of its share. */
DEVICE gpu_extent find_queries(const gpu_attention_args &args, const work_item &item,
                               const iso_attention_sequence &sequence)
{
    const int32_t end = item.first_row + item.rows;
    const gpu_extent queries = queries_of(args.plan, sequence, item.first_row, end);
    if (!args.mask_rows || queries.first >= queries.end)
        return queries;
    gpu_extent found = no_extent();
    NO_UNROLL
    for (int32_t head = 0; head < (args.mask_heads > 1 ? args.group : 1); head++) {
        const record *records = record_at(args, item.batch, {item.key_head * args.group + head, 0});
        UNROLL_FOUR
        for (int32_t query = queries.first + (int32_t)thread_id(); query < queries.end;
             query += GROUP_THREADS) {
            const gpu_extent extent = extent_of_marked(records[query].first, records[query].end);
            if (extent.first < end && extent.end > item.first_row)
                found = joined(found, {query, query + 1, 0});
        }
    }
    return found;
}

template <int WIDTH, bool OWN_KEYS>
DEVICE void load(backward_stage<WIDTH, OWN_KEYS> &s, const gpu_attention_sm90_args &args)
{
    const gpu_attention_args &all = args.shared;
    const auto t = (int32_t)thread_id();
    ring_position<backward_stage<WIDTH, OWN_KEYS>::BUFFERS> position;
    uint32_t lap = 0;
    for (uint32_t number = block_id(); number < all.items;
         number = next_item(args, s.box, number)) {
        work_item item = item_at(args, number, OWN_KEYS);
        const iso_attention_sequence sequence = sequence_of(all, item.batch);
        const query_place own =
            OWN_KEYS ? query_place{item.key_head, item.first_row + t} : place_of(all, item, t);
        const bool exists =
            !OWN_KEYS || holds({sequence.keys.first, sequence.keys.end, 0}, own.query);
        record mine = {};
        if (!OWN_KEYS)
            mine = *record_at(all, item.batch, own);
        const gpu_extent others =
            joined_by_loaders(s.box, OWN_KEYS ? find_queries(all, item, sequence)
                                              : extent_of_marked(mine.first, mine.end));
        set_steps(item, others, OWN_KEYS ? 0 : origin_of(sequence), OTHERS);

        s.box.own.wait_until_empty(lap++);
        if (!OWN_KEYS)
            s.records[t] = mine;
        if (t == 0)
            s.box.item = item;
        NO_UNROLL
        for (int which = 0; which < 2; which++) {
            const iso_attention_view &view = view_of(all, OWN_KEYS, which);
            gather(s.own[which], warp() * 32, view, size_of(all, which),
                   exists ? row_at(view, item.batch, own.head, own.query) : nullptr);
        }
        s.box.own.publish();

        /* Two warps load each matrix of a step. */
        const int which = warp() / 2;
        const int first = warp() % 2 * 32;
        const iso_attention_view &view = view_of(all, !OWN_KEYS, which);
        NO_UNROLL
        for (int32_t member = 0; member < (OWN_KEYS ? all.group : 1); member++) {
            const int64_t head = OWN_KEYS ? item.key_head * all.group + member : item.key_head;
            NO_UNROLL
            for (int32_t step = 0; step < item.steps; step++, position.advance()) {
                const int32_t row = item.first + step * OTHERS + t % OTHERS;
                const bool wanted = holds(others, row);
                handover &buffer = s.handovers[position.index];
                buffer.wait_until_empty(position.lap);
                load_others(s.ring[position.index][which], first, buffer, args, which, view,
                            size_of(all, which), {wanted ? item.batch : -1, (int32_t)head, row});
                if (OWN_KEYS && which == 0)
                    fetch_padded(shared_address(&s.records[position.index * OTHERS + t]),
                                 record_at(all, item.batch, {head, row}), wanted ? 16 : 0);
                buffer.publish();
            }
        }
    }
    publish_end(s.box, lap);
}

/* Which of a step's other rows a thread's value i belongs to. */
DEVICE int column_of(int i) { return i / 4 * 8 + lane() % 4 * 2 + i % 2; }

/* Whether each query of a step sees all of the warp's keys, which start at `slot`, with no mask. */
DEVICE bool all_see(const record *records, int32_t slot)
{
    const record &a = records[lane()];
    const record &b = records[lane() + 32];
    return __all_sync(~0U, greatest(a.first, b.first) <= slot && slot + 16 <= least(a.end, b.end));
}

/* Makes the logits of a tile whose rows are the keys from `slot`, and whose columns are queries. */
DEVICE void mask_keys(float (&scores)[OTHERS / 2], const gpu_attention_args &args, float factor,
                      const record *records, int64_t batch, query_place first, int32_t slot)
{
    uint32_t seen[2] = {};
    bool plain = true;
    NO_UNROLL
    for (int bit = 0; bit < OTHERS / 4; bit++) {
        const record &of = records[column_of(bit / 2 * 4 + bit % 2)];
        const gpu_extent extent = extent_of_marked(of.first, of.end);
        plain &= extent.plain != 0;
        seen[0] |= (uint32_t)holds(extent, slot + row_in_warp(0)) << bit;
        seen[1] |= (uint32_t)holds(extent, slot + row_in_warp(1)) << bit;
    }
    if (__all_sync(~0U, plain))
        return scale_seen(scores, factor, seen);
    const iso_attention_view &mask = args.plan.mask;
    const int64_t offset = attention_offset(&mask, batch, first.head, first.query);
    const int64_t offsets[2] = {offset + (slot + row_in_warp(0)) * mask.column,
                                offset + (slot + row_in_warp(1)) * mask.column};
    read_mask(scores, mask, factor, seen, offsets, mask.row);
}

template <iso_dtype DTYPE, int WIDTH, bool OWN_KEYS>
DEVICE bool write_gradients(const gpu_attention_args &args, const work_item &item, int first_row,
                            float poison, warp_totals<MADE<WIDTH>> *totals)
{
    bool spoilt = false;
    NO_UNROLL
    for (int which = 0; which < (OWN_KEYS ? 2 : 1); which++) {
        const iso_attention_view &to = args.outputs[OWN_KEYS ? GPU_DK + which : GPU_DQ];
        const float factor = (which ? 1 : (float)args.plan.scale) + poison;
        int64_t offsets[2];
        UNROLL
        for (int half = 0; half < 2; half++) {
            const int row = first_row + row_in_warp(half);
            const query_place place = OWN_KEYS ? query_place{item.key_head, item.first_row + row}
                                               : place_of(args, item, row);
            offsets[half] = attention_offset(&to, item.batch, place.head, place.query);
        }
        if (to.data)
            spoilt |= totals[which].template write<DTYPE>(to, size_of(args, which),
                                                          item.first_column, item.rows - first_row,
                                                          offsets, {factor, factor});
    }
    return spoilt;
}

/* A warp's work on one item. */
template <iso_dtype DTYPE, int WIDTH, bool OWN_KEYS> struct warp_work {
    static constexpr int OUTPUTS = OWN_KEYS ? 2 : 1;
    using stage = backward_stage<WIDTH, OWN_KEYS>;
    using all_chains = float[OUTPUTS][MADE<WIDTH> / 2];

    stage &s;
    const gpu_attention_args &args;
    const work_item &item;
    int index;
    record mine[2] = {}; /* These three are only for queries. */
    gpu_extent extents[2] = {};
    gpu_extent common = {};
    bool nan_top = false;

    MEMBER void read_own_records()
    {
        UNROLL
        for (int half = 0; half < 2; half++) {
            mine[half] = s.records[index * 16 + row_in_warp(half)];
            extents[half] = extent_of_marked(mine[half].first, mine[half].end);
            nan_top |= v_is_nan(mine[half].top);
        }
        common = common_to_warp(extents);
    }

    /* Meets the other rows from `at`, which are in this buffer of the ring. */
    MEMBER void step(uint32_t buffer, int32_t member, int32_t at, bool last, all_chains &chains)
    {
        const float factor = attention_factor_f32(true, args.plan.scale);
        const int32_t slot = item.first_row + index * 16;
        const record *records = s.records + (size_t)buffer * OTHERS;
        float scores[OTHERS / 2];
        float slopes[OTHERS / 2];
        wgmma_begin();
        start_scores<DTYPE>(scores, s.own[0], index / 4, s.ring[buffer][0]);
        start_scores<DTYPE>(slopes, s.own[1], index / 4, s.ring[buffer][1]);
        wgmma_group();
        const bool open =
            OWN_KEYS ? all_see(records, slot) : at >= common.first && at + OTHERS <= common.end;
        if (OWN_KEYS)
            nan_top |= v_is_nan(records[lane()].top) | v_is_nan(records[lane() + 32].top);
        wgmma_wait_but<0>();
        wgmma_done(scores);
        wgmma_done(slopes);
        if (last)
            s.box.own.release();

        if (open) {
            UNROLL
            for (float &score : scores)
                score *= factor;
        } else if (OWN_KEYS) {
            mask_keys(scores, args, factor, records, item.batch,
                      {item.key_head * args.group + member, at}, slot);
        } else {
            mask_queries(scores, args, factor, item, index * 16, extents, common.plain, at, ~0U);
        }

        uint32_t weights[2][OTHERS / 4];
        UNROLL
        for (int i = 0; i < OTHERS / 2; i++) {
            const record &of = OWN_KEYS ? records[column_of(i)] : mine[half_of(i)];
            scores[i] = attention_short_weight(scores[i], of.top);
            slopes[i] = scores[i] * (slopes[i] - of.delta);
            if (i % 2) {
                weights[0][i / 2] = half_pack(DTYPE, slopes[i - 1], slopes[i]);
                weights[1][i / 2] = half_pack(DTYPE, scores[i - 1], scores[i]);
            }
        }

        wgmma_begin();
        UNROLL
        for (int which = 0; which < OUTPUTS; which++)
            start_weighted<DTYPE>(chains[which], weights[which], s.ring[buffer][which], item);
        wgmma_group();
        wgmma_wait_but<0>();
        UNROLL
        for (auto &chain : chains)
            wgmma_done(chain);
    }

    /* Gives whether it wrote a NaN. */
    MEMBER bool run(ring_position<stage::BUFFERS> &position, warp_totals<MADE<WIDTH>> *totals)
    {
        if (!OWN_KEYS)
            read_own_records();
        const int32_t members = OWN_KEYS ? (int32_t)args.group : 1;
        const int32_t end = item.first + item.steps * OTHERS;
        for (int32_t member = 0, at = item.first; member < members;) {
            const bool first = member == 0 && at == item.first;
            all_chains chains = {};
            do {
                s.handovers[position.index].wait_until_full(position.lap);
                step(position.index, member, at, at + OTHERS == end && member + 1 == members,
                     chains);
                s.handovers[position.index].release();
                position.advance();
                at += OTHERS;
            } while (at < end && (at - item.origin) % ATTENTION_SEGMENT);

            UNROLL
            for (int which = 0; which < OUTPUTS; which++) {
                if (first)
                    totals[which].set(chains[which]);
                else
                    totals[which].template merge<MADE<WIDTH> / 8>({1, 1}, chains[which], {1, 1});
            }
            member += at == end;
            at = at == end ? item.first : at;
        }
        /* A NaN top leaves no NaN in the weights. It spoils all of the warp's rows instead, so they
         * are made again. */
        const float poison = __any_sync(~0U, nan_top) ? v_float(F32_NAN) : 0;
        return write_gradients<DTYPE, WIDTH, OWN_KEYS>(args, item, index * 16, poison, totals);
    }
};

template <iso_dtype DTYPE, int WIDTH, bool OWN_KEYS>
DEVICE bool compute(backward_stage<WIDTH, OWN_KEYS> &s, const gpu_attention_sm90_args &args,
                    int index)
{
    auto *totals = s.HAS_TOTALS ? &s.totals[index] : totals_in_scratch<MADE<WIDTH>>(args, index);
    ring_position<backward_stage<WIDTH, OWN_KEYS>::BUFFERS> position;
    bool spoilt = false;
    for (uint32_t lap = 0;; lap++) {
        s.box.own.wait_until_full(lap);
        const work_item item = s.box.item;
        if (item.steps == 0)
            return spoilt;
        warp_work<DTYPE, WIDTH, OWN_KEYS> work = {s, args.shared, item, index};
        spoilt |= work.run(position, totals);
    }
}

template <iso_dtype DTYPE, int WIDTH, bool OWN_KEYS>
DEVICE void backward(const gpu_attention_sm90_args &args)
{
    static_assert(sizeof(backward_stage<WIDTH, OWN_KEYS>) <= GPU_SM90_SHARED_BYTES);
    auto &s = *(backward_stage<WIDTH, OWN_KEYS> *)dynamic_shared;
    start_block(s.box, s.handovers, GPU_SM90_WARPS);
    const int index = warp() - 4;
    if (index < 0) {
        shrink_registers<40>();
        load(s, args);
    } else {
        grow_registers<232>();
        set_alarm(args.shared, index, compute<DTYPE>(s, args, index));
    }
}

#define BACKWARD(dtype, width)                                                                     \
    KERNEL_OF_THREADS(attention_queries_##dtype##_##width, gpu_attention_sm90_args,                \
                      GPU_SM90_THREADS, 1)                                                         \
    {                                                                                              \
        backward<ISO_##dtype, width, false>(args);                                                 \
    }                                                                                              \
    KERNEL_OF_THREADS(attention_keys_##dtype##_##width, gpu_attention_sm90_args, GPU_SM90_THREADS, \
                      1)                                                                           \
    {                                                                                              \
        backward<ISO_##dtype, width, true>(args);                                                  \
    }

BACKWARD(F16, 64)
BACKWARD(F16, 128)
BACKWARD(F16, 256)
BACKWARD(BF16, 64)
BACKWARD(BF16, 128)
BACKWARD(BF16, 256)
