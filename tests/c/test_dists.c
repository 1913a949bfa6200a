/* iso_random_draw in any view, as a shard and by keys, against one dense draw on the CPU. The
 * digests and the Python tests hold that draw to its definition. */
#include "draws.h"

#include <math.h>

/* Parameter k is from ranges[k][0] to ranges[k][1]. An array may also hold invalid values. */
static const struct dist_case {
    iso_dist dist;
    int count;
    iso_dtype dtypes[4];
    double ranges[4][2];
} cases[] = {
#define FLOATS                                                                                     \
    {                                                                                              \
        ISO_F32, ISO_F64, ISO_F16, ISO_BF16                                                        \
    }
#define INDICES                                                                                    \
    {                                                                                              \
        ISO_I64, ISO_I32, ISO_I64, ISO_I32                                                         \
    }
#define COUNTS                                                                                     \
    {                                                                                              \
        ISO_I64, ISO_I64, ISO_I64, ISO_I64                                                         \
    }
    {ISO_DIST_UNIFORM, 2, FLOATS, {{-3, 0.2}, {1, 9}}},
    {ISO_DIST_NORMAL, 2, FLOATS, {{-3, 3}, {0, 9}}},
    {ISO_DIST_TRUNCATED_NORMAL, 4, FLOATS, {{-3, 3}, {1, 2}, {-9, 3}, {4, 9}}},
    {ISO_DIST_INTEGERS, 2, {ISO_I8, ISO_U16, ISO_I32, ISO_U64}, {{0, 60}, {60, 127}}},
    {ISO_DIST_INTEGERS_BELOW, 2, {ISO_U32, ISO_I64, ISO_U32, ISO_I64}, {{0, 60}, {2e9, 4e9}}},
    {ISO_DIST_BERNOULLI, 1, {ISO_BOOL, ISO_U8, ISO_BOOL, ISO_U8}, {{0, 1}}},
    {ISO_DIST_EXPONENTIAL, 1, FLOATS, {{0, 5}}},
    {ISO_DIST_LOGNORMAL, 2, FLOATS, {{-3, 3}, {0, 9}}},
    {ISO_DIST_GAMMA, 2, FLOATS, {{0, 3}, {0, 3}}},
    {ISO_DIST_BETA, 2, FLOATS, {{0.01, 3}, {0.01, 3}}},
    {ISO_DIST_POISSON, 1, COUNTS, {{0, 30}}},
    {ISO_DIST_BINOMIAL, 2, COUNTS, {{0, 100}, {0, 1}}},
    {ISO_DIST_PERMUTATION, 0, INDICES, {{0}}},
    {ISO_DIST_CHOICE, 1, INDICES, {{0, 3}}},
};

static target host_target(void) { return (target){.device = cpu, .stream = test_stream(cpu)}; }

static double between(const double *range)
{
    return range[0] + (range[1] - range[0]) * (double)(test_random() >> 11) * 0x1p-53;
}

/* Sets `given`, a number or a view in any layout and dtype on the target, and `dense`, the same on
 * the CPU. Weights have `length` as one more axis. */
static void make_parameter(const target *t, const struct dist_case *c, int k, const iso_tensor *y,
                           int64_t length, iso_tensor *given, iso_tensor *dense)
{
    static const iso_dtype reals[] = {ISO_F32, ISO_F64, ISO_F32, ISO_BF16, ISO_F16, ISO_I16};
    const bool is_integer = c->dist == ISO_DIST_INTEGERS || c->dist == ISO_DIST_INTEGERS_BELOW ||
                            (c->dist == ISO_DIST_BINOMIAL && !k);
    const bool is_number = !length && random_below(2);
    const iso_dtype dtype = is_integer  ? (random_below(2) ? ISO_U32 : ISO_I64)
                            : is_number ? ISO_F64
                                        : reals[random_below(COUNT(reals))];
    int64_t shape[ISO_MAX_DIMS + 1];
    int ndim = is_number ? 0 : (int)random_below(y->ndim + 1);
    for (int d = 0; d < ndim; d++)
        shape[d] = random_below(3) && length < 100 ? y->shape[y->ndim - ndim + d] : 1;
    shape[ndim] = length;
    ndim += length > 0;

    const target host = host_target();
    array exact = dense_array_of(&host, ISO_F64, ndim, shape, 0);
    array held = dense_array_of(&host, dtype, ndim, shape, 0);
    double *values = test_memory(cpu, (size_t)exact.count * sizeof *values);
    for (int64_t i = 0; i < exact.count; i++)
        values[i] = !ndim || length > 100 || random_below(50) ? between(c->ranges[k])
                    : i % 2                                   ? NAN
                                                              : -1;
    array_write(&exact, values);
    OK(iso_copy(host.stream, &held.view, &exact.view));
    *given = *dense = held.view;
    if (is_number)
        return;
    /* On the CPU, only a view with an axis is an array. */
    shape[0] = ndim ? shape[0] : 1;
    array placed = random_array_of(t, dtype, ndim ? ndim : 1, shape, false);
    array_write(&placed, array_values(&held));
    *given = placed.view;
    *dense = iso_tensor_dense(held.view.data, cpu, dtype, placed.view.ndim, shape);
}

