/* y = table[x], for 16-bit values. Each multiprocessor has one block, which holds the whole table
 * in shared memory. */
#include "gpu/kernels/early.h"
#include "gpu/kernels/elements.h"
#include "gpu/lookup_args.h"

enum { WARPS = GPU_LOOKUP_THREADS / 32 };

/* Fills the table with the inputs themselves, a vector from each thread, and clears the counters.
 */
KERNEL(lookup_start, gpu_lookup_args, 1)
{
    const uint32_t i = block_id() * GPU_THREADS + thread_id();
    const uint32_t pair = 0x80008 * i + 0x10000;
    follow_earlier_kernels();
    ((bytes16 *)args.table->results)[i] = {{pair, pair + 0x20002, pair + 0x40004, pair + 0x60006}};
    if (i < WARPS)
        args.table->counters[i][0] = 0;
}

/* Numbers the rounds of a warp's work. Multiprocessors differ in speed, and equal shares would be
 * 5% slower. It asks one round ahead, and a block's first round is its own number. */
struct rounds {
    const gpu_lookup_args &args;
    uint32_t asked;

    MEMBER void ask()
    {
        asked = thread_id() % 32 ? 0 : atomicAdd(args.table->counters[thread_id() / 32], 1);
    }

    MEMBER uint32_t next()
    {
        const uint32_t round = args.blocks + __shfl_sync(~0U, asked, 0);
        ask();
        return round;
    }
};

/* The 16 bytes that start `skip` bytes into a. */
DEVICE bytes16 joined(bytes16 a, bytes16 b, uint32_t skip)
{
    uint32_t words[] = {a.v[0], a.v[1], a.v[2], a.v[3], b.v[0], b.v[1], b.v[2], b.v[3]};
    UNROLL
    for (int step = 2; step; step--) {
        UNROLL
        for (int i = 0; i < 4 + step; i++)
            words[i] = skip & 4 * step ? words[i + step] : words[i];
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        a.v[i] = __funnelshift_r(words[i], words[i + 1], 8 * skip);
    return a;
}

/* In each round, a warp loads its next piece and then looks up its last. */
template <bool ALIGNED>
DEVICE void look_up_row(const gpu_lookup_args &args, const uint16_t *table, rounds work)
{
    constexpr int VECTORS = ALIGNED ? 4 : 2;
    constexpr int64_t PIECE = int64_t{32} * VECTORS;
    const int64_t pieces = (args.columns - (ALIGNED ? 0 : 8)) / (8 * PIECE);
    const uint32_t skip = (uintptr_t)args.x % 16;
    const uint32_t lane = thread_id() % 32;
    const bytes16 *x = (const bytes16 *)((const char *)args.x - skip) + lane;
    bytes16 loaded[VECTORS][2];
    int64_t piece;
    const auto load = [&](int64_t round) {
        piece = round * WARPS + thread_id() / 32;
        UNROLL
        for (int i = 0; i < VECTORS; i++) {
            UNROLL
            for (int next = 0; next <= !ALIGNED; next++) {
                const bytes16 *from = x + piece * PIECE + ptrdiff_t{32} * i + next;
                if (piece < pieces)
                    loaded[i][next] = ALIGNED ? load_global(from) : *from;
            }
        }
    };
    load(block_id());
    fetch_wait();
    barrier();
    while (piece < pieces) { // NOLINT(bugprone-infinite-loop): load() sets the piece
        bytes16 values[VECTORS];
        UNROLL
        for (int i = 0; i < VECTORS; i++)
            values[i] = ALIGNED ? loaded[i][0] : joined(loaded[i][0], loaded[i][1], skip);
        bytes16 *y = (bytes16 *)args.y + piece * PIECE + lane;
        load(work.next());
        UNROLL
        for (int i = 0; i < VECTORS; i++) {
            UNROLL
            for (uint32_t &pair : values[i].v)
                pair = table[pair & 0xffff] | (uint32_t)table[pair >> 16] << 16;
            store_global(y + ptrdiff_t{32} * i, values[i]);
        }
    }
    static_assert(8 * PIECE + (ALIGNED ? 0 : 8) <= GPU_LOOKUP_THREADS, "one block takes the rest");
    if (const int64_t i = pieces * 8 * PIECE + thread_id(); !block_id() && i < args.columns)
        args.y[i] = table[args.x[i]];
}

/* A round is a square of 256 values a side. A thread transposes a square of 8 as it looks up. */
DEVICE void look_up_transposed(const gpu_lookup_args &args, const uint16_t *table, rounds work)
{
    constexpr int64_t SIDE = 256;
    const auto across = (uint32_t)((args.columns + SIDE - 1) / SIDE);
    const int64_t count = across * ((args.rows + SIDE - 1) / SIDE);
    const uint32_t warp = thread_id() / 32;
    const uint32_t lane = thread_id() % 32;
    const uint32_t own_row = 8 * (warp % 4 * 8 + lane % 8);
    const uint32_t own_column = 8 * (warp / 4 * 4 + lane / 8);
    fetch_wait();
    barrier();
    for (uint32_t round = block_id(); round < count; round = work.next()) {
        const int64_t row = round / across * SIDE + own_row;
        const int64_t column = round % across * SIDE + own_column;
        if (row >= args.rows || column >= args.columns)
            continue;
        bytes16 columns[8];
        UNROLL
        for (int c = 0; c < 8; c++)
            columns[c] =
                load_global((const bytes16 *)(args.x + (column + c) * args.x_stride + row));
        UNROLL
        for (int r = 0; r < 8; r++) {
            const auto result = [&](int c) -> uint32_t {
                return table[columns[c].v[r / 2] >> r % 2 * 16 & 0xffff];
            };
            bytes16 y;
            UNROLL
            for (int i = 0; i < 4; i++)
                y.v[i] = result(2 * i) | result(2 * i + 1) << 16;
            store_global((bytes16 *)(args.y + (row + r) * args.columns + column), y);
        }
    }
}

extern "C" __global__
__launch_bounds__(GPU_LOOKUP_THREADS) void lookup(const __grid_constant__ gpu_lookup_args args)
{
    SHARED_POOL(uint16_t, table, GPU_LOOKUP_VALUES);
    const uint32_t own = 8 * thread_id();
    UNROLL
    for (uint32_t i = 0; i < GPU_LOOKUP_VALUES; i += 8 * GPU_LOOKUP_THREADS)
        fetch<16>(table + i + own, args.table->results + i + own);
    rounds work = {args, 0};
    work.ask();
    if (args.rows > 1)
        look_up_transposed(args, table, work);
    else if ((uintptr_t)args.x % 16)
        look_up_row<false>(args, table, work);
    else
        look_up_row<true>(args, table, work);
}
