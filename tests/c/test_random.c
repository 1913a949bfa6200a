#include "draws.h"
#include "philox_reference.h"

#include <float.h>
#include <math.h>

typedef iso_status distribution(iso_stream *, const iso_tensor *, iso_rng *, double, double,
                                const iso_shard *);

static float *draw(const target *t, distribution *d, iso_rng *rng, int64_t count, double a,
                   double b)
{
    array y = vector_of(t, count, NULL);
    OK(d(t->stream, &y.view, rng, a, b, NULL));
    return array_read(&y);
}

TEST(random_begins_with_tensorflows_words)
{
    /* tests/vectors/tensorflow.txt, case seed0_n8 */
    static const uint32_t words[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8,
                                     0xf8e4cca4, 0x5cb200db, 0xb1a574eb, 0x097eff67};
    const float *y = draw(t, iso_random_uniform, test_rng(t->device, 0), 8, 0, 1);
    for (uint64_t i = 0; i < 8; i++) {
        EXPECT(reference_word(0, 0, i) == words[i]);
        EXPECT(y[i] * 0x1p24F == (float)(words[i] >> 8));
    }
}

TEST(random_uniforms_go_by_index_in_any_view)
{
    const uint64_t seed = 0x0123456789abcdef;
    for (int round = 0; round < 100; round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 14 : 1 << 18);
        array y = random_array(t, ndim, shape, false);
        /* Most draws carry out of the counter's low word, and some wrap around. */
        const uint64_t position =
            ((uint64_t)random_below(2) << 32) - (uint64_t)random_below(y.count / 3 + 1);
        test_case("y %s at %" PRIu64, describe_view(&y.view), position);
        iso_rng *rng = test_rng(t->device, seed);
        OK(iso_set_num_threads(1 + (int)random_below(4)));
        OK(iso_rng_skip(t->stream, rng, position));
        OK(iso_random_uniform(t->stream, &y.view, rng, 0, 1, NULL));
        EXPECT_BITS(array_read(&y), reference_uniforms(seed, position, y.count), y.count);
        EXPECT_BITS(draw(t, iso_random_uniform, rng, 3, 0, 1),
                    reference_uniforms(seed, position + (uint64_t)(y.count + 3) / 4, 3), 3);
        test_free_all();
    }
}

TEST(random_uniforms_larger_than_the_caches_are_right)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    const int64_t count = 4500007;
    array y = dense_array(t, 1, &count, t->device.kind == ISO_CPU ? 3 : 0);
    OK(iso_random_uniform(t->stream, &y.view, test_rng(t->device, 5), 0, 1, NULL));
    EXPECT_BITS(array_read(&y), reference_uniforms(5, 0, count), count);
}

TEST(random_normals_follow_box_muller_with_the_same_bits_in_any_view)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 14 : 1 << 17);
        array y = random_array(t, ndim, shape, false);
        test_case("y %s", describe_view(&y.view));
        OK(iso_random_normal(t->stream, &y.view, test_rng(t->device, seed), 1.5, 0.3, NULL));
        const target host = {.device = cpu, .stream = test_stream(cpu)};
        float *z = draw(&host, iso_random_normal, test_rng(cpu, seed), y.count, 0, 1);
        for (int64_t i = 0; i < y.count; i++) {
            EXPECT(fabs(z[i] - reference_normal(seed, 0, (uint64_t)i)) < 1.5e-6);
            z[i] = fmaf(z[i], 0.3F, 1.5F);
        }
        EXPECT_BITS(array_read(&y), z, y.count);
        test_free_all();
    }
}

TEST(random_normals_from_the_least_and_greatest_words_are_finite_and_reach_far)
{
    /* Blocks of seed 0 that were searched for: a word that makes a radius is all 0s or all 1s. */
    static const struct {
        uint64_t block, index;
        uint32_t word;
    } cases[] = {{3230741590, 2, 0}, {2024541361, 2, 0xffffffff}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        EXPECT(reference_word(0, cases[i].block, cases[i].index) == cases[i].word);
        iso_rng *rng = test_rng(t->device, 0);
        OK(iso_rng_skip(t->stream, rng, cases[i].block));
        const float *z = draw(t, iso_random_normal, rng, 4, 0, 1) + cases[i].index;
        const double radius = cases[i].word ? 0x1p-16 : sqrt(66 * M_LN2);
        EXPECT(fabs(hypotf(z[0], z[1]) / radius - 1) < 1e-6);

        rng = test_rng(t->device, 0);
        OK(iso_rng_skip(t->stream, rng, cases[i].block));
        const draw_call uncut = {TRUNCATED, ISO_F32, .b = 1, .cuts = {-INFINITY, INFINITY}};
        const double quantile = ((float *)drawn(t, rng, &uncut, 4))[cases[i].index];
        EXPECT(fabs(erfc((cases[i].word ? quantile : -quantile) / M_SQRT2) * 0x1p32 - 1) < 1e-5);
    }
}

