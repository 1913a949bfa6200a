/* Every distribution and dtype, in any view, shard or keyed row, against the CPU's contiguous draw.
 * The digests, the vectors and tests/python hold that draw to its references. */
#include "draws.h"

#include <math.h>

#define FLOATS(kind, ...)                                                                          \
    {kind, ISO_F16, __VA_ARGS__}, {kind, ISO_BF16, __VA_ARGS__}, {kind, ISO_F32, __VA_ARGS__},     \
    {                                                                                              \
        kind, ISO_F64, __VA_ARGS__                                                                 \
    }

/* Keyed draws have the first of these, tensorflow more, and philox all. */
enum { KEYED_CALLS = 14, TENSORFLOW_CALLS = 23 };
static const draw_call calls[] = {
    {BITS, .dtype = ISO_I32},
    {BITS, .dtype = ISO_U64},
    FLOATS(UNIFORM, .a = -0.3, .b = 2.45),
    FLOATS(NORMAL, .a = 1.1, .b = 0.3),
    {UNIFORM, ISO_F32, .b = 1e-40},
    {UNIFORM, ISO_F64, .b = 1e-310},
    {UNIFORM, ISO_F16, .a = -1e-6, .b = 1e-6},
    {UNIFORM, ISO_BF16, .a = 100, .b = 101},
    FLOATS(TRUNCATED, .a = 1.1, .b = 0.3, .cuts = {-2, 2}),
    {INTEGERS, ISO_I32, .min = -5, .max = 1000},
    {INTEGERS, ISO_I32, .min = INT32_MIN, .max = 1000},
    {INTEGERS, ISO_I64, .min = -5, .max = 3000000000},
    {INTEGERS, ISO_I64, .min = -5, .max = INT64_MAX},
    {INTEGERS, ISO_I64, .min = INT64_MIN, .max = INT64_MAX},
    FLOATS(TRUNCATED, .b = 1, .cuts = {2.5, INFINITY}),
    {BERNOULLI, ISO_BOOL, .a = 0.3},
    {BERNOULLI, ISO_U8, .a = 1},
};

static const draw_call xorwow_calls[] = {
    {BITS, .dtype = ISO_U32},
    {UNIFORM, ISO_F32, .b = 1},
    {UNIFORM, ISO_F64, .b = 1},
    {NORMAL, ISO_F32, .a = 1.1, .b = 0.3},
    {NORMAL, ISO_F64, .a = 1.1, .b = 0.3},
};

/* jax has them all, and torch all but the last few. */
enum { JAX_ONLY_CALLS = 5 };
static const draw_call torch_calls[] = {
    FLOATS(UNIFORM, .a = -0.3, .b = 2.45),
    FLOATS(NORMAL, .b = 1),
    {INTEGERS, ISO_I32, .min = -5, .max = 1000},
    {INTEGERS, ISO_I32, .min = INT32_MIN, .max = 1000},
    {INTEGERS, ISO_I64, .min = -5, .max = 1000},
    {INTEGERS, ISO_I64, .min = -5, .max = INT64_MAX},
    {BITS, .dtype = ISO_I64},
    {BITS, .dtype = ISO_U32},
    FLOATS(TRUNCATED, .b = 1, .cuts = {-0.5, INFINITY}),
};

/* Draws a shard on the target and the whole on the CPU. */
static void check_shard(const target *t, iso_rng *rng, iso_rng *on_cpu, const draw_call *call,
                        array *y, const iso_shard *shard)
{
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    iso_tensor block = iso_tensor_dense(NULL, cpu, call->dtype, shard->ndim, shard->shape);
    test_case("draw %d of %s, y %s, whole %s", call->kind, iso_dtype_name(call->dtype),
              describe_view(&y->view), describe_view(&block));
    const int64_t size = (int64_t)iso_dtype_size(call->dtype);
    int64_t first = 0;
    int64_t count = 1;
    for (int d = 0; d < shard->ndim; d++) {
        first += shard->offset[d] * block.strides[d];
        count *= shard->shape[d];
        block.shape[d] = y->view.shape[d];
    }
    OK(iso_set_num_threads(1));
    const char *whole = drawn(&host, on_cpu, call, count);
    char *want = test_memory(cpu, (size_t)(y->count * size));
    for (int64_t i = 0; i < y->count; i++)
        memcpy(want + i * size, whole + (first + offset_of(&block, i)) * size, (size_t)size);
    OK(iso_set_num_threads(1 + (int)random_below(4)));
    OK(run_draw(t->stream, &y->view, rng, call, count == y->count ? NULL : shard));
    EXPECT_SAME(array_values(y), want, y->count, (size_t)size);
}

