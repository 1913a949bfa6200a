/* What little_model.c and gpt2.c share: a run on one device, and a loop over all devices. */
#pragma once

#include "common.h"

enum { MOST_TENSORS = 1024 };

typedef struct run {
    iso_device device;
    iso_stream *stream;
    int count;
    void *memory[MOST_TENSORS];
} run;

/* A scalar operand. The CPU holds it, whatever the device. */
#define NUMBER(value) (&(iso_tensor){.data = &(double){value}, .dtype = ISO_F64})

static inline _Noreturn void fail(const char *subject, const char *fault)
{
    fprintf(stderr, "%s %s\n", subject, fault);
    exit(EXIT_FAILURE);
}

/* It lasts as long as the run. */
static inline iso_tensor matrix(run *r, iso_dtype dtype, int64_t rows, int64_t columns)
{
    if (r->count == MOST_TENSORS)
        fail("the model", "has too many tensors");
    void **data = &r->memory[r->count++];
    check(iso_malloc(data, r->device, ISO_MEMORY_DEVICE,
                     (size_t)(rows * columns) * iso_dtype_size(dtype)));
    return iso_tensor_dense(*data, r->device, dtype, 2, (int64_t[]){rows, columns});
}

/* A row of a matrix, as a vector. */
static inline iso_tensor row(iso_tensor x, int64_t index)
{
    char *data = (char *)x.data + index * x.strides[0] * (int64_t)iso_dtype_size(x.dtype);
    return (iso_tensor){data, x.device, x.dtype, 1, {x.shape[1]}, {x.strides[1]}};
}

static inline iso_tensor transposed(iso_tensor x)
{
    return (iso_tensor){
        x.data, x.device, x.dtype, 2, {x.shape[1], x.shape[0]}, {x.strides[1], x.strides[0]}};
}

static inline void upload(const run *r, iso_tensor to, void *data)
{
    const iso_tensor from = iso_tensor_dense(data, cpu, to.dtype, to.ndim, to.shape);
    check(iso_copy(r->stream, &to, &from));
    check(iso_stream_synchronize(r->stream));
}

static inline void download(const run *r, void *data, iso_tensor from)
{
    const iso_tensor to = iso_tensor_dense(data, cpu, from.dtype, from.ndim, from.shape);
    check(iso_copy(r->stream, &to, &from));
    check(iso_stream_synchronize(r->stream));
}

/* y = x weight + bias */
static inline void linear(const run *r, iso_tensor y, iso_tensor x, iso_tensor weight,
                          iso_tensor bias)
{
    const iso_matmul_options options = {.size = sizeof options, .bias = &bias};
    check(iso_matmul_with(r->stream, &y, &x, &weight, &options));
}

/* Draws from one row of logits. `token` is one int64 on the device. */
static inline int64_t draw(const run *r, iso_tensor token, iso_tensor logits, int64_t seed,
                           int64_t position, double temperature)
{
    const iso_tensor key = {.data = &seed, .dtype = ISO_I64};
    const iso_tensor place = {.data = &position, .dtype = ISO_I64};
    check(iso_sample(r->stream, &token, NULL, &logits, &key, &place, NUMBER(temperature), NULL,
                     NULL, NULL));
    int64_t drawn = 0;
    download(r, &drawn, token);
    if (drawn < 0)
        fail("the logits", "are not finite");
    return drawn;
}

/* Runs the program on each device, and compares the digests that it gives. Gives the exit status.
 */
static inline int on_each_device(uint64_t (*program)(run *, const void *), const void *argument)
{
    uint64_t first = 0;
    int devices = 0;
    int equal = 0;
    for (iso_device_kind kind = ISO_CPU; iso_device_kind_name(kind); kind++) {
        int count = 0;
        if (iso_device_count(kind, &count) != ISO_OK)
            continue;
        for (int index = 0; index < count; index++) {
            run r = {.device = {kind, index}};
            if (!is_usable(r.device))
                continue;
            iso_device_info info = {.size = sizeof info};
            check(iso_device_describe(r.device, &info));
            printf("%s\n", info.name);
            check(iso_stream_create(&r.stream, r.device));
            const uint64_t hash = program(&r, argument);
            printf("  digest: %016" PRIx64 "\n", hash);
            first = devices++ ? first : hash;
            equal += hash == first;
            check(iso_stream_destroy(r.stream));
            while (r.count)
                check(iso_free(r.memory[--r.count], r.device, ISO_MEMORY_DEVICE));
        }
    }
    if (devices > 1)
        printf("\nThe digests %s.\n", equal == devices ? "are equal" : "DIFFER");
    else
        printf("\nNo GPU ran; `isobit info` says why. Any other machine prints the same digest.\n");
    return equal == devices ? EXIT_SUCCESS : EXIT_FAILURE;
}
