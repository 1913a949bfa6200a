/* The loading warp group of an sm_90 kernel, and how it hands work to the two that compute.
 *
 * A block stays resident and takes item after item. For each, the loaders fill one buffer with the
 * item's own rows, and a ring of buffers with the other rows. A matrix in shared memory has WIDTH
 * columns, padded with zeros, in swizzled boxes of 64 columns. */
#pragma once

#include "gpu/kernels/wgmma.h"
#include "ops/attention/gpu/tensor_rows.h"

enum {
    ROWS = GPU_SM90_ROWS,
    GROUP_THREADS = 128,
    BOX_COLUMNS = 64,
    BOX_ROW_BYTES = 128,
    LOADER_ARRIVALS = GROUP_THREADS + GROUP_THREADS / 32,
};

/* The columns of an output that one item makes. */
template <int WIDTH>
constexpr int MADE = WIDTH < GPU_ATTENTION_COLUMNS ? WIDTH : GPU_ATTENTION_COLUMNS;

/* The shuffle tells the compiler that all lanes have the same value. */
DEVICE int warp() { return __shfl_sync(~0U, (int)thread_id() / 32, 0); }

template <int COUNT, int WIDTH> struct matrix {
    static constexpr uint32_t BOX_BYTES = COUNT * BOX_ROW_BYTES;
    uint16_t values[COUNT * WIDTH];
};

/* The two mbarriers of a buffer. */
struct handover {
    uint64_t full, empty;

    MEMBER void init(uint32_t reading_warps)
    {
        mbarrier_init(shared_address(&full), LOADER_ARRIVALS);
        mbarrier_init(shared_address(&empty), reading_warps);
    }

    MEMBER void wait_until_empty(uint32_t lap) { mbarrier_wait(shared_address(&empty), ~lap & 1); }

    MEMBER void wait_until_full(uint32_t lap) { mbarrier_wait(shared_address(&full), lap & 1); }

    /* By all loaders. The buffer is full when their fetches have ended. */
    MEMBER void publish()
    {
        warp_barrier();
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
                     :
                     : "r"(shared_address(&full))
                     : "memory");
        if (lane() == 0)
            mbarrier_arrive(shared_address(&full));
    }

    /* It is not full until so many more bytes of boxes have come. */
    MEMBER void expect(uint32_t bytes)
    {
        asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;"
                     :
                     : "r"(shared_address(&full)), "r"(bytes)
                     : "memory");
    }

    MEMBER void release()
    {
        if (lane() == 0)
            mbarrier_arrive(shared_address(&empty));
    }
};

template <int BUFFERS> struct ring_position {
    uint32_t index = 0, lap = 0;

    MEMBER void advance()
    {
        index = index + 1 < BUFFERS ? index + 1 : 0;
        lap += index == 0;
    }
};

/* An item's other rows come in `steps` tiles, from slot or query `first` on. It has no steps if the
 * block's work is done. */
struct work_item {
    int32_t batch, key_head, part;
    int32_t first_row, rows, first_column;
    int32_t origin, first, steps;
};

struct mailbox {
    gpu_extent warps[GROUP_THREADS / 32];
    work_item item;
    uint32_t ticket;
    handover own;
};

/* By the whole block. Each of a few warps sets up one buffer, as that takes a while. */
template <int BUFFERS>
DEVICE void start_block(mailbox &box, handover (&ring)[BUFFERS], uint32_t reading_warps)
{
    const uint32_t index = thread_id() / 32;
    if (lane() == 0 && index <= BUFFERS) {
        (index < BUFFERS ? ring[index] : box.own).init(reading_warps);
        mbarrier_fence();
    }
    barrier();
    wait_for_earlier_kernels();
}

DEVICE void loaders_barrier() { asm volatile("bar.sync 1, 128;" : : : "memory"); }

DEVICE gpu_extent joined_by_loaders(mailbox &box, gpu_extent mine)
{
    box.warps[thread_id() / 32] = {__reduce_min_sync(~0U, mine.first),
                                   __reduce_max_sync(~0U, mine.end), 0};
    loaders_barrier();
    return joined(joined(box.warps[0], box.warps[1]), joined(box.warps[2], box.warps[3]));
}

/* The number of the block's next item. Without tickets, the blocks go forth and back by turns. */
DEVICE uint32_t next_item(const gpu_attention_sm90_args &args, mailbox &box, uint32_t last)
{
    const uint32_t blocks = args.shared.blocks;
    if (thread_id() == 0)
        box.ticket = args.ticket ? blocks + (uint32_t)atomic_add(args.ticket, 1)
                                 : last + 2 * (blocks - last % blocks) - 1;
    loaders_barrier();
    return box.ticket;
}

