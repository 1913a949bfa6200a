/* The plan for iamax and iamin. */
#pragma once

#include "runtime/layout.h"

typedef struct iso_extreme_plan {
    int64_t *result;
    const void *x;
    int64_t count, stride;
    iso_dtype dtype; /* from ISO_F32 on */
    bool least;
    bool result_on_host; /* then the call waits */
} iso_extreme_plan;

/* The most that a back end takes. */
enum { ISO_EXTREME_SCRATCH = 1 << 15 };
