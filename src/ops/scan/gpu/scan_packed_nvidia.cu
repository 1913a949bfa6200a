/* Cumsum of 16-bit floats, and of a few columns of float32, that lie side by side.
 *
 * A tile stays in shared memory as it lies in the tensor, whatever the number of columns. It is
 * made of segments, each a stretch of memory: part of a line with all of its columns, several short
 * lines, or the rows of a strip of columns. In shared memory, the tile is cut into runs of 32 or 64
 * positions. A thread takes a piece of a run at a time: one column, or two of 16 bits.
 *
 * A block goes over the pieces twice. First it adds up each, and builds a tree of nodes on those
 * totals. Node r - 1 is the total of as many runs before run r as the lowest set bit of r says. The
 * root goes to the tile's chain. Then it scans each piece, and adds the nodes and the chain's
 * carries. While one block waits for those, the multiprocessor's others work. If that is not
 * enough, a block defers each tile's second pass until it has published the next tile's root.
 *
 * No wait is endless. Running blocks claim the tiles in order, and wait only for the roots of
 * earlier ones. Between a claim and its root, a block waits for no other block. */
#include "gpu/kernels/dense_move.h"
#include "ops/scan/gpu/chain.h"
#include "ops/scan/gpu/packed_piece.h"

/* A block keeps its last three tiles in a ring, and then the one to prefetch. */
enum { RING = 3, AHEAD = RING };
static_assert((AHEAD + 1) * sizeof(packed_tile) <= SCAN_PACKED_HEAD_BYTES, "they lie in the head");

DEVICE packed_tile &tile_at(uint32_t slot)
{
    return *(packed_tile *)launch_shared(slot * sizeof(packed_tile));
}

/* Gives thread 0 the block's next ticket. With an address that it knew to be the same in all lanes,
 * the compiler would wait for the answer at once, to share it out. */
DEVICE uint32_t claim(const gpu_packed_args &args)
{
    return args.ticket && thread_id() == 0
               ? (uint32_t)atomic_add(args.ticket + opaque((int)thread_id()), 1)
               : 0;
}

DEVICE void find_tiles(const gpu_packed_args &args, uint32_t round, uint32_t ticket)
{
    if (thread_id() >= 32)
        return;
    const uint32_t number =
        args.ticket ? ticket | shuffled(ticket, 1) : block_id() + round * args.blocks;
    if (thread_id() < 2) {
        packed_tile t = find_packed_tile(args, number + thread_id() * args.lead);
        t.buffer = (round & args.defers) * args.buffer_bytes;
        tile_at(thread_id() ? (uint32_t)AHEAD : round % RING) = t;
    }
}

DEVICE float *node_of(const gpu_packed_args &args, const packed_tile &t, uint32_t run,
                      uint32_t column)
{
    return (float *)launch_shared(t.buffer + args.nodes + run * args.node_pitch + 4 * column);
}

DEVICE float *carries_of(const gpu_packed_args &args, uint32_t column)
{
    return (float *)launch_shared(args.carries + column * args.carries_pitch);
}

/* The Chain of a tile's column. Without columns, `column` is the lane. */
struct packed_chain {
    const packed_tile &t;
    uint32_t columns, column;
};

DEVICE uint32_t words_apart(const packed_chain &chain, uint32_t nodes)
{
    return nodes * chain.columns;
}

DEVICE uint64_t *slot_of(const gpu_scan_chains &chains, const packed_chain &chain, uint32_t level,
                         uint32_t node)
{
    const uint64_t index = (uint64_t)chain.t.chain * chains.level_start[chains.levels] +
                           chains.level_start[level] + node;
    return chains.slots + (index * chain.columns + chain.column);
}

