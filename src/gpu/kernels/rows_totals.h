/* Combines the totals of the Rows engine's threads, and of its blocks. */
#pragma once

#include "gpu/kernels/slots.h"
#include "gpu/rows_args.h"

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

    /* It is commutative, so `pairwise` and shuffles can use it. A ROW_MAX term must have passed
     * `of_terms`. */
    MEMBER row_totals operator+(const row_totals &other) const
    {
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

    /* Gives every member the team's totals. room(thread) is that thread's place in shared memory.
     */
    template <bool AGAIN, class Room>
    MEMBER row_totals across_team(const gpu_rows_args &args, Room room) const
    {
        const uint32_t members = args.members << args.team_shift;
        const row_totals own = members % 32 == 31 ? across_lanes(31) : across_lanes(members);
        if (members < 32)
            return own;
        if (AGAIN)
            barrier();
        *room(thread_id()) = own.to_store();
        barrier();
        const uint32_t warps = members & ~31U;
        if (!args.team_shift) /* a warp's lanes are alike, so they share the work */
            return from(*room((thread_id() & ~warps) | (thread_id() << 5 & warps)))
                .across_lanes(warps >> 5);
        const uint32_t apart = warps & -warps;
        row_totals found[GPU_THREADS / 32];
        UNROLL
        for (uint32_t i = 0; i < GPU_THREADS / 32; i++)
            found[i] =
                from(*room((thread_id() & ~warps) | (i * apart & warps))).unless(i * apart > warps);
        return pairwise<GPU_THREADS / 32>(found);
    }

    /* Gives the row's totals, once each of its blocks has written its own to `slots`. */
    MEMBER row_totals across_blocks(uint64_t *slots, uint32_t segment, uint32_t segments) const
    {
        constexpr size_t WORDS = sum_words<Sum>;
        UNROLL
        for (int i = 0; i < COUNT; i++)
            if (thread_id() == 0)
                write_slot(slots + (segment * ROW_TOTALS + i) * WORDS, v[i]);
        const uint32_t lane = thread_id() % 32;
        const bool wanted = lane < segments && lane != segment;
        row_totals found;
        for (uint32_t ready = 0; !ready;) {
            ready = 1;
            found = each([&](int i, iso_row_total) {
                const Sum total =
                    read_slot<Sum>(slots + (lane * ROW_TOTALS + i) * WORDS, wanted, ready);
                return either(wanted, total, v[i]);
            });
            if (!ready)
                nap();
        }
        return found.unless(lane >= segments).across_lanes(31);
    }
};
