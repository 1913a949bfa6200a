/* port.h for nvcc, sm_80 and later. */
#pragma once

#define DEVICE static __device__ __forceinline__
#define ISO_TABLE static __device__ const
#define SHARED __shared__
#define KERNEL(name, Args, resident)                                                               \
    extern "C" __global__ __launch_bounds__(GPU_THREADS, resident) void name(                      \
        const __grid_constant__ Args args)

DEVICE uint32_t thread_id() { return threadIdx.x; }
DEVICE uint32_t block_id() { return blockIdx.x; }
DEVICE void barrier() { __syncthreads(); }
DEVICE void nap() { __nanosleep(40); }
DEVICE int count_trailing_zeros(uint32_t bits) { return __ffs((int)bits) - 1; }
DEVICE float shuffle_xor(float value, uint32_t mask) { return __shfl_xor_sync(~0U, value, mask); }

DEVICE uint64_t atomic_read(const uint64_t *from)
{
    uint64_t value;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(from));
    return value;
}

DEVICE void atomic_write(uint64_t *to, uint64_t value)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(to), "l"(value));
}

DEVICE uint64_t atomic_add(uint64_t *to, uint64_t value)
{
    return atomicAdd((unsigned long long *)to, value);
}

DEVICE void fetch(float *to, const float *from)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                 :
                 : "r"((uint32_t)__cvta_generic_to_shared(to)), "l"(from)
                 : "memory");
}

DEVICE void fetch_quad(float *to, const float *from)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"((uint32_t)__cvta_generic_to_shared(to)), "l"(from)
                 : "memory");
}

DEVICE void prefetch(const float *from) { asm volatile("prefetch.global.L2 [%0];" : : "l"(from)); }
DEVICE void fetch_wait() { asm volatile("cp.async.wait_all;" : : : "memory"); }

DEVICE quad load_quad(const float *from)
{
    const float4 v = __ldcs((const float4 *)from);
    return {{v.x, v.y, v.z, v.w}};
}

DEVICE void store_one(float *to, float value) { __stcg(to, value); }

DEVICE void store_quad(float *to, quad q)
{
    __stcs((float4 *)to, make_float4(q.v[0], q.v[1], q.v[2], q.v[3]));
}

/* In C, this becomes a 64-bit multiply with a needless add. */
DEVICE uint64_t v_mul_wide(uint32_t a, uint32_t b)
{
    uint64_t product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
}

DEVICE bool v_any(bool mask) { return __any_sync(__activemask(), mask); }
DEVICE float v_sqrt(float a) { return __fsqrt_rn(a); }

/* One Newton step from the hardware's estimate rounds correctly in this range. */
DEVICE float v_sqrt_normal(float a)
{
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
    const float root = a * inverse;
    return fmaf(fmaf(-root, root, a), 0.5F * inverse, root);
}
