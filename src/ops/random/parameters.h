/* What each distribution of iso_dist takes. */
#pragma once

#include "ops/random/distribution.h"

/* A call's arguments, after the source of its words. */
typedef struct iso_draw_call {
    iso_dist dist;
    const iso_tensor *parameters;
    int count;
} iso_draw_call;

/* The distribution, y's dtype, and each parameter's descriptor. It reads no data. */
iso_status iso_check_call(const iso_stream *stream, const iso_tensor *y, iso_engine engine,
                          const iso_draw_call *call);

/* Checks the data of a call that has passed, and sets the plan's parameters. If the draw has a
 * recipe and only numbers, it sets `request` instead, and leaves the plan's `dist` at 0. */
iso_status iso_read_parameters(iso_draw_plan *plan, iso_request *request, const iso_tensor *y,
                               const iso_draw_call *call);
