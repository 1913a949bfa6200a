/* The tensor-core order with wgmma and TMA.
 *
 * A block stays on its multiprocessor, and takes tiles in turn. One warp group fills a ring of
 * stages, and runs ahead into the next tile. One or two others multiply, 64 rows each. The blocks
 * of a cluster have tiles that touch, and load what they have in common only once. */
#include "ops/matmul/gpu/tensor_core/loader.h"
#include "ops/matmul/gpu/tensor_core/parts.h"
#include "ops/matmul/gpu/tensor_core/writer.h"

/* A side as wgmma sees it in the first stage, and how far it is to the next step. */
struct operand {
    uint64_t first;
    uint32_t step;

    /* wgmma always reads 64 rows of a. With fewer, it reads other data, for sums that are dropped.
     */
    MEMBER operand(uint32_t address, uint32_t extent, bool transposed)
    {
        const uint32_t width = gpu_box_width(extent);
        first = transposed ? wgmma_operand(address, 2 * width,
                                           width < extent ? width * STAGE_ROW_BYTES : 0)
                           : wgmma_operand(address, STAGE_ROW_BYTES);
        step = transposed ? 2 * width : 2;
    }
};

template <int WIDTH> struct multiplier {
    static constexpr int LAYERS = GPU_WGMMA_LAYERS(WIDTH), STEPS = GPU_WGMMA_DEPTH / 16;

    const gpu_wgmma_args &args;
    const uint32_t group;
    ring at = {};

    /* Each block of the cluster writes to this one's stages, so each hears that one is free. */
    MEMBER void release(uint32_t empty) const
    {
        if (thread_id() % 32 < cluster_size(args))
            mbarrier_arrive_in_cluster(address_in_block(empty, thread_id() % 32));
    }

    template <iso_dtype DTYPE, bool A_TRANSPOSED, bool B_TRANSPOSED>
    MEMBER void chain(float (&sums)[WIDTH / 2], int stages)
    {
        const uint32_t start = shared_address(dynamic_shared) + stage_offset(args, 0);
        const operand a(start + group * GPU_WGMMA_ROWS * STAGE_ROW_BYTES, args.a.extent,
                        A_TRANSPOSED);
        const operand b(start + args.a.extent * STAGE_ROW_BYTES, WIDTH, B_TRANSPOSED);
        const uint32_t layer = (args.a.extent + WIDTH) * (STAGE_ROW_BYTES / 16);
        uint32_t last = 0;
        int i = 0;
        NO_UNROLL
        do {
            const uint32_t moved = at.stage * LAYERS * layer;
            mbarrier_wait(at.full(), at.lap);
            wgmma_begin();
            UNROLL
            for (int step = 0; step < LAYERS * STEPS; step++) {
                const uint32_t to_layer = moved + step / STEPS * layer;
                wgmma_step<DTYPE, A_TRANSPOSED, B_TRANSPOSED>(
                    sums, wgmma_moved(a.first, to_layer + step % STEPS * a.step),
                    wgmma_moved(b.first, to_layer + step % STEPS * b.step), i || step);
            }
            wgmma_group();
            wgmma_wait_but<1>();
            if (i)
                release(last);
            last = at.empty();
            at.advance(args);
        } while (++i < stages);
        wgmma_wait_but<0>();
        wgmma_done(sums);
        release(last);
    }

    template <iso_dtype DTYPE> MEMBER void chain(float (&sums)[WIDTH / 2], int stages)
    {
        if (args.a.transposed)
            args.b.transposed ? chain<DTYPE, true, true>(sums, stages)
                              : chain<DTYPE, true, false>(sums, stages);
        else
            args.b.transposed ? chain<DTYPE, false, true>(sums, stages)
                              : chain<DTYPE, false, false>(sums, stages);
    }

    /* One piece's sums. */
    MEMBER void chain(float (&sums)[WIDTH / 2], int stages)
    {
        if (args.tensor.plan.dtype == ISO_F16)
            chain<ISO_F16>(sums, stages);
        else
            chain<ISO_BF16>(sums, stages);
    }
};

template <int WIDTH, bool ADDS_PARTS>
DEVICE void multiply_tiles(const gpu_wgmma_args &args, uint32_t warp)
{
    multiplier<WIDTH> tensor_cores = {args, warp / 4};
    writer<WIDTH> out(args, warp);
    for (;;) {
        mbarrier_wait(tensor_cores.at.full(), tensor_cores.at.lap);
        const job j = shared_control().jobs[tensor_cores.at.stage];
        const int stages = uniform(j.stages);
        if (!stages)
            return out.finish();
        float sums[WIDTH / 2] = {};
        wgmma_done(sums);
        if constexpr (ADDS_PARTS) {
            add_parts(args, sums, [&](auto &part_sums) { tensor_cores.chain(part_sums, stages); });
            out.start(j);
        } else {
            out.start(j);
            tensor_cores.chain(sums, stages);
        }
        warp_barrier();
        out.store(j, sums);
        warp_barrier();
    }
}

template <int WIDTH, bool ADDS_PARTS> DEVICE void product(const gpu_wgmma_args &args)
{
    constexpr bool NEEDS_MOST = ADDS_PARTS && WIDTH > 64; /* of the registers, to multiply */
    const uint32_t warp = uniform(thread_id() / 32);
    if (warp >= MULTIPLYING_THREADS / 32) {
        shrink_registers<NEEDS_MOST ? 56 : 104>();
        load_tiles(args, warp);
    } else {
        prepare_ring(args, warp);
        wait_to_start(args);
        grow_registers<NEEDS_MOST ? 224 : 200>();
        if (warp < gpu_wgmma_warps(&args))
            multiply_tiles<WIDTH, ADDS_PARTS>(args, warp);
    }
    if (args.paired)
        cluster_barrier_relaxed(); /* for the others may yet arrive at this block's mbarriers */
}

#define DEFINE(unused, width, adds_parts)                                                          \
    KERNEL_OF_THREADS(matmul_wgmma_##width##_##adds_parts, gpu_wgmma_args, GPU_WGMMA_THREADS, 1)   \
    {                                                                                              \
        product<width, adds_parts>(args);                                                          \
    }

GPU_WGMMA_KERNELS(DEFINE, )
