/* However a tensor is cut, its parts must give the bits of iso_sum and iso_cumsum. */
#include "values.h"

#include <math.h>

enum { MOST_SHARDS = 5 };

static iso_tensor shard_of(iso_tensor view, int axis, int64_t start, int64_t stop)
{
    if (start < stop)
        view.data =
            (char *)view.data + start * view.strides[axis] * (int64_t)iso_dtype_size(view.dtype);
    view.shape[axis] = stop - start;
    return view;
}

/* Gives the stream just the scratch that a query asked for. */
static void lend(const target *t, size_t bytes)
{
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
}

static void check_cuts(const target *t, iso_dtype dtype, iso_dtype out_dtype, int64_t length)
{
    const int axis = (int)random_below(3);
    const unsigned flags = (unsigned)random_below(2);
    const iso_dtype kept = out_dtype == ISO_F64 ? ISO_F64 : ISO_F32;
    int64_t shape[] = {1 + random_below(3), 1 + random_below(9), 1 + random_below(2)};
    shape[axis] = 1;
    array sums[] = {random_array_of(t, out_dtype, 3, shape, false),
                    dense_array_of(t, out_dtype, 3, shape, 0)};
    shape[axis] = length;
    array x = random_array_of(t, dtype, 3, shape, false);
    array scans[] = {random_array_of(t, out_dtype, 3, shape, false),
                     dense_array_of(t, out_dtype, 3, shape, 0)};
    void *values = test_memory(cpu, (size_t)(x.count + 1) * sizeof(double));
    for (int64_t i = 0; i < x.count; i++)
        set_bits_at(values, dtype, i,
                    bits_for(dtype, ldexpl((int64_t)test_random(), -60 - (int)random_below(12))));
    array_write(&x, values);
    OK(iso_sum(t->stream, &sums[1].view, &x.view, 1U << axis));
    OK(iso_cumsum(t->stream, &scans[1].view, &x.view, axis, flags));

    size_t size = 0;
    size_t bytes = 0;
    OK(iso_partial_size(kept, length, sums->count, &size));
    char *partials[MOST_SHARDS + 1];
    char *before = (char *)test_memory(cpu, size + 1) + 1;
    const iso_tensor none = shard_of(x.view, axis, 0, 0);
    OK(iso_partial_sum(t->stream, before, size, kept, &none, axis, 0));
    int count = 0;
    for (int64_t start = 0; count < MOST_SHARDS; count++) {
        const int64_t stop =
            count == MOST_SHARDS - 1 ? length : start + random_below((length - start) / 2 + 1);
        test_case("%s, axis %d, %" PRId64 " to %" PRId64 ", flags %u", describe_view(&x.view), axis,
                  start, stop, flags);
        const iso_tensor from = shard_of(x.view, axis, start, stop);
        const iso_tensor to = shard_of(scans->view, axis, start, stop);
        partials[count] = test_memory(cpu, size);
        OK(iso_partial_sum_workspace_size(t->stream, kept, &from, axis, start, &bytes));
        lend(t, bytes);
        OK(iso_partial_sum(t->stream, partials[count], size, kept, &from, axis - 3, start));
        OK(iso_cumsum_resume_workspace_size(t->stream, &to, &from, axis, flags, before, size,
                                            &bytes));
        lend(t, bytes);
        OK(iso_cumsum_resume(t->stream, &to, &from, axis, flags, before, size));
        OK(iso_partial_merge(before, size, partials[count], size));
        start = stop;
    }
    for (; count > 1; count--) { /* another grouping, with either one as the target */
        const int i = (int)random_below(count - 1);
        const int into = i + (int)random_below(2);
        OK(iso_partial_merge(partials[into], size, partials[2 * i + 1 - into], size));
        partials[i] = partials[into];
        memmove(partials + i + 1, partials + i + 2, (size_t)(count - i - 2) * sizeof *partials);
    }
    EXPECT_SAME(partials[0], before, (int64_t)size, 1);
    lend(t, size);
    OK(iso_partial_finish(t->stream, &sums->view, before, size, length));
    EXPECT_SAME(array_values(sums), array_values(sums + 1), sums->count, iso_dtype_size(out_dtype));
    EXPECT_SAME(array_values(scans), array_values(scans + 1), x.count, iso_dtype_size(out_dtype));
    OK(iso_stream_set_allocator(t->stream, NULL));
    test_free_all();
}

