/* Random walks on every device found: the same seed gives the same walks. */
#include "walks.h"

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
            if (!is_usable(device))
                continue;
            iso_device_info info = {.size = sizeof info};
            check(iso_device_describe(device, &info));
            const double seconds = simulate(device, 0, &walks, &means);
            const uint64_t hash = digest(empty_digest, &walks);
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
