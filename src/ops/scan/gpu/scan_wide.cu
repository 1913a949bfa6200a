/* Cumsum down many columns, where scan.cu's tiles would write parts of sectors, lie half empty or
 * convert slowly.
 *
 * Here a tile is one column wide, and a block takes 32 to 256 tiles that follow each other: across
 * the columns, and on from the last column to the first of the next rows. A part of a sector is
 * cheap to write only if the rest follows at once, so the more of a row a block has, the better.
 *
 * That much has no room in shared memory, and needs none: each thread loads a run of 64 or 32
 * positions straight into registers. The bits of a thread's number, lowest first, count tiles, then
 * the runs of a tile.
 *
 * Chains are those of scan.cu, but a block gathers its carries in the iteration that needs them. */
#include "ops/scan/gpu/chain.h"
#include "ops/scan/gpu/sums.h"

template <class Sum> constexpr int run_bits = SCAN_WIDE_HELD_BITS - (sizeof(Sum) == 8);
template <class Sum> constexpr int run_length = 1 << run_bits<Sum>;

/* A thread's part of its tile. */
struct run {
    char *y;
    const char *x;
    uint32_t along, chain;
    int count; /* of positions within the tensor */
};

template <class Sum> struct wide_memory {
    Sum totals[GPU_THREADS];
    Sum carries[1 << SCAN_WIDE_CHAIN_BITS][CARRIES_PITCH];
    run runs[GPU_THREADS]; /* here, because registers are short */
    uint64_t ticket;
};

DEVICE uint32_t own_column(const gpu_scan_args &args)
{
    return thread_id() & ((1U << args.column_bits) - 1);
}

DEVICE uint32_t own_run(const gpu_scan_args &args) { return thread_id() >> args.column_bits; }

template <class Sum>
DEVICE run find_run(const gpu_scan_args &args, uint64_t ticket, uint32_t column)
{
    const iso_dim &axis = args.tiles.dims[args.axis].dim;
    const tile t = find_tile(args, (ticket << args.column_bits) + column);
    const int64_t first = own_run(args) << run_bits<Sum>;
    const bool exists = t.exists && t.number % args.tiles.dims[0].tiles < args.columns;
    const int64_t left = exists ? axis.size - ((int64_t)t.along << args.axis_bits) - first : 0;
    return {t.y + first * axis.y, t.x + first * axis.x, exists ? t.along : 0, t.chain,
            left < run_length<Sum> ? (int)left : run_length<Sum>};
}

template <class Raw, bool F16, class Sum>
DEVICE void load_run_as(const gpu_scan_args &args, Sum *v, const char *at, int count)
{
    const int64_t stride = args.tiles.dims[args.axis].dim.x;
    unsigned_of<sizeof(Raw) == 8 ? 8 : 4> raw[run_length<Sum>];
    UNROLL
    for (int i = 0; i < run_length<Sum>; i++, at += stride)
        raw[i] = i < count ? load_global((const Raw *)at) : 0;
    UNROLL
    for (int i = 0; i < run_length<Sum>; i++)
        v[i] = widened<Sum, F16>(args, (Raw)raw[i]);
}

template <class Raw, bool F16, bool FINITE, class Sum>
DEVICE void store_run_as(const gpu_scan_args &args, const Sum *v, char *at, int count)
{
    const int64_t stride = args.tiles.dims[args.axis].dim.y;
    UNROLL
    for (int i = 0; i < run_length<Sum>; i += 2) {
        pack<Raw, 2> raw;
        if constexpr (FINITE)
            raw = same_bits<pack<Raw, 2>>(half_pack(F16 ? ISO_F16 : ISO_BF16, v[i], v[i + 1]));
        else
            raw = narrowed<Raw, F16>(pack<Sum, 2>{{v[i], v[i + 1]}});
        UNROLL
        for (int k = 0; k < 2; k++, at += stride)
            if (i + k < count)
                store_global((Raw *)at, raw.v[k]);
    }
}

template <class Sum> DEVICE void load_run(const gpu_scan_args &args, Sum *v, const run &r)
{
    if (args.x_bytes == sizeof(Sum))
        return load_run_as<unsigned_of<sizeof(Sum)>, false>(args, v, r.x, r.count);
    with_narrow_type<FETCH, Sum>(args, [&](auto raw, auto f16) {
        load_run_as<decltype(raw), decltype(f16)::value>(args, v, r.x, r.count);
    });
}

