/* The plans of the torch-cuda and torch-cpu engines: what a back end is handed, once the arguments
 * are checked. */
#pragma once

#include "ops/random/plan.h"

/* Whether each value takes two words. */
#define TORCH_IS_WIDE(formula, dtype)                                                              \
    ((dtype) == ISO_F64 || (formula) == FORMULA_torch_long_integers ||                             \
     (formula) == FORMULA_twister_scalar_normal || (formula) == FORMULA_twister_bernoulli)

/* ---- torch-cuda ---- */

// clang-format off
#define ISO_TORCH_CUDA_RECIPES(R, X)                                                               \
    ISO_FLOAT_RECIPES(R, X, cuda_uniform)                                                          \
    ISO_FLOAT_RECIPES(R, X, cuda_normal)                                                           \
    R(X, cuda_bernoulli, U8)                                                                       \
    R(X, torch_integers, U32) R(X, torch_integers, U64)                                            \
    R(X, torch_long_integers, U32) R(X, torch_long_integers, U64)
// clang-format on

enum { TORCH_BLOCK = 256 };

typedef struct iso_torch_cuda_plan {
    iso_random_plan draw;
    int64_t whole;
    uint32_t capacity; /* the threads that torch launches at most */
} iso_torch_cuda_plan;

/* What torch draws in one launch. Its values make rows of `threads` columns. In a round, each
 * column has one Philox block, which fills 4 rows or 2. */
typedef struct iso_torch_piece {
    int64_t begin;   /* within the whole */
    uint64_t rounds; /* that came before it */
    uint32_t count, threads;
    uint32_t first, end;                /* the output lies between these of its values */
    int64_t first_element, end_element; /* those of the output that it holds */
} iso_torch_piece;

/* ---- torch-cpu ---- */

enum { TWISTER_WORDS = 624, TWISTER_GROUP = 16 /* normals that are made together */ };

/* A `position` whose words are still to be made from the seed, and a `high` with no normal cached.
 */
#define TWISTER_NONE UINT64_MAX

/* Takes the words of `drawn` values. The first `kept` go from index `begin` on. */
typedef struct iso_twister_segment {
    int64_t begin, kept, drawn;
} iso_twister_segment;

typedef struct iso_twister_plan {
    iso_random_plan draw; /* its layout may be empty */
    uint32_t *words;
    iso_twister_segment segments[2];
} iso_twister_plan;

/* A number of words, as x^words modulo MT19937's characteristic polynomial, lowest terms first. If
 * term i is set, then the state that lies i words ahead is part of the sum that gives the new one.
 */
typedef struct iso_twister_jump {
    iso_rng_cell *cell;
    uint32_t *words;
    uint32_t terms[TWISTER_WORDS];
} iso_twister_jump;
