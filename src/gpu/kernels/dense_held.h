/* The Rows engine's kernel for rows that it holds in registers, where instructions set the pace.
 *
 * A team of 2 to 32 lanes takes a row, or a warp takes a piece of one. That has up to four chunks,
 * and a lane holds eight values of each. Those are one vector of 16-bit floats, or two of float32.
 *
 * A SHIFTED piece starts `lead` values into a vector. Lanes still take aligned vectors, so the
 * piece's last values lie in one vector more. They fill the spare places of the first one. */
#pragma once

#include "gpu/kernels/dense_blocks.h"
#include "gpu/kernels/dense_move.h"

/* The eight terms of a vector, where the blocks of the pairwise sum start `lead` terms into it.
 * A lane adds up the block that starts in its vector. That has the last term, and then a part of
 * each size: 1, 2 and 4. If `lead` has that bit, the part is a head of the next vector. */
template <class Totals> struct shifted_terms {
    Totals last, heads[3], tails[3];

    /* A maximum may take its terms in any order, so it is never shifted. */
    MEMBER static Totals choose(bool is_shifted, Totals shifted, Totals plain)
    {
        return Totals::each([&](int i, iso_row_total kind) {
            return either(kind == ROW_SUM && is_shifted, shifted.v[i], plain.v[i]);
        });
    }

    MEMBER static shifted_terms of(const Totals *terms, int lead)
    {
        Totals pairs[3];
        UNROLL
        for (size_t i = 0; i < 3; i++)
            pairs[i] = terms[2 * i + 1] + choose(lead & 1, terms[2 * i + 2], terms[2 * i]);
        const Totals four = pairs[1] + choose(lead & 2, pairs[2], pairs[0]);
        return {terms[7], {terms[0], pairs[0], four}, {terms[6], pairs[2], four}};
    }

    /* The last lane's next vector is the first lane's in the next chunk. */
    MEMBER Totals total(const shifted_terms &next_chunk, int lead) const
    {
        Totals sum = last;
        UNROLL
        for (int bit = 0; bit < 3; bit++) {
            const uint32_t step = lead >> bit & 1;
            const Totals head = choose(!lane_id(), next_chunk.heads[bit], heads[bit]);
            const Totals part = choose(step, head, tails[bit]);
            const uint32_t mask = lane_id() ^ (lane_id() + step) % 32;
            sum = sum + Totals::each([&](int i, iso_row_total kind) {
                      return kind == ROW_SUM ? shuffled(part.v[i], mask) : part.v[i];
                  });
        }
        return sum;
    }
};

