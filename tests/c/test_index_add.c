/* iso_index_add against its definition. */
#include "scan_reference.h"
#include "values.h"

#include <math.h>

static uint64_t added(iso_dtype sum, uint64_t a, uint64_t b)
{
    if (!is_float_dtype(sum))
        return a + b;
    if (sum == ISO_F32)
        return bits_of(float_of((uint32_t)a) + float_of((uint32_t)b));
    return bits_for(sum, (double)exact_value(sum, a) + (double)exact_value(sum, b));
}

/* Adds neighbours until one value is left. */
static uint64_t pairwise_bits(iso_dtype sum, uint64_t *values, int64_t count)
{
    for (int64_t gap = 1; gap < count; gap *= 2)
        for (int64_t i = 0; i + gap < count; i += 2 * gap)
            values[i] = added(sum, values[i], values[i + gap]);
    return values[0];
}

/* In row-major order. */
static void add_by_definition(const iso_tensor *view, int axis, void *x, const int64_t *index,
                              int64_t count, const void *values)
{
    const iso_dtype dtype = view->dtype;
    const iso_dtype sum = !is_float_dtype(dtype) ? ISO_I64 : dtype == ISO_F64 ? ISO_F64 : ISO_F32;
    const int64_t slots = view->shape[axis];
    int64_t outer = 1;
    int64_t inner = 1;
    for (int d = 0; d < view->ndim; d++)
        *(d < axis ? &outer : &inner) *= d == axis ? 1 : view->shape[d];
    int64_t *firsts = memset(test_memory(cpu, (size_t)(slots + 1) * 8), -1, (size_t)slots * 8);
    int64_t *nexts = test_memory(cpu, (size_t)(count + 1) * 8);
    uint64_t *terms = test_memory(cpu, (size_t)(count + 1) * 8);
    for (int64_t j = count; j--; firsts[index[j]] = j)
        nexts[j] = firsts[index[j]];
    for (int64_t at = 0; at < outer * slots * inner; at++) {
        int64_t n = 0;
        for (int64_t j = firsts[at / inner % slots]; j >= 0; j = nexts[j]) {
            const int64_t from = (at / inner / slots * count + j) * inner + at % inner;
            terms[n++] = converted_bits(sum, dtype, bits_at(values, dtype, from));
        }
        if (!n)
            continue;
        const uint64_t total = added(sum, converted_bits(sum, dtype, bits_at(x, dtype, at)),
                                     pairwise_bits(sum, terms, n));
        set_bits_at(x, dtype, at,
                    sum == ISO_I64 ? total : bits_for(dtype, exact_value(sum, total)));
    }
}

enum spread { EVEN, EQUAL, DISTINCT, SKEWED, SPREADS };

static int64_t *indices(int64_t count, int64_t slots, enum spread spread)
{
    int64_t *index = test_memory(cpu, (size_t)(count + 1) * 8);
    for (int64_t j = 0; j < count; j++)
        index[j] = spread == EVEN    ? random_below(slots)
                   : spread == EQUAL ? slots - 1
                   : spread == DISTINCT
                       ? (count - j) % slots
                       : __builtin_ctzll(test_random() | 1ULL << 40) * INT64_C(7) % slots;
    return index;
}

static array index_array(const target *t, const int64_t *index, int64_t count)
{
    const iso_dtype dtype = random_below(2) ? ISO_I64 : ISO_I32;
    array result = random_array_of(t, dtype, 1, &count, false);
    void *values = test_memory(cpu, (size_t)(count + 1) * 8);
    for (int64_t j = 0; j < count; j++)
        set_bits_at(values, dtype, j, (uint64_t)index[j]);
    array_write(&result, values);
    return result;
}

static void expect_adds(const target *t, array *x, array *values, int axis, const int64_t *index,
                        bool special)
{
    const iso_dtype dtype = x->view.dtype;
    const int64_t count = values->view.shape[axis];
    test_case("%s x %s, axis %d, values %s", iso_dtype_name(dtype), describe_view(&x->view), axis,
              describe_view(&values->view));
    const array placed = index_array(t, index, count);
    void *want = scan_inputs(dtype, x->count, special);
    array_write(x, want);
    array_write(values, scan_inputs(dtype, values->count, special));
    add_by_definition(&x->view, axis, want, index, count, array_values(values));

    array status = dense_array_of(t, ISO_I64, 0, NULL, 0);
    const iso_tensor *given = random_below(2) ? &status.view : NULL;
    axis -= random_below(2) ? x->view.ndim : 0;
    size_t bytes = 0;
    OK(iso_index_add_workspace_size(t->stream, &x->view, &placed.view, &values->view, axis, given,
                                    &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes + 1), bytes));
    OK(iso_index_add(t->stream, &x->view, &placed.view, &values->view, axis, given));
    EXPECT_SAME(array_values(x), want, x->count, iso_dtype_size(dtype));
    EXPECT(!given || *(int64_t *)array_values(&status) == 0);
    OK(iso_stream_set_allocator(t->stream, NULL));
    test_free_all();
}

