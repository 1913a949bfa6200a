/* The bytes of a partial sum: this header, a row of totals for each block, and then zeros.
 *
 * A block is 2^n places that start at a multiple of 2^n. A range is cut into the fewest of them. */
#pragma once

#include "runtime/dtype.h"
#include "runtime/status.h"

typedef struct partial_header {
    char tag[8];   /* with the format's version */
    int64_t dtype; /* of the totals */
    int64_t columns, start, stop;
} partial_header;

/* Refuses what no partial can have. */
iso_status iso_partial_header(partial_header *header, iso_dtype dtype, int64_t columns,
                              int64_t start, int64_t length);

/* Checks that the bytes are a whole partial. */
iso_status iso_partial_read(partial_header *header, const char *name, const void *partial,
                            size_t size);

iso_status iso_partial_check_room(const partial_header *header, size_t size);

/* Writes all but the totals. */
void iso_partial_frame(void *partial, size_t size, const partial_header *header);

/* The length of the first block of a range that is not empty. */
static inline int64_t first_block(int64_t start, int64_t stop)
{
    const int64_t fits = INT64_C(1) << (63 - __builtin_clzll((uint64_t)(stop - start)));
    return (start | fits) & -(start | fits);
}

static inline size_t row_bytes(const partial_header *header)
{
    return (size_t)header->columns * (size_t)dtype_bytes((iso_dtype)header->dtype);
}

static inline size_t totals_bytes(const partial_header *header)
{
    size_t bytes = 0;
    for (int64_t at = header->start; at < header->stop; at += first_block(at, header->stop))
        bytes += row_bytes(header);
    return bytes;
}
