/* Map on any views. A block loads a tile of each input in the order of that input's memory, and
 * stores the results in the order of y's. gpu/tiles.h describes the tiles.
 *
 * A wide tile moves 16 bytes at a time, and any other one value. */
#pragma once

#include "gpu/kernels/early.h"
#include "gpu/kernels/map_slots.h"
#include "gpu/kernels/tiles.h"

/* Where each thread starts in an operand's tile, as a part for its lane and a part for its warp.
 * In registers, these would not last through a long formula. */
struct alignas(16) thread_starts {
    static constexpr uint32_t PARTS = 32 + GPU_THREADS / 32;
    gpu_map_step parts[PARTS];

    MEMBER void fill(uint32_t part, const gpu_map_walk &walk)
    {
        const uint32_t thread = part < 32 ? part : (part - 32) * 32;
        gpu_map_step start = {0, 0, 0};
        UNROLL
        for (int bit = 0; bit < GPU_THREAD_BITS; bit++) {
            if (thread >> bit & 1) {
                start.offset += walk.thread_steps[bit].offset;
                start.place += walk.thread_steps[bit].place;
                start.shared += walk.thread_steps[bit].shared;
            }
        }
        start.shared = GPU_MAP_ADDRESS(start.shared);
        parts[part] = start;
    }

    MEMBER gpu_map_step own() const
    {
        const gpu_map_step lane = parts[thread_id() % 32];
        const gpu_map_step warp = parts[32 + thread_id() / 32];
        return {lane.offset + warp.offset, lane.place + warp.place, lane.shared ^ warp.shared};
    }
};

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

using wide_accesses = tile_accesses<bytes16, GPU_MAP_VECTORS>;

/* Brings in one input's part of a wide tile. Where its vectors lie across y's, a thread has
 * some that are neighbours in y, and transposes them. */
template <class Word>
DEVICE void load_wide(const gpu_map_tiles_args &args, uint32_t k, const wide_accesses &x)
{
    constexpr int WIDTH = 16 / sizeof(Word);
    const uint32_t *value_steps = args.walks[k].value_steps;
    if (!value_steps[1]) {
        UNROLL
        for (int i = 0; i < GPU_MAP_VECTORS; i++) {
            if (x.exists(i))
                fetch<16>(&x.slot(i), x.element(i));
            else
                x.slot(i) = both_halves(args.one);
        }
        return;
    }
    constexpr int GROUP = WIDTH < GPU_MAP_VECTORS ? WIDTH : GPU_MAP_VECTORS;
    UNROLL
    for (int first = 0; first < GPU_MAP_VECTORS; first += GROUP) {
        using vector = pack<Word, WIDTH>;
        vector vectors[GROUP];
        UNROLL
        for (int i = 0; i < GROUP; i++)
            vectors[i] = same_bits<vector>(x.exists(first)
                                               ? load_global((const bytes16 *)x.element(first + i))
                                               : both_halves(args.one));
        const uint32_t start = x.shared_start ^ x.steps[first].shared;
        UNROLL
        for (int v = 0; v < WIDTH; v++) {
            pack<Word, GROUP> across;
            UNROLL
            for (int i = 0; i < GROUP; i++)
                across.v[i] = vectors[i].v[v];
            using words = pack<uint32_t, sizeof across / 4>;
            *(words *)(x.shared + (start ^ value_steps[v])) = same_bits<words>(across);
        }
    }
}

/* The same for any other tile. With the first input, it waits for the last tile's stores. */
template <class Formula, class Word, int ACCESSES>
DEVICE void load_narrow(const gpu_map_tiles_args &args, uint32_t k,
                        const tile_accesses<Word, ACCESSES> &x)
{
    const gpu_map_common &common = args.common;
    const bool is_scalar = common.is_scalar >> k & 1;
    const bool converts = Formula::CONVERTS && common.dtypes[k] != common.dtype;
    const uint64_t scalar = common.scalars[k];
    const auto filler = (Word)either(is_scalar, scalar, args.one);
    Word words[ACCESSES];
    UNROLL
    for (Word &word : words)
        word = filler;
    if (!is_scalar && !converts)
        x.each_that_exists([&](int i) { words[i] = load_global((const Word *)x.element(i)); });
    if (k == 1)
        barrier();
    if (converts) {
        x.load_converted(common, k);
        return;
    }
    UNROLL
    for (int i = 0; i < ACCESSES; i++)
        x.slot(i) = words[i];
}

