/* This family's operators of the Rows engine, and the lanes that each is built for. */
#pragma once

#include "runtime/rows.h"

/* As ops/rows.h describes. */
#define SOFTMAX_ON_FLOATS(X, lanes)                                                                \
    X(softmax, softmax, lanes, 4)                                                                  \
    X(softmax, log_softmax, lanes, 4)                                                              \
    X(softmax, logsumexp, lanes, 4)                                                                \
    X(softmax, cross_entropy, lanes, 4)                                                            \
    X(softmax, softmax_backward, lanes, 4)                                                         \
    X(softmax, log_softmax_backward, lanes, 4)                                                     \
    X(softmax, cross_entropy_backward, lanes, 4)
#define SOFTMAX_ON_INTEGERS(X, lanes) X(softmax, target_class, lanes, 4)
#define SOFTMAX_OPERATORS(X)                                                                       \
    SOFTMAX_ON_FLOATS(X, f32) SOFTMAX_ON_FLOATS(X, f64) SOFTMAX_ON_INTEGERS(X, u64)

/* A row's stats. The last two are the engine's extra operands. */
enum {
    STAT_RESULT, /* of a reduction; or what the map multiplies by, or subtracts */
    STAT_SHIFT,  /* minus the row's maximum */
    STAT_CLASS = ROW_STATS - ROW_EXTRAS,
    STAT_DLOSS
};

/* target_class makes each target a uint32, which is a class or one of the last two of these. So
 * lanes of 32 bits can tell all int64 targets apart. */
#define MOST_CLASSES 0x80000000U
#define CLASS_OUT_OF_RANGE 0xfffffffeU
#define CLASS_IGNORED 0xffffffffU

/* Its parameters. A target that equals the second gives the third. */
enum { TARGET_CLASSES, TARGET_IGNORE_INDEX, TARGET_IF_IGNORED };

// clang-format off
ISO_CONSTANT iso_row_steps softmax_steps =
    {1, 2, true, false, {{ROW_MAX}, {ROW_SUM}}, {}, 0, 1U << STAT_RESULT, true, false};
ISO_CONSTANT iso_row_steps log_softmax_steps =
    {1, 2, true, false, {{ROW_MAX}, {ROW_SUM}}, {}, 0, 1U << STAT_RESULT, false, false};
ISO_CONSTANT iso_row_steps logsumexp_steps =
    {1, 2, false, false, {{ROW_MAX}, {ROW_SUM}}, {}, 0, 0, false, false};
ISO_CONSTANT iso_row_steps cross_entropy_steps =
    {1, 2, false, false, {{ROW_MAX}, {ROW_SUM, ROW_MAX}}, {ROW_INPUT}, 0, 0, false, false};
ISO_CONSTANT iso_row_steps softmax_backward_steps =
    {2, 1, true, false, {{ROW_SUM}}, {}, 0, 1U << STAT_RESULT, false, false};
ISO_CONSTANT iso_row_steps log_softmax_backward_steps =
    {2, 1, true, false, {{ROW_SUM}}, {}, 0, 1U << STAT_RESULT, false, false};
ISO_CONSTANT iso_row_steps cross_entropy_backward_steps =
    {1, 2, true, false, {{ROW_MAX}, {ROW_SUM}}, {ROW_INPUT, ROW_INPUT}, 0,
     1U << STAT_RESULT | 1U << STAT_CLASS | 1U << STAT_DLOSS, true, false};
ISO_CONSTANT iso_row_steps target_class_steps =
    {1, 1, false, false, {{ROW_SUM}}, {}, 0, 0, false, false};
// clang-format on
