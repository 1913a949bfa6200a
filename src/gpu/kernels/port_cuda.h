/* port.h for nvcc, sm_80 and later. */
#pragma once

#define DEVICE static __device__ __forceinline__
#define MEMBER __device__ __forceinline__
#define ISO_TABLE static __device__ __align__(16) const
#define ISO_TERMS [[maybe_unused]] static __constant__ /* one instruction loads a double */
#define ISO_MATH_COLD [[maybe_unused]] static __device__ __noinline__
#define SHARED __shared__
#define SHARED_POOL(T, name, count)                                                                \
    extern __shared__ __align__(16) char shared_pool[];                                            \
    T *const name = (T *)shared_pool
#define FETCH_AHEAD(stages) (stages)
#define KERNEL(name, Args, resident)                                                               \
    extern "C" __global__ __launch_bounds__(GPU_THREADS, resident) void name(                      \
        const __grid_constant__ Args args)

__constant__ uint32_t opaque_one = 1;

DEVICE uint32_t thread_id() { return threadIdx.x; }
DEVICE uint32_t block_id() { return blockIdx.x; }
DEVICE void barrier() { __syncthreads(); }
DEVICE void warp_barrier() { __syncwarp(); }
DEVICE void nap() { __nanosleep(40); }
DEVICE int count_trailing_zeros(uint32_t bits) { return __ffs((int)bits) - 1; }
DEVICE int count_trailing_zeros64(uint64_t bits) { return __ffsll((long long)bits) - 1; }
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

DEVICE uint64_t atomic_exchange(uint64_t *to, uint64_t value)
{
    return atomicExch((unsigned long long *)to, value);
}

DEVICE void fence() { __threadfence(); }

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
DEVICE void fence_acquire() { asm volatile("fence.acquire.gpu;" : : : "memory"); }
#else
DEVICE void fence_acquire() { asm volatile("fence.acq_rel.gpu;" : : : "memory"); }
#endif

template <int BYTES, bool CACHED = false> DEVICE void fetch(void *to, const void *from)
{
    const auto shared = (uint32_t)__cvta_generic_to_shared(to);
    if (BYTES == 16 && !CACHED)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"(shared), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;"
                     :
                     : "r"(shared), "l"(from), "n"(BYTES)
                     : "memory");
}

/* Under an `if`, nvcc works out both addresses anew for each fetch. */
template <int BYTES> DEVICE void fetch_if(bool wanted, void *to, const void *from)
{
    const auto shared = (uint32_t)__cvta_generic_to_shared(to);
    if (BYTES == 16)
        asm volatile(
            "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }"
            :
            : "r"(shared), "l"(from), "r"((uint32_t)wanted)
            : "memory");
    else
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global.L2::128B "
                     "[%0], [%1], %3; }"
                     :
                     : "r"(shared), "l"(from), "r"((uint32_t)wanted), "n"(BYTES)
                     : "memory");
}

template <int BYTES> DEVICE void fetch_ahead_if(bool wanted, void *to, const void *from)
{
#define FETCH(cache)                                                                               \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async." cache                        \
                 ".shared.global.L2::256B [%0], [%1], %3; }"                                       \
                 :                                                                                 \
                 : "r"((uint32_t)__cvta_generic_to_shared(to)), "l"(from), "r"((uint32_t)wanted),  \
                   "n"(BYTES)                                                                      \
                 : "memory")
    if (BYTES == 16)
        FETCH("cg");
    else
        FETCH("ca");
#undef FETCH
}

/* After a shuffle, nvcc knows that a warp's lanes agree. Nor does it repeat a shuffle. */
DEVICE uint32_t warp_number() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }
template <class T> DEVICE T kept(T value) { return __shfl_xor_sync(~0U, value, 0); }

template <class T> DEVICE T *kept_shared(T *pointer)
{
    return (T *)__cvta_shared_to_generic(
        __shfl_sync(~0U, (uint32_t)__cvta_generic_to_shared(pointer), 0));
}

template <size_t BYTES>
using word_of = typename choice<BYTES == 16, uint4, unsigned_of<BYTES>>::type;

template <class T> DEVICE T load_global(const T *from)
{
    const auto word = __ldcg((const word_of<sizeof(T)> *)from);
    T value;
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
}

