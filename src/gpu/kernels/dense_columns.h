/* The Rows engine's kernel for columns that lie side by side, on lanes of 32 bits.
 *
 * A thread takes a span of a group of four columns. A block has some groups across, and its other
 * threads follow each other down them. Each pass reads the values again, from a cache if the
 * columns are short. If one block does not reach their end, it leaves its totals as partials. */
#pragma once

#include "gpu/kernels/dense_move.h"

/* MOST is the greatest count of totals in any of the operator's passes. */
template <class Totals, int MOST> struct alignas(16) four_totals {
    Totals v[4];

    template <class Make> MEMBER static four_totals each(Make make)
    {
        return {{make(0), make(1), make(2), make(3)}};
    }

    MEMBER four_totals operator+(const four_totals &other) const
    {
        return each([&](int i) { return v[i] + other.v[i]; });
    }

    /* A thread has a place in shared memory at each level. That is the same in all passes, since
     * there may be no barrier between them. */
    MEMBER static four_totals &room(uint32_t level, uint32_t thread)
    {
        return ((four_totals *)launch_shared(
            0))[(level * GPU_THREADS + thread) * size_t{MOST / Totals::COUNT}];
    }

    /* Among the threads whose numbers differ only in the bits from `bit` up. Only the first warp
     * gets the result, unless it is `for_all`. */
    MEMBER four_totals across_block(uint32_t bit, bool for_all) const
    {
        four_totals totals = *this;
        NO_UNROLL
        for (; bit < 32; bit *= 2)
            totals = totals + each([&](int i) { return shuffled_totals(totals.v[i], bit); });
        if (bit == GPU_THREADS)
            return totals;
        room(0, thread_id()) = totals;
        barrier();
        if (for_all || thread_id() < bit) {
            const auto two = [&](uint32_t first) { return room(0, first) + room(0, first + bit); };
            const uint32_t first = thread_id() & (bit - 1);
            totals = two(first);
            if (bit < GPU_THREADS / 2)
                totals = totals + two(first + 2 * bit);
            if (bit < GPU_THREADS / 4)
                totals = totals + (two(first + 4 * bit) + two(first + 6 * bit));
        }
        if (for_all)
            barrier();
        return totals;
    }
};

/* Of the first `count` of COUNT totals. There is at least one. */
template <int COUNT, class Totals> DEVICE Totals pairwise_up_to(const Totals *found, int count)
{
    if constexpr (COUNT == 1) {
        return *found;
    } else {
        const Totals first = pairwise_up_to<COUNT / 2>(found, count);
        const Totals all = first + pairwise_up_to<COUNT / 2>(found + COUNT / 2, count - COUNT / 2);
        return Totals::each(
            [&](int i, iso_row_total) { return either(count > COUNT / 2, all.v[i], first.v[i]); });
    }
}

