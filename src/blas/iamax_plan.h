/* The plan for iamax and iamin. */
#pragma once

#include "runtime/layout.h"

typedef struct iso_iamax_plan {
    int64_t *result;
    const void *x;
    int64_t count, stride;
    iso_dtype dtype; /* one of BLAS's four */
    bool least;
    bool result_on_host; /* then the call waits */
} iso_iamax_plan;

/* The most that a back end takes. */
enum { ISO_IAMAX_SCRATCH = 1 << 15 };
