/* Moves a scan's elements to and from buffers of sums. Strides count elements.
 *
 * A large output goes past the caches, in whole lines. One core reaches the memory's speed only if
 * it reads, adds and writes at once. So the sums wait in one buffer, and flow out of it a few lines
 * at a time while the kernel fills another. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "cpu/kernels/writer.h"
#include "ops/scan/cpu/chunks.h"
#include "runtime/sizes.h"

#define read_sums PER_ISA(iso_cpu_read_sums)
#define write_sums PER_ISA(iso_cpu_write_sums)
#define stream_sums PER_ISA(iso_cpu_stream_sums)
#define close_outlet PER_ISA(iso_cpu_close_outlet)

enum { CACHE_LINE = 64, BUFFER_BYTES = 8 << 10, AHEAD_BYTES = 4096 };

/* A run of y that is on its way out. The offsets count bytes. */
typedef struct flow {
    char *to;
    const char *from;
    int64_t done, due, end;
} flow;

typedef struct outlet {
    flow flow;
    const iso_scan_plan *plan;
    int64_t head; /* the run's bytes before its first whole line */
    int turn;
    bool streaming;
    _Alignas(CACHE_LINE) char buffers[2][CACHE_LINE + BUFFER_BYTES + CACHE_LINE];
} outlet;

/* Whether an output that is written `run` values at a time should pass the caches by. */
static inline bool streams(const iso_scan_plan *plan, int64_t run)
{
    const int64_t size = dtype_bytes(plan->y_dtype);
    return should_stream(&plan->lines, size * plan->lines.count * plan->axis.size, size * run);
}

static inline void open_outlet(outlet *o, const iso_scan_plan *plan, bool streaming)
{
    o->flow = (flow){0};
    o->plan = plan;
    o->head = o->turn = 0;
    o->streaming = streaming;
}

/* Where the next sums go. A vector may be stored past their end. */
static inline void *outlet_buffer(outlet *o) { return o->buffers[o->turn] + CACHE_LINE; }

ISO_MATH void stream_line(void *to, const void *from)
{
    UNROLL
    for (int i = 0; i < CACHE_LINE / 4; i += LANES)
        v_stream((float *)to + i, v_load((const float *)from + i));
}

/* A kernel calls this for each few vectors of sums that it makes. */
ISO_MATH void flow_on(flow *f, int64_t bytes)
{
    if (!STREAMS)
        return;
    const flow now = *f;
    const int64_t due = min_i64(now.due + bytes, now.end);
    int64_t at = now.done;
    NO_UNROLL
    for (; at + CACHE_LINE <= due; at += CACHE_LINE)
        stream_line(now.to + at, now.from + at);
    f->done = at;
    f->due = due;
}

/* From the element of x at `offset` on. */
void read_sums(const iso_scan_plan *plan, void *sums, int64_t offset, int64_t stride,
               int64_t count);

/* At most a buffer of sums, which need not lie in the outlet's. */
void write_sums(outlet *o, const void *sums, int64_t offset, int64_t stride, int64_t count);

/* A memcpy that passes the caches by, for sums that are too many for the outlet's buffers. */
void stream_sums(void *to, const void *from, int64_t bytes);

void close_outlet(outlet *o);
