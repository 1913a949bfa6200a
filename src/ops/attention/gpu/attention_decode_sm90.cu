/* Attention for one query of each head, on tensor cores.
 *
 * A block takes one segment, for up to eight heads that share a key head. It streams the keys and
 * then the values through shared memory, and makes all of the weights in between. Keys and columns
 * of values are the long side of each step, so they are what the warps share out.
 *
 * If there are few segments, a cluster of blocks takes each. Its blocks take the stages of keys in
 * turn, and send each other their scores. Each then makes all of the weights, and a share of the
 * columns. A stage of values holds that share for several runs of keys, side by side.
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
    float tops[HEADS][ATTENTION_SEGMENT_BLOCKS];  /* of each block alone */
    float factors[HEADS];
    uint64_t scored; /* an mbarrier, for the scores of a cluster */
};

static_assert((int)WARPS == (int)ATTENTION_SEGMENT_BLOCKS, "a warp weighs a block");
static_assert(sizeof(decode_stage) <= GPU_DECODE_SHARED_BYTES);

/* `first` and `end` count from the segment's first place. */
struct decode_item {
    int64_t batch, key_head, head;
    int32_t heads, part, slot, first, end;
    bool plain;
};

DEVICE uint32_t cluster_id() { return __clusterIdx().x; }
DEVICE uint32_t blocks_in_cluster() { return __clusterSizeInBlocks(); }
DEVICE uint32_t rank_in_cluster() { return __clusterRelativeBlockRank(); }

/* Both addresses are results of address_in_block. The four bytes count toward `done`. */
DEVICE void send_in_cluster(uint32_t to, float value, uint32_t done)
{
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %1, [%2];"
                 :
                 : "r"(to), "f"(value), "r"(done)
                 : "memory");
}

template <int WIDTH> constexpr int STAGE_KEYS = STAGE_VALUES / WIDTH;

/* The columns of values that a block takes. */
template <int WIDTH> DEVICE int32_t share()
{
    return WIDTH >> count_trailing_zeros(blocks_in_cluster());
}

/* The keys that a cluster takes in one stage. */
template <int WIDTH> DEVICE int32_t round_keys()
{
    return STAGE_KEYS<WIDTH> * (int32_t)blocks_in_cluster();
}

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
    const int32_t rank = (int32_t)rank_in_cluster();
    const int32_t value_column = rank * share<WIDTH>() + (column & (share<WIDTH>() - 1));
    const bytes16 *from[2];
    uint32_t bytes[2];
    int32_t runs[2]; /* which of a round's runs of keys this thread loads */
    int32_t key, pass;
    uint32_t index = 0;

    MEMBER loader(const iso_attention_plan &plan, const decode_item &item)
        : from{start_of(plan.k, item, column), start_of(plan.v, item, value_column)},
          bytes{column < plan.size ? 16U : 0U, value_column < plan.value_size ? 16U : 0U},
          runs{rank, column * (int32_t)blocks_in_cluster() / WIDTH}, key(item.first),
          pass(item.end ? 0 : 2)
    {
    }

    static MEMBER const bytes16 *start_of(const iso_attention_view &view, const decode_item &item,
                                          int32_t at)
    {
        return (const bytes16 *)((const uint16_t *)view.data + item.key_head * view.head + at);
    }

    MEMBER void fetch_next(decode_stage &s, const decode_item &item)
    {
        constexpr uint32_t COUNT = STAGE_KEYS<WIDTH> / ROWS_AT_ONCE;
        const uint32_t to = shared_address(s.ring[index++ % STAGES]) + in_stage<WIDTH>(row, column);
        if (pass < 2) {
            const bytes16 *start = pass ? from[1] : from[0];
            const uint32_t size = pass ? bytes[1] : bytes[0];
            const int32_t first = key + (pass ? runs[1] : runs[0]) * STAGE_KEYS<WIDTH>;
            int32_t places[COUNT];
            UNROLL
            for (uint32_t i = 0; i < COUNT; i++)
                places[i] = s.places[pass][first + row + i * ROWS_AT_ONCE];
            UNROLL
            for (uint32_t i = 0; i < COUNT; i++)
                fetch_padded(to + i * GPU_THREADS * 16, start + places[i],
                             places[i] == HIDDEN ? 0 : size);
        }
        fetch_group();
        key += round_keys<WIDTH>();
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
DEVICE void make_scores(decode_stage &s, const decode_item &item,
                        const uint32_t (&queries)[WIDTH / STEP][2], uint32_t stage, int32_t key)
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
    const int head = lane() % 4 * 2;
    const auto place = [&](int i) {
        return &s.weights[head + i % 2][key + first + lane() / 4 + i / 2 * 8];
    };
    if (blocks_in_cluster() == 1) {
        UNROLL
        for (int i = 0; i < 4; i++)
            *place(i) = scores[i];
        return;
    }
    NO_UNROLL
    for (uint32_t rank = 0; rank < blocks_in_cluster(); rank++) {
        UNROLL
        for (int i = 0; i < 4; i++)
            if (head + i % 2 < item.heads)
                send_in_cluster(address_in_block(shared_address(place(i)), rank), scores[i],
                                address_in_block(shared_address(&s.scored), rank));
    }
}

