/* src/gpu/kernels/port.h for the host, where each GPU thread is a fiber. */
#pragma once

#include "fibers.h"

#define DEVICE static inline
/* All kernels are linked together here, and two files may give one name to different structs. So
 * files must share no member function. clang inlines them all. gcc gets -fwhole-program, which
 * keeps all but the kernels to their own file. */
#ifdef __clang__
#define MEMBER inline __attribute__((always_inline))
#define KERNEL_API STANDIN_API
#else
#define MEMBER
#define KERNEL_API STANDIN_API __attribute__((externally_visible))
#endif
#define ISO_TABLE static const __attribute__((aligned(16)))
#define ISO_TERMS static const
#define ISO_MATH_COLD static inline
#define SHARED static thread_local /* one system thread runs one block at a time */
#define FETCH_AHEAD(stages) (stages)
#define KERNEL(name, Args, resident)                                                               \
    static void name(const Args &args);                                                            \
    extern "C" KERNEL_API const standin_kernel standin_##name = {                                  \
        [](const void *args) { name(*(const Args *)args); }, sizeof(Args)};                        \
    static void name(const Args &args)

DEVICE uint64_t atomic_read(const uint64_t *from)
{
    return __atomic_load_n(from, __ATOMIC_RELAXED);
}
// NOLINTBEGIN(readability-non-const-parameter): the builtins do write
DEVICE void atomic_write(uint64_t *to, uint64_t value)
{
    __atomic_store_n(to, value, __ATOMIC_RELAXED);
}

DEVICE uint64_t atomic_add(uint64_t *to, uint64_t value)
{
    return __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
}

DEVICE uint64_t atomic_exchange(uint64_t *to, uint64_t value)
{
    return __atomic_exchange_n(to, value, __ATOMIC_RELAXED);
}
// NOLINTEND(readability-non-const-parameter)

DEVICE void warp_barrier() { shuffle_xor(0, 0); }
DEVICE void fence() { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
DEVICE void fence_acquire() { __atomic_thread_fence(__ATOMIC_ACQUIRE); }

#include "gpu/kernels/port_plain.h"
