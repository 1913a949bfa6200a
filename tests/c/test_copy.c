#include "arrays.h"

TEST(copy_moves_any_view_bit_for_bit)
{
    for (int round = 0; round < 60; round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 12 : 1 << 18);
        array y = random_array(t, ndim, shape, false);
        array x = random_array(t, ndim, shape, true);
        test_case("y %s, x %s", describe_view(&y.view), describe_view(&x.view));
        float *values = host_floats(x.count);
        for (int64_t i = 0; i < x.count; i++)
            values[i] = float_of((uint32_t)test_random());
        array_write(&x, values);
        OK(iso_copy(t->stream, &y.view, &x.view));
        EXPECT_BITS(array_read(&y), array_read(&x), y.count);
        test_free_all();
    }
}

TEST(copy_transposes_every_dtype_from_and_to_pinned_memory)
{
    const int64_t shape[] = {3, 5};
    const size_t room = (size_t)15 * 16;
    unsigned char *pinned = NULL;
    OK(iso_malloc((void **)&pinned, t->device, ISO_MEMORY_PINNED, 2 * room));
    for (size_t i = 0; i < room; i++)
        pinned[i] = (unsigned char)i;
    for (iso_dtype dtype = ISO_BOOL; iso_dtype_name(dtype); dtype++) {
        test_case("%s", iso_dtype_name(dtype));
        const size_t size = iso_dtype_size(dtype);
        const iso_tensor from = iso_tensor_dense(pinned, cpu, dtype, 2, shape);
        const iso_tensor rows =
            iso_tensor_dense(test_memory(t->device, 15 * size), t->device, dtype, 2, shape);
        const iso_tensor columns = {
            test_memory(t->device, 15 * size), t->device, dtype, 2, {3, 5}, {1, 3}};
        const iso_tensor to = {pinned + room, cpu, dtype, 2, {3, 5}, {1, 3}};
        OK(iso_copy(t->stream, &rows, &from));
        OK(iso_copy(t->stream, &columns, &rows));
        OK(iso_copy(t->stream, &to, &columns));
        OK(iso_stream_synchronize(t->stream));
        for (size_t i = 0; i < 15; i++)
            EXPECT(memcmp(pinned + room + (i / 5 + i % 5 * 3) * size, pinned + i * size, size) ==
                   0);
        if (t->device.kind != ISO_CPU) {
            REFUSED(iso_copy(t->stream, &to, &rows), ISO_ERR_ARGUMENT,
                    "the same layout without gaps");
            REFUSED(iso_copy(test_stream(cpu), &rows, &from), ISO_ERR_ARGUMENT,
                    "a stream on cpu cannot");
        }
    }
    OK(iso_free(pinned, t->device, ISO_MEMORY_PINNED));
}