static void check_any_shard(const target *t, iso_rng *rng, iso_rng *on_cpu, const draw_call *call,
                            int64_t most)
{
    int64_t shape[ISO_MAX_DIMS];
    iso_shard shard = {.ndim = random_shape(shape, most)};
    const bool part = random_below(2) && shard.ndim < 4;
    for (int d = 0; d < shard.ndim; d++) {
        const int64_t more = part * random_below(2) * random_below(d ? 4 : shape[d] + 4);
        shard.shape[d] = shape[d] + more;
        shard.offset[d] = random_below(more + 1);
        shape[d] *= !part || random_below(20);
    }
    array y = random_array_of(t, call->dtype, shard.ndim, shape, false);
    check_shard(t, rng, on_cpu, call, &y, &shard);
}

/* Most draws carry out of the counter's lowest word, and half of those out of the next. */
static void check_counters(const target *t, const char *engine, size_t call_count)
{
    for (size_t round = 0; round < (t->emulated ? 3 : 8) * call_count; round++) {
        const draw_call *call = &calls[round % call_count];
        const uint64_t start = ((uint64_t)random_below(2) << 32) - (uint64_t)random_below(12000);
        const iso_rng_options options = {sizeof options, .counter_lo = start,
                                         .counter_hi = UINT32_MAX, .key = round};
        iso_rng *rngs[2];
        for (int i = 0; i < 2; i++) {
            const iso_device device = i ? cpu : t->device;
            rngs[i] = engine ? test_engine(device, engine, 0, &options) : test_rng(device, round);
            OK(iso_rng_skip(i ? test_stream(cpu) : t->stream, rngs[i], engine ? 0 : start));
        }
        if (round < call_count) { /* long enough for every kernel's fast loop */
            const iso_shard all = {1, {50001}, {0}};
            array y = dense_array_of(t, call->dtype, 1, all.shape, 0);
            check_shard(t, rngs[0], rngs[1], call, &y, &all);
        } else {
            check_any_shard(t, rngs[0], rngs[1], call, t->emulated ? 1 << 13 : 1 << 16);
        }
        expect_same_state(t, rngs[0], rngs[1]);
        test_free_all();
    }
}

TEST(recipes_of_philox_go_by_index) { check_counters(t, NULL, COUNT(calls)); }
TEST(recipes_of_tensorflow_go_by_index) { check_counters(t, "tensorflow", TENSORFLOW_CALLS); }

/* Each has several of a GPU's boxes and of the CPU's patches, and a last one that is not whole. */
TEST(recipes_go_by_index_in_transposed_and_channels_last_views)
{
    static const struct {
        int64_t shape[3];
        int order[3]; /* of the axes in memory, from the slowest */
    } cases[] = {
        {{1, 70, 601}, {0, 2, 1}},  {{2, 3, 9001}, {0, 2, 1}}, {{3, 290, 49}, {0, 2, 1}},
        {{1, 11001, 3}, {0, 2, 1}}, {{37, 5, 260}, {2, 1, 0}}, {{130, 41, 7}, {1, 2, 0}},
        {{150, 2, 128}, {2, 0, 1}},
    };
    static const size_t chosen[] = {1, 4, 7, 19, COUNT(calls) - 2};
    for (size_t i = 0; i < COUNT(cases) * COUNT(chosen); i += t->emulated ? 2 : 1) {
        const int64_t *shape = cases[i % COUNT(cases)].shape;
        const int *order = cases[i % COUNT(cases)].order;
        const draw_call *call = &calls[chosen[i / COUNT(cases)]];
        array y = permuted_array_of(t, call->dtype, 3, shape, order);
        const iso_shard shard = {3, {shape[0], shape[1] + 1, shape[2] + (i % 3 == 2)}, {0, 1, 0}};
        iso_rng *rngs[] = {test_rng(t->device, i), test_rng(cpu, i)};
        OK(iso_rng_skip(t->stream, rngs[0], UINT32_MAX - 5000));
        OK(iso_rng_skip(test_stream(cpu), rngs[1], UINT32_MAX - 5000));
        check_shard(t, rngs[0], rngs[1], call, &y, &shard);
        test_free_all();
    }
}

