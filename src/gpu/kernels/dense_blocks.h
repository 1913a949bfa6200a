/* Combines the totals of the blocks that share a dense row and wait for each other. */
#pragma once

#include "gpu/dense_args.h"
#include "gpu/kernels/dense_port.h"
#include "gpu/kernels/rows_totals.h"
#include "gpu/kernels/slots.h"

#if __CUDA_ARCH__ >= 900
#include "gpu/kernels/hopper.h"
#endif

/* It lies in shared memory. The blocks are a cluster, or else they meet in scratch memory. */
template <class Sum, int PASSES> struct dense_blocks {
    using stored = pack<Sum, ROW_TOTALS>;

    uint32_t ticket;
#if __CUDA_ARCH__ >= 900
    uint64_t arrived[PASSES];
    stored totals[PASSES][GPU_DENSE_CLUSTER];
#endif

    /* Gives the block's number, by which it finds its segment. */
    MEMBER uint32_t open(const gpu_dense_args &args, uint32_t number)
    {
#if __CUDA_ARCH__ >= 900
        if (args.sharing == GPU_DENSE_IN_CLUSTER) {
            if (thread_id() == 0) {
                UNROLL
                for (uint64_t &each : arrived)
                    mbarrier_init(shared_address(&each), 1);
                mbarrier_fence();
            }
            asm volatile("barrier.cluster.arrive.relaxed;" : : : "memory");
        }
#endif
        if (args.sharing != GPU_DENSE_IN_SCRATCH)
            return number;
        if (thread_id() == 0)
            ticket = (uint32_t)atomic_add((uint64_t *)args.scratch, 1);
        barrier();
        return same_in_warp(ticket);
    }

    /* Gives all the row's blocks the total of theirs. */
    template <class Totals>
    MEMBER Totals across(const gpu_dense_args &args, int pass, uint32_t row, uint32_t segment,
                         Totals own)
    {
        return exchange(args, pass, row, segment, own)
            .unless(lane_id() >= args.segments)
            .across_lanes(31);
    }

    /* Gives a lane the totals of the block that has its number. */
    template <class Totals>
    MEMBER Totals exchange(const gpu_dense_args &args, int pass, uint32_t row, uint32_t segment,
                           Totals own)
    {
#if __CUDA_ARCH__ >= 900
        if (args.sharing == GPU_DENSE_IN_CLUSTER)
            return Totals::from(exchange_in_cluster(args.segments, pass, segment, own.to_store()));
#endif
        uint64_t *slots = (uint64_t *)args.scratch + GPU_DENSE_TICKET_WORDS +
                          ((size_t)row * PASSES + pass) * args.segments * ROW_TOTALS;
        UNROLL
        for (int i = 0; i < Totals::COUNT; i++)
            if (thread_id() == 0)
                write_slot(slots + (size_t)segment * ROW_TOTALS + i, own.v[i]);
        const bool wanted = lane_id() < args.segments && lane_id() != segment;
        for (;; nap()) {
            uint32_t ready = 1;
            const Totals found = Totals::each([&](int i, iso_row_total) {
                const Sum total =
                    read_slot<Sum>(slots + (size_t)lane_id() * ROW_TOTALS + i, wanted, ready);
                return either(wanted, total, own.v[i]);
            });
            if (!any_in_warp(!ready))
                return found;
        }
    }

#if __CUDA_ARCH__ >= 900
    /* Each block waits for all that the others send it, so none ends before it is written to. */
    MEMBER stored exchange_in_cluster(uint32_t segments, int pass, uint32_t segment, stored own)
    {
        const uint32_t done = shared_address(arrived + pass);
        if (pass == 0)
            asm volatile("barrier.cluster.wait;" : : : "memory");
        if (thread_id() == 0)
            mbarrier_expect(done, segments * sizeof own);
        if (thread_id() < segments)
            asm volatile(
                "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];"
                :
                : "r"(address_in_block(shared_address(&totals[pass][segment]), thread_id())),
                  "l"(same_bits<uint64_t>(own)), "r"(address_in_block(done, thread_id()))
                : "memory");
        mbarrier_wait(done, 0);
        return totals[pass][lane_id() % GPU_DENSE_CLUSTER];
    }
#endif
};
