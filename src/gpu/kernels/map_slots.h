/* What the Map engine's two kernels share. A slot is 16 bytes of shared memory. */
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/map_args.h"

DEVICE bytes16 both_halves(uint64_t word)
{
    return same_bits<bytes16>(pack<uint64_t, 2>{{word, word}});
}
