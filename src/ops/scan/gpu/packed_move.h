/* Moves the tiles of scan_packed_nvidia.cu between memory and a block. */
#pragma once

#include "gpu/kernels/dense_port.h"
#include "gpu/kernels/elements.h"
#include "ops/scan/gpu/packed_args.h"

enum { VECTOR = SCAN_VECTOR_BYTES };

struct packed_tile {
    char *y, *x;         /* rounded down to a vector */
    uint32_t shift;      /* the bytes that this took off */
    uint32_t begin, end; /* the bytes of each segment that lie within the tensor */
    uint16_t segments;   /* within the tensor; 0 if the tiles have run out */
    uint16_t runs;       /* of a line, within the tensor */
    uint32_t along, chain;
    uint32_t buffer; /* in bytes of shared memory, from the first */
};

/* Exact while the number times the divisor is below 2^32. The divisor is not 1. */
DEVICE uint32_t quotient(uint32_t number, uint32_t reciprocal)
{
    return (uint32_t)((uint64_t)number * reciprocal >> 32);
}

DEVICE uint32_t at_most(int64_t count, uint32_t most)
{
    return count < most ? (uint32_t)count : most;
}

/* Tiles are numbered across the chains first, so that neighbours in a chain start far apart. */
DEVICE packed_tile find_packed_tile(const gpu_packed_args &args, uint32_t number)
{
    packed_tile t = {};
    if (number >= args.tiles)
        return t;
    t.along = number;
    if (args.chains.count > 1)
        t.along = args.chains.levels ? number / args.chains.count : 0;
    t.chain = number - t.along * args.chains.count;
    uint32_t outer = t.chain;
    if (args.strips > 1)
        outer /= args.strips;
    const int64_t across = (int64_t)(t.chain - outer * args.strips) * args.segment_bytes;
    const uint32_t positions =
        at_most(args.length - ((int64_t)t.along << args.axis_bits), 1U << args.axis_bits);
    t.runs = (uint16_t)(((positions - 1) >> (args.axis_bits - args.run_bits)) + 1);
    t.y = args.y.data + outer * args.y.outer + t.along * args.y.along + across;
    t.x = args.x.data + outer * args.x.outer + t.along * args.x.along + across;
    t.shift = (uintptr_t)t.x % VECTOR;
    t.y -= t.shift;
    t.x -= t.shift;
    const bool strips = args.strips > 1;
    const uint32_t bytes = strips ? at_most(args.row_bytes - across, args.segment_bytes)
                                  : positions * (uint32_t)args.row_bytes;
    t.begin = t.shift + (args.mirrored ? args.segment_bytes - bytes : 0);
    t.end = t.begin + bytes;
    t.segments = (uint16_t)(strips ? positions
                                   : at_most(args.outer - ((int64_t)outer << args.outer_bits),
                                             1U << args.outer_bits));
    return t;
}

DEVICE char *first_run(const packed_tile &t)
{
    return launch_shared(SCAN_PACKED_HEAD_BYTES + t.buffer);
}
DEVICE uint32_t run_bytes(const gpu_packed_args &args) { return args.pieces * SCAN_PIECE_BYTES; }

DEVICE char *run_at(const gpu_packed_args &args, const packed_tile &t, uint32_t run)
{
    return launch_shared(SCAN_PACKED_HEAD_BYTES + t.buffer +
                         run * (run_bytes(args) + args.padding));
}

template <bool STORES> DEVICE void move_vector(bool wanted, char *global, char *shared)
{
    if (!STORES)
        fetch_if<VECTOR>(wanted, shared, global);
    else if (wanted)
        store_quad((float *)global, *(const quad *)shared);
}

