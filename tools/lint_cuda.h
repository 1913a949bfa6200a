/* What nvcc declares by itself, so that clang-tidy can read the kernels that are only for NVIDIA.
 * clang 14 cannot read the toolkit's own headers. Nothing here is ever defined. */
#pragma once

#define __CUDACC__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ 900
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)

#include <__clang_cuda_builtin_vars.h>

struct float2 {
    float x, y;
};
struct float4 {
    float x, y, z, w;
};
struct uint2 {
    unsigned x, y;
};
struct uint4 {
    unsigned x, y, z, w;
};

#pragma clang force_cuda_host_device begin
float2 make_float2(float x, float y);
float4 make_float4(float x, float y, float z, float w);
template <class A, class B> auto min(A a, B b) -> decltype(a + b);
template <class A, class B> auto max(A a, B b) -> decltype(a + b);
template <class T> T atomicAdd(T *to, decltype(+T()) value);
template <class T> T atomicExch(T *to, decltype(+T()) value);
template <class T> T __ldcg(const T *from);
template <class T> void __stcg(T *to, T value);
template <class T> void __stcs(T *to, T value);
template <class T> T __shfl_sync(unsigned lanes, T value, int lane);
template <class T> T __shfl_xor_sync(unsigned lanes, T value, unsigned mask);
template <class T> T __reduce_min_sync(unsigned lanes, T value);
template <class T> T __reduce_max_sync(unsigned lanes, T value);
bool __all_sync(unsigned lanes, bool value);
bool __any_sync(unsigned lanes, bool value);
unsigned __ballot_sync(unsigned lanes, bool value);
unsigned __activemask();
uint4 __clusterIdx();
unsigned __clusterSizeInBlocks();
unsigned __clusterRelativeBlockRank();
void __syncwarp();
void __threadfence();
void __nanosleep(unsigned nanoseconds);
bool __isGlobal(const void *pointer);
unsigned long __cvta_generic_to_shared(const void *pointer);
void *__cvta_shared_to_generic(unsigned long address);
int __ffs(int bits);
int __ffsll(long long bits);
unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift);
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift);
unsigned __vmins2(unsigned a, unsigned b);
float __fsqrt_rn(float a);
double __dsqrt_rn(double a);
#pragma clang force_cuda_host_device end

__device__ float fmaf(float a, float b, float c);
__device__ double fma(double a, double b, double c);
