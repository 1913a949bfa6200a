/* The Map engine's ways of moving operands, through iso_add. */
#include "values.h"

static const iso_dtype floats[] = {ISO_F16, ISO_BF16, ISO_F32, ISO_F64};
static const iso_dtype reals[] = {REAL_DTYPES};

/* In float64, a sum of narrower floats rounds again without harm. */
static uint64_t sum_bits(const array *y, const array *inputs, const uint64_t *bits)
{
    iso_dtype working = y->view.dtype == ISO_F64 ? ISO_F64 : ISO_F32;
    for (int k = 0; k < 2; k++)
        if (inputs[k].view.dtype == ISO_F64 && inputs[k].view.ndim)
            working = ISO_F64;
    double terms[2];
    for (int k = 0; k < 2; k++)
        terms[k] =
            (double)exact_value(working, converted_bits(working, inputs[k].view.dtype, bits[k]));
    return converted_bits(y->view.dtype, working, bits_for(working, terms[0] + terms[1]));
}

static void expect_sum(const target *t, array *y, array *inputs)
{
    test_case("%s y %s, %s a %s, %s b %s", iso_dtype_name(y->view.dtype), describe_view(&y->view),
              iso_dtype_name(inputs[0].view.dtype), describe_view(&inputs[0].view),
              iso_dtype_name(inputs[1].view.dtype), describe_view(&inputs[1].view));
    void *values[2];
    iso_tensor views[2];
    for (int k = 0; k < 2; k++) {
        array_write(&inputs[k], hard_values(inputs[k].view.dtype, inputs[k].count));
        values[k] = array_values(&inputs[k]);
        views[k] = inputs[k].view;
        if (!views[k].ndim && random_below(3))
            views[k] = iso_tensor_dense(values[k], cpu, views[k].dtype, 0, NULL);
    }
    void *want = test_memory(cpu, (size_t)y->count * 8);
    for (int64_t i = 0; i < y->count; i++) {
        uint64_t bits[2];
        for (int k = 0; k < 2; k++)
            bits[k] = bits_at(values[k], views[k].dtype, broadcast_index(&views[k], &y->view, i));
        set_bits_at(want, y->view.dtype, i, sum_bits(y, inputs, bits));
    }
    OK(iso_add(t->stream, &y->view, &views[0], &views[1]));
    EXPECT_SAME(array_values(y), want, y->count, iso_dtype_size(y->view.dtype));
    test_free_all();
}

static void expect_random_sum(const target *t, array *y, bool tangled)
{
    array inputs[2];
    for (int k = 0; k < 2; k++)
        inputs[k] =
            broadcast_input(t, random_below(3) ? y->view.dtype : reals[random_below(COUNT(reals))],
                            &y->view, tangled);
    expect_sum(t, y, inputs);
}

TEST(map_broadcasts_and_converts_any_views)
{
    for (int round = 0; round < 200; round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated || round % 8 ? 1 << 13 : 1 << 18);
        array y = random_array_of(t, floats[round % 4], ndim, shape, false);
        expect_random_sum(t, &y, true);
    }
}

TEST(map_broadcasts_and_converts_aligned_rows)
{
    for (int round = 0; round < 200; round++) {
        const int64_t shape[] = {1 + random_below(3), 1 + random_below(12),
                                 8 * (1 + random_below(round % 5 ? 40 : 400))};
        array y = dense_array_of(t, floats[round % 4], 3, shape, 0);
        expect_random_sum(t, &y, false);
    }
}

TEST(map_takes_scalars_and_any_length)
{
    for (int round = 0; round < 100; round++) {
        const int64_t length = 1 + random_below(round % 3 ? 20000 : 20);
        const iso_dtype dtype = floats[round % 4];
        array y = dense_array_of(t, dtype, 1, &length, 0);
        array inputs[2];
        inputs[round / 4 % 2] = dense_array_of(t, dtype, 1, &length, 0);
        inputs[1 - round / 4 % 2] =
            dense_array_of(t, reals[random_below(COUNT(reals))], 0, NULL, 0);
        expect_sum(t, &y, inputs);
    }
}

TEST(map_takes_one_transposed_input_beside_one_that_is_not)
{
    for (int round = 0; round < 16; round++) {
        const int64_t shape[] = {70 + random_below(100), 300 + random_below(100)};
        array y = dense_array_of(t, floats[round % 4], 2, shape, 0);
        array inputs[] = {dense_array_of(t, y.view.dtype, 2, shape, 0),
                          dense_array_of(t, round < 8 ? y.view.dtype : ISO_I16, 2, shape, 0)};
        iso_tensor *transposed = &inputs[round / 4 % 2].view;
        transposed->strides[0] = 1;
        transposed->strides[1] = shape[0];
        expect_sum(t, &y, inputs);
    }
}

/* Its axes are in a random order, and one may be broadcast. */
static array permuted_input(const target *t, const iso_tensor *y)
{
    int64_t shape[] = {y->shape[0], y->shape[1], y->shape[2]};
    if (!random_below(4))
        shape[random_below(3)] = 1;
    array x = dense_array_of(t, y->dtype, 3, shape, 0);
    const int64_t fastest = random_below(3);
    const int64_t turn = 1 + random_below(2);
    for (int64_t i = 0, stride = 1; i < 3; i++) {
        x.view.strides[(fastest + i * turn) % 3] = stride;
        stride *= shape[(fastest + i * turn) % 3];
    }
    return x;
}

