#include "ops/scan/cpu/convert.h"

#include "cpu/cursor.h"
#include "cpu/kernels/halves.h"
#include "runtime/dtype.h"

enum { PIECE = 512, CACHE_LINE = 64, AHEAD_BYTES = 4096 };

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

/* A memcpy that passes the caches by, for the lines that it fills. */
static void stream_bytes(char *to, const char *from, int64_t bytes)
{
    const int64_t head = min_i64(bytes, (int64_t)(-(uintptr_t)to % CACHE_LINE));
    const int64_t end = head + (bytes - head) / CACHE_LINE * CACHE_LINE;
    memcpy(to, from, (size_t)head);
    for (int64_t at = head; at < end; at += sizeof(vf32))
        v_stream((float *)(to + at), v_load(from + at));
    memcpy(to + end, from + end, (size_t)(bytes - end));
}

void write_sums(const iso_scan_plan *plan, const void *sums, int64_t offset, int64_t stride,
                int64_t count, bool streaming)
{
    const int64_t size = dtype_bytes(plan->y_dtype);
    const int64_t sum_size = dtype_bytes(plan->sum);
    streaming &= stride == 1 || stride == -1;
    uint64_t packed[4 * PIECE]; /* large, since each end of a streamed run is slow */
    const int64_t most = size == sum_size && stride == 1 ? count : (int64_t)sizeof packed / size;
    for (int64_t at = 0; at < count; at += most) {
        const int64_t run = min_i64(most, count - at);
        const char *from = (const char *)sums + at * sum_size;
        char *y = (char *)plan->lines.y + (offset + at * stride) * size;
        if (size != sum_size) {
            narrow(plan, packed, from, run);
            from = (char *)packed;
        }
        if (!streaming) {
            copy_elements(y, stride, from, 1, run, size);
            continue;
        }
        uint64_t turned[ISO_COUNT(packed)];
        if (stride < 0) {
            copy_elements(turned, 1, from + (run - 1) * size, -1, run, size);
            y -= (run - 1) * size;
        }
        stream_bytes(y, stride < 0 ? (char *)turned : from, run * size);
    }
}
