/* Moves a scan's tiles between memory and a block, WIDTH slots at a time. */
#pragma once

#include "ops/scan/gpu/tile.h"

enum action { FETCH, STORE, PREFETCH };

/* Whether an access lies within the tensor. If a thread's last one does, so do all. */
template <int WIDTH> DEVICE bool within(const gpu_scan_args &args, uint32_t place, int access)
{
    return !((place + args.walk.access_steps[access].place + WIDTH - 1) & args.tiles.guards);
}

/* ---- Elements that are sums already, and in order ---- */

template <action ACTION, int WIDTH, class Sum> DEVICE void move(char *global, Sum *shared)
{
    if (ACTION == PREFETCH)
        prefetch(global);
    else if (ACTION == STORE && WIDTH > 1)
        store_quad((float *)global, *(const quad *)shared);
    else if (ACTION == STORE)
        store_global((Sum *)global, *shared);
    else
        fetch<WIDTH * sizeof(Sum)>(shared, global);
}

template <action ACTION, int WIDTH, bool WHOLE, class Sum>
DEVICE void move_direct(const gpu_scan_args &args, uint32_t place, char *global, Sum *shared)
{
    UNROLL_LONG
    for (int i = 0; i < held_count<Sum> / WIDTH; i++) {
        const gpu_step &step = args.walk.access_steps[i];
        if (WHOLE || within<WIDTH>(args, place, i))
            move<ACTION, WIDTH>(global + (ACTION == STORE ? step.y : step.x), shared + step.shared);
    }
}

/* A whole tile that is one run of memory. Threads start at its first aligned line, so that warps
 * touch whole sectors, and the last access wraps around. */
template <action ACTION, class Sum> DEVICE void move_dense(char *global, Sum *shared)
{
    constexpr int HELD = held_count<Sum>;
    const auto padded = [](int slot) { return slot + slot / HELD * quad_count<Sum>; };
    if (ACTION == PREFETCH)
        return prefetch((Sum *)global + (size_t)thread_id() * HELD);
    const int first = (int)(thread_id() + -(uintptr_t)global / sizeof(Sum) % HELD);
    UNROLL_LONG
    for (int at = 0; at < (HELD - 1) * GPU_THREADS; at += GPU_THREADS)
        move<ACTION, 1>((char *)((Sum *)global + first + at), shared + padded(first) + padded(at));
    const int last = (first + (HELD - 1) * GPU_THREADS) % (HELD * GPU_THREADS);
    move<ACTION, 1>((char *)((Sum *)global + last), shared + padded(last));
}

/* ---- Elements that pass through registers, to change type or order ---- */

/* Loads go in batches, so that their waits overlap. If UNCHECKED, all are within the tensor and in
 * order. */
template <int WIDTH, bool UNCHECKED, class Raw, bool F16, class Sum>
DEVICE void fetch_as(const gpu_scan_args &args, uint32_t place, const char *global, Sum *shared)
{
    constexpr int BATCH = BATCH_LONG(WIDTH * sizeof(Raw) == 16 ? 4 : 8);
    const bool flipped = !UNCHECKED && args.tiles.dims[0].dim.x < 0;
    global -= flipped ? (WIDTH - 1) * sizeof(Raw) : 0;
    NO_UNROLL
    for (int first = 0; first < held_count<Sum> / WIDTH; first += BATCH) {
        const gpu_step *steps = args.walk.access_steps + first;
        pack<Raw, WIDTH> raw[BATCH] = {};
        UNROLL
        for (int i = 0; i < BATCH; i++)
            if (UNCHECKED || within<WIDTH>(args, place, first + i))
                raw[i] = load_global((const pack<Raw, WIDTH> *)(global + steps[i].x));
        UNROLL
        for (int i = 0; i < BATCH; i++) {
            pack<Sum, WIDTH> sums;
            UNROLL
            for (int k = 0; k < WIDTH; k++)
                sums.v[k] = widened<Sum, F16>(args, raw[i].v[k]);
            *(pack<Sum, WIDTH> *)(shared + steps[i].shared) = reversed_if(sums, flipped);
        }
    }
}

template <int WIDTH, bool UNCHECKED, class Raw, bool F16, class Sum>
DEVICE void store_as(const gpu_scan_args &args, uint32_t place, char *global, const Sum *shared)
{
    constexpr int BATCH = 8;
    const bool flipped = !UNCHECKED && args.tiles.dims[0].dim.y < 0;
    global -= flipped ? (WIDTH - 1) * sizeof(Raw) : 0;
    NO_UNROLL
    for (int first = 0; first < held_count<Sum> / WIDTH; first += BATCH) {
        UNROLL_LONG
        for (int i = 0; i < BATCH; i++) {
            const gpu_step &step = args.walk.access_steps[first + i];
            const auto raw = narrowed<Raw, F16>(
                reversed_if(*(const pack<Sum, WIDTH> *)(shared + step.shared), flipped));
            if (UNCHECKED || within<WIDTH>(args, place, first + i))
                store_global((pack<Raw, WIDTH> *)(global + step.y), raw);
        }
    }
}