/* A warp turns the scores of one block into logits, for each head. */
DEVICE void make_logits(decode_stage &s, const iso_attention_plan &plan, const decode_item &item)
{
    const float factor = attention_factor_f32(true, plan.scale);
    const bool adds = !item.plain && plan.mask.dtype != ISO_BOOL;
    const int32_t first = warp() * ATTENTION_BLOCK + lane();
    bool seen[4];
    float added[4] = {};
    UNROLL
    for (int i = 0; i < 4; i++) {
        seen[i] = s.places[0][first + i * 32] != HIDDEN;
        if (adds && seen[i])
            added[i] =
                value_at<float>(plan.mask, attention_offset(&plan.mask, item.batch, 0, 0) +
                                               (item.slot + first + i * 32) * plan.mask.column);
    }
    NO_UNROLL
    for (int head = 0; head < item.heads; head++) {
        float top = attention_first_top_f32();
        UNROLL
        for (int i = 0; i < 4; i++) {
            float &x = s.weights[head][first + i * 32];
            x = seen[i] ? attention_masked_logit_f32(true, x, factor, added[i]) : NO_LOGIT;
            top = higher(top, x);
        }
        UNROLL
        for (uint32_t mask = 1; mask < 32; mask *= 2)
            top = higher(top, shuffle_xor(top, mask));
        s.tops[head][warp()] = top;
    }
}

DEVICE float top_before(const decode_stage &s, int head, int end)
{
    float top = attention_first_top_f32();
    UNROLL
    for (int block = 0; block < ATTENTION_SEGMENT_BLOCKS; block++)
        top = block < end ? higher(top, s.tops[head][block]) : top;
    return top;
}

/* And then into weights. */
DEVICE void make_weights(decode_stage &s, const decode_item &item)
{
    NO_UNROLL
    for (int head = 0; head < item.heads; head++) {
        const float before = top_before(s, head, warp());
        const float top = higher(before, s.tops[head][warp()]);
        s.keeps[warp()][head] = attention_short_weight(before, top);
        UNROLL
        for (int i = 0; i < ATTENTION_BLOCK; i += 32) {
            float &x = s.weights[head][warp() * ATTENTION_BLOCK + i + lane()];
            x = attention_short_weight(x, top);
        }
    }
}

/* Eight threads take a head. They are the block's last, which often have no columns to add. */
DEVICE void add_weights(decode_stage &s, const gpu_attention_args &args, const decode_item &item)
{
    const int head = (int)(GPU_THREADS - 1 - thread_id()) / ATTENTION_SUMS;
    if (head >= HEADS)
        return;
    float sum = 0;
    NO_UNROLL
    for (int32_t block = item.first & -ATTENTION_BLOCK; block < item.end;
         block += ATTENTION_BLOCK) {
        sum *= s.keeps[block / ATTENTION_BLOCK][head];
        UNROLL
        for (int i = 0; i < ATTENTION_BLOCK; i += ATTENTION_SUMS)
            sum += s.weights[head][block + i + lane() % ATTENTION_SUMS];
    }
    UNROLL
    for (uint32_t mask = 1; mask < ATTENTION_SUMS; mask *= 2)
        sum += shuffle_xor(sum, mask);
    const float top = top_before(s, head, ATTENTION_SEGMENT_BLOCKS);
    s.factors[head] = row_factor(args, top, sum);
    if (head < item.heads && lane() % ATTENTION_SUMS == 0 && rank_in_cluster() == 0)
        write_weight(args, item.part * args.plan.batch + item.batch, item.head + head, 0, top, sum);
}

/* Of its block's share, a warp has the 16 columns from 16 warp() on, and those 128 further on. */
using column_sums = float[ATTENTION_MAX_SIZE / STEP / WARPS][4];