typedef struct trial {
    const struct dist_case *c;
    array y;
    iso_tensor given[4], dense[4];
} trial;

static trial make_trial(const target *t, int round, int ndim, const int64_t *shape)
{
    static const int64_t lengths[] = {1, 5, 32, 33, 300, 4100};
    trial made = {.c = cases + round % (int)COUNT(cases)};
    const iso_dtype dtype = made.c->dtypes[round / (int)COUNT(cases) % 4];
    made.y = random_below(2) ? random_array_of(t, dtype, ndim, shape, false)
                             : dense_array_of(t, dtype, ndim, shape, 0);
    const int64_t length =
        made.c->dist == ISO_DIST_CHOICE ? lengths[round / (int)COUNT(cases) % 6] : 0;
    for (int k = 0; k < made.c->count; k++)
        make_parameter(t, made.c, k, &made.y.view, length, made.given + k, made.dense + k);
    test_case("round %d, dist %d into %s", round, made.c->dist, describe_view(&made.y.view));
    return made;
}

/* A workspace of exactly the size that the query gives. */
static void limit_scratch(const target *t, const trial *x, const iso_shard *shard)
{
    size_t bytes = 0;
    OK(iso_random_draw_workspace_size(t->stream, &x->y.view, x->c->dist, x->given, x->c->count,
                                      shard, &bytes));
    OK(iso_stream_set_workspace(t->stream, bytes ? test_memory(t->device, bytes) : NULL, bytes));
}

static int rounds(const target *t) { return (int)COUNT(cases) * (t->emulated ? 12 : 48); }

TEST(dists_are_alike_in_any_view_and_shard)
{
    for (int round = 0; round < rounds(t); round++) {
        const int ndim = 1 + (int)random_below(3);
        const int64_t longest = round % 5 ? 70 : t->emulated ? 1500 : 40000;
        int64_t shape[3];
        iso_shard shard = {.ndim = ndim};
        for (int d = 0; d < ndim; d++) {
            shape[d] = 1 + random_below(d == ndim - 1 ? longest : 4);
            shard.offset[d] = random_below(2) * random_below(6);
            shard.shape[d] = shard.offset[d] + shape[d] + random_below(2);
        }
        trial x = make_trial(t, round, ndim, shape);
        const target host = host_target();
        array want = dense_array_of(&host, x.y.view.dtype, ndim, shape, 0);
        iso_rng *rng = test_rng(t->device, (uint64_t)round);
        iso_rng *plain = test_rng(cpu, (uint64_t)round);
        OK(iso_rng_skip(t->stream, rng, UINT32_MAX - 9));
        OK(iso_rng_skip(host.stream, plain, UINT32_MAX - 9));
        limit_scratch(t, &x, &shard);
        OK(iso_random_draw(t->stream, &x.y.view, rng, x.c->dist, x.given, x.c->count, &shard));
        OK(iso_random_draw(host.stream, &want.view, plain, x.c->dist, x.dense, x.c->count, &shard));
        EXPECT_SAME(array_values(&x.y), array_values(&want), want.count,
                    iso_dtype_size(want.view.dtype));
        OK(iso_stream_set_allocator(t->stream, NULL));
        expect_same_state(t, rng, plain);
        test_free_all();
    }
}

