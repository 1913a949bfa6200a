/* Stores a run of vectors. A large output goes past the caches, which saves
 * reading it first. Such stores must be aligned, and a kernel's vectors are fixed
 * by element index, so each store is joined from two neighbours. */
#pragma once

#include "cpu/simd/simd.h"
#include "runtime/plan.h"

typedef struct writer {
    vf32 held;
    float *at;
    uint32_t skip; /* values before the first aligned address */
    bool streaming, started;
} writer;

/* An output that fits a last-level cache is better left there, and in place its
 * lines are cached already. Each run costs two partial lines and a fence. */
ISO_MATH bool should_stream(const iso_layout *layout, int64_t count, int64_t run)
{
    return STREAMS && count >= (16 << 20) / 4 && run >= 1024 && layout->y != layout->x;
}

ISO_MATH writer writer_open(float *to, bool streaming)
{
    return (writer){.at = to,
                    .skip = (uint32_t)(-(uintptr_t)to / sizeof(float) % LANES),
                    .streaming = STREAMS && streaming};
}

ISO_MATH void writer_put(writer *w, const vf32 *values, int count)
{
    if (w->streaming) {
        if (w->started)
            v_stream(w->at + w->skip - LANES, v_join(w->held, values[0], w->skip));
        else if (w->skip)
            v_store_part(w->at, values[0], (int)w->skip);
        UNROLL
        for (int64_t i = 1; i < count; i++)
            v_stream(w->at + w->skip + (i - 1) * LANES, v_join(values[i - 1], values[i], w->skip));
        w->held = values[count - 1];
        w->started = true;
    } else {
        UNROLL
        for (int64_t i = 0; i < count; i++)
            v_store(w->at + i * LANES, values[i]);
    }
    w->at += (int64_t)count * LANES;
}

ISO_MATH void writer_close(const writer *w)
{
    if (!w->started)
        return;
    v_store_part(w->at + w->skip - LANES, v_join(w->held, w->held, w->skip), LANES - (int)w->skip);
    v_stream_fence();
}
