/* Cumsum along any axis, in one pass over memory.
 *
 * A tile has 2^13 slots. The bits of a slot's number, lowest first, count
 * columns (lines that are neighbours in memory), then positions on the axis, then
 * further lines. A block fetches a tile into shared memory in slot order, which
 * follows memory; each thread then takes 32 consecutive positions of one column
 * into registers. Slots past the tensor's edge hold junk that no sum reads,
 * because they follow every real position of their line.
 *
 * A line that spans several tiles is a chain. A tile publishes its total as soon
 * as it arrives, and the last of a group publishes the group's one level up. The
 * carries are gathered a whole turn later, one group to a level, when they have
 * long been there. A block never waits while it holds a ticket whose total is
 * unpublished: such waits feed on each other, and cost half of the bandwidth.
 *
 * No wait is endless: tiles are claimed in order from the ticket counter, by
 * blocks that are already running, and a tile waits only for earlier ones. */
#include "gpu/kernels/port.h"
#include "math/f32.h"

enum { RADIX = 1 << SCAN_RADIX_BITS, WARPS = GPU_THREADS / 32 };
static_assert((int)WARPS == (int)RADIX,
              "the warps of a block are summed like the tiles of a group");

/* Prefetching runs this many tiles ahead of the newest ticket: 6 MiB. */
enum { PREFETCH_LEAD = 192 };

#define READY (UINT64_C(1) << 32)

typedef struct tile {
    char *y;
    const char *x;
    uint32_t bias;  /* added to a place, it reaches a guard bit if the slot is past the edge */
    uint32_t along; /* its number within its chain */
    uint32_t chain;
    uint32_t number;
    bool exists;
} tile;

typedef struct block_memory {
    __attribute__((aligned(16))) float values[(1 << SCAN_TILE_BITS) + 4 * GPU_THREADS];
    /* By column. The odd lengths spread columns over the banks. */
    float warp_totals[32][WARPS + 1];
    float carries[32][SCAN_MAX_LEVELS * SCAN_RADIX_BITS + 1]; /* for each bit of tile.along */
    tile tiles[3];
    tile ahead;                        /* to prefetch */
    gpu_scan_step starts[GPU_THREADS]; /* here, because registers are short */
} block_memory;

