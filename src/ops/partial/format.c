/* Checks and merges partial sums, on the CPU. */
#include "ops/partial/format.h"

#include "lanes/host.h"
#include "math/floats.h"
#include "runtime/fpmode.h"
#include "runtime/rows.h"
#include "runtime/sizes.h"

#include <isobit/partial.h>
#include <string.h>

#define MOST_LENGTH (INT64_C(1) << ROW_LENGTH_BITS)
#define MOST_COLUMNS (INT64_C(1) << 48)

enum { MOST_BLOCKS = 2 * (ROW_LENGTH_BITS + 1), MERGED_COLUMNS = 16 };

iso_status iso_partial_header(partial_header *header, iso_dtype dtype, int64_t columns,
                              int64_t start, int64_t length)
{
    if (dtype != ISO_F32 && dtype != ISO_F64)
        return ISO_FAIL(ISO_ERR_DTYPE, "dtype is %s; sums are kept in float32 or float64",
                        iso_dtype_name(dtype) ? iso_dtype_name(dtype) : "unknown");
    if (start < 0 || length < 0 || length > MOST_LENGTH - start)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%" PRId64 " places from offset %" PRId64 " do not lie from 0 to 2^40",
                        length, start);
    if (columns < 0 || columns > MOST_COLUMNS)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "there are %" PRId64 " columns; the most is 2^48",
                        columns);
    *header = (partial_header){"isoSUM1", dtype, columns, start, start + length};
    return ISO_OK;
}

iso_status iso_partial_read(partial_header *header, const char *name, const void *partial,
                            size_t size)
{
    if (!partial)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is null", name);
    partial_header given = {0};
    if (size >= sizeof given)
        memcpy(&given, partial, sizeof given);
    if (given.start < 0 || given.stop < given.start ||
        iso_partial_header(header, given.dtype == ISO_F32 ? ISO_F32 : ISO_F64, given.columns,
                           given.start, given.stop - given.start) ||
        memcmp(header, &given, sizeof given) != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the %zu bytes of %s are not a partial sum", size, name);
    return iso_partial_check_room(header, size);
}

iso_status iso_partial_check_room(const partial_header *header, size_t size)
{
    const size_t needed = sizeof *header + totals_bytes(header);
    if (size < needed)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the partial sum of places %" PRId64 " to %" PRId64
                        " takes %zu bytes, but its buffer has %zu; see iso_partial_size",
                        header->start, header->stop, needed, size);
    return ISO_OK;
}

void iso_partial_frame(void *partial, size_t size, const partial_header *header)
{
    const size_t used = sizeof *header + totals_bytes(header);
    memcpy(partial, header, sizeof *header);
    memset((char *)partial + used, 0, size - used);
}

iso_status iso_partial_size(iso_dtype dtype, int64_t length, int64_t columns, size_t *size)
{
    iso_begin(__func__);
    ISO_REQUIRE(size);
    partial_header header;
    ISO_TRY(iso_partial_header(&header, dtype, columns, 0, length));
    const size_t levels = length ? 64 - (size_t)__builtin_clzll((uint64_t)length) : 0;
    *size = sizeof header + 2 * levels * row_bytes(&header);
    return ISO_OK;
}

/* A few columns of the blocks so far. A sum of floats may be taken in double and then rounded. */
typedef struct stack {
    double totals[MOST_BLOCKS][MERGED_COLUMNS];
    int64_t lengths[MOST_BLOCKS];
    int64_t first_column, columns;
    int count;
    bool narrow;
} stack;

/* Pushes each block of a partial, and joins it with the last for as long as they form a block. */
static void push_blocks(stack *s, const partial_header *header, const char *partial)
{
    const size_t size = s->narrow ? sizeof(float) : sizeof(double);
    const char *row = partial + sizeof *header + (size_t)s->first_column * size;
    for (int64_t at = header->start; at < header->stop; row += row_bytes(header)) {
        for (int64_t j = 0; j < s->columns; j++) {
            float narrow = 0;
            memcpy(s->narrow ? (void *)&narrow : &s->totals[s->count][j], row + (size_t)j * size,
                   size);
            if (s->narrow)
                s->totals[s->count][j] = narrow;
        }
        int64_t length = first_block(at, header->stop);
        at += length;
        for (; s->count && s->lengths[s->count - 1] == length && at % (2 * length) == 0;
             length *= 2) {
            s->count--;
            for (int64_t j = 0; j < s->columns; j++) {
                const double sum = s->totals[s->count][j] + s->totals[s->count + 1][j];
                s->totals[s->count][j] = s->narrow ? (float)sum : sum;
            }
        }
        s->lengths[s->count++] = length;
    }
}

static void store_blocks(char *partial, const partial_header *header, const stack *s)
{
    const size_t size = s->narrow ? sizeof(float) : sizeof(double);
    char *row = partial + sizeof *header + (size_t)s->first_column * size;
    for (int i = 0; i < s->count; i++, row += row_bytes(header)) {
        for (int64_t j = 0; j < s->columns; j++) {
            const double wide = v_canonical(s->totals[i][j]);
            const float narrow = (float)wide;
            memcpy(row + (size_t)j * size, s->narrow ? (const void *)&narrow : &wide, size);
        }
    }
}

static ISO_OPAQUE void merge(char *partial, const partial_header *merged,
                             const partial_header *headers, const void *const *partials, int first)
{
    stack s = {.narrow = merged->dtype == ISO_F32};
    for (; s.first_column < merged->columns && merged->start < merged->stop;
         s.first_column += s.columns) {
        s.columns = min_i64(MERGED_COLUMNS, merged->columns - s.first_column);
        s.count = 0;
        push_blocks(&s, headers + first, partials[first]);
        push_blocks(&s, headers + !first, partials[!first]);
        store_blocks(partial, merged, &s);
    }
}

iso_status iso_partial_merge(void *partial, size_t size, const void *other, size_t other_size)
{
    iso_begin(__func__);
    partial_header h[2];
    ISO_TRY(iso_partial_read(h, "partial", partial, size));
    ISO_TRY(iso_partial_read(h + 1, "other", other, other_size));
    if (h[0].dtype != h[1].dtype || h[0].columns != h[1].columns)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "one partial sum has %" PRId64 " columns of %s, and the other %" PRId64
                        " of %s",
                        h[0].columns, iso_dtype_name((iso_dtype)h[0].dtype), h[1].columns,
                        iso_dtype_name((iso_dtype)h[1].dtype));
    const int first = h[0].stop != h[1].start;
    if (h[first].stop != h[!first].start)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the partial sums cover places %" PRId64 " to %" PRId64 " and %" PRId64
                        " to %" PRId64 ", which %s",
                        h[0].start, h[0].stop, h[1].start, h[1].stop,
                        h[0].stop < h[1].start || h[1].stop < h[0].start ? "leaves a gap"
                                                                         : "overlap");
    if ((uintptr_t)partial < (uintptr_t)other + other_size &&
        (uintptr_t)other < (uintptr_t)partial + size)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the buffers of partial and other overlap");
    partial_header merged = h[first];
    merged.stop = h[!first].stop;
    ISO_TRY(iso_partial_check_room(&merged, size));
    const iso_fpmode saved = iso_fpmode_standard();
    merge(partial, &merged, h, (const void *[]){partial, other}, first);
    iso_fpmode_set(saved);
    iso_partial_frame(partial, size, &merged);
    return ISO_OK;
}
