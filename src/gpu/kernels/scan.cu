/* Cumsum along any axis, in one pass over memory.
 *
 * A tile has 2^13 slots. The bits of a slot's number, lowest first, count
 * columns (lines that are neighbours in memory), then positions on the axis, then
 * further lines. A block fetches a tile into shared memory in slot order, which
 * follows memory; each thread then takes 32 consecutive positions of one column
 * into registers. Slots past the tensor's edge hold junk that no sum reads,
 * because they follow every real position of their line.
 *
 * A line that spans several tiles is a chain. Each tile publishes its total, and
 * each group of 8 totals is published one level up, so a tile reads at most 7
 * totals a level and never waits for another's finished sums. It does so one turn
 * late, while the next tile is being fetched.
 *
 * No wait is endless: tiles are claimed in order from a ticket counter, by blocks
 * that are already running, and a tile waits only for earlier ones. */
#include "gpu/kernels/port.h"
#include "math/f32.h"

enum { RADIX = 1 << SCAN_RADIX_BITS, WARPS = GPU_THREADS / 32 };
static_assert((int)WARPS == (int)RADIX, "the warps of a block are summed like the tiles of a group");

typedef struct tile {
    char *y;
    const char *x;
    uint32_t bias;  /* added to a place, it reaches a guard bit if the slot is past the edge */
    uint32_t along; /* its number within its chain */
    uint32_t chain;
    uint32_t exists;
} tile;

typedef struct block_memory {
    __attribute__((aligned(16))) float values[(1 << SCAN_TILE_BITS) + 4 * GPU_THREADS];
    float warp_totals[WARPS][32];
    float carries[SCAN_MAX_LEVELS * SCAN_RADIX_BITS][32]; /* by bit of tile.along, and column */
    tile tiles[3];
    gpu_scan_step starts[GPU_THREADS]; /* here, because registers are short */
} block_memory;

DEVICE tile find_tile(const gpu_scan_args &args, uint64_t ticket)
{
    tile t = {args.y, args.x, 0, 0, 0, ticket < args.tiles};
    uint32_t rest = t.exists ? (uint32_t)ticket : 0;
    uint32_t chains = 1;
    NO_UNROLL
    for (uint32_t i = 0; i < args.ndim; i++) {
        const gpu_scan_dim &d = args.dims[i];
        const uint32_t outer = rest < d.tiles ? 0 : rest / d.tiles;
        const uint32_t index = rest - outer * d.tiles;
        const int64_t first = (int64_t)index << d.bits;
        const int64_t excess = first + (1 << d.bits) - d.dim.size;
        t.y += first * d.dim.y * (int64_t)sizeof(float);
        t.x += first * d.dim.x * (int64_t)sizeof(float);
        if (excess > 0)
            t.bias += (uint32_t)excess << d.shift;
        if (i == args.axis) {
            t.along = index;
        } else {
            t.chain += index * chains;
            chains *= d.tiles;
        }
        rest = outer;
    }
    return t;
}

/* ---- Between memory and the block ---- */

DEVICE gpu_scan_step thread_start(const gpu_scan_args &args)
{
    gpu_scan_step start = {0, 0, 0, 0};
    UNROLL
    for (int bit = 0; bit < SCAN_THREAD_BITS; bit++) {
        if (thread_id() >> bit & 1) {
            start.y += args.thread_steps[bit].y;
            start.x += args.thread_steps[bit].x;
            start.place += args.thread_steps[bit].place;
            start.shared += args.thread_steps[bit].shared;
        }
    }
    return start;
}

template <bool STORE, int WIDTH> DEVICE void move(float *global, float *shared)
{
    if (STORE && WIDTH == 4)
        store_quad(global, *(const quad *)shared);
    else if (STORE)
        store_one(global, *shared);
    else if (WIDTH == 4)
        fetch_quad(shared, global);
    else
        fetch(shared, global);
}

