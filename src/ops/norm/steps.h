/* This family's operators of the Rows engine, and the lanes that each is built for. */
#pragma once

#include "runtime/rows.h"

/* As ops/rows.h describes. */
#define NORM_ON_FLOATS(X, lanes)                                                                   \
    X(norm, layer, lanes, 4)                                                                       \
    X(norm, rms, lanes, 4)                                                                         \
    X(norm, layer_gradient, lanes, 3)                                                              \
    X(norm, rms_gradient, lanes, 3) X(norm, weight_gradient, lanes, 3)
#define NORM_OPERATORS(X) NORM_ON_FLOATS(X, f32) NORM_ON_FLOATS(X, f64)

/* The parameters and the stats that follow those of math/moments.h. */
enum { NORM_EPS = 2, NORM_ROOT_EPS };
enum {
    NORM_FACTOR = 3, /* takes scaled deviations to normalized values */
    NORM_SLOPE,      /* 1 / sqrt(variance + eps) */
    NORM_ALONG_X,    /* the part of a gradient that lies along the normalized values */
    NORM_ALONG_ONES  /* the gradient's mean */
};

// clang-format off
ISO_CONSTANT iso_row_steps layer_steps = {
    1, 2, true, false, {{ROW_SUM, ROW_MAX}, {ROW_SUM, ROW_SUM}},
    {ROW_WEIGHTS, ROW_WEIGHTS}, 1 << 2, 3 << 2, false, false};
ISO_CONSTANT iso_row_steps rms_steps = {
    1, 2, true, true, {{ROW_SUM}, {ROW_SUM}},
    {ROW_WEIGHTS}, 1 << 2, 1 << NORM_FACTOR, false, false};
ISO_CONSTANT iso_row_steps layer_gradient_steps = {
    2, 3, true, false, {{ROW_SUM, ROW_MAX}, {ROW_SUM, ROW_SUM}, {ROW_SUM, ROW_SUM}},
    {ROW_WEIGHTS, ROW_RECORD_OUTPUT}, 1 << 2, 7 << NORM_SLOPE, false, false};
ISO_CONSTANT iso_row_steps rms_gradient_steps = {
    2, 2, true, false, {{ROW_SUM}, {ROW_SUM, ROW_SUM}},
    {ROW_WEIGHTS, ROW_RECORD_OUTPUT}, 1 << 1, 3 << NORM_SLOPE, false, false};
ISO_CONSTANT iso_row_steps weight_gradient_steps = {
    2, 1, false, false, {{ROW_SUM, ROW_SUM}},
    {ROW_RECORDS, ROW_OUTPUT}, 1, 0, false, false};
// clang-format on
