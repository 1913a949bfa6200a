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
    const iso_tensor host = iso_tensor_dense(a->mirror, cpu, ISO_F32, 1, a->block.shape);
    OK(iso_copy(a->stream, &a->block, &host));
    OK(iso_stream_synchronize(a->stream));
}

static float *download(const array *a)
{
    const iso_tensor host =
        iso_tensor_dense(host_floats(a->block.shape[0]), cpu, ISO_F32, 1, a->block.shape);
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
    const int64_t size = GUARD + offset + before + after + 1 + GUARD;
    a.block = iso_tensor_dense(test_memory(t->device, (size_t)size * sizeof(float)), t->device,
                               ISO_F32, 1, &size);
    a.view.data = (float *)a.block.data + GUARD + offset + before;
    a.mirror = host_floats(size);
    for (int64_t i = 0; i < size; i++)
        a.mirror[i] = float_of(0xffc0dead);
    upload(&a);
    return a;
}

array dense_array(const target *t, int ndim, const int64_t *shape, int64_t offset)
{
    return place(t, iso_tensor_dense(NULL, t->device, ISO_F32, ndim, shape), offset);
}

array vector_of(const target *t, int64_t count, const float *values)
{
    array a = dense_array(t, 1, &count, 0);
    if (values)
        array_write(&a, values);
    return a;
}

array random_array(const target *t, int ndim, const int64_t *shape, bool input)
{
    if (random_below(3) == 0)
        return dense_array(t, ndim, shape, random_below(2) * random_below(16));
    int order[ISO_MAX_DIMS] = {0};
    const bool shuffle = random_below(2);
    for (int d = 0; d < ndim; d++) {
        const int other = shuffle ? (int)random_below(d + 1) : d;
        order[d] = order[other];
        order[other] = d;
    }
    iso_tensor view = iso_tensor_dense(NULL, t->device, ISO_F32, ndim, shape);
    int64_t stride = random_below(5) ? 1 : 2;
    for (int i = ndim - 1; i >= 0; i--) {
        const int d = order[i];
        view.strides[d] = input && random_below(12) == 0 ? 0 : random_below(5) ? stride : -stride;
        stride *= shape[d];
        stride += random_below(3) ? 0 : random_below(2) ? 1 : 4 - stride % 4;
    }
    return place(t, view, random_below(2) * random_below(16));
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

static float *mirrored(const array *a)
{
    return a->mirror + ((float *)a->view.data - (float *)a->block.data);
}

void array_write(array *a, const float *values)
{
    for (int64_t i = 0; i < a->count; i++)
        mirrored(a)[offset_of(&a->view, i)] = values[i];
    upload(a);
}

float *array_read(array *a)
{
    const float *block = download(a);
    float *values = host_floats(a->count);
    float *first = mirrored(a);
    for (int64_t i = 0; i < a->count; i++) {
        float *at = first + offset_of(&a->view, i);
        values[i] = *at = block[at - a->mirror];
    }
    EXPECT_BITS(block, a->mirror, a->block.shape[0]);
    return values;
}

void expect_untouched(const array *a) { EXPECT_BITS(download(a), a->mirror, a->block.shape[0]); }

const char *describe_view(const iso_tensor *view)
{
    static char texts[4][256];
    static size_t next;
    char *text = texts[next++ % COUNT(texts)];
    size_t used =
        (size_t)snprintf(text, sizeof *texts, "+%d", (int)((uintptr_t)view->data % 64 / 4));
    for (int d = 0; d < view->ndim; d++)
        used += (size_t)snprintf(text + used, sizeof *texts - used, " %" PRId64 "*%" PRId64,
                                 view->shape[d], view->strides[d]);
    return text;
}