TEST(partial_sums_of_any_cuts_give_the_wholes_sum_and_cumsum)
{
    static const iso_dtype dtypes[][2] = {{ISO_F32, ISO_F32},
                                          {ISO_BF16, ISO_BF16},
                                          {ISO_F64, ISO_F64},
                                          {ISO_F16, ISO_F32},
                                          {ISO_F32, ISO_F64}};
    static const int64_t lengths[] = {0, 1, 7, 64, 301, 1023, 40000};
    for (size_t i = 0; i < (t->emulated ? 5 : COUNT(dtypes) * COUNT(lengths)); i++)
        check_cuts(t, dtypes[i % COUNT(dtypes)][0], dtypes[i % COUNT(dtypes)][1],
                   lengths[i % COUNT(lengths)]);
}

TEST(partial_sums_refuse_gaps_overlaps_and_other_bytes)
{
    enum { SIZE = 100 };
    const array x = vector_of(t, 3, (float[]){1, 2, 4});
    const array y = dense_array(t, 0, NULL, 0);
    const array scan = vector_of(t, 3, NULL);
    char at[5][SIZE];
    char copy[SIZE];
    for (int offset = 0; offset < 5; offset++)
        OK(iso_partial_sum(t->stream, at[offset], SIZE, ISO_F32, &x.view, 0, offset));
    memcpy(copy, at[0], SIZE);
    REFUSED(iso_partial_merge(at[0], SIZE, at[4], SIZE), ISO_ERR_ARGUMENT,
            "0 to 3 and 4 to 7, which leaves a gap");
    REFUSED(iso_partial_merge(at[0], SIZE, at[2], SIZE), ISO_ERR_ARGUMENT, "overlap");
    REFUSED(iso_partial_merge(at[0], SIZE, at[3], 44), ISO_ERR_ARGUMENT, "its buffer has 44");
    REFUSED(iso_partial_merge(at[0], SIZE, NULL, SIZE), ISO_ERR_ARGUMENT, "other is null");
    REFUSED(iso_partial_sum(t->stream, at[0], 44, ISO_F32, &x.view, 0, 0), ISO_ERR_ARGUMENT,
            "takes 48 bytes");
    REFUSED(iso_partial_sum(t->stream, at[0], SIZE, ISO_F16, &x.view, 0, 0), ISO_ERR_DTYPE,
            "float32 or float64");
    REFUSED(iso_partial_sum(t->stream, at[0], SIZE, ISO_F32, &x.view, 0, -1), ISO_ERR_ARGUMENT,
            "offset -1");
    REFUSED(iso_partial_sum(t->stream, at[0], SIZE, ISO_F32, &x.view, 0, INT64_MAX),
            ISO_ERR_ARGUMENT, "2^40");
    REFUSED(iso_partial_finish(t->stream, &y.view, at[0], SIZE, 4), ISO_ERR_ARGUMENT,
            "must cover 0 to 4");
    REFUSED(iso_partial_finish(t->stream, &y.view, at[1], SIZE, 4), ISO_ERR_ARGUMENT,
            "places 1 to 4");
    REFUSED(iso_partial_finish(t->stream, &scan.view, at[0], SIZE, 3), ISO_ERR_ARGUMENT,
            "3 columns");
    REFUSED(iso_cumsum_resume(t->stream, &scan.view, &x.view, 0, 0, at[1], SIZE), ISO_ERR_ARGUMENT,
            "gap");
    REFUSED(iso_cumsum_resume(t->stream, &scan.view, &x.view, 0, ISO_SCAN_REVERSE, at[0], SIZE),
            ISO_ERR_ARGUMENT, "reverse");
    OK(iso_partial_sum(t->stream, at[1], SIZE, ISO_F64, &x.view, 0, 3));
    REFUSED(iso_partial_merge(at[0], SIZE, at[1], SIZE), ISO_ERR_ARGUMENT, "float64");
    EXPECT_SAME(at[0], copy, SIZE, 1);
    for (int bit = 0; bit < 40 * 8; bit++) { /* of the header */
        memcpy(copy, at[0], SIZE);
        copy[bit / 8] = (char)(copy[bit / 8] ^ 1 << bit % 8);
        if (copy[8] != ISO_F64)
            REFUSED(iso_partial_finish(t->stream, &y.view, copy, SIZE, 3), ISO_ERR_ARGUMENT,
                    "partial");
    }
    expect_untouched(&y);
    expect_untouched(&scan);
}
