#include "ops/scan/cpu/convert.h"

#include "cpu/cursor.h"
#include "cpu/kernels/halves.h"
#include "runtime/dtype.h"

enum { PIECE = 512 };

/* These loops are left to the compiler's vectorizer. */
#define CONVERT(To, From, value)                                                                   \
    for (int64_t i = 0; i < count; i++) {                                                          \
        const From element = ((const From *)from)[i];                                              \
        ((To *)to)[i] = (To)(value);                                                               \
    }

/* NOLINTBEGIN(bugprone-signed-char-misuse): int8 is a number here */
#define WIDEN_INTEGERS(name, Sum)                                                                  \
    static void name(void *restrict to, const void *restrict from, iso_dtype dtype, int64_t count) \
    {                                                                                              \
        switch (dtype) {                                                                           \
        case ISO_BOOL:                                                                             \
            CONVERT(Sum, uint8_t, element != 0) break;                                             \
        case ISO_I8:                                                                               \
            CONVERT(Sum, int8_t, element) break;                                                   \
        case ISO_U8:                                                                               \
            CONVERT(Sum, uint8_t, element) break;                                                  \
        case ISO_I16:                                                                              \
            CONVERT(Sum, int16_t, element) break;                                                  \
        case ISO_U16:                                                                              \
            CONVERT(Sum, uint16_t, element) break;                                                 \
        case ISO_I32:                                                                              \
            CONVERT(Sum, int32_t, element) break;                                                  \
        default:                                                                                   \
            CONVERT(Sum, uint32_t, element)                                                        \
        }                                                                                          \
    }
WIDEN_INTEGERS(widen_to_u32, uint32_t)
WIDEN_INTEGERS(widen_to_u64, uint64_t)
/* NOLINTEND(bugprone-signed-char-misuse) */

static void widen(const iso_scan_plan *plan, void *restrict to, const void *restrict from,
                  int64_t count)
{
    if (plan->sum == ISO_U32 || plan->sum == ISO_U64) {
        (plan->sum == ISO_U32 ? widen_to_u32 : widen_to_u64)(to, from, plan->x_dtype, count);
        return;
    }
    float floats[PIECE];
    if (plan->x_dtype != ISO_F32) {
        void *words = plan->sum == ISO_F32 ? to : floats;
        convert_halves(words, from, plan->x_dtype, true, count);
        from = words;
    }
    if (plan->sum == ISO_F64)
        CONVERT(double, float, element)
}

static void narrow(const iso_scan_plan *plan, void *restrict to, const void *restrict from,
                   int64_t count)
{
    if (plan->sum == ISO_F32) {
        convert_halves(to, from, plan->y_dtype, false, count);
    } else if (dtype_bytes(plan->y_dtype) == 2) {
        CONVERT(uint16_t, uint32_t, element)
    } else {
        CONVERT(uint8_t, uint32_t, element)
    }
}

void read_sums(const iso_scan_plan *plan, void *sums, int64_t offset, int64_t stride, int64_t count)
{
    const int64_t size = dtype_bytes(plan->x_dtype);
    const int64_t sum_size = dtype_bytes(plan->sum);
    for (int64_t at = 0; at < count; at += PIECE) {
        const int64_t piece = min_i64(PIECE, count - at);
        const char *x = (const char *)plan->lines.x + (offset + at * stride) * size;
        char *to = (char *)sums + at * sum_size;
        uint32_t gathered[PIECE];
        for (int64_t i = 0; (stride == 1 || stride == -1) && i < piece * size; i += CACHE_LINE)
            __builtin_prefetch((void *)((uintptr_t)x + (uintptr_t)(stride * (AHEAD_BYTES + i))), 0,
                               2);
        if (size == sum_size || stride != 1)
            copy_elements(size == sum_size ? to : (char *)gathered, 1, x, stride, piece, size);
        if (size != sum_size)
            widen(plan, to, stride == 1 ? x : (char *)gathered, piece);
    }
}

/* Writes what is left of the last run, but for the part of a line at its end. */
static void settle(outlet *o)
{
    flow *f = &o->flow;
    flow_on(f, f->end);
    if (o->head)
        memcpy(f->to, f->from, (size_t)o->head);
}

static void write_tail(const flow *f)
{
    if (f->done < f->end)
        memcpy(f->to + f->done, f->from + f->done, (size_t)(f->end - f->done));
}

/* A run that continues the last one takes over its tail, so that their line is streamed too. */
static void start_flow(outlet *o, char *to, char *from, int64_t bytes)
{
    const flow *last = &o->flow;
    settle(o);
    if (last->end && to == last->to + last->end) {
        const int64_t tail = last->end - last->done;
        memcpy(from - CACHE_LINE, last->from + last->end - CACHE_LINE, CACHE_LINE);
        to -= tail;
        from -= tail;
        bytes += tail;
    } else {
        write_tail(last);
        __builtin_prefetch(to, 1);
        __builtin_prefetch(to + bytes - 1, 1);
    }
    o->head = min_i64(bytes, (int64_t)(-(uintptr_t)to % CACHE_LINE));
    o->flow = (flow){to, from, o->head, o->head, bytes};
    o->turn ^= 1;
}

void write_sums(outlet *o, const void *sums, int64_t offset, int64_t stride, int64_t count)
{
    const iso_scan_plan *plan = o->plan;
    const int64_t size = dtype_bytes(plan->y_dtype);
    char *y = (char *)plan->lines.y + offset * size;
    const bool streams = o->streaming && (stride == 1 || stride == -1);
    _Alignas(CACHE_LINE) char packed[BUFFER_BYTES];
    char *staged = outlet_buffer(o);
    const char *from = sums;
    if (size != dtype_bytes(plan->sum)) {
        char *to = streams && stride > 0 && sums != staged ? staged : packed;
        narrow(plan, to, sums, count);
        from = to;
    } else if (streams && stride < 0) {
        from = memcpy(packed, sums, (size_t)(count * size));
    }
    if (!streams) {
        copy_elements(y, stride, from, 1, count, size);
        return;
    }
    const int64_t back = stride < 0 ? (count - 1) * size : 0;
    if (from != staged)
        copy_elements(staged, 1, from + back, stride, count, size);
    start_flow(o, y - back, staged, count * size);
}

void stream_sums(void *to, const void *from, int64_t bytes)
{
    const int64_t head = min_i64(bytes, (int64_t)(-(uintptr_t)to % CACHE_LINE));
    flow f = {to, from, head, head, bytes};
    memcpy(to, from, (size_t)head);
    flow_on(&f, bytes);
    write_tail(&f);
}

void close_outlet(outlet *o)
{
    if (!o->streaming)
        return;
    settle(o);
    write_tail(&o->flow);
    v_stream_fence();
}
