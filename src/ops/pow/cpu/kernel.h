/* x^c as a formula of the Map engine. The includer defines REAL_BITS. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/pow/formula.h"

ISO_MATH void raise_run(iso_dtype dtype, map_run *run, const pow_exponent *exponent)
{
    const pow_exponent e = *exponent;
    map_run r = *run;
    for (; r.steps; r.steps--) {
        vf32 words[MAP_VECTORS];
        vreal values[MAP_VECTORS];
        map_load(&r, 0, words);
        UNROLL
        for (int i = 0; i < MAP_VECTORS; i++)
            values[i] = (vreal)words[i];
        pow_words(dtype, values, MAP_VECTORS, &e, pow_table);
        UNROLL
        for (int i = 0; i < MAP_VECTORS; i++)
            words[i] = (vf32)values[i];
        writer_put(&r.y, words, MAP_VECTORS);
    }
    run->y = r.y;
}

#define POW_FORMULA(dtype)                                                                         \
    void PER_ISA(iso_cpu_pow_##dtype)(map_run * run, const void *exponent)                         \
    {                                                                                              \
        raise_run(ISO_##dtype, run, exponent);                                                     \
    }
