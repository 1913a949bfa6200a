#include "arrays.h"

#include <stdio.h>

enum { GUARD = 64 };

float *host_floats(int64_t count) { return test_memory(cpu, (size_t)count * sizeof(float)); }

int64_t offset_of(const iso_tensor *view, int64_t index)
{
    int64_t offset = 0;
    for (int d = view->ndim - 1; d > 0; d--) {
        offset += index % view->shape[d] * view->strides[d];
        index /= view->shape[d];
    }
    return view->ndim ? offset + index * view->strides[0] : 0;
}

static void upload(const array *a)
{
    const iso_tensor host = iso_tensor_dense(a->mirror, cpu, ISO_U8, 1, a->block.shape);
    OK(iso_copy(a->stream, &a->block, &host));
    OK(iso_stream_synchronize(a->stream));
}

static char *download(const array *a)
{
    const iso_tensor host = iso_tensor_dense(test_memory(cpu, (size_t)a->block.shape[0]), cpu,
                                             ISO_U8, 1, a->block.shape);
    OK(iso_copy(a->stream, &host, &a->block));
    OK(iso_stream_synchronize(a->stream));
    return host.data;
}

/* Gives a view its block. */
static array place(const target *t, iso_tensor view, int64_t offset)
{
    array a = {.view = view, .stream = t->stream, .count = 1};
    int64_t before = 0;
    int64_t after = 0;
    for (int d = 0; d < view.ndim; d++) {
        a.count *= view.shape[d];
        const int64_t span = view.shape[d] ? (view.shape[d] - 1) * view.strides[d] : 0;
        *(span < 0 ? &before : &after) += span < 0 ? -span : span;
    }
    const int64_t element = (int64_t)iso_dtype_size(view.dtype);
    const int64_t size = (GUARD + offset + before + after + 1 + GUARD) * element;
    a.block = iso_tensor_dense(test_memory(t->device, (size_t)size), t->device, ISO_U8, 1, &size);
    a.view.data = (char *)a.block.data + (GUARD + offset + before) * element;
    a.mirror = memset(test_memory(cpu, (size_t)size), 0xff, (size_t)size); /* a NaN in any float */
    upload(&a);
    return a;
}

array dense_array_of(const target *t, iso_dtype dtype, int ndim, const int64_t *shape,
                     int64_t offset)
{
    return place(t, iso_tensor_dense(NULL, t->device, dtype, ndim, shape), offset);
}

array dense_array(const target *t, int ndim, const int64_t *shape, int64_t offset)
{
    return dense_array_of(t, ISO_F32, ndim, shape, offset);
}

array vector_of(const target *t, int64_t count, const float *values)
{
    array a = dense_array(t, 1, &count, 0);
    if (values)
        array_write(&a, values);
    return a;
}

array permuted_array_of(const target *t, iso_dtype dtype, int ndim, const int64_t *shape,
                        const int *order)
{
    iso_tensor view = iso_tensor_dense(NULL, t->device, dtype, ndim, shape);
    int64_t stride = 1;
    for (int i = ndim - 1; i >= 0; stride *= shape[order[i--]])
        view.strides[order[i]] = stride;
    return place(t, view, 0);
}

array random_array_of(const target *t, iso_dtype dtype, int ndim, const int64_t *shape, bool input)
{
    if (random_below(3) == 0)
        return dense_array_of(t, dtype, ndim, shape, random_below(2) * random_below(16));
    int order[ISO_MAX_DIMS] = {0};
    const bool shuffle = random_below(2);
    for (int d = 0; d < ndim; d++) {
        const int other = shuffle ? (int)random_below(d + 1) : d;
        order[d] = order[other];
        order[other] = d;
    }
    iso_tensor view = iso_tensor_dense(NULL, t->device, dtype, ndim, shape);
    int64_t stride = random_below(5) ? 1 : 2;
    for (int i = ndim - 1; i >= 0; i--) {
        const int d = order[i];
        view.strides[d] = input && random_below(12) == 0 ? 0 : random_below(5) ? stride : -stride;
        stride *= shape[d];
        stride += random_below(3) ? 0 : random_below(2) ? 1 : 4 - stride % 4;
    }
    return place(t, view, random_below(2) * random_below(16));
}