/* Turns the runs' totals into nodes, and publishes the root. A lane takes 8 runs of a column. */
template <bool COLUMNS> DEVICE void build_tree(const gpu_packed_args &args, const packed_tile &t)
{
    const uint32_t members = v_min_u32(args.runs, RADIX);
    NO_UNROLL
    for (uint32_t i = thread_id(); (i & ~31U) >> args.group_bits < args.columns;
         i += args.threads) {
        const uint32_t column = i >> args.group_bits;
        const uint32_t group = i - (column << args.group_bits);
        const uint32_t count = column < args.columns ? members : 0;
        float *const nodes = node_of(args, t, group * RADIX, count ? column : 0);
        const size_t apart = args.node_pitch / 4;
        float v[RADIX];
        UNROLL
        for (uint32_t k = 0; k < RADIX; k++)
            v[k] = k < count ? nodes[k * apart] : sum_identity<float>;
        UNROLL
        for (uint32_t k = 1; k < RADIX; k += 2) {
            UNROLL
            for (uint32_t half = 1; k & half; half *= 2)
                v[k] += v[k - half];
        }
        float total = v[RADIX - 1];
        UNROLL
        for (uint32_t bit = 0; bit < 5; bit++) {
            if (bit < args.group_bits) {
                total += shuffled(total, 1U << bit);
                if (!(~group & ((2U << bit) - 1)))
                    v[RADIX - 1] = total;
            }
        }
        for (uint32_t bit = args.group_bits; !COLUMNS && bit < 5; bit++)
            total += shuffled(total, 1U << bit);
        if (t.along < args.chains.level_start[1] && (!COLUMNS || (count && !group)))
            publish<COLUMNS>(args.chains, packed_chain{t, args.columns, COLUMNS ? column : i},
                             total);
        UNROLL
        for (uint32_t k = 1; k < RADIX; k += 2)
            if (k < count)
                nodes[k * apart] = v[k];
    }
}

/* The last threads share the levels of the chain: the highest first, since those have been ready
 * the longest. */
template <bool COLUMNS>
DEVICE void gather_carries(const gpu_packed_args &args, const packed_tile &t)
{
    const uint32_t lanes = COLUMNS ? args.columns : 32;
    NO_UNROLL
    for (uint32_t i = (args.threads - 1 - thread_id()) ^ 31; i < lanes * args.chains.levels;
         i += args.threads) {
        const uint32_t turn = COLUMNS ? quotient(i, args.per_column) : i / 32;
        const uint32_t level = args.chains.levels - 1 - turn;
        const uint32_t lane = i - turn * lanes;
        await_group<COLUMNS, float>(args.chains, packed_chain{t, args.columns, lane}, level, 0,
                                    carries_of(args, COLUMNS ? lane : 0) +
                                        (size_t)radix_bits<COLUMNS> * level);
    }
}