/* A GPU draws these by columns, which here start and end within a block. */
TEST(recipes_go_by_index_in_wide_transposed_views)
{
    for (size_t i = 0; i < COUNT(calls); i++) {
        const int64_t shape[] = {2, 37, 125 + (int64_t)i % 7};
        array y = permuted_array_of(t, calls[i].dtype, 3, shape, (int[]){0, 2, 1});
        iso_rng *rngs[] = {test_rng(t->device, i), test_rng(cpu, i)};
        OK(iso_rng_skip(t->stream, rngs[0], UINT32_MAX - 1000));
        OK(iso_rng_skip(test_stream(cpu), rngs[1], UINT32_MAX - 1000));
        check_shard(t, rngs[0], rngs[1], &calls[i], &y,
                    &(iso_shard){3, {2, 38, 136}, {0, 1, (int64_t)(i + i / 4) % 4}});
        test_free_all();
    }
}

/* The rows start at every place within a block, and within y's vectors. */
TEST(recipes_go_by_index_in_long_odd_rows)
{
    for (size_t i = 0; i < COUNT(calls); i++) {
        const int64_t shape[] = {2, 3, i % 2 ? 1031 : 2701};
        array y = permuted_array_of(t, calls[i].dtype, 3, shape, (int[]){1, 0, 2});
        check_shard(t, test_rng(t->device, i), test_rng(cpu, i), &calls[i], &y,
                    &(iso_shard){3, {2, 4, shape[2] + 2}, {0, 1, 1}});
        test_free_all();
    }
}

/* A GPU retries rare rejections at the end, and lists frequent ones as it goes. */
TEST(recipes_retry_integers_at_any_rate_and_alignment)
{
    static const draw_call spans[] = {
        {INTEGERS, ISO_U8, .max = 200},
        {INTEGERS, ISO_I16, .max = 30000},
        {INTEGERS, ISO_I32, .max = 9999999},
        {INTEGERS, ISO_I32, .max = 99999999},
        {INTEGERS, ISO_I32, .min = INT32_MIN, .max = 0},
        {INTEGERS, ISO_I64, .min = -7, .max = 4000000},
        {INTEGERS, ISO_I64, .min = -7, .max = 4200000},
        {INTEGERS, ISO_I64, .max = 99999999999999999},
        {INTEGERS, ISO_I64, .min = -7, .max = 5000000000000000000},
        {INTEGERS, ISO_I64, .min = INT64_MIN, .max = 0},
    };
    for (size_t i = 0; i < 3 * COUNT(spans); i++) {
        const int64_t count = t->emulated ? 6001 : 300001;
        array y = dense_array_of(t, spans[i / 3].dtype, 1, &count, i % 3 == 1);
        check_shard(t, test_rng(t->device, i), test_rng(cpu, i), &spans[i / 3], &y,
                    &(iso_shard){1, {count + 3}, {i % 3 == 2 ? 3 : 0}});
        test_free_all();
    }
}

TEST(recipes_of_xorwow_go_by_index)
{
    for (int round = 0; round < (t->emulated ? 2 : 8); round++) {
        const char *engine = round % 2 ? "rocrand-xorwow" : "curand-xorwow";
        const iso_rng_options options = {sizeof options, .offset = (uint64_t)random_below(300000)};
        iso_rng *rng = test_engine(t->device, engine, (uint64_t)round, &options);
        iso_rng *on_cpu = test_engine(cpu, engine, (uint64_t)round, &options);
        for (size_t i = 0; i < (round % 2 ? 1 : 3) * COUNT(xorwow_calls); i++)
            check_any_shard(t, rng, on_cpu, &xorwow_calls[i % COUNT(xorwow_calls)],
                            round % 2 && !t->emulated ? 1 << 19 : 1 << 16);
        expect_same_state(t, rng, on_cpu);
        test_free_all();
    }
}

