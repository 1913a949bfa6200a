/* This family's operators of the Rows engine, and the lanes that each is built for. */
#pragma once

#include "runtime/rows.h"

/* As ops/rows.h describes. */
#define REDUCE_ON_FLOATS(X, lanes)                                                                 \
    X(reduce, total, lanes, 4) X(reduce, variance, lanes, 4) X(reduce, length, lanes, 4)
#define REDUCE_ON_INTEGERS(X, lanes)                                                               \
    X(reduce, total, lanes, 4) X(reduce, greatest, lanes, 4) X(reduce, first_greatest, lanes, 4)
#define REDUCE_OPERATORS(X)                                                                        \
    REDUCE_ON_FLOATS(X, f32)                                                                       \
    REDUCE_ON_FLOATS(X, f64) REDUCE_ON_INTEGERS(X, u32) REDUCE_ON_INTEGERS(X, u64)

/* The parameters of `total`. */
enum {
    TOTAL_ADDEND, /* -0, or the result for an empty row */
    TOTAL_DIVISOR /* 0 for none */
};

/* Those of `variance`, after those of math/moments.h. */
enum { VARIANCE_DIVISOR = 2, VARIANCE_TAKES_ROOT };

/* Those of `greatest` and `first_greatest`, which make each value's bits into a key. */
enum {
    KEY_FLIP_IF_NEGATIVE, /* these two are xored in */
    KEY_FLIP,
    KEY_OFFSET,     /* then this is subtracted, which takes all NaNs to the top */
    KEY_LAST_NUMBER /* any greater key is a NaN's */
};

// clang-format off
ISO_CONSTANT iso_row_steps total_steps =
    {1, 1, false, false, {{ROW_SUM}}, {}, 0, 0, false, false};
ISO_CONSTANT iso_row_steps variance_steps =
    {1, 2, false, false, {{ROW_SUM, ROW_MAX}, {ROW_SUM, ROW_SUM}}, {}, 0, 0, false, false};
ISO_CONSTANT iso_row_steps length_steps =
    {1, 2, false, true, {{ROW_SUM}, {ROW_SUM}}, {}, 0, 0, false, false};
ISO_CONSTANT iso_row_steps greatest_steps =
    {1, 1, false, false, {{ROW_MAX}}, {}, 0, 0, false, false};
ISO_CONSTANT iso_row_steps first_greatest_steps =
    {1, 2, false, false, {{ROW_MAX}, {ROW_MAX}}, {}, 0, 0, false, true};
// clang-format on