/* The last slots of a fastest axis that WIDTH does not divide. */
template <action ACTION, int WIDTH, class Raw, bool F16, class Sum>
DEVICE void move_ends(const gpu_scan_args &args, uint32_t place, char *global, Sum *shared)
{
    const int64_t next = ACTION == STORE ? args.tiles.dims[0].dim.y : args.tiles.dims[0].dim.x;
    NO_UNROLL
    for (int i = 0; i < held_count<Sum> / WIDTH; i++) {
        const gpu_step &step = args.walk.access_steps[i];
        if (within<WIDTH>(args, place, i))
            continue;
        NO_UNROLL
        for (int k = 0; !((place + step.place + k) & args.tiles.guards); k++) {
            const int slot = args.backwards ? WIDTH - 1 - k : k;
            Raw *at = (Raw *)(global + (ACTION == STORE ? step.y : step.x) +
                              (args.backwards ? -slot : k) * next);
            if constexpr (ACTION == STORE)
                *at = narrowed<Raw, F16>(pack<Sum, 1>{{shared[step.shared + slot]}}).v[0];
            else
                shared[step.shared + slot] = widened<Sum, F16>(args, *at);
        }
    }
}

template <action ACTION, int WIDTH, bool CONVERTS, class Raw, bool F16, class Sum>
DEVICE void move_as(const gpu_scan_args &args, uint32_t place, char *global, Sum *shared)
{
    constexpr bool SAME = sizeof(Raw) == sizeof(Sum);
    const bool flipped =
        CONVERTS && WIDTH > 1 && !args.backwards &&
        (ACTION == STORE ? args.tiles.dims[0].dim.y : args.tiles.dims[0].dim.x) < 0;
    const bool whole = within<WIDTH>(args, place, held_count<Sum> / WIDTH - 1);
    const auto converting = [&](auto unchecked) {
        if constexpr (ACTION == STORE)
            store_as<WIDTH, decltype(unchecked)::value, Raw, F16>(args, place, global, shared);
        else
            fetch_as<WIDTH, decltype(unchecked)::value, Raw, F16>(args, place, global, shared);
    };
    if (SAME && !flipped && whole)
        move_direct<ACTION, WIDTH, true>(args, place, global, shared);
    else if (SAME && !flipped)
        move_direct<ACTION, WIDTH, false>(args, place, global, shared);
    else if (WIDTH > 1 && !flipped && whole)
        converting(constant<true>());
    else
        converting(constant<false>());
    if (WIDTH > 1 && !whole && args.tiles.dims[0].dim.size % WIDTH)
        move_ends<ACTION, WIDTH, Raw, F16>(args, place, global, shared);
}

/* For elements narrower than a sum: calls move(a Raw, whether it is float16). */
template <action ACTION, class Sum, class Move>
DEVICE void with_narrow_type(const gpu_scan_args &args, Move move)
{
    const uint32_t bytes = ACTION == STORE ? args.y_bytes : args.x_bytes;
    if constexpr (sizeof(Sum) == 8) {
        if (bytes == 4)
            return move(uint32_t(), constant<false>());
    }
    if constexpr (is_float<Sum>) {
        if ((ACTION == STORE ? args.y_dtype : args.x_dtype) == ISO_F16)
            return move(uint16_t(), constant<true>());
    } else if (bytes == 1) {
        return move(uint8_t(), constant<false>());
    }
    move(uint16_t(), constant<false>());
}

/* Moves this thread's share of a tile. Unless CONVERTS, elements are sums, and in order. */
template <action ACTION, int WIDTH, bool CONVERTS, class Sum>
DEVICE void move_tile(const gpu_scan_args &args, const tile &t, block_memory<Sum> &memory)
{
    char *global = ACTION == STORE ? t.y : (char *)t.x;
    Sum *shared = memory.values + (ACTION == STORE ? 0 : args.padding);
    if (WIDTH == 1 && args.dense && !t.bias)
        return move_dense<ACTION>(global, shared);
    const gpu_step start = memory.starts[thread_id()];
    global += ACTION == STORE ? start.y : start.x;
    shared += start.shared;
    const uint32_t place = t.bias + start.place;
    const uint32_t bytes = ACTION == STORE ? args.y_bytes : args.x_bytes;
    using Same = unsigned_of<sizeof(Sum)>;
    if (place & args.tiles.guards)
        return;
    if constexpr (ACTION == PREFETCH) {
        if (WIDTH > 1 && within<WIDTH>(args, place, held_count<Sum> / WIDTH - 1))
            move_direct<ACTION, WIDTH, true>(args, place, global, shared);
    } else if (!CONVERTS || bytes == sizeof(Sum)) {
        move_as<ACTION, WIDTH, CONVERTS, Same, false>(args, place, global, shared);
    } else if constexpr (CONVERTS && (ACTION == FETCH || sizeof(Sum) == 4)) {
        with_narrow_type<ACTION, Sum>(args, [&](auto raw, auto f16) {
            move_as<ACTION, WIDTH, true, decltype(raw), decltype(f16)::value>(args, place, global,
                                                                              shared);
        });
    }
}
