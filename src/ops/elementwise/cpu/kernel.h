/* The functions of list.h as formulas of the Map engine. The includer defines REAL_BITS, and DTYPE
 * as F16, BF16, F32 or F64. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/elementwise/apply.h"
#include "ops/elementwise/rounding.h"

#define OWN_DTYPE ISA_PASTE(ISO, DTYPE)

/* Gives false, and writes nothing, unless the step takes power's short way. */
ISO_MATH bool put_near_powers(writer *to, const vf32 *x, const vf32 *y)
{
#if REAL_BITS == 32
    vf32 powers[MAP_VECTORS];
    if (near_powers(OWN_DTYPE, MAP_VECTORS, x, y, powers)) {
        writer_put(to, powers, MAP_VECTORS);
        return true;
    }
#endif
    (void)to, (void)x, (void)y;
    return false;
}

#define DEFINE_RUN(name, inputs)                                                                   \
    static void name##_run(map_run *run, const void *parameters)                                   \
    {                                                                                              \
        const iso_elementwise_plan plan = *(const iso_elementwise_plan *)parameters;               \
        const bool has_scalar = (inputs) > 1 && iso_is_half(OWN_DTYPE) && plan.is_scalar;          \
        const iso_dtype precision = has_scalar ? ISO_F32 : OWN_DTYPE;                              \
        map_run r = *run;                                                                          \
        for (; r.steps; r.steps--) {                                                               \
            vf32 x[inputs][MAP_VECTORS];                                                           \
            UNROLL                                                                                 \
            for (int k = 0; k < (inputs); k++)                                                     \
                map_load(&r, k, x[k]);                                                             \
            if (FUNCTION_##name == FUNCTION_power && !has_scalar &&                                \
                put_near_powers(&r.y, x[0], x[(inputs)-1]))                                        \
                continue;                                                                          \
            UNROLL_LONG                                                                            \
            for (int i = 0; i < MAP_VECTORS; i++) {                                                \
                vreal words[inputs];                                                               \
                UNROLL                                                                             \
                for (int k = 0; k < (inputs); k++)                                                 \
                    words[k] = (vreal)x[k][i];                                                     \
                x[0][i] =                                                                          \
                    (vf32)repack(OWN_DTYPE, name##_results(OWN_DTYPE, precision, words, &plan));   \
            }                                                                                      \
            writer_put(&r.y, x[0], MAP_VECTORS);                                                   \
        }                                                                                          \
        run->y = r.y;                                                                              \
    }

#if REAL_BITS == 32
#include "ops/elementwise/cpu/settle.h"

ISO_MATH bool takes_quick_test(iso_function function, iso_dtype dtype)
{
    const bool gains =
        function == FUNCTION_rsqrt || function == FUNCTION_sin || function == FUNCTION_cos;
    return gains && dtype == ISO_F32 && LANES == 16;
}

ISO_MATH void round_step(iso_function function, vf32 *words, const word_estimates *estimates)
{
    if (takes_quick_test(function, OWN_DTYPE) && !may_be_in_doubt(estimates, MAP_VECTORS, false)) {
        UNROLL
        for (int i = 0; i < MAP_VECTORS; i++)
            words[i] = v_narrow(estimates[i].parts);
        return;
    }
    if (any_in_doubt(OWN_DTYPE, estimates, MAP_VECTORS)) {
        doubtful_step step; /* a copy, so that the others stay in registers */
        UNROLL
        for (int i = 0; i < MAP_VECTORS; i++) {
            step.words[i] = v_bits(words[i]);
            step.estimates[i] = estimates[i];
        }
        PER_ISA(iso_cpu_settle)(function, OWN_DTYPE, &step);
        UNROLL
        for (int i = 0; i < MAP_VECTORS; i++)
            words[i] = v_float(step.words[i]);
        return;
    }
    UNROLL
    for (int i = 0; i < MAP_VECTORS; i++)
        words[i] = v_float(rounded_word(OWN_DTYPE, estimates[i]));
}

#define ROUNDED_STEP(name, words)                                                                  \
    word_estimates estimates[MAP_VECTORS];                                                         \
    UNROLL_LONG                                                                                    \
    for (int i = 0; i < MAP_VECTORS; i++)                                                          \
        estimates[i] = name##_estimates(OWN_DTYPE, (words)[i]);                                    \
    round_step(FUNCTION_##name, words, estimates)
#else
#define ROUNDED_STEP(name, words)                                                                  \
    UNROLL_LONG                                                                                    \
    for (int i = 0; i < MAP_VECTORS; i++)                                                          \
    (words)[i] = (vf32)v_canonical(name##_accurate((vf64)(words)[i]).high)
#endif

#if defined(FOR_FLOAT32) && LANES == 16
#include "ops/elementwise/cpu/pieces.h"
#define ROUNDS_BY_PIECES(name, words) round_by_pieces(FUNCTION_##name, words)
#else
#define ROUNDS_BY_PIECES(name, words) false
#endif

#define DEFINE_ROUNDED_RUN(name, inputs)                                                           \
    static void name##_run(map_run *run, const void *parameters)                                   \
    {                                                                                              \
        (void)parameters;                                                                          \
        map_run r = *run;                                                                          \
        for (; r.steps; r.steps--) {                                                               \
            vf32 words[MAP_VECTORS];                                                               \
            map_load(&r, 0, words);                                                                \
            if (!ROUNDS_BY_PIECES(name, words)) {                                                  \
                ROUNDED_STEP(name, words);                                                         \
            }                                                                                      \
            writer_put(&r.y, words, MAP_VECTORS);                                                  \
        }                                                                                          \
        run->y = r.y;                                                                              \
    }

#define RUN_ROW(name, inputs) name##_run,

OWN_FORMULAS(DEFINE_RUN) // NOLINT(bugprone-branch-clone): in float32, both precisions are one
OWN_ROUNDED_FUNCTIONS(DEFINE_ROUNDED_RUN)

map_formula *const PER_ISA(ISA_PASTE(iso_cpu_functions, DTYPE))[] = {ISO_ELEMENTWISE(RUN_ROW)};
