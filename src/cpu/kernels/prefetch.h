#pragma once

#include "cpu/simd/simd.h"

enum { LINE_VALUES = 16 }; /* in a cache line */

/* In integers, because it may lie past the end of the tensor. */
ISO_MATH const void *address_ahead(const float *from, int64_t ahead)
{
    return (const void *)((uintptr_t)from + (uintptr_t)ahead * sizeof(float));
}

/* Asks for `count` values that lie `ahead` values on, into the second-level cache. */
ISO_MATH void prefetch(const float *from, int64_t ahead, int count)
{
    UNROLL
    for (int i = 0; i < count; i += LINE_VALUES)
        __builtin_prefetch(address_ahead(from, ahead + i), 0, 2);
}
