#include "gpu/kernels/locate.h"

template <class Word> DEVICE void copy_element(const iso_layout &layout, offsets at, int words)
{
    for (int i = 0; i < words; i++)
        ((Word *)layout.y)[at.y * words + i] = ((const Word *)layout.x)[at.x * words + i];
}

/* Wide elements move as 32-bit words, the least that a complex one is aligned to. */
KERNEL(copy_strided, gpu_copy_args, 1)
{
    const iso_layout &layout = args.plan.layout;
    const uint32_t bytes = args.plan.element_bytes;
    for (int64_t i = (int64_t)block_id() * GPU_THREADS + thread_id(); i < layout.count;
         i += (int64_t)args.blocks * GPU_THREADS) {
        const offsets at = locate(layout, i);
        if (bytes == 1)
            copy_element<uint8_t>(layout, at, 1);
        else if (bytes == 2)
            copy_element<uint16_t>(layout, at, 1);
        else
            copy_element<uint32_t>(layout, at, (int)bytes / 4);
    }
}
