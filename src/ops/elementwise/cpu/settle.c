#define REAL_BITS 32
#include "ops/elementwise/cpu/settle.h"

void PER_ISA(iso_cpu_settle)(iso_function function, iso_dtype dtype, doubtful_step *step)
{
    for (int i = 0; i < MAP_VECTORS; i++) {
        vu32 y = rounded_word(dtype, step->estimates[i]);
        for (int second = 0; second <= iso_is_half(dtype); second++) {
            vmask doubt = in_doubt(dtype, step->estimates[i], second);
            if (v_any(doubt))
                y = settled_edge(function, dtype, step->words[i], y, second, &doubt);
            if (v_any(doubt))
                y = settled_word(function, dtype, step->words[i], y, second, doubt);
        }
        step->words[i] = y;
    }
}
