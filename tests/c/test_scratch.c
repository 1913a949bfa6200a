#include "arrays.h"
#include "philox_reference.h"

enum { LONG_LINE = 140000 }; /* needs scratch on every device */

static array ones(array a)
{
    float *values = host_floats(a.count);
    for (int64_t i = 0; i < a.count; i++)
        values[i] = 1;
    array_write(&a, values);
    return a;
}

static void expect_counts(const target *t, array *a)
{
    OK(iso_cumsum(t->stream, &a->view, &a->view, 0, 0));
    const float *y = array_read(a);
    const int64_t columns = a->count / a->view.shape[0];
    for (int64_t i = 0; i < a->count; i++) {
        const int64_t row = i / columns;
        EXPECT(y[i] == (float)(row + 1));
    }
}

TEST(scratch_of_the_queried_size_is_enough_and_less_is_refused)
{
    array a = ones(vector_of(t, LONG_LINE, NULL));
    size_t bytes = 0;
    const iso_tensor blank = iso_tensor_dense(NULL, t->device, ISO_F32, 1, a.view.shape);
    OK(iso_cumsum_workspace_size(t->stream, &blank, &blank, 0, 0, &bytes));
    EXPECT(bytes > 0 && bytes < LONG_LINE * sizeof(float) / 50);
    array workspace = vector_of(t, (int64_t)bytes / 4, NULL);
    REFUSED(iso_stream_set_workspace(t->stream, (char *)workspace.view.data + 4, 8),
            ISO_ERR_ARGUMENT, "aligned");
    OK(iso_stream_set_workspace(t->stream, workspace.view.data, bytes - 1));
    REFUSED(iso_cumsum(t->stream, &a.view, &a.view, 0, 0), ISO_ERR_MEMORY, "this call needs");
    expect_untouched(&a);
    OK(iso_stream_set_workspace(t->stream, workspace.view.data, bytes));
    expect_counts(t, &a);
    array_read(&workspace);

    iso_rng *rng = test_rng(t->device, 3);
    OK(iso_random_workspace_size(rng, &bytes));
    if (bytes) {
        OK(iso_stream_set_workspace(t->stream, NULL, 0));
        REFUSED(iso_random_uniform(t->stream, &a.view, rng, 0, 1, NULL), ISO_ERR_MEMORY,
                "the workspace has 0");
    }
    OK(iso_stream_set_workspace(t->stream, workspace.view.data, bytes));
    OK(iso_random_uniform(t->stream, &a.view, rng, 0, 1, NULL));
    EXPECT_BITS(array_read(&a), reference_uniforms(3, 0, LONG_LINE), LONG_LINE);
}

TEST(scratch_of_the_queried_size_serves_columns_at_any_address)
{
    static const int64_t shapes[][2] = {{257, 33}, {2100, 64}, {260, 2056}};
    for (size_t i = 0; i < 2 * COUNT(shapes); i++) {
        const int64_t *shape = shapes[i / 2];
        test_case("(%d, %d) at offset %zu", (int)shape[0], (int)shape[1], i % 2);
        size_t bytes = 0;
        const iso_tensor blank = iso_tensor_dense(NULL, t->device, ISO_F32, 2, shape);
        OK(iso_cumsum_workspace_size(t->stream, &blank, &blank, 0, 0, &bytes));
        array workspace = vector_of(t, (int64_t)bytes / 4 + 1, NULL);
        OK(iso_stream_set_workspace(t->stream, workspace.view.data, bytes));
        array a = ones(dense_array(t, 2, shape, (int64_t)i % 2));
        expect_counts(t, &a);
        array_read(&workspace);
    }
}

typedef struct lender {
    iso_device device;
    bool empty;
    int lent, returned;
} lender;

static void *lend(void *context, iso_stream *stream, size_t bytes)
{
    lender *l = context;
    void *data = NULL;
    if (stream &&
        iso_malloc(&data, l->device, ISO_MEMORY_DEVICE, l->empty ? SIZE_MAX : bytes) == ISO_OK)
        l->lent++;
    return data;
}

static void take_back(void *context, iso_stream *stream, void *data)
{
    lender *l = context;
    l->returned += !iso_stream_synchronize(stream) && !iso_free(data, l->device, ISO_MEMORY_DEVICE);
}

TEST(scratch_comes_from_the_callers_allocator)
{
    array a = ones(vector_of(t, LONG_LINE, NULL));
    lender l = {.device = t->device, .empty = true};
    REFUSED(iso_stream_set_allocator(t->stream,
                                     &(iso_allocator){sizeof(iso_allocator), &l, lend, NULL}),
            ISO_ERR_ARGUMENT, "release is null");
    OK(iso_stream_set_allocator(t->stream,
                                &(iso_allocator){sizeof(iso_allocator), &l, lend, take_back}));
    REFUSED(iso_cumsum(t->stream, &a.view, &a.view, 0, 0), ISO_ERR_MEMORY,
            "iso_cumsum: the stream's allocator has no");
    expect_untouched(&a);
    l.empty = false;
    expect_counts(t, &a);
    OK(iso_stream_set_allocator(t->stream, NULL));
    a = ones(vector_of(t, LONG_LINE, NULL));
    expect_counts(t, &a);
    EXPECT(l.lent == 1 && l.returned == 1);
}
