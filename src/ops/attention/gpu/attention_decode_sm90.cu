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
    PADDING = 8, /* after each head's weights, to spread the heads over the banks */
    PIECE = 8,   /* values in one fetch */
    STEP = 16,
};

#define HIDDEN INT32_MIN

struct decode_stage {
    uint16_t ring[STAGES][STAGE_VALUES];
    float weights[HEADS][ATTENTION_SEGMENT + PADDING]; /* scores at first */
    int32_t places[2][ATTENTION_SEGMENT];         /* of the rows of k and v, in pieces; or HIDDEN */
    float keeps[ATTENTION_SEGMENT_BLOCKS][HEADS]; /* the weight of the sums before each block */
    float factors[HEADS];
};

static_assert(sizeof(decode_stage) <= GPU_DECODE_SHARED_BYTES);

/* `first` and `end` count from the segment's first place. */
struct decode_item {
    int64_t batch, key_head, head;
    int32_t heads, part, slot, first, end;
    bool plain;
};

template <int WIDTH> constexpr int STAGE_KEYS = STAGE_VALUES / WIDTH;

/* In bytes. The XOR spreads eight rows over the banks. */
template <int WIDTH> DEVICE uint32_t in_stage(uint32_t row, uint32_t column)
{
    return 2 * (row * WIDTH + (column ^ row % 8 * PIECE));
}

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
        int64_t page = seen ? item.batch : -1;
        int32_t row = slot;
        if (seen && plan.page_size) {
            page = attention_page(&plan, item.batch, slot);
            row = slot % plan.page_size;
        }
        s.places[0][key] =
            page < 0 ? HIDDEN : (int32_t)(attention_offset(&plan.k, page, 0, row) >> 3);
        s.places[1][key] =
            page < 0 ? HIDDEN : (int32_t)(attention_offset(&plan.v, page, 0, row) >> 3);
    }
}

/* Runs through the stages of the keys, and then of the values. */
template <int WIDTH> struct loader {
    static constexpr uint32_t ROWS_AT_ONCE = GPU_THREADS * PIECE / WIDTH;
    const uint32_t row = thread_id() * PIECE / WIDTH;
    const int32_t column = (int32_t)(thread_id() * PIECE % WIDTH);
    const bytes16 *from[2];
    uint32_t bytes[2];
    int32_t key, pass;
    uint32_t index = 0;

    MEMBER loader(const iso_attention_plan &plan, const decode_item &item)
        : from{start_of(plan.k, item), start_of(plan.v, item)}, bytes{column < plan.size ? 16U : 0U,
                                                                      column < plan.value_size
                                                                          ? 16U
                                                                          : 0U},
          key(item.first), pass(item.end ? 0 : 2)
    {
    }

    MEMBER const bytes16 *start_of(const iso_attention_view &view, const decode_item &item) const
    {
        return (const bytes16 *)((const uint16_t *)view.data + item.key_head * view.head + column);
    }

    MEMBER void fetch_next(decode_stage &s, const decode_item &item)
    {
        constexpr uint32_t COUNT = STAGE_KEYS<WIDTH> / ROWS_AT_ONCE;
        const uint32_t to = shared_address(s.ring[index++ % STAGES]) + in_stage<WIDTH>(row, column);
        if (pass < 2) {
            const bytes16 *start = pass ? from[1] : from[0];
            const uint32_t size = pass ? bytes[1] : bytes[0];
            int32_t places[COUNT];
            UNROLL
            for (uint32_t i = 0; i < COUNT; i++)
                places[i] = s.places[pass][key + row + i * ROWS_AT_ONCE];
            UNROLL
            for (uint32_t i = 0; i < COUNT; i++)
                fetch_padded(to + i * GPU_THREADS * 16, start + places[i],
                             places[i] == HIDDEN ? 0 : size);
        }
        fetch_group();
        key += STAGE_KEYS<WIDTH>;
        pass += key >= item.end;
        key = key >= item.end ? item.first : key;
    }
};

template <int STEPS>
DEVICE void load_queries(uint32_t (&steps)[STEPS][2], const iso_attention_plan &plan,
                         const decode_item &item)
{
    const int head = lane() / 4;
    const auto *row =
        (const uint32_t *)((const uint16_t *)plan.q.data +
                           attention_offset(&plan.q, item.batch, item.head + head, 0));
    UNROLL
    for (int i = 0; i < 2 * STEPS; i++)
        steps[i / 2][i % 2] = head < item.heads && i * 8 < plan.size ? row[i * 4 + lane() % 4] : 0;
}