/* A small card has many rounds. Small sizes take torch-cpu through its cache of one normal. */
static void check_sequence(const target *t, const char *engine, size_t call_count)
{
    iso_rng_options options = {.size = sizeof options};
    if (strcmp(engine, "torch-cuda") == 0)
        options = (iso_rng_options){sizeof options, .offset = (UINT64_C(4) << 32) - 400,
                                    .sm_count = 1, .threads_per_sm = 512};
    for (size_t i = 0; i < call_count; i++) {
        const draw_call *call = &torch_calls[i];
        iso_rng *rng = test_engine(t->device, engine, i, &options);
        iso_rng *on_cpu = test_engine(cpu, engine, i, &options);
        const int64_t count = 1 + random_below(t->emulated ? 9000 : 99000);
        array y = dense_array_of(t, call->dtype, 1, &count, random_below(2));
        check_shard(t, rng, on_cpu, call, &y, &(iso_shard){1, {2 * count}, {random_below(count)}});
        y = permuted_array_of(t, call->dtype, 2, (int64_t[]){33, 68}, (int[]){1, 0});
        check_shard(t, rng, on_cpu, call, &y, &(iso_shard){2, {33, 68}, {0, 0}});
        for (int round = 0; round < (t->emulated ? 4 : 12); round++)
            check_any_shard(t, rng, on_cpu, call, round % 2 ? 20 : t->emulated ? 1 << 12 : 1 << 17);
        expect_same_state(t, rng, on_cpu);
        test_free_all();
    }
}

TEST(recipes_of_jax_go_by_index) { check_sequence(t, "jax", COUNT(torch_calls)); }

TEST(recipes_of_torch_go_by_index)
{
    check_sequence(t, "torch-cuda", COUNT(torch_calls) - JAX_ONLY_CALLS);
    check_sequence(t, "torch-cpu", COUNT(torch_calls) - JAX_ONLY_CALLS);
}

/* 2^30 float32 values are two pieces. One launch of that size would take `rounds`. */
TEST(recipes_of_torch_cuda_start_each_piece_at_an_offset_of_its_own)
{
    const int64_t piece = INT64_C(1) << 29;
    const uint64_t rounds = 2 * (uint64_t)piece / 4 / 1024;
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    iso_rng_options options = {sizeof options, .sm_count = 1, .threads_per_sm = 1024};
    float want[2][300];
    for (uint64_t i = 0; i < 2; i++) {
        options.offset = 4 * (rounds + i * rounds / 2);
        const iso_tensor half = iso_tensor_dense(want[i], cpu, ISO_F32, 1, &(int64_t){300});
        OK(iso_random_uniform(host.stream, &half, test_engine(cpu, "torch-cuda", 1, &options), 0, 1,
                              &(iso_shard){1, {piece}, {i ? 0 : piece - 300}}));
    }
    for (int64_t stride = 1; stride >= -1; stride -= 2) {
        options.offset = 0;
        iso_rng *rng = test_engine(t->device, "torch-cuda", 1, &options);
        array y = vector_of(t, 600, NULL);
        y.view.data = (float *)y.view.data + (stride < 0 ? 599 : 0);
        y.view.strides[0] = stride;
        OK(iso_random_uniform(t->stream, &y.view, rng, 0, 1,
                              &(iso_shard){1, {2 * piece}, {piece - 300}}));
        EXPECT_BITS(array_read(&y), want, 600);
        options.offset = 8 * rounds;
        expect_same_state(t, rng, test_engine(cpu, "torch-cuda", 1, &options));
    }
}

