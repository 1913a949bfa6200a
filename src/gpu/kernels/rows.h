/* The Rows engine's kernel. A team of threads takes a segment of a row, and each member holds a run
 * of it in registers through all passes. gpu/rows.c says how longer rows are done. */
#pragma once

#include "gpu/kernels/rows_move.h"
#include "gpu/kernels/rows_totals.h"

/* Makes a kernel of the operator `name`, which runtime/rows.h describes, on the lanes vsum. */
#define GPU_ROW_OPERATOR(family, name, lanes, resident)                                            \
    struct name##_on_##lanes {                                                                     \
        using Sum = vsum;                                                                          \
        static constexpr iso_row_steps STEPS = name##_steps;                                       \
        template <class... Arguments> MEMBER static void terms(Arguments... arguments)             \
        {                                                                                          \
            name##_terms(arguments...);                                                            \
        }                                                                                          \
        template <class... Arguments> MEMBER static void finish(Arguments... arguments)            \
        {                                                                                          \
            name##_finish(arguments...);                                                           \
        }                                                                                          \
    };                                                                                             \
    KERNEL(name##_##lanes, gpu_rows_args, resident) { run_rows<name##_on_##lanes>(args); }

template <class Operator> struct row_worker {
    using Sum = typename Operator::Sum;
    using Position = unsigned_of<sizeof(Sum)>;
    using stored = pack<Sum, ROW_TOTALS>;
    static constexpr int INPUTS = Operator::STEPS.inputs, PASSES = Operator::STEPS.passes;
    static constexpr bool MAPS = Operator::STEPS.maps;
    static constexpr iso_row_extra EXTRA_0 = Operator::STEPS.extras[0],
                                   EXTRA_1 = Operator::STEPS.extras[1];
    static constexpr unsigned WEIGHTED_PASSES = Operator::STEPS.weighted_passes,
                              MAPPED_STATS = Operator::STEPS.mapped_stats;
    static constexpr int RUN = GPU_ROW_RUN(sizeof(Sum), INPUTS);
    using run_type = row_run<Sum, RUN>;
    using group = typename run_type::group;
    static constexpr int WIDTH = run_type::WIDTH;

    struct memory {
        bytes16 slots[INPUTS][GPU_THREADS * run_type::SLOTS];
        stored totals[PASSES][GPU_THREADS];
        uint32_t ticket;
    };

    const gpu_rows_args &args;
    memory &shared;
    run_type run;
    int64_t segment;
    Sum values[INPUTS][RUN];
    Sum stats[ROW_STATS];

    MEMBER const Sum *parameters() const { return (const Sum *)&args.plan.parameters; }
    MEMBER bool exists() const { return run.row < args.plan.rows.count; }
    MEMBER uint32_t member() const
    {
        return thread_id() >> args.team_shift & ((1U << args.team_bits) - 1);
    }
    MEMBER bool leads() const { return exists() && member() == 0; }

    template <class Visit> MEMBER static void each_extra(iso_row_extra role, Visit visit)
    {
        if (EXTRA_0 == role)
            visit(0, ROW_FIRST_EXTRA);
        if (EXTRA_1 == role)
            visit(1, ROW_FIRST_EXTRA + 1);
    }

    /* Blocks go along memory: along a row's segments, or else across columns. */
    MEMBER void find_run()
    {
        int64_t block = args.first + block_id();
        if (args.ticket) {
            if (thread_id() == 0)
                shared.ticket = (uint32_t)atomic_add(args.ticket, 1);
            barrier();
            block = shared.ticket;
        }
        int64_t row_group = block;
        segment = 0;
        if (args.segments > 1) {
            const int64_t inner = args.team_shift ? args.row_groups : args.segments;
            const int64_t outer = block / inner;
            row_group = args.team_shift ? block - outer * inner : outer;
            segment = args.team_shift ? outer : block - outer * inner;
        }
        const uint32_t row_bits = GPU_THREAD_BITS - args.team_bits;
        run.row = (row_group << row_bits) + (args.team_shift ? thread_id() & ((1U << row_bits) - 1)
                                                             : thread_id() >> args.team_bits);
        const int most = args.in.data ? (int)GPU_ROW_PARTIALS : RUN;
        run.position = ((segment << args.team_bits) + member()) * most;
        const int64_t left = exists() ? args.length - run.position : 0;
        run.count = left < 0 ? 0 : left < most ? (int)left : most;
    }

    MEMBER void load()
    {
        UNROLL
        for (Sum &stat : stats)
            stat = 0;
        each_extra(ROW_INPUT, [&](int e, int k) {
            if (!exists())
                return;
            const uint64_t bits = load_bits(run.address(k, 0), args.sizes[k]);
            stats[ROW_STATS - ROW_EXTRAS + e] = same_bits<Sum>(
                (Position)converted_quickly(args.plan.as[k], args.plan.dtypes[k], bits));
        });
        if (args.in.data)
            return;
        NO_UNROLL
        for (int k = 0; k < INPUTS; k++)
            run.stage(1 + k, shared.slots[k]);
        fetch_wait();
        warp_barrier();
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            run.take(1 + k, shared.slots[k], values[k]);
    }

    /* Calls visit(i, terms) for a group of values, which start at `along` in their row. */
    template <class Visit>
    MEMBER void each_term(int pass, group *x, const Sum *row_stats, int64_t along, int left,
                          Visit visit) const
    {
        group weights[ROW_EXTRAS] = {};
        each_extra(ROW_WEIGHTS, [&](int e, int k) {
            if (WEIGHTED_PASSES >> pass & 1)
                weights[e] = run.weights(k, along, left);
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
        UNROLL
        for (int first = 0; first < RUN; first += WIDTH) {
            group x[INPUTS];
            Totals found[WIDTH];
            UNROLL
            for (int i = 0; i < INPUTS * WIDTH; i++)
                x[i / WIDTH].v[i % WIDTH] = values[i / WIDTH][first + i % WIDTH];
            each_term(PASS, x, stats, run.position + first, run.count - first,
                      [&](int i, const Sum *terms) {
                          found[i] =
                              Totals::of_terms(terms).unless(PARTLY && first + i >= run.count);
                      });
            UNROLL
            for (int i = 0; i < INPUTS * WIDTH; i++)
                values[i / WIDTH][first + i % WIDTH] = x[i / WIDTH].v[i % WIDTH];
            by_group[first / WIDTH] = pairwise<WIDTH>(found);
        }
        return pairwise<RUN / WIDTH>(by_group);
    }

    MEMBER stored *partial(const gpu_partials &array, int64_t index) const
    {
        return (stored *)array.data + run.row * array.row_step + index * array.segment_step;
    }

    template <class Totals, int PASS> MEMBER Totals own_totals()
    {
        if (args.in.data) {
            Totals found[GPU_ROW_PARTIALS];
            UNROLL
            for (int i = 0; i < GPU_ROW_PARTIALS; i++)
                found[i] = i < run.count && PASS == args.pass
                               ? Totals::from(*partial(args.in, run.position + i))
                               : Totals::identity();
            return pairwise<GPU_ROW_PARTIALS>(found);
        }
        if (!run.count)
            return Totals::identity();
        if (v_any(run.count < RUN))
            return totals_of_run<Totals, PASS, true>();
        return totals_of_run<Totals, PASS, false>();
    }

    /* Runs the passes from this one on. Gives false if a later launch has to go on. */
    template <int PASS> MEMBER bool run_passes()
    {
        using Totals =
            row_totals<Sum, Operator::STEPS.totals[PASS][0], Operator::STEPS.totals[PASS][1]>;
        Totals totals = own_totals<Totals, PASS>();
        const auto known = [&] {
            return (stored *)args.known + PASS * args.plan.rows.count + run.row;
        };
        if (PASS < args.pass) {
            if (exists())
                totals = Totals::from(*known());
        } else {
            totals = totals.across_team(args, shared.totals[PASS]);
            if (args.ticket) {
                uint64_t *slots =
                    args.ticket + GPU_ROW_TICKET_WORDS +
                    (run.row * PASSES + PASS) * args.segments * ROW_TOTALS * sum_words<Sum>;
                totals = totals.across_blocks(slots, (uint32_t)segment, (uint32_t)args.segments);
            } else if (args.segments > 1 || (args.in.data && (MAPS || PASS + 1 < PASSES))) {
                if (leads())
                    *(args.segments > 1 ? partial(args.out, segment) : known()) = totals.to_store();
                return false;
            }
        }
        const stored found = totals.to_store();
        Operator::finish(PASS, stats, found.v, parameters());
        if constexpr (PASS + 1 < PASSES)
            return run_passes<PASS + 1>();
        return true;
    }

    MEMBER void store_stat(int k, Sum stat, size_t place = 0) const
    {
        const uint64_t bits = same_bits<Position>(stat);
        const iso_dtype dtype = args.plan.dtypes[k];
        if (dtype && leads() && segment == 0)
            store_bits(run.address(k, 0) + place * sizeof stat, args.sizes[k],
                       converted_quickly(dtype, args.plan.as[k], bits));
    }

    /* The values go back to their slots, and are mapped in the order that y is best stored in. */
    MEMBER void map()
    {
        const uint32_t lane = lane_id();
        UNROLL
        for (int i = 0; i < INPUTS * RUN; i += WIDTH) {
            group x;
            UNROLL
            for (int j = 0; j < WIDTH; j++)
                x.v[j] = values[i / RUN][i % RUN + j];
            *run.slot(shared.slots[i / RUN], lane * RUN + i % RUN) = same_bits<bytes16>(x);
        }
        warp_barrier();
        const bool own = args.accesses[0] == GPU_ROW_OWN;
        const bool direct = args.accesses[0] == GPU_ROW_VECTORS;
        const uint32_t members = v_min_u32(1U << args.team_bits, 32) - 1;
        run.with_spots(0, [&](auto find) {
            NO_UNROLL
            for (uint32_t step = 0; step < RUN / WIDTH; step++) {
                const uint32_t index = own ? lane * RUN + step * WIDTH : (step * 32 + lane) * WIDTH;
                const uint32_t owner = index / RUN;
                const spot to = own ? spot{nullptr, run.count - (int)step * WIDTH} : find(index);
                Sum row_stats[ROW_STATS];
                UNROLL
                for (int i = 0; i < ROW_STATS; i++)
                    row_stats[i] = stats[i];
                if (!own && members < 31) {
                    UNROLL
                    for (int i = 0; i < ROW_STATS; i++)
                        if (MAPPED_STATS >> i & 1)
                            row_stats[i] = shuffled(stats[i], owner ^ lane);
                }
                if (to.left <= 0)
                    continue;
                group x[INPUTS];
                UNROLL
                for (int k = 0; k < INPUTS; k++)
                    x[k] = same_bits<group>(*run.slot(shared.slots[k], index));
                const int apart =
                    ((int)(owner & members) - (int)(lane & members)) * RUN + (int)(index % RUN);
                group results;
                each_term(PASSES, x, row_stats, run.position + apart, to.left,
                          [&](int i, const Sum *terms) { results.v[i] = terms[0]; });
                const bytes16 bits = run.narrowed(results);
                if (!direct || to.left < WIDTH)
                    *run.slot(shared.slots[0], index) = bits;
                else if (run.is_half(0))
                    store_global((pack<uint32_t, 2> *)to.at, {{bits.v[0], bits.v[1]}});
                else
                    store_global((bytes16 *)to.at, bits);
            }
        });
        warp_barrier();
        run.store_rest(shared.slots[0]);
    }
};

template <class Operator> DEVICE void run_rows(const gpu_rows_args &args)
{
    using worker = row_worker<Operator>;
    SHARED typename worker::memory shared;
    worker w = {args, shared, {args, 0, 0, 0}, 0, {}, {}};
    w.find_run();
    w.load();
    if (!w.template run_passes<0>())
        return;
    w.each_extra(ROW_OUTPUT,
                 [&](int e, int k) { w.store_stat(k, w.stats[ROW_STATS - ROW_EXTRAS + e]); });
    for (int j = 0; worker::EXTRA_1 == ROW_RECORD_OUTPUT && j < ROW_RECORD; j++)
        w.store_stat(ROW_FIRST_EXTRA + 1, w.stats[j], j);
    if constexpr (worker::MAPS)
        w.map();
    else
        w.store_stat(0, w.stats[0]);
}
