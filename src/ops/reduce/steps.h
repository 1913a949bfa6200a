/* This family's operators of the Rows engine, and the lanes that each is built for. */
#pragma once

#include "runtime/rows.h"

/* As ops/rows.h describes. */
#define REDUCE_ON_FLOATS(X, lanes) X(reduce, total, lanes, 4)
#define REDUCE_ON_INTEGERS(X, lanes) X(reduce, total, lanes, 4)
#define REDUCE_OPERATORS(X)                                                                        \
    REDUCE_ON_FLOATS(X, f32)                                                                       \
    REDUCE_ON_FLOATS(X, f64) REDUCE_ON_INTEGERS(X, u32) REDUCE_ON_INTEGERS(X, u64)

ISO_CONSTANT iso_row_steps total_steps = {1, 1, false, true, {{ROW_SUM}}, {}, 0, 0};