TEST(recipes_of_xorwow_jump_to_the_segments_of_a_long_shard)
{
    for (size_t i = 0; i < COUNT(xorwow_calls); i += t->emulated ? 4 : 1) {
        const int64_t count = INT64_C(3400001) * 4 / (int64_t)iso_dtype_size(xorwow_calls[i].dtype);
        iso_rng *rng = test_engine(t->device, "curand-xorwow", 3, NULL);
        iso_rng *on_cpu = test_engine(cpu, "curand-xorwow", 3, NULL);
        array y = dense_array_of(t, xorwow_calls[i].dtype, 1, &count, 1);
        check_shard(t, rng, on_cpu, &xorwow_calls[i], &y,
                    &(iso_shard){1, {count + 90000}, {30001}});
        expect_same_state(t, rng, on_cpu);
        test_free_all();
    }
}

/* These engines jump over a gap of 2^21 values. The whole that they are held to makes no jump. */
TEST(recipes_jump_over_the_long_gaps_of_a_shard)
{
    enum { GAP = 1 << 21 };
    static const struct {
        int64_t shape[3];
        iso_shard shard;
    } cases[] = {
        {{0}, {1, {GAP}, {0}}},
        {{700}, {1, {2 * GAP + 4001}, {GAP + 1003}}},
        {{21}, {1, {GAP + 45}, {GAP + 24}}},
        {{5}, {1, {GAP + 5}, {0}}},
        {{2, 1}, {2, {2, GAP + 1}, {0, GAP}}},
        {{2, 3, 5}, {3, {2, GAP / 8 + 3, 9}, {0, 2, 3}}},
    };
    const draw_call *twister_calls[] = {torch_calls + 2, torch_calls + 3, torch_calls + 4,
                                        torch_calls + 6, torch_calls + 7, torch_calls + 9};
    const size_t engine_calls = COUNT(twister_calls) + COUNT(xorwow_calls);
    for (size_t i = 0; i < engine_calls * COUNT(cases); i += t->emulated ? 5 : 1) {
        const size_t k = i / COUNT(cases);
        const bool twister = k < COUNT(twister_calls);
        const draw_call *call =
            twister ? twister_calls[k] : xorwow_calls + (k - COUNT(twister_calls));
        const char *engine = twister ? "torch-cpu" : "curand-xorwow";
        iso_rng *rng = test_engine(t->device, engine, i, NULL);
        iso_rng *on_cpu = test_engine(cpu, engine, i, NULL);
        if (random_below(4))
            check_any_shard(t, rng, on_cpu, call, 1000);
        const iso_shard *shard = &cases[i % COUNT(cases)].shard;
        array y =
            random_array_of(t, call->dtype, shard->ndim, cases[i % COUNT(cases)].shape, false);
        check_shard(t, rng, on_cpu, call, &y, shard);
        expect_same_state(t, rng, on_cpu);
        test_free_all();
    }
}

TEST(recipes_larger_than_the_caches_are_right_at_any_address)
{
    if (t->device.kind != ISO_CPU)
        test_skip("only the CPU stores these in another way");
    static const size_t chosen[] = {1, 2, COUNT(calls) - 2};
    for (size_t i = 0; i < 2 * COUNT(chosen); i++) {
        const draw_call *call = &calls[chosen[i / 2]];
        const int64_t size = (int64_t)iso_dtype_size(call->dtype);
        const int64_t part = (1 << 20) / size;
        char *y = (char *)test_memory(cpu, 18 << 20) + (i % 2 ? 12 : 1) * size;
        const iso_tensor view = iso_tensor_dense(y, cpu, call->dtype, 1, &(int64_t){17 * part});
        OK(run_draw(t->stream, &view, test_rng(cpu, 1), call, NULL));
        iso_rng *on_cpu = test_rng(cpu, 1);
        for (int64_t at = 0; at < 17 * part; at += part)
            EXPECT_SAME(y + at * size, drawn(t, on_cpu, call, part), part, (size_t)size);
        test_free_all();
    }
}

static iso_status run_keyed(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                            const iso_tensor *positions, const draw_call *call)
{
    if (call->kind == BITS)
        return iso_random_keyed_bits(stream, y, keys, positions);
    return (call->kind == UNIFORM ? iso_random_keyed_uniform : iso_random_keyed_normal)(
        stream, y, keys, positions, call->a, call->b);
}