static void expect_table(const target *t, iso_dtype dtype, int64_t slots, int64_t count,
                         int64_t columns, const int64_t *index)
{
    array x = dense_array_of(t, dtype, 2, (int64_t[]){slots, columns}, 0);
    array values = dense_array_of(t, dtype, 2, (int64_t[]){count, columns}, 0);
    expect_adds(t, &x, &values, 0, index, false);
}

static const iso_dtype dtypes[] = {ISO_F32, ISO_BF16, ISO_F64, ISO_F16, ISO_I8,
                                   ISO_U16, ISO_I32,  ISO_I64, ISO_U64};

TEST(index_add_takes_any_axis_of_any_view)
{
    for (int round = 0; round < (t->emulated ? 90 : 900); round++) {
        const iso_dtype dtype = dtypes[(size_t)round % COUNT(dtypes)];
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 11 : 1 << 15);
        if (!ndim)
            continue;
        const int axis = (int)random_below(ndim);
        const int64_t count = shape[axis];
        array values = random_array_of(t, dtype, ndim, shape, true);
        shape[axis] = 1 + random_below(random_below(2) ? 4 : 2 * count + 1);
        array x = random_array_of(t, dtype, ndim, shape, false);
        const int64_t *index = indices(count, shape[axis], (enum spread)random_below(SPREADS));
        expect_adds(t, &x, &values, axis, index, round % 5 == 0);
    }
}

TEST(index_add_takes_tables_of_any_width_and_indices_of_any_spread)
{
    static const int64_t sizes[][3] = {{5000, 3000, 1}, {70, 2100, 3},  {70, 2100, 5},
                                       {300, 600, 8},   {90, 140, 768}, {9, 70, 1101},
                                       {5, 3, 20000},   {40, 34, 2056}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int spread = 0; spread < SPREADS; spread++)
            for (size_t d = 0; d < COUNT(dtypes); d += d < 1 || !t->emulated ? 1 : 1 + (i + d) % 4)
                expect_table(t, dtypes[d], sizes[i][0], sizes[i][1], sizes[i][2],
                             indices(sizes[i][1], sizes[i][0], (enum spread)spread));
}

TEST(index_add_sums_segments_that_end_beside_a_groups_end)
{
    static const int64_t lengths[] = {31, 32, 33, 64, 65, 1, 96, 33, 1025, 32768, 3, 32769, 65600};
    const size_t slots = COUNT(lengths) - t->emulated;
    for (int64_t columns = 2; columns <= (t->emulated ? 2 : 8); columns += 3) {
        int64_t count = 0;
        int64_t *index = test_memory(cpu, 8 << 18);
        for (size_t slot = 0; slot < slots; slot++) {
            for (int64_t i = 0; i < lengths[slot]; i++, count++) {
                const int64_t other = random_below(count + 1);
                index[count] = other < count ? index[other] : 0;
                index[other] = (int64_t)slot;
            }
        }
        expect_table(t, ISO_F32, (int64_t)slots, count, columns, index);
    }
}

TEST(index_add_takes_many_indices_and_many_columns)
{
    expect_table(t, ISO_F32, 1024, 131100, 1, indices(131100, 1024, SKEWED)); /* a radix sort */
    if (t->emulated)
        return;
    for (int spread = 0; spread < SPREADS; spread++)
        for (int64_t slots = 3; slots < 1 << 23; slots *= 40)
            expect_table(t, dtypes[random_below(COUNT(dtypes))], slots, 300007, 1,
                         indices(300007, slots, (enum spread)spread));
    expect_table(t, ISO_BF16, 50, 4100, 8264, indices(4100, 50, SKEWED)); /* a GPU's two batches */
}

/* Atomics give a sum that changes from run to run. Each four here sum to 2^24 + (1 - 2^24). */
TEST(index_add_gives_one_sum_for_a_repeated_index)
{
    enum { N = 40000 };
    float *terms = host_floats(N);
    for (int i = 0; i < N; i++)
        terms[i] = (float[]){0x1p24F, 1, -0x1p24F, 1}[i % 4];
    const array values = vector_of(t, N, terms);
    const array index = index_array(t, indices(N, 1, EQUAL), N);
    for (int run = 0; run < (t->emulated ? 2 : 100); run++) {
        array x = vector_of(t, 1, (float[]){0});
        OK(iso_index_add(t->stream, &x.view, &index.view, &values.view, 0, NULL));
        EXPECT_BITS(array_read(&x), (float[]){10000}, 1);
    }
}