/* A tile's only segment may begin and end within vectors. Those parts go two bytes at a time. */
template <bool STORES>
DEVICE void move_segment(const gpu_packed_args &args, const packed_tile &t, char *global)
{
    char *const shared = first_run(t);
    const uint32_t first = (t.begin + VECTOR - 1) / VECTOR * VECTOR;
    const uint32_t last = t.end / VECTOR * VECTOR;
    /* Each warp takes whole lines of the cache. A thread steps over whole runs. */
    const uint32_t early = (uintptr_t)(global + first) % 128;
    NO_UNROLL
    for (uint32_t own = thread_id() * VECTOR; own < args.span; own += args.threads * VECTOR) {
        uint32_t at = first + own - early + (own < early ? args.span : 0);
        char *far = global + at;
        char *near = shared + (at + quotient(at, args.per_run) * args.padding);
        NO_UNROLL
        for (; at + 7 * args.span < last; at += 8 * args.span) {
            bytes16 vectors[8];
            UNROLL
            for (bytes16 &vector : vectors) {
                if (STORES)
                    vector = *(const bytes16 *)near;
                else
                    fetch<VECTOR>(near, far);
                near += args.span_pitch;
                far += STORES ? 0 : args.span;
            }
            UNROLL
            for (int i = 0; STORES && i < 8; i++, far += args.span)
                store_quad((float *)far, same_bits<quad>(vectors[i]));
        }
        NO_UNROLL
        for (; at < last; at += args.span, far += args.span, near += args.span_pitch)
            move_vector<STORES>(true, far, near);
    }

    if (thread_id() >= VECTOR || (t.begin | t.end) % VECTOR == 0)
        return;
    const bool is_head = thread_id() < VECTOR / 2;
    const uint32_t at = (is_head        ? t.begin
                         : last > first ? last
                                        : first) +
                        thread_id() % (VECTOR / 2) * 2;
    if (at >= t.end || (is_head && at >= first))
        return;
    const uint32_t run = v_min_u32(quotient(at, args.per_run), args.runs - 1);
    auto *const kept = (uint16_t *)(shared + (at + run * args.padding));
    if (STORES)
        *(uint16_t *)(global + at) = *kept;
    else
        *kept = *(const uint16_t *)(global + at);
}

template <bool STORES> DEVICE void move_packed(const gpu_packed_args &args, const packed_tile &tile)
{
    const packed_tile t = tile;
    char *const global = in_global(STORES ? t.y : t.x);
    if (t.segments == 1)
        return move_segment<STORES>(args, t, global);
    char *const shared = first_run(t);
    const int32_t pitch = STORES ? args.y.segment : args.x.segment;
    const uint32_t all = t.segments * args.segment_bytes;
    NO_UNROLL
    for (uint32_t first = thread_id() * VECTOR; first < all; first += 4 * args.threads * VECTOR) {
        UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            const uint32_t at = first + i * args.threads * VECTOR;
            const uint32_t segment = quotient(at, args.per_segment);
            const uint32_t byte = at - segment * args.segment_bytes;
            move_vector<STORES>(at < all && byte - t.begin < t.end - t.begin,
                                global + (int64_t)(int32_t)segment * pitch + byte,
                                shared + (at + quotient(at, args.per_run) * args.padding));
        }
    }
}

DEVICE void prefetch_packed(const gpu_packed_args &args, const packed_tile &t)
{
    const bool one = t.segments == 1;
    const uint32_t end = t.end;
    NO_UNROLL
    for (uint32_t segment = one ? 0 : thread_id(); segment < t.segments; segment += args.threads) {
        const char *from = t.x + (int64_t)(int32_t)segment * args.x.segment;
        NO_UNROLL
        for (uint32_t at = t.begin + (one ? 128 * thread_id() : 0); at < end;
             at += one ? 128 * args.threads : 128)
            prefetch(from + at);
    }
}

/* A shifted run ends within the next one's first vector. While it is scanned, it has its own copy
 * of that vector, in its padding. This makes the copies, or puts their sums back. */
template <bool BACK> DEVICE void mend_seams(const gpu_packed_args &args, const packed_tile &t)
{
    const uint32_t shift = t.shift;
    NO_UNROLL
    for (uint32_t run = thread_id() + 1; run < args.runs; run += args.threads) {
        auto *const next = (bytes16 *)run_at(args, t, run);
        auto *const copy = (bytes16 *)((char *)next - args.padding);
        bytes16 vector = *next;
        if (BACK) {
            const bytes16 sums = *copy;
            UNROLL
            for (uint32_t i = 0; i < 4; i++) {
                const uint32_t mask = shift > 4 * i + 2 ? ~0U : shift > 4 * i ? 0xffff : 0;
                vector.v[i] = (sums.v[i] & mask) | (vector.v[i] & ~mask);
            }
        }
        *(BACK ? next : copy) = vector;
    }
    barrier();
}