/* Some are just short of a carry, or of wrapping around. */
static array random_words(const target *t, int64_t count)
{
    array words = random_array_of(t, random_below(2) ? ISO_I64 : ISO_U64, 1, &count, true);
    uint64_t *values = test_memory(cpu, 8 * (size_t)count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (test_random() << 32) * (uint64_t)random_below(2) - (uint64_t)random_below(99);
    array_write(&words, values);
    return words;
}

/* Long odd rows, then a wide transposed view, and then any. */
static array keyed_output(const target *t, iso_dtype dtype, size_t kind)
{
    if (kind == 0)
        return dense_array_of(t, dtype, 2, (int64_t[]){5, 2701}, 0);
    if (kind == 1)
        return permuted_array_of(t, dtype, 2, (int64_t[]){35, 131}, (int[]){1, 0});
    int64_t shape[ISO_MAX_DIMS + 1] = {random_below(9)};
    const int ndim = 1 + random_shape(shape + 1, 1 << 11) % ISO_MAX_DIMS;
    return random_array_of(t, dtype, ndim, shape, false);
}

TEST(recipes_with_keys_give_each_row_its_seeds_values)
{
    for (size_t round = 0; round < 6 * (size_t)KEYED_CALLS; round++) {
        const target host = {.device = cpu, .stream = test_stream(cpu)};
        const draw_call *call = &calls[round % KEYED_CALLS];
        const size_t size = iso_dtype_size(call->dtype);
        array y = keyed_output(t, call->dtype, round / KEYED_CALLS);
        const int64_t *shape = y.view.shape;
        array keys = random_words(t, shape[0]);
        array positions = random_words(t, shape[0]);
        test_case("y %s, keys %s", describe_view(&y.view), describe_view(&keys.view));
        OK(run_keyed(t->stream, &y.view, &keys.view, round % 5 ? &positions.view : NULL, call));
        const char *got = array_values(&y);
        const uint64_t *seeds = array_values(&keys);
        const uint64_t *blocks = array_values(&positions);
        for (int64_t b = 0; b < shape[0]; b++) {
            const int64_t row = y.count / shape[0];
            iso_rng *on_cpu = test_rng(cpu, seeds[b]);
            OK(iso_rng_skip(host.stream, on_cpu, round % 5 ? blocks[b] : 0));
            EXPECT_SAME(got + (size_t)(b * row) * size, drawn(&host, on_cpu, call, row), row, size);
        }
        test_free_all();
    }
}

TEST(recipes_with_wrong_keys_are_refused)
{
    const array y = dense_array_of(t, ISO_U64, 2, (int64_t[]){3, 2}, 0);
    const array keys = random_words(t, 3);
    const array two = random_words(t, 2);
    const array floats = vector_of(t, 3, NULL);
    const iso_tensor within = iso_tensor_dense(y.view.data, t->device, ISO_U64, 1, y.view.shape);
    const iso_tensor scalar = iso_tensor_dense(y.view.data, t->device, ISO_U64, 0, NULL);
    iso_stream *s = t->stream;
    REFUSED(iso_random_keyed_bits(s, &y.view, NULL, NULL), ISO_ERR_ARGUMENT, "keys is null");
    REFUSED(iso_random_keyed_bits(s, &y.view, &two.view, NULL), ISO_ERR_ARGUMENT,
            "keys has shape (2) and y has (3, 2)");
    REFUSED(iso_random_keyed_bits(s, &scalar, &keys.view, NULL), ISO_ERR_ARGUMENT, "y has ()");
    REFUSED(iso_random_keyed_bits(s, &y.view, &keys.view, &floats.view), ISO_ERR_DTYPE,
            "positions is float32");
    REFUSED(iso_random_keyed_bits(s, &y.view, &within, NULL), ISO_ERR_ARGUMENT, "overlap");
    REFUSED(iso_random_keyed_normal(s, &y.view, &keys.view, NULL, 0, 1), ISO_ERR_DTYPE,
            "y is uint64");
    expect_untouched(&y);
}
