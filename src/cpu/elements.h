/* Copies elements between two strided runs. */
#pragma once

#include <stdint.h>
#include <string.h>

/* With _FORTIFY_SOURCE=3, as on Ubuntu, a plain memcpy would be a call for each element. */
static inline __attribute__((always_inline)) void copy_each(char *restrict y, int64_t y_stride,
                                                            const char *restrict x,
                                                            int64_t x_stride, int64_t count,
                                                            int64_t size)
{
    if (y_stride == 1 && x_stride == -1) { /* on its own, this loop is vectorized */
        for (int64_t i = 0; i < count; i++)
            __builtin_memcpy(y + i * size, x - i * size, (size_t)size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        __builtin_memcpy(y + i * y_stride * size, x + i * x_stride * size, (size_t)size);
}

/* Strides count elements of `size` bytes. A constant size makes each memcpy one move. */
static inline void copy_elements(void *y, int64_t y_stride, const void *x, int64_t x_stride,
                                 int64_t count, int64_t size)
{
    if (y_stride == 1 && x_stride == 1)
        memcpy(y, x, (size_t)(count * size));
    else if (size == 1)
        copy_each(y, y_stride, x, x_stride, count, 1);
    else if (size == 2)
        copy_each(y, y_stride, x, x_stride, count, 2);
    else if (size == 4)
        copy_each(y, y_stride, x, x_stride, count, 4);
    else if (size == 8)
        copy_each(y, y_stride, x, x_stride, count, 8);
    else
        copy_each(y, y_stride, x, x_stride, count, size);
}