TEST(random_uniforms_stay_within_their_bounds)
{
    enum { N = 20000 };
    static const double bounds[][2] = {{100, 100.0001},     {0.7, 0.7000002}, {-FLT_MAX, FLT_MAX},
                                       {0, 1e-40},          {-1e-44, 0},      {-5, -4},
                                       {16777215, 16777216}};
    for (size_t b = 0; b < COUNT(bounds); b++) {
        const double low = bounds[b][0];
        const double high = bounds[b][1];
        test_case("[%g, %g)", low, high);
        const float *y = draw(t, iso_random_uniform, test_rng(t->device, 1), N, low, high);
        const float *u = reference_uniforms(1, 0, N);
        const double slack = fmax(fmax(fabs(low), fabs(high)) * 0x1p-22, 0x1p-148);
        for (int i = 0; i < N; i++) {
            EXPECT(y[i] >= low && y[i] < high && y[i] < (float)high);
            EXPECT(fabs(y[i] - (low + u[i] * (high - low))) <= slack);
        }
    }
    EXPECT_BITS(draw(t, iso_random_uniform, test_rng(t->device, 1), 2, 0.1, 0.1),
                ((float[]){0.1F, 0.1F}), 2);
    EXPECT_BITS(draw(t, iso_random_normal, test_rng(t->device, 1), 2, 0.1, 0),
                ((float[]){0.1F, 0.1F}), 2);
}

TEST(random_refuses_bad_parameters_and_does_not_advance)
{
    static const struct {
        distribution *draw;
        double a, b;
        const char *words;
    } cases[] = {
        {iso_random_uniform, 2, 1, "low is 2, above high, 1"},
        {iso_random_uniform, NAN, 1, "low is nan"},
        {iso_random_uniform, 0, INFINITY, "high is inf"},
        {iso_random_uniform, 0, 1e39, "float32 holds"},
        {iso_random_uniform, 1, 1 + 1e-12, "cannot tell them apart"},
        {iso_random_normal, 0, -1, "std is -1"},
        {iso_random_normal, 0, NAN, "std is nan"},
        {iso_random_normal, NAN, 1, "mean is nan"},
        {iso_random_normal, 0, 1e38, "float32 needs"},
    };
    iso_rng *rng = test_rng(t->device, 9);
    const array y = vector_of(t, 5, NULL);
    for (size_t i = 0; i < COUNT(cases); i++)
        REFUSED(cases[i].draw(t->stream, &y.view, rng, cases[i].a, cases[i].b, NULL),
                ISO_ERR_ARGUMENT, cases[i].words);
    REFUSED(iso_random_normal(t->stream, &y.view, NULL, 0, 1, NULL), ISO_ERR_ARGUMENT,
            "rng is null");
    if (t->device.kind != ISO_CPU)
        REFUSED(iso_random_normal(t->stream, &y.view, test_rng(cpu, 0), 0, 1, NULL),
                ISO_ERR_ARGUMENT, "the generator is on cpu");
    expect_untouched(&y);
    draw(t, iso_random_uniform, rng, 0, 0, 1);
    EXPECT_BITS(draw(t, iso_random_uniform, rng, 4, 0, 1), reference_uniforms(9, 0, 4), 4);
}

