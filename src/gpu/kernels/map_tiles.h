/* Map on any views. A block loads a tile of each input in the order of that input's memory, and
 * stores the results in the order of y's. gpu/tiles.h describes the tiles. */
#pragma once

#include "gpu/kernels/early.h"
#include "gpu/kernels/elements.h"
#include "gpu/kernels/tiles.h"
#include "gpu/map_args.h"

DEVICE gpu_map_step thread_start(const gpu_map_walk &walk)
{
    gpu_map_step start = {0, 0, 0};
    UNROLL
    for (int bit = 0; bit < GPU_THREAD_BITS; bit++) {
        if (thread_id() >> bit & 1) {
            start.offset += walk.thread_steps[bit].offset;
            start.place += walk.thread_steps[bit].place;
            start.shared += walk.thread_steps[bit].shared;
        }
    }
    start.shared = GPU_MAP_ADDRESS(start.shared);
    return start;
}

/* A thread's accesses to one operand, in one tile. */
template <class Word, int ACCESSES> struct tile_accesses {
    const gpu_map_step *steps;
    char *global, *shared;
    uint32_t shared_start;
    uint32_t place, guards;
    bool at_edge;

    MEMBER char *element(int i) const { return global + steps[i].offset; }
    MEMBER Word &slot(int i) const { return *(Word *)(shared + (shared_start ^ steps[i].shared)); }
    MEMBER bool exists(int i) const { return !((place + steps[i].place) & guards); }

    template <class Visit> MEMBER void each_that_exists(Visit visit) const
    {
        if (!at_edge) {
            UNROLL
            for (int i = 0; i < ACCESSES; i++)
                visit(i);
            return;
        }
        UNROLL
        for (int i = 0; i < ACCESSES; i++)
            if (exists(i))
                visit(i);
    }

    /* A few loads are in flight at a time, and one copy of the conversion serves them all. */
    MEMBER void load_converted(const gpu_map_common &common, uint32_t k) const
    {
        constexpr int BATCH = 4;
        NO_UNROLL
        for (int first = 0; first < ACCESSES; first += BATCH) {
            uint64_t bits[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; i++)
                bits[i] = exists(first + i) ? load_bits(element(first + i), common.sizes[k]) : 0;
            NO_UNROLL
            for (int i = first; i < first + BATCH; i++) {
                slot(i) = (Word)converted_quickly(common.dtype, common.dtypes[k], bits[0]);
                UNROLL
                for (int later = 1; later < BATCH; later++)
                    bits[later - 1] = bits[later];
            }
        }
    }

    MEMBER void store_converted(const gpu_map_common &common) const
    {
        NO_UNROLL
        for (int i = 0; i < ACCESSES; i++)
            if (exists(i))
                store_bits(element(i), common.sizes[0],
                           converted_quickly(common.dtypes[0], common.dtype, slot(i)));
    }
};

template <class Formula> DEVICE void map_tiles(const gpu_map_tiles_args &args)
{
    using Word = typename Formula::Word;
    constexpr int MOST_INPUTS = Formula::MOST_INPUTS;
    constexpr int ACCESSES = 1 << (GPU_MAP_TILE_BITS(sizeof(Word), MOST_INPUTS) - GPU_THREAD_BITS);
    constexpr uint32_t COUNT = sizeof(Word) * ACCESSES * GPU_THREADS / sizeof(bytes16);
    using corner = corner_of<1 + MOST_INPUTS>;
    SHARED bytes16 slots[MOST_INPUTS][COUNT];
    SHARED corner corners[GPU_MAP_MOST_TILES];
    const gpu_map_common &common = args.common;
    const uint32_t inputs = MOST_INPUTS == 1 ? 1 : common.operands - 1;
    const uint32_t first = ((uint32_t)common.first + block_id()) * args.block_tiles;
    const uint32_t tiles = v_min(args.block_tiles, args.tiles.count - first);
    const Formula formula(common);
    if (thread_id() < tiles)
        corners[thread_id()] = find_corner<1 + MOST_INPUTS>(args.tiles, first + thread_id(),
                                                            [](uint32_t, uint32_t) {});
    const gpu_map_step y_start = thread_start(args.walks[0]);
    const gpu_map_step x_start = thread_start(args.walks[1]);
    fetch_wait();
    barrier();
    follow_earlier_kernels();

    for (const corner *at = corners; at < corners + tiles; at++) {
        const auto accesses = [&](uint32_t k, const gpu_map_step &start) {
            return tile_accesses<Word, ACCESSES>{args.walks[k].access_steps,
                                                 at->data[k] + start.offset,
                                                 (char *)slots[k ? k - 1 : 0],
                                                 start.shared,
                                                 at->bias + start.place,
                                                 args.tiles.guards,
                                                 at->bias != 0};
        };
        NO_UNROLL
        for (uint32_t k = 1; k <= inputs; k++) {
            const auto x = accesses(k, k == 1 ? x_start : thread_start(args.walks[k]));
            const bool is_scalar = common.is_scalar >> k & 1;
            const bool converts = Formula::CONVERTS && common.dtypes[k] != common.dtype;
            Word words[ACCESSES];
            UNROLL
            for (int i = 0; i < ACCESSES; i++)
                words[i] = (Word)(is_scalar ? common.scalars[k] : args.one);
            if (!is_scalar && !converts)
                x.each_that_exists(
                    [&](int i) { words[i] = load_global((const Word *)x.element(i)); });
            if (k == 1) /* the last tile's stores are done */
                barrier();
            if (converts) {
                x.load_converted(common, k);
                continue;
            }
            UNROLL
            for (int i = 0; i < ACCESSES; i++)
                x.slot(i) = words[i];
        }
        barrier();
        formula.run(common, [&](auto compute) {
            NO_UNROLL
            for (uint32_t i = thread_id(); i < COUNT; i += GPU_THREADS)
                slots[0][i] = compute([&](uint32_t input) { return slots[input][i]; });
        });
        barrier();
        const auto y = accesses(0, y_start);
        if (Formula::CONVERTS && common.dtypes[0] != common.dtype)
            y.store_converted(common);
        else
            y.each_that_exists([&](int i) { store_global((Word *)y.element(i), y.slot(i)); });
    }
}