array random_array(const target *t, int ndim, const int64_t *shape, bool input)
{
    return random_array_of(t, ISO_F32, ndim, shape, input);
}

void random_rows(int64_t *shape, int bits, int64_t count)
{
    const int64_t unit = INT64_C(1) << random_below(bits - 2);
    const int64_t more = random_below(2) ? random_below(35) - 17 : 8 * random_below(3);
    shape[1] = unit * (1 + random_below(8)) + more;
    shape[1] = shape[1] > 0 ? shape[1] : 1 + random_below(8);
    shape[0] = 1 + random_below(count / (shape[1] + 32) + 2);
}

int64_t count_to_fill(const target *t, int64_t size)
{
    const bool on_card = !t->emulated && t->device.kind != ISO_CPU;
    return (on_card ? 1100000 : 25000) / size + 1;
}

int random_shape(int64_t *shape, int64_t most)
{
    const int ndim = (int)(random_below(6) ? 1 + random_below(3) : random_below(ISO_MAX_DIMS + 1));
    int bits = (int)random_below(64 - __builtin_clzll((uint64_t)most));
    bits = random_below(2) ? bits : 63 - __builtin_clzll((uint64_t)most);
    const int first = (int)random_below(ISO_MAX_DIMS);
    for (int i = 0; i < ndim; i++) {
        const int taken = i + 1 == ndim ? bits : (int)random_below(bits + 1);
        const int64_t power = INT64_C(1) << taken;
        shape[(first + i) % ndim] =
            random_below(3) ? power - random_below(power / 2 + !taken) : power;
        bits -= taken;
    }
    return ndim;
}

/* Where an element lies in the block. */
static int64_t byte_of(const array *a, int64_t index, size_t size)
{
    return (char *)a->view.data - (char *)a->block.data +
           offset_of(&a->view, index) * (int64_t)size;
}

/* How many follow each other in memory, and so can move as one. */
static int64_t elements_together(const array *a)
{
    int64_t count = 1;
    for (int d = a->view.ndim - 1; d >= 0 && a->view.strides[d] == count; d--)
        count *= a->view.shape[d];
    return count;
}

void array_write(array *a, const void *values)
{
    const size_t size = iso_dtype_size(a->view.dtype);
    const int64_t step = elements_together(a);
    for (int64_t i = 0; i < a->count; i += step)
        copy_value(a->mirror + byte_of(a, i, size), (const char *)values + (size_t)i * size,
                   (size_t)step * size);
    upload(a);
}

void *array_values(array *a)
{
    const size_t size = iso_dtype_size(a->view.dtype);
    const char *block = download(a);
    char *values = test_memory(cpu, (size_t)a->count * size);
    const int64_t step = elements_together(a);
    for (int64_t i = 0; i < a->count; i += step) {
        const int64_t at = byte_of(a, i, size);
        copy_value(values + (size_t)i * size, block + at, (size_t)step * size);
        copy_value(a->mirror + at, block + at, (size_t)step * size);
    }
    EXPECT_SAME(block, a->mirror, a->block.shape[0], 1);
    return values;
}

void expect_untouched(const array *a) { EXPECT_SAME(download(a), a->mirror, a->block.shape[0], 1); }

const char *describe_view(const iso_tensor *view)
{
    static char texts[4][256];
    static size_t next;
    char *text = texts[next++ % COUNT(texts)];
    size_t used = (size_t)snprintf(text, sizeof *texts, "+%d", (int)((uintptr_t)view->data % 64));
    for (int d = 0; d < view->ndim; d++)
        used += (size_t)snprintf(text + used, sizeof *texts - used, " %" PRId64 "*%" PRId64,
                                 view->shape[d], view->strides[d]);
    return text;
}
