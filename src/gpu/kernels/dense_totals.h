/* Combines the totals within a block, for the Rows engine's dense kernels. */
#pragma once

#include "gpu/kernels/dense_port.h"
#include "gpu/kernels/rows_totals.h"

/* Whether the first pass only finds the greatest float. */
template <class Operator>
constexpr bool starts_with_maximum =
    is_float<typename Operator::Sum> &&Operator::STEPS.totals[0][0] == ROW_MAX &&
    !Operator::STEPS.totals[0][1];

template <class Totals> DEVICE Totals shuffled_totals(Totals totals, uint32_t mask)
{
    return Totals::each([&](int i, iso_row_total) { return shuffled(totals.v[i], mask); });
}

/* Gives all the block's warps the total of theirs, unless `warps` is 1. */
template <class Totals, class Stored>
DEVICE Totals across_warps(Totals own, Stored *room, uint32_t warp, uint32_t warps)
{
    if (warps == 1)
        return own;
    if (lane_id() == 0)
        room[warp] = own.to_store();
    barrier();
    const uint32_t wanted = thread_id() % (GPU_THREADS / 32);
    return Totals::from(room[wanted]).unless(wanted >= warps).across_lanes(GPU_THREADS / 32 - 1);
}
