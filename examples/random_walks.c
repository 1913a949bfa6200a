/* Random walks on every device found: the same seed gives the same walks.
 *
 * Steps are standard normals, so after t steps the mean square distance is t. */
#include <inttypes.h>
#include <isobit/isobit.h>
#include <stdio.h>
#include <stdlib.h>

enum { WALKS = 8192, STEPS = 4096, SEED = 2026 };

static const iso_device cpu = {ISO_CPU, 0};

static void check(iso_status status)
{
    if (status != ISO_OK) {
        fprintf(stderr, "%s\n", iso_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A vector if `columns` is 0. */
static iso_tensor allocate(iso_device device, int64_t rows, int64_t columns)
{
    void *data = NULL;
    check(iso_malloc(&data, device, ISO_MEMORY_DEVICE,
                     (size_t)(rows * (columns ? columns : 1)) * sizeof(float)));
    return iso_tensor_dense(data, device, ISO_F32, columns ? 2 : 1, (int64_t[]){rows, columns});
}

/* FNV-1a */
static uint64_t digest(const iso_tensor *walks)
{
    const unsigned char *bytes = walks->data;
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < sizeof(float) * WALKS * STEPS; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3U;
    return hash;
}

/* Leaves the walks and their mean squares in the two host tensors. Gives the seconds taken. */
static double simulate(iso_device device, const iso_tensor *host_walks,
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
    const iso_tensor walks = allocate(device, WALKS, STEPS);
    const iso_tensor squares = allocate(device, WALKS, STEPS);
    const iso_tensor ones = allocate(device, WALKS, 0);
    const iso_tensor means = allocate(device, STEPS, 0);
    const iso_tensor squares_by_step = {squares.data,   device,    ISO_F32, 2,
                                        {STEPS, WALKS}, {1, STEPS}};
    check(iso_random_uniform(stream, &ones, rng, 1, 1, NULL));

    for (int pass = 0; pass < 2; pass++) { /* the first loads the kernels and touches the memory */
        check(iso_rng_seed(stream, rng, SEED, NULL));
        check(iso_event_record(start, stream));
        check(iso_random_normal(stream, &walks, rng, 0, 1, NULL));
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

int main(void)
{
    const iso_tensor walks = allocate(cpu, WALKS, STEPS);
    const iso_tensor means = allocate(cpu, STEPS, 0);
    const float *mean = means.data;
    printf("%d random walks of %d steps\n\n", WALKS, STEPS);
    printf("%-8s %10s  %-16s  %s\n", "device", "time", "digest of walks", "mean square distance");
    printf("%-8s %10s  %-16s  %8d %8d %8d   (+-1.6%%)\n", "theory", "", "", 16, 256, STEPS);

    uint64_t first = 0;
    int devices = 0;
    int equal = 0;
    for (iso_device_kind kind = ISO_CPU; iso_device_kind_name(kind); kind++) {
        int count = 0;
        const char *blas = NULL;
        if (iso_device_count(kind, &count) != ISO_OK)
            continue;
        if (iso_blas_library(kind, &blas) != ISO_OK) {
            printf("%-8s skipped: %s\n", iso_device_kind_name(kind), iso_last_error());
            continue;
        }
        for (int index = 0; index < count; index++) {
            const iso_device device = {kind, index};
            iso_device_info info = {.size = sizeof info};
            check(iso_device_describe(device, &info));
            const double seconds = simulate(device, &walks, &means);
            const uint64_t hash = digest(&walks);
            printf("%-8s %7.2f ms  %016" PRIx64 "  %8.1f %8.1f %8.1f\n", info.name, seconds * 1e3,
                   hash, mean[15], mean[255], mean[STEPS - 1]);
            first = devices++ ? first : hash;
            equal += hash == first;
        }
    }
    if (devices > 1)
        printf("\nThe digests %s.\n", equal == devices ? "are equal" : "DIFFER");
    else
        printf("\nNo GPU ran; `isobit info` says why. Any other machine prints the same digest.\n");
    check(iso_free(walks.data, cpu, ISO_MEMORY_DEVICE));
    check(iso_free(means.data, cpu, ISO_MEMORY_DEVICE));
    return devices && equal == devices ? EXIT_SUCCESS : EXIT_FAILURE;
}
