/* Cumsum along any axis, in one pass over memory.
 *
 * A tile has 32 KiB of slots, each of one sum. The bits of a slot's number, lowest first, count
 * columns (lines that are neighbours in memory), then positions on the axis, then
 * further lines. A block fetches a tile into shared memory in slot order, which
 * follows memory; each thread then takes 32 or 16 consecutive positions of one column
 * into registers. Slots past the tensor's edge hold junk that no sum reads,
 * because they follow every real position of their line.
 *
 * A line that spans several tiles is a chain. A tile publishes its total as soon
 * as it arrives, and the last of a group publishes the group's one level up. The
 * carries are gathered a whole iteration later, one group to a level, when they have
 * long been there. A block never waits while it holds a ticket whose total is
 * unpublished: such waits feed on each other, and cost half of the bandwidth.
 *
 * No wait is endless: tiles are claimed in order from the ticket counter, by
 * blocks that are already running, and a tile waits only for earlier ones. */
#include "ops/scan/gpu/chain.h"
#include "ops/scan/gpu/sums.h"

/* The Chain of a lane. A multiply in place of its shifts would cost registers. */
template <class Sum> struct lane_chain {
    const tile &t;
    uint32_t column_bits;
};

template <class Sum> DEVICE uint32_t words_apart(const lane_chain<Sum> &chain, uint32_t nodes)
{
    return nodes * sum_words<Sum> << chain.column_bits;
}

template <class Sum>
DEVICE uint64_t *slot_of(const gpu_scan_chains &chains, const lane_chain<Sum> &chain,
                         uint32_t level, uint32_t node)
{
    const uint64_t index = (uint64_t)chain.t.chain * chains.level_start[chains.levels] +
                           chains.level_start[level] + node;
    return chains.slots + ((index << chain.column_bits) + thread_id() % 32) * sum_words<Sum>;
}

/* The last warp publishes for the tile that was fetched, while warp l gathers the
 * carries of level l for the one that is held. */
template <bool COLUMNS, class Sum>
DEVICE void link(const gpu_scan_args &args, uint32_t column_bits, const tile &fetched,
                 const tile &held, block_memory<Sum> &memory)
{
    const uint32_t warp = thread_id() / 32;
    const uint32_t column = COLUMNS ? thread_id() % 32 : 0;
    if (column >> column_bits)
        return;
    if (fetched.exists && warp == WARPS - 1)
        publish<COLUMNS>(args.chains, lane_chain<Sum>{fetched, column_bits},
                         pairwise<RADIX>(memory.warp_totals[column]));
    if (held.exists && warp < args.chains.levels)
        await_group<COLUMNS, Sum>(args.chains, lane_chain<Sum>{held, column_bits}, warp, 0,
                                  &memory.carries[column][(size_t)radix_bits<COLUMNS> * warp]);
}

/* Starts to fetch the tile of a ticket, and to prefetch one for a later iteration of any block. */
template <int WIDTH, bool CONVERTS, class Sum>
DEVICE void start_tile(const gpu_scan_args &args, uint64_t ticket, const tile &previous, tile &next,
                       block_memory<Sum> &memory)
{
    const bool prefetches = (WIDTH > 1 || args.dense) && args.ticket && previous.exists;
    if (thread_id() == CLAIMING_THREAD)
        next = find_tile(args, ticket);
    if (prefetches && thread_id() == 0)
        memory.ahead = find_tile(args, previous.number + args.blocks + args.lead);
    barrier();
    if (next.exists)
        move_tile<FETCH, WIDTH, CONVERTS>(args, next, memory);
    if (prefetches && memory.ahead.exists && (WIDTH == 1 || thread_id() % 8 == 0))
        move_tile<PREFETCH, WIDTH, CONVERTS>(args, memory.ahead, memory);
}

/* Each iteration finishes the tile held in registers, and scans the one that was fetched. */
template <class Sum, bool COLUMNS, int WIDTH, bool CONVERTS>
DEVICE void scan(const gpu_scan_args &args)
{
    SHARED block_memory<Sum> memory;
    const uint32_t column_bits = COLUMNS ? args.column_bits : 0;
    const uint32_t padding = COLUMNS ? args.padding : quad_count<Sum>;
    const uint32_t column = thread_id() & ((1U << column_bits) - 1);
    const uint32_t run_start =
        (thread_id() >> column_bits) * ((held_count<Sum> << column_bits) + padding);
    Sum *own_slots = memory.values + (padding + run_start + column);

    memory.starts[thread_id()] = thread_start(args.walk);
    if (thread_id() == 0) {
        memory.tiles[2].exists = false;
        memory.column_bits = column_bits;
    }
    start_tile<WIDTH, CONVERTS>(args, claim(args, 0), tile{}, memory.tiles[0], memory);

    Sum v[held_count<Sum>] = {0};
    for (uint32_t iteration = 0;; iteration++) {
        const tile &held = memory.tiles[(iteration + 2) % 3];
        const tile &fetched = memory.tiles[iteration % 3];
        fetch_wait();
        barrier();
        if (fetched.exists && position_bits_end<Sum>(args, column_bits) > 5)
            sum_warps<COLUMNS>(own_slots, COLUMNS ? memory.column_bits : 0, memory);
        if (args.chains.levels) {
            barrier();
            link<COLUMNS>(args, column_bits, fetched, held, memory);
            barrier();
        }
        const uint64_t ticket = claim(args, iteration + 1);
        if (iteration)
            finish<held_bits<Sum>>(v, args, memory.carries[column], held.along);
        if (!COLUMNS && WIDTH > 1 && args.backwards)
            exchange<COLUMNS, true>(v, own_slots, column_bits, padding);
        else
            exchange<COLUMNS, false>(v, own_slots, memory.column_bits, padding);
        barrier();
        if (iteration)
            move_tile<STORE, WIDTH, CONVERTS>(args, held, memory);
        if (!fetched.exists)
            return;
        start_tile<WIDTH, CONVERTS>(args, ticket, fetched, memory.tiles[(iteration + 1) % 3],
                                    memory);
        scan_tile(v, args, column_bits, fetched, memory);
    }
}

#define DEFINE(name, Sum, CONVERTS, ROWS_RESIDENT)                                                 \
    KERNEL(scan_rows_##name, gpu_scan_args, sizeof(Sum) == 4 ? 4 : 3)                              \
    {                                                                                              \
        scan<Sum, false, 1, CONVERTS>(args);                                                       \
    }                                                                                              \
    KERNEL(scan_rows_quads_##name, gpu_scan_args, ROWS_RESIDENT)                                   \
    {                                                                                              \
        scan<Sum, false, quad_count<Sum>, CONVERTS>(args);                                         \
    }                                                                                              \
    KERNEL(scan_columns_##name, gpu_scan_args, sizeof(Sum) == 4 ? 4 : 3)                           \
    {                                                                                              \
        scan<Sum, true, 1, CONVERTS>(args);                                                        \
    }                                                                                              \
    KERNEL(scan_columns_quads_##name, gpu_scan_args, 3)                                            \
    {                                                                                              \
        scan<Sum, true, quad_count<Sum>, CONVERTS>(args);                                          \
    }

/* float32 has the most to add, and is slowed by the registers that conversions take. */
DEFINE(direct, float, false, 3)
DEFINE(F32, float, true, 4)
DEFINE(F64, double, true, 3)
DEFINE(U32, uint32_t, true, 3)
DEFINE(U64, uint64_t, true, 3)