template <iso_dtype DTYPE, int WIDTH>
DEVICE void make_scores(decode_stage &s, const uint32_t (&queries)[WIDTH / STEP][2], uint32_t stage,
                        int32_t key)
{
    const int first = warp() * STEP;
    if (first >= STAGE_KEYS<WIDTH>)
        return;
    uint32_t keys[WIDTH / STEP][4];
    UNROLL
    for (int i = 0; i < WIDTH / STEP; i++)
        load_matrices<false>(
            keys[i], stage + in_stage<WIDTH>(first + lane() % 16, i * STEP + lane() / 16 * 8));
    float scores[4] = {};
    UNROLL
    for (int i = 0; i < WIDTH / STEP; i++)
        mma_step<DTYPE>(scores, keys[i], queries[i]);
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
        const bool seen = s.places[0][key] != HIDDEN;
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

template <iso_dtype DTYPE, int WIDTH>
DEVICE void add_values(const decode_stage &s, uint32_t stage, int32_t key, column_sums &sums)
{
    constexpr int STEPS = STAGE_KEYS<WIDTH> / STEP;
    constexpr int SIDES = WIDTH > WARPS * STEP ? 2 : 1;
    if (warp() * STEP >= WIDTH)
        return;
    if (key % ATTENTION_BLOCK == 0) {
        UNROLL
        for (int i = 0; i < 8; i++)
            sums[i / 4][i % 4] *= s.keeps[key / ATTENTION_BLOCK][lane() % 4 * 2 + i % 2];
    }
    const uint32_t from =
        stage + in_stage<WIDTH>(lane() % 8 + lane() / 16 * 8, warp() * STEP + (lane() & 8));
    const auto *pairs = (const pack<float, 2> *)&s.weights[lane() / 4][key] + lane() % 4;
    uint32_t weights[STEPS][2];
    UNROLL
    for (size_t i = 0; i < 2 * (size_t)STEPS; i++) {
        const pack<float, 2> pair = pairs[4 * i];
        weights[i / 2][i % 2] = half_pack(DTYPE, pair.v[0], pair.v[1]);
    }
    uint32_t values[STEPS * SIDES][4];
    UNROLL
    for (int i = 0; i < STEPS * SIDES; i++)
        load_matrices<true>(values[i], from + 2 * STEP * (i / SIDES * WIDTH + i % SIDES * WARPS));
    UNROLL
    for (int i = 0; i < STEPS * SIDES; i++)
        mma_step<DTYPE>(sums[i % SIDES], values[i], weights[i / SIDES]);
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

template <iso_dtype DTYPE, int WIDTH> DEVICE void decode(const gpu_attention_args &args)
{
    auto &s = *(decode_stage *)dynamic_shared;
    const iso_attention_plan &plan = args.plan;
    const uint32_t tile = block_id() % (uint32_t)args.tiles;
    const uint32_t matrix = block_id() / (uint32_t)args.tiles;
    const uint32_t sequence_part = matrix / (uint32_t)plan.key_heads;
    decode_item item = {};
    item.key_head = matrix % (uint32_t)plan.key_heads;
    item.batch = sequence_part % (uint32_t)plan.batch;
    item.part = (int32_t)(sequence_part / (uint32_t)plan.batch);
    item.head = item.key_head * args.group + (int64_t)tile * HEADS;
    item.heads = (int32_t)least<int64_t>(args.group - (int64_t)tile * HEADS, HEADS);
    wait_for_earlier_kernels();
    release_later_kernels();
    uint32_t queries[WIDTH / STEP][2];
    load_queries(queries, plan, item);

    const iso_attention_sequence sequence = sequence_of(args, item.batch);
    const gpu_extent extent = extent_of(args, sequence, item.batch, 0, 0);
    const gpu_extent keys = part_of(extent, origin_of(sequence), item.part);
    if (keys.first < keys.end) {
        item.slot = origin_of(sequence) + item.part * ATTENTION_SEGMENT;
        item.first = (keys.first - item.slot) & -STAGE_KEYS<WIDTH>;
        item.end = keys.end - item.slot;
    } else if (args.parts > 1) {
        return;
    }
    item.plain = extent.plain;
    place_keys(s, plan, item, keys);
    barrier();

    loader<WIDTH> ahead(plan, item);
    NO_UNROLL
    for (int i = 1; i < STAGES; i++)
        ahead.fetch_next(s, item);
    const auto next_stage = [&] {
        fetch_wait_but<STAGES - 2>();
        barrier();
        ahead.fetch_next(s, item);
        return shared_address(s.ring[ahead.index % STAGES]);
    };
    for (int32_t key = item.first; key < item.end; key += STAGE_KEYS<WIDTH>)
        make_scores<DTYPE, WIDTH>(s, queries, next_stage(), key);
    barrier();
    if (warp() < item.heads)
        weigh(s, args, item);
    column_sums sums = {};
    for (int32_t key = item.first; key < item.end; key += STAGE_KEYS<WIDTH>)
        add_values<DTYPE, WIDTH>(s, next_stage(), key, sums);
    barrier();
    write_sums(s, args, item, sums);
}

#define DECODE(dtype, width)                                                                       \
    KERNEL(attention_decode_##dtype##_##width, gpu_attention_args, 2)                              \
    {                                                                                              \
        decode<ISO_##dtype, width>(args);                                                          \
    }

DECODE(F16, 64)
DECODE(F16, 128)
DECODE(F16, 256)
DECODE(BF16, 64)
DECODE(BF16, 128)
DECODE(BF16, 256)