TEST(map_transposes_aligned_vectors)
{
    for (int round = 0; round < 120; round++) {
        int64_t shape[3];
        for (int d = 0; d < 3; d++)
            shape[d] = 8 * (1 + random_below(d == round % 3 ? 20 : 3));
        shape[random_below(3)] = round % 5 ? 1 + random_below(3) : 8;
        /* 16-bit tiles are wide only in a call that is large for the device. */
        const int64_t least = t->emulated || round % 28 > 1 ? 1 << 14 : 600000;
        while (round % 4 < 2 && shape[0] * shape[1] * shape[2] < least)
            shape[random_below(3)] += 8;
        array y = dense_array_of(t, floats[round % 4], 3, shape, 0);
        array inputs[] = {permuted_input(t, &y.view),
                          round % 9 ? permuted_input(t, &y.view)
                                    : dense_array_of(t, y.view.dtype, 0, NULL, 0)};
        expect_sum(t, &y, inputs);
    }
}

TEST(map_takes_rows_at_any_address)
{
    for (int round = 0; round < 48; round++) {
        const bool is_long = round < 2; /* so that y's start takes a launch of its own */
        const int64_t shape[] = {1 + random_below(5), is_long
                                                          ? (t->emulated ? 100000 : 5000000) + round
                                                      : round % 3 ? 8 * (1 + random_below(500))
                                                                  : 1 + random_below(4000)};
        const int ndim = is_long || round % 3 == 0 ? 1 : 2;
        const int64_t *sizes = shape + 2 - ndim;
        array y = dense_array_of(t, floats[1 + round % 2], ndim, sizes, is_long ? 1 + round : 0);
        array inputs[] = {dense_array_of(t, y.view.dtype, ndim, sizes, 1 + round % 7),
                          dense_array_of(t, y.view.dtype, 1, shape + 1, random_below(8))};
        expect_sum(t, &y, inputs);
    }
}

TEST(map_takes_16_bit_rows_beside_a_float32_for_each)
{
    for (int round = 0; round < 24; round++) {
        const int64_t shape[] = {1 + random_below(3), 2 + random_below(9),
                                 4 * (2 + random_below(200))};
        const int64_t channels[] = {shape[1], 1};
        array y = dense_array_of(t, floats[round % 2], 3, shape, 0);
        array inputs[2];
        inputs[round / 2 % 2] = dense_array_of(t, y.view.dtype, 3, shape, round % 3);
        inputs[1 - round / 2 % 2] = dense_array_of(t, ISO_F32, round % 5 ? 2 : 0, channels, 0);
        expect_sum(t, &y, inputs);
    }
}

TEST(map_streams_an_output_that_is_larger_than_the_caches)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    const int64_t shape[] = {8200, 1024};
    for (int round = 0; round < 2; round++) {
        array y = dense_array_of(t, round ? ISO_BF16 : ISO_F32, 2, shape, 2);
        array x = dense_array(t, 2, shape, 0);
        array bias = dense_array(t, 1, shape + 1, 0);
        float *values = host_floats(x.count);
        void *want = host_floats(x.count);
        for (int64_t i = 0; i < x.count; i++)
            values[i] = (float)(i % 127);
        for (int64_t i = 0; i < x.count; i++) /* bfloat16 holds these sums exactly */
            set_bits_at(want, y.view.dtype, i, bits_of(values[i] + values[i % 1024]) >> 16 * round);
        array_write(&x, values);
        array_write(&bias, values);
        OK(iso_add(t->stream, &y.view, &x.view, &bias.view));
        EXPECT_SAME(array_values(&y), want, y.count, iso_dtype_size(y.view.dtype));
        test_free_all();
    }
}

TEST(map_works_in_place_on_either_input)
{
    array a = vector_of(t, 3, (float[]){1, 2, 3});
    array b = vector_of(t, 3, (float[]){10, 20, 30});
    OK(iso_add(t->stream, &a.view, &a.view, &b.view));
    OK(iso_add(t->stream, &b.view, &a.view, &b.view));
    EXPECT_BITS(array_read(&a), ((float[]){11, 22, 33}), 3);
    EXPECT_BITS(array_read(&b), ((float[]){21, 42, 63}), 3);
}

TEST(map_refuses_bad_operands_and_writes_nothing)
{
    array y = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array pair = dense_array(t, 1, (int64_t[]){2}, 0);
    const array complex_row = dense_array_of(t, ISO_C64, 1, (int64_t[]){3}, 0);
    const array integers = dense_array_of(t, ISO_I32, 2, y.view.shape, 0);
    const iso_tensor own_row = iso_tensor_dense(y.view.data, t->device, ISO_F32, 1, (int64_t[]){3});
    const iso_tensor host_row = iso_tensor_dense(host_floats(3), cpu, ISO_F32, 1, (int64_t[]){3});
    REFUSED(iso_add(t->stream, &y.view, &y.view, &pair.view), ISO_ERR_ARGUMENT,
            "b has shape (2), which does not broadcast");
    REFUSED(iso_add(t->stream, &y.view, &own_row, &y.view), ISO_ERR_ARGUMENT, "overlaps a");
    REFUSED(iso_add(t->stream, &y.view, &complex_row.view, &y.view), ISO_ERR_DTYPE,
            "a is complex64");
    REFUSED(iso_add(t->stream, &integers.view, &y.view, &y.view), ISO_ERR_DTYPE, "y is int32");
    REFUSED(iso_add(t->stream, &y.view, &y.view, NULL), ISO_ERR_ARGUMENT, "b is null");
    if (t->device.kind != ISO_CPU)
        REFUSED(iso_add(t->stream, &y.view, &y.view, &host_row), ISO_ERR_ARGUMENT, "b is on cpu");
    expect_untouched(&y);
}
