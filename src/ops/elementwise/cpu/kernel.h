/* The functions of list.h as formulas of the Map engine. The includer defines REAL_BITS, and DTYPE
 * as F16, BF16, F32 or F64. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/elementwise/apply.h"
#include "ops/elementwise/cpu/settle.h"
#include "ops/elementwise/rounding.h"

#define OWN_DTYPE ISA_PASTE(ISO, DTYPE)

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
            UNROLL_LONG                                                                            \
            for (int i = 0; i < MAP_VECTORS; i++) {                                                \
                vreal words[inputs];                                                               \
                UNROLL                                                                             \
                for (int k = 0; k < (inputs); k++)                                                 \
                    words[k] = (vreal)x[k][i];                                                     \
                x[0][i] = (vf32)name##_words(OWN_DTYPE, words, &plan);                             \
            }                                                                                      \
            writer_put(&r.y, x[0], MAP_VECTORS);                                                   \
        }                                                                                          \
        run->y = r.y;                                                                              \
    }

#if REAL_BITS == 32
/* Settles the values of a step's words that are in doubt. */
ISO_MATH void settle_step(iso_function function, vf32 *words, const rounded_word *results)
{
    vmask any = results[0].doubts[0] | results[0].doubts[1];
    UNROLL
    for (int i = 1; i < MAP_VECTORS; i++)
        any |= results[i].doubts[0] | results[i].doubts[1];
    const bool in_doubt = v_rare(any);
    UNROLL
    for (int i = 0; i < MAP_VECTORS; i++) {
        vu32 bits = v_bits(results[i].word);
        UNROLL
        for (int half = 0; half < 1 + iso_is_half(OWN_DTYPE); half++)
            if (in_doubt && v_any(results[i].doubts[half]))
                bits = PER_ISA(iso_cpu_settled)(function, OWN_DTYPE, v_bits(words[i]), bits, half);
        words[i] = v_float(bits);
    }
}

#define ROUNDED_STEP(name, words)                                                                  \
    rounded_word results[MAP_VECTORS];                                                             \
    UNROLL_LONG                                                                                    \
    for (int i = 0; i < MAP_VECTORS; i++)                                                          \
        results[i] = name##_rounded(OWN_DTYPE, (words)[i]);                                        \
    settle_step(FUNCTION_##name, words, results)
#else
#define ROUNDED_STEP(name, words)                                                                  \
    UNROLL_LONG                                                                                    \
    for (int i = 0; i < MAP_VECTORS; i++)                                                          \
    (words)[i] = (vf32)v_canonical(name##_accurate((vf64)(words)[i]).high)
#endif

#define DEFINE_ROUNDED_RUN(name, inputs)                                                           \
    static void name##_run(map_run *run, const void *parameters)                                   \
    {                                                                                              \
        (void)parameters;                                                                          \
        map_run r = *run;                                                                          \
        for (; r.steps; r.steps--) {                                                               \
            vf32 words[MAP_VECTORS];                                                               \
            map_load(&r, 0, words);                                                                \
            ROUNDED_STEP(name, words);                                                             \
            writer_put(&r.y, words, MAP_VECTORS);                                                  \
        }                                                                                          \
        run->y = r.y;                                                                              \
    }

#define RUN_ROW(name, inputs) name##_run,

ISO_FORMULAS(DEFINE_RUN)
ISO_ROUNDED_FUNCTIONS(DEFINE_ROUNDED_RUN)

map_formula *const PER_ISA(ISA_PASTE(iso_cpu_functions, DTYPE))[] = {ISO_ELEMENTWISE(RUN_ROW)};