template <class Operator> struct dense_column_worker : row_traits<Operator> {
    using traits = row_traits<Operator>;
    using traits::INPUTS, traits::PASSES, traits::MAPS;
    using Sum = typename Operator::Sum;
    using stored = pack<Sum, ROW_TOTALS>;
    template <int PASS> using totals_in = typename traits::template totals_in<PASS>;
    static_assert(PASSES <= 2, "dense.c sizes shared memory by the first two");
    static constexpr int MOST_TOTALS = 1 + (totals_in<0>::COUNT + totals_in<PASSES - 1>::COUNT > 2);
    template <int PASS> using four_in = four_totals<totals_in<PASS>, MOST_TOTALS>;
    static constexpr int BATCH = GPU_DENSE_BATCH(INPUTS, MAPS, traits::EXTRA_0);
    static constexpr size_t APART = GPU_DENSE_APART(MAPS);
    using batch = Sum[INPUTS][4 * BATCH];

    struct memory {
    };

    const gpu_dense_args &args;
    uint32_t segment = 0, line = 0;
    uint32_t column = 0;           /* the thread's first, in its line */
    int columns = 0;               /* of its four, that exist */
    int64_t start = 0;             /* of its span */
    int count = 0;                 /* of the places there */
    int done = 0;                  /* of those, in this pass */
    char *firsts[1 + INPUTS] = {}; /* where y and the inputs have its first value */
    Sum stats[4][ROW_STATS] = {};

    MEMBER dense_column_worker(const gpu_dense_args &given, memory & /*unused*/) : args(given) {}

    MEMBER const Sum *parameters() const { return (const Sum *)args.parameters; }
    MEMBER bool is_aligned() const { return args.operands[1].is_aligned; }
    MEMBER bool leads() const { return !(thread_id() >> args.team_bits); }

    MEMBER uint32_t column_of(int i) const { return column + i * (is_aligned() ? 1 : APART); }
    MEMBER uint32_t number_of(int i) const { return line * args.line_length + column_of(i); }

    MEMBER char *line_start(int k) const
    {
        return in_global(args.operands[k].data) + line * args.line_pitches[k];
    }

    /* In an operand that has one value for each column. */
    MEMBER char *own_value(int k, int i) const
    {
        return line_start(k) + column_of(i) * args.operands[k].pitch;
    }

    MEMBER void locate()
    {
        const uint32_t item = args.first + block_id();
        const uint32_t bands = ((args.groups - 1) >> args.team_bits) + 1;
        segment = item / bands;
        const uint32_t down = thread_id() >> args.team_bits;
        const uint32_t group = ((item - segment * bands - down) << args.team_bits) + thread_id();
        line = group / args.line_groups;
        const uint32_t own = group - line * args.line_groups;
        column = is_aligned() ? 4 * own : own / APART * 4 * APART + own % APART;
        columns = group >= args.groups ? 0
                  : is_aligned()
                      ? 4
                      : within((int)((args.line_length - column + APART - 1) / APART), 4);
        const uint32_t full = args.span * GPU_THREADS >> args.team_bits;
        const uint32_t length = segment + 1 < args.segments ? full : args.last_length;
        start = (int64_t)((uint64_t)segment * full + (uint64_t)down * args.span);
        count = columns ? within((int)(length - down * args.span), (int)args.span) : 0;
        UNROLL
        for (int k = !MAPS; k <= INPUTS; k++)
            firsts[k] = opaque(line_start(k) + start * args.operands[k].pitch +
                               (size_t)column * args.operands[k].size);
    }

    /* Calls visit(g, its address, whether it exists) for each place g of the next batch. The last
     * place stands in for absent ones. */
    template <class Visit> MEMBER void each_place(int k, Visit visit) const
    {
        const auto pitch = (uint32_t)args.operands[k].pitch;
        UNROLL
        for (int g = 0; g < BATCH; g++)
            visit(g,
                  in_global(firsts[k]) +
                      v_mul_wide(v_min((uint32_t)(done + g), (uint32_t)count - 1), pitch),
                  g < count - done);
    }

    template <int SIZE> MEMBER void load_aligned(batch &values) const
    {
        dense_values<SIZE, 4 * BATCH> raw[INPUTS];
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            each_place(1 + k, [&](int g, const char *from, bool) {
                const auto found = *(const pack<uint32_t, SIZE> *)from;
                UNROLL
                for (int i = 0; i < SIZE; i++)
                    raw[k].words[g * SIZE + i] = found.v[i];
            });
        with_known<SIZE>(args.operands[1].dtype, [&](iso_dtype known) {
            UNROLL
            for (int k = 0; k < INPUTS; k++)
                raw[k].widen(known, values[k]);
        });
    }

    /* A column that is absent gives zeros. */
    template <int SIZE> MEMBER void load_unaligned(batch &values) const
    {
        uint32_t raw[INPUTS][4 * BATCH];
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            each_place(1 + k, [&](int g, const char *from, bool) {
                UNROLL
                for (int i = 0; i < 4; i++)
                    raw[k][4 * g + i] =
                        !i || i < columns ? ((const unsigned_of<SIZE> *)from)[i * APART] : 0;
            });
        with_known<SIZE>(args.operands[1].dtype, [&](iso_dtype known) {
            UNROLL
            for (int i = 0; i < INPUTS * 4 * BATCH; i++) {
                const uint32_t bits = raw[i % INPUTS][i / INPUTS];
                values[i % INPUTS][i / INPUTS] =
                    SIZE == 4 ? same_bits<Sum>(bits) : same_bits<Sum>(half_first(known, bits));
            }
        });
    }

    /* Calls visit(g, i, its terms) for each value of the next batch. The earlier passes are run
     * again for their changes to x. */
    template <int PASS, class Visit> MEMBER void each_term(Visit visit) const
    {
        using record = pack<Sum, ROW_RECORD>;
        record records[BATCH] = {};
        UNROLL
        for (int g = 0; g < BATCH; g++)
            if (traits::EXTRA_0 == ROW_RECORDS && g < count - done)
                records[g] = ((const record *)in_global(
                    args.operands[ROW_FIRST_EXTRA].data))[start + done + g];
        batch values;
        if (args.operands[1].size == 2)
            is_aligned() ? load_aligned<2>(values) : load_unaligned<2>(values);
        else
            is_aligned() ? load_aligned<4>(values) : load_unaligned<4>(values);
        UNROLL
        for (int g = 0; g < BATCH; g++) {
            const record &r = records[g];
            UNROLL
            for (int i = 0; i < 4; i++) {
                Sum own[] = {values[0][4 * g + i],
                             values[INPUTS - 1][4 * g + i],
                             r.v[0],
                             r.v[1],
                             r.v[2],
                             r.v[3]};
                Sum terms[ROW_TOTALS] = {};
                UNROLL
                for (int pass = 0; pass <= PASS; pass++)
                    Operator::terms(pass, terms, own, stats[i], (uint32_t)start + done + g,
                                    parameters());
                visit(g, i, terms);
            }
        }
    }

    template <int PASS> MEMBER four_in<PASS> totals_of_batch() const
    {
        using Totals = totals_in<PASS>;
        Totals found[4][BATCH];
        each_term<PASS>(
            [&](int g, int i, const Sum *terms) { found[i][g] = Totals::of_terms(terms); });
        return four_in<PASS>::each([&](int i) {
            if constexpr (traits::PICKS)
                return Operator::template pick<BATCH>(found[i], parameters());
            else
                return pairwise_up_to<BATCH>(found[i], count - done);
        });
    }

    /* For each bit that is set in the count of batches so far, a level has the totals of that many.
     */
    template <int PASS> MEMBER four_in<PASS> totals_of_span()
    {
        using Four = four_in<PASS>;
        Four totals = Four::each([](int) { return totals_in<PASS>::identity(); });
        NO_UNROLL
        for (; done < count; done += BATCH) {
            totals = totals_of_batch<PASS>();
            const bool is_last = done + BATCH >= count;
            uint32_t level = 0;
            NO_UNROLL
            for (uint32_t bits = (uint32_t)done / BATCH; is_last ? bits : bits % 2;
                 bits /= 2, level++)
                if (bits % 2)
                    totals = totals + Four::room(level, thread_id());
            if (!is_last)
                Four::room(level, thread_id()) = totals;
        }
        /* A maximum of nothing but NaN becomes the identity, as on a CPU. */
        return totals + Four::each([](int) { return totals_in<PASS>::identity(); });
    }

    /* Runs the passes from this one on. Gives false if a later launch has to go on. */
    template <int PASS> MEMBER bool run_passes(stored *found)
    {
        using Totals = totals_in<PASS>;
        if (PASS < PASSES - !MAPS && PASS < args.pass) {
            UNROLL
            for (int i = 0; i < 4; i++)
                if (i < columns)
                    found[i] =
                        ((const stored *)args.known)[(size_t)PASS * args.rows + number_of(i)];
        } else {
            bool skips = traits::MAY_SKIP && PASS == 1;
            UNROLL
            for (int i = 0; i < 4; i++)
                skips &= i >= columns || stats[i][0] == 1;
            done = skips ? count : 0;
            const auto totals = totals_of_span<PASS>().across_block(
                1U << args.team_bits, PASS + 1 < PASSES + MAPS && !args.sharing);
            UNROLL
            for (int i = 0; i < 4; i++) {
                found[i] = (skips ? Totals::from(found[i]) : totals.v[i]).to_store();
                if (args.sharing && !skips && leads() && i < columns)
                    ((stored *)args.scratch)[(size_t)segment * args.rows + number_of(i)] = found[i];
            }
            if (args.sharing)
                return false;
        }
        UNROLL
        for (int i = 0; i < 4; i++)
            Operator::finish(PASS, stats[i], found[i].v, parameters());
        if constexpr (PASS + 1 < PASSES)
            return run_passes<PASS + 1>(found);
        return true;
    }

    template <int SIZE> MEMBER void store_sized(const float *results) const
    {
        bytes16 vectors[BATCH * SIZE / 4];
        UNROLL
        for (int i = 0; i < BATCH / 2; i++)
            narrow<SIZE>(args.operands[0].dtype, results + 8L * i, vectors + i * SIZE / 2);
        const auto word = [&](int i) { return vectors[i / 4].v[i % 4]; };
        if (is_aligned())
            return each_place(0, [&](int g, char *to, bool exists) {
                pack<uint32_t, SIZE> group;
                UNROLL
                for (int i = 0; i < SIZE; i++)
                    group.v[i] = word(g * SIZE + i);
                if (exists)
                    store_global((pack<uint32_t, SIZE> *)to, group);
            });
        each_place(0, [&](int g, char *to, bool exists) {
            UNROLL
            for (int i = 0; i < 4; i++)
                if (exists && i < columns)
                    ((unsigned_of<SIZE> *)to)[i * APART] =
                        (unsigned_of<SIZE>)(word(g * SIZE + i * SIZE / 4) >> i * SIZE % 4 * 8);
        });
    }

    MEMBER void map()
    {
        NO_UNROLL
        for (done = 0; done < count; done += BATCH) {
            float results[4 * BATCH];
            each_term<PASSES>([&](int g, int i, const Sum *terms) { results[4 * g + i] = *terms; });
            args.operands[0].size == 2 ? store_sized<2>(results) : store_sized<4>(results);
        }
    }

    MEMBER void store_stat(int k, int stat) const
    {
        UNROLL
        for (int i = 0; i < 4; i++)
            if (args.operands[k].size && i < columns)
                store_value(own_value(k, i), args.operands[k], stats[i][stat]);
    }

    MEMBER void run()
    {
        locate();
        UNROLL
        for (int i = 0; i < 4; i++)
            traits::start_stats(stats[i], [&](int k) {
                return i < columns ? load_value<Sum>(own_value(k, i), args.operands[k]) : 0;
            });
        stored found[4] = {};
        if (!run_passes<0>(found))
            return;
        if constexpr (MAPS) {
            map();
        } else if (leads()) {
            store_stat(0, 0);
            traits::each_extra(ROW_OUTPUT,
                               [&](int e, int k) { store_stat(k, ROW_STATS - ROW_EXTRAS + e); });
        }
    }
};
