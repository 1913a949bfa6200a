/* A warp's tensor-core instructions, and more of NVIDIA's own, for *_mma.cu and *_sm90.cu.
 *
 * In a fragment, lane 4 g + t holds columns 2 t and 2 t + 1 of row g of each 8 by 8 matrix. */
#pragma once

#include "gpu/kernels/port.h"

/* As KERNEL, with the block size that the kernel's entry in its family's list gives. */
#define KERNEL_OF_THREADS(name, Args, threads, resident)                                           \
    extern "C" __global__ __launch_bounds__(threads, resident) void name(                          \
        const __grid_constant__ Args args)

/* It starts at a multiple of 1,024 bytes if the kernel has no other shared memory. */
extern __shared__ __align__(1024) char dynamic_shared[];

/* The functions here and in hopper.h take shared memory by these addresses. */
DEVICE uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

/* As fetch<16>, but only the first `bytes` are read, and the rest become zeros. */
DEVICE void fetch_padded(uint32_t to, const void *from, uint32_t bytes)
{
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                 :
                 : "r"(to), "l"(from), "r"(bytes)
                 : "memory");
}

/* Four matrices of 16-bit values. Lane 8 i + r passes the address of row r of matrix i. */
template <bool TRANSPOSED> DEVICE void load_matrices(uint32_t *to, uint32_t row)
{
#define LOAD(trans)                                                                                \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" trans ".shared.b16 {%0, %1, %2, %3}, [%4];"       \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                              \
                 : "r"(row)                                                                        \
                 : "memory")
    if (TRANSPOSED)
        LOAD(".trans");
    else
        LOAD("");
#undef LOAD
}

/* One step for 16 by 8 sums: those of row g, and then of row g + 8. a is four matrices: rows 0 to 7
 * and 8 to 15 for the first eight of k, and then for the rest. b is two, each with a column in
 * place of a row: the first eight of k, and the rest. */
template <iso_dtype DTYPE> DEVICE void mma_step(float *sums, const uint32_t *a, const uint32_t *b)
{
#define STEP(type)                                                                                 \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "           \
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                            \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if (DTYPE == ISO_F16)
        STEP("f16");
    else
        STEP("bf16");
#undef STEP
}
