/* The threads of matmul_sm90.cu that walk the tiles and fill the stages. One thread alone would be
 * too slow for small tiles, so several take the stages in turn. */
#pragma once

#include "ops/matmul/gpu/tensor_core/ring.h"
#include "ops/matmul/gpu/tensor_core/tiles.h"

/* A block's loads of a or of b. In a pair of blocks, each loads half of b for both. A transposed b
 * is halved along k. */
struct side_loader {
    const gpu_tensor_map *map;
    const gpu_wgmma_side &side;
    uint32_t offset;    /* of the share, within a stage */
    int first, first_k; /* of the share, within the tile and the stage */
    uint32_t box_width;

    MEMBER side_loader(const gpu_tensor_map *its_map, const gpu_wgmma_side &its_side,
                       uint32_t start, uint32_t share)
        : map(its_map), side(its_side)
    {
        box_width = side.transposed ? gpu_box_width(side.extent) : side.extent;
        first = side.transposed ? 0 : (int)(share * side.extent / 2);
        first_k = side.transposed ? (int)(share * GPU_WGMMA_DEPTH / 2) : 0;
        offset = start + first * STAGE_ROW_BYTES + first_k * box_width * 2;
    }

    MEMBER void load(uint32_t stage, int index, int k, int part, int batch, uint32_t full,
                     bool shared) const
    {
        NO_UNROLL
        for (uint32_t i = 0; i < side.extent; i += box_width) {
            const int along = index + first + (int)i;
            const box_at at = side.transposed ? box_at{along, k + first_k, part, batch}
                                              : box_at{k, along, part, batch};
            if (shared)
                multicast_box(stage + offset + i * STAGE_ROW_BYTES, map, at, full, 3);
            else if (side.is_read_once)
                load_box_once(stage + offset + i * STAGE_ROW_BYTES, map, at, full);
            else
                load_box(stage + offset + i * STAGE_ROW_BYTES, map, at, full);
        }
    }
};

DEVICE void load_tiles(const gpu_wgmma_args &args, uint32_t turn)
{
    const uint32_t rank = block_id() & args.paired;
    const side_loader a(args.maps + BATCH_A, args.a, 0, 0);
    const side_loader b(args.maps + BATCH_B, args.b, args.a.extent * STAGE_ROW_BYTES, rank);
    const int top = (int)(rank * args.a.extent);
    const int depth = GPU_WGMMA_DEPTH * (int)args.layers;

    ring at;
    tile t;
    tile_walk walk(args.tensor, block_id() >> args.paired);
    if (args.tensor.plan.groups.cut)
        wait_for_earlier_kernels();
    for (bool started = false;; started = true) {
        warp_barrier();
        const bool found = walk.next(t);
        if (!started)
            wait_to_start(args); /* The ring was prepared while the first tile was found. */
        if (!found)
            break;
        const iso_dim batch = iso_layout_offsets(&args.batch, BATCH_BIAS, t.matrix);
        const int row = (int)t.row + top;
        const int column = (int)t.column;
        const int stages = max((t.depth + depth - 1) >> count_trailing_zeros(depth), 1);
        const int first_k = t.depth ? (int)t.k : -depth; /* which gives zeros */
        NO_UNROLL
        for (int part = (int)t.part; part < (int)(t.part + args.parts); part++) {
            NO_UNROLL
            for (int i = 0; i < stages; i++, at.advance(args)) {
                warp_barrier();
                if (turn-- % GPU_WGMMA_LOADERS || !elected())
                    continue;
                uint32_t to = shared_address(dynamic_shared) + stage_offset(args, at.stage);
                int k = first_k + i * depth;
                mbarrier_wait(at.empty(), at.lap ^ 1);
                NO_UNROLL
                for (const int end = k + depth; k < end;
                     k += GPU_WGMMA_DEPTH, to += gpu_wgmma_layer_bytes(&args)) {
                    b.load(to, column, k, part, (int)batch.strides[BATCH_B], at.full(),
                           args.paired);
                    a.load(to, row, k, part, (int)batch.strides[BATCH_A], at.full(), false);
                }
                if (!i && part == (int)t.part) {
                    const iso_dim offsets = tile_offsets(args.tensor, t);
                    const corner whole = {offsets.strides[BATCH_C], offsets.strides[BATCH_BIAS],
                                          t.rows, t.columns};
                    shared_control().jobs[at.stage] = {
                        {column, row, (int)t.piece, (int)batch.strides[BATCH_C]},
                        whole.moved(args.tensor.plan, top, 0),
                        stages};
                }
                mbarrier_expect(at.full(), gpu_wgmma_stage_bytes(&args));
            }
        }
    }
    warp_barrier();
    if (turn % GPU_WGMMA_LOADERS || !elected())
        return;
    mbarrier_wait(at.empty(), at.lap ^ 1);
    shared_control().jobs[at.stage].stages = 0;
    mbarrier_arrive(at.full());
}
