#include "draws.h"
#include "philox_reference.h"

#include <pthread.h>
#include <stdatomic.h>

TEST(generator_is_seeded_and_skipped_in_stream_order)
{
    iso_rng *rng = test_rng(t->device, 1);
    iso_rng *other = test_rng(t->device, 1);
    expect_next(t, rng, 1, 0);
    OK(iso_rng_skip(t->stream, rng, 10));
    expect_next(t, rng, 1, 12);
    OK(iso_rng_seed(t->stream, rng, UINT64_MAX, NULL));
    expect_next(t, rng, UINT64_MAX, 0);
    expect_next(t, other, 1, 0);
}

TEST(generator_takes_its_engine_in_any_case)
{
    iso_rng *rng = NULL;
    REFUSED(iso_rng_create(&rng, t->device, "mt", 3, NULL), ISO_ERR_ARGUMENT,
            "\"mt\"; the engines are: philox");
    EXPECT(!rng);
    OK(iso_rng_create(&rng, t->device, "Philox", 3, NULL));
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

static const char *const engines[] = {
    "philox", "tensorflow", "curand-xorwow", "rocrand-xorwow", "torch-cuda", "torch-cpu", "jax"};
static const draw_call words = {BITS, .dtype = ISO_U32};

TEST(generator_of_any_engine_goes_on_where_its_state_was_saved)
{
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    const draw_call normals = {NORMAL, ISO_F64, .b = 1};
    for (size_t i = 0; i < 2 * COUNT(engines); i++) {
        test_case("%s", engines[i / 2]);
        const target *from = i % 2 ? t : &host;
        const target *to = i % 2 ? &host : t;
        iso_rng *saved = any_engine(from->device, engines[i / 2], 42);
        iso_rng *restored = any_engine(to->device, engines[i / 2], 0);
        drawn(from, saved, &normals, 5);
        size_t size = 0;
        const void *state = state_of(from->stream, saved, &size);
        OK(iso_rng_restore(to->stream, restored, state, size));
        for (int64_t n = 7; n < 5000; n *= 700)
            EXPECT_SAME(drawn(to, restored, &normals, n), drawn(from, saved, &normals, n), n, 8);
        if (i >= 2)
            REFUSED(iso_rng_restore(host.stream, test_rng(cpu, 0), state, size), ISO_ERR_ARGUMENT,
                    engines[i / 2]);
    }
}

TEST(generator_options_must_be_the_engines)
{
    static const struct {
        const char *engine;
        iso_rng_options options;
        const char *words;
    } cases[] = {
        {"philox", {0}, "options->size is 0"},
        {"philox", {sizeof(iso_rng_options), .offset = 1}, "offset is XORWOW's"},
        {"curand-xorwow", {sizeof(iso_rng_options), .key = 1}, "tensorflow's options"},
        {"tensorflow", {sizeof(iso_rng_options), .counter_lo = 1}, "give only one"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        iso_rng *rng = NULL;
        REFUSED(iso_rng_create(&rng, t->device, cases[i].engine, 5, &cases[i].options),
                ISO_ERR_ARGUMENT, cases[i].words);
        rng = test_engine(t->device, cases[i].engine, 3, NULL);
        REFUSED(iso_rng_seed(t->stream, rng, 5, &cases[i].options), ISO_ERR_ARGUMENT,
                cases[i].words);
        expect_same_state(t, rng, test_engine(cpu, cases[i].engine, 3, NULL));
    }
}

TEST(generator_of_xorwow_skips_and_is_reseeded_as_its_library)
{
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    for (size_t amd = 0; amd < 2; amd++) {
        const char *engine = engines[2 + amd];
        test_case("%s", engine);
        iso_rng_options options = {sizeof options, .offset = 7};
        iso_rng *rng = test_engine(t->device, engine, 1, &options);
        OK(iso_rng_skip(t->stream, rng, 300000));
        const uint32_t *stepped = drawn(&host, test_engine(cpu, engine, 1, NULL), &words, 300016);
        EXPECT_SAME(drawn(t, rng, &words, 9), stepped + 300007, 9, 4);

        stepped = drawn(&host, test_engine(cpu, engine, 2, NULL), &words, 300025);
        OK(iso_rng_seed(t->stream, rng, 2, NULL));
        EXPECT_SAME(drawn(t, rng, &words, 9), stepped + (amd ? 7 : 300016), 9, 4);
        options.offset = 3;
        OK(iso_rng_seed(t->stream, rng, 2, &options));
        EXPECT_SAME(drawn(t, rng, &words, 9), stepped + 3, 9, 4);
        REFUSED(iso_rng_spawn(t->stream, rng, &rng, 1), ISO_ERR_ARGUMENT, "cannot spawn");
    }
}

TEST(generators_that_come_and_go_leave_the_others_alone)
{
    iso_rng *kept[5];
    for (uint64_t seed = 0; seed < 1500; seed++) {
        iso_rng *rng = NULL;
        OK(iso_rng_create(&rng, t->device, NULL, seed, NULL));
        if (seed < 400 && seed % 80 == 0) {
            test_own(kept[seed / 80] = rng);
            continue;
        }
        OK(seed % 16 ? ISO_OK : iso_rng_skip(t->stream, rng, 9));
        OK(iso_rng_destroy(rng));
    }
    for (uint64_t i = 0; i < COUNT(kept); i++)
        expect_next(t, kept[i], 80 * i, 0);
}

/* ---- Seeds and restores that race with draws and saves ---- */

typedef struct place {
    uint64_t key, position;
} place;

static const place seeded = {1, 0}, restored = {2, UINT64_C(1) << 40};

typedef struct restarter {
    iso_stream *stream;
    iso_rng *rng;
    const void *state;
    size_t size;
    atomic_bool done;
    iso_status status;
} restarter;

static void *restart_until_done(void *context)
{
    restarter *r = context;
    for (unsigned i = 0; !r->done && r->status == ISO_OK; i++) {
        r->status = i % 2 ? iso_rng_restore(r->stream, r->rng, r->state, r->size)
                          : iso_rng_seed(r->stream, r->rng, seeded.key, NULL);
        if (r->status == ISO_OK && i % 16 == 0)
            r->status = iso_stream_synchronize(r->stream);
    }
    return NULL;
}

/* Whether a save, or a draw of one block into `y`, finds the generator at *at or just restarted.
 * Moves *at to where that leaves it. */
static bool finds_a_whole_state(const target *t, iso_rng *rng, const iso_tensor *y, place *at)
{
    uint64_t got[8] = {0}; /* docs/random.md has a saved state's format */
    const iso_tensor block = iso_tensor_dense(got, cpu, ISO_U32, 1, &(int64_t){4});
    if (y ? iso_random_bits(t->stream, y, rng, NULL) || iso_copy(t->stream, &block, y) ||
                iso_stream_synchronize(t->stream)
          : iso_rng_save(t->stream, rng, got, &(size_t){sizeof got}))
        return false;
    const place places[] = {*at, seeded, restored};
    for (const place *p = places; p < places + COUNT(places); p++) {
        uint32_t want[4];
        reference_block(p->key, p->position, 0, want);
        if (y ? memcmp(got, want, sizeof want) == 0 : got[4] == p->position && got[6] == p->key) {
            *at = (place){p->key, p->position + (y != NULL)};
            return true;
        }
    }
    return false;
}

TEST(generator_is_seeded_and_restored_atomically)
{
    restarter r = {.stream = test_stream(t->device), .rng = test_rng(t->device, restored.key)};
    OK(iso_rng_skip(t->stream, r.rng, restored.position));
    r.state = state_of(t->stream, r.rng, &r.size);
    const array y = dense_array_of(t, ISO_U32, 1, &(int64_t){4}, 0);
    const int rounds = t->device.kind == ISO_CPU ? 1000000 : t->emulated ? 300 : 30000;
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, restart_until_done, &r) == 0);
    place at = restored;
    bool whole = true;
    for (int round = 0; whole && round < rounds; round++)
        whole = finds_a_whole_state(t, r.rng, round % 3 ? &y.view : NULL, &at);
    r.done = true;
    pthread_join(thread, NULL);
    OK(r.status);
    OK(iso_stream_synchronize(r.stream));
    EXPECT(whole);
}
