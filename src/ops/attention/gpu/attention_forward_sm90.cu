/* Attention on sm_90's tensor cores, for any number of queries.
 *
 * Each computing warp group has 64 of an item's rows. While one makes its weights, the other keeps
 * the tensor cores busy. Keys and values share one ring of buffers. */
#include "ops/attention/gpu/sm90_tiles.h"

enum { KEYS = ATTENTION_BLOCK };

template <int WIDTH> struct forward_stage {
    static constexpr int BUFFERS = 512 / WIDTH;
    static constexpr bool HAS_TOTALS = WIDTH <= 128;
    matrix<ROWS, WIDTH> queries;
    matrix<KEYS, WIDTH> ring[BUFFERS];
    warp_totals<MADE<WIDTH>> totals[HAS_TOTALS ? GPU_SM90_WARPS : 1];
    pack<int32_t, 2> extents[ROWS]; /* each a first, and a marked end */
    bytes16 paged[BUFFERS];         /* a bit for each key that has a page */
    handover handovers[BUFFERS];
    mailbox box;
};

DEVICE int computing_groups(const gpu_attention_args &args)
{
    return args.plan.queries * args.group > GPU_SM90_GROUP_ROWS ? 2 : 1;
}

/* Loads the keys from slot `at`, and then their values. The slots outside `keys` become zeros. */
template <int WIDTH, class Position>
DEVICE void load_block(forward_stage<WIDTH> &s, const gpu_attention_sm90_args &args,
                       const work_item &item, gpu_extent keys, int32_t at, Position &position)
{
    const iso_attention_plan &plan = args.shared.plan;
    const int32_t slot = at + (int32_t)thread_id();
    other_row mine = {holds(keys, slot) ? item.batch : -1, item.key_head, slot};
    if (plan.page_size && mine.batch >= 0)
        mine = {(int32_t)attention_page(&plan, item.batch, slot), item.key_head,
                slot % plan.page_size};
    const int index = warp();
    UNROLL
    for (int which = 0; which < 2; which++, position.advance()) {
        handover &buffer = s.handovers[position.index];
        buffer.wait_until_empty(position.lap);
        if (which == 0)
            s.paged[position.index].v[index] = __ballot_sync(~0U, mine.batch >= 0);
        load_others(s.ring[position.index], index * 32, buffer, args, which,
                    which ? plan.v : plan.k, which ? plan.value_size : plan.size, mine);
        buffer.publish();
    }
}

template <int WIDTH> DEVICE void load(forward_stage<WIDTH> &s, const gpu_attention_sm90_args &args)
{
    const gpu_attention_args &all = args.shared;
    const iso_attention_plan &plan = all.plan;
    ring_position<forward_stage<WIDTH>::BUFFERS> position;
    uint32_t lap = 0;
    for (uint32_t number = block_id(); number < all.items;
         number = next_item(args, s.box, number)) {
        work_item item = item_at(args, number, false);
        const iso_attention_sequence sequence = sequence_of(all, item.batch);
        const query_place place = place_of(all, item, (int)thread_id());
        const gpu_extent extent = extent_of(all, sequence, item.batch, place.head, place.query);
        const int32_t origin = origin_of(sequence);
        gpu_extent keys = joined_by_loaders(s.box, extent);
        if (all.parts > 1) {
            keys = part_of(keys, origin, item.part);
            if (keys.first >= keys.end)
                continue;
        }
        set_steps(item, keys, origin, KEYS);
        NO_UNROLL
        for (int32_t step = 0; step < item.steps; step++) {
            load_block(s, args, item, keys, item.first + step * KEYS, position);
            if (step > 0)
                continue;
            /* The queries come second, as their buffer is the last to come free. */
            s.box.own.wait_until_empty(lap++);
            s.extents[thread_id()] = {{extent.first, marked_end(extent)}};
            if (thread_id() == 0)
                s.box.item = item;
            if (warp() * 32 < item.rows)
                gather(s.queries, warp() * 32, plan.q, plan.size,
                       row_at(plan.q, item.batch, place.head, place.query));
            s.box.own.publish();
        }
    }
    publish_end(s.box, lap);
}

DEVICE void raise_tops(const float (&logits)[KEYS / 2], float (&tops)[2])
{
    float each[2][2];
    UNROLL
    for (int i = 0; i < KEYS / 2; i++)
        each[half_of(i)][i % 2] = i < 4 ? logits[i] : higher(each[half_of(i)][i % 2], logits[i]);
    UNROLL
    for (int half = 0; half < 2; half++)
        tops[half] = higher(tops[half], higher(each[half][0], each[half][1]));
}