/* Its values have SIZE bytes. */
template <class Operator, int SIZE, bool SHIFTED> struct dense_held_worker : row_traits<Operator> {
    using traits = row_traits<Operator>;
    using traits::INPUTS, traits::PASSES, traits::MAPS, traits::each_extra;
    using Sum = typename Operator::Sum;
    using stored = pack<Sum, ROW_TOTALS>;
    static constexpr int CHUNKS = GPU_DENSE_RUN / 8, PIECE = GPU_DENSE_PIECE;
    static constexpr int WARPS = GPU_THREADS / 32, WIDTH = 16 / SIZE, VECTORS = 8 / WIDTH;
    static constexpr bool LONG = SIZE == 4 || SHIFTED; /* a row takes warps, and may take blocks */
    using packed = dense_values<SIZE, 8>;

    struct memory {
        bytes16 ends[SHIFTED ? WARPS : 1][INPUTS][2]; /* a piece's vectors that are not whole */
        stored warp_totals[PASSES][WARPS];
        dense_blocks<Sum, PASSES> blocks;
    };

    const gpu_dense_args &args;
    memory &shared;
    uint32_t member = 0; /* the warp's number among those of its row */
    uint32_t row = 0, segment = 0;
    int first = 0;  /* in the row, of the team's first value */
    int length = 0; /* of the row, from there on */
    int lead = 0;
    int own = 0;  /* from the team's first value to the lane's first vector */
    int left = 0; /* of the row, from there on */
    packed raw[INPUTS][CHUNKS] = {};
    Sum values[INPUTS][CHUNKS][8] = {};
    Sum stats[ROW_STATS] = {};

    MEMBER dense_held_worker(const gpu_dense_args &given, memory &room) : args(given), shared(room)
    {
    }

    MEMBER const Sum *parameters() const { return (const Sum *)args.parameters; }
    MEMBER iso_dtype dtype() const { return args.operands[1].dtype; }
    MEMBER uint32_t team_bits() const { return LONG ? 5 : args.team_bits; }
    MEMBER int apart(int c, int v = 0) const { return (c * 8 + v * WIDTH) << team_bits(); }

    /* From the team's first value. */
    MEMBER int place(int c, int i) const
    {
        return SHIFTED && !c ? (own + i) & (PIECE - 1) : own + apart(c, i / WIDTH) + i % WIDTH;
    }

    MEMBER char *row_start(int k) const
    {
        return in_global(args.operands[k].data) + row * args.operands[k].pitch;
    }

    /* The lane's first vector, in a row that starts here. */
    MEMBER char *own_vector(char *start) const
    {
        return opaque(start + (int64_t)SIZE * (first + own));
    }

    MEMBER bytes16 *vector(char *start, int c, int v) const
    {
        return (bytes16 *)(start + (size_t)(SIZE * (uint32_t)apart(c, v)));
    }

    MEMBER bool is_first(int c) const { return SHIFTED && !c && !lane_id(); }
    MEMBER bool is_whole(int c, int v = 0) const
    {
        return apart(c, v) + 7 * SHIFTED < left && !is_first(c);
    }

    /* Where the lane's vector passes through shared memory, if it does. */
    MEMBER bool is_end(int c) const { return is_first(c) || (!is_whole(c) && apart(c) < left); }
    MEMBER bytes16 *ends(int input) const { return shared.ends[thread_id() / 32][input]; }

    /* Sixteen lanes each call move(in shared memory, in global memory) for a value of the ends. */
    template <class Move> MEMBER void move_ends(int k, Move move) const
    {
        const int last = (length + lead) & -8;
        const int i = (int)lane_id() % 8 - lead;
        const int at = lane_id() < 8 ? i & (PIECE - 1) : last + i;
        if (at < length && (lane_id() < 8 || (lane_id() < 16 && last > 0 && last < PIECE)))
            move((uint16_t *)ends(k > 1) + lane_id(), (uint16_t *)row_start(k) + first + at);
    }

    /* Spare teams take the last row, and find it empty. */
    MEMBER void locate()
    {
        const uint32_t team = LONG ? warp_number() : thread_id() >> team_bits();
        member = args.warps > 1 ? warp_number() : 0;
        uint32_t wanted = (args.first + block_id()) * args.block_rows + team - member;
        if (LONG && args.sharing) {
            const uint32_t number = shared.blocks.open(args, wanted);
            wanted = number / args.segments;
            segment = number - wanted * args.segments;
        }
        row = v_min(wanted, args.rows - 1);
        first = (int)(segment * args.warps + member) * PIECE;
        length = SHIFTED && wanted != row ? 0 : (int)args.row_length - first;
        lead = SHIFTED ? (int)((uintptr_t)row_start(1) / 2 % 8) : 0;
        own = (int)(thread_id() - (team << team_bits())) * WIDTH - lead;
        left = wanted == row ? length - own : 0;
    }

    /* Widens the chunks from `begin` up to `end`. Each dtype gets its own copy of then(). */
    template <class Then> MEMBER void widen(int begin, int end, Then then)
    {
        with_known<SIZE>(dtype(), [&](iso_dtype known) {
            UNROLL
            for (int i = begin * INPUTS; i < end * INPUTS; i++)
                raw[i % INPUTS][i / INPUTS].widen(known, values[i % INPUTS][i / INPUTS]);
            then();
        });
    }

    /* Memory is slow to serve 32 bytes at a time. So two teams of two lanes load each of their rows
     * together, and then trade. */
    MEMBER void load_in_pairs(int k)
    {
        const bool is_second = lane_id() & 2;
        const gpu_dense_operand &x = args.operands[1 + k];
        const uint32_t even = ((args.first + block_id()) * args.block_rows + thread_id() / 2) & ~1U;
        const int at = (int)lane_id() % 4 * 8;
        bytes16 found[2][2] = {};
        UNROLL
        for (int r = 0; r < 2; r++) {
            const char *from = opaque(x.data + v_min(even + r, args.rows - 1) * x.pitch + 2L * at);
            UNROLL
            for (int half = 0; half < 2; half++)
                if (at + 32 * half < length)
                    found[half][r] = load_global((const bytes16 *)from + 4L * half);
        }
        UNROLL
        for (int c = 0; c < CHUNKS; c += 2) {
            UNROLL
            for (int i = 0; i < 4; i++) {
                const uint32_t a = found[c / 2][0].v[i];
                const uint32_t b = found[c / 2][1].v[i];
                const uint32_t got = shuffled(is_second ? a : b, 2);
                raw[k][c].words[i] = is_second ? got : a;
                raw[k][c + 1].words[i] = is_second ? b : got;
            }
        }
    }

    MEMBER void load()
    {
        UNROLL
        for (int k = 0; k < INPUTS; k++) {
            const int ahead = (GPU_DENSE_RUN / WIDTH - 1) * (own + lead) + lead;
            if (MAPS && (INPUTS == 1 || SHIFTED) && row < args.ahead_rows && ahead < left)
                prefetch(own_vector(row_start(1 + k)) + args.ahead_bytes + (int64_t)SIZE * ahead);
        }
        if (team_bits() == 1) {
            UNROLL
            for (int k = 0; k < INPUTS; k++)
                load_in_pairs(k);
        } else {
            UNROLL
            for (int k = 0; k < INPUTS; k++) {
                char *x = own_vector(row_start(1 + k));
                UNROLL
                for (int i = 0; i < CHUNKS * VECTORS; i++)
                    if (is_whole(i / VECTORS, i % VECTORS))
                        raw[k][i / VECTORS].set_vector(
                            i % VECTORS, load_global(vector(x, i / VECTORS, i % VECTORS)));
            }
        }
        traits::start_stats(stats,
                            [&](int k) { return load_value<Sum>(row_start(k), args.operands[k]); });
        if constexpr (SHIFTED) {
            UNROLL
            for (int k = 1; k <= INPUTS; k++)
                move_ends(k, [](uint16_t *to, const uint16_t *from) { *to = *from; });
            warp_barrier();
            UNROLL
            for (int i = 0; i < INPUTS * CHUNKS; i++)
                if (is_end(i % CHUNKS))
                    raw[i / CHUNKS][i % CHUNKS].set_vector(
                        0, ends(i / CHUNKS)[lane_id() || i % CHUNKS]);
        }
        if (PASSES > 1)
            widen(0, CHUNKS, [] {});
    }

    /* Calls visit(i, its terms) for the lane's values in a chunk. With a single pass, the caller
     * widens only that chunk, and the map repeats the pass for its changes to x. */
    template <int PASS, class Visit> MEMBER void each_term(int c, Visit visit)
    {
        Sum weights[ROW_EXTRAS][8] = {};
        if (traits::WEIGHTED_PASSES >> PASS & 1) {
            packed found[ROW_EXTRAS];
            each_extra(ROW_WEIGHTS, [&](int e, int k) {
                found[e].fill(absent_weights(e, SIZE, dtype()));
                char *from = own_vector(args.operands[k].data);
                UNROLL
                for (int v = 0; v < VECTORS; v++)
                    if (args.operands[k].size && is_whole(c, v))
                        found[e].set_vector(v, *vector(from, c, v));
            });
            with_known<SIZE>(dtype(), [&](iso_dtype known) {
                each_extra(ROW_WEIGHTS, [&](int e, int) { found[e].widen(known, weights[e]); });
            });
        }
        UNROLL
        for (int i = 0; i < 8; i++) {
            Sum x[] = {values[0][c][i], values[INPUTS - 1][c][i], weights[0][i], weights[1][i]};
            Sum terms[ROW_TOTALS] = {};
            UNROLL
            for (int pass = PASS * (PASSES > 1); pass <= PASS; pass++)
                Operator::terms(pass, terms, x, stats, first + place(c, i), parameters());
            UNROLL
            for (int k = 0; k < INPUTS; k++)
                values[k][c][i] = x[k];
            visit(i, terms);
        }
    }

    template <int PASS, class Totals> MEMBER void find_terms(int c, Totals *found)
    {
        const auto find = [&] {
            each_term<PASS>(c,
                            [&](int i, const Sum *terms) { found[i] = Totals::of_terms(terms); });
        };
        PASSES == 1 ? widen(c, c + 1, find) : find();
    }

    template <int PASS, class Totals> MEMBER void total_aligned(Totals *chunks)
    {
        UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            if (c && apart(c) >= length)
                continue;
            Totals found[8];
            find_terms<PASS>(c, found);
            chunks[c] = pairwise<WIDTH>(found).unless(!is_whole(c));
            if constexpr (VECTORS == 2)
                chunks[c] =
                    traded(chunks[c], pairwise<WIDTH>(found + WIDTH).unless(!is_whole(c, 1)), 1);
        }
    }

    template <int PASS, class Totals> MEMBER void total_shifted(Totals *chunks)
    {
        shifted_terms<Totals> parts[CHUNKS];
        UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            Totals found[8];
            find_terms<PASS>(c, found);
            parts[c] = shifted_terms<Totals>::of(found, lead);
            if (v_rare(length < PIECE)) {
                const int end = opaque(length);
                UNROLL
                for (int i = 0; i < 8; i++)
                    found[i] = found[i].unless(place(c, i) >= end);
                parts[c] = shifted_terms<Totals>::of(found, lead);
            }
            if (c)
                chunks[c - 1] = parts[c - 1].total(parts[c], lead);
        }
        chunks[CHUNKS - 1] = parts[CHUNKS - 1].total(parts[0], lead);
    }

    /* Of two lanes, the first gets the total of both their `a`, and the second of their `b`. */
    template <class Totals> MEMBER static Totals traded(Totals a, Totals b, uint32_t bit)
    {
        const bool is_second = thread_id() & bit;
        const auto pick = [&](Totals mine, Totals other) {
            return Totals::each(
                [&](int i, iso_row_total) { return either(is_second, other.v[i], mine.v[i]); });
        };
        return pick(a, b) + shuffled_totals(pick(b, a), bit);
    }

    /* Four neighbouring lanes trade, so that each goes on with one chunk. */
    template <int PASS, class Totals> MEMBER Totals totals_of_row()
    {
        Totals chunks[CHUNKS];
        UNROLL
        for (Totals &chunk : chunks)
            chunk = Totals::identity();
        if constexpr (!SHIFTED)
            total_aligned<PASS>(chunks);
        else if (length > 0)
            total_shifted<PASS>(chunks);
        if (team_bits() == 1) {
            UNROLL
            for (Totals &chunk : chunks)
                chunk = chunk.across_lanes(1);
            return pairwise<CHUNKS>(chunks);
        }
        Totals totals = PASS == 0 && starts_with_maximum<Operator>
                            ? pairwise<CHUNKS>(chunks)
                            : traded(traded(chunks[0], chunks[1], VECTORS),
                                     traded(chunks[2], chunks[3], VECTORS), 2 * VECTORS);
        totals = team_bits() == 5 ? totals.across_lanes(32 - 4 * VECTORS)
                                  : totals.across_any_lanes(4, 1U << team_bits());
        totals = across_warps(totals.across_lanes(4 * VECTORS - 1), shared.warp_totals[PASS],
                              member, args.warps);
        return LONG && args.sharing ? shared.blocks.across(args, PASS, row, segment, totals)
                                    : totals;
    }

    template <int PASS> MEMBER void run_passes(stored found)
    {
        if (!traits::MAY_SKIP || PASS != 1 || !all_in_warp(stats[0] == 1))
            found = totals_of_row<PASS, typename traits::template totals_in<PASS>>().to_store();
        Operator::finish(PASS, stats, found.v, parameters());
        if constexpr (PASS + 1 < PASSES)
            run_passes<PASS + 1>(found);
    }

    MEMBER void map()
    {
        char *y = own_vector(row_start(0));
        UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            if (apart(c) >= left)
                break;
            if (PASSES == 1)
                widen(c, c + 1, [] {});
            float results[8];
            each_term<PASSES>(c, [&](int i, const Sum *terms) { results[i] = *terms; });
            bytes16 vectors[VECTORS];
            narrow<SIZE>(dtype(), results, vectors);
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                if (is_whole(c, v))
                    store_global(vector(y, c, v), vectors[v]);
            if (SHIFTED && !is_whole(c))
                ends(0)[!is_first(c)] = *vectors;
        }
        if constexpr (SHIFTED) {
            warp_barrier();
            move_ends(0, [](const uint16_t *from, uint16_t *to) { *to = *from; });
        }
    }

    MEMBER void run()
    {
        locate();
        load();
        run_passes<0>({});
        if (!first && own <= 0 && left > 0)
            store_stats<Operator>(args, stats, [&](int k) { return row_start(k); });
        if constexpr (MAPS)
            map();
    }
};