/* Fetches or stores this thread's share of a tile, WIDTH slots at a time. */
template <bool STORE, int WIDTH>
DEVICE void move_tile(const gpu_scan_args &args, const tile &t, block_memory &memory)
{
    const gpu_scan_step start = memory.starts[thread_id()];
    char *global = STORE ? t.y + start.y : (char *)t.x + start.x;
    float *shared = memory.values + start.shared + (STORE ? 0 : args.padding);
    if (t.bias == 0) {
        UNROLL
        for (int i = 0; i < SCAN_HELD / WIDTH; i++) {
            const gpu_scan_step &step = args.access_steps[i];
            move<STORE, WIDTH>((float *)(global + (STORE ? step.y : step.x)), shared + step.shared);
        }
        return;
    }
    const uint32_t place = t.bias + start.place;
    UNROLL
    for (int i = 0; i < SCAN_HELD / WIDTH; i++) {
        const gpu_scan_step &step = args.access_steps[i];
        float *at = (float *)(global + (STORE ? step.y : step.x));
        if (!((place + step.place + WIDTH - 1) & args.guards)) {
            move<STORE, WIDTH>(at, shared + step.shared);
        } else {
            UNROLL
            for (int k = 0; k < WIDTH - 1; k++)
                if (!((place + step.place + k) & args.guards))
                    move<STORE, 1>(at + k, shared + step.shared + k);
        }
    }
}

/* Exchanges the thread's registers with its 32 slots. The sums go back `padding`
 * words lower, each into room just vacated, so no value needs a second register. */
template <bool COLUMNS> DEVICE void exchange(float *v, float *slots, uint32_t column_bits, uint32_t padding)
{
    float *lower = slots - padding;
    UNROLL
    for (int i = 0; i < SCAN_HELD; i += COLUMNS ? 1 : 4) {
        if (COLUMNS) {
            lower[i << column_bits] = v[i];
            v[i] = slots[i << column_bits];
        } else {
            *(quad *)(lower + i) = {{v[i], v[i + 1], v[i + 2], v[i + 3]}};
            const quad fetched = *(const quad *)(slots + i);
            __builtin_memcpy(v + i, &fetched, sizeof fetched);
        }
    }
}

/* ---- Sums within a tile ---- */

DEVICE void add_to_all(float *v, float carry)
{
    UNROLL
    for (int i = 0; i < SCAN_HELD; i++)
        v[i] += carry;
}

/* From the totals of a group's members: for each set bit of `digit`, the total
 * of the block that it steps over. Only totals[0 .. digit) matter. */
