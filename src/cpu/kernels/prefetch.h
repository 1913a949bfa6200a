#pragma once

#include "lanes/simd.h"

/* In integers, because it may lie past the end of the tensor. */
ISO_MATH const void *address_ahead(const void *from, int64_t bytes)
{
    return (const void *)((uintptr_t)from + (uintptr_t)bytes);
}

/* Asks for `count` bytes that lie `ahead` bytes on, into the second-level cache. */
ISO_MATH void prefetch_bytes(const void *from, int64_t ahead, int count)
{
    UNROLL
    for (int i = 0; i < count; i += 64)
        __builtin_prefetch(address_ahead(from, ahead + i), 0, 2);
}

/* The same in elements. */
#define prefetch(from, ahead, count)                                                               \
    prefetch_bytes(from, (ahead) * (int64_t)sizeof *(from), (count) * (int)sizeof *(from))
