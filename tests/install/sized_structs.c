/* Passes each struct that starts with its size, as programs of this release and of a later one
 * do. test_subproject.py also runs it on a library whose structs have grown. */
#include <isobit/isobit.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { ROOM = 512, LATER = 64, POISON = 0xa5 };

static const iso_device cpu = {ISO_CPU, 0};
static iso_stream *stream;
static int failures;

static void expect(bool holds, const char *name, const char *what)
{
    if (!holds)
        printf("%s: %s (%s)\n", name, what, iso_last_error());
    failures += !holds;
}

static iso_status create_rng(const void *options)
{
    iso_rng *rng = NULL;
    const iso_status status = iso_rng_create(&rng, cpu, "jax", 0, options);
    return status ? status : iso_rng_destroy(rng);
}

static iso_status plan_gemm(const void *options)
{
    float values[2];
    const iso_tensor c = iso_tensor_dense(values, cpu, ISO_F32, 2, (int64_t[]){1, 1});
    const iso_tensor a = iso_tensor_dense(values + 1, cpu, ISO_F32, 2, (int64_t[]){1, 1});
    size_t bytes = 0;
    return iso_blas_gemm_workspace_size(stream, &c, &a, &a, options, &bytes);
}

/* One of several that do not overlap, with a single element. */
static const iso_tensor *single(int number, int ndim)
{
    static float values[7];
    static iso_tensor views[7];
    views[number] = iso_tensor_dense(values + number, cpu, ISO_F32, ndim, (int64_t[]){1, 1, 1, 1});
    return views + number;
}

static iso_status multiply(const void *options)
{
    return iso_matmul_with(stream, single(0, 2), single(1, 2), single(2, 2), options);
}

static iso_status attend(const void *options)
{
    return iso_attention(stream, single(0, 4), single(1, 3), single(2, 4), single(3, 4),
                         single(4, 4), 1, options);
}

static iso_status attend_backward(const void *gradients)
{
    return iso_attention_backward(stream, gradients, single(0, 4), single(1, 3), single(2, 4),
                                  single(3, 4), single(4, 4), 1, NULL);
}

static iso_status set_allocator(const void *allocator)
{
    const iso_status status = iso_stream_set_allocator(stream, allocator);
    return status ? status : iso_stream_set_allocator(stream, NULL);
}

static iso_status register_table(const void *table)
{
    const iso_status status = iso_blas_register(ISO_CPU, table);
    return status ? status : iso_blas_register(ISO_CPU, NULL);
}

static void check_input(const char *name, iso_status (*call)(const void *), const size_t *value)
{
    size_t room[ROOM / sizeof(size_t)];
    char *end = (char *)room + *value;
    memset(room, POISON, sizeof room);
    memcpy(room, value, *value);
    expect(call(room) == ISO_OK, name, "this release's is refused");
    room[0] = *value - 1;
    expect(call(room) == ISO_ERR_ARGUMENT, name, "a short one is taken");
    room[0] = SIZE_MAX;
    expect(call(room) == ISO_ERR_ARGUMENT, name, "a wild size is taken");
    room[0] = *value + LATER;
    memset(end, 0, LATER);
    expect(call(room) == ISO_OK, name, "a later one with zeros is refused");
    end[LATER - 1] = 1;
    expect(call(room) == ISO_ERR_ARGUMENT, name, "a later field is ignored");
}

static void check_output(size_t later)
{
    union {
        iso_device_info info;
        unsigned char bytes[ROOM];
    } room;
    const size_t size = sizeof room.info + later;
    memset(&room, POISON, sizeof room);
    room.info.size = size;
    expect(iso_device_describe(cpu, &room.info) == ISO_OK, "info", "it is refused");
    expect(room.info.size == size && room.info.processors > 0, "info", "it is not filled");
    expect(room.bytes[size] == POISON, "info", "it is overrun");
    expect(!later || !room.bytes[size - 1], "info", "a later field is not cleared");
}

static void never_called(void) { failures++; }

int main(void)
{
    const iso_allocator allocator = {sizeof allocator, NULL, (void *)never_called,
                                     (void *)never_called};
    const iso_blas_table table = {sizeof table, "none", NULL, (void *)never_called};
    expect(iso_stream_create(&stream, cpu) == ISO_OK, "stream", "it is not made");
    check_input("rng", create_rng, &(iso_rng_options){sizeof(iso_rng_options), .reuse = 1}.size);
    check_input("gemm", plan_gemm, &(iso_gemm_options){.size = sizeof(iso_gemm_options)}.size);
    check_input("matmul", multiply, &(iso_matmul_options){.size = sizeof(iso_matmul_options)}.size);
    check_input("attention", attend,
                &(iso_attention_options){.size = sizeof(iso_attention_options)}.size);
    const iso_attention_gradients gradients = {sizeof gradients, .dy = single(5, 4),
                                               .dq = single(6, 4)};
    check_input("gradients", attend_backward, &gradients.size);
    check_input("allocator", set_allocator, &allocator.size);
    check_input("table", register_table, &table.size);
    check_output(0);
    check_output(LATER);
    return iso_stream_destroy(stream) || failures;
}
