/* port.h for clang's AMDGPU target, from builtins alone: no ROCm is needed to build. */
#pragma once

#define DEVICE static inline __attribute__((device, always_inline))
#define MEMBER __attribute__((device, always_inline))
#define ISO_TABLE static __attribute__((device, aligned(16))) const
#define ISO_TERMS ISO_TABLE
#define ISO_MATH_COLD DEVICE /* a call may save registers in scratch memory */
#define SHARED __attribute__((shared))
#define FETCH_AHEAD(stages) 1

/* The body reads its argument where the driver put it. As a parameter, the struct would be copied
 * to each thread's scratch memory wherever the optimizer loses track of its uses. */
#define KERNEL(name, Args, resident)                                                               \
    DEVICE void name##_body(const Args &args);                                                     \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(GPU_THREADS, GPU_THREADS))) void \
    name(Args)                                                                                     \
    {                                                                                              \
        name##_body(*(const Args *)__builtin_amdgcn_kernarg_segment_ptr());                        \
    }                                                                                              \
    DEVICE void name##_body(const Args &args)

DEVICE uint32_t thread_id() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE uint32_t block_id() { return __builtin_amdgcn_workgroup_id_x(); }

DEVICE void barrier() /* s_barrier alone orders no memory */
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE void warp_barrier()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

DEVICE void nap() { __builtin_amdgcn_s_sleep(1); }

DEVICE float shuffle_xor(float value, uint32_t mask)
{
    const uint32_t lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
    const int bits =
        __builtin_amdgcn_ds_bpermute((lane ^ mask) * 4, __builtin_bit_cast(int, value));
    return __builtin_bit_cast(float, bits);
}

DEVICE uint64_t atomic_read(const uint64_t *from)
{
    return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE void atomic_write(uint64_t *to, uint64_t value)
{
    __hip_atomic_store(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE uint64_t atomic_add(uint64_t *to, uint64_t value)
{
    return __hip_atomic_fetch_add(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE uint64_t atomic_exchange(uint64_t *to, uint64_t value)
{
    return __hip_atomic_exchange(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE void fence() { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent"); }
DEVICE void fence_acquire() { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"); }

#include "gpu/kernels/port_plain.h"
