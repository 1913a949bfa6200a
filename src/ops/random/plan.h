/* The plans of the random operators: what a back end is handed, once the arguments are checked. */
#pragma once

#include "runtime/layout.h"

/* ---- States ---- */

/* docs/random.md says what the other engines keep here, under "Saved states". The position and the
 * key are neighbours, so that a CPU can exchange both at once. */
typedef struct iso_rng_state {
    uint64_t position; /* the low half of the next block's counter */
    uint64_t key;
    uint64_t high; /* its high half */
} iso_rng_state;

/* A state in its device's memory. */
typedef struct iso_rng_cell {
    iso_rng_state state;
    uint64_t lock; /* on a GPU, held for each move */
} iso_rng_cell;

typedef enum iso_rng_move {
    ISO_ADVANCE,      /* by value.position */
    ISO_ADVANCE_WIDE, /* likewise, with a carry into `high` */
    ISO_REPLACE,
    ISO_REKEY,  /* takes value.key alone */
    ISO_REWIND, /* likewise, and returns to the offset */
    ISO_FOLD,   /* jax: takes the key's child number value.position */
    ISO_SPLIT   /* likewise, for a draw, which finds child 1 */
} iso_rng_move;

ISO_INLINE bool iso_is_jax_move(iso_rng_move move) { return move == ISO_FOLD || move == ISO_SPLIT; }

typedef struct iso_rng_change {
    iso_rng_state value;
    iso_rng_move move;
} iso_rng_change;

/* ---- Distributions ---- */

typedef enum iso_formula {
    FORMULA_bits,
    FORMULA_uniform,
    FORMULA_normal,
    FORMULA_truncated,
    FORMULA_integers,
    FORMULA_short_integers, /* the same values, for 64 bits and a span below 2^32 */
    FORMULA_bernoulli,
    FORMULA_tf_uniform,
    FORMULA_tf_normal,
    FORMULA_tf_truncated,
    FORMULA_tf_integers,
    FORMULA_cuda_uniform,
    FORMULA_cuda_normal,
    FORMULA_cuda_bernoulli,
    FORMULA_twister_bernoulli,
    FORMULA_twister_uniform,
    FORMULA_twister_normal,
    FORMULA_twister_scalar_normal, /* for fewer than a group; its parameters are f64 */
    FORMULA_torch_integers,
    FORMULA_torch_long_integers,
    FORMULA_jax_bits,
    FORMULA_jax_uniform,
    FORMULA_jax_normal, /* truncated or not */
    FORMULA_jax_integers,
    FORMULA_jax_bernoulli
} iso_formula;

#define IS_JAX(formula)                                                                            \
    ((formula) == FORMULA_jax_bits || (formula) == FORMULA_jax_uniform ||                          \
     (formula) == FORMULA_jax_normal || (formula) == FORMULA_jax_integers ||                       \
     (formula) == FORMULA_jax_bernoulli)

/* A recipe is a formula with a dtype. Each is compiled on its own: R(X, formula, dtype). */
#define ISO_FLOAT_RECIPES(R, X, formula)                                                           \
    R(X, formula, F16) R(X, formula, BF16) R(X, formula, F32) R(X, formula, F64)

// clang-format off
#define ISO_PHILOX_RECIPES(R, X)                                                                   \
    R(X, bits, U32) R(X, bits, U64) R(X, bernoulli, U8)                                            \
    R(X, integers, U8) R(X, integers, U16)                                                         \
    R(X, integers, U32) R(X, integers, U64) R(X, short_integers, U64)                              \
    ISO_FLOAT_RECIPES(R, X, uniform)                                                               \
    ISO_FLOAT_RECIPES(R, X, normal)                                                                \
    ISO_FLOAT_RECIPES(R, X, truncated)                                                             \
    R(X, tf_integers, U32) R(X, tf_integers, U64)                                                  \
    ISO_FLOAT_RECIPES(R, X, tf_uniform)                                                            \
    ISO_FLOAT_RECIPES(R, X, tf_normal)                                                             \
    ISO_FLOAT_RECIPES(R, X, tf_truncated)

#define ISO_JAX_RECIPES(R, X)                                                                      \
    R(X, jax_bits, U32) R(X, jax_bits, U64) R(X, jax_integers, U32) R(X, jax_integers, U64)        \
    R(X, jax_bernoulli, U8)                                                                        \
    ISO_FLOAT_RECIPES(R, X, jax_uniform)                                                           \
    ISO_FLOAT_RECIPES(R, X, jax_normal)

/* Those whose values come in blocks, each with a counter. */
#define ISO_BLOCK_RECIPES(R, X) ISO_PHILOX_RECIPES(R, X) ISO_JAX_RECIPES(R, X)

#define ISO_XORWOW_RECIPES(R, X)                                                                   \
    R(X, bits, U32) R(X, uniform, F32) R(X, uniform, F64) R(X, normal, F32) R(X, normal, F64)
// clang-format on

/* One number for a switch. */
#define ISO_RECIPE(formula, dtype) ((int)(formula)*ISO_DTYPE_ROWS + (int)(dtype))

