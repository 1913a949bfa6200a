/* sm_90's matrix products. A warp group takes one step of 16 in k, for 64 by N sums.
 *
 * Warp w of the group has rows 16 w to 16 w + 15. Each four of its sums are as mma_step's, for the
 * next eight columns. wgmma_begin comes before the first step, and after any other write to a
 * register that a step uses. */
#pragma once

#include "gpu/kernels/hopper.h"

/* An operand in shared memory, in swizzled boxes whose rows have `row_bytes`: 32, 64 or 128. Adding
 * n to the result moves it by 16 n bytes.
 *
 * If k lies along the rows, the next step starts 32 bytes on. If the operand is transposed, a row
 * has one value of k. Then the next step starts 16 rows on, and the side goes on in further boxes,
 * `box_bytes` apart. */
DEVICE uint64_t wgmma_operand(uint32_t address, uint32_t row_bytes, uint32_t box_bytes = 0)
{
    const uint32_t swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
    return (uint64_t)(swizzle << 30 | 8 * row_bytes / 16) << 32 | box_bytes / 16 << 16 |
           (address & 0x3ffff) / 16;
}

/* The same as adding, in one 32-bit instruction. */
DEVICE uint64_t wgmma_moved(uint64_t operand, uint32_t n)
{
    return (operand & 0xffffffff00000000U) | ((uint32_t)operand + n);
}

DEVICE void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
DEVICE void wgmma_group() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

template <int GROUPS> DEVICE void wgmma_wait_but()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(GROUPS) : "memory");
}

/* After a wait, this keeps the compiler from reading the sums any earlier. */
template <int COUNT> DEVICE void wgmma_done(float (&sums)[COUNT])
{
    UNROLL
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sums[i]) : : "memory");
}

/* An asm statement has to name each register. */
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32                                                                                   \
    NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23"                                            \
             ", %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_48                                                                                   \
    NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"                                            \
             ", %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64                                                                                   \
    NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55"                                            \
             ", %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_80                                                                                   \
    NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71"                                            \
             ", %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_96                                                                                   \
    NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87"                                            \
             ", %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_128                                                                                  \
    NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103"                                        \
             ", %104, %105, %106, %107, %108, %109, %110, %111"                                    \
             ", %112, %113, %114, %115, %116, %117, %118, %119"                                    \
             ", %120, %121, %122, %123, %124, %125, %126, %127"

#define EIGHT(s)                                                                                   \
    "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3]), "+f"((s)[4]), "+f"((s)[5]),            \
        "+f"((s)[6]), "+f"((s)[7])
#define SUMS_8(s) EIGHT(s)
#define SUMS_16(s) EIGHT(s), EIGHT((s) + 8)
#define SUMS_32(s) SUMS_16(s), SUMS_16((s) + 16)
#define SUMS_48(s) SUMS_32(s), SUMS_16((s) + 32)
#define SUMS_64(s) SUMS_32(s), SUMS_32((s) + 32)
#define SUMS_80(s) SUMS_64(s), SUMS_16((s) + 64)
#define SUMS_96(s) SUMS_64(s), SUMS_32((s) + 64)
#define SUMS_128(s) SUMS_64(s), SUMS_64((s) + 64)

// clang-format off
#define WGMMA_AS(type, n, count, operands, ...)                                                    \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %" #count ", 0; "                                 \
                 "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type                   \
                 " {" NAMES_##count "}, " operands "; }"                                           \
                 : SUMS_##count(sums) : "r"((uint32_t)adds), __VA_ARGS__)

#define WGMMA(...)                                                                                 \
    if constexpr (DTYPE == ISO_F16) WGMMA_AS("f16", __VA_ARGS__); else WGMMA_AS("bf16", __VA_ARGS__)

/* wgmma_step<DTYPE, A_TRANSPOSED, B_TRANSPOSED>(sums, a, b, adds) takes two results of
 * wgmma_operand. wgmma_step<DTYPE, B_TRANSPOSED> takes a in registers, as mma_step does. Unless
 * `adds`, the sums start from +0. The arguments i1 to i6 are the numbers after `count`. */
#define DEFINE_WGMMA(n, count, i1, i2, i3, i4, i5, i6)                                         \
    template <iso_dtype DTYPE, bool A_TRANSPOSED, bool B_TRANSPOSED>                               \
    DEVICE void wgmma_step(float (&sums)[count], uint64_t a, uint64_t b, bool adds)                \
    {                                                                                              \
        WGMMA(n, count, "%" #i1 ", %" #i2 ", p, 1, 1, %" #i3 ", %" #i4,                            \
              "l"(a), "l"(b), "n"((int)A_TRANSPOSED), "n"((int)B_TRANSPOSED));                     \
    }                                                                                              \
    template <iso_dtype DTYPE, bool B_TRANSPOSED>                                                  \
    DEVICE void wgmma_step(float (&sums)[count], const uint32_t *a, uint64_t b, bool adds)         \
    {                                                                                              \
        WGMMA(n, count, "{%" #i1 ", %" #i2 ", %" #i3 ", %" #i4 "}, %" #i5 ", p, 1, 1, %" #i6,      \
              "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"((int)B_TRANSPOSED));         \
    }
// clang-format on

DEFINE_WGMMA(16, 8, 9, 10, 11, 12, 13, 14)
DEFINE_WGMMA(32, 16, 17, 18, 19, 20, 21, 22)
DEFINE_WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
DEFINE_WGMMA(96, 48, 49, 50, 51, 52, 53, 54)
DEFINE_WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
DEFINE_WGMMA(160, 80, 81, 82, 83, 84, 85, 86)
DEFINE_WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
DEFINE_WGMMA(256, 128, 129, 130, 131, 132, 133, 134)
