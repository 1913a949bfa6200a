/* Combines the totals of the Rows engine's threads, for the general kernel and the dense ones. */
#pragma once

#include "gpu/kernels/sums.h"
#include "gpu/rows_args.h"

DEVICE uint32_t lane_id() { return thread_id() % 32; }
DEVICE int within(int count, int most) { return count < 0 ? 0 : count < most ? count : most; }

/* A second total that goes with the first, a ROW_MAX. Among equal firsts, it is the greatest. */
constexpr auto ROW_FOLLOWS = (iso_row_total)(ROW_MAX + 1);

/* One pass's totals, of the kinds FIRST and SECOND. */
template <class Sum, iso_row_total FIRST, iso_row_total SECOND> struct row_totals {
    static constexpr int COUNT = SECOND ? 2 : 1;
    using stored = pack<Sum, ROW_TOTALS>;

    Sum v[COUNT];

    template <class Make> MEMBER static row_totals each(Make make)
    {
        row_totals totals;
        totals.v[0] = make(0, FIRST);
        if constexpr (COUNT == 2)
            totals.v[1] = make(1, SECOND);
        return totals;
    }

    MEMBER static row_totals identity()
    {
        return each([](int, iso_row_total kind) {
            if constexpr (is_float<Sum>)
                return kind == ROW_MAX ? -(Sum)__builtin_inf() : sum_identity<Sum>;
            return Sum(0);
        });
    }

    MEMBER static row_totals from(const stored &found)
    {
        return each([&](int i, iso_row_total) { return found.v[i]; });
    }

    MEMBER stored to_store() const { return {{v[0], v[COUNT - 1]}}; }

    MEMBER row_totals unless(bool absent) const
    {
        return each([&](int i, iso_row_total) { return either(absent, identity().v[i], v[i]); });
    }

    MEMBER bool is_less(const row_totals &other) const
    {
        if constexpr (sizeof(Sum) == 4)
            return v_wide(v[1], v[0]) < v_wide(other.v[1], other.v[0]);
        else
            return v[0] < other.v[0] || (v[0] == other.v[0] && v[1] < other.v[1]);
    }

    /* It is commutative, so `pairwise` and shuffles can use it. A ROW_MAX term must have passed
     * `of_terms`. */
    MEMBER row_totals operator+(const row_totals &other) const
    {
        if constexpr (SECOND == ROW_FOLLOWS) {
            const bool loses = is_less(other);
            return each([&](int i, iso_row_total) { return either(loses, other.v[i], v[i]); });
        }
        return each([&](int i, iso_row_total kind) {
            if (kind == ROW_SUM)
                return v[i] + other.v[i];
            if constexpr (is_float<Sum>)
                return v_at_least(v[i], other.v[i]);
            else
                return v_max(v[i], other.v[i]);
        });
    }

    /* In float32 the GPU's maximum passes over a NaN on either side. */
    MEMBER static row_totals of_terms(const Sum *terms)
    {
        const row_totals found = each([&](int i, iso_row_total) { return terms[i]; });
        return sizeof(Sum) == 8 && (FIRST == ROW_MAX || SECOND == ROW_MAX) ? found + identity()
                                                                           : found;
    }

    /* Among the lanes whose numbers differ only in these bits. */
    MEMBER row_totals across_lanes(uint32_t bits) const
    {
        row_totals totals = *this;
        UNROLL
        for (uint32_t bit = 1; bit < 32; bit *= 2)
            if (bits & bit)
                totals =
                    totals + each([&](int i, iso_row_total) { return shuffled(totals.v[i], bit); });
        return totals;
    }

    /* The same in a loop, for the bits from `first` up to `end`. */
    MEMBER row_totals across_any_lanes(uint32_t first, uint32_t end) const
    {
        row_totals totals = *this;
        NO_UNROLL
        for (uint32_t bit = first; bit < end; bit *= 2)
            totals =
                totals + each([&](int i, iso_row_total) { return shuffled(totals.v[i], bit); });
        return totals;
    }

    /* Gives every member the team's totals. room(thread) is that thread's place in shared memory.
     */
    template <bool AGAIN, class Room>
    MEMBER row_totals across_team(const gpu_rows_args &args, Room room) const
    {
        const uint32_t members = args.members << args.team_shift;
        const row_totals own = across_any_lanes(1U << args.team_shift, members % 32 + 1);
        if (members < 32)
            return own;
        if (AGAIN)
            barrier();
        *room(thread_id()) = own.to_store();
        barrier();
        const uint32_t warps = members & ~31U;
        if (!args.team_shift) /* a warp's lanes are alike, so they share the work */
            return from(*room((thread_id() & ~warps) | (thread_id() << 5 & warps)))
                .across_any_lanes(1, warps / 32 + 1);
        const uint32_t apart = warps & -warps;
        row_totals found[GPU_THREADS / 32];
        UNROLL
        for (uint32_t i = 0; i < GPU_THREADS / 32; i++)
            found[i] =
                from(*room((thread_id() & ~warps) | (i * apart & warps))).unless(i * apart > warps);
        return pairwise<GPU_THREADS / 32>(found);
    }
};