/* The parameters of a distribution of floats. formulas/floats.h uses them. */
enum {
    REAL_SCALE,
    REAL_SHIFT,
    REAL_UNIT,   /* a uniform's: 1, unless its range is tiny */
    REAL_BOTTOM, /* the bounds, which the dtype holds exactly */
    REAL_TOP,
    REAL_BELOW, /* from here on, a truncated normal's. Three are followed by their steps */
    REAL_ABOVE = REAL_BELOW + 2,
    REAL_ERF = REAL_ABOVE + 2,
    REAL_LOG = REAL_ERF + 2,
    REAL_PARAMETERS
};

/* No standard normal lies further out. A radius is at most sqrt(-2 ln 2^-33) = 6.77, or 9.50 from
 * 64 bits. */
ISO_INLINE int normal_reach(iso_dtype dtype) { return dtype == ISO_F64 ? 10 : 7; }

/* A zero has the one sign for which every device's minimum and maximum agree. */
ISO_INLINE void set_bounds(double *p, double bottom, double top)
{
    p[REAL_BOTTOM] = bottom == 0 ? 0.0 : bottom;
    p[REAL_TOP] = top == 0 ? -0.0 : top;
}

/* Holds any value of any integer dtype. */
__extension__ typedef __int128 iso_integer;

ISO_INLINE iso_integer iso_greatest_integer(iso_dtype dtype)
{
    return UINT64_MAX >> ((64 - 8 * dtype_bytes(dtype) + iso_is_signed(dtype)) & 63);
}

ISO_INLINE iso_integer iso_least_integer(iso_dtype dtype)
{
    return iso_is_signed(dtype) ? -iso_greatest_integer(dtype) - 1 : 0;
}

typedef struct iso_range {
    uint64_t low, span;
    uint64_t limit;      /* philox: 2^bits mod span. jax: the same, or 0 */
    uint64_t inverse;    /* for remainders: (2^bits - 1) / span */
    uint32_t weights[2]; /* jax: 2^32 and 2^96 mod a span up to JAX_SHORT_SPAN */
} iso_range;

enum { JAX_SHORT_SPAN = 1 << 30 };

/* A probability as its first digit in base 2^32, and the rest: p 2^32 = digit + rest, exactly.
 * Every digit of 1 is 2^32 - 1. */
typedef struct iso_probability {
    uint32_t digit;
    double rest;
} iso_probability;

ISO_INLINE iso_probability iso_probability_of(double p)
{
    const double shifted = p * 0x1p32;
    const uint32_t digit = p < 1 ? (uint32_t)shifted : UINT32_MAX;
    const iso_probability split = {digit, shifted - digit};
    return split;
}

typedef struct iso_distribution {
    iso_formula formula;
    iso_dtype dtype; /* an integer type is given as the unsigned one of its size */
    union {
        float f32[REAL_PARAMETERS]; /* for the 16-bit types too */
        double f64[REAL_PARAMETERS];
        iso_range range;
        iso_probability p;
    };
} iso_distribution;

/* ---- Draws ---- */

/* In a keyed draw, the bits of an index from `row_bits` up are the row's number. */
typedef struct iso_keys {
    const uint64_t *keys, *positions; /* the positions may be null */
    int64_t key_stride, position_stride;
    uint32_t row_bits;
} iso_keys;

typedef struct iso_random_plan {
    /* In row-major order. There is no x: its offsets, after `first`, are indices into the whole
     * draw. */
    iso_layout layout;
    int64_t first;
    iso_rng_cell *cell; /* null in a keyed draw */
    union {
        iso_rng_change advance; /* with a cell: of the whole draw */
        iso_keys keyed;
    };
    iso_distribution distribution;
} iso_random_plan;

/* ---- XORWOW ---- */

enum {
    XORWOW_WORDS = 5, /* in an engine, besides its Weyl counter */
    XORWOW_CURAND_ENGINES = 1 << 12,
    XORWOW_ROCRAND_ENGINES = 1 << 17,
    XORWOW_TILE = 256,  /* engines, at most */
    XORWOW_SPACING = 67 /* engines lie 2^67 steps apart */
};

/* In the device's memory. The engines follow it: all of x0, then of x1, ..., then of d. */
typedef struct iso_xorwow_head {
    /* For each tile: on a GPU its lock, and on the CPU whether it has been built from `seeded`. */
    uint64_t tiles[XORWOW_ROCRAND_ENGINES / XORWOW_TILE];
    iso_rng_state seeded;
    uint64_t padding[5];
} iso_xorwow_head;

typedef struct iso_xorwow {
    iso_xorwow_head *head;
    uint32_t *words;
    uint32_t engines; /* which also tells the vendor; 0 if this is another kind of generator */
} iso_xorwow;

/* Item j of a draw is made by its engine in round j / engines. */
typedef struct iso_xorwow_plan {
    iso_random_plan draw; /* advance.value.position counts its items. Its layout may be empty */
    iso_xorwow xorwow;
    uint64_t first_round, end_round; /* those that the output needs */
} iso_xorwow_plan;

/* A number of steps, as x^steps modulo the engine's characteristic polynomial. */
typedef struct iso_jump {
    uint32_t terms[XORWOW_WORDS];
    uint32_t steps; /* modulo 2^32 */
} iso_jump;

/* 2^i steps, for every i that an offset or an engine's number can need. */
typedef struct iso_jump_table {
    iso_jump powers[XORWOW_SPACING + 17];
} iso_jump_table;