template <class Sum> DEVICE void store_run(const gpu_scan_args &args, const Sum *v, const run &r)
{
    if constexpr (sizeof(Sum) == 4) {
        if (args.y_bytes < sizeof(Sum)) {
            return with_narrow_type<STORE, Sum>(args, [&](auto raw, auto f16) {
                /* If the last sum is finite, no other is a NaN. */
                if constexpr (is_float<Sum>)
                    if (!v_not_finite(v[run_length<Sum> - 1]))
                        return store_run_as<decltype(raw), decltype(f16)::value, true>(args, v, r.y,
                                                                                       r.count);
                store_run_as<decltype(raw), decltype(f16)::value, false>(args, v, r.y, r.count);
            });
        }
    }
    store_run_as<unsigned_of<sizeof(Sum)>, false, false>(args, v, r.y, r.count);
}

/* The threads of 128 bytes of columns share the rows of their runs. */
template <class Sum> DEVICE void prefetch_runs(const gpu_scan_args &args, uint64_t ticket)
{
    constexpr uint32_t SHARERS = 128 / sizeof(Sum);
    const run r = find_run<Sum>(args, ticket, own_column(args) / SHARERS * SHARERS);
    for (int i = (int)(thread_id() % SHARERS); i < r.count; i += SHARERS)
        prefetch(r.x + i * args.tiles.dims[args.axis].dim.x);
}

/* The Chain of a column. The slots of one node of every chain lie together. */
struct column_chain {
    const run &t;
    uint32_t sum_words, pitch;
};

DEVICE uint32_t words_apart(const column_chain &chain, uint32_t nodes)
{
    return nodes * chain.pitch;
}

DEVICE uint64_t *slot_of(const gpu_scan_chains &chains, const column_chain &chain, uint32_t level,
                         uint32_t node)
{
    return chains.slots +
           (words_apart(chain, chains.level_start[level] + node) + chain.t.chain * chain.sum_words);
}

/* Publishes a tile's total, unless it is the last of its chain. Its threads then share the levels,
 * to gather its carries. Those may come from this very warp, so the order of the two matters. */
template <class Sum>
DEVICE void link_column(const gpu_scan_args &args, const run &r, Sum total, Sum *carries)
{
    const column_chain chain = {r, sum_words<Sum>, args.chains.count * sum_words<Sum>};
    const uint32_t runs = GPU_THREADS >> args.column_bits;
    if (own_run(args) == runs - 1 && r.count > 0 && r.along + 1 < args.tiles.dims[args.axis].tiles)
        publish<true>(args.chains, chain, total);
    NO_UNROLL
    for (uint32_t level = own_run(args); level < args.chains.levels; level += runs)
        await_group<true, Sum>(args.chains, chain, level, 0,
                               carries + (size_t)level * SCAN_RADIX_BITS);
}

template <class Sum> DEVICE void scan_wide(const gpu_scan_args &args)
{
    constexpr int BITS = run_bits<Sum>;
    SHARED wide_memory<Sum> memory;
    const uint32_t number = own_run(args);
    run &r = memory.runs[thread_id()];
    Sum *tile_carries = memory.carries[own_column(args) % (1U << SCAN_WIDE_CHAIN_BITS)];
    uint64_t ticket = claim(args, 0);
    for (uint32_t iteration = 0;; iteration++) {
        if (thread_id() == CLAIMING_THREAD)
            memory.ticket = ticket;
        barrier();
        if (memory.ticket << args.column_bits >= args.tiles.count)
            return;
        r = find_run<Sum>(args, memory.ticket, own_column(args));
        Sum v[run_length<Sum>] = {};
        load_run(args, v, r);
        memory.totals[thread_id()] =
            scan_thread<BITS>(v, args.exclusive, BITS, r.along == 0 && number == 0);
        barrier();
        if (args.chains.levels) /* it pays only while a block waits for carries */
            prefetch_runs<Sum>(args, memory.ticket + args.lead);

        Sum totals[RADIX];
        UNROLL
        for (uint32_t i = 0; i < RADIX; i++) {
            const uint32_t thread = (i << args.column_bits) + own_column(args);
            totals[i] = thread < GPU_THREADS ? memory.totals[thread] : sum_identity<Sum>;
        }
        Sum carries[SCAN_RADIX_BITS];
        group_carries(totals, number, carries);
        if (args.chains.levels)
            link_column(args, r, pairwise<RADIX>(totals), tile_carries);
        UNROLL
        for (int bit = 0; bit < SCAN_RADIX_BITS; bit++)
            if (number >> bit & 1)
                add_to_all(v, run_length<Sum>, carries[bit]);
        barrier();
        ticket = claim(args, iteration + 1);
        finish<BITS>(v, args, tile_carries, r.along);
        store_run(args, v, r);
    }
}

KERNEL(scan_wide_F32, gpu_scan_args, 2) { scan_wide<float>(args); }
KERNEL(scan_wide_F64, gpu_scan_args, 2) { scan_wide<double>(args); }
KERNEL(scan_wide_U32, gpu_scan_args, 2) { scan_wide<uint32_t>(args); }
KERNEL(scan_wide_U64, gpu_scan_args, 2) { scan_wide<uint64_t>(args); }