/* For one run of keys, whose values start at this column of the stage. */
template <iso_dtype DTYPE, int WIDTH>
DEVICE void add_values(const decode_stage &s, uint32_t stage, int32_t column, int32_t key,
                       column_sums &sums)
{
    constexpr int STEPS = STAGE_KEYS<WIDTH> / STEP;
    constexpr int SIDES = WIDTH > WARPS * STEP ? 2 : 1;
    if (key % ATTENTION_BLOCK == 0) {
        UNROLL
        for (int i = 0; i < 8; i++)
            sums[i / 4][i % 4] *= s.keeps[key / ATTENTION_BLOCK][lane() % 4 * 2 + i % 2];
    }
    const uint32_t from = stage + in_stage<WIDTH>(lane() % 8 + lane() / 16 * 8,
                                                  column + warp() * STEP + (lane() & 8));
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
        load_matrices<true>(values[i],
                            (from ^ i % SIDES * 2 * STEP * WARPS) + i / SIDES * 2 * STEP * WIDTH);
    UNROLL
    for (int i = 0; i < STEPS * SIDES; i++)
        mma_step<DTYPE>(sums[i % SIDES], values[i], weights[i / SIDES]);
}

DEVICE void write_sums(const decode_stage &s, const gpu_attention_args &args,
                       const decode_item &item, int32_t columns, const column_sums &sums)
{
    const iso_attention_view &to = args.parts > 1 ? args.partials : args.plan.y;
    const int64_t batch = item.part * args.plan.batch + item.batch;
    UNROLL
    for (int i = 0; i < 8; i++) {
        const int head = lane() % 4 * 2 + i % 2;
        const int in_share = (i / 4 * WARPS + warp()) * STEP + lane() / 4 + i / 2 % 2 * 8;
        const int column = (int)rank_in_cluster() * columns + in_share;
        if (head < item.heads && in_share < columns && column < args.plan.value_size)
            store_at(to, attention_offset(&to, batch, item.head + head, 0) + column * to.column,
                     attention_output_f32(sums[i / 4][i % 4], s.factors[head]));
    }
}

template <iso_dtype DTYPE, int WIDTH> DEVICE void decode(const gpu_attention_args &args)
{
    auto &s = *(decode_stage *)dynamic_shared;
    const iso_attention_plan &plan = args.plan;
    const uint32_t tile = cluster_id() % (uint32_t)args.tiles;
    const uint32_t matrix = cluster_id() / (uint32_t)args.tiles;
    const uint32_t sequence_part = matrix / (uint32_t)plan.key_heads;
    decode_item item = {};
    item.key_head = matrix % (uint32_t)plan.key_heads;
    item.batch = sequence_part % (uint32_t)plan.batch;
    item.part = (int32_t)(sequence_part / (uint32_t)plan.batch);
    item.head = item.key_head * args.group + (int64_t)tile * HEADS;
    item.heads = (int32_t)least<int64_t>(args.group - (int64_t)tile * HEADS, HEADS);
    const bool is_shared = blocks_in_cluster() > 1;
    if (is_shared) {
        if (thread_id() == 0) {
            mbarrier_init(shared_address(&s.scored), 1);
            mbarrier_fence();
        }
        cluster_barrier_relaxed();
    }
    wait_for_earlier_kernels();
    release_later_kernels();
    uint32_t queries[WIDTH / STEP][2];
    load_queries(queries, plan, item);

    const iso_attention_sequence sequence = sequence_of(args, item.batch);
    const gpu_extent extent = extent_of(args, sequence, item.batch, 0, 0);
    const gpu_extent keys = part_of(extent, origin_of(sequence), item.part);
    if (keys.first < keys.end) {
        item.slot = origin_of(sequence) + item.part * ATTENTION_SEGMENT;
        item.first = (keys.first - item.slot) & -round_keys<WIDTH>();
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
    int32_t key = item.first;
    for (; key < item.end; key += round_keys<WIDTH>())
        make_scores<DTYPE, WIDTH>(s, item, queries, next_stage(),
                                  key + (int32_t)rank_in_cluster() * STAGE_KEYS<WIDTH>);
    if (is_shared) {
        if (thread_id() == 0)
            mbarrier_expect(shared_address(&s.scored), (key - item.first) * item.heads * 4);
        mbarrier_wait(shared_address(&s.scored), 0);
    } else {
        barrier();
    }
    make_logits(s, plan, item);
    barrier();
    make_weights(s, item);
    column_sums sums = {};
    for (key = item.first; key < item.end; key += round_keys<WIDTH>()) {
        const uint32_t stage = next_stage();
        const int32_t end =
            warp() * STEP < share<WIDTH>() ? least(item.end, key + round_keys<WIDTH>()) : 0;
        NO_UNROLL
        for (int32_t run = key, column = 0; run < end;
             run += STAGE_KEYS<WIDTH>, column += share<WIDTH>())
            add_values<DTYPE, WIDTH>(s, stage, column, run, sums);
    }
    add_weights(s, args, item);
    barrier();
    write_sums(s, args, item, share<WIDTH>(), sums);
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