/* A thread's columns, from a bit for each key. The product brings four pairs of bits together. */
DEVICE uint32_t columns_of(bytes16 keys)
{
    uint32_t columns = 0;
    UNROLL
    for (int i = 0; i < 4; i++)
        columns |= (keys.v[i] >> lane() % 4 * 2 & 0x03030303) * 0x01041040 >> 24 << 8 * i;
    return columns;
}

/* For a thread's two rows. */
struct softmax_state {
    float tops[2] = {attention_first_top_f32(), attention_first_top_f32()};
    float weights[2] = {};
};

/* What the totals and a finished segment's sums are each multiplied by. */
struct merge_weights {
    float total[2], segment[2];
};

struct segment {
    float tops[2] = {attention_first_top_f32(), attention_first_top_f32()};
    float weight_sums[2][2] = {};

    /* Turns a half's logits into weights. Gives the weight of the sums so far. */
    MEMBER float weigh(int half, float (&logits)[KEYS / 2], float top)
    {
        const float keep = attention_short_weight(tops[half], top);
        tops[half] = top;
        weight_sums[half][0] *= keep;
        weight_sums[half][1] *= keep;
        UNROLL
        for (int i = 0; i < KEYS / 2; i++) {
            if (half_of(i) != half)
                continue;
            logits[i] = attention_short_weight(logits[i], top);
            weight_sums[half][i % 2] += logits[i];
        }
        return keep;
    }

    /* Merges this into `total`, and starts afresh. */
    MEMBER merge_weights end(softmax_state &total)
    {
        merge_weights by;
        UNROLL
        for (int half = 0; half < 2; half++) {
            float sum = weight_sums[half][0] + weight_sums[half][1];
            sum += shuffle_xor(sum, 1);
            sum += shuffle_xor(sum, 2);
            const float top = higher(total.tops[half], tops[half]);
            by.total[half] = attention_short_weight(total.tops[half], top);
            by.segment[half] = attention_short_weight(tops[half], top);
            total.tops[half] = top;
            total.weights[half] =
                attention_merged_f32(total.weights[half], by.total[half], sum, by.segment[half]);
        }
        *this = {};
        return by;
    }
};

template <iso_dtype DTYPE, int WIDTH>
DEVICE bool write_rows(const gpu_attention_args &args, const work_item &item, int first_row,
                       const softmax_state &total, warp_totals<WIDTH> &totals)
{
    const iso_attention_plan &plan = args.plan;
    const iso_attention_view &to = args.parts > 1 ? args.partials : plan.y;
    const int64_t batch = item.part * plan.batch + item.batch;
    int64_t offsets[2];
    float factors[2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        const int row = first_row + row_in_warp(half);
        const query_place place = place_of(args, item, row);
        offsets[half] = attention_offset(&to, batch, place.head, place.query);
        factors[half] = row_factor(args, total.tops[half], total.weights[half]);
        if (row < item.rows && lane() % 4 == 0)
            write_weight(args, batch, place.head, place.query, total.tops[half],
                         total.weights[half]);
    }
    return totals.template write<DTYPE>(to, plan.value_size, item.first_column,
                                        item.rows - first_row, offsets, factors);
}

/* Two groups start their products by turns, so that one's run while the other makes weights. */
struct turns {
    int group;
    bool shared;

    MEMBER void take() const
    {
        if (shared)
            asm volatile("bar.sync %0, 256;" : : "r"(2 + group) : "memory");
    }

    MEMBER void pass() const
    {
        if (shared)
            asm volatile("bar.arrive %0, 256;" : : "r"(3 - group) : "memory");
    }
};

/* Gives whether the warp wrote a NaN. A block's values are multiplied while the next block's
 * weights are made. */
