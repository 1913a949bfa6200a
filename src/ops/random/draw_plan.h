/* The plans of the draws that have no recipe: those of docs/distributions.md, and any whose
 * parameters are arrays. */
#pragma once

#include "ops/random/plan.h"

#include <isobit/random.h>

/* The operands of a draw's layout, after y and the index: the first two parameters, and the
 * element's own number within y. */
enum { DRAW_FIRST = 2, DRAW_SECOND, DRAW_NUMBER, DRAW_PARAMETERS = 4 };

typedef struct iso_parameter {
    iso_dtype dtype; /* a number is float64, unless the parameter is an integer */
    bool is_array;
    uint64_t bits; /* of a number */
} iso_parameter;

/* For a choice, the first parameter's offset is that of the element's row of running sums. A
 * permutation draws its swaps in this way too, and that offset is the place within the row. */
typedef struct iso_draw_plan {
    iso_random_plan base; /* a truncated normal's distribution has any cuts that are numbers */
    iso_dist dist;        /* 0 for the recipe in `base` */
    iso_dtype dtype;
    iso_parameter parameters[DRAW_PARAMETERS];
    iso_layout cuts; /* operands 0 and 1 are the last two parameters */
    int64_t length;  /* of a choice's or a permutation's rows */
} iso_draw_plan;

/* Whether each value has a position to itself, and takes its attempts from the blocks there. */
#define ISO_OWNS_POSITION(dist)                                                                    \
    ((dist) == ISO_DIST_GAMMA || (dist) == ISO_DIST_BETA || (dist) == ISO_DIST_POISSON ||          \
     (dist) == ISO_DIST_BINOMIAL)

/* Whether parameter k is an integer. */
ISO_INLINE bool iso_takes_integer(iso_dist dist, int k)
{
    return dist == ISO_DIST_INTEGERS || dist == ISO_DIST_INTEGERS_BELOW ||
           (dist == ISO_DIST_BINOMIAL && k == 0);
}

/* Whether a value's random integers have 64 bits. */
ISO_INLINE bool iso_is_wide_draw(iso_dist dist, iso_dtype dtype)
{
    return dist == ISO_DIST_CHOICE || dtype_bytes(dtype) == 8;
}

/* A position serves 2 to this power values. */
ISO_INLINE int iso_position_bits(iso_dist dist, iso_dtype dtype)
{
    return ISO_OWNS_POSITION(dist) ? 0 : iso_is_wide_draw(dist, dtype) ? 1 : 2;
}

/* The running sums of a choice's weights, as integers. */
typedef struct iso_weights_plan {
    iso_layout rows; /* y is the first weight of each */
    iso_dtype dtype; /* 0 if `sums` holds integers, to be summed in place */
    int64_t length, stride;
    double unit; /* a row's greatest weight becomes this */
    uint64_t *sums;
    uint64_t *tiles; /* for a GPU: two words for each tile of a long row */
} iso_weights_plan;

/* How many tiles a GPU cuts a row into. One block can then combine their results. */
ISO_INLINE int64_t iso_weight_tiles(int64_t length)
{
    const int64_t tiles = (length - 1) / 2048 + 1;
    return tiles < 256 ? tiles : 256;
}

typedef enum iso_shuffle_method {
    ISO_SWAP_PLACES, /* step i swaps the values at i and swaps[i] */
    ISO_SWAP_WORDS,  /* torch-cpu: swaps[i] is a random word, which picks the place */
    ISO_SORT_KEYS    /* torch-cuda: it sorts random keys, and leaves the order in `swaps` */
} iso_shuffle_method;

/* A GPU keeps a word for each element of a shuffle, and then a byte for each eight. */
ISO_INLINE iso_integer iso_list_words(iso_integer elements) { return elements + elements / 64 + 1; }

/* Makes whole rows of a permutation, and writes the part of them that y holds. */
typedef struct iso_shuffle_plan {
    iso_layout layout; /* x's offsets, after `first`, count the rows' elements */
    int64_t first, rows;
    iso_dtype dtype;
    uint32_t length;
    iso_shuffle_method method;
    uint32_t *swaps;
    uint32_t *links; /* for each element, but not in a sort */
    uint64_t *words; /* for each element, in a sort or on a GPU */
    /* A sort's keys are drawn by `threads` threads. The bits above `low_bits` pick a bucket. */
    uint32_t threads, key_bits, low_bits;
    uint64_t *buckets;
} iso_shuffle_plan;

/* All the steps of one call. A plan whose layout is empty is left out. */
typedef struct iso_draw_job {
    iso_weights_plan weights;
    iso_draw_plan draw; /* if it has a cell, the generator advances even for an empty layout */
    iso_shuffle_plan shuffle;
    iso_rng_state *reserved; /* for a GPU: room for the state that the draw finds */
} iso_draw_job;
