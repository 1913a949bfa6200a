/* The structs and constants of the calls that only NVIDIA's driver has. */
#pragma once

#include <stdint.h>

/* Of CUfunction_attribute */
enum { CUDA_PTX_TARGET = 5, CUDA_MOST_DYNAMIC_SHARED = 8, CUDA_LARGE_CLUSTERS = 14 };

enum { CUDA_CLUSTER = 4, CUDA_START_EARLY = 6 }; /* of CUlaunchAttributeID */

enum { CUDA_FIRST_TO_CAPTURE_EARLY_STARTS = 12030 }; /* of the driver's versions */

/* CUlaunchAttribute */
typedef struct cuda_attribute {
    uint32_t id;
    _Alignas(8) uint32_t value[16];
} cuda_attribute;

/* CUlaunchConfig */
typedef struct cuda_launch {
    uint32_t grid[3], block[3], shared_bytes;
    void *stream;
    const cuda_attribute *attributes;
    uint32_t attribute_count;
} cuda_launch;

/* For cuTensorMapEncodeTiled. */
enum { CUDA_MAP_U16 = 1, CUDA_MAP_U32 = 2, CUDA_PROMOTE_256 = 3 };
