/* A scan's tiles: where they lie, and how they move between memory and a block. */
#pragma once

#include "gpu/kernels/port.h"

enum { WARPS = GPU_THREADS / 32 };

typedef struct tile {
    char *y;
    const char *x;
    uint32_t bias;  /* added to a place, it reaches a guard bit if the slot is past the edge */
    uint32_t along; /* its number within its chain */
    uint32_t chain;
    uint32_t number;
    bool exists;
} tile;

typedef struct block_memory {
    __attribute__((aligned(16))) float values[(1 << SCAN_TILE_BITS) + 4 * GPU_THREADS];
    /* By column. The odd lengths spread columns over the banks. */
    float warp_totals[32][WARPS + 1];
    float carries[32][SCAN_MAX_LEVELS * SCAN_RADIX_BITS + 1]; /* for each bit of tile.along */
    tile tiles[3];
    tile ahead;                        /* to prefetch */
    gpu_scan_step starts[GPU_THREADS]; /* here, because registers are short */
} block_memory;

DEVICE tile find_tile(const gpu_scan_args &args, uint64_t ticket)
{
    tile t = {args.y, args.x, 0, 0, 0, (uint32_t)ticket, ticket < args.tiles};
    uint32_t rest = t.exists ? (uint32_t)ticket : 0;
    uint32_t chains = 1;
    NO_UNROLL
    for (uint32_t i = 0; i < args.ndim; i++) {
        const gpu_scan_dim &d = args.dims[i];
        const uint32_t outer = rest / d.tiles;
        const uint32_t index = rest - outer * d.tiles;
        const int64_t first = (int64_t)index << d.bits;
        const int64_t excess = first + (1 << d.bits) - d.dim.size;
        t.y += first * d.dim.y * (int64_t)sizeof(float);
        t.x += first * d.dim.x * (int64_t)sizeof(float);
        if (excess > 0)
            t.bias += (uint32_t)excess << d.shift;
        if (i == args.axis) {
            t.along = index;
        } else {
            t.chain += index * chains;
            chains *= d.tiles;
        }
        rest = outer;
    }
    return t;
}

DEVICE gpu_scan_step thread_start(const gpu_scan_args &args)
{
    gpu_scan_step start = {0, 0, 0, 0};
    UNROLL
    for (int bit = 0; bit < SCAN_THREAD_BITS; bit++) {
        if (thread_id() >> bit & 1) {
            start.y += args.thread_steps[bit].y;
            start.x += args.thread_steps[bit].x;
            start.place += args.thread_steps[bit].place;
            start.shared += args.thread_steps[bit].shared;
        }
    }
    return start;
}

enum action { FETCH, STORE, PREFETCH };

template <action ACTION, int WIDTH> DEVICE void move(float *global, float *shared)
{
    if (ACTION == PREFETCH)
        prefetch(global);
    else if (ACTION == STORE && WIDTH == 4)
        store_quad(global, *(const quad *)shared);
    else if (ACTION == STORE)
        store_one(global, *shared);
    else if (WIDTH == 4)
        fetch_quad(shared, global);
    else
        fetch(shared, global);
}

/* Moves this thread's share of a tile, WIDTH slots at a time. */
template <action ACTION, int WIDTH>
DEVICE void move_tile(const gpu_scan_args &args, const tile &t, block_memory &memory)
{
    const gpu_scan_step start = memory.starts[thread_id()];
    char *global = ACTION == STORE ? t.y + start.y : (char *)t.x + start.x;
    float *shared = memory.values + start.shared + (ACTION == STORE ? 0 : args.padding);
    if (t.bias == 0) {
        UNROLL
        for (int i = 0; i < SCAN_HELD / WIDTH; i++) {
            const gpu_scan_step &step = args.access_steps[i];
            move<ACTION, WIDTH>((float *)(global + (ACTION == STORE ? step.y : step.x)),
                                shared + step.shared);
        }
        return;
    }
    const uint32_t place = t.bias + start.place;
    UNROLL
    for (int i = 0; i < SCAN_HELD / WIDTH; i++) {
        const gpu_scan_step &step = args.access_steps[i];
        float *at = (float *)(global + (ACTION == STORE ? step.y : step.x));
        if (!((place + step.place + WIDTH - 1) & args.guards)) {
            move<ACTION, WIDTH>(at, shared + step.shared);
        } else if (ACTION != PREFETCH) {
            UNROLL
            for (int k = 0; k < WIDTH - 1; k++)
                if (!((place + step.place + k) & args.guards))
                    move<ACTION, 1>(at + k, shared + step.shared + k);
        }
    }
}

template <bool COLUMNS> DEVICE quad load_slots(const float *slots, int first, uint32_t column_bits)
{
    if (!COLUMNS)
        return *(const quad *)(slots + first);
    return {{slots[first << column_bits], slots[(first + 1) << column_bits],
             slots[(first + 2) << column_bits], slots[(first + 3) << column_bits]}};
}

/* Exchanges the thread's registers with its 32 slots. The sums go back `padding`
 * words lower, each into room just vacated, so no value needs a second register. */
template <bool COLUMNS>
DEVICE void exchange(float *v, float *slots, uint32_t column_bits, uint32_t padding)
{
    float *lower = slots - padding;
    UNROLL
    for (int i = 0; i < SCAN_HELD; i += COLUMNS ? 1 : 4) {
        if (COLUMNS) {
            lower[i << column_bits] = v[i];
            v[i] = slots[i << column_bits];
        } else {
            *(quad *)(lower + i) = {{v[i], v[i + 1], v[i + 2], v[i + 3]}};
            const quad fetched = *(const quad *)(slots + i);
            __builtin_memcpy(v + i, &fetched, sizeof fetched);
        }
    }
}
