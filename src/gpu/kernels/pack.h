/* Values as plain bits, and in groups that move in one access. */
#pragma once

#include "gpu/kernels/port.h"

template <class T, int COUNT> struct alignas(sizeof(T) * COUNT) pack {
    T v[COUNT];
};

template <class To, class From> DEVICE To same_bits(From from)
{
    To to;
    static_assert(sizeof to == sizeof from, "a cast of bits keeps the size");
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
