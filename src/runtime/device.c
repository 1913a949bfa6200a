/* The registry of back ends, and the names of their devices. */
#include "runtime/backend.h"
#include "runtime/sized.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    const iso_backend *backend;
} registry[ISO_DEVICE_KINDS] = {
    [ISO_CPU] = {"cpu", &iso_cpu_backend},
    [ISO_CUDA] = {"cuda", &iso_gpu_backend},
    [ISO_HIP] = {"hip", &iso_gpu_backend},
};

const char *iso_device_kind_name(iso_device_kind kind)
{
    return (size_t)kind < ISO_DEVICE_KINDS ? registry[kind].name : NULL;
}

iso_text iso_device_text(iso_device device)
{
    iso_text result = {"cpu"};
    const char *kind = iso_device_kind_name(device.kind);
    if (!kind)
        snprintf(result.text, sizeof result.text, "unknown device kind %d", (int)device.kind);
    else if (device.kind != ISO_CPU || device.index != 0)
        snprintf(result.text, sizeof result.text, "%s:%d", kind, device.index);
    return result;
}

iso_status iso_check_kind(iso_device_kind kind)
{
    if ((size_t)kind >= ISO_DEVICE_KINDS)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the device kind is %d; use ISO_CPU, ISO_CUDA or ISO_HIP",
                        (int)kind);
    return ISO_OK;
}

iso_status iso_count_devices(iso_device_kind kind, int *count)
{
    ISO_TRY(iso_check_kind(kind));
    return registry[kind].backend->count(kind, count);
}

iso_status iso_backend_for(iso_device device, const iso_backend **backend)
{
    int count = 0;
    ISO_TRY(iso_count_devices(device.kind, &count));
    *backend = registry[device.kind].backend;
    if ((*backend)->check_usable)
        ISO_TRY((*backend)->check_usable(device));
    if (device.index < 0 || device.index >= count)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "there is no device %s; %s indices run from 0 to %d",
                        iso_device_text(device).text, registry[device.kind].name, count - 1);
    return ISO_OK;
}

iso_status iso_device_count(iso_device_kind kind, int *count)
{
    iso_begin(__func__);
    ISO_REQUIRE(count);
    *count = 0;
    return iso_count_devices(kind, count);
}

iso_status iso_device_parse(const char *name, iso_device *device)
{
    iso_begin(__func__);
    ISO_REQUIRE(name);
    ISO_REQUIRE(device);
    const size_t length = strcspn(name, ":");
    const char *rest = name + length;
    long index = 0;
    if (rest[0] == ':' && isdigit((unsigned char)rest[1])) {
        char *end = NULL;
        index = strtol(rest + 1, &end, 10);
        rest = end;
    }
    for (int kind = 0; kind < ISO_DEVICE_KINDS && !*rest && index <= INT32_MAX; kind++) {
        if (strlen(registry[kind].name) == length &&
            strncasecmp(name, registry[kind].name, length) == 0) {
            *device = (iso_device){(iso_device_kind)kind, (int32_t)index};
            return ISO_OK;
        }
    }
    return ISO_FAIL(ISO_ERR_ARGUMENT,
                    "the device is \"%.64s\"; use cpu, cuda, cuda:N, hip or hip:N", name);
}

iso_status iso_device_describe(iso_device device, iso_device_info *info)
{
    iso_begin(__func__);
    ISO_REQUIRE(info);
    ISO_TRY(iso_check_size("info", info->size, ISO_FIRST_SIZE(info, processors)));
    const iso_backend *backend = NULL;
    ISO_TRY(iso_backend_for(device, &backend));
    iso_device_info found = {.size = info->size};
    ISO_TRY(backend->describe(device, &found));
    snprintf(found.name, sizeof found.name, "%.15s", iso_device_text(device).text);
    iso_copy_sized(info, found.size, &found, sizeof found);
    return ISO_OK;
}