/* Within a section, the tiles with the most work under a causal mask come first. */
DEVICE work_item item_at(const gpu_attention_sm90_args &args, uint32_t number, bool own_keys)
{
    const gpu_attention_args &all = args.shared;
    work_item item = {};
    item.first_column = (int32_t)(number % args.across) * GPU_ATTENTION_COLUMNS;
    number /= args.across;
    const auto tiles = (uint32_t)all.tiles;
    const auto key_heads = (uint32_t)all.plan.key_heads;
    const uint32_t matrices = (uint32_t)all.plan.batch * key_heads;
    const uint32_t from_end = tiles * matrices - 1 - number % (tiles * matrices);
    const uint32_t before = from_end / (tiles * args.section) * args.section;
    const uint32_t members = least(args.section, matrices - before);
    const uint32_t within = from_end - before * tiles;
    const uint32_t which = before + within % members;
    const uint32_t tile = own_keys ? tiles - 1 - within / members : within / members;
    const int32_t rows = own_keys ? all.plan.slots : all.plan.queries * (int32_t)all.group;
    item.batch = (int32_t)(which / key_heads);
    item.key_head = (int32_t)(which % key_heads);
    item.part = (int32_t)(number / (tiles * matrices));
    item.first_row = (int32_t)tile * ROWS;
    item.rows = least<int32_t>(rows - item.first_row, ROWS);
    return item;
}

/* An item that meets nothing still takes a step, which makes its zeros. */
DEVICE void set_steps(work_item &item, gpu_extent others, int32_t origin, int32_t step)
{
    item.origin = origin;
    item.first = others.first < others.end ? first_block(others, origin, step) : origin;
    item.steps = others.first < others.end ? (others.end - item.first + step - 1) / step : 1;
}

DEVICE void publish_end(mailbox &box, uint32_t lap)
{
    box.own.wait_until_empty(lap);
    if (thread_id() == 0)
        box.item.steps = 0;
    box.own.publish();
    fetch_wait();
}

struct query_place {
    int64_t head;
    int32_t query;
};

/* The rows past an item's last repeat that one. */
DEVICE query_place place_of(const gpu_attention_args &args, const work_item &item, int row)
{
    const auto index = (uint32_t)(item.first_row + least(row, item.rows - 1));
    const auto group = (uint32_t)args.group;
    return {(int64_t)item.key_head * group + index % group, (int32_t)(index / group)};
}

DEVICE const uint16_t *row_at(const iso_attention_view &view, int64_t batch, int64_t head,
                              int32_t row)
{
    return (const uint16_t *)view.data + attention_offset(&view, batch, head, row);
}

/* A warp loads 32 rows, from `first` on. Each lane names one, or passes null for zeros. */
template <int COUNT, int WIDTH>
DEVICE void gather(matrix<COUNT, WIDTH> &to, int first, const iso_attention_view &view,
                   int32_t size, const uint16_t *row)
{
    const auto offset_of = [&](int r, int column) {
        return column / BOX_COLUMNS * to.BOX_BYTES + first * BOX_ROW_BYTES +
               swizzled<BOX_ROW_BYTES>(r * BOX_ROW_BYTES + column % BOX_COLUMNS * 2);
    };
    if (!moves_in_eights(&view, size)) {
        NO_UNROLL
        for (int column = 0; column < WIDTH; column++)
            to.values[offset_of(lane(), column) / 2] =
                row && column < size ? row[column * view.column] : 0;
        fence_for_async();
        return;
    }
    /* Four lanes share four rows. A shuffle would wait for any fetch before it, so all come first.
     */
    const uint16_t *rows[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        rows[i] = (const uint16_t *)__shfl_sync(~0U, (uintptr_t)row, i * 8 + lane() / 4);
    UNROLL
    for (int i = 0; i < 4; i++) {
        UNROLL
        for (int along = 0; along < WIDTH; along += 32) {
            const int column = along + lane() % 4 * 8;
            const uint32_t offset = offset_of(lane() / 4, along % BOX_COLUMNS + lane() % 4 * 8) +
                                    along / BOX_COLUMNS * to.BOX_BYTES + i * 8 * BOX_ROW_BYTES;
            fetch_padded(shared_address(&to) + offset, rows[i] + column,
                         rows[i] && column < size ? 16 : 0);
        }
    }
}

/* A loader's row among the other rows. A negative batch, or page, stands for zeros. */
struct other_row {
    int32_t batch, head, row;
};

/* As gather, into a buffer of the ring. TMA is much quicker, so it takes the warp's rows if they
 * make whole boxes. It gives zeros for a box that lies outside the array. */
template <int COUNT, int WIDTH>
DEVICE void load_others(matrix<COUNT, WIDTH> &to, int first, handover &buffer,
                        const gpu_attention_sm90_args &args, int which,
                        const iso_attention_view &view, int32_t size, other_row mine)
{
    const int32_t in_box = lane() & (args.box_rows - 1);
    const uint32_t present = __ballot_sync(~0U, mine.batch >= 0);
    const bool in_step = !args.shared.plan.page_size || (mine.row & (args.box_rows - 1)) == in_box;
    if (!args.box_rows || (present && (~present || !__all_sync(~0U, in_step))))
        return gather(to, first, view, size,
                      mine.batch < 0 ? nullptr : row_at(view, mine.batch, mine.head, mine.row));
    if (in_box)
        return;
    buffer.expect(args.box_rows * WIDTH * 2);
    UNROLL
    for (int box = 0; box < WIDTH / BOX_COLUMNS; box++)
        load_box(shared_address(&to) + box * to.BOX_BYTES + (first + lane()) * BOX_ROW_BYTES,
                 &args.maps[which], {box * BOX_COLUMNS, mine.row, mine.head, mine.batch},
                 shared_address(&buffer.full));
}