/* A piece has LINES columns of values of SIZE bytes. In registers, one column follows the other. */
template <int SIZE, int LINES, bool COLUMNS> struct packed_scan {
    static constexpr int HELD_BITS = SIZE * LINES == 2 ? 6 : 5;
    static constexpr int HELD = 1 << HELD_BITS;
    using piece = packed_piece<SIZE * LINES, COLUMNS, LINES>;
    /* Whether registers allow a thread to hold a piece while it gathers carries. */
    static constexpr bool OVERLAPS = !COLUMNS || SIZE == 4;

    /* Where the halves of word i go. */
    static MEMBER int first_of(int i) { return LINES == 2 ? i : 2 * i; }
    static MEMBER int second_of(int i) { return LINES == 2 ? HELD + i : 2 * i + 1; }

    static MEMBER void widen(iso_dtype dtype, const uint32_t *words, float *v)
    {
        UNROLL
        for (int i = 0; i < piece::LOADED; i++) {
            if constexpr (SIZE == 4) {
                v[i] = v_float(words[i]);
            } else if constexpr (piece::LOADED > PIECE_WORDS) {
                v[i] = half_first(dtype, words[i]);
            } else {
                v[first_of(i)] = half_first(dtype, words[i]);
                v[second_of(i)] = half_second(dtype, words[i]);
            }
        }
    }

    /* A NaN needs a value or a total that is not finite, and later sums of its line have them all.
     * A line has a vector at least. */
    static MEMBER bool may_have_nans(const gpu_packed_args &args, const float *v)
    {
        float last = LINES == 2 ? v[HELD - 1] + v[LINES * HELD - 1] : v[HELD - 1];
        if (args.axis_bits < HELD_BITS) {
            constexpr int LEAST = VECTOR / SIZE / LINES;
            UNROLL
            for (int i = LEAST - 1; i < LINES * HELD - 1; i += LEAST)
                last += v[i];
        }
        return v_not_finite(last);
    }

    /* NaNs are mended in place, since half_pack_canonical would take too many registers. */
    static MEMBER void narrow(const gpu_packed_args &args, float *v, uint32_t *words)
    {
        const bool has_nans = may_have_nans(args, v);
        if (has_nans) {
            UNROLL
            for (int i = 0; i < LINES * HELD; i++)
                v[i] = v_canonical(v[i]);
        }
        with_known<SIZE>(args.dtype, [&](iso_dtype dtype) {
            UNROLL
            for (int i = 0; i < PIECE_WORDS; i++) {
                if constexpr (SIZE == 4)
                    words[i] = v_bits(v[i]);
                else
                    words[i] = half_pack(dtype, v[first_of(i)], v[second_of(i)]);
            }
        });
        if (SIZE == 2 && has_nans) {
            /* The card packs a NaN as 0x7fff, which alone carries into the sign when 1 is added. */
            const uint32_t excess = args.dtype == ISO_F16 ? 0x1ff : 0x3f;
            UNROLL
            for (int i = 0; i < PIECE_WORDS; i++)
                words[i] -= (((words[i] & 0x7fff7fff) + 0x10001) >> 15 & 0x10001) * excess;
        }
    }

    /* Later runs have more to add, so every other turn goes backwards. */
    static MEMBER piece find_piece(const gpu_packed_args &args, const packed_tile &t, uint32_t turn)
    {
        const uint32_t i =
            turn * args.threads + (turn % 2 ? args.threads - 1 - thread_id() : thread_id());
        const uint32_t run = COLUMNS && args.pieces > 1 ? quotient(i, args.per_piece) : i;
        const uint32_t mask = (1U << args.run_bits) - 1;
        return {args,
                run_at(args, t, args.mirrored ? run ^ mask : run),
                args.shifts ? t.shift : 0,
                COLUMNS ? i - run * args.pieces : 0,
                run,
                run < args.runs && (run & mask) < t.runs};
    }

    static MEMBER void add_up(const gpu_packed_args &args, const packed_tile &t, const piece &p)
    {
        uint32_t words[piece::LOADED];
        p.template load<false>(words);
        with_known<SIZE>(args.dtype, [&](iso_dtype dtype) {
            float v[LINES * HELD];
            widen(dtype, words, v);
            UNROLL
            for (size_t k = 0; k < LINES; k++)
                node_of(args, t, p.run_number, p.number * LINES)[k] = pairwise<HELD>(v + k * HELD);
        });
    }

    /* Adds find(bits), then clears the lowest bit, until none is left. Each load has the additions
     * before it to hide behind. */
    template <class Find> static MEMBER void add_carries(float *v, uint32_t bits, Find find)
    {
        if (!bits)
            return;
        pack<float, LINES> next = find(bits);
        NO_UNROLL
        do {
            const pack<float, LINES> carry = next;
            const uint32_t rest = bits & (bits - 1);
            next = find(rest ? rest : bits);
            bits = rest;
            UNROLL
            for (size_t k = 0; k < LINES; k++)
                add_to_all(v + k * HELD, HELD, carry.v[k]);
        } while (bits);
    }

    static MEMBER void scan_within_tile(const gpu_packed_args &args, const packed_tile &t,
                                        const piece &p, float *v)
    {
        uint32_t words[piece::LOADED];
        p.template load<true>(words);
        with_known<SIZE>(args.dtype, [&](iso_dtype dtype) { widen(dtype, words, v); });
        const uint32_t in_line = p.run_number & ((1U << args.run_bits) - 1);
        UNROLL
        for (size_t k = 0; k < LINES; k++)
            scan_thread<HELD_BITS>(v + k * HELD, args.exclusive, args.axis_bits,
                                   !(t.along | in_line));
        const char *nodes =
            (const char *)node_of(args, t, p.run_number - in_line, p.number * LINES) -
            args.node_pitch;
        add_carries(v, in_line, [&](uint32_t bits) {
            return *(const pack<float, LINES> *)(nodes + (size_t)(bits * args.node_pitch));
        });
    }

    static MEMBER void finish(const gpu_packed_args &args, const packed_tile &t, const piece &p,
                              float *v)
    {
        const float *carries = carries_of(args, p.number * LINES);
        add_carries(v, t.along, [&](uint32_t bits) {
            pack<float, LINES> carry;
            UNROLL
            for (uint32_t k = 0; k < LINES; k++)
                carry.v[k] = carries[k * (args.carries_pitch / 4) + count_trailing_zeros(bits)];
            return carry;
        });
        uint32_t words[PIECE_WORDS];
        narrow(args, v, words);
        p.store(words);
    }

    static MEMBER void first_pass(const gpu_packed_args &args, const packed_tile &t)
    {
        NO_UNROLL
        for (uint32_t turn = 0; turn < args.turns; turn++)
            if (const piece p = find_piece(args, t, turn); p.exists)
                add_up(args, t, p);
        barrier();
        if (t.segments)
            build_tree<COLUMNS>(args, t);
    }

    /* If it gathers, the carries have until the first pieces are scanned to arrive. */
    static MEMBER void second_pass(const gpu_packed_args &args, const packed_tile &t, bool gathers)
    {
        NO_UNROLL
        for (uint32_t turn = 0; turn < args.turns; turn++) {
            const piece p = find_piece(args, t, turn);
            if (!OVERLAPS && !p.exists)
                continue;
            float v[LINES * HELD];
            if (p.exists)
                scan_within_tile(args, t, p, v);
            else /* or the compiler would keep their registers through the first pass */
                __builtin_memset(v, 0, sizeof v);
            if (gathers && turn == 0) {
                gather_carries<COLUMNS>(args, t);
                barrier();
            }
            if (p.exists)
                finish(args, t, p, v);
        }
    }

    static MEMBER void scan(const gpu_packed_args &args)
    {
        const bool defers = SIZE * LINES == 4 && args.defers;
        const bool overlaps = OVERLAPS && !defers && args.chains.levels;
        if (thread_id() == 0)
            tile_at(RING - 1) = {}; /* the first round has no deferred tile */
        uint32_t ticket = claim(args);
        for (uint32_t round = 0;; round++) {
            find_tiles(args, round, ticket);
            barrier();
            const packed_tile &fetched = tile_at(round % RING);
            const packed_tile &t = defers ? tile_at((round + RING - 1) % RING) : fetched;
            if (!fetched.segments && !t.segments)
                return;
            move_packed<false>(args, fetched);
            prefetch_packed(args, tile_at(AHEAD));
            fetch_wait();
            barrier();
            if (args.shifts && fetched.shift)
                mend_seams<false>(args, fetched);
            if (args.run_bits) {
                first_pass(args, fetched);
                if (!overlaps)
                    gather_carries<COLUMNS>(args, t);
                barrier();
            }
            second_pass(args, t, overlaps);
            barrier();
            ticket = claim(args);
            if (args.shifts && t.shift)
                mend_seams<true>(args, t);
            move_packed<true>(args, t);
        }
    }
};

KERNEL(scan_packed_rows_16, gpu_packed_args, SCAN_PACKED_RESIDENT)
{
    packed_scan<2, 1, false>::scan(args);
}
KERNEL(scan_packed_columns_16, gpu_packed_args, SCAN_PACKED_RESIDENT)
{
    packed_scan<2, 1, true>::scan(args);
}
KERNEL(scan_packed_pairs, gpu_packed_args, SCAN_PACKED_RESIDENT)
{
    packed_scan<2, 2, true>::scan(args);
}
KERNEL(scan_packed_columns_32, gpu_packed_args, SCAN_PACKED_RESIDENT)
{
    packed_scan<4, 1, true>::scan(args);
}
