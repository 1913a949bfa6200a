#include "arrays.h"
#include "philox_reference.h"

TEST(generator_is_seeded_and_skipped_in_stream_order)
{
    iso_rng *rng = test_rng(t->device, 1);
    iso_rng *other = test_rng(t->device, 1);
    expect_next(t, rng, 1, 0);
    OK(iso_rng_skip(t->stream, rng, 10));
    expect_next(t, rng, 1, 12);
    OK(iso_rng_seed(t->stream, rng, UINT64_MAX));
    expect_next(t, rng, UINT64_MAX, 0);
    expect_next(t, other, 1, 0);
}

TEST(generator_takes_its_engine_in_any_case)
{
    iso_rng *rng = NULL;
    REFUSED(iso_rng_create(&rng, t->device, "mt", 3), ISO_ERR_ARGUMENT,
            "\"mt\"; the engines are: philox");
    EXPECT(!rng);
    OK(iso_rng_create(&rng, t->device, "Philox", 3));
    expect_next(t, rng, 3, 0);
    OK(iso_rng_destroy(rng));
}

TEST(generator_spawns_children_from_the_counters_high_half)
{
    iso_rng *rng = test_rng(t->device, 77);
    iso_rng *children[3];
    OK(iso_rng_skip(t->stream, rng, 5));
    OK(iso_rng_spawn(t->stream, rng, children, 3));
    for (uint64_t i = 0; i < 3; i++) {
        uint32_t words[4];
        reference_block(77, 5 + i, UINT64_C(1) << 63, words);
        expect_next(t, children[i], (uint64_t)words[1] << 32 | words[0], 0);
        OK(iso_rng_destroy(children[i]));
    }
    expect_next(t, rng, 77, 8);
}

TEST(generator_state_opens_on_another_device)
{
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    iso_rng *here = test_rng(t->device, 42);
    iso_rng *there = test_rng(cpu, 0);
    char state[256];
    size_t size = 0;
    expect_next(t, here, 42, 0);
    OK(iso_rng_save(t->stream, here, NULL, &size));
    size--;
    REFUSED(iso_rng_save(t->stream, here, state, &size), ISO_ERR_ARGUMENT, "this state takes");
    size = sizeof state;
    OK(iso_rng_save(t->stream, here, state, &size));
    OK(iso_rng_restore(host.stream, there, state, size));
    expect_next(&host, there, 42, 2);
    OK(iso_rng_save(host.stream, there, state, &size));
    OK(iso_rng_restore(t->stream, here, state, size));
    expect_next(t, here, 42, 4);
}

TEST(generator_refuses_every_cut_and_every_flipped_bit_of_a_state)
{
    iso_rng *rng = test_rng(t->device, 8);
    unsigned char state[256] = {0};
    size_t size = sizeof state;
    OK(iso_rng_save(t->stream, test_rng(t->device, 1), state, &size));
    for (size_t cut = 0; cut < size; cut++)
        REFUSED(iso_rng_restore(t->stream, rng, state, cut), ISO_ERR_ARGUMENT, "truncated");
    REFUSED(iso_rng_restore(t->stream, rng, state, size + 1), ISO_ERR_ARGUMENT, "damaged");
    for (size_t bit = 0; bit < 8 * size; bit++) {
        state[bit / 8] ^= 1 << bit % 8;
        REFUSED(iso_rng_restore(t->stream, rng, state, size), ISO_ERR_ARGUMENT, "the state is");
        state[bit / 8] ^= 1 << bit % 8;
    }
    expect_next(t, rng, 8, 0);
}
