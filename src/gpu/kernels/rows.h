/* The Rows engine's general kernel. A team of threads takes a segment of a row, and each member
 * holds a run of it in registers through all passes. gpu/rows.c says how longer rows are done. */
#pragma once

#include "gpu/kernels/rows_move.h"

/* Makes a kernel of the operator `name`. */
#define GPU_ROW_OPERATOR(family, name, lanes, resident)                                            \
    GPU_ROW_FORMULAS(name, lanes)                                                                  \
    KERNEL(name##_##lanes, gpu_rows_args, resident) { run_rows<name##_on_##lanes>(args); }

template <class Operator> struct row_worker : row_traits<Operator> {
    using Sum = typename Operator::Sum;
    using Position = unsigned_of<sizeof(Sum)>;
    using stored = pack<Sum, ROW_TOTALS>;
    using traits = row_traits<Operator>;
    using traits::INPUTS, traits::PASSES, traits::MAPS, traits::EXTRA_0, traits::WEIGHTED_PASSES,
        traits::MAPPED_STATS, traits::each_extra;
    static constexpr int RUN = GPU_ROW_RUN(sizeof(Sum), INPUTS);
    using run_type = row_run<Sum, RUN>;
    using group = typename run_type::group;
    static constexpr int WIDTH = run_type::WIDTH;

    struct memory {
        bytes16 slots[INPUTS * GPU_THREADS * run_type::PITCH];
        row_block block;
    };

    const gpu_rows_args &args;
    memory &shared;
    run_type run;
    Sum values[INPUTS][RUN];
    Sum stats[ROW_STATS];

    MEMBER bytes16 *slots_of(int input) const
    {
        return shared.slots + (size_t)input * GPU_THREADS * run_type::PITCH;
    }
    MEMBER const Sum *parameters() const { return (const Sum *)&args.plan.parameters; }

    MEMBER row_worker(const gpu_rows_args &given, memory &room)
        : args(given), shared(room),
          run(given, room.block, given.in.data ? (int)GPU_ROW_PARTIALS : RUN)
    {
    }

    MEMBER void load()
    {
        traits::start_stats(stats, [&](int k) {
            const iso_dtype dtype = args.plan.dtypes[k];
            const uint64_t bits =
                run.exists() ? load_bits(run.row_start(k, run.row), args.operands[k].size) : 0;
            return iso_is_float(dtype) ? run.value_of(dtype, bits) : same_bits<Sum>((Position)bits);
        });
        if (args.in.data)
            return;
        NO_UNROLL
        for (int k = 0; k < INPUTS; k++) {
            run.stage(1 + k, slots_of(k));
            if constexpr (run_type::QUICK && !MAPS)
                if (args.operands[1 + k].access == GPU_ROW_GATHER)
                    run.gather(1 + k, slots_of(k));
        }
        fetch_wait();
        warp_barrier();
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            run.take(1 + k, slots_of(k), values[k]);
    }

    /* Calls visit(i, terms) for a group of values, which start at `along` in their row. */
    template <class Weights, class Visit>
    MEMBER void each_term(int pass, group *x, const Sum *row_stats, int64_t along, int left,
                          Weights weights_of, Visit visit) const
    {
        group weights[ROW_EXTRAS] = {};
        each_extra(ROW_WEIGHTS, [&](int e, int k) {
            if (WEIGHTED_PASSES >> pass & 1)
                weights[e] = weights_of(k);
        });
        UNROLL
        for (int i = 0; i < WIDTH; i++) {
            Sum own[2 + ROW_RECORD] = {x[0].v[i], x[INPUTS - 1].v[i], weights[0].v[i],
                                       weights[1].v[i]};
            for (int j = 0; EXTRA_0 == ROW_RECORDS && i < left && j < ROW_RECORD; j++)
                own[2 + j] =
                    ((const group *)args.plan.rows
                         .data[ROW_FIRST_EXTRA])[(along + i) * (ROW_RECORD / WIDTH) + j / WIDTH]
                        .v[j % WIDTH];
            Sum terms[ROW_TOTALS] = {};
            Operator::terms(pass, terms, own, row_stats, (Position)(along + i), parameters());
            UNROLL
            for (int k = 0; k < INPUTS; k++)
                x[k].v[i] = own[k];
            visit(i, terms);
        }
    }

    template <class Totals, int PASS, bool PARTLY> MEMBER Totals totals_of_run()
    {
        Totals by_group[RUN / WIDTH];
        Totals found[RUN];
        UNROLL
        for (int first = 0; first < RUN; first += WIDTH) {
            group x[INPUTS];
            UNROLL
            for (int i = 0; i < INPUTS * WIDTH; i++)
                x[i / WIDTH].v[i % WIDTH] = values[i / WIDTH][first + i % WIDTH];
            const int64_t along = run.position(run.start + first);
            const int left = run.count - first;
            each_term(
                PASS, x, stats, along, left, [&](int k) { return run.weights(k, along, left); },
                [&](int i, const Sum *terms) {
                    found[first + i] =
                        Totals::of_terms(terms).unless(PARTLY && first + i >= run.count);
                });
            UNROLL
            for (int i = 0; i < INPUTS * WIDTH; i++)
                values[i / WIDTH][first + i % WIDTH] = x[i / WIDTH].v[i % WIDTH];
            by_group[first / WIDTH] = pairwise<WIDTH>(found + first);
        }
        if constexpr (traits::PICKS)
            return Operator::template pick<RUN>(found, parameters());
        return pairwise<RUN / WIDTH>(by_group);
    }

    MEMBER stored *partial(const gpu_partials &array, int64_t index) const
    {
        return (stored *)array.data + run.number() * array.row_step + index * array.segment_step;
    }

    template <class Totals, int PASS> MEMBER Totals own_totals()
    {
        if (args.in.data) {
            Totals found[GPU_ROW_PARTIALS];
            const stored *next = partial(args.in, run.position(run.start));
            UNROLL
            for (int i = 0; i < GPU_ROW_PARTIALS; i++, next += args.in.segment_step)
                found[i] =
                    i < run.count && PASS == args.pass ? Totals::from(*next) : Totals::identity();
            return pairwise<GPU_ROW_PARTIALS>(found);
        }
        if (!run.count)
            return Totals::identity();
        if (!run_type::QUICK || v_any(run.count < RUN))
            return totals_of_run<Totals, PASS, true>();
        return totals_of_run<Totals, PASS, false>();
    }

    /* Runs the passes from this one on. Gives false if a later launch has to go on. */
    template <int PASS> MEMBER bool run_passes()
    {
        using Totals = typename traits::template totals_in<PASS>;
        Totals totals = own_totals<Totals, PASS>();
        const auto known = [&] {
            return (stored *)args.known + PASS * args.plan.rows.count + run.number();
        };
        if (PASS < args.pass) {
            if (run.exists())
                totals = Totals::from(*known());
        } else {
            totals = totals.template across_team<(PASS > 0)>(args, [&](uint32_t thread) {
                return (stored *)(shared.slots + thread * run_type::PITCH + run_type::SLOTS);
            });
            /* A dense kernel leaves no partials for a pass that it skips. */
            if (traits::MAY_SKIP && PASS == 1 && args.in.data && run.exists() && stats[0] == 1)
                totals = Totals::from(*(known() - args.plan.rows.count));
            if (args.segments > 1 || (args.in.data && (MAPS || PASS + 1 < PASSES))) {
                if (run.leads())
                    *(args.segments > 1 ? partial(args.out, run.segment) : known()) =
                        totals.to_store();
                return false;
            }
        }
        const stored found = totals.to_store();
        Operator::finish(PASS, stats, found.v, parameters());
        if constexpr (PASS + 1 < PASSES)
            return run_passes<PASS + 1>();
        return true;
    }

    MEMBER void store_stat(int k, Sum stat) const
    {
        const iso_dtype dtype = args.plan.dtypes[k];
        if (!dtype || !run.leads() || run.segment)
            return;
        uint64_t bits = same_bits<Position>(stat);
        if constexpr (!is_float<Sum>)
            bits = converted_quickly(dtype, args.plan.as[k], bits);
        else if (iso_is_half(dtype))
            bits = half_pack_canonical(dtype, sizeof stat == 4 ? (float)stat : rounded_to_odd(stat),
                                       0);
        else if (sizeof stat == 8 && dtype == ISO_F32)
            bits = bits_from_double(ISO_F32, stat);
        store_bits(run.row_start(k, run.row), args.operands[k].size, bits);
    }

    MEMBER void store_record() const
    {
        constexpr int RECORD = ROW_FIRST_EXTRA + 1;
        if (!args.plan.dtypes[RECORD] || !run.leads() || run.segment)
            return;
        UNROLL
        for (int i = 0; i < ROW_RECORD; i++)
            ((Sum *)run.row_start(RECORD, run.row))[i] = stats[i];
    }

    /* Maps the group at an index of the warp, if `left` says that it exists. The whole warp calls
     * it, and `shares` says whether that has several rows. */
    template <class Weights, class Store>
    MEMBER void map_group(uint32_t index, bytes16 *slot, int64_t along, int left, iso_dtype half,
                          bool shares, Weights weights_of, Store store) const
    {
        Sum row_stats[ROW_STATS];
        UNROLL
        for (int i = 0; i < ROW_STATS; i++)
            row_stats[i] = stats[i];
        if (shares) {
            UNROLL
            for (int i = 0; i < ROW_STATS; i++)
                if (MAPPED_STATS >> i & 1)
                    row_stats[i] = shuffled(stats[i], index / RUN ^ lane_id());
        }
        group x[INPUTS];
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            x[k] = same_bits<group>(slot[k * GPU_THREADS * run_type::PITCH]);
        group results;
        each_term(PASSES, x, row_stats, along, left, weights_of,
                  [&](int i, const Sum *terms) { results.v[i] = terms[0]; });
        const bytes16 bits = run.narrowed(results, half);
        if (left > 0)
            store(bits);
    }

    template <bool NARROW> MEMBER static void store_group(char *to, bytes16 bits)
    {
        if constexpr (NARROW)
            store_global((pack<uint32_t, 2> *)to, {{bits.v[0], bits.v[1]}});
        else
            store_global((bytes16 *)to, bits);
    }

    /* For a linear view of whole groups. Each address is a constant step from the first. */
    template <iso_dtype HALF> MEMBER void map_quickly(const typename run_type::warp_view &view)
    {
        constexpr bool NARROW = HALF != NO_HALF;
        constexpr int SIZE = NARROW ? 2 : sizeof(Sum);
        const uint32_t first = lane_id() * WIDTH;
        bytes16 *slots = run.slot(shared.slots, first);
        char *y = view.first + (size_t)first * SIZE;
        const int end = view.end() - (int)first;
        const int64_t start = run.position(run.warp_start());
        const bool direct = args.operands[0].access == GPU_ROW_VECTORS;
        const char *weights[ROW_EXTRAS] = {};
        each_extra(ROW_WEIGHTS, [&](int e, int k) {
            if (args.plan.dtypes[k])
                weights[e] = in_global((char *)args.plan.rows.data[k]) + start * SIZE;
        });
        NO_UNROLL
        for (int apart = 0; apart < 32 * RUN; apart += 32 * WIDTH) {
            bytes16 *slot = run.later(slots, apart);
            const auto along = (int)view.along(first + apart);
            map_group(
                first + apart, slot, start + along, end - apart, HALF, true,
                [&](int k) {
                    return run.template weights_like_y<HALF>(k, weights[k - ROW_FIRST_EXTRA], along,
                                                             apart < end);
                },
                [&](bytes16 bits) {
                    if (direct)
                        store_group<NARROW>(y + (size_t)apart * SIZE, bits);
                    else
                        *slot = bits;
                });
        }
    }

    MEMBER void map_by_dtype(const typename run_type::warp_view &view)
    {
        if (args.plan.dtypes[0] == ISO_BF16)
            return map_quickly<ISO_BF16>(view);
        if (args.plan.dtypes[0] == ISO_F16)
            return map_quickly<ISO_F16>(view);
        map_quickly<NO_HALF>(view);
    }

    MEMBER void map_any(typename run_type::warp_view view)
    {
        const bool narrow = run.is_narrow(0);
        int64_t start = run.position(run.warp_start());
        uint32_t index = lane_id() * WIDTH;
        if (args.team_shift) { /* each thread maps its own run */
            index = lane_id() * RUN;
            start = run.position(run.start);
            view = {nullptr, 0, __builtin_ctz(RUN), 32, run.count, false};
        }
        NO_UNROLL
        for (int step = 0; step < RUN / WIDTH;
             step++, index += args.team_shift ? WIDTH : 32 * WIDTH) {
            bytes16 *slot = run.slot(shared.slots, index);
            const int64_t along = start + view.along(index);
            const int left = view.left(index);
            map_group(
                index, slot, along, left, narrow ? args.plan.dtypes[0] : NO_HALF,
                !args.team_shift && args.team_bits < 5,
                [&](int k) { return run.weights(k, along, left); },
                [&](bytes16 bits) {
                    if (args.operands[0].access != GPU_ROW_VECTORS || left < WIDTH)
                        *slot = bits;
                    else if (narrow)
                        store_group<true>(view.at(index, 2), bits);
                    else
                        store_group<false>(view.at(index, sizeof(Sum)), bits);
                });
        }
    }

    /* The values go back to their slots, and are mapped in the order that y is best stored in. */
    MEMBER void map()
    {
        UNROLL
        for (int i = 0; i < INPUTS * RUN; i += WIDTH) {
            group x;
            UNROLL
            for (int j = 0; j < WIDTH; j++)
                x.v[j] = values[i / RUN][i % RUN + j];
            run.slot(slots_of(i / RUN), lane_id() * RUN)[i % RUN / WIDTH] = same_bits<bytes16>(x);
        }
        warp_barrier();
        const auto view = run.view(0);
        if (!run_type::QUICK || !view.is_linear || !args.weights_like_y || view.length % WIDTH)
            map_any(view);
        else if constexpr (run_type::QUICK)
            map_by_dtype(view);
        warp_barrier();
        run.store_rest(shared.slots);
    }
};

template <class Operator> DEVICE void run_rows(const gpu_rows_args &args)
{
    using worker = row_worker<Operator>;
    SHARED typename worker::memory shared;
    worker w(args, shared);
    w.load();
    if (!w.template run_passes<0>())
        return;
    w.each_extra(ROW_OUTPUT,
                 [&](int e, int k) { w.store_stat(k, w.stats[ROW_STATS - ROW_EXTRAS + e]); });
    if constexpr (worker::EXTRA_1 == ROW_RECORD_OUTPUT)
        w.store_record();
    if constexpr (worker::MAPS)
        w.map();
    else
        w.store_stat(0, w.stats[0]);
}
