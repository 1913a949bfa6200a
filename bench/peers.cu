/* NVIDIA's own libraries, and a bare fill and copy, as C functions for bench/nvidia.py.
 * All run on the default stream and return 0 or an error code. */
#include <cub/cub.cuh>
#include <curand.h>

static __global__ void fill_kernel(float4 *y)
{
    y[(size_t)blockIdx.x * blockDim.x + threadIdx.x] =
        make_float4((float)threadIdx.x, (float)blockIdx.x, 2, 3);
}

static __global__ void copy_kernel(float4 *y, const float4 *x)
{
    const size_t at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    y[at] = x[at];
}

/* In these two, 1024 divides the count. */
extern "C" int bare_fill(float4 *y, size_t count)
{
    fill_kernel<<<count / 1024, 256>>>(y);
    return cudaGetLastError();
}

extern "C" int bare_copy(float4 *y, const float4 *x, size_t count)
{
    copy_kernel<<<count / 1024, 256>>>(y, x);
    return cudaGetLastError();
}

extern "C" int cub_sum(float *y, const float *x, size_t count, void *scratch, size_t bytes)
{
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, (int)count);
}

extern "C" int curand_open(curandGenerator_t *generator, size_t type, size_t ordering)
{
    const int code = curandCreateGenerator(generator, (curandRngType_t)type);
    return code ? code : curandSetGeneratorOrdering(*generator, (curandOrdering_t)ordering);
}

extern "C" int curand_uniform_32(curandGenerator_t generator, float *y, size_t count)
{
    return curandGenerateUniform(generator, y, count);
}

extern "C" int curand_normal_32(curandGenerator_t generator, float *y, size_t count)
{
    return curandGenerateNormal(generator, y, count, 0, 1);
}

extern "C" int curand_uniform_64(curandGenerator_t generator, double *y, size_t count)
{
    return curandGenerateUniformDouble(generator, y, count);
}

extern "C" int curand_normal_64(curandGenerator_t generator, double *y, size_t count)
{
    return curandGenerateNormalDouble(generator, y, count, 0, 1);
}

extern "C" int curand_bits_32(curandGenerator_t generator, unsigned *y, size_t count)
{
    return curandGenerate(generator, y, count);
}