template <class Formula> DEVICE void map_tiles(const gpu_map_tiles_args &args)
{
    using Word = typename Formula::Word;
    constexpr int MOST_INPUTS = Formula::MOST_INPUTS;
    constexpr int ACCESSES = 1 << (GPU_MAP_TILE_BITS(sizeof(Word), MOST_INPUTS) - GPU_THREAD_BITS);
    constexpr uint32_t NARROW = sizeof(Word) * ACCESSES * GPU_THREADS / sizeof(bytes16);
    constexpr uint32_t WIDE = sizeof(Word) > 1 ? GPU_MAP_WIDE_BYTES / sizeof(bytes16) : NARROW;
    using narrow_accesses = tile_accesses<Word, ACCESSES>;
    using corner = corner_of<1 + MOST_INPUTS>;
    constexpr uint32_t SLOTS = WIDE * (MOST_INPUTS > 1 ? 2 : 1);
    SHARED bytes16 slots[SLOTS];
    static_assert(MOST_INPUTS * NARROW <= SLOTS, "either tile must fit");
    SHARED corner corners[GPU_MAP_MOST_TILES];
    SHARED thread_starts starts[1 + MOST_INPUTS];
    const gpu_map_common &common = args.common;
    const uint32_t inputs = MOST_INPUTS == 1 ? 1 : common.operands - 1;
    const bool is_wide = sizeof(Word) > 1 && args.is_wide;
    const uint32_t count = is_wide ? WIDE : NARROW;
    const uint32_t first = ((uint32_t)common.first + block_id()) * args.block_tiles;
    const uint32_t tiles = v_min(args.block_tiles, args.tiles.count - first);
    const Formula formula(common);
    if (const uint32_t tile = GPU_THREADS - 1 - thread_id(); tile < tiles)
        corners[tile] =
            find_corner<1 + MOST_INPUTS>(args.tiles, first + tile, [](uint32_t, uint32_t) {});
    if (const uint32_t k = thread_id() / thread_starts::PARTS; k <= inputs)
        starts[k].fill(thread_id() % thread_starts::PARTS, args.walks[k]);
    fetch_wait();
    barrier();
    follow_earlier_kernels();

    for (const corner *at = corners; at < corners + tiles; at++) {
        const auto accesses = [&](auto kind, uint32_t k) {
            const gpu_map_step start = starts[k].own();
            return decltype(kind){args.walks[k].access_steps,
                                  at->data[k] + start.offset,
                                  (char *)(slots + (size_t)(k ? k - 1 : 0) * count),
                                  start.shared,
                                  at->bias + start.place,
                                  args.tiles.guards,
                                  at->bias != 0};
        };
        if (is_wide && at > corners)
            barrier();
        NO_UNROLL
        for (uint32_t k = 1; k <= inputs; k++) {
            if (!is_wide) {
                load_narrow<Formula>(args, k, accesses(narrow_accesses(), k));
            } else if (common.is_scalar >> k & 1) {
                NO_UNROLL
                for (uint32_t i = thread_id(); i < WIDE; i += GPU_THREADS)
                    slots[(k - 1) * WIDE + i] = both_halves(common.scalars[k]);
            } else if constexpr (sizeof(Word) > 1) {
                load_wide<Word>(args, k, accesses(wide_accesses(), k));
            }
        }
        if (is_wide)
            fetch_wait();
        barrier();
        formula.run(common, [&](auto compute) {
            NO_UNROLL
            for (uint32_t i = thread_id(); i < count; i += GPU_THREADS)
                slots[i] = compute([&](uint32_t input) { return slots[input * count + i]; });
        });
        if (is_wide) {
            warp_barrier(); /* y's vectors have changed places only within a warp */
            const auto y = accesses(wide_accesses(), 0);
            UNROLL
            for (int i = 0; i < GPU_MAP_VECTORS; i++)
                if (y.exists(i))
                    store_global((bytes16 *)y.element(i), y.slot(i));
            continue;
        }
        barrier();
        const auto y = accesses(narrow_accesses(), 0);
        if (Formula::CONVERTS && common.dtypes[0] != common.dtype)
            y.store_converted(common);
        else
            y.each_that_exists([&](int i) { store_global((Word *)y.element(i), y.slot(i)); });
    }
}
