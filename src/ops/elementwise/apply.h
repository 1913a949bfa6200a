/* Applies a formula to lanes of words, for the CPU and GPUs alike. A word is one value, or a pair
 * of 16-bit floats. The includer defines REAL_BITS, and FOR_FLOAT32 if that is its dtype. */
#pragma once

#include "ops/elementwise/formulas.h"
#include "ops/elementwise/plan.h"

#ifdef FOR_FLOAT32
#define OWN_FORMULAS(X) ISO_FORMULAS(X) ISO_ACTIVATIONS(X)
#define OWN_ROUNDED_FUNCTIONS(X) ISO_ROUNDED_FUNCTIONS(X)
#else
#define OWN_FORMULAS(X) ISO_FORMULAS(X)
#define OWN_ROUNDED_FUNCTIONS(X) ISO_ROUNDED_FUNCTIONS(X) ISO_ACTIVATIONS(X)
#endif

#define ARGUMENTS_1(x) (x)[0]
#define ARGUMENTS_2(x) ARGUMENTS_1(x), (x)[1]
#define ARGUMENTS_3(x) ARGUMENTS_2(x), (x)[2]
#define ARGUMENTS_4(x) ARGUMENTS_3(x), (x)[3]

/* The first or second value of each input's word. */
ISO_MATH void unpack(vreal *values, const vreal *words, int inputs, iso_dtype dtype,
                     iso_dtype precision, bool second, const iso_elementwise_plan *plan)
{
    UNROLL
    for (int k = 0; k < inputs; k++) {
        values[k] = words[k];
#if REAL_BITS == 32
        if (dtype == ISO_F32)
            continue;
        values[k] =
            second ? half_second(dtype, v_bits(words[k])) : half_first(dtype, v_bits(words[k]));
        if (precision == ISO_F32 && plan->is_scalar >> k & 1)
            values[k] = LANES == 1 && plan->is_wide >> k & 1 ? words[k] : v_real(plan->scalars[k]);
#endif
    }
    (void)dtype, (void)precision, (void)second, (void)plan;
}

/* The results for one word, before they are packed. Only a 16-bit dtype has a second. */
typedef struct word_results {
    vreal v[2];
} word_results;

ISO_MATH vreal repack(iso_dtype dtype, word_results results)
{
#if REAL_BITS == 32
    if (dtype != ISO_F32)
        return v_float(half_pack_canonical(dtype, results.v[0], results.v[1]));
#endif
    (void)dtype;
    return v_canonical(results.v[0]);
}

/* Defines name##_results, which takes a word of each input. Beside a scalar, the precision of a
 * 16-bit dtype is float32. */
#define DEFINE_RESULTS(name, inputs)                                                               \
    ISO_MATH word_results name##_results(iso_dtype dtype, iso_dtype precision, const vreal *words, \
                                         const iso_elementwise_plan *plan)                         \
    {                                                                                              \
        word_results results = {0};                                                                \
        UNROLL                                                                                     \
        for (int i = 0; i < 1 + iso_is_half(dtype); i++) {                                         \
            vreal values[inputs];                                                                  \
            unpack(values, words, inputs, dtype, precision, i, plan);                              \
            results.v[i] = name##_formula(precision, ARGUMENTS_##inputs(values));                  \
        }                                                                                          \
        return results;                                                                            \
    }

OWN_FORMULAS(DEFINE_RESULTS)
