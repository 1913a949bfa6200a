#include "draws.h"
#include "philox_reference.h"

static void check_shard(const target *t, array *y, const iso_shard *shard)
{
    const iso_tensor whole = iso_tensor_dense(NULL, cpu, ISO_F32, shard->ndim, shard->shape);
    iso_tensor block = whole;
    uint64_t first = 0;
    uint64_t count = 1;
    for (int d = 0; d < shard->ndim; d++) {
        block.shape[d] = y->view.shape[d];
        first += (uint64_t)(shard->offset[d] * whole.strides[d]);
        count *= (uint64_t)shard->shape[d];
    }
    test_case("y %s, whole %s, from %" PRIu64, describe_view(&y->view), describe_view(&whole),
              first);
    float *want = host_floats(y->count);
    for (int64_t i = 0; i < y->count; i++)
        want[i] =
            (float)(reference_word(7, 3, first + (uint64_t)offset_of(&block, i)) >> 8) / 0x1p24F;
    iso_rng *rng = test_rng(t->device, 7);
    OK(iso_rng_skip(t->stream, rng, 3));
    OK(iso_random_uniform(t->stream, &y->view, rng, 0, 1, shard));
    EXPECT_BITS(array_read(y), want, y->count);
    expect_next(t, rng, 7, 3 + (count + 3) / 4);
    test_free_all();
}

TEST(shard_of_any_block_holds_the_values_of_the_whole)
{
    for (int round = 0; round < 150; round++) {
        int64_t shape[ISO_MAX_DIMS];
        iso_shard shard = {.ndim = random_shape(shape, t->emulated ? 1 << 14 : 1 << 18)};
        for (int d = 0; d < shard.ndim; d++) {
            const int64_t more = random_below(2) * random_below(10);
            shard.shape[d] = shape[d] + more;
            shard.offset[d] = random_below(more + 1);
            shape[d] *= random_below(30) > 0; /* with uneven shards, a rank may be empty */
        }
        array y = random_array(t, shard.ndim, shape, false);
        OK(iso_set_num_threads(1 + (int)random_below(4)));
        check_shard(t, &y, &shard);
    }
}

TEST(shard_at_the_end_of_a_vast_tensor_costs_only_itself)
{
    static const int64_t sizes[] = {INT64_C(1) << 40, INT64_MAX};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        array y = vector_of(t, 1000, NULL);
        check_shard(t, &y, &(iso_shard){1, {sizes[i]}, {sizes[i] - 1000}});
        y = dense_array(t, 2, (int64_t[]){2, 9}, 0);
        check_shard(t, &y, &(iso_shard){2, {2, sizes[i] / 2}, {0, sizes[i] / 2 - 9}});
    }
}

TEST(shard_at_the_end_of_a_vast_tensor_is_where_a_skip_leads)
{
    static const char *const engines[] = {"tensorflow", "curand-xorwow", "rocrand-xorwow"};
    const int64_t whole = INT64_C(1) << 40;
    const draw_call words = {BITS, .dtype = ISO_U32};
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    for (size_t i = 0; i < COUNT(engines); i++) {
        test_case("%s", engines[i]);
        iso_rng *rng = test_engine(t->device, engines[i], 0, NULL);
        array y = dense_array_of(t, ISO_U32, 1, &(int64_t){1000}, 0);
        OK(iso_random_bits(t->stream, &y.view, rng, &(iso_shard){1, {whole}, {whole - 1000}}));
        iso_rng_options there = {.size = sizeof there};
        *(i ? &there.offset : &there.counter_lo) = (uint64_t)(whole - 1000) / (i ? 1 : 4);
        EXPECT_SAME(array_values(&y),
                    drawn(&host, test_engine(cpu, engines[i], 0, &there), &words, 1000), 1000, 4);
        iso_rng *skipped = test_engine(cpu, engines[i], 0, NULL);
        OK(iso_rng_skip(host.stream, skipped, (uint64_t)whole));
        expect_same_state(t, rng, skipped);
    }
}

TEST(shard_with_vast_gaps_has_the_values_of_its_rows_alone)
{
    static const char *const engines[] = {"curand-xorwow", "rocrand-xorwow", "torch-cuda",
                                          "torch-cpu"};
    const int64_t row = (INT64_C(1) << 38) + 1;
    for (size_t i = 0; i < COUNT(engines); i++) {
        if (t->emulated && strcmp(engines[i], "rocrand-xorwow") == 0)
            continue; /* its jumps take the stand-in too long */
        test_case("%s", engines[i]);
        iso_rng *rng = any_engine(t->device, engines[i], 5);
        array y = dense_array(t, 2, (int64_t[]){3, 9}, 0);
        OK(iso_random_normal(t->stream, &y.view, rng, 0, 1,
                             &(iso_shard){2, {3, row}, {0, row - 9}}));
        const float *got = array_read(&y);
        for (int64_t r = 0; r < 3; r++) {
            float want[9];
            const iso_tensor view = iso_tensor_dense(want, cpu, ISO_F32, 1, &(int64_t){9});
            iso_rng *alone = any_engine(cpu, engines[i], 5);
            OK(iso_random_normal(test_stream(cpu), &view, alone, 0, 1,
                                 &(iso_shard){1, {3 * row}, {(r + 1) * row - 9}}));
            EXPECT_BITS(got + 9 * r, want, 9);
            expect_same_state(t, rng, alone);
        }
        test_free_all();
    }
}

TEST(shard_whose_gaps_would_take_too_long_is_refused)
{
    static const char *const engines[] = {"curand-xorwow", "torch-cpu"};
    const array y = dense_array(t, 2, (int64_t[]){1 << 16, 1}, 0);
    for (size_t i = 0; i < 2 * COUNT(engines); i++) {
        iso_rng *rng = any_engine(t->device, engines[i / 2], 5);
        const iso_shard column = {2, {1 << 16, i % 2 ? 1 << 20 : 1 << 24}, {0, 0}};
        REFUSED(iso_random_uniform(t->stream, &y.view, rng, 0, 1, &column), ISO_ERR_ARGUMENT,
                "limit is 2^35");
        expect_same_state(t, rng, any_engine(cpu, engines[i / 2], 5));
    }
    expect_untouched(&y);
}

TEST(shard_that_lies_outside_the_whole_is_refused)
{
    static const struct {
        iso_shard shard;
        const char *words;
    } cases[] = {
        {{1, {6}, {0}}, "the shard has 1 dimensions but y has shape (2, 3)"},
        {{2, {4, 5}, {3, 0}}, "shape (2, 3) at offset (3, 0) does not lie within (4, 5)"},
        {{2, {4, 5}, {0, -1}}, "does not lie within"},
        {{2, {4, 5}, {INT64_MAX, 0}}, "does not lie within"},
        {{2, {INT64_MIN, 5}, {0, 0}}, "does not lie within"},
        {{2, {INT64_C(1) << 32, INT64_C(1) << 32}, {0, 0}}, "overflows"},
    };
    const array y = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    iso_rng *rng = test_rng(t->device, 1);
    for (size_t i = 0; i < COUNT(cases); i++)
        REFUSED(iso_random_normal(t->stream, &y.view, rng, 0, 1, &cases[i].shard), ISO_ERR_ARGUMENT,
                cases[i].words);
    expect_untouched(&y);
    expect_next(t, rng, 1, 0);
}