TEST(index_add_keeps_minus_zero_and_leaves_other_slots_alone)
{
    const float odd_nan = float_of(0xffc01234);
    array x = vector_of(t, 4, (float[]){-0.0F, -0.0F, odd_nan, odd_nan});
    const array values = vector_of(t, 5, (float[]){-0.0F, -0.0F, 1, -0.0F, 0});
    const array index = index_array(t, (int64_t[]){0, 0, 2, 0, 1}, 5);
    OK(iso_index_add(t->stream, &x.view, &index.view, &values.view, 0, NULL));
    EXPECT_BITS(array_read(&x), ((float[]){-0.0F, 0, NAN, odd_nan}), 4);
}

TEST(index_add_reports_the_first_index_out_of_range_and_adds_nothing)
{
    enum { SLOTS = 8 };
    static const int64_t faults[] = {SLOTS, -1, INT64_MIN, INT64_MAX, INT64_C(1) << 32};
    for (size_t i = 0; i < COUNT(faults); i++) {
        const int64_t columns = (int64_t)(i * i);
        const int64_t count = i == 1 && !t->emulated ? 140000 : 1500;
        const array x = dense_array(t, 2, (int64_t[]){SLOTS, columns}, 0);
        const array values = dense_array(t, 2, (int64_t[]){count, columns}, 0);
        array index = dense_array_of(t, ISO_I64, 1, (int64_t[]){count}, 0);
        array status = dense_array_of(t, ISO_I64, 0, NULL, 0);
        int64_t *numbers = indices(count, SLOTS, SKEWED);
        numbers[700] = faults[i];
        numbers[count - 1] = -5;
        array_write(&index, numbers);
        REFUSED(iso_index_add(t->stream, &x.view, &index.view, &values.view, 0, NULL),
                ISO_ERR_ARGUMENT, i ? "index[700] is " : "index[700] is 8; for axis 0 of (8, 0)");
        OK(iso_index_add(t->stream, &x.view, &index.view, &values.view, 0, &status.view));
        EXPECT(*(int64_t *)array_values(&status) == 701);
        expect_untouched(&x);
    }
}

TEST(index_adds_scratch_does_not_grow_with_the_values)
{
    size_t bytes[2];
    for (int i = 0; i < 2; i++) {
        const int64_t shape[] = {16384, INT64_C(1) << (14 + 6 * i)};
        const iso_tensor table = iso_tensor_dense(NULL, t->device, ISO_F32, 2, shape);
        const iso_tensor index = iso_tensor_dense(NULL, t->device, ISO_I64, 1, shape);
        OK(iso_index_add_workspace_size(t->stream, &table, &index, &table, 0, NULL, bytes + i));
    }
    EXPECT(bytes[0] == bytes[1] && bytes[0] < 10 << 20);
}

TEST(index_add_refuses_bad_arguments_and_writes_nothing)
{
    const array table = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array rows = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array wide = dense_array_of(t, ISO_I64, 2, (int64_t[]){2, 3}, 0);
    array zeros = dense_array_of(t, ISO_I64, 1, (int64_t[]){2}, 0);
    array_write(&zeros, (int64_t[]){0, 0});
    const iso_tensor *x = &table.view;
    const iso_tensor *index = &zeros.view;
    const iso_tensor *values = &rows.view;
    const iso_tensor within = iso_tensor_dense(index->data, t->device, ISO_I64, 0, NULL);
    const iso_tensor vast = {index->data, t->device, ISO_I64, 1, {INT64_C(1) << 32}, {0}};
    REFUSED(iso_index_add(t->stream, x, index, values, 2, NULL), ISO_ERR_ARGUMENT, "axis is 2");
    REFUSED(iso_index_add(t->stream, x, index, values, 1, NULL), ISO_ERR_ARGUMENT, "be (2, 2)");
    REFUSED(iso_index_add(t->stream, x, values, values, 0, NULL), ISO_ERR_DTYPE, "int32 or int64");
    REFUSED(iso_index_add(t->stream, x, &wide.view, values, 0, NULL), ISO_ERR_ARGUMENT, "one axis");
    REFUSED(iso_index_add(t->stream, x, &vast, values, 0, NULL), ISO_ERR_ARGUMENT, "at most");
    REFUSED(iso_index_add(t->stream, x, index, &wide.view, 0, NULL), ISO_ERR_DTYPE, "values is");
    REFUSED(iso_index_add(t->stream, x, index, x, 0, NULL), ISO_ERR_ARGUMENT, "overlaps values");
    REFUSED(iso_index_add(t->stream, x, index, values, 0, index), ISO_ERR_ARGUMENT, "one element");
    REFUSED(iso_index_add(t->stream, x, index, values, 0, &within), ISO_ERR_ARGUMENT, "overlaps");
    expect_untouched(&table);
}
