/* The shared memory of matmul_sm90.cu: mbarriers, a ring of stages, and the warps' slots. */
#pragma once

#include "gpu/kernels/wgmma.h"
#include "ops/matmul/gpu/tensor_core/arguments.h"
#include "ops/matmul/gpu/tensor_core/fragments.h"

/* What the thread that loads tells the warps that multiply, with a tile's first stage. */
struct alignas(16) job {
    box_at in_map;
    corner in_c;
    int stages; /* for each part; 0 after the last tile */
};

struct control {
    job jobs[GPU_WGMMA_MOST_STAGES];
    uint64_t full[GPU_WGMMA_MOST_STAGES], empty[GPU_WGMMA_MOST_STAGES];
};
static_assert(sizeof(control) <= GPU_WGMMA_CONTROL_BYTES, "the stages follow it");

/* Tells the compiler that a warp's lanes have the same value. Otherwise, wgmma's loop is slower. */
template <class T> DEVICE T uniform(T value) { return __shfl_sync(~0U, value, 0); }

DEVICE control &shared_control() { return *(control *)dynamic_shared; }

enum { STAGE_ROW_BYTES = 2 * GPU_WGMMA_DEPTH, MULTIPLYING_THREADS = 256 };

/* From the start of shared memory. Stage number `args.stages` is where the slots are. */
DEVICE uint32_t stage_offset(const gpu_wgmma_args &args, uint32_t stage)
{
    return GPU_WGMMA_CONTROL_BYTES + stage * gpu_wgmma_stage_bytes(&args);
}

DEVICE uint32_t cluster_size(const gpu_wgmma_args &args) { return 1 + args.paired; }

/* A thread's place in the ring. */
struct ring {
    uint32_t stage = 0, lap = 0;

    MEMBER uint32_t full() const { return shared_address(shared_control().full + stage); }
    MEMBER uint32_t empty() const { return shared_address(shared_control().empty + stage); }

    MEMBER void advance(const gpu_wgmma_args &args)
    {
        if (++stage == args.stages) {
            stage = 0;
            lap ^= 1;
        }
    }
};

/* By the warps that multiply. Each mbarrier takes a while to set up, so they share the work. */
DEVICE void prepare_ring(const gpu_wgmma_args &args, uint32_t warp)
{
    if (!elected())
        return;
    if (warp < BATCH_BIAS && (args.has_c_map || warp != BATCH_C))
        prefetch_map(args.maps + warp);
    NO_UNROLL
    for (ring at = {warp}; at.stage < args.stages; at.stage += MULTIPLYING_THREADS / 32) {
        mbarrier_init(at.full(), 1);
        mbarrier_init(at.empty(), gpu_wgmma_warps(&args) * cluster_size(args));
    }
    mbarrier_fence();
}

/* By every warp, before it uses the ring or global memory. */
DEVICE void wait_to_start(const gpu_wgmma_args &args)
{
    warp_barrier();
    asm volatile("barrier.sync 0;" : : : "memory"); /* The warps come from different branches. */
    if (args.paired)
        cluster_barrier_relaxed();
    wait_for_earlier_kernels();
    release_later_kernels();
}
