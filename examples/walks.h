/* The simulation that random_walks.c and random_walks_mpi.c share.
 *
 * Steps are standard normals, so after t steps the mean square distance is t. */
#pragma once

#include "common.h"

enum { WALKS = 8192, STEPS = 4096, SEED = 2026 };

/* A vector if `columns` is 0. */
static iso_tensor allocate(iso_device device, int64_t rows, int64_t columns)
{
    void *data = NULL;
    check(iso_malloc(&data, device, ISO_MEMORY_DEVICE,
                     (size_t)(rows * (columns ? columns : 1)) * sizeof(float)));
    return iso_tensor_dense(data, device, ISO_F32, columns ? 2 : 1, (int64_t[]){rows, columns});
}

static uint64_t digest(uint64_t hash, const iso_tensor *walks)
{
    return digest_bytes(hash, walks->data, sizeof(float) * (size_t)walks->shape[0] * STEPS);
}

/* Fills one host tensor with the walks from number `first` on, and the other with their share of
 * the mean squares. Gives the seconds taken. */
static double simulate(iso_device device, int64_t first, const iso_tensor *host_walks,
                       const iso_tensor *host_means)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    iso_event *start = NULL;
    iso_event *end = NULL;
    check(iso_stream_create(&stream, device));
    check(iso_rng_create(&rng, device, "philox", SEED, NULL));
    check(iso_event_create(&start, device));
    check(iso_event_create(&end, device));
    const int64_t count = host_walks->shape[0];
    const iso_shard shard = {2, {WALKS, STEPS}, {first, 0}};
    const iso_tensor walks = allocate(device, count, STEPS);
    const iso_tensor squares = allocate(device, count, STEPS);
    const iso_tensor ones = allocate(device, count, 0);
    const iso_tensor means = allocate(device, STEPS, 0);
    const iso_tensor squares_by_step = {squares.data,   device,    ISO_F32, 2,
                                        {STEPS, count}, {1, STEPS}};
    check(iso_random_uniform(stream, &ones, rng, 1, 1, NULL));

    for (int pass = 0; pass < 2; pass++) { /* the first loads the kernels and touches the memory */
        check(iso_rng_seed(stream, rng, SEED, NULL));
        check(iso_event_record(start, stream));
        check(iso_random_normal(stream, &walks, rng, 0, 1, &shard));
        check(iso_cumsum(stream, &walks, &walks, -1, 0));
        check(iso_powc(stream, &squares, &walks, 2));
        check(iso_blas_gemv(stream, &means, &squares_by_step, &ones, iso_real(1.0 / WALKS),
                            iso_real(0), 0));
        check(iso_event_record(end, stream));
    }
    check(iso_copy(stream, host_walks, &walks));
    check(iso_copy(stream, host_means, &means));
    check(iso_stream_synchronize(stream));
    double seconds = 0;
    check(iso_event_elapsed(start, end, &seconds));

    void *const blocks[] = {walks.data, squares.data, ones.data, means.data};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        check(iso_free(blocks[i], device, ISO_MEMORY_DEVICE));
    check(iso_event_destroy(start));
    check(iso_event_destroy(end));
    check(iso_rng_destroy(rng));
    check(iso_stream_destroy(stream));
    return seconds;
}
