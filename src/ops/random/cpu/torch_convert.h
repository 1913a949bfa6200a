/* Converts the words of torch's engines into values, a buffer at a time. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/random/cpu/kernels.h"

/* The most values in one call. Buffers have room for whole vectors. */
enum { TORCH_BUFFER = 512 };

/* Replaces each pair of inputs a[i] and b[i] by its values, as formulas/torch.h gives
 * them. */
void PER_ISA(iso_cpu_torch_convert)(const iso_distribution *d, char *a, char *b, int64_t count);

/* Writes such values as the dtype, `offset` elements into the layout's y and along its fastest
 * axis. It spoils them. */
void PER_ISA(iso_cpu_torch_store)(const iso_distribution *d, const iso_layout *layout,
                                  int64_t offset, char *values, int64_t count);

ISO_MATH int64_t torch_input_bytes(const iso_distribution *d)
{
    return TORCH_IS_WIDE(d->formula, d->dtype) ? 8 : 4;
}
