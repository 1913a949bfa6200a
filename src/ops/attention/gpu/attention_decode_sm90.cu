/* Attention for one query of each head, on tensor cores.
 *
 * A block takes one segment, for up to eight heads that share a key head. It streams the keys and
 * then the values through shared memory, and makes all of the weights in between. Keys and columns
 * of values are the long side of each step, so they are what the warps share out.
 *
 * All of those heads see the same keys. So a hidden key is loaded as zeros, and can do no harm. */
#include "gpu/kernels/hopper.h"
#include "ops/attention/gpu/tensor_rows.h"

enum {
    HEADS = GPU_DECODE_HEADS,
    WARPS = GPU_THREADS / 32,
    STAGES = 4,
    STAGE_VALUES = 8192,
    PADDING = 8, /* values after each row, which spread the rows over the banks */
    STEP = 16,
};

struct key_place {
    int32_t page, row; /* The page is -1 for a hidden key, and the batch if there are no pages. */
};

struct decode_stage {
    uint16_t ring[STAGES][STAGE_VALUES + ATTENTION_BLOCK * PADDING];
    float weights[HEADS][ATTENTION_SEGMENT + PADDING]; /* scores at first */
    key_place places[ATTENTION_SEGMENT];
    float keeps[ATTENTION_SEGMENT_BLOCKS][HEADS]; /* the weight of the sums before each block */
    float factors[HEADS];
};

static_assert(sizeof(decode_stage) <= GPU_DECODE_SHARED_BYTES);

/* `first` and `end` count from the segment's first place. A stage has 2^shift columns. */
struct decode_item {
    int64_t batch, key_head, head;
    int32_t heads, part, slot, first, end, shift;
    bool plain;

    MEMBER int32_t stage_keys() const { return STAGE_VALUES >> shift; }
    MEMBER int32_t pitch() const { return (1 << shift) + PADDING; }
};

DEVICE int warp() { return (int)thread_id() / 32; }

DEVICE void place_keys(decode_stage &s, const iso_attention_plan &plan, const decode_item &item,
                       gpu_extent keys)
{
    const int64_t mask_at = attention_offset(&plan.mask, item.batch, 0, 0);
    UNROLL
    for (int first = 0; first < ATTENTION_SEGMENT; first += GPU_THREADS) {
        const int32_t key = first + (int32_t)thread_id();
        const int32_t slot = item.slot + key;
        const bool seen =
            holds(keys, slot) &&
            (item.plain || attention_mask_shows(&plan.mask, mask_at + slot * plan.mask.column));
        key_place place = {seen ? (int32_t)item.batch : -1, slot};
        if (seen && plan.page_size)
            place = {(int32_t)attention_page(&plan, item.batch, slot), slot % plan.page_size};
        s.places[key] = place;
    }
}

/* Runs through the stages of the keys, and then of the values. */
struct loader {
    int32_t key;
    uint32_t index;
    int32_t pass;

    MEMBER void fetch_next(decode_stage &s, const iso_attention_plan &plan, const decode_item &item)
    {
        const iso_attention_view &view = pass ? plan.v : plan.k;
        const int32_t column = (int32_t)thread_id() * 8 & ((1 << item.shift) - 1);
        const bool inside = column < (pass ? plan.value_size : plan.size);
        const uint16_t *from = (const uint16_t *)view.data + item.key_head * view.head + column;
        const uint32_t to = shared_address(s.ring[index++ % STAGES] + column);
        constexpr int COUNT = STAGE_VALUES / 8 / GPU_THREADS;
        if (pass < 2) {
            const auto row_of = [&](int i) {
                return (i * GPU_THREADS + (int32_t)thread_id()) * 8 >> item.shift;
            };
            key_place places[COUNT];
            UNROLL
            for (int i = 0; i < COUNT; i++)
                places[i] = s.places[key + row_of(i)];
            UNROLL
            for (int i = 0; i < COUNT; i++)
                fetch_padded(to + row_of(i) * item.pitch() * 2,
                             from + attention_offset(&view, places[i].page, 0, places[i].row),
                             places[i].page >= 0 && inside ? 16 : 0);
        }
        fetch_group();
        key += item.stage_keys();
        pass += key >= item.end;
        key = key >= item.end ? item.first : key;
    }
};

using query_steps = uint32_t[ATTENTION_MAX_SIZE / STEP][2];

