#include "views.h"

#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>

enum { ROOM = 1 << 16 /* whole pages */, MOST_ELEMENTS = 1 << 12 };

static struct block {
    char *room, *start;
    size_t bytes;
    char before[ROOM];
} blocks[MOST_VIEWS];

int64_t next_extent(void)
{
    const uint8_t byte = next_byte();
    return byte < 200   ? (byte + 2) % 6
           : byte < 235 ? byte - 194
           : byte < 245 ? INT64_C(3) * next_byte()
                        : next_integer();
}

iso_dtype next_dtype(iso_dtype usual)
{
    const uint8_t byte = next_byte();
    return byte < 200 ? usual : (iso_dtype)(byte % 18);
}

void next_strides(iso_tensor *view)
{
    const uint8_t order = next_byte();
    uint64_t stride = 1;
    for (int i = 0; i < view->ndim; i++) {
        const int rotated = (i + order / 2) % view->ndim;
        const int d = order % 2 ? rotated : view->ndim - 1 - rotated;
        const uint8_t form = next_byte();
        stride += form % 4 == 3 ? form / 4 % 4 : 0;
        view->strides[d] = form < 190   ? (int64_t)stride
                           : form < 225 ? (int64_t)(0 - stride)
                           : form < 240 ? form % 4
                                        : next_integer();
        stride *= (uint64_t)view->shape[d];
    }
}

/* Gives false unless it has a few elements. The bytes are counted from its lowest. */
static bool measure(const iso_tensor *view, int64_t *count, size_t *to_data, size_t *bytes)
{
    const size_t size = iso_dtype_size(view->dtype);
    *count = 1;
    *to_data = 0;
    *bytes = size;
    for (int d = 0; d < view->ndim && d < ISO_MAX_DIMS; d++) {
        const int64_t stride = view->shape[d] == 1 ? 0 : view->strides[d];
        if (view->shape[d] < 1 || view->shape[d] > MOST_ELEMENTS / *count || stride < -ROOM ||
            stride > ROOM)
            return false;
        const size_t span = (size_t)((view->shape[d] - 1) * (stride < 0 ? -stride : stride)) * size;
        *count *= view->shape[d];
        *to_data += stride < 0 ? span : 0;
        *bytes += span;
    }
    return *bytes <= ROOM;
}

static void open_block(struct block *b, size_t bytes)
{
    if (!b->room) {
        b->room =
            (char *)mmap(NULL, 3 * (size_t)ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
            ROOM;
        EXPECT(!mprotect(b->room, ROOM, PROT_READ | PROT_WRITE));
    }
    const uint8_t choice = next_byte();
    b->bytes = bytes;
    b->start = b->room + (choice % 2 ? 0 : ROOM - bytes);
    ASAN_POISON_MEMORY_REGION(b->room, ROOM);
    ASAN_UNPOISON_MEMORY_REGION(b->start, bytes);
    for (size_t i = 0; i < bytes; i++)
        b->before[i] = (char)((i + 1) * choice * 2654435761U >> 16);
    memcpy(b->start, b->before, bytes);
}

void place_views(iso_tensor *views, int count)
{
    for (int i = 0; i < MOST_VIEWS; i++)
        blocks[i].bytes = 0;
    for (int i = 0; i < count; i++) {
        int64_t elements = 0;
        size_t to_data = 0;
        size_t bytes = 0;
        views[i].data = NULL;
        if (!measure(&views[i], &elements, &to_data, &bytes))
            continue;
        const struct block *host = i && next_byte() >= 230 ? &blocks[next_byte() % i] : NULL;
        if (host && bytes && host->bytes >= bytes) {
            views[i].data = host->start + next_byte() % (host->bytes - bytes + 1) + to_data;
        } else {
            open_block(&blocks[i], bytes);
            views[i].data = blocks[i].start + to_data;
        }
    }
}

static void excuse(const char *element, size_t size)
{
    for (struct block *b = blocks; b < blocks + MOST_VIEWS; b++)
        if ((uintptr_t)element - (uintptr_t)b->start < b->bytes)
            memcpy(b->before + (element - b->start), element, size);
}

void limit_indices(const iso_tensor *index, int64_t limit)
{
    if (!index->data || index->dtype != ISO_I64 || index->ndim != 1 || limit < 1)
        return;
    const uint8_t choice = next_byte();
    for (int64_t i = 0; i < index->shape[0]; i++) {
        char *element = (char *)index->data + i * index->strides[0] * (int64_t)sizeof(int64_t);
        const int64_t value = choice >= 240 && i == choice % 4 ? limit : i * (i + choice) % limit;
        memcpy(element, &value, sizeof value);
        excuse(element, sizeof value);
    }
}

void limit_places(const iso_tensor *places)
{
    for (int64_t i = 0; places->data && places->ndim > 1 && i < places->shape[0]; i++) {
        iso_tensor row = *places;
        row.data = (char *)row.data + i * row.strides[0] * (int64_t)iso_dtype_size(row.dtype);
        row.ndim = 1;
        row.shape[0] = row.shape[1];
        row.strides[0] = row.strides[1];
        limit_indices(&row, next_byte() % 8);
    }
}

void expect_only_written(const iso_tensor *views, int written)
{
    for (const iso_tensor *view = views; view < views + written; view++) {
        const size_t size = iso_dtype_size(view->dtype);
        int64_t count = 0;
        if (!view->data || !measure(view, &count, &(size_t){0}, &(size_t){0}))
            continue;
        while (count--) {
            int64_t offset = 0;
            int64_t index = count;
            for (int d = 0; d < view->ndim; index /= view->shape[d++])
                offset += index % view->shape[d] * view->strides[d];
            excuse((const char *)view->data + offset * (int64_t)size, size);
        }
    }
    for (const struct block *b = blocks; b < blocks + MOST_VIEWS; b++)
        EXPECT(!b->bytes || memcmp(b->start, b->before, b->bytes) == 0);
}
