/* Prints what this machine's devices run, as a CMake list such as "avx2;sm_90". It asks the
 * drivers through the library's own code, so it sees the cards that the library will. */
#include "cpu/isa_support.h"
#include "gpu/driver.h"

#include <stdio.h>

static const char *best_isa(void)
{
#ifdef __x86_64__
    return RUNS_avx512 ? "avx512" : RUNS_avx2 ? "avx2" : "generic";
#else
    return "neon";
#endif
}

static void print_cards(const gpu_driver *driver)
{
    int count = 0;
    if (!driver || driver->count(&count))
        return;
    for (int index = 0; index < count; index++) {
        int handle = 0;
        char target[GPU_TARGET_BYTES];
        if (!driver->device_get(&handle, index) && !driver->target(handle, target))
            printf(";%s", target);
    }
}

int main(void)
{
    char why[ISO_MESSAGE_BYTES];
    printf("\ntargets: %s", best_isa());
    print_cards(iso_cuda_driver(why));
    print_cards(iso_hip_driver(why));
    putchar('\n');
    return 0;
}