TEST(random_refuses_what_a_dtype_or_an_engine_lacks)
{
    static const struct {
        const char *engine;
        draw_call call;
        const char *words;
    } cases[] = {
        {"philox",
         {BITS, .dtype = ISO_F32},
         "y is float32; philox draws raw bits as int32, uint32, int64 or uint64"},
        {"philox", {NORMAL, .dtype = ISO_I32}, "y is int32"},
        {"tensorflow", {INTEGERS, .dtype = ISO_U32}, "y is uint32"},
        {"curand-xorwow",
         {NORMAL, .dtype = ISO_F16},
         "y is float16; curand-xorwow draws normals as float32 or float64"},
        {"philox", {UNIFORM, ISO_F16, .b = 70000}, "float16 holds finite bounds up to +-65504"},
        {"philox", {UNIFORM, ISO_BF16, .a = 100.1, .b = 100.2}, "bfloat16 cannot tell them apart"},
        {"philox", {NORMAL, ISO_F16, .b = 10000}, "float16 needs"},
        {"philox", {NORMAL, ISO_F64, .b = 1e308}, "float64 needs"},
        {"philox", {TRUNCATED, ISO_F32, .b = -1, .cuts = {-2, 2}}, "std is -1"},
        {"philox", {TRUNCATED, ISO_F32, .b = 1, .cuts = {2, -2}}, "cuts are at 2 and -2"},
        {"philox", {TRUNCATED, ISO_F32, .b = 1, .cuts = {NAN, 2}}, "cuts are at nan"},
        {"philox", {TRUNCATED, ISO_F64, .b = 1, .cuts = {INFINITY, INFINITY}}, "float64 needs"},
        {"philox", {TRUNCATED, ISO_F16, .b = 1, .cuts = {1e5, 2e5}}, "float16 needs"},
        {"philox", {TRUNCATED, ISO_BF16, .b = 1, .cuts = {5.001, 5.002}}, "no value between"},
        {"philox", {INTEGERS, ISO_I64, .min = 3, .max = 2}, "the range is empty"},
        {"philox", {INTEGERS, ISO_I32, .max = 3000000000}, "int32 holds"},
        {"philox", {BERNOULLI, ISO_BOOL, .a = 1.5}, "p is 1.5"},
        {"philox", {BERNOULLI, ISO_BOOL, .a = NAN}, "p is nan"},
        {"tensorflow", {BERNOULLI, .dtype = ISO_BOOL}, "tensorflow has no Bernoulli masks"},
        {"tensorflow", {UNIFORM, ISO_F32, .a = 1}, "low is 1, above high"},
        {"tensorflow", {UNIFORM, ISO_F16, .a = -6e4, .b = 6e4}, "hold high - low"},
        {"tensorflow", {NORMAL, ISO_F32, .b = -1}, "std is -1"},
        {"tensorflow", {TRUNCATED, ISO_F32, .b = 1, .cuts = {-3, 3}}, "cuts at -2 and 2 alone"},
        {"curand-xorwow", {UNIFORM, ISO_F32, .b = 2}, "takes 0 and 1 alone"},
        {"curand-xorwow", {INTEGERS, .dtype = ISO_I32}, "has no integers"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        iso_rng *rng = test_engine(t->device, cases[i].engine, 9, NULL);
        const array y = dense_array_of(t, cases[i].call.dtype, 1, &(int64_t){5}, 0);
        REFUSED(run_draw(t->stream, &y.view, rng, &cases[i].call, NULL),
                strstr(cases[i].words, "y is ") ? ISO_ERR_DTYPE : ISO_ERR_ARGUMENT, cases[i].words);
        expect_untouched(&y);
        expect_same_state(t, rng, test_engine(cpu, cases[i].engine, 9, NULL));
    }
}

/* Seed 4's values from `first` on: in a dense view and in any other. */
static void check_mask(const target *t, int64_t first, int64_t count, double p)
{
    test_case("p = %a, from %" PRId64, p, first);
    const iso_shard shard = {1, {first + count}, {first}};
    uint8_t *want = test_memory(cpu, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        want[i] = reference_bernoulli(4, 0, (uint64_t)(first + i), p);
    array dense = dense_array_of(t, ISO_U8, 1, &count, 0);
    array any = random_array_of(t, ISO_U8, 1, &count, false);
    OK(iso_random_bernoulli(t->stream, &dense.view, test_rng(t->device, 4), p, &shard));
    OK(iso_random_bernoulli(t->stream, &any.view, test_rng(t->device, 4), p, &shard));
    EXPECT_SAME(array_values(&dense), want, count, 1);
    EXPECT_SAME(array_values(&any), want, count, 1);
}

/* The two probabilities lie on either side of one value's fraction, as near as doubles can. */
static void check_tie(const target *t, uint64_t index, int64_t count)
{
    double fraction = 0;
    for (int k = 3; k >= 0; k--) {
        uint32_t words[4];
        reference_block(4, index / 4, (uint64_t)k, words);
        fraction = (fraction + words[index % 4]) * 0x1p-32;
    }
    const double below = nextafter(fraction, 0);
    const double above = nextafter(fraction, 1);
    EXPECT(!reference_bernoulli(4, 0, index, below) && reference_bernoulli(4, 0, index, above));
    const int64_t first = (int64_t)index / count * count;
    check_mask(t, first, count, below);
    check_mask(t, first, count, above);
    check_mask(t, (int64_t)index, 1, above);
    test_free_all();
}

/* A search found these among seed 4's words. With a word of 0, a double also holds the whole of the
 * next digit, so that the second word ties too. */
static const uint64_t zero_word = 10030103035, full_word = 10639119610;

TEST(random_bernoulli_lets_further_words_decide_a_tie)
{
    for (uint64_t i = 0; i < 24; i++)
        check_tie(t, 4 * (uint64_t)random_below(1 << 20) + i % 4, 8192);
    check_tie(t, zero_word, 8192);
    check_tie(t, full_word, 8192);
}

TEST(random_bernoulli_keeps_probabilities_next_to_0_and_1)
{
    EXPECT(reference_word(4, 0, zero_word) == 0 && reference_word(4, 0, full_word) == UINT32_MAX);
    EXPECT(reference_bernoulli(4, 0, zero_word, 1e-10));
    EXPECT(!reference_bernoulli(4, 0, full_word, 1 - 1e-10));
    static const double chances[] = {0, DBL_TRUE_MIN, 1e-12, 1e-10, 0x1p-32};
    for (size_t i = 0; i < COUNT(chances); i++) {
        check_mask(t, (int64_t)zero_word / 4096 * 4096, 4096, chances[i]);
        check_mask(t, (int64_t)full_word / 4096 * 4096, 4096, 1 - chances[i]);
    }
}
