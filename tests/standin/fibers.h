/* Runs a kernel's host build: a fiber for each GPU thread, several blocks at once. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STANDIN_API __attribute__((visibility("default")))

/* More blocks run at once than a test machine has cores, so they get interrupted. */
enum { STANDIN_THREADS = 256, STANDIN_RESIDENT = 3 };

typedef struct standin_kernel {
    void (*run)(const void *args);
    size_t args_bytes;
} standin_kernel;

typedef struct standin_shape {
    uint32_t blocks, threads, shared_bytes, wave;
} standin_shape;

/* While a thread naps, those of its `wave` get no further than their next barrier or shuffle. So a
 * kernel that spins on its own wave hangs, as it would on an AMD card. */
void standin_launch(const standin_kernel *kernel, standin_shape shape, const void *args);

/* For the kernels. */
uint32_t thread_id(void);
uint32_t block_id(void);
void barrier(void);
void nap(void);
char *standin_shared(void);
float shuffle_xor(float value, uint32_t mask);

#ifdef __cplusplus
}
#endif
