/* What hip.c takes from HIP beyond driver.h. tests/rocm holds both to HIP's own headers. */
#pragma once

#include "gpu/driver.h"

#include <stdalign.h>

enum { HIP_L2_BYTES = 19, HIP_MAX_GRID_X = 29, HIP_PROCESSORS = 63, HIP_COPY_BY_ADDRESS = 4 };

/* hipDeviceProp_t as of ROCm 6, with the one field that is read. */
typedef struct hip_properties {
    alignas(8) char before[1160];
    char architecture[256];
    char after[56];
} hip_properties;

/* X(field, name, result, parameters). hipInit's answer to a missing card varies between
 * versions; the count's does not. */
#define HIP_CALLS(X)                                                                               \
    X(version, hipRuntimeGetVersion, int, (int *version))                                          \
    X(count, hipGetDeviceCount, int, (int *count))                                                 \
    X(get_device, hipGetDevice, int, (int *index))                                                 \
    X(set_device, hipSetDevice, int, (int index))                                                  \
    X(get_properties, hipGetDevicePropertiesR0600, int, (hip_properties * result, int index))      \
    X(copy, hipMemcpyAsync, int,                                                                   \
      (void *to, const void *from, size_t bytes, unsigned kind, void *stream))                     \
    X(take_error, hipGetLastError, int, (void))                                                    \
    X(error_string, hipGetErrorString, const char *, (int code))
