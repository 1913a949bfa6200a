/* sm_90's ways to move data and to wait for it, for *_sm90.cu. wgmma.h has its matrix products. */
#pragma once

#include "gpu/kernels/early.h"
#include "gpu/kernels/mma.h"
#include "gpu/tensor_map.h"

/* True in one lane of a whole warp. */
DEVICE bool elected()
{
    uint32_t chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(chosen));
    return chosen;
}

/* Four warps that work together, a warp group, give up registers or take more. */
template <int COUNT> DEVICE void shrink_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(COUNT));
}

template <int COUNT> DEVICE void grow_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(COUNT));
}

/* ---- Clusters ---- */

/* It orders no memory but what mbarrier_fence covers. */
DEVICE void cluster_barrier_relaxed()
{
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" : : : "memory");
}

/* The same place in the shared memory of another block of the cluster. */
DEVICE uint32_t address_in_block(uint32_t address, uint32_t rank)
{
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

/* ---- An mbarrier is 8 bytes. A phase ends with its last arrival and its last expected byte. ----
 */

/* mbarrier_fence, and then a barrier, come between this and the first use. */
DEVICE void mbarrier_init(uint32_t at, uint32_t arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" : : "r"(at), "r"(arrivals) : "memory");
}

DEVICE void mbarrier_fence()
{
    asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
}

DEVICE void mbarrier_arrive(uint32_t at)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(at) : "memory");
}

/* For a result of address_in_block. */
DEVICE void mbarrier_arrive_in_cluster(uint32_t at)
{
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" : : "r"(at) : "memory");
}

/* Also counts as an arrival. */
DEVICE void mbarrier_expect(uint32_t at, uint32_t bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(at), "r"(bytes)
                 : "memory");
}

/* Waits for the end of a phase: 0 for the first, 1 for the second, 0 for the third. On a new
 * mbarrier, a wait for 1 ends at once. */
DEVICE void mbarrier_wait(uint32_t at, uint32_t parity)
{
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; "
                 "@!p bra AGAIN; }"
                 :
                 : "r"(at), "r"(parity)
                 : "memory");
}

/* ---- TMA. One thread starts a copy, of the box at these coordinates of a map of rank 4. ---- */

struct box_at {
    int32_t x, y, z, w;
};

DEVICE void prefetch_map(const gpu_tensor_map *map)
{
    asm volatile("prefetch.tensormap [%0];" : : "l"(map));
}

/* The whole box's bytes count toward the mbarrier `done`. */
DEVICE void load_box(uint32_t to, const gpu_tensor_map *map, box_at at, uint32_t done)
{
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3, %4, %5}], [%6];"
                 :
                 : "r"(to), "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(done)
                 : "memory");
}

/* As load_box, for data that is read only once: its lines are the first to leave the L2 cache.
 * Data that several blocks read must have no hint at all. Even evict_normal slows it by a fifth. */
DEVICE void load_box_once(uint32_t to, const gpu_tensor_map *map, box_at at, uint32_t done)
{
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;"
                 :
                 : "r"(to), "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(done),
                   "l"(policy)
                 : "memory");
}

/* As load_box, into each block of the cluster whose rank is a set bit of `blocks`. */
DEVICE void multicast_box(uint32_t to, const gpu_tensor_map *map, box_at at, uint32_t done,
                          uint16_t blocks)
{
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;"
                 :
                 : "r"(to), "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(done),
                   "h"(blocks)
                 : "memory");
}

/* Between a thread's writes to shared memory, and a barrier after which TMA or wgmma reads them. */
DEVICE void fence_for_async() { asm volatile("fence.proxy.async.shared::cta;" : : : "memory"); }

DEVICE void store_box(const gpu_tensor_map *map, box_at at, uint32_t from)
{
    asm volatile(
        "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];"
        "cp.async.bulk.commit_group;"
        :
        : "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(from)
        : "memory");
}

/* Waits until all but this thread's latest stores have read their shared memory. */
template <int BOXES> DEVICE void store_wait_but()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" : : "n"(BOXES) : "memory");
}

/* The reverse of load_matrices<false>. */
DEVICE void store_matrices(uint32_t row, const uint32_t *from)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(row), "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
                 : "memory");
}

/* Where a byte lies in a swizzled box whose rows have ROW_BYTES. */
template <int ROW_BYTES> DEVICE uint32_t swizzled(uint32_t offset)
{
    return offset ^ (offset >> 3 & (ROW_BYTES - 16));
}
