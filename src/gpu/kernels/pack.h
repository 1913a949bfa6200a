/* Values as plain bits, and in groups that move in one access. */
#pragma once

#include "gpu/kernels/port.h"

template <class T, int COUNT> struct alignas(sizeof(T) * COUNT) pack {
    T v[COUNT];
};

/* Takes out the first value, and appends another. A loop that is not unrolled walks a pack this
 * way, since an index would move the pack from registers to memory. */
template <class T, int COUNT> DEVICE T shift_in(pack<T, COUNT> &values, T last)
{
    const T first = values.v[0];
    UNROLL
    for (int i = 1; i < COUNT; i++)
        values.v[i - 1] = values.v[i];
    values.v[COUNT - 1] = last;
    return first;
}

template <class To, class From> DEVICE To same_bits(From from)
{
    To to;
    static_assert(sizeof to == sizeof from, "a cast of bits keeps the size");
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
