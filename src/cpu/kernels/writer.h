/* Stores a run of vectors. A large output goes past the caches, which saves
 * reading it first. Such stores must be aligned, and a kernel's vectors are fixed
 * by element index, so each store is joined from two neighbours. */
#pragma once

#include "lanes/simd.h"
#include "runtime/layout.h"

typedef struct writer {
    vf32 held;
    char *at;
    uint32_t skip; /* words before the first aligned address */
    bool streaming, started;
} writer;

/* An output that fits a last-level cache is better left there, and in place its
 * lines are cached already. Each run costs two partial lines and a fence. */
ISO_MATH bool should_stream(const iso_layout *layout, int64_t bytes, int64_t run_bytes)
{
    for (int k = 1; k < layout->operands; k++)
        if (layout->data[k] == layout->y)
            return false;
    return STREAMS && bytes >= 16 << 20 && run_bytes >= 4096;
}

/* To stream, `to` must be aligned to 4 bytes. */
ISO_MATH writer writer_open(void *to, bool streaming)
{
    return (writer){.at = to,
                    .skip = (uint32_t)(-(uintptr_t)to / sizeof(float) % LANES),
                    .streaming = STREAMS && streaming};
}

ISO_MATH void writer_put(writer *w, const vf32 *values, int count)
{
    if (w->streaming) {
        float *aligned = (float *)w->at + w->skip;
        if (w->started)
            v_stream(aligned - LANES, v_join(w->held, values[0], w->skip));
        else if (w->skip)
            v_store_part((float *)w->at, values[0], (int)w->skip);
        UNROLL
        for (int64_t i = 1; i < count; i++)
            v_stream(aligned + (i - 1) * LANES, v_join(values[i - 1], values[i], w->skip));
        w->held = values[count - 1];
        w->started = true;
    } else {
        UNROLL
        for (int64_t i = 0; i < count; i++)
            v_store(w->at + i * sizeof *values, values[i]);
    }
    w->at += count * sizeof *values;
}

ISO_MATH void writer_close(const writer *w)
{
    if (!w->started)
        return;
    v_store_part((float *)w->at + w->skip - LANES, v_join(w->held, w->held, w->skip),
                 LANES - (int)w->skip);
    v_stream_fence();
}
