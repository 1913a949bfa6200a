/* In place of the GPU images. The stand-in reads only the start of one. */
#include "../../src/gpu/images.h"

#include "../../src/gpu/arguments.h"

const gpu_image iso_gpu_images[] = {
#define X(module, kernel) {ISO_HIP, "gfx942", #module, "\177ELF\2\1\1\100"},
    GPU_KERNELS(X)
#undef X
        {ISO_CPU, NULL, NULL, NULL},
};
