/* What a kernel may ask of its GPU, for NVIDIA and AMD. A warp is 32 lanes on
 * both, so an AMD wave of 64 holds two. Every block has GPU_THREADS threads, and
 * every kernel takes one struct.
 *
 *   KERNEL(name, Args, resident)  `resident` blocks should fit a multiprocessor
 *   DEVICE, MEMBER                for a function, and for one within a struct
 *   SHARED_POOL(T, name, count)   up to 99 KiB on NVIDIA, as .shared_bytes says; 64 on AMD
 *   FETCH_AHEAD(stages)           that many, or 1 where a fetch waits for its data anyway
 *   warp_number                   within the block; by a whole warp
 *   kept                          by a whole warp; the number, which no loop works out anew
 *   kept_shared                   the same, for a warp's one pointer to shared memory
 *   shuffle_xor                   by a whole warp; mask < 32
 *   warp_barrier                  by a whole warp; orders its use of shared memory
 *   atomic_*                      relaxed, across the device
 *   fence                         orders memory across the device; slow, so only for locks
 *   fence_acquire                 only keeps later accesses after earlier atomic reads; quicker
 *   fetch<BYTES>                  4, 8 or 16 from global to shared memory, done by fetch_wait
 *   fetch<16, true>               the same through the L1 cache, for data that many threads read
 *   fetch_if<BYTES>               the same, with no branch around it
 *   fetch_ahead_if<BYTES>         the same, and the 256 bytes around it go to the L2 cache
 *   fetch_group, fetch_wait_but   ends a group of them; waits for all but the latest groups
 *   load_global, store_global     any aligned struct of up to 16 bytes, in one access
 *   in_global                     the same pointer, known to be to global memory
 *   prefetch                      128 bytes into the L2 cache, if the GPU can
 *   store_quad                    16 aligned bytes that will not be used again soon
 *   either                        ?: between two elements of an array that is in registers */
#pragma once

#include "gpu/geometry.h"
#include "runtime/dtype.h"

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

/* For long bodies, which are slow to build: unrolled only where the gain has been measured. */
#if defined(__CUDACC__)
#define UNROLL_LONG UNROLL
#else
#define UNROLL_LONG NO_UNROLL
#endif

/* Likewise for the length of a batch that has to be unrolled. */
#if defined(__HIP__)
#define BATCH_LONG(count) 2
#else
#define BATCH_LONG(count) (count)
#endif

typedef struct __attribute__((aligned(16))) quad {
    float v[4];
} quad;

/* As std::conditional: the AMD kernels are built without a C++ library. */
template <bool FIRST, class A, class B> struct choice {
    using type = A;
};
template <class A, class B> struct choice<false, A, B> {
    using type = B;
};

template <size_t BYTES>
using unsigned_of =
    typename choice<BYTES <= 2, typename choice<BYTES == 1, uint8_t, uint16_t>::type,
                    typename choice<BYTES == 4, uint32_t, uint64_t>::type>::type;

#if defined(__CUDACC__)
#include "gpu/kernels/port_cuda.h"
#elif defined(__HIP__)
#include "gpu/kernels/port_amd.h"
#else
#include GPU_PORT /* the tests run the kernels on the host */
#endif

#define ISO_MATH DEVICE
#include "lanes/scalar.h"

#include "lanes/by_type.h"