/* Row `row` of a dense parameter, for an output of two axes and `extra` more. */
static iso_tensor row_of(iso_tensor x, int64_t row, int extra)
{
    if (x.ndim == 2 + extra && x.shape[0] > 1) {
        x.data = (char *)x.data + (size_t)(row * x.strides[0]) * iso_dtype_size(x.dtype);
        x.shape[0] = 1;
    }
    return x;
}

TEST(keyed_dists_give_each_row_its_generators_values)
{
    for (int round = 0; round < rounds(t) / 2; round++) {
        const int64_t shape[] = {1 + random_below(40), round % 3 ? 1 + random_below(80) : 1};
        trial x = make_trial(t, round, 2, shape);
        uint64_t words[2][40];
        array vectors[2];
        for (int k = 0; k < 2; k++) {
            for (int64_t row = 0; row < shape[0]; row++)
                words[k][row] = row % 2 ? test_random() : UINT64_MAX - (uint64_t)row;
            vectors[k] = random_array_of(t, ISO_U64, 1, shape, false);
            array_write(vectors + k, words[k]);
        }
        limit_scratch(t, &x, NULL);
        OK(iso_random_keyed_draw(t->stream, &x.y.view, &vectors[0].view, &vectors[1].view,
                                 x.c->dist, x.given, x.c->count));
        const char *got = array_values(&x.y);
        const size_t size = iso_dtype_size(x.y.view.dtype);
        const target host = host_target();
        array want = dense_array_of(&host, x.y.view.dtype, 2, (int64_t[]){1, shape[1]}, 0);
        for (int64_t row = 0; row < shape[0]; row++, got += (size_t)shape[1] * size) {
            iso_rng *rng = test_rng(cpu, words[0][row]);
            OK(iso_rng_skip(host.stream, rng, words[1][row]));
            iso_tensor parameters[4];
            for (int k = 0; k < x.c->count; k++)
                parameters[k] = row_of(x.dense[k], row, x.c->dist == ISO_DIST_CHOICE);
            OK(iso_random_draw(host.stream, &want.view, rng, x.c->dist, parameters, x.c->count,
                               NULL));
            EXPECT_SAME(got, array_values(&want), shape[1], size);
        }
        OK(iso_stream_set_allocator(t->stream, NULL));
        test_free_all();
    }
}

/* Dense arrays of the working dtype, and numbers, have a quicker way on a GPU. */
TEST(dists_of_plain_parameters_are_alike)
{
    const int64_t count = t->emulated ? 1030 : 3000001;
    for (int round = 0; round < 4 * (int)COUNT(cases); round++) {
        const target host = host_target();
        const struct dist_case *c = cases + round / 4;
        if (c->dist != ISO_DIST_BERNOULLI &&
            (c->dtypes[0] != ISO_F32 || c->dist == ISO_DIST_TRUNCATED_NORMAL))
            continue;
        test_case("round %d", round);
        const iso_dtype dtype = c->dtypes[round % 4];
        double numbers[] = {c->ranges[0][1], round % 8 < 4 ? c->ranges[1][1] : 0.1};
        array results[2];
        for (int side = 0; side < 2; side++) {
            const target *at = side ? &host : t;
            iso_rng *rng = test_rng(at->device, 2);
            const array x = dense_array_of(at, dtype == ISO_F64 ? dtype : ISO_F32, 1, &count, 0);
            OK(iso_random_uniform(at->stream, &x.view, rng, -0.1, 1.1, NULL));
            iso_tensor parameters[] = {{.data = numbers, .dtype = ISO_F64},
                                       {.data = numbers + 1, .dtype = ISO_F64}};
            if (c->dist < ISO_DIST_EXPONENTIAL)
                parameters[0] = x.view;
            results[side] = dense_array_of(at, dtype, 1, &count, 0);
            OK(iso_random_draw(at->stream, &results[side].view, rng, c->dist, parameters, c->count,
                               NULL));
        }
        EXPECT_SAME(array_values(results), array_values(results + 1), count, iso_dtype_size(dtype));
        test_free_all();
    }
}