DEVICE tile find_tile(const gpu_scan_args &args, uint64_t ticket)
{
    tile t = {args.y, args.x, 0, 0, 0, (uint32_t)ticket, ticket < args.tiles};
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

enum action { FETCH, STORE, PREFETCH };

template <action ACTION, int WIDTH> DEVICE void move(float *global, float *shared)
{
    if (ACTION == PREFETCH)
        prefetch(global);
    else if (ACTION == STORE && WIDTH == 4)
        store_quad(global, *(const quad *)shared);
    else if (ACTION == STORE)
        store_one(global, *shared);
    else if (WIDTH == 4)
        fetch_quad(shared, global);
    else
        fetch(shared, global);
}

/* Moves this thread's share of a tile, WIDTH slots at a time. */
template <action ACTION, int WIDTH>
DEVICE void move_tile(const gpu_scan_args &args, const tile &t, block_memory &memory)
{
    const gpu_scan_step start = memory.starts[thread_id()];
    char *global = ACTION == STORE ? t.y + start.y : (char *)t.x + start.x;
    float *shared = memory.values + start.shared + (ACTION == STORE ? 0 : args.padding);
    if (t.bias == 0) {
        UNROLL
        for (int i = 0; i < SCAN_HELD / WIDTH; i++) {
            const gpu_scan_step &step = args.access_steps[i];
            move<ACTION, WIDTH>((float *)(global + (ACTION == STORE ? step.y : step.x)),
                                shared + step.shared);
        }
        return;
    }
    const uint32_t place = t.bias + start.place;
    UNROLL
    for (int i = 0; i < SCAN_HELD / WIDTH; i++) {
        const gpu_scan_step &step = args.access_steps[i];
        float *at = (float *)(global + (ACTION == STORE ? step.y : step.x));
        if (!((place + step.place + WIDTH - 1) & args.guards)) {
            move<ACTION, WIDTH>(at, shared + step.shared);
        } else if (ACTION != PREFETCH) {
            UNROLL
            for (int k = 0; k < WIDTH - 1; k++)
                if (!((place + step.place + k) & args.guards))
                    move<ACTION, 1>(at + k, shared + step.shared + k);
        }
    }
}

template <bool COLUMNS> DEVICE quad load_slots(const float *slots, int first, uint32_t column_bits)
{
    if (!COLUMNS)
        return *(const quad *)(slots + first);
    return {{slots[first << column_bits], slots[(first + 1) << column_bits],
             slots[(first + 2) << column_bits], slots[(first + 3) << column_bits]}};
}

/* Exchanges the thread's registers with its 32 slots. The sums go back `padding`
 * words lower, each into room just vacated, so no value needs a second register. */
template <bool COLUMNS>
DEVICE void exchange(float *v, float *slots, uint32_t column_bits, uint32_t padding)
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

DEVICE float sum_of_eight(const float *t)
{
    return ((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]));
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

/* The bits of a thread's number that count positions lie above the column's, and below this. */
DEVICE int position_bits_end(const gpu_scan_args &args, uint32_t column_bits)
{
    return (int)(column_bits + args.axis_bits) - SCAN_HELD_BITS;
}

/* Leaves each warp's totals in shared memory, straight from the fetched slots. */
template <bool COLUMNS>
DEVICE void sum_warps(const float *slots, uint32_t column_bits, block_memory &memory)
{
    float sums[SCAN_HELD / 4];
    UNROLL
    for (int i = 0; i < SCAN_HELD; i += 4) {
        const quad q = load_slots<COLUMNS>(slots, i, column_bits);
        sums[i / 4] = (q.v[0] + q.v[1]) + (q.v[2] + q.v[3]);
    }
    float total = sum_of_eight(sums);
    UNROLL
    for (uint32_t bit = 0; bit < 5; bit++)
        if (bit >= column_bits)
            total += shuffle_xor(total, 1U << bit);
    if (!(thread_id() % 32 >> column_bits))
        memory.warp_totals[thread_id() % 32][thread_id() / 32] = total;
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

DEVICE void scan_tile(float *v, const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                      const block_memory &memory)
{
    const int end = position_bits_end(args, column_bits);
    const uint32_t position =
        (thread_id() >> column_bits << SCAN_HELD_BITS) & ((1U << args.axis_bits) - 1);
    float total = scan_thread(v, args, t.along == 0 && position == 0);
    UNROLL
    for (int bit = 0; bit < 5; bit++) {
        if (bit >= (int)column_bits && bit < end) {
            const float other = shuffle_xor(total, 1U << bit);
            add_to_all(v, thread_id() >> bit & 1 ? other : -0.0F);
            total += other;
        }
    }
    if (end <= 5)
        return;
    const uint32_t warp = thread_id() / 32;
    float carries[SCAN_RADIX_BITS];
    group_carries(memory.warp_totals[thread_id() & ((1U << column_bits) - 1)], warp, carries);
    UNROLL
    for (int bit = 0; bit < SCAN_RADIX_BITS; bit++)
        if (bit + 5 < end && warp >> bit & 1)
            add_to_all(v, carries[bit]);
}

/* ---- Sums between tiles ----
 * A slot holds a ready bit above a total's bits, so one relaxed access carries both.
 * With columns, a lane serves one column and reads a group of 8 by itself. Without,
 * the lanes of a warp share a group of 32. */

DEVICE uint64_t *slot_of(const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                         uint32_t level, uint32_t node)
{
    const uint64_t index =
        (uint64_t)t.chain * args.level_start[args.levels] + args.level_start[level] + node;
    return args.slots + (index << column_bits) + thread_id() % 32;
}

DEVICE float await_column_group(const uint64_t *group, uint32_t column_bits, uint32_t digit,
                                float own, float *carries)
{
    float totals[RADIX];
    for (;; nap()) {
        uint32_t ready = 1;
        UNROLL
        for (uint32_t i = 0; i < RADIX - 1; i++) {
            const uint64_t word = i < digit ? atomic_read(group + (i << column_bits)) : READY;
            totals[i] = v_float((uint32_t)word);
            ready &= (uint32_t)(word >> 32);
        }
        if (ready)
            break;
    }
    totals[RADIX - 1] = own;
    if (carries)
        group_carries(totals, digit, carries);
    return sum_of_eight(totals);
}

DEVICE float await_row_group(const uint64_t *slot, uint32_t digit, float own, float *carries)
{
    float total = own;
    if (thread_id() % 32 < digit) {
        uint64_t word = 0;
        for (word = atomic_read(slot); word < READY; word = atomic_read(slot))
            nap();
        total = v_float((uint32_t)word);
    }
    UNROLL
    for (uint32_t bit = 0; bit < SCAN_ROW_RADIX_BITS; bit++) {
        const float other = shuffle_xor(total, 1U << bit);
        if (carries && thread_id() % 32 == digit)
            carries[bit] = other;
        total += other;
    }
    return total;
}

template <bool COLUMNS>
constexpr uint32_t radix_bits = COLUMNS ? (int)SCAN_RADIX_BITS : (int)SCAN_ROW_RADIX_BITS;

/* Waits for what precedes the tile in its group of one level, and stores the carries
 * from that, if asked. If the tile ends the group with `own`, gives the group's total. */
template <bool COLUMNS>
DEVICE float await_group(const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                         uint32_t level, float own, float *carries)
{
    const uint32_t node = t.along >> radix_bits<COLUMNS> * level;
    const uint32_t digit = node % (1U << radix_bits<COLUMNS>);
    const uint64_t *group = slot_of(args, column_bits, t, level, node - digit);
    return COLUMNS ? await_column_group(group, column_bits, digit, own, carries)
                   : await_row_group(group, digit, own, carries);
}

/* Publishes the tile's total, and that of each group which the tile ends. */
template <bool COLUMNS>
DEVICE void publish(const gpu_scan_args &args, uint32_t column_bits, const tile &t, float total)
{
    for (uint32_t level = 0, node = t.along;; level++, node >>= radix_bits<COLUMNS>) {
        if (COLUMNS || thread_id() % 32 == 0)
            atomic_write(slot_of(args, column_bits, t, level, node), READY | v_bits(total));
        if ((node + 1) % (1U << radix_bits<COLUMNS>) || level + 1 == args.levels)
            return;
        total = await_group<COLUMNS>(args, column_bits, t, level, total, nullptr);
    }
}

DEVICE void finish(float *v, const gpu_scan_args &args, const float *carries, uint32_t along)
{
    NO_UNROLL
    for (uint32_t bits = along; bits; bits &= bits - 1)
        add_to_all(v, carries[count_trailing_zeros(bits)]);
    /* A NaN needs a value or block total that is not finite, and a line's later sums have them all.
     */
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

/* Each turn finishes the tile held in registers, and scans the one that was fetched. */
template <bool COLUMNS, int WIDTH> DEVICE void scan(const gpu_scan_args &args)
{
    SHARED block_memory memory;
    const uint32_t column_bits = COLUMNS ? args.column_bits : 0;
    const uint32_t padding = COLUMNS ? args.padding : 4;
    const uint32_t column = thread_id() & ((1U << column_bits) - 1);
    const uint32_t run = thread_id() >> column_bits;
    float *own_slots =
        memory.values + padding + run * ((SCAN_HELD << column_bits) + padding) + column;
    const uint32_t warp = thread_id() / 32;
    const bool links = !COLUMNS || thread_id() % 32 == column;
    const bool claims = thread_id() == GPU_THREADS - 32;

    memory.starts[thread_id()] = thread_start(args);
    if (claims)
        memory.tiles[0] = find_tile(args, claim(args, 0));
    barrier();
    if (!memory.tiles[0].exists)
        return;
    move_tile<FETCH, WIDTH>(args, memory.tiles[0], memory);

    float v[SCAN_HELD] = {0};
    for (uint32_t turn = 0;; turn++) {
        const tile &held = memory.tiles[(turn + 2) % 3];
        const tile &fetched = memory.tiles[turn % 3];
        tile &next = memory.tiles[(turn + 1) % 3];
        fetch_wait();
        barrier();
        if (fetched.exists && position_bits_end(args, column_bits) > 5)
            sum_warps<COLUMNS>(own_slots, column_bits, memory);
        if (args.levels) {
            barrier();
            if (links && fetched.exists && warp == WARPS - 1)
                publish<COLUMNS>(args, column_bits, fetched,
                                 sum_of_eight(memory.warp_totals[column]));
            if (links && turn && warp < args.levels)
                await_group<COLUMNS>(args, column_bits, held, warp, 0,
                                     &memory.carries[column][(size_t)radix_bits<COLUMNS> * warp]);
            barrier();
        }
        const uint64_t ticket = claims && fetched.exists ? claim(args, turn + 1) : args.tiles;
        if (turn)
            finish(v, args, memory.carries[column], held.along);
        exchange<COLUMNS>(v, own_slots, column_bits, padding);
        barrier();
        if (turn)
            move_tile<STORE, WIDTH>(args, held, memory);
        if (!fetched.exists)
            return;
        if (claims)
            next = find_tile(args, ticket);
        if (WIDTH == 4 && thread_id() == 0)
            memory.ahead = find_tile(
                args, args.ticket ? fetched.number + args.blocks + PREFETCH_LEAD : args.tiles);
        barrier();
        if (next.exists)
            move_tile<FETCH, WIDTH>(args, next, memory);
        if (WIDTH == 4 && memory.ahead.exists && thread_id() % 8 == 0)
            move_tile<PREFETCH, WIDTH>(args, memory.ahead, memory);
        scan_tile(v, args, column_bits, fetched, memory);
    }
}

KERNEL(scan_rows, gpu_scan_args, 4) { scan<false, 1>(args); }
KERNEL(scan_rows_quads, gpu_scan_args, 3) { scan<false, 4>(args); }
KERNEL(scan_columns, gpu_scan_args, 4) { scan<true, 1>(args); }
KERNEL(scan_columns_quads, gpu_scan_args, 3) { scan<true, 4>(args); }
