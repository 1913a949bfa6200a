/* The Rows engine reduces along some axes, once or several times, and may then map the same values.
 * A row is the elements along those axes, in row-major order. This is the engine's plan;
 * cpu/kernels/rows.h and gpu/rows.h run it.
 *
 * An operator is an iso_row_steps, name##_steps, and two functions on lanes of its type, vsum:
 *
 *   name##_terms(pass, terms, x, stats, position, parameters)
 *       makes an element's terms for a pass, from its inputs x. It may change x for later passes.
 *       If the operator maps, a last call with pass = passes puts the element of y in terms[0].
 *   name##_finish(pass, stats, totals, parameters)
 *       updates the row's stats from the totals of those terms. If the operator does not map,
 *       stats[0] ends as the row's element of y. */
#pragma once

#include "runtime/backend.h"
#include "runtime/layout.h"

enum { ROW_PASSES = 3, ROW_TOTALS = 2, ROW_STATS = 7, ROW_PARAMETERS = 4, ROW_LENGTH_BITS = 40 };

/* The operands are y, one or two inputs of a row's shape, and two extra ones. */
enum { ROW_FIRST_EXTRA = 3, ROW_EXTRAS = 2 };

/* A record is a row's first stats, side by side in scratch, for a later walk across the rows. */
enum { ROW_RECORD = 4 };

/* Where a float operator's first pass has only a ROW_MAX, its term is x[0]. */
typedef enum iso_row_total {
    ROW_NO_TOTAL,
    ROW_SUM, /* floats are added pairwise over aligned blocks, as in a cumsum's last value */
    ROW_MAX  /* of unsigned lanes, or of floats, passing over NaN; a zero may get either sign */
} iso_row_total;

typedef enum iso_row_extra {
    ROW_NO_EXTRA,
    ROW_WEIGHTS, /* floats that all rows share; extra e is x[2 + e] */
    ROW_INPUT,   /* one value for each row; extra e starts as stats[ROW_STATS - ROW_EXTRAS + e] */
    ROW_OUTPUT,  /* likewise, stored from there at the end */
    ROW_RECORD_OUTPUT, /* only the second extra: the row's record, stored at the end */
    ROW_RECORDS        /* only the first: a dense record for each place in a row, from x[2] on */
} iso_row_extra;

typedef struct iso_row_steps {
    int inputs, passes;
    bool maps;
    bool may_skip; /* where pass 0 leaves stats[0] as 1, pass 1 changes no x, and has its totals */
    iso_row_total totals[ROW_PASSES][ROW_TOTALS];
    iso_row_extra extras[ROW_EXTRAS];
    unsigned weighted_passes; /* a bit for each pass that reads weights, the map included */
    unsigned mapped_stats;    /* a bit for each stat that the map reads */
    bool keeps_x;             /* the last pass changes x at a cost that the map should not repeat */

    /* The result is the first place whose term for pass 0, finished alone, gives the greatest
     * stats[0]. The engine finds that in one pass. */
    bool picks;
} iso_row_steps;

typedef union iso_row_parameters {
    float f32[ROW_PARAMETERS];
    double f64[ROW_PARAMETERS];
    uint32_t u32[ROW_PARAMETERS];
    uint64_t u64[ROW_PARAMETERS];
} iso_row_parameters;

typedef struct iso_rows {
    iso_layout rows; /* each row's first element, in the order of x's memory. It is not empty */
    iso_layout row;  /* from there along the row, which may be empty. It has no pointers */
    iso_dtype dtypes[ISO_MAX_OPERANDS]; /* 0 for an operand that is absent */
    iso_dtype as[ISO_MAX_OPERANDS]; /* what the operator sees each as; all have its lanes' size */
    iso_row_parameters parameters;
} iso_rows;

/* Checks `axes` against x's shape, and the row's length against its limit of 2^40. */
iso_status iso_check_rows(const iso_tensor *x, unsigned axes);

/* Checks that y has x's shape with those axes as 1, or without them. Gives the former view. */
iso_status iso_check_reduced(const char *name, const iso_tensor *y, const iso_tensor *x,
                             unsigned axes, iso_tensor *kept);

/* views has ISO_MAX_OPERANDS entries, which broadcast to the first input. An absent one is null;
 * absent weights count as 1 for the first extra operand, and as -0 for the second. Each operand is
 * seen as `dtype`, which no input of a row's shape is wider than. */
iso_rows iso_rows_plan(iso_dtype dtype, const iso_tensor *const *views, unsigned axes);

/* Rounds ROW_PARAMETERS values to the plan's float lanes, in the present floating-point mode. */
void iso_rows_set_parameters(iso_rows *plan, const double *values);

/* 2^-(floor(log2 n) + 2). No sum of n finite values overflows once each is multiplied by it. */
double iso_rows_fraction(int64_t n);

/* Whether neighbouring rows lie closer in x than a row's own elements do. */
bool iso_rows_are_columns(const iso_rows *plan);
