/* An elementwise operator on any pair of views. A block loads a tile in the order of x's memory,
 * changes it in shared memory, and stores it in the order of y's. */
#pragma once

#include "gpu/kernels/pack.h"
#include "gpu/kernels/tiles.h"
#include "gpu/map_args.h"

using bytes16 = pack<uint32_t, 4>;

/* Slots past the tensor's edge hold `filler`. change(slots, count) gets the tile as bytes16, in no
 * particular order, and ends with a barrier if it writes. */
template <class Word, class Change>
DEVICE void map_tiles(const gpu_map_args &args, Word filler, Change change)
{
    constexpr int ACCESSES = 1 << (GPU_MAP_TILE_BITS(sizeof(Word)) - GPU_THREAD_BITS);
    constexpr uint32_t COUNT = sizeof(Word) * ACCESSES * GPU_THREADS / sizeof(bytes16);
    SHARED bytes16 slots[COUNT];
    SHARED tile_corner corners[GPU_MAP_TURNS];
    const uint32_t first = ((uint32_t)args.first + block_id()) * args.turns;
    const uint32_t turns = v_min_u32(args.turns, args.tiles.count - first);
    if (thread_id() < turns)
        corners[thread_id()] =
            find_corner(args.tiles, first + thread_id(), [](uint32_t, uint32_t) {});
    const gpu_step load = thread_start(args.loads);
    const gpu_step store = thread_start(args.stores);
    barrier();

    const auto slot = [&](const gpu_step &start, const gpu_step &step) {
        return (Word *)((char *)slots + (GPU_MAP_ADDRESS(start.shared) ^ step.shared));
    };
    for (const tile_corner *corner = corners; corner < corners + turns; corner++) {
        const tile_corner at = *corner;
        const auto each_within = [&](const gpu_walk &walk, const gpu_step &start, auto visit) {
            if (!at.bias) {
                UNROLL
                for (int i = 0; i < ACCESSES; i++)
                    visit(i, walk.access_steps[i]);
                return;
            }
            UNROLL
            for (int i = 0; i < ACCESSES; i++)
                if (!((at.bias + start.place + walk.access_steps[i].place) & args.tiles.guards))
                    visit(i, walk.access_steps[i]);
        };
        Word words[ACCESSES];
        UNROLL
        for (int i = 0; i < ACCESSES; i++)
            words[i] = filler;
        each_within(args.loads, load, [&](int i, const gpu_step &step) {
            words[i] = load_global((const Word *)(at.x + load.x + step.x));
        });
        barrier();
        UNROLL
        for (int i = 0; i < ACCESSES; i++)
            *slot(load, args.loads.access_steps[i]) = words[i];
        barrier();
        change(slots, COUNT);
        each_within(args.stores, store, [&](int, const gpu_step &step) {
            store_global((Word *)(at.y + store.y + step.y), *slot(store, step));
        });
    }
}
