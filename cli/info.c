#include "commands.h"

#include <stdio.h>

/* Gives false past the last device. */
static bool print_device(iso_device device)
{
    iso_device_info info = {.size = sizeof info};
    const iso_status status = iso_device_describe(device, &info);
    if (status == ISO_ERR_ARGUMENT)
        return false;
    if (status != ISO_OK) {
        printf("%-8s%s\n", iso_device_kind_name(device.kind), last_reason());
        return true;
    }
    printf("%-8s%s, %s, %d %s, %.0f GiB\n", info.name, info.model, info.target, info.processors,
           device.kind == ISO_CPU ? "threads" : "multiprocessors",
           (double)info.memory_bytes / 0x1p30);
    const char *method = NULL;
    printf("%8stensor-core order: %s\n", "",
           iso_tensor_core_method(device, &method) == ISO_OK ? method : last_reason());
    return true;
}

int command_info(int count, char **words)
{
    if (count) {
        fprintf(stderr, "isobit: info takes no arguments, but got \"%s\"\n", words[0]);
        return EXIT_USAGE;
    }
    printf("isobit %s, %s\n", iso_version(), BUILD_SUMMARY);
    for (iso_device_kind kind = ISO_CPU; iso_device_kind_name(kind); kind++) {
        int devices = 0;
        if (iso_device_count(kind, &devices) != ISO_OK) {
            printf("%-8s%s\n", iso_device_kind_name(kind), last_reason());
            continue;
        }
        iso_device device = {kind, 0};
        while (print_device(device)) /* unusable cards may follow those that are counted */
            device.index++;
        const char *blas = NULL;
        if (iso_blas_library(kind, &blas) == ISO_OK)
            printf("%8sBLAS: %s\n", "", blas);
        else
            printf("%8s%s\n", "", last_reason());
    }
    return 0;
}