template <class T> DEVICE void store_global(T *to, T value)
{
    word_of<sizeof(T)> word;
    __builtin_memcpy(&word, &value, sizeof value);
    __stcg((decltype(word) *)to, word);
}

DEVICE char *in_global(char *pointer)
{
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

DEVICE void prefetch(const void *from) { asm volatile("prefetch.global.L2 [%0];" : : "l"(from)); }
DEVICE void fetch_group() { asm volatile("cp.async.commit_group;"); }
template <int GROUPS> DEVICE void fetch_wait_but()
{
    asm volatile("cp.async.wait_group %0;" : : "n"(GROUPS) : "memory");
}
DEVICE void fetch_wait() { asm volatile("cp.async.wait_all;" : : : "memory"); }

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

/* In C, with two constants, this becomes two instructions. */
DEVICE uint32_t v_and_or(uint32_t a, uint32_t mask, uint32_t more)
{
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(a) : "r"(mask), "r"(more));
    return a;
}

#define LANES_ADD_APART

/* A sum that joins no other. An add of three runs on the unit that shifts, and a multiply does not.
 */
DEVICE uint32_t v_add_apart(uint32_t a, uint32_t b) { return a * opaque_one + b; }

#define LANES_F16
#define LANES_BF16

DEVICE uint32_t v_pack_f16(float first, float second)
{
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

DEVICE uint32_t v_pack_bf16(float first, float second)
{
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

DEVICE float v_first_f16(uint32_t pair)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)pair));
    return value;
}

#if __CUDA_ARCH__ == 900
#define PORT_MATRIX_FMA64

/* A warp's 16 by 8 sums take four steps of k. On sm_90, these are fmas in ascending order; no
 * document promises that, so other chips go without until they are tested. Lane 4 g + t has columns
 * 2 t and 2 t + 1 of rows g and g + 8, and passes those rows of a and column g of b at step t. */
DEVICE void matrix_fma64(double *upper, double *lower, double a_upper, double a_lower, double b)
{
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"(a_upper), "d"(a_lower), "d"(b));
}
#endif

#define either(first, a, b) ((first) ? (a) : (b))
DEVICE bool v_any_f32(bool mask) { return __any_sync(__activemask(), mask); }
DEVICE float v_sqrt_f32(float a) { return __fsqrt_rn(a); }
DEVICE double v_sqrt_f64(double a) { return __dsqrt_rn(a); }

/* One Newton step from the hardware's estimate rounds correctly in this range. */
DEVICE float v_sqrt_normal_f32(float a)
{
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
    const float root = a * inverse;
    return fmaf(fmaf(-root, root, a), 0.5F * inverse, root);
}

/* Likewise, after a step of the third order. Unlike __dsqrt_rn, it has no branch. */
DEVICE double v_sqrt_normal_f64(double a)
{
    double rough;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(a));
    const double error = fma(-a, rough * rough, 1.0);
    const double inverse = fma(fma(error, 0.375, 0.5), rough * error, rough);
    const double root = a * inverse;
    return fma(fma(-root, root, a), 0.5 * inverse, root);
}

#define LANES_ESTIMATES
#define LANES_EXP2_ESTIMATE

/* math/estimate.h says what these promise. */
DEVICE float v_reciprocal_estimate_f32(float a)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}

/* The steps of nvcc's own 1 / a, without its branch for the ends of the range. */
DEVICE float v_reciprocal_normal(float a)
{
    const float rough = v_reciprocal_estimate_f32(a);
    return fmaf(rough, fmaf(-a, rough, 1), rough);
}

DEVICE float v_rsqrt_estimate_f32(float a)
{
    asm("rsqrt.approx.f32 %0, %0;" : "+f"(a));
    return a;
}

DEVICE double v_rough_reciprocal(double a)
{
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(a));
    return a;
}

DEVICE double v_rough_rsqrt(double a)
{
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(a));
    return a;
}

/* Within 2 ulp. It is quicker if the result is known to be normal. */
DEVICE float v_exp2_estimate(float a, bool normal)
{
    if (normal)
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
    else
        asm("ex2.approx.f32 %0, %0;" : "+f"(a));
    return a;
}