/* So large a draw gives each GPU thread several blocks. */
TEST(large_dists_are_alike)
{
    if (t->emulated || t->device.kind == ISO_CPU)
        test_skip("it needs a real GPU");
    for (int round = 0; round < 2 * (int)COUNT(cases); round++) {
        const int64_t shape[] = {3, 1500001 + round};
        trial x = make_trial(t, round, 2, shape);
        const target host = host_target();
        array want = dense_array_of(&host, x.y.view.dtype, 2, shape, 0);
        OK(iso_random_draw(t->stream, &x.y.view, test_rng(t->device, 1), x.c->dist, x.given,
                           x.c->count, NULL));
        OK(iso_random_draw(host.stream, &want.view, test_rng(cpu, 1), x.c->dist, x.dense,
                           x.c->count, NULL));
        EXPECT_SAME(array_values(&x.y), array_values(&want), want.count,
                    iso_dtype_size(want.view.dtype));
        test_free_all();
    }
}

/* In so long a row, most lists of swaps come out in order. */
TEST(a_long_permutation_dist_is_alike)
{
    if (t->emulated || t->device.kind == ISO_CPU)
        test_skip("it needs a real GPU");
    const int64_t length = 17000003;
    const target host = host_target();
    const draw_call call = {.kind = PERMUTATION, ISO_I32};
    EXPECT_SAME(drawn(t, test_rng(t->device, 3), &call, length),
                drawn(&host, test_rng(cpu, 3), &call, length), length, 4);
}

/* A tenth of torch-cuda's draws have keys that tie. */
TEST(permutation_dists_of_the_torch_engines_are_alike_as_shards)
{
    const target host = host_target();
    for (int e = 0; e < 2; e++) {
        const char *engine = e ? "torch-cpu" : "torch-cuda";
        iso_rng *rng = any_engine(t->device, engine, 1);
        iso_rng *plain = any_engine(cpu, engine, 1);
        for (int round = 0; round < 40; round++) {
            const int64_t length = round ? 1 + random_below(40) : 31000;
            const int64_t first = round ? random_below(length) : 0;
            const int64_t count = round % 7 == 6 ? 0 : length - first;
            test_case("%s, %" PRId64 " of %" PRId64, engine, count, length);
            array y = random_array_of(t, ISO_I64, 1, &count, false);
            OK(iso_random_permutation(t->stream, &y.view, rng, &(iso_shard){1, {length}, {first}}));
            const int64_t *want =
                drawn(&host, plain, &(draw_call){.kind = PERMUTATION, ISO_I64}, length);
            EXPECT_SAME(array_values(&y), want + first, count, 8);
        }
        expect_same_state(t, rng, plain);
    }
}

TEST(refused_dists_change_nothing)
{
    array y = vector_of(t, 6, NULL);
    const iso_tensor *view = &y.view;
    iso_rng *rng = test_rng(t->device, 1);
    iso_tensor overlapping[] = {y.view, y.view};
    overlapping[1].shape[0] = 1;
    REFUSED(iso_random_draw(t->stream, view, rng, 0, NULL, 0, NULL), ISO_ERR_ARGUMENT, "dist is 0");
    REFUSED(iso_random_draw(t->stream, view, rng, ISO_DIST_BETA, view, 1, NULL), ISO_ERR_ARGUMENT,
            "take 2 parameters");
    REFUSED(iso_random_draw(t->stream, view, rng, ISO_DIST_BETA, NULL, 2, NULL), ISO_ERR_ARGUMENT,
            "parameters is null");
    REFUSED(iso_random_draw(t->stream, view, rng, ISO_DIST_BETA, overlapping, 2, NULL),
            ISO_ERR_ARGUMENT, "overlap");
    REFUSED(iso_random_beta(t->stream, view, rng, 1, 0, NULL), ISO_ERR_ARGUMENT, "b is 0");
    REFUSED(iso_random_gamma(t->stream, view, rng, NAN, 1, NULL), ISO_ERR_ARGUMENT, "alpha is nan");
    REFUSED(iso_random_poisson(t->stream, view, rng, 1, NULL), ISO_ERR_DTYPE, "as int64");
    iso_tensor order = y.view;
    order.dtype = ISO_I32;
    OK(iso_stream_set_workspace(t->stream, NULL, 0));
    REFUSED(iso_random_permutation(t->stream, &order, rng, NULL), ISO_ERR_MEMORY, "workspace");
    OK(iso_stream_set_allocator(t->stream, NULL));
    expect_untouched(&y);
    expect_same_state(t, rng, test_rng(cpu, 1));
}
