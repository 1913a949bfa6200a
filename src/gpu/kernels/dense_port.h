/* What the dense kernels ask of their GPU, beyond port.h. They are built for NVIDIA's cards and for
 * the stand-in.
 *
 *   DENSE_KERNEL    as KERNEL, but one block may take the threads of all the resident ones
 *   launch_shared   the shared memory that the launch asked for, from this byte on; aligned to 32
 *   opaque          an int or a global pointer, which the compiler does not work out again
 *   same_in_warp    a value that all lanes have; the compiler then knows that they branch alike
 *   any_in_warp     by a whole warp; true at least where the lane's own value is
 *   all_in_warp     by a whole warp; the same in all lanes, and false if any lane's value is
 *   may_have_nan    not 0 if two pairs of 16-bit floats, fresh from half_pack, have a NaN
 *   greater_halves  the maximum of each half of two pairs, passing over NaN */
#pragma once

#include "gpu/kernels/port.h"
#include "math/half.h"

#if defined(__CUDACC__)
#define DENSE_KERNEL(name, Args, resident)                                                         \
    extern "C" __global__ __launch_bounds__(GPU_THREADS *(resident), 1) void name(                 \
        const __grid_constant__ Args args)

DEVICE char *launch_shared(uint32_t byte)
{
    extern __shared__ __align__(32) char launch_bytes[];
    byte += (uint32_t)__cvta_generic_to_shared(launch_bytes);
    asm("" : "+r"(byte));
    return (char *)__cvta_shared_to_generic(byte);
}

DEVICE char *opaque(char *pointer)
{
    asm("" : "+l"(pointer));
    return in_global(pointer);
}

DEVICE int opaque(int value)
{
    asm("" : "+r"(value));
    return value;
}

DEVICE uint32_t same_in_warp(uint32_t value) { return __shfl_sync(~0U, value, 0); }
DEVICE bool any_in_warp(bool value) { return __any_sync(~0U, value); }
DEVICE bool all_in_warp(bool value) { return __all_sync(~0U, value); }

/* The card's NaN is 0x7fff in both formats. */
DEVICE uint32_t may_have_nan(uint32_t a, uint32_t b)
{
    asm("set.nan.u32.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

DEVICE uint32_t greater_halves(iso_dtype dtype, uint32_t a, uint32_t b)
{
    if (dtype == ISO_F16)
        asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    else
        asm("max.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
#else
#define DENSE_KERNEL KERNEL

DEVICE char *launch_shared(uint32_t byte) { return standin_shared() + byte; }
template <class T> DEVICE T opaque(T value) { return value; }
DEVICE uint32_t same_in_warp(uint32_t value) { return value; }
DEVICE bool any_in_warp(bool value) { return value; }
DEVICE bool all_in_warp(bool /*value*/) { return false; }
DEVICE uint32_t may_have_nan(uint32_t /*a*/, uint32_t /*b*/) { return 1; }

DEVICE uint32_t greater_halves(iso_dtype dtype, uint32_t a, uint32_t b)
{
    return half_pack_canonical(dtype, v_at_least(half_first(dtype, a), half_first(dtype, b)),
                               v_at_least(half_second(dtype, a), half_second(dtype, b)));
}
#endif
