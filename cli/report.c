/* The frame that `verify` and `bench` share, so that either's output tells the whole story. */
#include "commands.h"

#include <stdio.h>
#include <stdlib.h>

static bool run_on(iso_device device, report_part *part, const void *options)
{
    target t = {.device = device, .info.size = sizeof t.info};
    if (iso_device_describe(device, &t.info) || iso_stream_create(&t.stream, device)) {
        fprintf(stderr, "isobit: %s\n", last_reason());
        return false;
    }
    const bool passed = part(&t, options);
    iso_stream_destroy(t.stream);
    return passed;
}

static bool run_on_all(report_part *part, const void *options)
{
    bool passed = true;
    for (iso_device_kind kind = ISO_CPU; iso_device_kind_name(kind); kind++) {
        int devices = 0;
        if (iso_device_count(kind, &devices) != ISO_OK) {
            printf("%-8sskipped: unavailable\n", iso_device_kind_name(kind));
            passed &= kind != ISO_CPU;
        }
        for (iso_device device = {kind, 0}; device.index < devices; device.index++) {
            iso_device_info info = {.size = sizeof info};
            if (iso_device_describe(device, &info) == ISO_ERR_UNAVAILABLE)
                printf("%-8sskipped: %s\n", iso_device_kind_name(kind), last_reason());
            else
                passed &= run_on(device, part, options);
        }
    }
    return passed;
}

int report(int count, char **names, report_part *part, const void *options)
{
    iso_device device;
    for (int i = 0; i < count; i++) {
        if (iso_device_parse(names[i], &device) != ISO_OK) {
            fprintf(stderr, "isobit: %s\n", last_reason());
            return EXIT_USAGE;
        }
    }
    setvbuf(stdout, NULL, _IONBF, 0); /* if a driver aborts, the report shows how far it got */
    command_info(0, NULL);
    putchar('\n');
    bool passed = count ? true : run_on_all(part, options);
    for (int i = 0; i < count; i++)
        passed &= iso_device_parse(names[i], &device) == ISO_OK && run_on(device, part, options);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
