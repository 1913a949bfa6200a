/* The Rows engine's kernel for short rows that follow each other without gaps, on lanes of 32 bits.
 *
 * A warp copies many rows into shared memory as one stretch, whatever their length. It then takes a
 * few at a time. A team of lanes has one row, and each lane holds eight values through all passes.
 * Lanes take those in different orders, so that they use different banks. Each order exchanges
 * aligned blocks, which changes no pairwise sum. */
#pragma once

#include "gpu/kernels/dense_move.h"

template <class Operator> struct dense_short_worker : row_traits<Operator> {
    using traits = row_traits<Operator>;
    using traits::INPUTS, traits::PASSES, traits::MAPS, traits::each_extra;
    using Sum = typename Operator::Sum;
    using stored = pack<Sum, ROW_TOTALS>;
    static constexpr int RUN = GPU_DENSE_SHORT_RUN;

    struct memory {
    };

    const gpu_dense_args &args;
    char *region = nullptr;
    uint32_t first_row = 0, rows = 0; /* the warp's */
    uint32_t first_place = 0;         /* in a row, of the lane's first value */
    int offsets[RUN] = {};            /* in bytes, of its values in a row of x */
    int present = 0;                  /* a bit for each of those that exists */
    Sum values[2 + ROW_EXTRAS][RUN] = {};
    Sum stats[ROW_STATS] = {};

    MEMBER dense_short_worker(const gpu_dense_args &given, memory & /*unused*/) : args(given) {}

    MEMBER const Sum *parameters() const { return (const Sum *)args.parameters; }
    MEMBER uint32_t place(int i) const { return first_place ^ i; }
    MEMBER bool exists(int i) const { return present >> i & 1; }

    MEMBER char *row_start(int k, uint32_t row) const
    {
        return in_global(args.operands[k].data) + (first_row + row) * args.operands[k].pitch;
    }

    /* It lies as in global memory within 32 bytes, since fetches are otherwise a tenth slower. y
     * starts before x, so it overwrites only what was read. */
    MEMBER char *staged(int k) const
    {
        return region + (k ? 32 : 0) + (k > 1 ? args.input_bytes : 0) +
               (uintptr_t)row_start(k, 0) % 32;
    }

    /* Calls move(in shared memory, in global memory) for the vectors, or for the ends two bytes at
     * a time. */
    template <class Vectors, class Ends> MEMBER void copy(int k, Vectors move, Ends move_end) const
    {
        char *here = staged(k);
        char *there = row_start(k, 0);
        const auto bytes = (int)(rows * args.last_length * args.operands[k].size);
        const int head = (int)(-(uintptr_t)there % 16);
        NO_UNROLL
        for (int at = head + (int)lane_id() * 16; at + 16 <= bytes; at += 32 * 16)
            move((bytes16 *)(here + at), (bytes16 *)(there + at));
        const int tail = bytes < head ? bytes : bytes - (bytes - head) % 16;
        const int at = (int)lane_id() % 8 * 2 + (lane_id() < 8 ? 0 : tail);
        if (lane_id() < 16 && at < bytes && (lane_id() >= 8 || at < head))
            move_end((uint16_t *)(here + at), (uint16_t *)(there + at));
    }

    /* load(an integer as wide as a value, i) gives the bits of value i. */
    template <class Load>
    MEMBER static void load_values(const gpu_dense_operand &operand, Sum *to, Load load)
    {
        if (operand.size == 4) {
            UNROLL
            for (int i = 0; i < RUN; i++)
                to[i] = same_bits<Sum>(load(uint32_t(), i));
            return;
        }
        uint32_t bits[RUN];
        UNROLL
        for (int i = 0; i < RUN; i++)
            bits[i] = load(uint16_t(), i);
        with_known<2>(operand.dtype, [&](iso_dtype known) {
            UNROLL
            for (int i = 0; i < RUN; i++)
                to[i] = same_bits<Sum>(half_first(known, bits[i]));
        });
    }

    MEMBER void load_weights(int e, const gpu_dense_operand &weight)
    {
        UNROLL
        for (int i = 0; i < RUN; i++)
            values[2 + e][i] = e ? sum_identity<Sum> : Sum(1);
        const char *first = opaque(weight.data);
        if (weight.size)
            load_values(weight, values[2 + e], [&](auto raw, int i) {
                return ((const decltype(raw) *)first)[exists(i) ? place(i) : 0];
            });
    }

    MEMBER stored terms_of(int pass, int i)
    {
        Sum own[] = {values[0][i], values[INPUTS - 1][i], values[2][i], values[3][i]};
        stored terms = {};
        Operator::terms(pass, terms.v, own, stats, place(i), parameters());
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            values[k][i] = own[k];
        return terms;
    }

    template <int PASS> MEMBER void run_passes(stored found)
    {
        using Totals = typename traits::template totals_in<PASS>;
        if (!traits::MAY_SKIP || PASS != 1 || !all_in_warp(stats[0] == 1)) {
            Totals terms[RUN];
            UNROLL
            for (int i = 0; i < RUN; i++)
                terms[i] = Totals::of_terms(terms_of(PASS, i).v).unless(!exists(i));
            found = traits::template totals_of_terms<RUN>(terms, parameters())
                        .across_any_lanes(1, opaque(1 << args.team_bits))
                        .to_store();
        }
        Operator::finish(PASS, stats, found.v, parameters());
        if constexpr (PASS + 1 < PASSES)
            run_passes<PASS + 1>(found);
    }

    MEMBER void map(char *row)
    {
        const gpu_dense_operand &y = args.operands[0];
        float results[RUN];
        UNROLL
        for (int i = 0; i < RUN; i++)
            results[i] = terms_of(PASSES, i).v[0];
        const auto store = [&](auto raw) {
            bytes16 vectors[2];
            narrow<sizeof raw>(y.dtype, results, vectors);
            UNROLL
            for (int i = 0; i < RUN; i++)
                if (exists(i))
                    *(decltype(raw) *)(row + offsets[i]) =
                        (decltype(raw))(vectors[i * sizeof raw / 16].v[i * sizeof raw / 4 % 4] >>
                                        i * sizeof raw % 4 * 8);
        };
        warp_barrier();
        if (y.size == 2)
            return store(uint16_t());
        store(uint32_t());
    }

    MEMBER void run()
    {
        const uint32_t warp = warp_number();
        region = launch_shared(warp * INPUTS * args.input_bytes);
        first_row = (args.first + block_id()) * args.block_rows + warp * args.span;
        first_place = (lane_id() & ((1U << args.team_bits) - 1)) * RUN + lane_id() / 4;
        if (first_row >= args.rows)
            return;
        rows = v_min(args.rows - first_row, args.span);
        NO_UNROLL
        for (int k = 1; k <= INPUTS; k++)
            copy(
                k, [](bytes16 *to, const bytes16 *from) { fetch<16>(to, from); },
                [](uint16_t *to, const uint16_t *from) { *to = *from; });
        UNROLL
        for (int i = 0; i < RUN; i++) {
            offsets[i] = opaque((int)(place(i) * args.operands[1].size));
            present |= (place(i) < args.last_length) << i;
        }
        present = opaque(present);
        each_extra(ROW_WEIGHTS, [&](int e, int k) { load_weights(e, args.operands[k]); });
        fetch_wait();
        warp_barrier();
        char *const stages[] = {staged(0), staged(1), staged(INPUTS)};
        const uint32_t row_bytes = args.last_length * args.operands[1].size;
        NO_UNROLL
        for (uint32_t done = 0; done < rows; done += 32 >> args.team_bits) {
            const uint32_t own = done + (lane_id() >> args.team_bits);
            const uint32_t row = v_min(own, rows - 1); /* spare teams repeat the last */
            UNROLL
            for (int k = 0; k < INPUTS; k++)
                load_values(args.operands[1], values[k], [&](auto raw, int i) {
                    return *(const decltype(raw) *)(stages[1 + k] + (size_t)(row * row_bytes) +
                                                    offsets[i]);
                });
            traits::start_stats(
                stats, [&](int k) { return load_value<Sum>(row_start(k, row), args.operands[k]); });
            run_passes<0>({});
            if (first_place < RUN)
                store_stats<Operator>(args, stats, [&](int k) { return row_start(k, row); });
            if constexpr (MAPS)
                map(stages[0] + (size_t)(row * row_bytes));
        }
        warp_barrier();
        if (MAPS)
            copy(
                0, [](const bytes16 *from, bytes16 *to) { store_global(to, *from); },
                [](const uint16_t *from, uint16_t *to) { *to = *from; });
    }
};
