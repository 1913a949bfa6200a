#include "values.h"

#include <math.h>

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

static void expect_converted(const target *t, array *y, array *x)
{
    test_case("%s y %s, %s x %s", iso_dtype_name(y->view.dtype), describe_view(&y->view),
              iso_dtype_name(x->view.dtype), describe_view(&x->view));
    array_write(x, hard_values(x->view.dtype, x->count));
    const void *from = array_values(x);
    void *want = test_memory(cpu, (size_t)y->count * 8);
    for (int64_t i = 0; i < y->count; i++)
        set_bits_at(want, y->view.dtype, i,
                    converted_bits(y->view.dtype, x->view.dtype, bits_at(from, x->view.dtype, i)));
    OK(iso_copy(t->stream, &y->view, &x->view));
    EXPECT_SAME(array_values(y), want, y->count, iso_dtype_size(y->view.dtype));
    test_free_all();
}

TEST(copy_converts_between_all_real_dtypes)
{
    static const iso_dtype dtypes[] = {REAL_DTYPES};
    for (size_t pair = 0; pair < COUNT(dtypes) * COUNT(dtypes); pair++) {
        const iso_dtype to = dtypes[pair / COUNT(dtypes)];
        const iso_dtype from = dtypes[pair % COUNT(dtypes)];
        int64_t shape[ISO_MAX_DIMS] = {4096 + random_below(2000)};
        array y = dense_array_of(t, to, 1, shape, 0);
        array x = dense_array_of(t, from, 1, shape, 0);
        expect_converted(t, &y, &x);
        const int ndim = random_shape(shape, t->emulated ? 1 << 11 : 1 << 15);
        y = random_array_of(t, to, ndim, shape, false);
        x = random_array_of(t, from, ndim, shape, true);
        expect_converted(t, &y, &x);
    }
}

TEST(copy_converts_in_place_between_dtypes_of_one_size)
{
    const int64_t count = 5000;
    array x = vector_of(t, count, hard_values(ISO_F32, count));
    const void *from = array_values(&x);
    uint32_t *want = (uint32_t *)host_floats(count);
    for (int64_t i = 0; i < count; i++)
        want[i] = (uint32_t)converted_bits(ISO_I32, ISO_F32, bits_at(from, ISO_F32, i));
    iso_tensor y = x.view;
    y.dtype = ISO_I32;
    OK(iso_copy(t->stream, &y, &x.view));
    EXPECT_BITS(array_values(&x), want, count);
}

TEST(copy_makes_complex_values_and_keeps_their_imaginary_parts)
{
    const int64_t shape[] = {2, 3};
    array reals = random_array_of(t, ISO_I16, 2, shape, false);
    array wide = random_array_of(t, ISO_C128, 2, shape, false);
    array narrow = random_array_of(t, ISO_C64, 2, shape, false);
    array_write(&reals, (int16_t[]){1, -2, 3, 4, 5, -32768});
    OK(iso_copy(t->stream, &narrow.view, &reals.view));
    EXPECT_BITS(array_values(&narrow), ((float[]){1, 0, -2, 0, 3, 0, 4, 0, 5, 0, -32768, 0}), 12);
    array_write(&wide, (double[]){0.1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1e300});
    OK(iso_copy(t->stream, &narrow.view, &wide.view));
    EXPECT_BITS(array_values(&narrow), ((float[]){0.1F, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, INFINITY}),
                12);
    REFUSED(iso_copy(t->stream, &reals.view, &wide.view), ISO_ERR_DTYPE, "imaginary parts");
    const iso_tensor host = iso_tensor_dense(host_floats(6), cpu, ISO_F32, 2, shape);
    if (t->device.kind != ISO_CPU)
        REFUSED(iso_copy(t->stream, &reals.view, &host), ISO_ERR_DTYPE, "between devices");
}
