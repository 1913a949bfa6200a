/* Sums in parts: two shards are summed, merged, finished and resumed from. Their bytes come from
 * other machines, so the input may damage them on the way. A refused call must change no byte. */
#include "views.h"

#include <stdlib.h>
#include <string.h>

/* From docs/partial.md. */
enum { HEADER_BYTES = 40, MOST_BYTES = 1 << 14 };

typedef struct buffer {
    char *bytes;
    size_t size;
    char before[MOST_BYTES];
} buffer;

static iso_stream *stream;

static iso_tensor next_view(iso_tensor like)
{
    like.dtype = next_dtype(like.dtype);
    if (next_is_odd())
        like.shape[next_byte() % ISO_MAX_DIMS] = next_extent();
    next_strides(&like);
    return like;
}

static void expect_sound(iso_status status, const buffer *b)
{
    EXPECT(status == ISO_OK || status == ISO_ERR_ARGUMENT || status == ISO_ERR_DTYPE);
    EXPECT(status == ISO_OK || memcmp(b->bytes, b->before, b->size) == 0);
}

/* Gives the stream as much scratch as the query asked for, and no more. */
static void lend(iso_status query, size_t bytes)
{
    static void *workspace;
    bytes = query == ISO_OK && bytes < 1 << 22 ? bytes : 0;
    void *next = bytes ? malloc(bytes) : NULL;
    EXPECT(!iso_stream_set_workspace(stream, next, bytes));
    free(workspace);
    workspace = next;
}

static void sum_shard(buffer *b, iso_dtype dtype, iso_tensor x, int axis, int64_t offset)
{
    b->size = next_is_odd() ? next_byte() : MOST_BYTES;
    b->bytes = calloc(b->size + !b->size, 1);
    memset(b->before, 0, b->size);
    place_views(&x, 1);
    size_t bytes = 0;
    const iso_status query =
        iso_partial_sum_workspace_size(stream, dtype, &x, axis, offset, &bytes);
    lend(query, bytes);
    expect_sound(iso_partial_sum(stream, b->bytes, b->size, dtype, &x, axis, offset), b);
    expect_only_written(&x, 0);
    if (b->size >= HEADER_BYTES && next_byte() >= 220)
        memcpy(b->bytes + (size_t)next_byte() % 5 * 8, &(int64_t){next_extent()}, 8);
    memcpy(b->before, b->bytes, b->size);
}

static void finish(const buffer *b, iso_tensor y, int64_t length)
{
    place_views(&y, 1);
    lend(ISO_OK, (b->size + 15) / 16 * 16);
    const iso_status status = iso_partial_finish(stream, &y, b->bytes, b->size, length);
    expect_sound(status, b);
    expect_only_written(&y, status == ISO_OK);
}

static void resume(const buffer *b, iso_tensor like, int axis)
{
    iso_tensor v[2];
    v[0] = next_view(like);
    v[1] = next_view(like);
    place_views(v, 2);
    const unsigned flags = (unsigned)usually(next_byte() % 2 ? ISO_SCAN_EXCLUSIVE : 0);
    size_t bytes = 0;
    const iso_status query =
        iso_cumsum_resume_workspace_size(stream, v, v + 1, axis, flags, b->bytes, b->size, &bytes);
    lend(query, bytes);
    const iso_status status = iso_cumsum_resume(stream, v, v + 1, axis, flags, b->bytes, b->size);
    expect_sound(status, b);
    expect_only_written(v, status == ISO_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const iso_dtype floats[] = {ISO_F32, ISO_F64, ISO_F16, ISO_BF16};
    static buffer parts[2];
    if (!stream)
        EXPECT(!iso_stream_create(&stream, (iso_device){ISO_CPU, 0}) && !iso_set_num_threads(1));
    input_begin(data, size);
    iso_tensor x = {.dtype = floats[next_byte() % COUNT(floats)]};
    x.ndim = next_is_odd() ? ISO_MAX_DIMS : 1 + next_byte() % 3;
    for (int d = 0; d < x.ndim; d++)
        x.shape[d] = next_extent();
    const iso_dtype kept = next_dtype(x.dtype == ISO_F64 ? ISO_F64 : ISO_F32);
    const int axis = next_byte() % x.ndim;
    int64_t stop = 0;
    for (int i = 0; i < 2; i++) {
        stop = usually(stop);
        const int given_axis = (int)usually(axis - i * x.ndim);
        sum_shard(parts + i, kept, next_view(x), given_axis, stop);
        stop = (int64_t)((uint64_t)stop + (uint64_t)x.shape[axis]);
        x.shape[axis] = next_extent();
    }
    buffer *whole = parts + next_byte() % 2;
    const buffer *other = parts + (whole == parts);
    expect_sound(iso_partial_merge(whole->bytes, whole->size, other->bytes, other->size), whole);
    memcpy(whole->before, whole->bytes, whole->size);
    resume(whole, x, axis);
    x.shape[axis] = 1;
    const iso_tensor y = next_view(x);
    finish(whole, y, usually(stop));
    for (int i = 0; i < 2; i++) {
        EXPECT(memcmp(parts[i].bytes, parts[i].before, parts[i].size) == 0);
        free(parts[i].bytes);
    }
    return 0;
}
