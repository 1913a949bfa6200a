/* The functions of list.h as formulas of the Map engine. The includer defines REAL_BITS, and DTYPE
 * as F16, BF16, F32 or F64. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/elementwise/apply.h"

#define DEFINE_RUN(name, inputs)                                                                   \
    static void name##_run(map_run *run, const void *parameters)                                   \
    {                                                                                              \
        const iso_elementwise_plan plan = *(const iso_elementwise_plan *)parameters;               \
        map_run r = *run;                                                                          \
        for (; r.steps; r.steps--) {                                                               \
            vf32 x[inputs][MAP_VECTORS];                                                           \
            UNROLL                                                                                 \
            for (int k = 0; k < (inputs); k++)                                                     \
                map_load(&r, k, x[k]);                                                             \
            UNROLL                                                                                 \
            for (int i = 0; i < MAP_VECTORS; i++) {                                                \
                vreal words[inputs];                                                               \
                UNROLL                                                                             \
                for (int k = 0; k < (inputs); k++)                                                 \
                    words[k] = (vreal)x[k][i];                                                     \
                x[0][i] = (vf32)name##_words(ISA_PASTE(ISO, DTYPE), words, &plan);                 \
            }                                                                                      \
            writer_put(&r.y, x[0], MAP_VECTORS);                                                   \
        }                                                                                          \
        run->y = r.y;                                                                              \
    }

#define RUN_ROW(name, inputs) name##_run,

ISO_ELEMENTWISE(DEFINE_RUN)

map_formula *const PER_ISA(ISA_PASTE(iso_cpu_functions, DTYPE))[] = {ISO_ELEMENTWISE(RUN_ROW)};
