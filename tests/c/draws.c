#include "draws.h"

iso_status run_draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng, const draw_call *call,
                    const iso_shard *shard)
{
    switch (call->kind) {
    case BITS:
        return iso_random_bits(stream, y, rng, shard);
    case UNIFORM:
        return iso_random_uniform(stream, y, rng, call->a, call->b, shard);
    case NORMAL:
        return iso_random_normal(stream, y, rng, call->a, call->b, shard);
    case TRUNCATED:
        return iso_random_truncated_normal(stream, y, rng, call->a, call->b, call->cuts[0],
                                           call->cuts[1], shard);
    case INTEGERS:
        return iso_random_integers(stream, y, rng, call->min, call->max, shard);
    case EXPONENTIAL:
        return iso_random_exponential(stream, y, rng, call->a, shard);
    case LOGNORMAL:
        return iso_random_lognormal(stream, y, rng, call->a, call->b, shard);
    case GAMMA:
        return iso_random_gamma(stream, y, rng, call->a, call->b, shard);
    case BETA:
        return iso_random_beta(stream, y, rng, call->a, call->b, shard);
    case POISSON:
        return iso_random_poisson(stream, y, rng, call->a, shard);
    case BINOMIAL:
        return iso_random_binomial(stream, y, rng, call->max, call->a, shard);
    case PERMUTATION:
        return iso_random_permutation(stream, y, rng, shard);
    default:
        return iso_random_bernoulli(stream, y, rng, call->a, shard);
    }
}

const iso_rng_options *any_options(const char *engine)
{
    static const iso_rng_options card = {sizeof card, .sm_count = 3, .threads_per_sm = 1024};
    return strcmp(engine, "torch-cuda") == 0 ? &card : NULL;
}

iso_rng *any_engine(iso_device device, const char *engine, uint64_t seed)
{
    return test_engine(device, engine, seed, any_options(engine));
}

void *drawn(const target *t, iso_rng *rng, const draw_call *call, int64_t count)
{
    array y = dense_array_of(t, call->dtype, 1, &count, 0);
    OK(run_draw(t->stream, &y.view, rng, call, NULL));
    return array_values(&y);
}

void *state_of(iso_stream *stream, iso_rng *rng, size_t *size)
{
    OK(iso_rng_save(stream, rng, NULL, size));
    void *state = test_memory(cpu, *size);
    OK(iso_rng_save(stream, rng, state, size));
    return state;
}

void expect_same_state(const target *t, iso_rng *rng, iso_rng *host)
{
    size_t size = 0;
    const void *got = state_of(t->stream, rng, &size);
    const void *want = state_of(test_stream(cpu), host, &size);
    EXPECT_SAME(got, want, (int64_t)size / 4, 4);
}
