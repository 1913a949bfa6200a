#include "tour.h"

const char *const engine_names[] = {
    "philox", "tensorflow", "curand-xorwow", "rocrand-xorwow", "torch-cuda", "torch-cpu", "jax"};

tour tour_begin(const target *t, const char *engine, int64_t count)
{
    float *values = host_floats(count);
    for (int64_t i = 0; i < count; i++)
        values[i] = float_of((uint32_t)__builtin_ctzll((uint64_t)i + 1) % TOUR_SLOTS);
    iso_tensor index = vector_of(t, count, values).view;
    index.dtype = ISO_I32;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t mixed = (uint32_t)(i + 1) * 2654435761U;
        values[i] = float_of(i < SUBNORMALS ? mixed >> 12 : bits_of(0.5F) + (mixed >> 8));
    }
    return (tour){.stream = t->stream,
                  .engine = engine,
                  .x = vector_of(t, count, values).view,
                  .y = vector_of(t, count, NULL).view,
                  .index = index,
                  .seen = (uint32_t *)values,
                  .state = engine ? test_memory(cpu, MOST_STATE_BYTES) : NULL};
}

void tour_end(tour *t) { OK(iso_rng_destroy(t->rng)); }

uint64_t tour_look(tour *t)
{
    const iso_tensor seen = iso_tensor_dense(t->seen, cpu, ISO_F32, 1, t->y.shape);
    if (iso_copy(t->stream, &seen, &t->y) || iso_stream_synchronize(t->stream))
        return 0;
    uint64_t hash = 1;
    for (int64_t i = 0; i < seen.shape[0]; i++)
        hash = (hash ^ hash >> 32 ^ t->seen[i]) * 0xd6e8feb86659fd93U;
    return hash;
}

journal tour_make(tour *t, const stop *stops)
{
    journal made = {0};
    for (int i = 0; stops[i].name; i++) {
        made.statuses[i] = stops[i].visit(t, &stops[i].with);
        made.hashes[i] = tour_look(t);
    }
    return made;
}

journal reference_tour(const target *t, const char *engine, int64_t count, const stop *stops)
{
    tour reference = tour_begin(t, engine, count);
    const journal made = tour_make(&reference, stops);
    tour_end(&reference);
    int changes = 0;
    for (int i = 0; stops[i].name; i++) {
        const iso_status status = made.statuses[i];
        const bool lacked = engine && (status == ISO_ERR_ARGUMENT || status == ISO_ERR_DTYPE);
        if ((status != ISO_OK && !lacked) || !made.hashes[i])
            test_fail(__FILE__, __LINE__, "%s gave %s", stops[i].name, iso_status_name(status));
        changes += i && made.hashes[i] != made.hashes[i - 1];
    }
    EXPECT(changes >= 6);
    return made;
}

void expect_same_journal(const journal *got, const journal *want, const stop *stops)
{
    for (int i = 0; stops[i].name; i++)
        if (got->statuses[i] != want->statuses[i] || got->hashes[i] != want->hashes[i])
            test_fail(__FILE__, __LINE__, "stop %d, %s, gave %s and differs from the reference", i,
                      stops[i].name, iso_status_name(got->statuses[i]));
}
