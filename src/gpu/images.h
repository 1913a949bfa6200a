/* The compiled kernels that the library carries. The build writes the list. */
#pragma once

#include <isobit/runtime.h>

typedef struct gpu_image {
    iso_device_kind kind;
    const char *target; /* a CUDA image has all its targets, and the driver chooses */
    const char *module; /* NULL ends the list */
    const void *data;
} gpu_image;

extern const gpu_image iso_gpu_images[];

/* What is in each CUDA image, beside PTX for sm_80 and later. */
typedef struct gpu_cuda_build {
    int nvcc_version; /* 13000 for 13.0, as the driver gives its own */
    int cubins[32];   /* 90 for sm_90, up to a 0 */
} gpu_cuda_build;

extern const gpu_cuda_build iso_cuda_build;
