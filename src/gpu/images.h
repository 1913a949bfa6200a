/* The compiled kernels that the library carries. The build writes the list. */
#pragma once

#include <isobit/runtime.h>

typedef struct gpu_image {
    iso_device_kind kind;
    const char *target; /* "fatbin" for CUDA, whose driver chooses within the image */
    const char *module; /* NULL ends the list */
    const void *data;
} gpu_image;

extern const gpu_image iso_gpu_images[];