/* The one pass of an operator that picks. Its totals are a key, and the complement of its place. */
template <class Operator> struct row_picker : Operator {
    using Sum = typename Operator::Sum;

    MEMBER static void terms(int /*pass*/, Sum *terms, Sum *x, const Sum *stats, Sum position,
                             const Sum *parameters)
    {
        Operator::terms(0, terms, x, stats, position, parameters);
        terms[1] = ~position;
    }

    /* Makes both of the operator's passes over a few terms. */
    template <int COUNT, class Totals>
    MEMBER static Totals pick(const Totals *found, const Sum *parameters)
    {
        Sum totals[ROW_TOTALS] = {};
        Sum stats[ROW_STATS] = {};
        UNROLL
        for (int i = 0; i < COUNT; i++)
            totals[0] = v_max(totals[0], found[i].v[0]);
        Operator::finish(0, stats, totals, parameters);
        UNROLL
        for (int i = 0; i < COUNT; i++)
            totals[1] =
                either(found[i].v[0] < stats[0], totals[1], v_max(totals[1], found[i].v[1]));
        return {{stats[0], totals[1]}};
    }

    MEMBER static void finish(int /*pass*/, Sum *stats, const Sum *totals,
                              const Sum * /*parameters*/)
    {
        stats[0] = ~totals[1];
    }
};

/* Makes a type of the operator `name`, which runtime/rows.h describes, on the lanes vsum. */
#define GPU_ROW_FORMULAS(name, lanes)                                                              \
    struct name##_formulas_##lanes {                                                               \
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
    using name##_on_##lanes = choice<name##_steps.picks, row_picker<name##_formulas_##lanes>,      \
                                     name##_formulas_##lanes>::type;

/* An operator's steps, as constants that a kernel can use. */
template <class Operator> struct row_traits {
    static constexpr bool PICKS = Operator::STEPS.picks;
    static constexpr int INPUTS = Operator::STEPS.inputs,
                         PASSES = PICKS ? 1 : Operator::STEPS.passes;
    static constexpr bool MAPS = Operator::STEPS.maps, MAY_SKIP = Operator::STEPS.may_skip,
                          KEEPS_X = Operator::STEPS.keeps_x;
    static constexpr iso_row_extra EXTRA_0 = Operator::STEPS.extras[0],
                                   EXTRA_1 = Operator::STEPS.extras[1];
    static constexpr unsigned WEIGHTED_PASSES = Operator::STEPS.weighted_passes,
                              MAPPED_STATS = Operator::STEPS.mapped_stats;

    template <int PASS>
    using totals_in = row_totals<typename Operator::Sum, Operator::STEPS.totals[PASS][0],
                                 PICKS ? ROW_FOLLOWS : Operator::STEPS.totals[PASS][1]>;

    /* The totals of the terms of COUNT neighbouring values. */
    template <int COUNT, class Totals, class Sum>
    MEMBER static Totals totals_of_terms(const Totals *found, const Sum *parameters)
    {
        if constexpr (PICKS)
            return Operator::template pick<COUNT>(found, parameters);
        else
            return pairwise<COUNT>(found);
    }

    /* load(its operand) gives the row's value of an extra input. */
    template <class Sum, class Load> MEMBER static void start_stats(Sum *stats, Load load)
    {
        UNROLL
        for (int i = 0; i < ROW_STATS; i++)
            stats[i] = 0;
        each_extra(ROW_INPUT, [&](int e, int k) { stats[ROW_STATS - ROW_EXTRAS + e] = load(k); });
    }

    /* Calls visit(e, its operand) for each extra e that has this role. */
    template <class Visit> MEMBER static void each_extra(iso_row_extra role, Visit visit)
    {
        if (EXTRA_0 == role)
            visit(0, ROW_FIRST_EXTRA);
        if (EXTRA_1 == role)
            visit(1, ROW_FIRST_EXTRA + 1);
    }
};
