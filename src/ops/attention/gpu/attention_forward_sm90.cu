/* Attention on sm_90's tensor cores, for prefill and decode alike.
 *
 * Each computing warp group has 64 of an item's rows. While one makes its weights, the other keeps
 * the tensor cores busy. Keys and values share one ring of buffers. */
#include "ops/attention/gpu/sm90_tiles.h"

enum { KEYS = ATTENTION_BLOCK };

template <int WIDTH> struct forward_stage {
    static constexpr int BUFFERS = 512 / WIDTH;
    matrix<ROWS, WIDTH> queries;
    matrix<KEYS, WIDTH> ring[BUFFERS];
    warp_totals<WIDTH> totals[GPU_SM90_WARPS];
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
    const bool boxed = args.mapped && at >= keys.first && at + KEYS <= keys.end;
    const int32_t slot = at + (int32_t)thread_id();
    int64_t page = holds(keys, slot) ? item.batch : -1;
    int32_t row = slot;
    if (plan.page_size && page >= 0) {
        page = attention_page(&plan, item.batch, slot);
        row = slot % plan.page_size;
    }
    NO_UNROLL
    for (int of_values = 0; of_values < 2; of_values++, position.advance()) {
        auto &to = s.ring[position.index];
        handover &buffer = s.handovers[position.index];
        const int index = warp();
        buffer.wait_until_empty(position.lap);
        if (!boxed) {
            const iso_attention_view &view = of_values ? plan.v : plan.k;
            s.paged[position.index].v[index] = __ballot_sync(~0U, page >= 0);
            gather(to, index * 32, view, of_values ? plan.value_size : plan.size,
                   page < 0 ? nullptr : row_at(view, page, item.key_head, row));
            buffer.publish();
        } else if (elected()) {
            const bool has_box = index < WIDTH / BOX_COLUMNS;
            buffer.publish_boxes(has_box ? to.BOX_BYTES : 0);
            if (has_box)
                load_box(shared_address(&to) + index * to.BOX_BYTES,
                         of_values ? &args.v_map : &args.k_map,
                         {index * BOX_COLUMNS, at, item.key_head, item.batch},
                         shared_address(&buffer.full));
        }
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

/* As attention_higher, in one instruction. */
DEVICE float higher(float a, float b)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE void raise_tops(const float (&logits)[KEYS / 2], float (&tops)[2])
{
    float each[4];
    UNROLL
    for (int i = 0; i < KEYS / 2; i++)
        each[i % 4] = i < 4 ? logits[i] : higher(each[i % 4], logits[i]);
    UNROLL
    for (int half = 0; half < 2; half++)
        tops[half] = higher(tops[half], higher(each[2 * half], each[2 * half + 1]));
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

template <int WIDTH> struct segment {
    float sums[WIDTH / 2] = {};
    float weight_sums[4] = {};
    float tops[2] = {attention_first_top_f32(), attention_first_top_f32()};

    template <iso_dtype DTYPE>
    MEMBER void weigh(int half, const float (&logits)[KEYS / 2], float top,
                      uint32_t (&weights)[KEYS / 4])
    {
        const float keep = attention_short_weight(tops[half], top);
        tops[half] = top;
        weight_sums[2 * half] *= keep;
        weight_sums[2 * half + 1] *= keep;
        UNROLL
        for (int i = 2 * half; i < KEYS / 2; i += 4) {
            const float first = attention_short_weight(logits[i], top);
            const float second = attention_short_weight(logits[i + 1], top);
            weight_sums[2 * half] += first;
            weight_sums[2 * half + 1] += second;
            weights[i / 2] = half_pack(DTYPE, first, second);
        }
        UNROLL
        for (int i = 2 * half; i < WIDTH / 2; i += 4) {
            sums[i] *= keep;
            sums[i + 1] *= keep;
        }
    }

    MEMBER float weight(int half) const
    {
        float sum = weight_sums[2 * half] + weight_sums[2 * half + 1];
        sum += shuffle_xor(sum, 1);
        return sum + shuffle_xor(sum, 2);
    }
};

/* The part of a warp's totals that stays in registers. */
struct total_weights {
    float tops[2] = {attention_first_top_f32(), attention_first_top_f32()};
    float weights[2] = {};

    template <int WIDTH>
    MEMBER void merge(const segment<WIDTH> &next, bool first, warp_totals<WIDTH> &totals)
    {
        float a[2];
        float b[2];
        UNROLL
        for (int half = 0; half < 2; half++) {
            const float top = higher(tops[half], next.tops[half]);
            a[half] = attention_short_weight(tops[half], top);
            b[half] = attention_short_weight(next.tops[half], top);
            tops[half] = top;
            weights[half] =
                attention_merged_f32(weights[half], a[half], next.weight(half), b[half]);
        }
        if (first)
            totals.set(next.sums);
        else
            totals.merge(a, next.sums, b);
    }
};

template <iso_dtype DTYPE, int WIDTH>
DEVICE bool write_rows(const gpu_attention_args &args, const work_item &item, int first_row,
                       const total_weights &total, warp_totals<WIDTH> &totals)
{
    const iso_attention_plan &plan = args.plan;
    const bool partial = args.parts > 1;
    const iso_attention_view &to = partial ? args.partials : plan.y;
    int64_t offsets[2];
    float factors[2];
    UNROLL
    for (int half = 0; half < 2; half++) {
        const int row = first_row + row_in_warp(half);
        const query_place place = place_of(args, item, row);
        const float top = total.tops[half];
        const float weight = total.weights[half];
        offsets[half] =
            attention_offset(&to, item.part * plan.batch + item.batch, place.head, place.query);
        factors[half] = partial ? 1 : attention_inverse_f32(top, weight);
        if (row >= item.rows || lane() % 4)
            continue;
        if (partial)
            *(pack<float, 2> *)((float *)to.data + offsets[half] + to.row - 2) = {{top, weight}};
        else if (plan.lse.data)
            ((float *)
                 plan.lse.data)[attention_offset(&plan.lse, item.batch, place.head, place.query)] =
                attention_lse_f32(true, top, weight);
    }
    return totals.template write<DTYPE>(to, plan.value_size, item.rows - first_row, offsets,
                                        factors);
}

template <iso_dtype DTYPE, int WIDTH>
DEVICE bool compute(forward_stage<WIDTH> &s, const gpu_attention_args &args, int index)
{
    const int group = index / 4;
    const int first_row = index * 16;
    const float factor = attention_factor_f32(true, args.plan.scale);
    ring_position<forward_stage<WIDTH>::BUFFERS> position;
    uint32_t weights[KEYS / 4] = {};
    bool spoilt = false;

    const auto start_block = [&](float(&to)[KEYS / 2]) {
        s.handovers[position.index].wait_until_full(position.lap);
        wgmma_begin();
        start_scores<DTYPE>(to, s.queries, group, s.ring[position.index]);
        wgmma_group();
    };

    const auto start_values = [&](float(&sums)[WIDTH / 2]) -> handover & {
        handover &buffer = s.handovers[position.index];
        buffer.wait_until_full(position.lap);
        wgmma_begin();
        start_weighted<DTYPE>(sums, weights, s.ring[position.index]);
        wgmma_group();
        position.advance();
        return buffer;
    };

    for (uint32_t lap = 0;; lap++) {
        s.box.own.wait_until_full(lap);
        const work_item item = s.box.item;
        if (item.steps == 0)
            return spoilt;
        gpu_extent extents[2];
        UNROLL
        for (int half = 0; half < 2; half++) {
            const auto marked = s.extents[first_row + row_in_warp(half)];
            extents[half] = extent_of_marked(marked.v[0], marked.v[1]);
        }
        const gpu_extent common = common_to_warp(extents);
        total_weights total;
        int32_t at = item.first;
        for (int32_t left = item.steps; left > 0;) {
            const bool first = left == item.steps;
            int32_t steps = steps_in_segment(item, at, left, KEYS);
            segment<WIDTH> next;
            float scores[KEYS / 2];
            start_block(scores);
            wgmma_wait_but<0>();
            wgmma_done(scores);
            for (;;) {
                const uint32_t present =
                    args.plan.page_size ? columns_of(s.paged[position.index]) : ~0U;
                const bool open = at >= common.first && at + KEYS <= common.end &&
                                  __all_sync(~0U, present == ~0U);
                s.handovers[position.index].release();
                position.advance();
                if (--left == 0)
                    s.box.own.release();

                float tops[2] = {next.tops[0], next.tops[1]};
                if (open) {
                    UNROLL
                    for (float &score : scores)
                        score *= factor;
                    raise_tops(scores, tops);
                } else {
                    mask_queries(scores, args, factor, item, first_row, extents, common.plain, at,
                                 present);
                    raise_tops(scores, tops);
                }
                UNROLL
                for (float &top : tops) {
                    top = higher(top, shuffle_xor(top, 1));
                    top = higher(top, shuffle_xor(top, 2));
                }
                next.template weigh<DTYPE>(0, scores, tops[0], weights);
                if (item.rows > first_row + 8) {
                    next.template weigh<DTYPE>(1, scores, tops[1], weights);
                }
                wgmma_done(next.sums);

                at += KEYS;
                if (--steps == 0)
                    break;
                handover &values = start_values(next.sums);
                start_block(scores);
                wgmma_wait_but<1>();
                values.release();
                wgmma_wait_but<0>();
                wgmma_done(scores);
                wgmma_done(next.sums);
            }
            handover &values = start_values(next.sums);
            wgmma_wait_but<0>();
            wgmma_done(next.sums);
            values.release();
            total.merge(next, first, s.totals[index]);
        }
        spoilt |= write_rows<DTYPE>(args, item, first_row, total, s.totals[index]);
    }
}

template <iso_dtype DTYPE, int WIDTH> DEVICE void forward(const gpu_attention_sm90_args &args)
{
    static_assert(sizeof(forward_stage<WIDTH>) <= GPU_SM90_SHARED_BYTES);
    auto &s = *(forward_stage<WIDTH> *)dynamic_shared;
    const int warps = 4 * computing_groups(args.shared);
    if (thread_id() == 0) {
        s.box.own.init(warps);
        for (handover &buffer : s.handovers)
            buffer.init(warps);
        mbarrier_fence();
    }
    barrier();
    wait_for_earlier_kernels();
    release_later_kernels();
    const int index = warp() - 4;
    if (index < 0) {
        shrink_registers<56>();
        load(s, args);
    } else {
        grow_registers<224>();
        set_alarm(args.shared, index, index < warps && compute<DTYPE>(s, args.shared, index));
    }
}

#define FORWARD(dtype, width)                                                                      \
    KERNEL_OF_THREADS(attention_forward_##dtype##_##width, gpu_attention_sm90_args,                \
                      GPU_SM90_THREADS, 1)                                                         \
    {                                                                                              \
        forward<ISO_##dtype, width>(args);                                                         \
    }

FORWARD(BF16, 128)
FORWARD(BF16, 64)
FORWARD(F16, 64)
FORWARD(F16, 128)