template <iso_dtype DTYPE, int WIDTH, class Position>
DEVICE bool compute_item(forward_stage<WIDTH> &s, const gpu_attention_args &args,
                         warp_totals<MADE<WIDTH>> &totals, const work_item &item, int index,
                         Position &position, turns turn)
{
    const int first_row = index * 16;
    const float factor = attention_factor_f32(true, args.plan.scale);
    gpu_extent extents[2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        const auto marked = s.extents[first_row + row_in_warp(half)];
        extents[half] = extent_of_marked(marked.v[0], marked.v[1]);
    }
    const gpu_extent common = common_to_warp(extents);
    const int32_t last = item.first + (item.steps - 1) * KEYS;
    softmax_state total;
    segment now;
    float sums[MADE<WIDTH> / 2] = {};
    uint32_t weights[KEYS / 4] = {};
    Position values = position;
    bool merged = false;

    const auto start_values = [&] {
        s.handovers[values.index].wait_until_full(values.lap);
        wgmma_begin();
        start_weighted<DTYPE>(sums, weights, s.ring[values.index], item);
        wgmma_group();
    };
    const auto merge = [&](const merge_weights &by) {
        if (merged)
            totals.template merge<4>(by.total, sums, by.segment);
        else
            totals.set(sums);
        merged = true;
    };

    for (int32_t at = item.first; at <= last; at += KEYS) {
        const bool follows = at != item.first;
        float scores[KEYS / 2];
        s.handovers[position.index].wait_until_full(position.lap);
        turn.take();
        wgmma_begin();
        start_scores<DTYPE>(scores, s.queries, index / 4, s.ring[position.index]);
        wgmma_group();
        const uint32_t present = args.plan.page_size ? columns_of(s.paged[position.index]) : ~0U;
        const bool open =
            at >= common.first && at + KEYS <= common.end && __all_sync(~0U, present == ~0U);
        if (follows) {
            start_values();
            turn.pass();
            wgmma_wait_but<1>();
        } else {
            turn.pass();
            wgmma_wait_but<0>();
        }
        const bool restarts = follows && (at - item.origin) % ATTENTION_SEGMENT == 0;
        merge_weights by = {};
        if (restarts)
            by = now.end(total);
        wgmma_done(scores);
        s.handovers[position.index].release();
        if (at == last)
            s.box.own.release();

        float tops[2] = {now.tops[0], now.tops[1]};
        if (open) {
            UNROLL
            for (float &score : scores)
                score *= factor;
            raise_tops(scores, tops);
        } else {
            mask_queries(scores, args, factor, item, first_row, extents, common.plain, at, present);
            raise_tops(scores, tops);
        }
        UNROLL
        for (float &top : tops) {
            top = higher(top, shuffle_xor(top, 1));
            top = higher(top, shuffle_xor(top, 2));
        }
        float keep[2] = {now.weigh(0, scores, tops[0])};
        if (item.rows > first_row + 8)
            keep[1] = now.weigh(1, scores, tops[1]);
        wgmma_done(scores);

        wgmma_wait_but<0>();
        wgmma_done(sums);
        if (follows)
            s.handovers[values.index].release();
        if (restarts) {
            merge(by);
            UNROLL
            for (float &sum : sums)
                sum = 0;
        }
        UNROLL
        for (int i = 0; i < MADE<WIDTH> / 2; i++)
            sums[i] *= keep[half_of(i)];
        UNROLL
        for (int i = 0; i < KEYS / 2; i += 2)
            weights[i / 2] = half_pack(DTYPE, scores[i], scores[i + 1]);
        wgmma_done(sums);
        position.advance();
        values = position;
        position.advance();
    }

    start_values();
    const merge_weights by = now.end(total);
    wgmma_wait_but<0>();
    wgmma_done(sums);
    s.handovers[values.index].release();
    merge(by);
    return write_rows<DTYPE>(args, item, first_row, total, totals);
}

template <iso_dtype DTYPE, int WIDTH>
DEVICE bool compute(forward_stage<WIDTH> &s, const gpu_attention_sm90_args &args, int index)
{
    auto &totals = s.HAS_TOTALS ? s.totals[index] : *totals_in_scratch<MADE<WIDTH>>(args, index);
    ring_position<forward_stage<WIDTH>::BUFFERS> position;
    bool spoilt = false;
    const turns turn = {index / 4, computing_groups(args.shared) == 2};
    if (turn.group == 1)
        turn.pass();
    for (uint32_t lap = 0;; lap++) {
        s.box.own.wait_until_full(lap);
        const work_item item = s.box.item;
        if (item.steps == 0)
            return spoilt;
        spoilt |= compute_item<DTYPE>(s, args.shared, totals, item, index, position, turn);
    }
}

template <iso_dtype DTYPE, int WIDTH> DEVICE void forward(const gpu_attention_sm90_args &args)
{
    static_assert(sizeof(forward_stage<WIDTH>) <= GPU_SM90_SHARED_BYTES);
    auto &s = *(forward_stage<WIDTH> *)dynamic_shared;
    const int warps = 4 * computing_groups(args.shared);
    start_block(s.box, s.handovers, warps);
    release_later_kernels();
    const int index = warp() - 4;
    if (index < 0) {
        shrink_registers<40>();
        load(s, args);
    } else {
        grow_registers<232>();
        set_alarm(args.shared, index, index < warps && compute<DTYPE>(s, args, index));
    }
}

#define FORWARD(dtype, width)                                                                      \
    KERNEL_OF_THREADS(attention_forward_##dtype##_##width, gpu_attention_sm90_args,                \
                      GPU_SM90_THREADS, 1)                                                         \
    {                                                                                              \
        forward<ISO_##dtype, width>(args);                                                         \
    }

FORWARD(F16, 64)
FORWARD(F16, 128)
FORWARD(F16, 256)
FORWARD(BF16, 64)
FORWARD(BF16, 128)
FORWARD(BF16, 256)