DEVICE void load_queries(query_steps &steps, const iso_attention_plan &plan,
                         const decode_item &item)
{
    const int head = lane() / 4;
    const auto *row =
        (const uint32_t *)((const uint16_t *)plan.q.data +
                           attention_offset(&plan.q, item.batch, item.head + head, 0));
    UNROLL
    for (int i = 0; i < ATTENTION_MAX_SIZE / 8; i++)
        steps[i / 2][i % 2] = head < item.heads && i * 8 < plan.size ? row[i * 4 + lane() % 4] : 0;
}

template <iso_dtype DTYPE>
DEVICE void make_scores(decode_stage &s, const decode_item &item, const query_steps &queries,
                        const uint16_t *stage, int32_t key)
{
    const int first = warp() * STEP;
    if (first >= item.stage_keys())
        return;
    const uint32_t row =
        shared_address(stage) + ((first + lane() % 16) * item.pitch() + lane() / 16 * 8) * 2;
    float scores[4] = {};
    UNROLL
    for (int i = 0; i < ATTENTION_MAX_SIZE / STEP; i++) {
        if (i % 4 == 0 && i * STEP >> item.shift)
            break;
        uint32_t keys[4];
        load_matrices<false>(keys, row + i * STEP * 2);
        mma_step<DTYPE>(scores, keys, queries[i]);
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        s.weights[lane() % 4 * 2 + i % 2][key + first + lane() / 4 + i / 2 * 8] = scores[i];
}

/* Makes a lane's share of a block's logits, and gives the greatest of all. */
DEVICE float make_logits(decode_stage &s, const iso_attention_plan &plan, const decode_item &item,
                         int32_t block, float (&logits)[4])
{
    const float factor = attention_factor_f32(true, plan.scale);
    const bool adds = !item.plain && plan.mask.dtype != ISO_BOOL;
    float top = attention_first_top_f32();
    UNROLL
    for (int i = 0; i < 4; i++) {
        const int32_t key = block + i * 32 + lane();
        const bool seen = s.places[key].page >= 0;
        float added = 0;
        if (adds && seen)
            added = value_at<float>(plan.mask, attention_offset(&plan.mask, item.batch, 0, 0) +
                                                   (item.slot + key) * plan.mask.column);
        const float logit = attention_masked_logit_f32(true, s.weights[warp()][key], factor, added);
        logits[i] = seen ? logit : NO_LOGIT;
        top = higher(top, logits[i]);
    }
    UNROLL
    for (uint32_t mask = 1; mask < 32; mask *= 2)
        top = higher(top, shuffle_xor(top, mask));
    return top;
}

/* A warp makes the weights of one head. */
DEVICE void weigh(decode_stage &s, const gpu_attention_args &args, const decode_item &item)
{
    const iso_attention_plan &plan = args.plan;
    float *weights = s.weights[warp()];
    float top = attention_first_top_f32();
    float sum = 0;
    NO_UNROLL
    for (int32_t block = item.first & -ATTENTION_BLOCK; block < item.end;
         block += ATTENTION_BLOCK) {
        float logits[4];
        const float before = top;
        top = higher(top, make_logits(s, plan, item, block, logits));
        const float keep = attention_short_weight(before, top);
        s.keeps[block / ATTENTION_BLOCK][warp()] = keep;
        UNROLL
        for (int i = 0; i < 4; i++)
            weights[block + i * 32 + lane()] = attention_short_weight(logits[i], top);
        warp_barrier();
        sum *= keep;
        UNROLL
        for (int i = 0; i < ATTENTION_BLOCK; i += ATTENTION_SUMS)
            sum += weights[block + i + lane() % ATTENTION_SUMS];
    }
    UNROLL
    for (uint32_t mask = 1; mask < ATTENTION_SUMS; mask *= 2)
        sum += shuffle_xor(sum, mask);
    s.factors[warp()] = row_factor(args, top, sum);
    if (lane() == 0)
        write_weight(args, item.part * plan.batch + item.batch, item.head + warp(), 0, top, sum);
}

/* A warp has the 16 columns from 16 warp() on, and those 128 further on. */
using column_sums = float[ATTENTION_MAX_SIZE / STEP / WARPS][4];

template <iso_dtype DTYPE>
DEVICE void add_values(const decode_stage &s, const decode_item &item, const uint16_t *stage,
                       int32_t key, column_sums &sums)
{
    if (warp() * STEP >> item.shift)
        return;
    if (key % ATTENTION_BLOCK == 0) {
        UNROLL
        for (int i = 0; i < 8; i++)
            sums[i / 4][i % 4] *= s.keeps[key / ATTENTION_BLOCK][lane() % 4 * 2 + i % 2];
    }
    const int row = lane() % 8 + lane() / 16 * 8;
    const uint32_t from =
        shared_address(stage) + (row * item.pitch() + warp() * STEP + (lane() & 8)) * 2;
    const auto *pairs = (const pack<float, 2> *)&s.weights[lane() / 4][key] + lane() % 4;
    _Pragma("unroll 2") for (int at = 0; at < item.stage_keys(); at += STEP)
    {
        const pack<float, 2> low = pairs[at / 2];
        const pack<float, 2> high = pairs[at / 2 + 4];
        const uint32_t weights[2] = {half_pack(DTYPE, low.v[0], low.v[1]),
                                     half_pack(DTYPE, high.v[0], high.v[1])};
        uint32_t values[4];
        load_matrices<true>(values, from + at * item.pitch() * 2);
        mma_step<DTYPE>(sums[0], values, weights);
        if (1 << item.shift > WARPS * STEP) {
            load_matrices<true>(values, from + (at * item.pitch() + WARPS * STEP) * 2);
            mma_step<DTYPE>(sums[1], values, weights);
        }
    }
}

DEVICE void write_sums(const decode_stage &s, const gpu_attention_args &args,
                       const decode_item &item, const column_sums &sums)
{
    const iso_attention_view &to = args.parts > 1 ? args.partials : args.plan.y;
    const int64_t batch = item.part * args.plan.batch + item.batch;
    UNROLL
    for (int i = 0; i < 8; i++) {
        const int head = lane() % 4 * 2 + i % 2;
        const int column = (i / 4 * WARPS + warp()) * STEP + lane() / 4 + i / 2 % 2 * 8;
        if (head < item.heads && column < args.plan.value_size)
            store_at(to, attention_offset(&to, batch, item.head + head, 0) + column * to.column,
                     attention_output_f32(sums[i / 4][i % 4], s.factors[head]));
    }
}

template <iso_dtype DTYPE> DEVICE void decode(const gpu_attention_args &args)
{
    auto &s = *(decode_stage *)dynamic_shared;
    const iso_attention_plan &plan = args.plan;
    const uint32_t tile = block_id() % (uint32_t)args.tiles;
    const uint32_t matrix = block_id() / (uint32_t)args.tiles;
    const uint32_t sequence_part = matrix / (uint32_t)plan.key_heads;
    const int32_t width = greatest(plan.size, plan.value_size);
    decode_item item = {};
    item.key_head = matrix % (uint32_t)plan.key_heads;
    item.batch = sequence_part % (uint32_t)plan.batch;
    item.part = (int32_t)(sequence_part / (uint32_t)plan.batch);
    item.head = item.key_head * args.group + (int64_t)tile * HEADS;
    item.heads = (int32_t)least<int64_t>(args.group - (int64_t)tile * HEADS, HEADS);
    item.shift = 6 + (width > 64) + (width > 128);
    wait_for_earlier_kernels();
    release_later_kernels();
    query_steps queries;
    load_queries(queries, plan, item);

    const iso_attention_sequence sequence = sequence_of(args, item.batch);
    const gpu_extent extent = extent_of(args, sequence, item.batch, 0, 0);
    const gpu_extent keys = part_of(extent, origin_of(sequence), item.part);
    if (keys.first < keys.end) {
        item.slot = origin_of(sequence) + item.part * ATTENTION_SEGMENT;
        item.first = (keys.first - item.slot) & -item.stage_keys();
        item.end = keys.end - item.slot;
    } else if (args.parts > 1) {
        return;
    }
    item.plain = extent.plain;
    place_keys(s, plan, item, keys);
    barrier();

    loader ahead = {item.first, 0, item.end ? 0 : 2};
    NO_UNROLL
    for (int i = 1; i < STAGES; i++)
        ahead.fetch_next(s, plan, item);
    const auto next_stage = [&] {
        fetch_wait_but<STAGES - 2>();
        barrier();
        ahead.fetch_next(s, plan, item);
        return s.ring[ahead.index % STAGES];
    };
    for (int32_t key = item.first; key < item.end; key += item.stage_keys())
        make_scores<DTYPE>(s, item, queries, next_stage(), key);
    barrier();
    if (warp() < item.heads)
        weigh(s, args, item);
    column_sums sums = {};
    for (int32_t key = item.first; key < item.end; key += item.stage_keys())
        add_values<DTYPE>(s, item, next_stage(), key, sums);
    barrier();
    write_sums(s, args, item, sums);
}

KERNEL(attention_decode_F16, gpu_attention_args, 2) { decode<ISO_F16>(args); }
KERNEL(attention_decode_BF16, gpu_attention_args, 2) { decode<ISO_BF16>(args); }