DEVICE void group_carries(const float *totals, uint32_t digit, float *carries)
{
    const bool upper = digit & 4;
    const float first = upper ? totals[4] : totals[0];
    carries[0] = digit & 2 ? (upper ? totals[6] : totals[2]) : first;
    carries[1] = first + (upper ? totals[5] : totals[1]);
    carries[2] = (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

/* Gives the total of the thread's 32 values. */
DEVICE float scan_thread(float *v, const gpu_scan_args &args, bool starts_line)
{
    UNROLL
    for (int level = 0; level < SCAN_HELD_BITS; level++) {
        if (level < (int)args.axis_bits) {
            UNROLL
            for (int i = 0; i < SCAN_HELD; i++)
                if (i >> level & 1)
                    v[i] += v[(i >> level << level) - 1];
        }
    }
    const float total = v[SCAN_HELD - 1];
    if (args.exclusive) {
        UNROLL
        for (int i = SCAN_HELD - 1; i > 0; i--)
            v[i] = i & ((1 << args.axis_bits) - 1) ? v[i - 1] : 0.0F;
        v[0] = starts_line ? 0.0F : -0.0F;
    }
    return total;
}

DEVICE float scan_warp(float *v, const gpu_scan_args &args, uint32_t column_bits, bool first_tile,
                       block_memory &memory)
{
    const uint32_t column = thread_id() & ((1U << column_bits) - 1);
    /* The bits of the thread's number below `end`, and above the column's, count positions. */
    const int end = (int)(column_bits + args.axis_bits) - SCAN_HELD_BITS;
    const uint32_t position = (thread_id() >> column_bits << SCAN_HELD_BITS) & ((1U << args.axis_bits) - 1);
    float total = scan_thread(v, args, first_tile && position == 0);
    UNROLL
    for (int bit = 0; bit < 5; bit++) {
        if (bit >= (int)column_bits && bit < end) {
            const float other = shuffle_xor(total, 1U << bit);
            add_to_all(v, thread_id() >> bit & 1 ? other : -0.0F);
            total += other;
        }
    }
    if (thread_id() % 32 == column)
        memory.warp_totals[thread_id() / 32][column] = total;
    return total;
}

/* Gives the total of the thread's column, if the tile is all one piece of a line. */
DEVICE float scan_block(float *v, const gpu_scan_args &args, uint32_t column_bits, const block_memory &memory)
{
    const uint32_t column = thread_id() & ((1U << column_bits) - 1);
    const uint32_t warp = thread_id() / 32;
    const int end = (int)(column_bits + args.axis_bits) - SCAN_HELD_BITS;
    float totals[WARPS];
    UNROLL
    for (int i = 0; i < WARPS; i++)
        totals[i] = memory.warp_totals[i][column];
    float carries[SCAN_RADIX_BITS];
    group_carries(totals, warp, carries);
    UNROLL
    for (int bit = 0; bit < SCAN_RADIX_BITS; bit++)
        if (bit + 5 < end && warp >> bit & 1)
            add_to_all(v, carries[bit]);
    return carries[2] + ((totals[4] + totals[5]) + (totals[6] + totals[7]));
}

/* ---- Sums between tiles ----
 * A slot holds a ready bit above a total's bits, so one relaxed access carries both. */

DEVICE uint64_t *slot_of(const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                         uint32_t level, uint32_t node)
{
    const uint64_t index = (uint64_t)t.chain * args.level_start[args.levels] + args.level_start[level] + node;
    return args.slots + (index << column_bits) + thread_id() % 32;
}

DEVICE void publish(uint64_t *slot, float total) { atomic_write(slot, UINT64_C(1) << 32 | v_bits(total)); }

DEVICE void await_carries(const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                          uint32_t level, float *carries)
{
    const uint32_t node = t.along >> SCAN_RADIX_BITS * level;
    const uint32_t digit = node % RADIX;
    const uint64_t *group = slot_of(args, column_bits, t, level, node - digit);
    float totals[RADIX - 1];
    for (;; nap()) {
        uint32_t ready = 1;
        UNROLL
        for (uint32_t i = 0; i < RADIX - 1; i++) {
            const uint64_t word = i < digit ? atomic_read(group + (i << column_bits)) : UINT64_C(1) << 32;
            totals[i] = v_float((uint32_t)word);
            ready &= (uint32_t)(word >> 32);
        }
        if (ready)
            break;
    }
    group_carries(totals, digit, carries);
}

/* Warp l gathers the carries of level l, a column to a lane. If the tile ends a
 * group there, the warp also publishes that group. It reads the lower levels itself
 * for that: waiting for the whole block would chain each group to the one before. */
DEVICE void look_back(const gpu_scan_args &args, uint32_t column_bits, const tile &t, float total,
                      block_memory &memory)
{
    const uint32_t level = thread_id() / 32;
    const uint32_t column = thread_id() % 32;
    if (level >= args.levels || column >> column_bits)
        return;
    const uint32_t group_bits = SCAN_RADIX_BITS * (level + 1);
    const bool ends_group = level + 1 < args.levels && !((t.along + 1) & ((1U << group_bits) - 1));
    float carries[SCAN_RADIX_BITS];
    uint32_t below = ends_group ? 0 : level;
    do {
        await_carries(args, column_bits, t, below, carries);
        total = ((total + carries[0]) + carries[1]) + carries[2];
    } while (below++ < level);
    if (ends_group)
        publish(slot_of(args, column_bits, t, level + 1, t.along >> group_bits), total);
    UNROLL
    for (uint32_t bit = 0; bit < SCAN_RADIX_BITS; bit++)
        memory.carries[SCAN_RADIX_BITS * level + bit][column] = carries[bit];
}

DEVICE void finish(float *v, const gpu_scan_args &args, uint32_t column, uint32_t along,
                   const block_memory &memory)
{
    NO_UNROLL
    for (uint32_t bits = along; bits; bits &= bits - 1)
        add_to_all(v, memory.carries[count_trailing_zeros(bits)][column]);
    /* A NaN needs a value or block total that is not finite, and a line's later sums have them all. */
    if (args.axis_bits < SCAN_HELD_BITS || f32_not_finite(v[SCAN_HELD - 1])) {
        UNROLL
        for (int i = 0; i < SCAN_HELD; i++)
            v[i] = f32_canonical(v[i]);
    }
}

/* ---- The loop ---- */

DEVICE uint64_t claim(const gpu_scan_args &args, uint32_t turn)
{
    return args.ticket ? atomic_add(args.ticket, 1) : block_id() + (uint64_t)turn * args.blocks;
}

#ifndef ORDER
#define ORDER 0
#endif
#ifndef TICKET
#define TICKET 0
#endif
#ifndef SCAN_RESIDENT
#define SCAN_RESIDENT 4
#endif

template <bool COLUMNS, int WIDTH> DEVICE void scan(const gpu_scan_args &args)
{
    SHARED block_memory memory;
    const uint32_t column_bits = COLUMNS ? args.column_bits : 0;
    const uint32_t column = thread_id() & ((1U << column_bits) - 1);
    const uint32_t run = thread_id() >> column_bits;
    const uint32_t padding = COLUMNS ? args.padding : 4;
    float *own_slots = memory.values + padding + run * ((SCAN_HELD << column_bits) + padding) + column;
    const bool claims = thread_id() == GPU_THREADS - 32; /* its warp has the rarest level */

    memory.starts[thread_id()] = thread_start(args);
    if (claims)
        memory.tiles[0] = find_tile(args, claim(args, 0));
    barrier();
    if (!memory.tiles[0].exists)
        return;
    move_tile<false, WIDTH>(args, memory.tiles[0], memory);

    /* Each turn finishes the tile in registers and scans the one being fetched. */
    float v[SCAN_HELD] = {0};
    for (uint32_t turn = 0;; turn++) {
        const tile &held = memory.tiles[(turn + 2) % 3];
        const tile &fetched = memory.tiles[turn % 3];
        tile &next = memory.tiles[(turn + 1) % 3];
        uint64_t ticket = args.tiles;
        fetch_wait();
        barrier();
        if (TICKET == 0 && claims && fetched.exists)
            ticket = claim(args, turn + 1);
        if (turn)
            finish(v, args, column, held.along, memory);
        exchange<COLUMNS>(v, own_slots, column_bits, padding);
        barrier();
        if (TICKET == 1 && claims && fetched.exists)
            ticket = claim(args, turn + 1);
        if (turn)
            move_tile<true, WIDTH>(args, held, memory);
        if (!fetched.exists)
            return;
        if (ORDER == 0) {
            if (claims)
                next = find_tile(args, ticket);
            barrier();
            if (next.exists)
                move_tile<false, WIDTH>(args, next, memory);
        }
        float total = scan_warp(v, args, column_bits, fetched.along == 0, memory);
        if (ORDER == 1 && claims)
            next = find_tile(args, ticket);
        barrier();
        if (ORDER == 1 && next.exists)
            move_tile<false, WIDTH>(args, next, memory);
        total = scan_block(v, args, column_bits, memory);
        if (args.ticket) {
            if (thread_id() == column)
                publish(slot_of(args, column_bits, fetched, 0, fetched.along), total);
            look_back(args, column_bits, fetched, total, memory);
        }
    }
}

KERNEL(scan_rows, gpu_scan_args, SCAN_RESIDENT) { scan<false, 1>(args); }
KERNEL(scan_rows_quads, gpu_scan_args, SCAN_RESIDENT) { scan<false, 4>(args); }
KERNEL(scan_columns, gpu_scan_args, SCAN_RESIDENT) { scan<true, 1>(args); }
KERNEL(scan_columns_quads, gpu_scan_args, SCAN_RESIDENT) { scan<true, 4>(args); }
